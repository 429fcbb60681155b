"""Zones and budgets hold for every road to the game."""

import pytest
from support.building import asked, box, fills, name_at, trusted
from support.processes import Machine
from support.rig import open_daemon, plugin, refused

from toolkit import Call, Effect, operation
from toolkit._features.edits import allowance
from toolkit._features.edits.editor import Editor

AT, HOUSE = [0, 70, 0], [4, 75, 4, 0, 65, 0]
KEYS = (
    "build",
    "command:fill",
    "command:setblock",
    "command:clone",
    "command:item",
    "command:summon",
    "no-undo",
)


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("setblock 4 75 4 stone", "change a block in"),
        ("fill -9 70 -9 0 70 0 stone", "change a block in"),
        ("clone 20 70 0 25 70 0 -5 70 0", "change a block in"),
        ("clone 0 70 0 0 70 0 30 70 30 replace move", "change a block in"),
        ("item replace block 1 70 1 container.0 with air", "change a block in"),
        ("execute positioned 10 70 0 run setblock ~-7 ~ ~ stone", "change a block in"),
        ("setblock 12 70 0 minecraft:lava", "flow, fall or burn"),
        ("setblock 2 200 2 sand", "flow, fall or burn"),
        ("setblock 6 70 0 oak_slab[waterlogged=true]", "flow, fall or burn"),
        ("setblock 5 70 0 air", "remove a block that borders"),
        ("execute in :overworld run setblock 0 70 0 stone", "change a block in"),
        ("setblock 12 70 0 :lava", "flow, fall or burn"),
        ('setblock 6 70 0 oak_slab["waterlogged"=true]', "flow, fall or burn"),
        ("setblock 6 70 0 sea_pickle", "flow, fall or burn"),
        ("setblock 6 70 0 sea_pickle[waterlogged=false]", None),
        ("setblock 5 70 0 :air[]", "remove a block that borders"),
        ("clone 5 69 0 5 69 0 30 70 30 replace move", "remove a block that borders"),
        ("setblock 5 70 0 sandstone", None),
        ("setblock 13 70 0 water", None),
        ("setblock 2 60 2 water", None),
        ("execute in the_nether run setblock 0 70 0 stone", None),
        ("execute at Wren run setblock 30 70 30 stone", None),
    ],
)
async def test_a_protected_zone_and_its_margin(live, command, why):
    async with live() as rig:
        await rig.call("zone_add", name="House", kind="protect", box=HOUSE)
        bot, batch = await trusted(rig, *KEYS), ["setblock 20 71 20 stone", command]
        if why:
            with refused("forbidden", f"{why}.* the protected zone house"):
                await bot.call("commands", commands=batch)
        else:
            await bot.call("commands", commands=batch)
        assert name_at(rig.world, 20, 71, 20) == ("air" if why else "stone")


async def test_only_the_owner_builds_or_undoes_in_a_protected_zone_after_a_restart_too(server):
    async with server() as game:
        async with game.daemon() as rig:
            edit = (await (await trusted(rig, *KEYS)).call("build", at=AT, steps=[box(0, 0, 0)]))["edit"]
            await rig.call("zone_add", name="house", kind="protect", box=HOUSE)
            await rig.call("zone_add", name="all", kind="free", box=[-99, 0, -99, 99, 99, 99])
        async with game.daemon() as rig:
            bot = rig.core.client("test", acting_as="bot")
            for name, params in (
                ("build", {"at": AT, "steps": [box(1, 0, 0, 9, 0, 0)]}),
                ("undo", {"edit": edit}),
            ):
                with refused("forbidden", "protected zone house"):
                    await bot.call(name, **params)
                await rig.call(name, **params)
            await rig.call("zone_remove", name="HOUSE ")
            assert [zone["name"] for zone in await rig.call("zones")] == ["all"]
            await bot.call("command", command="setblock 0 71 0 stone")


