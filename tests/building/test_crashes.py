"""After a crash of the game or of the daemon, what `edits` says is what the world has."""

import contextlib
import itertools
import os
import sqlite3
import threading
import time
import zlib
from pathlib import Path

import pytest
import trio
from support.building import NETHERITE, box, differences, flushes, items_at, name_at, snapshot, trusted
from support.rig import Clock, open_daemon, refused

from toolkit import ToolkitError
from toolkit._features.edits.editor import Editor
from toolkit._features.edits.records import Fate

AT = [0, 70, 0]
POSTS = [box(0, 0, z, block="bricks", repeat=[20, 2, 0, 0]) for z in range(0, 40, 2)]
FIELD = (0, 70, 0, 40, 70, 40)
NAMED = {"minecraft:custom_name": "n" * 60}
LONG = {
    "Items": [{"Slot": at, "id": "minecraft:diamond", "count": 1, "components": NAMED} for at in range(27)]
}


@pytest.fixture
def paper(server):
    """Paper writes a loaded chunk only when it is told to."""
    return lambda **options: server(paper=True, **options)


async def over(rig, *corners, block="stone"):
    return (await rig.call("build", at=AT, steps=[box(*corners, block=block)], replace="all"))["edit"]


async def listed(rig):
    return [(each["state"], each["changed"]) for each in (await rig.call("edits"))["edits"]]


async def restarted(rig, start):
    while rig.core.link.game_start == start:
        await rig.core.changed.wait()


async def kill(rig):
    rig.server.kill()
    await restarted(rig, rig.core.link.game_start)


@contextlib.asynccontextmanager
async def killed_at(rig, words, *, saves=False):
    """The game dies as a command with these words is about to be sent."""
    start = rig.core.link.game_start

    def check(change):
        if words in change.command:
            if saves:
                rig.world._disk.save_all(flush=True)
            rig.server.kill()
            raise ToolkitError("not_connected", "The game has died.")

    rig.core.gate.checks.append(check)
    with refused("result_unknown"):
        yield
    rig.core.gate.checks.remove(check)
    await restarted(rig, start)


async def test_a_chest_that_an_undo_put_back_outlasts_a_crash(paper):
    async with paper() as game, game.daemon() as rig:
        rig.world.set_block(0, 70, 0, "chest", nbt=NETHERITE)
        await rig.call("undo", edit=await over(rig, 0, 0, 0))
        await kill(rig)
        assert items_at(rig.world, 0, 70, 0) == {"netherite_ingot": 64}
        assert await listed(rig) == [("done", 1), ("undone", 1)]


@pytest.mark.parametrize("then", ["undo", "edit_finish"])
async def test_an_undo_that_a_crash_took_back_can_be_made_again_but_only_once(paper, then):
    async with paper() as game, game.daemon() as rig:
        rig.world.set_block(0, 70, 0, "chest", nbt=NETHERITE)
        edit = await over(rig, 0, 0, 0, 1, 0, 0)
        async with killed_at(rig, "fill 0 70 0 0 70 0 chest"):
            await rig.call("undo", edit=edit)
        assert await listed(rig) == [("cut short", 0), ("done", 2)]
        await rig.call(then, edit=edit + (then == "edit_finish"))
        assert items_at(rig.world, 0, 70, 0) == {"netherite_ingot": 64}
        rig.world.set_block(0, 70, 0, "stone")
        with contextlib.suppress(ToolkitError):
            await rig.call("edit_finish", edit=edit + 1)
        await rig.call("undo", edit=edit)
        assert name_at(rig.world, 0, 70, 0) == "stone"


async def test_a_chest_that_a_crash_brought_back_does_not_come_back_again(paper):
    async with paper() as game, game.daemon() as rig:
        rig.world.set_block(0, 70, 0, "chest", nbt=NETHERITE)
        async with killed_at(rig, "fill 0 69 0"):
            await over(rig, 0, -1, 0, 0, 0, 0, block="air")
        assert items_at(rig.world, 0, 70, 0) == {"netherite_ingot": 64}
        rig.world.break_block(0, 70, 0)
        assert (await rig.call("undo", edit=1))["note"] == "No block of this edit was set."
        assert (name_at(rig.world, 0, 70, 0), await listed(rig)) == ("air", [("cut short", 0)])


