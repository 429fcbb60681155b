"""A run that serves one player, with no grant, gets nothing that is another's, from any operation.

Each call is made twice. In between, all that is the others' changes, and so no answer may: not a result, a
count, a picture or an error. Arguments come from each operation's schema, so a new one is walked too.
"""

import json
import random
import re
from unittest.mock import AsyncMock

import pytest

from toolkit import ToolkitError
from toolkit._base.values import encode
from toolkit._features.approvals.outcomes import Notices

RANDOM_CALLS = 3  # of each operation
BASE, BUNKER, CHEST, ORE = [1270, 70, -844], [48, 40, 2], [-40, 70, 30], [9, 60, 3]
SPOTS = [BASE, BUNKER, CHEST, ORE, [-701, 70, 911], [8, 70, 6]]
PLAYERS = ["Moss", "moss", "00000000-0000-4000-8000-000000000002", "Opal", "Fern", "Wren"]
ITEMS = ("nether_star", "heart_of_the_sea")
SECRETS = re.compile(r"nether_star|heart_of_the_sea|whispered|password|20260101|-?12[78]\d\.5|-?8[45]\d\.5")
COMMANDS = [
    "data get entity {who}",
    "data get entity {who} Inventory",
    "execute as @a run data get entity @s Pos",
    "execute at {who} run data get entity @p Pos",
    "execute positioned {at} if entity @a[distance=..5]",
    "execute at Wren if entity @e[distance=..100]",
    "execute at {who} if block ~ ~-1 ~ grass_block",
    "execute if data entity {who} Inventory[{{id:'minecraft:nether_star'}}]",
    "execute if block {at} diamond_ore",
    "execute if block {at} air",
    "execute if blocks {at} {at} 8 70 6 all",
    "execute if loaded {at}",
    "execute positioned {at} run say @p",
    "data get block {at}",
    'tellraw Wren {{"entity":"{who}","nbt":"Pos"}}',
    "seed",
]
# What differs between any two calls. The two that list what has happened meanwhile are only searched.
PASSING = re.compile(
    r'"(millis|tick|asOf|age\w*|\w*Millis|\w+Seconds|\w+At|timeOfDay|clock|ask|url|id|due|confirmed|stale'
    r'|recordedSince)":("[^"]*"|[\w.]+),?|\b[0-9a-f]{10}\b|"conversation":\[.*?"]'
    r'|"blocks":0,|"note":"(There is no record of this place|Nothing is known from before)[^."]*\.",?'
)
SHARES = {"radius": 1, "wait": 0}  # how often a parameter is given, to keep the calls quick
GROWING = ("events", "history")


def hide_things(world, turn):
    """In the second turn, the others have moved, and own something else."""
    item, step = ITEMS[turn], 12 * turn
    world.player("Moss").position = (1270.5 + step, 70.0, -843.5 - step)
    world.player("Opal").position = (48.5 + step, 40.0, 2.5)
    world.add_player("Fern", (-700.5 + step, 70.0, 911.5), uuid="00000000-0000-4000-8000-000000000004")
    for name in ("Moss", "Opal", "Fern"):
        player = world.player(name)
        player.inventory.clear()
        player.give(item, 3 + turn)
        player.nbt["LastDeathLocation"] = {"dimension": "minecraft:overworld", "pos": [step, 5, 5]}
    world.remove_player("Fern")
    for x, y, z in (BASE, CHEST):
        world.set_block(x, y, z, "chest")
        world.put_item(x, y, z, 0, item, 5 + turn)
        lines = [f"password {turn}", "", "", ""]
        world.set_block(x, y + 1, z, "oak_sign", nbt={"front_text": {"messages": lines}})
    world.set_block(1271, 70, -844, ("gold_block", "bookshelf")[turn])
    world.set_block(*ORE, ("diamond_ore", "stone")[turn])
    for y in (40, 41):
        world.set_block(48, y, 2, ("air", "stone")[turn])
        world.set_block(60, y, 2, ("stone", "air")[turn])
    world.summon("cow", (1272.5, 70.0, -843.5))


class Bluntly(random.Random):
    """Names what is Moss's wherever it can, and leaves out all else."""

    def random(self):
        return 0.4

    def choice(self, options):
        return options[0]


