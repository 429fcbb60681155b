"""A claim is a protected zone for every request but its members'."""

import contextlib
import os
import uuid
from importlib.metadata import EntryPoint

import pytest
from support.building import asked, box, fills, name_at, trusted
from support.rig import open_linked_game, refused
from toolkit._operations.claims import griefprevention, worldguard

from toolkit import Claim
from toolkit._features.edits import zones
from toolkit.sim import World

OPAL, MOSS, WREN = (str(uuid.UUID(int=number, version=4)) for number in (1, 2, 3))
AT = [0, 70, 0]
REGIONS = f"""# WorldGuard regions file
regions:
    __global__:
        members: {{}}
        flags: {{pvp: deny}}
        owners: {{}}
        type: global
        priority: 0
    rosegarden:
        min: {{x: 0.0, y: 60.0, z: 0.0}}
        max: {{x: 9.0, y: 90.0,
            z: 9.0}}
        members: {{}}
        flags: {{greeting: 'Hello: you'}}
        owners:
            unique-ids: [{OPAL}]
        type: cuboid
        priority: 0
    shed:
        min: {{x: 8, y: 60, z: 8}}
        max: {{x: 9, y: 90, z: 9}}
        members: {{players: [wren], groups: [vip]}}
        parent: rosegarden
        type: cuboid
"""


def claim_file(corners="0;65;0 9;65;9", owner=OPAL, builders=(), parent=-1, world="world", more=""):
    lesser, greater = corners.split()
    return (
        f"Lesser Boundary Corner: {world};{lesser}\nGreater Boundary Corner: {world};{greater}\n"
        f"Owner: '{owner}'\nBuilders: {list(builders)}\nContainers: [{MOSS}]\nAccessors: []\nManagers: []\n"
        f"Parent Claim ID: {parent}\n{more}"
    )


GUARD, CLAIMS = "WorldGuard/worlds/world/regions.yml", "GriefPreventionData/ClaimData"
SYSTEMS = {
    "worldguard": {GUARD: REGIONS},
    "griefprevention": {
        f"{CLAIMS}/1.yml": claim_file(),
        f"{CLAIMS}/2.yml": claim_file("8;65;8 9;65;9", "", [WREN], 1),
        f"{CLAIMS}/_nextClaimID": "3",
    },
}


