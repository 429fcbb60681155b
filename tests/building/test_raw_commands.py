"""`fill`, `setblock` and `clone` from an agent or a plugin are edits too."""

import contextlib
from unittest import mock

import pytest
import trio
from support.building import NETHERITE, asked, differences, flushes, items_at, name_at, snapshot, trusted
from support.rig import open_daemon, plugin, refused

from toolkit import Call, Effect, ToolkitError, operation
from toolkit._core.policy.agents import Credential
from toolkit._features.edits import saved_blocks
from toolkit._features.edits.raw_edit import RawEdit
from toolkit.testing import open_sandbox

KEYS = ("command:fill", "command:setblock", "command:clone", "remove-items")
CHEST = (
    '{Items: [{Slot: 0b, id: "minecraft:diamond", count: 5}, {Slot: 1b, id: "minecraft:bread", count: 2}]}'
)


async def run_once(rig, bot, *commands, why):
    """The owner is told that it cannot be undone, and why, and says yes."""
    ask = await asked(rig, bot, "commands", commands=list(commands))
    (need,) = (need for need in ask["needs"] if need["key"] == "no-undo")
    assert (need["once"], why in ask["summary"], "CANNOT BE UNDONE" in ask["summary"]) == (True,) * 3, ask
    await rig.call("approve", id=ask["id"])
    return await bot.call("commands", commands=list(commands))


async def unguarded(rig):
    """An agent that may give these commands in any form."""
    bot = await trusted(rig, *KEYS, "command:data", "command:item", "command:tp")
    for verb in ("data", "item", "function"):
        await rig.call("allow", agent="bot", key=f"command:{verb}", effect="destructive")
    return bot


def items_in(world):
    """In the chests along the x axis, and on the ground."""
    dropped = [entity.nbt["Item"] for entity in world.entities if entity.type == "minecraft:item"]
    return sum(sum(items_at(world, x, 70, 0).values()) for x in range(6)) + sum(
        each["count"] for each in dropped
    )


@pytest.mark.parametrize(
    "commands",
    [
        ["setblock 0 70 0 stone"],
        [
            "fill -2 68 -2 9 75 9 oak_planks hollow",
            "fill 0 69 0 3 69 3 glass replace air",
            "setblock 5 70 5 oak_fence",
        ],
        [
            "fill 0 69 0 4 72 4 bricks outline",
            "fill 0 69 0 4 72 4 glass keep",
            "fill 0 69 0 4 72 4 dirt replace #air",
        ],
        ["clone 0 69 0 2 70 2 5 72 5", "clone 0 69 0 2 70 2 5 75 5 masked move"],
        ["setblock 3 70 3 gold_block", "clone 0 70 0 3 70 3 5 72 5 filtered gold_block"],
        [
            "execute positioned 2 70 2 run fill ~ ~ ~ ~2 ~2 ~2 stone",
            "execute if block 0 0 0 tnt run setblock 2 70 2 dirt",
        ],
        ["setblock 0 70 0 wrong", "fill 0 70 0 1 70 0 stone replace chest"],
        [
            'setblock 4 70 4 barrel[facing=up]{Items: [{Slot: 0b, id: "bread", count: 2}]}',
            "setblock 4 70 4 wrong",
        ],
    ],
)
async def test_one_call_is_one_edit_that_undoes_exactly(live, commands):
    async with live() as rig:
        rig.world.set_block(0, 70, 0, "chest", nbt=NETHERITE)
        bot, before = await trusted(rig, *KEYS), snapshot(rig.world)
        edit = (await bot.call("commands", commands=commands))["edit"]
        assert differences(before, after := snapshot(rig.world))
        assert [each["edit"] for each in (await bot.call("edits"))["edits"]] == [edit]
        undone = await bot.call("undo", edit=edit)
        assert (differences(before, snapshot(rig.world)), undone["kept"]) == ({}, 0)
        await bot.call("undo", edit=undone["edit"])
        assert not differences(after, snapshot(rig.world))