async def test_finish_sets_the_blocks_that_a_crash_took_from_a_whole_edit(paper):
    async with paper() as game:
        async with game.daemon() as rig:
            before = snapshot(rig.world, *FIELD)
            await rig.call("build", at=AT, steps=POSTS)
        game.world._disk._queue_chunks([("minecraft:overworld", 0, 0)])
        game.world._disk.finish()
        game.server.kill()
        game.world.set_block(0, 70, 0, "air")  # a player's doing, in the chunk that was saved
        async with game.daemon() as rig:
            assert (await listed(rig), flushes(rig.world)) == ([("cut short", 64)], 0)
            assert (await rig.call("edit_finish", edit=1))["changed"] == 400 - 64
            assert len(differences(before, snapshot(rig.world, *FIELD))) == 399
            assert await listed(rig) == [("done", 400)]


async def test_a_lost_connection_takes_nothing_from_an_edit_that_is_not_saved_yet(paper):
    async with paper() as game:
        async with game.daemon() as rig:
            await over(rig, 0, 0, 0, 1, 0, 0)
        async with game.daemon() as rig:
            assert (await listed(rig), flushes(rig.world)) == ([("done", 2)], 0)


async def test_an_edit_that_a_save_has_covered_is_not_doubted_for_what_players_do_later(paper, tmp_path):
    clock = Clock()
    clock.ahead = -3600
    async with paper() as game:
        async with open_daemon(tmp_path, (game.world, game.server), {"link": "rcon"}, clock=clock) as rig:
            await over(rig, 0, 0, 0)
        game.world.set_block(0, 70, 0, "air")
        game.world.advance()
        game.world._disk.save_all(flush=True)
        async with game.daemon() as rig:
            while rig.core.parts[Editor].records.provisional():
                await trio.testing.wait_all_tasks_blocked()
            await kill(rig)
            assert await listed(rig) == [("done", 1)]


async def test_an_edit_whose_answers_never_came_is_counted_from_the_world(paper):
    async with paper() as game:
        async with game.daemon() as rig:
            before, sent = snapshot(rig.world, *FIELD), []

            def die(change):
                """Nothing more reaches the journal, as after `kill -9`."""
                sent.append(" fill " in change.command)
                if sum(sent) == 200:
                    rig.core.journal.write("PRAGMA query_only=ON")

            rig.core.gate.checks.append(die)
            with refused("result_unknown"):
                await rig.call("build", at=AT, steps=POSTS)
        async with game.daemon() as rig:
            assert await listed(rig) == [("cut short", len(differences(before, snapshot(rig.world, *FIELD))))]
            assert (await rig.call("edit_finish", edit=1))["changed"] == 201
            assert await listed(rig) == [("done", 400)]


@pytest.mark.parametrize("then", ["undo", "edit_finish"])
async def test_a_crash_between_placing_and_filling_a_chest_loses_nothing(paper, then):
    async with paper() as game, game.daemon() as rig:
        rig.world.set_block(0, 70, 0, "chest", nbt=LONG)
        before, edit = snapshot(rig.world), await over(rig, 0, 0, 0)
        async with killed_at(rig, "merge from storage", saves=True):
            await rig.call("undo", edit=edit)
        assert (name_at(rig.world, 0, 70, 0), items_at(rig.world, 0, 70, 0)) == ("chest", {})
        done = await rig.call(then, edit=edit + (then == "edit_finish"))
        assert not differences(before, snapshot(rig.world))
        await rig.call("undo", edit=done["edit"])
        assert name_at(rig.world, 0, 70, 0) == "stone"


async def test_a_chest_that_was_filled_and_then_emptied_is_not_filled_again(paper):
    async with paper() as game, game.daemon() as rig:
        rig.world.set_block(0, 70, 0, "chest", nbt=LONG)
        edit = await over(rig, 0, 0, 0)

        def empty(change):
            if "data remove block" in change.command:
                for slot in range(27):
                    rig.world.take_item(0, 70, 0, slot)

        rig.core.gate.checks.append(empty)
        async with killed_at(rig, "data remove block", saves=True):
            await rig.call("undo", edit=edit)
        await rig.call("undo", edit=edit)
        assert (name_at(rig.world, 0, 70, 0), items_at(rig.world, 0, 70, 0)) == ("chest", {})