async def test_a_zone_stops_a_build_that_is_under_way(live):
    async with live() as rig:
        bot, zones = await trusted(rig, "build"), rig.core.parts[Editor].zones
        await rig.call("zone_add", name="late", kind="protect", box=[0, 0, 0, 99, 99, 99])
        late = zones.remove("late")
        steps = [box(0, 0, z, repeat=[20, 2, 0, 0]) for z in range(0, 20, 2)]
        with refused("result_unknown", "protected zone late") as raised:
            await bot.request("build", {"at": AT, "steps": steps}, on_progress=lambda *_: zones.add(late))
        assert (await rig.call("undo", edit=raised.value.details["edit"]))["restored"] == 128


@pytest.mark.parametrize("command", ["setblock ~9 ~5 ~ stone", "summon tnt 50 70 50"])
async def test_with_a_protected_zone_an_unknown_place_needs_a_yes_each_time(live, command):
    async with live() as rig:
        bot = await trusted(rig, *KEYS)
        await rig.call("allow", agent="bot", key="command:summon", effect="destructive")
        await bot.call("command", command=command)
        await rig.call("zone_add", name="house", kind="protect", box=HOUSE)
        for _ in range(2):
            ask = await asked(rig, bot, "command", command=command)
            assert ask["needs"] == [{"key": "blocks-anywhere", "effect": "destructive", "once": True}]
            await rig.call("approve", id=ask["id"])
            await bot.call("command", command=command)
        assert list(rig.world.commands).count(command) == 3


@operation(effect=Effect.WRITE, requires=["command"])
async def run(call: Call, text: str) -> None:
    """A command that nobody sees beforehand."""
    await call.game.command(text)


async def test_a_plugin_avoids_nothing(server, tmp_path):
    settings, plugins = {"link": "rcon", "policy": {"blocks_per_call": 9}}, {"sly": plugin(run)}
    async with server() as game, open_daemon(tmp_path, (game.world, None), settings, plugins=plugins) as rig:
        await rig.call("zone_add", name="house", kind="protect", box=HOUSE)
        bot, anywhere = await trusted(rig, "sly__run", "no-undo"), "setblock ~9 ~5 ~ stone"
        for caller in (bot, rig.owner):
            with refused("forbidden", "protected zone"):
                await caller.call("sly__run", text="setblock 0 70 0 stone")
            with refused("too_large", "blocks_per_call"):
                await caller.call("sly__run", text="fill 20 70 0 29 70 0 stone")
        await rig.call("approve", id=(await asked(rig, bot, "sly__run", text=anywhere))["id"])
        await bot.call("sly__run", text=anywhere)
        await asked(rig, bot, "sly__run", text=anywhere)
        assert list(rig.world.commands).count(anywhere) == 1


@operation(effect=Effect.WRITE, requires=["command"])
async def bang(call: Call) -> None:
    """Its second change is the one in doubt."""
    await call.game.command("time set 0")
    await call.game.command("summon tnt 50 70 50")


async def test_a_yes_to_an_unknown_place_holds_after_a_plugins_earlier_change(server, tmp_path):
    options = {"plugins": {"sly": plugin(bang)}}
    async with (
        server() as game,
        open_daemon(tmp_path, (game.world, None), {"link": "rcon"}, **options) as rig,
    ):
        await rig.call("zone_add", name="house", kind="protect", box=HOUSE)
        bot = await trusted(rig, "sly__bang")
        with refused("result_unknown", "blocks-anywhere") as raised:
            await bot.call("sly__bang")
        await rig.call("approve", id=raised.value.details["ask"])
        await bot.call("sly__bang")
        assert list(rig.world.commands).count("summon tnt 50 70 50") == 1


async def test_with_a_protected_zone_a_command_block_is_asked_about_before_anything_is_built(live):
    async with live() as rig:
        await rig.call("zone_add", name="house", kind="protect", box=HOUSE)
        bot = await trusted(rig, "build")
        await rig.call("allow", agent="bot", key="command:setblock", effect="destructive")
        call = {"at": [30, 70, 0], "steps": [box(0, 0, 0), box(0, 1, 0, block="command_block")]}
        ask = await asked(rig, bot, "build", **call)
        assert ([need["key"] for need in ask["needs"]], fills(rig.world)) == (["blocks-anywhere"], [])
        assert (await rig.call("approve", id=ask["id"], run=True))["result"]["changed"] == 2