async def test_a_few_plain_blocks_need_no_flush_unless_the_files_are_behind(live):
    async with live() as rig:
        bot = await trusted(rig, *KEYS)
        await rig.call("block", x=0, y=70, z=0)
        for block in ("stone", "dirt", "chest"):
            await bot.call("command", command=f"setblock 0 70 0 {block}")
        assert flushes(rig.world) == 0
        rig.world.put_item(0, 70, 0, 0, "diamond", 1)
        edits = [(await bot.call("command", command="setblock 0 70 0 air"))["edit"]]
        rig.world.set_block(1, 70, 0, "gold_block")
        edits.append((await bot.call("command", command="setblock 1 70 0 air"))["edit"])
        assert flushes(rig.world) == 3  # one follows the removal of items
        for edit in edits:
            await bot.call("undo", edit=edit)
        assert (items_at(rig.world, 0, 70, 0), name_at(rig.world, 1, 70, 0)) == ({"diamond": 1}, "gold_block")


async def test_a_command_that_changes_nothing_leaves_no_edit_and_nor_does_the_owners(live):
    async with live() as rig:
        assert "edit" not in await (await trusted(rig, *KEYS)).call("command", command="setblock 0 70 0 air")
        await rig.call("command", command="fill 0 70 0 20 80 20 stone")
        assert (await rig.call("edits"))["edits"] == []


async def test_spilled_or_moved_items_are_not_duplicated(live):
    async with live() as rig:
        world, bot = rig.world, await trusted(rig, *KEYS)
        for x in (0, 2):
            world.set_block(x, 70, 0, "chest", nbt=NETHERITE)
        await bot.call(
            "undo", edit=(await bot.call("command", command="setblock 0 70 0 air destroy"))["edit"]
        )
        assert (name_at(world, 0, 70, 0), items_at(world, 0, 70, 0)) == ("chest", {})
        moved = await bot.call("command", command="clone 2 70 0 2 70 0 2 70 5 replace move")
        assert moved["detail"] == "clone 2 70 0 2 70 0 2 70 5 replace move"
        world.break_block(2, 70, 5)
        assert (await bot.call("undo", edit=moved["edit"]))["keptAt"][0][
            "why"
        ] == "items that this edit moved have changed"
        assert name_at(world, 2, 70, 0) == "air"


async def test_a_chest_that_is_set_again_and_keeps_its_items_does_not_get_them_twice(live):
    async with live() as rig:
        rig.world.set_block(0, 70, 0, "chest", nbt=NETHERITE)
        bot = await trusted(rig, *KEYS)
        edit = (await bot.call("command", command="fill 0 70 0 1 70 0 chest[facing=east]"))["edit"]
        assert items_at(rig.world, 0, 70, 0) == {"netherite_ingot": 64}
        rig.world.take_item(0, 70, 0, 3)
        await bot.call("undo", edit=edit)
        assert items_at(rig.world, 0, 70, 0) == {}


async def test_an_old_game_empties_a_chest_with_a_command_that_fails_and_that_is_undone(live):
    async with live(version="1.21.4") as rig:
        rig.world.set_block(0, 70, 0, "chest", nbt=NETHERITE)
        bot = await trusted(rig, *KEYS)
        done = await bot.call("command", command="setblock 0 70 0 chest")
        assert (done["failed"], items_at(rig.world, 0, 70, 0)) == (True, {})
        await bot.call("undo", edit=done["edit"])
        assert items_at(rig.world, 0, 70, 0) == {"netherite_ingot": 64}