PAGES = {"pages": [{"raw": "p" * 500}] * 4}
OLD_BOOK = {"id": "minecraft:writable_book", "Count": 1, "tag": {"pages": ["p" * 500] * 4}}
BOOK = {"id": "minecraft:writable_book", "count": 1, "components": {"minecraft:writable_book_content": PAGES}}
OWN_DATA = {"components": {"minecraft:custom_data": {"shop": 1}}}
LONG_BLOCKS = [
    ("1.20.4", "lectern[has_book=true]", {"Book": OLD_BOOK}),
    ("26.2", "lectern[has_book=true]", {"Book": BOOK}),
    ("1.20.4", "chiseled_bookshelf[slot_0_occupied=true]", {"Items": [OLD_BOOK | {"Slot": 0}]}),
    ("26.2", "decorated_pot", {"item": BOOK} | OWN_DATA),
    ("26.2", "white_banner", {"patterns": [{"color": "red", "pattern": "minecraft:border"}] * 50}),
]


@pytest.mark.parametrize(("version", "block", "nbt"), LONG_BLOCKS)
async def test_a_block_that_takes_no_name_is_filled_after_a_crash_too(paper, version, block, nbt):
    async with paper(version=version) as game, game.daemon() as rig:
        rig.world.set_block(0, 70, 0, block, nbt=nbt)
        before, edit = snapshot(rig.world), await over(rig, 0, 0, 0)
        async with killed_at(rig, "merge from storage", saves=True):
            await rig.call("undo", edit=edit)
        assert await listed(rig) == [("cut short", 0), ("done", 1)]
        await rig.call("undo", edit=edit)
        assert not differences(before, snapshot(rig.world))


async def test_a_bookshelf_that_a_player_has_emptied_is_not_filled_again(paper):
    async with paper(version="1.20.4") as game, game.daemon() as rig:
        _, block, nbt = LONG_BLOCKS[2]
        rig.world.set_block(0, 70, 0, block, nbt=nbt)
        edit = await over(rig, 0, 0, 0)
        rig.core.gate.checks.append(
            lambda change: "data remove block" in change.command and rig.world.take_item(0, 70, 0, 0)
        )
        async with killed_at(rig, "data remove block", saves=True):
            await rig.call("undo", edit=edit)
        await rig.call("undo", edit=edit)
        assert items_at(rig.world, 0, 70, 0) == {}


@contextlib.contextmanager
def daemon_killed_at(rig, words, *, with_game=False):
    """A command with these words is sent, but neither its answer nor anything later reaches the journal."""
    records, sent = rig.core.parts[Editor].records, []

    def set_fates(*args, store=records.set_fates):
        if any(words in change.command for change in sent):
            rig.core.journal.write("PRAGMA query_only=ON")
            if with_game:
                rig.server.kill()
        store(*args)

    records.set_fates = set_fates
    rig.core.gate.checks.append(sent.append)
    with contextlib.suppress(ToolkitError):
        yield


def an_hour_ago(tmp_path, game):
    """A chunk is dated to the second, so only this daemon's edits are surely older than the next save."""
    clock = Clock()
    clock.ahead = -3600
    return open_daemon(tmp_path, (game.world, game.server), {"link": "rcon"}, clock=clock)


def play_on(game, tmp_path):
    """The game has been up for a minute when it next saves."""
    os.utime(tmp_path / "server/world/session.lock", (time.time() - 60,) * 2)
    game.world._disk.save_all(flush=True)


@pytest.mark.parametrize("block", ["air", "torch", "chest"])
async def test_a_chest_that_was_looted_while_the_daemon_was_down_does_not_come_back(paper, tmp_path, block):
    async with paper() as game:
        game.world.set_block(0, 70, 0, "chest[facing=south]", nbt=NETHERITE)
        async with game.daemon() as rig:
            with daemon_killed_at(rig, "fill 0 70 0", with_game=True):
                await over(rig, 0, 0, 0, block=block)
        assert items_at(game.world, 0, 70, 0) == {"netherite_ingot": 64}
        game.world.break_block(0, 70, 0)
        play_on(game, tmp_path)
        async with game.daemon() as rig:
            assert await listed(rig) == [("cut short", 0)]
            await rig.call("undo", edit=1)
            assert name_at(rig.world, 0, 70, 0) == "air"


@pytest.mark.parametrize("told_by", ["another block", "the chunk's date"])
async def test_a_chest_that_the_edit_surely_removed_still_comes_back(paper, tmp_path, told_by):
    async with paper() as game:
        game.world.set_block(0, 70, 0, "chest", nbt=NETHERITE)
        async with game.daemon() as rig:
            with daemon_killed_at(rig, "fill 0 70 0"):
                await over(rig, 0, -(told_by == "another block"), 0, 0, 0, 0, block="air")
        game.world._disk.save_all(flush=True)
        game.server.kill()
        assert name_at(game.world, 0, 70, 0) == "air"
        if told_by == "another block":
            play_on(game, tmp_path)
        async with game.daemon() as rig:
            await rig.call("undo", edit=1)
            assert items_at(rig.world, 0, 70, 0) == {"netherite_ingot": 64}