def write(server, files):
    for name, text in files.items():
        (path := server / "plugins" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    return server


@pytest.fixture
def town(tmp_path, monkeypatch):
    """Gives the rig, and `ask(player, operation)`, which calls on a request of that player."""
    monkeypatch.setattr(zones, "FRESH_SECONDS", 0)

    @contextlib.asynccontextmanager
    async def opened(files, **policy):
        world = World(directory=tmp_path / "server" / "world", spawn_chunks=2)
        for name, account in ("Opal", OPAL), ("Moss", MOSS), ("Wren", WREN):
            world.add_player(name, (8.5, 70, -7.5), uuid=account)
        write(tmp_path / "server", files)
        hook = {"url": "http://127.0.0.1:9", "secret": "unused", "agent": "bot", "events": ["chat"]}
        policy["trust_names_that_can_be_faked"] = True
        async with (
            open_linked_game(tmp_path, "rcon", world, tick_seconds=0.005) as game,
            game.daemon({"receivers": {"hook": hook}, "policy": policy}) as rig,
        ):
            bot, forwarder, tickets = await trusted(rig, "build", "command:setblock"), rig.owner, {None: None}

            async def ask(player, operation, **params):
                if player not in tickets:
                    world.chat(player, "@agent build")
                    found = await forwarder.call("delivery_next", receiver="hook", wait=20)
                    await rig.call("delivery_report", receiver="hook", seq=found["seq"], outcome="delivered")
                    tickets[player] = found["ticket"]
                return await bot.request(operation, params, ticket=tickets[player])

            yield rig, ask

    return opened


@pytest.mark.parametrize("system", SYSTEMS)
async def test_only_a_members_request_changes_a_claim(town, system):
    async with town(SYSTEMS[system]) as (rig, ask):
        calls = [
            ("build", {"at": AT, "steps": [box(1, 0, 1)]}),
            ("build", {"at": AT, "steps": [box(12, 0, 1, block="water")]}),
            ("build", {"at": AT, "steps": [box(1, -1, 1, only="grass_block")]}),
            ("build", {"at": AT, "steps": [{"shape": "copy", "box": [20, -1, 1], "to": [1, 0, 1]}]}),
            ("command", {"command": "setblock 2 70 2 stone"}),
        ]
        for operation, params in calls:
            for stranger in "Moss", "Wren":
                with refused("forbidden", "claimed land") as raised:
                    await ask(stranger, operation, **params)
                assert not raised.value.details
                assert not any(word in str(raised.value).lower() for word in ("opal", "rose", "9", OPAL))
        assert not fills(rig.world)
        for player, x in ("Wren", 8), ("Opal", 9):  # the shed is Wren's too
            await ask(player, "build", at=AT, steps=[box(x, 0, 8)])
        await ask("Moss", "build", at=AT, steps=[box(10, 0, 8)])
        await ask("Opal", "command", command="setblock 2 70 2 stone")
        await rig.call("build", at=AT, steps=[box(3, 0, 3)])
        assert {name_at(rig.world, x, 70, z) for x, z in ((8, 8), (9, 8), (10, 8), (2, 2), (3, 3))} == {
            "stone"
        }
        shown = (await rig.call("claims"))["claims"][0]
        assert (shown["system"], shown["dimension"], shown["members"]) == (
            system,
            "minecraft:overworld",
            ["Opal"],
        )


async def test_a_desk_agent_has_its_users_claims_but_a_woken_one_needs_a_speaker(town):
    async with town(SYSTEMS["griefprevention"]) as (rig, ask):
        desk, call = await trusted(rig, "build", name="desk"), {"at": AT, "steps": [box(1, 0, 1)]}
        with refused("forbidden", "claimed land"):
            await desk.call("build", **call)
        await rig.call("allow", agent="bot", key="see:others")
        for name in "desk", "bot":
            await rig.call("agent_set", name=name, player="Opal")
        with refused("forbidden", "claimed land"):
            await ask(None, "build", **call)
        assert (await desk.call("build", **call))["changed"] == 1


async def test_land_that_was_claimed_since_is_not_undone(town, tmp_path):
    async with town({}) as (rig, ask):
        built = await ask("Moss", "build", at=AT, steps=[box(1, 0, 1)])
        write(tmp_path / "server", SYSTEMS["griefprevention"])
        with refused("forbidden", "claimed land"):
            await ask("Moss", "undo", edit=built["edit"])
        assert name_at(rig.world, 1, 70, 1) == "stone"


async def test_a_command_whose_place_is_unknown_asks(town):
    async with town(SYSTEMS["worldguard"]) as (rig, _):
        bot = await trusted(rig, "command:place", name="desk")
        ask = await asked(rig, bot, "command", command="place feature oak 1 70 1")
        assert "blocks-anywhere" in [need["key"] for need in ask["needs"]]


async def test_claims_that_cannot_be_read_stop_every_edit_until_they_can(town, tmp_path):
    async with town({GUARD: REGIONS[:200]}) as (rig, ask):
        for operation, params in (
            ("build", {"at": AT, "steps": [box(20, 0, 20)]}),
            ("command", {"command": "setblock 20 70 20 stone"}),
        ):
            with refused("busy", "claims of worldguard cannot be read") as raised:
                await ask("Moss", operation, **params)
            assert "regions.yml" not in str(raised.value)
        assert "regions.yml" in (await rig.call("claims"))["faults"]["worldguard"]
        write(tmp_path / "server", {GUARD: REGIONS})
        assert (await ask("Moss", "build", at=AT, steps=[box(20, 0, 20)]))["changed"] == 1


async def test_the_owner_can_ignore_a_system(town):
    async with town(SYSTEMS["worldguard"], ignored_claims=["worldguard"]) as (_, ask):
        assert (await ask("Moss", "build", at=AT, steps=[box(1, 0, 1)]))["changed"] == 1


def plots(server):
    yield Claim("plot", "minecraft:overworld", [9, 90, 9, 0, 60, 0], frozenset({"Moss"}))
    yield Claim("below", "world_nether", [0, 0, 0, 99, 99, 99])


async def test_a_plugin_adds_a_system(town, monkeypatch):
    monkeypatch.setattr(zones, "_systems", lambda: [EntryPoint("plots", f"{__name__}:plots", zones.GROUP)])
    async with town({}) as (rig, ask):
        with refused("forbidden", "claimed land"):
            await ask("Opal", "build", at=AT, steps=[box(1, 0, 1)])
        await ask("Moss", "build", at=AT, steps=[box(1, 0, 1)])
        assert (await rig.call("claims"))["claims"][1]["dimension"] == "minecraft:the_nether"


CUBOID = "type: cuboid, min: {x: 0, y: 0, z: 0}, max: {x: 1, y: 1, z: 1}, owners: {players: [a]}"


@pytest.mark.parametrize(
    ("region", "members"),
    [
        (CUBOID, [{"a"}]),
        (CUBOID + ", flags: {build: deny}", [set()]),
        (CUBOID + ", flags: {passthrough: allow}", []),
        ("type: global, flags: {passthrough: deny}", [set()]),
        ("type: global, members: {players: [a]}", [{"a"}]),
        ("type: poly2d, min-y: 0, max-y: 9, points: [{x: 0, z: 0}, {x: 5, z: 0}, {x: 0, z: -5}]", [set()]),
    ],
)
def test_worldguards_forms(tmp_path, region, members):
    write(tmp_path, {"WorldGuard/worlds/maps/My World/regions.yml": f"regions: {{no: {{{region}}}}}"})
    found = [(each.name, each.world, each.members) for each in worldguard(tmp_path)]
    assert found == [("no", "maps/My World", each) for each in members]


def test_a_restricted_part_of_a_claim_keeps_only_its_owner(tmp_path):
    part = claim_file(owner="", parent=1, more="inheritNothing: true")
    write(tmp_path, {f"{CLAIMS}/1.yml": claim_file(builders=[WREN, "public"]), f"{CLAIMS}/2.yml": part})
    assert [each.members for each in griefprevention(tmp_path)] == [{OPAL, WREN}, {OPAL}]


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        (GUARD, "regions: {a: {type: cuboid}}", "lacks 'min'"),
        (GUARD, "regions: {a: {type: sphere}}", "unknown type sphere"),
        (GUARD, "regions: {a: {parent: a}}", "in a circle"),
        (GUARD, "", "lacks 'regions'"),
        (GUARD, "regions:\n\ta: 1", "not valid YAML, at line 2"),
        ("WorldGuard/config.yml", "regions: {sql: {use: true}}", "in a database"),
        (f"{CLAIMS}/1.yml", "", "lacks 'Lesser Boundary Corner'"),
        (f"{CLAIMS}/1.yml", claim_file("0;0;x 1;1;1"), "1.yml cannot be used"),
        ("GriefPreventionData/database.properties", "jdbcUrl=jdbc\\:mysql\\://db", "in a database"),
    ],
)
def test_what_is_not_understood_raises(tmp_path, name, text, why):
    write(tmp_path, {name: text})
    with pytest.raises(ValueError, match=why):
        [*worldguard(tmp_path), *griefprevention(tmp_path)]


def test_a_folder_that_cannot_be_listed_raises(tmp_path, monkeypatch):
    def scandir(path):
        raise PermissionError(13, "Permission denied", path)

    monkeypatch.setattr(os, "scandir", scandir)
    with pytest.raises(PermissionError):
        list(griefprevention(tmp_path))