async def test_a_callers_commands_keep_their_order(live):
    async with live("mod") as rig:
        bot, commands = (
            await trusted(rig, *KEYS, "command:weather"),
            ["fill 0 70 0 9 79 9 stone", "weather rain", "setblock 0 70 0 dirt", "forceload query"],
        )
        async with trio.open_nursery() as nursery:
            for command in commands:
                nursery.start_soon(bot.request, "command", {"command": command})
                await trio.lowlevel.checkpoint()
                await trio.lowlevel.checkpoint()
        assert [each for each in rig.world.commands if each in commands] == commands


@operation(effect=Effect.WRITE, requires=["command"])
async def pillar(call: Call) -> None:
    """Three blocks, and the first again."""
    for y, block in ((70, "stone"), (71, "stone"), (72, "stone"), (70, "dirt")):
        await call.game.command(f"setblock 0 {y} 0 {block}")


async def test_a_plugins_commands_are_one_edit_whoever_calls_it(server, tmp_path):
    options = {"plugins": {"towers": plugin(pillar)}}
    async with (
        server() as game,
        open_daemon(tmp_path, (game.world, None), {"link": "rcon"}, **options) as rig,
    ):
        before = snapshot(rig.world)
        await rig.call("towers__pillar")
        (edit,) = (await rig.call("edits"))["edits"]
        assert (edit["operation"], edit["box"]) == ("towers__pillar", [0, 70, 0, 0, 72, 0])
        await rig.call("undo", edit=edit["edit"])
        assert not differences(before, snapshot(rig.world))


@operation(effect=Effect.WRITE, requires=["command"])
async def post(call: Call) -> dict:
    """A build of its own."""
    steps = [{"shape": "box", "box": [0, 0, 0, 0, 2, 0], "block": "stone"}]
    return await call.invoke("build", at=[5, 70, 5], steps=steps)


async def test_a_plugin_can_invoke_build():
    async with open_sandbox(plugins={"towers": plugin(post)}) as box:
        assert ((await box.call("towers__post"))["changed"], name_at(box.world, 5, 72, 5)) == (3, "stone")


async def test_a_plugins_own_tests_see_only_its_commands():
    async with open_sandbox(plugins={"towers": plugin(pillar)}) as box:
        sent = len(box.world.commands)
        await box.call("towers__pillar")
        assert [command.split()[0] for command in list(box.world.commands)[sent:]] == ["setblock"] * 4
        await box.call("undo", edit=(await box.call("edits"))["edits"][0]["edit"])
        assert name_at(box.world, 0, 70, 0) == "air"


async def test_a_link_that_may_not_save_asks_for_each_command_and_does_not_build(live, tmp_path):
    async with live("control", {"world": str(tmp_path / "server" / "world")}) as rig:
        bot = await trusted(rig, *KEYS)
        for block in ("stone", "dirt"):
            done = await run_once(rig, bot, f"fill 0 70 0 9 79 9 {block}", why="may not make the game save")
            assert ("edit" in done, name_at(rig.world, 0, 70, 0)) == (False, block)
        with refused("unsupported", "may not make the game save"):
            await rig.call(
                "build", at=[0, 80, 0], steps=[{"shape": "box", "box": [0, 0, 0], "block": "dirt"}]
            )


async def test_nothing_is_overwritten_that_cannot_be_recorded(live):
    async with live() as rig:
        bot = await trusted(rig, *KEYS)
        await rig.call("command", command="save-off")
        with refused("busy", "Saving is off"):
            await bot.call("command", command="fill 0 70 0 9 79 9 stone")
        assert name_at(rig.world, 0, 70, 0) == "air"


async def test_a_script_that_has_turned_saving_off_still_sets_blocks(live):
    async with live(settings={"api": {"no_auth": True}}) as rig:
        script = rig.core.host_for("test").client(Credential(None))
        await script.call("command", command="save-off")
        done = await script.call("command", command="fill 0 70 0 9 79 9 stone")
        assert ("edit" in done, name_at(rig.world, 0, 70, 0)) == (False, "stone")