@pytest.mark.parametrize("is_covered", [False, True], ids=["by its undo", "by that of a later edit"])
async def test_a_chest_that_was_put_back_and_then_looted_does_not_come_again(paper, tmp_path, is_covered):
    async with paper() as game:
        game.world.set_block(0, 70, 0, "chest", nbt=NETHERITE)
        async with an_hour_ago(tmp_path, game) as rig:
            last = await over(rig, 0, 0, 0, block="air")
            if is_covered:
                last = await over(rig, 0, 0, 0)
                await rig.call("undo", edit=1)
            with daemon_killed_at(rig, "fill 0 70 0 0 70 0 chest"):
                await rig.call("undo", edit=last)
        game.world._disk.save_all(flush=True)
        game.server.kill()
        assert items_at(game.world, 0, 70, 0) == {"netherite_ingot": 64}
        game.world.break_block(0, 70, 0)
        play_on(game, tmp_path)
        async with game.daemon() as rig:
            await rig.call("undo", edit=1)
            assert name_at(rig.world, 0, 70, 0) == "air"


@contextlib.contextmanager
def daemon_killed_before(rig, words):
    """The commands of a batch reach the game up to the one with these words, and no answer is stored."""
    seen = []

    def check(change):
        seen.append(change.command)
        if any(words in command for command in seen):
            rig.core.journal.write("PRAGMA query_only=ON")
            raise ToolkitError("not_connected", "The daemon has died.")

    rig.core.gate.checks.append(check)
    with pytest.raises(ToolkitError):
        yield


@pytest.mark.parametrize("was_sent", [False, True])
@pytest.mark.parametrize("command", ["", "setblock 0 70 0 air", "data remove block 0 70 0 Items"])
async def test_the_game_tells_whether_a_player_or_an_unanswered_command_took_the_items(
    paper, command, was_sent
):
    async with paper() as game:
        world = game.world
        world.set_block(0, 70, 0, "chest", nbt=NETHERITE)
        async with game.daemon() as rig:
            bot = await trusted(rig, "command:setblock", "remove-items")
            await rig.call("allow", agent="bot", key="command:data", effect="destructive")
            if command and was_sent:
                rig.core.parts[Editor].records.set_fates = lambda *_: rig.core.journal.write(
                    "PRAGMA query_only=ON"
                )
            with (daemon_killed_at if was_sent else daemon_killed_before)(rig, command or "fill 0 70 0"):
                await (bot.call("command", command=command) if command else over(rig, 0, 0, 0, block="air"))
        if not was_sent:
            assert world.take_item(0, 70, 0, 3)
            if "data" not in command:
                world.break_block(0, 70, 0)
        assert not (world.block_data(0, 70, 0) or {}).get("Items")
        async with game.daemon() as rig:
            await rig.call("undo", edit=1)
            assert bool((world.block_data(0, 70, 0) or {}).get("Items")) == was_sent
            assert not world._storage.get("toolkit:edit")


@pytest.mark.parametrize("was_sent", [False, True])
async def test_a_chest_that_an_unanswered_undo_put_back_comes_only_once(paper, was_sent):
    async with paper() as game:
        game.world.set_block(0, 70, 0, "chest", nbt=NETHERITE)
        async with game.daemon() as rig:
            await over(rig, 0, 0, 0, block="air")
            with (daemon_killed_at if was_sent else daemon_killed_before)(rig, "fill 0 70 0"):
                await rig.call("undo", edit=1)
        assert name_at(game.world, 0, 70, 0) == ("chest" if was_sent else "air")
        game.world.break_block(0, 70, 0)
        async with game.daemon() as rig:
            await rig.call("undo", edit=1)
            assert name_at(rig.world, 0, 70, 0) == ("air" if was_sent else "chest")


@pytest.mark.parametrize("is_first", [True, False])
async def test_a_chest_that_an_edit_never_reached_does_not_come_back_after_a_restart(
    paper, tmp_path, is_first
):
    async with paper() as game:
        for x in range(2 - is_first):
            game.world.set_block(1 - x, 70 + x, 0, "chest", nbt=NETHERITE)
        async with an_hour_ago(tmp_path, game) as rig:
            with daemon_killed_before(rig, "fill 1 70 0"):
                await over(rig, 0, 0, 0, 1, 1, 0, block="air")
        assert items_at(game.world, 1, 70, 0)
        game.world.break_block(1, 70, 0)
        game.world._disk.save_all(flush=True)
        game.server.kill()
        async with game.daemon() as rig:
            assert await listed(rig) == [("cut short", 1 - is_first)]
            await rig.call("undo", edit=1)
            assert (name_at(rig.world, 1, 70, 0), bool(items_at(rig.world, 0, 71, 0))) == (
                "air",
                not is_first,
            )