async def test_a_free_zone_needs_no_yes_but_a_no_holds(live):
    async with live() as rig:
        await rig.call("zone_add", name="plot", kind="free", box=HOUSE)
        bot, other = await rig.agent(), await rig.agent("other")
        edit = (await bot.call("build", at=AT, steps=[box(0, 0, 0, 4, 0, 4)]))["edit"]
        assert (await other.call("undo", edit=edit))["restored"] == 25
        await asked(rig, bot, "command", command="setblock 0 70 0 stone")
        planted = await asked(rig, bot, "build", at=AT, steps=[box(0, 0, 0, block="command_block")])
        assert [need["key"] for need in planted["needs"]] == ["command:setblock"]
        await rig.call(
            "deny", id=(await asked(rig, bot, "build", at=AT, steps=[box(0, 0, 0, 5, 0, 4)]))["id"]
        )
        with refused("denied"):
            await bot.call("build", at=AT, steps=[box(0, 0, 0)])


async def test_one_batch_cannot_pass_the_budget_in_parts(live):
    async with live() as rig:
        bot = await trusted(rig, *KEYS)
        for corner in ("0 {} 0 31 {} 31", "~ ~{} ~ ~31 ~{} ~31"):
            with refused("too_large", "98,304 blocks, and the owner allows 65,536"):
                await bot.call(
                    "commands", commands=[f"fill {corner.format(y, y + 31)} stone" for y in (70, 102, 134)]
                )
        assert name_at(rig.world, 0, 70, 0) == "air"


async def test_the_hours_budget_never_stops_an_undo(live, monkeypatch):
    async with live(settings={"policy": {"blocks_per_hour": 15}}) as rig:
        bot, minute = await trusted(rig, *KEYS), 1000
        monkeypatch.setattr(allowance.Allowance, "_minute", lambda _: minute)
        edit = (await bot.call("build", at=AT, steps=[box(0, 0, 0, 9, 0, 0)]))["edit"]
        undo = (await bot.call("undo", edit=edit))["edit"]
        for name, params in (("undo", {"edit": undo}), ("command", {"command": "fill 0 70 0 9 70 0 dirt"})):
            with refused("busy", "bot has 5 of its 15 blocks an hour left.* 61 minutes"):
                await bot.call(name, **params)
        assert len(fills(rig.world)) == 2
        minute += 61
        assert (await bot.call("undo", edit=undo))["restored"] == 10


async def test_a_zone_that_would_protect_nothing_is_refused(live):
    async with live() as rig:
        with refused("bad_request", "Did you mean 'minecraft:the_nether'"):
            await rig.call("zone_add", name="a", kind="protect", box=HOUSE, dimension="the_neter")
        assert (await rig.call("zone_add", name="a", kind="protect", box=HOUSE, dimension="Nether"))[
            "dimension"
        ] == "minecraft:the_nether"
        with refused("bad_request", "already a zone"):
            await rig.call("zone_add", name="A", kind="free", box=HOUSE)


def test_the_command_line_manages_zones_with_no_daemon(tmp_path):
    with Machine(tmp_path) as machine:
        assert machine.run("zone", "add", "Spawn", "PROTECT", -50, -50, "50.7,", 50).returncode == 0
        assert machine.json("zone", "list", "--json")[0]["box"] == [-50, -2032, -50, 50, 2031, 50]
        assert "-50 -50 to 50 50 at all heights" in machine.run("zone", "list").stdout
        assert "no option --dim" in machine.run("zone", "add", "a", "free", 1, 2, 3, 4, "--dim", "x").stderr
        assert "a comma" in machine.run("zone", "add", "other", "free", "1,100", "2,200", 5, 6).stderr
        assert "six numbers" in machine.run("zone", "add", "other", "free", 1, 2, 3).stderr
        assert "Did you mean 'spawn'" in machine.run("zone", "remove", "spwan").stderr