async def test_the_hours_budget_outlasts_a_restart(server):
    settings = {"policy": {"blocks_per_hour": 15}}
    async with server() as game:
        async with game.daemon(settings) as rig:
            await (await trusted(rig, *KEYS)).call("command", command="fill 0 70 0 9 70 0 dirt")
        async with game.daemon(settings) as rig:
            with refused("busy", "bot has 5 of its 15 blocks an hour left"):
                await rig.core.client("test", acting_as="bot").call(
                    "command", command="fill 0 71 0 9 71 0 dirt"
                )


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize(
    ("command", "box"),
    [
        ("execute at Moss run fill ~-2 ~-1 ~-2 ~2 ~-1 ~2 air", [1, 69, 1, 5, 69, 5]),
        (
            "execute as @a[name=Moss] at @s align xz positioned ~ ~2 ~ run setblock ~-.1 ~ ~ stone",
            [2, 72, 3] * 2,
        ),
        ("execute at Moss run setblock ^1 ^ ^2 stone", [1, 70, 4] * 2),
        (
            "execute at Moss rotated ~ -90 positioned ^ ^ ^3 unless block ^ ^ ^1 tnt run setblock ~ ~ ~ dirt",
            [3, 73, 3] * 2,
        ),
        ("execute positioned as Moss run clone ~ ~-1 ~ ~1 ~-1 ~ ~ ~3 ~", [3, 73, 3, 4, 73, 3]),
        ("execute at @e[type=cow] run setblock ~ ~3 ~ glass", [0, 73, 0, 6, 73, 6]),
        ("execute as @a run setblock 1 73 1 glass", [1, 73, 1] * 2),  # which fails the second time
        (
            "execute at Moss as @e[type=cow,sort=nearest,limit=1] at @s run setblock ~ ~3 ~ glass",
            [6, 73, 6] * 2,
        ),
    ],
)
async def test_a_relative_command_is_an_edit(live, command, box, paper):
    async with live(paper=paper) as rig:
        rig.world.add_player("Moss", (3.5, 70, 3.5), yaw=90)
        for place in ((0.1, 70, 0.1), (6.5, 70, 6.5)):
            rig.world.summon("cow", place)
        bot, before = await trusted(rig, *KEYS), snapshot(rig.world)
        done = await bot.call("command", command=command)
        (edit,) = (await bot.call("edits"))["edits"]
        assert (edit["box"], edit["changed"]) == (box, len(differences(before, snapshot(rig.world))))
        assert (done["detail"], "failed" in done) == (command, False)
        await bot.call("undo", edit=done["edit"])
        assert not differences(before, snapshot(rig.world))


async def test_what_is_recorded_is_what_runs_though_the_player_moves(live, monkeypatch):
    async with live() as rig:
        moss, stored = rig.world.add_player("Moss", (3.5, 70, 3.5), dimension="the_nether"), RawEdit.stored

        async def after_a_walk(*arguments):
            moss.position = (9.5, 70, 9.5)
            return await stored(*arguments)

        monkeypatch.setattr(RawEdit, "stored", after_a_walk)
        bot, before = await trusted(rig, *KEYS), snapshot(rig.world)
        done = await bot.call("command", command="execute at Moss run setblock ~ ~3 ~ stone")
        assert not differences(before, snapshot(rig.world))
        assert rig.world.block(3, 73, 3, "minecraft:the_nether") == "minecraft:stone"
        assert (await bot.call("undo", edit=done["edit"]))["restored"] == 1


async def test_a_selector_that_finds_nobody_sends_nothing_and_a_wrong_one_is_refused(live):
    async with live() as rig:
        bot = await trusted(rig, *KEYS)
        commands = ["execute at Nobody run setblock ~ ~ ~ stone", "setblock 0 70 0 dirt"]
        done = await bot.call("commands", commands=commands)
        assert ([each["command"] for each in done["results"]], done["failedAt"]) == (commands, [0])
        assert [each for each in rig.world.commands if "setblock" in each] == commands[1:]
        for command, why in (
            ("execute at @a[level=1] run setblock ~ ~ ~ dirt", "Unknown option"),  # to the simulator
            ("setblock 0 70 0 chest{a:}", "malformed"),
        ):
            with refused("bad_request", why):
                await bot.call("command", command=command)