def save_chunks(world):
    world._disk._queue_chunks(list(world._blocks.unsaved))
    world._disk.finish()


@pytest.mark.parametrize("meddle", ["put", "break", "put, and the game dies"])
async def test_a_chest_that_was_never_filled_gets_its_items_whatever_a_player_did_to_it(paper, meddle):
    async with paper() as game:
        world = game.world
        world.set_block(0, 70, 0, "chest", nbt=LONG)
        async with game.daemon() as rig:
            await over(rig, 0, 0, 0)
            with daemon_killed_before(rig, "merge from storage"):
                await rig.call("undo", edit=1)
        assert (name_at(world, 0, 70, 0), items_at(world, 0, 70, 0)) == ("chest", {})
        world.break_block(0, 70, 0) if meddle == "break" else world.put_item(0, 70, 0, 0, "dirt", 1)
        if "dies" in meddle:
            save_chunks(world)
            game.server.kill()
        async with game.daemon() as rig:
            assert await listed(rig) == [("cut short", 0), ("done", 1)]
            if meddle != "break":
                assert (await rig.call("undo", edit=1))["kept"] == 1
                assert world.take_item(0, 70, 0, 0)
            await rig.call("undo", edit=1)
            assert len(world.block_data(0, 70, 0)["Items"]) == 27


async def test_a_receipt_does_not_outweigh_a_chest_that_a_crash_brought_back(paper):
    async with paper() as game:
        world = game.world
        world.set_block(0, 70, 0, "chest[facing=south]", nbt=NETHERITE)
        async with game.daemon() as rig:
            with daemon_killed_before(rig, "replace structure_void"):
                await over(rig, 0, 0, 0, block="chest[facing=north]")
        world._disk.folder.write_level(world)
        game.server.kill()
        async with game.daemon() as rig:
            assert await listed(rig) == [("cut short", 0)]
            world.break_block(0, 70, 0)
            await rig.call("undo", edit=1)
            assert name_at(world, 0, 70, 0) == "air"


async def test_receipts_that_are_older_than_their_chunk_do_not_outweigh_it(paper):
    async with paper() as game:
        world = game.world
        for at in ((0, 71, 0), (1, 70, 0)):
            world.set_block(*at, "chest", nbt=NETHERITE)
        async with game.daemon() as rig:
            with daemon_killed_at(rig, "fill 1 70 0"):
                await over(rig, 0, 0, 0, 2, 1, 0, block="glass")
        assert world._storage["toolkit:edit"]["e1p1"].pop("s1_2_0")
        world._disk.save_all(flush=True)
        game.server.kill()
        async with game.daemon() as rig:
            await rig.call("undo", edit=1)
            assert items_at(world, 1, 70, 0) == {"netherite_ingot": 64}


async def test_a_chest_keeps_its_items_when_water_runs_into_its_place_during_the_undo(paper):
    async with paper() as game, game.daemon() as rig:
        rig.world.set_block(0, 70, 0, "chest", nbt=NETHERITE)
        rig.world.set_block(5, 70, 0, "stone")
        edit = await over(rig, 0, 0, 0, 5, 0, 0, block="air")

        def flood(x):
            rig.world._blocks.place("minecraft:overworld", (x, 70, 0), "minecraft:water[level=3]", None)

        flood(5)
        rig.core.gate.checks.append(
            lambda change: "chest" in change.command and name_at(rig.world, 0, 70, 0) == "air" and flood(0)
        )
        await rig.call("undo", edit=edit)
        assert items_at(rig.world, 0, 70, 0) == {"netherite_ingot": 64}