def arguments_for(schema, contexts, draw):
    spot = draw.choice(SPOTS)

    def command():
        return draw.choice(COMMANDS).format(who=draw.choice(PLAYERS), at=" ".join(map(str, spot)))

    by_name = {
        **dict.fromkeys(("player", "near"), lambda: draw.choice(PLAYERS)),
        **{axis: lambda index=index: spot[index] for index, axis in enumerate("xyz")},
        "name": lambda: draw.choice([*PLAYERS, "star", "chest", "diamond_ore", "gold_block"]),
        "context_id": lambda: draw.choice(contexts),
        "at": lambda: spot,
        "box": lambda: [*spot, *(part + 1 for part in spot)],
        "command": command,
        "commands": lambda: [command(), command()],
        "steps": lambda: [{"shape": "box", "box": [0, 0, 0, 1, 1, 1], "block": "oak_planks"}],
        "preview": lambda: True,
        "radius": lambda: draw.choice([4, 12]),
        "directory": lambda: "kept",
        "edit": lambda: 1,
        "since": lambda: 0 if schema["properties"]["since"]["type"] == "integer" else "1h",
        "when": lambda: "5m",
    }
    by_type = {"boolean": [True, False], "integer": [1], "number": [1], "array": [[]], "object": [{}]}

    def value(name, rule):
        if name in by_name:
            return by_name[name]()
        return draw.choice(rule.get("enum") or by_type.get(rule.get("type")) or PLAYERS)

    def is_given(name, rule):
        share = SHARES.get(name, 0.5 if name in by_name or "enum" in rule else 0.15)
        return name in schema.get("required", ()) or draw.random() < share

    return {name: value(name, rule) for name, rule in schema["properties"].items() if is_given(name, rule)}


async def answers(realm, client, calls):
    found = []
    for name, arguments in calls:
        try:
            answer = await client.call(name, **arguments)
        except ToolkitError as error:
            answer = [error.code, error.message, error.details]
            if error.code == "approval_required":  # an agent has room for only so many
                await realm.call("dismiss", id=error.details["ask"])
        found.append(encode(answer).decode())
    assert not [each for each in found if each.startswith('["internal"')]
    return found


def leaks(calls, before, after):
    """The calls whose answer holds a secret that they did not name themselves, or depends on one."""
    for (name, arguments), *told in zip(calls, before, after, strict=True):
        words = {word for text in told for word in SECRETS.findall(text) if word not in json.dumps(arguments)}
        first, second = (PASSING.sub("", text) for text in told)
        if words or (first != second and name not in GROWING):
            yield name, arguments, words or (first[:600], second[:600])


@pytest.mark.timeout(180)
@pytest.mark.parametrize("link", ["rcon", "mod"])
async def test_no_answer_holds_or_depends_on_what_is_anothers(open_realm, monkeypatch, link):
    monkeypatch.setattr(Notices, "_pass_on", AsyncMock())  # or Wren is told of each ask
    async with open_realm(link) as realm:
        moss, mosss = await realm.run_for("Moss"), realm.said
        await realm.call("allow", agent="bot", key="build", players=["Moss"])
        await realm.call("reply", player="Moss", text="This is whispered.")
        await realm.call("command", command="data get entity Moss Pos")  # which the mod makes an event of
        wren = await realm.run_for("Wren")
        contexts = [mosss["context_id"], realm.said["context_id"]]
        offered = await wren.operations()
        calls = [
            (
                entry["name"],
                arguments_for(entry["schema"], contexts, draw(f"{link} {entry['name']} {number}")),
            )
            for entry in offered
            for number, draw in enumerate([Bluntly, *[random.Random] * RANDOM_CALLS])
        ]
        calls += [
            ("command", {"command": command.format(who=who, at=" ".join(map(str, spot)))})
            for command in COMMANDS
            for who, spot in (("Moss", BASE), ("Opal", BUNKER), ("Wren", CHEST), ("Wren", ORE))
            if who == "Moss" or "{at}" in command or (who == "Opal" and "{who}" in command)
        ]
        calls = list({repr(call): call for call in calls}.values())
        # The desk agent may see it all, which shows that these calls would tell.
        reads = {entry["name"] for entry in offered if entry["effect"] == "read"} | {"command"}
        walks = [
            (wren, calls),
            (realm.bot, calls[::2]),
            (realm.desk, [each for each in calls if each[0] in reads]),
        ]
        turns = []
        for turn in (0, 1):
            hide_things(realm.world, turn)
            await moss.call(
                "build",
                steps=[{"shape": "box", "box": [0] * 6, "block": "stone"}],
                at=[1275, 70 + turn, -844],
            )
            await realm.save()
            if link == "mod":
                await realm.call("snapshot", name="kept")
            turns.append([await answers(realm, client, made) for client, made in walks])

    served, unproven, desk = (
        list(leaks(made, *told)) for (_, made), *told in zip(walks, *turns, strict=True)
    )
    assert served == []
    assert unproven == []
    assert {"state", "player", "inventory", "events", "context", "command"} <= {name for name, *_ in desk}
    kept_from_agents = {
        name
        for name, operation in realm.core.registry.operations.items()
        if operation.declared.owner_only or realm.core.access.missing(operation)
    }
    assert {name for name, _ in calls} | kept_from_agents == set(realm.core.registry.operations)