async def test_a_relative_command_is_held_to_zones_where_it_falls(live):
    async with live() as rig:
        await rig.call("zone_add", name="house", kind="protect", box=[0, 60, 0, 4, 80, 4])
        bot, command = await trusted(rig, *KEYS), "execute at Wren run setblock ~ ~5 ~ stone"
        assert "edit" in await bot.call("command", command=command)
        rig.world.player("Wren").position = (2.5, 70, 2.5)
        with refused("forbidden", "protected zone house"):
            await bot.call("command", command=command)


@pytest.mark.parametrize(
    "commands",
    [
        ["data remove block 0 70 0 Items"],
        [
            "item replace block 0 70 0 container.0 with air",
            "item replace block 0 70 0 container.5 with dirt 3",
        ],
        ["execute at Wren run data modify block ~-8 ~ ~8 Items[0].count set value 1"],
        ['data merge block 0 70 0 {CustomName: "Mine"}'],
        ["setblock 2 70 0 barrel", "item replace block 2 70 0 container.0 from block 0 70 0 container.0"],
        ["data remove block 0 70 0 Items[0]", "clone 0 70 0 0 70 0 2 70 0 replace move"],
    ],
)
async def test_a_change_to_a_container_is_an_edit(live, commands):
    async with live(paper=True) as rig:
        rig.world.set_block(0, 70, 0, "chest", nbt=CHEST)
        bot, before = await unguarded(rig), snapshot(rig.world)
        done = await bot.call("commands", commands=commands)
        assert (bool(differences(before, after := snapshot(rig.world))), "failed" in done) == (True, False)
        assert (await bot.call("edits"))["edits"][0]["changed"] > 0
        undone = await bot.call("undo", edit=done["edit"])
        assert (differences(before, snapshot(rig.world)), undone["kept"]) == ({}, 0)
        await bot.call("undo", edit=undone["edit"])
        assert not differences(after, snapshot(rig.world))


@pytest.mark.parametrize(
    ("command", "is_taken", "left"),
    [
        ("data remove block 0 70 0 Items", False, {"diamond": 5, "bread": 2}),
        ("data remove block 0 70 0 Items[0]", False, {"diamond": 5, "bread": 2}),
        ("item replace block 0 70 0 container.0 with dirt 3", False, {"diamond": 5, "bread": 2}),
        ("data remove block 0 70 0 Items[{Slot:0b}]", True, {}),
        ("item replace block 0 70 0 container.0 with dirt 3", True, {"dirt": 3}),
    ],
)
async def test_a_container_that_was_never_read_back_is_undone_unless_a_player_took_from_it(
    server, monkeypatch, command, is_taken, left
):
    async with server(paper=True) as game:
        async with game.daemon() as rig:
            rig.world.set_block(0, 70, 0, "chest", nbt=CHEST)
            bot = await unguarded(rig)
            monkeypatch.setattr(RawEdit, "settle", lambda _: rig.core.journal.write("PRAGMA query_only=ON"))
            monkeypatch.setattr(RawEdit, "read_back", mock.AsyncMock())
            with contextlib.suppress(ToolkitError):
                await bot.call("command", command=command)
        assert "diamond" not in items_at(rig.world, 0, 70, 0)
        if is_taken:
            rig.world.take_item(0, 70, 0, 1)
        async with game.daemon() as rig:
            assert (await rig.call("undo", edit=1))["kept"] == is_taken
            assert items_at(rig.world, 0, 70, 0) == left