@pytest.mark.parametrize("block", ["sand", "air"])
async def test_no_water_runs_wherever_an_old_games_edit_or_its_undo_stops(paper, block):
    async with paper(version="1.20.4") as game, game.daemon() as rig:
        world = rig.world
        for x, z in itertools.product(range(3), repeat=2):
            world.set_block(x, 70, z, "glass" if x else "sand")
        world.set_block(1, 70, 1, "water")
        world.set_block(4, 70, 1, "redstone_wire")
        world.set_block(-2, 70, 1, "redstone_wire")
        world.advance(40)
        before = snapshot(world)
        rig.core.gate.checks.append(lambda change: " fill " in change.command and world.advance(40))
        steps = [box(0, 0, 0, 2, 0, 2, block="air"), box(1, 0, 1, block=block)]
        built = await rig.call("build", at=AT, steps=steps, replace="all")
        await rig.call("undo", edit=built["edit"])
        assert (built["changed"], differences(before, snapshot(world))) == (9, {})


async def test_an_undo_takes_back_water_that_ran_from_a_lost_chunk_into_a_saved_one(paper):
    async with paper(version="1.20.4") as game:
        world = game.world
        for x, z in itertools.product(range(-2, 1), range(1, 4)):
            world.set_block(x, 70, z, "water" if (x, z) == (-1, 2) else "glass")
        before = snapshot(world)
        async with game.daemon() as rig:
            world._disk.save_all(flush=True)
            await over(rig, -2, 0, 1, 0, 0, 3, block="air")
        world._disk._queue_chunks([("minecraft:overworld", 0, 0)])
        world._disk.finish()
        game.server.kill()
        world.set_block(-1, 71, 2, "stone")  # which wakes the water
        world.break_block(-1, 71, 2)
        world.advance(60)
        assert name_at(world, 2, 70, 2) == "water"
        async with game.daemon() as rig:
            await rig.call("undo", edit=1)
            world.advance(200)
            assert not differences(before, snapshot(world))


@pytest.fixture
def disk(monkeypatch):
    """What a power cut would leave of the journal: its files as they were at the last sync."""
    syncs, fsync = [], os.fsync

    def watch(journal):
        def synced(handle):
            fsync(handle)
            files = {end: Path(f"{journal.path}{end}").read_bytes() for end in ("", "-wal")}
            syncs.append((files, threading.current_thread() is threading.main_thread()))

        monkeypatch.setattr(os, "fsync", synced)
        return syncs

    return watch


async def test_a_power_cut_takes_neither_the_key_nor_the_old_blocks_of_what_was_sent(paper, disk, tmp_path):
    async with paper() as game, game.daemon() as rig:
        syncs, bot, left = disk(rig.core.journal), await trusted(rig, "build", "command:setblock"), []

        def cut(change):
            if "stone" in change.command:
                for end, content in syncs[-1][0].items():
                    (tmp_path / f"{len(left)}.db{end}").write_bytes(content)
                with contextlib.closing(sqlite3.connect(tmp_path / f"{len(left)}.db")) as copy:
                    counts = "SELECT (SELECT count(*) FROM keys), count(*) FROM edit_fates"
                    keys, parts = copy.execute(counts).fetchone()
                    (fates,) = copy.execute("SELECT fates FROM edit_fates ORDER BY part DESC").fetchone()
                left.append((keys, parts, Fate(zlib.decompress(fates)[0])))

        rig.core.gate.checks.append(cut)
        await bot.request("build", {"at": AT, "steps": [box(0, 0, 0)]}, key="one")
        await bot.request("command", {"command": "setblock 1 70 0 stone"}, key="two")
        assert left == [(1, 1, Fate.UNSURE), (2, 2, Fate.UNSURE)]
        assert not any(is_on_the_loop for _, is_on_the_loop in syncs)
        count = len(syncs)
        await bot.request("state", {}, key="three")
        await bot.call("command", command="say no key")
        assert len(syncs) == count


@pytest.mark.parametrize("is_whole", [True, False], ids=["whole", "cut short by a crash"])
async def test_an_edit_of_format_2_is_counted_and_undone(paper, tmp_path, is_whole):
    async with paper() as game:
        async with game.daemon() as rig:
            path = rig.core.journal.path
        for file in path.parent.glob(f"{path.name}*"):
            file.unlink()
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as journal:
            journal.executescript((Path(__file__).parents[1] / "formats/v2/journal.sql").read_text("utf-8"))
            journal.execute("UPDATE edits SET is_whole=?1, changed=?1, at=?2", (is_whole, time.time()))
            if not is_whole:
                journal.execute("UPDATE edit_fates SET fates=?", (zlib.compress(bytes([Fate.UNSURE])),))
        game.world.set_block(0, 70, 0, "stone")
        async with game.daemon() as rig:
            assert await listed(rig) == [("done", 1)]
            await rig.call("undo", edit=1)
            assert list(items_at(rig.world, 0, 70, 0)) == ["cake"]