async def test_items_that_were_taken_after_a_change_do_not_come_back(live):
    async with live() as rig:
        world, bot = rig.world, await unguarded(rig)
        world.set_block(0, 70, 0, "chest", nbt=CHEST)
        world.set_block(2, 70, 0, "chest")
        moves = [
            "item replace block 2 70 0 container.0 from block 0 70 0 container.0",
            "data remove block 0 70 0 Items[0]",
        ]
        edit = (await bot.call("commands", commands=moves))["edit"]
        world.take_item(2, 70, 0, 0)
        assert ((await bot.call("undo", edit=edit))["restored"], items_in(world)) == (0, 2)


async def test_a_run_empties_its_speakers_chest_and_undoes_that_after_the_game_crashes(live):
    async with live() as rig:
        rig.world.set_block(8, 70, -6, "chest", nbt=CHEST)
        await unguarded(rig)
        run = rig.woken(await rig.chat("empty my chest"))
        edit = (await run.call("command", command="execute at Wren run data remove block ~ ~ ~2 Items"))[
            "edit"
        ]
        rig.server.kill()
        await rig.link_is(connected=False)
        assert items_at(rig.world, 8, 70, -6) == {}
        await run.call("undo", edit=edit)
        assert items_at(rig.world, 8, 70, -6) == {"diamond": 5, "bread": 2}


async def test_a_yes_to_fill_does_not_cover_a_full_chest(live):
    async with live() as rig:
        rig.world.set_block(0, 70, 0, "chest", nbt=CHEST)
        bot, command = await trusted(rig, "command:fill"), "fill 0 70 0 1 70 0 air"
        ask = await asked(rig, bot, "command", command=command)
        assert ([need["key"] for need in ask["needs"]], items_in(rig.world)) == (["remove-items"], 7)
        assert ask["summary"] == "It DESTROYS the containers at 0 70 0, with their items: 5 diamond, 2 bread."
        assert "edit" in (await rig.call("approve", id=ask["id"], run=True))["result"]


async def test_a_yes_to_fill_does_not_cover_a_machine_whose_items_cannot_be_read(live):
    async with live() as rig:
        rig.world.add_block_type("mill:press")
        rig.world.set_block(0, 70, 0, "mill:press", nbt='{Buffer: {Item: "mill:plate", Amount: 9}}')
        ask = await asked(
            rig, await trusted(rig, "command:fill"), "command", command="fill 0 70 0 1 70 0 air"
        )
        assert ask["summary"] == "It DESTROYS the containers at 0 70 0, with their items: unknown."


MOVE, SPILL = "clone 0 70 0 0 70 0 2 70 0 replace move", "setblock 2 70 0 air destroy"


@pytest.mark.parametrize(
    "commands", [[MOVE, SPILL], ["setblock 0 70 0 chest[facing=east]", "fill 0 70 0 1 70 0 air destroy"]]
)
async def test_no_undo_follows_the_spilling_of_what_the_same_batch_has_moved(live, commands):
    async with live() as rig:
        rig.world.set_block(0, 70, 0, "chest", nbt=CHEST)
        done = await run_once(rig, await trusted(rig, *KEYS), *commands, why="spill a container")
        assert ("edit" in done, items_in(rig.world)) == (False, 7)


@operation(effect=Effect.WRITE, requires=["command"])
async def one_by_one(call: Call, texts: list[str]) -> None:
    """Each is a batch."""
    for text in texts:
        await call.game.command(text)


async def test_a_plugin_that_moves_a_chest_and_spills_it_doubles_nothing_and_shows_few_lines(
    server, tmp_path
):
    options = {"plugins": {"mover": plugin(one_by_one)}}
    async with (
        server() as game,
        open_daemon(tmp_path, (game.world, None), {"link": "rcon"}, **options) as rig,
    ):
        rig.world.set_block(0, 70, 0, "chest", nbt=CHEST)
        await rig.call("mover__one_by_one", texts=[MOVE, SPILL, "setblock 2 70 0 stone"])
        for edit in (await rig.call("edits"))["edits"]:
            await rig.call("undo", edit=edit["edit"])
            assert items_in(rig.world) == 7
        await rig.call("command", command="op Wren")
        (lines := rig.world.player("Wren").messages).clear()
        await rig.call("mover__one_by_one", texts=[f"setblock {x} 75 0 stone" for x in range(20)])
        assert (len(lines), rig.world._without_feedback) == (4, set())


@pytest.mark.parametrize(
    "commands",
    [
        ["function pack:castle"],
        ["setblock ~ ~ ~ stone"],
        ["execute as Wren at @s anchored eyes run setblock ^ ^ ^2 stone"],
        ["tp Wren 0 80 0", "execute at Wren run setblock ~ ~-1 ~ stone"],
    ],
)
async def test_a_change_that_cannot_be_recorded_asks_each_time(live, commands):
    async with live() as rig:
        bot = await unguarded(rig)
        for _ in range(2):
            await run_once(rig, bot, *commands, why="cannot tell beforehand")
        assert [each for each in rig.world.commands if each in commands] == commands * 2


async def test_without_the_files_each_change_asks_until_the_owner_allows_that_by_name(live, tmp_path):
    async with live(settings={"world": str(tmp_path / "elsewhere")}) as rig:
        bot = await trusted(rig, *KEYS)
        for block in ("stone", "dirt"):
            await run_once(rig, bot, f"setblock 0 70 0 {block}", why="files are out of reach")
        await rig.call("allow", agent="bot", key="no-undo")
        await bot.call("command", command="setblock 0 70 0 sand")
        assert name_at(rig.world, 0, 70, 0) == "sand"


async def test_a_place_that_the_game_has_and_the_files_lack_asks(live, monkeypatch):
    async with live() as rig:
        bot = await trusted(rig, *KEYS)
        assert (await bot.call("command", command="setblock 90000 70 0 stone"))["failed"]
        monkeypatch.setattr(saved_blocks, "blocks_at", lambda *_: {})
        await run_once(rig, bot, "setblock 0 70 0 stone", why="files lack that place")


@pytest.mark.parametrize(
    "commands",
    [
        ["execute at @a run fill ~ ~ ~ ~31 ~31 ~31 stone"],
        ["execute as @a run fill 0 70 0 31 101 31 stone"],
        ["tp Wren 0 80 0", "execute at @a run fill ~ ~ ~ ~31 ~31 ~31 stone"],
        ["execute as @a run function pack:castle"],
        ["function pack:castle"] * 3,
    ],
)
async def test_repeats_count_against_the_budget(live, commands):
    async with live() as rig:
        for name in ("Moss", "Opal"):
            rig.world.add_player(name)
        bot, sent = await unguarded(rig), len(rig.world.commands)
        await rig.call("allow", agent="bot", key="no-undo")
        with refused("too_large", "98,304 blocks"):
            await bot.call("commands", commands=commands)
        assert not [each for each in list(rig.world.commands)[sent:] if "fill" in each or "function" in each]


@pytest.mark.parametrize(
    ("commands", "words"),
    [
        (["setblock 20 71 20 stone"], "bury Moss"),
        (["execute at Moss run setblock ~ ~ ~ stone"], "bury Moss"),
        (["fill 20 55 20 20 69 20 air"], "ground from under Moss"),
        (["fill 19 70 19 21 72 21 glass outline", "setblock 20 70 20 air"], "wall in Moss"),
    ],
)
async def test_an_assistants_own_commands_harm_no_player(live, commands, words):
    async with live() as rig:
        rig.world.add_player("Moss", position=(20.5, 70.0, 20.5))
        bot, before = await trusted(rig, *KEYS), snapshot(rig.world, 19, 55, 19, 21, 72, 21)
        with refused("busy", words):
            await bot.call("commands", commands=commands)
        assert not differences(before, snapshot(rig.world, 19, 55, 19, 21, 72, 21))
