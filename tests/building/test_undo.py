"""Undo puts back what we replaced, once, and nothing else."""

import pytest
import trio
from support.building import (
    HUT,
    NETHERITE,
    asked,
    box,
    differences,
    flushes,
    items_at,
    name_at,
    snapshot,
    trusted,
)
from support.rig import Clock, open_daemon, refused

from toolkit import ToolkitError
from toolkit._features.edits import sender
from toolkit._features.edits.editor import Editor

AT = [0, 70, 0]
SIGN = '{front_text: {messages: ["Wren\'s \\"shop\\"", "", "né", ""]}}'


async def over(rig, *corners, block="stone"):
    return (await rig.call("build", at=AT, steps=[box(*corners, block=block)], replace="all"))["edit"]


async def test_items_and_sign_text_come_back_after_a_restart(server):
    async with server() as game:
        world = game.world
        world.set_block(0, 70, 0, "chest[facing=west]", nbt=NETHERITE)
        world.set_block(1, 70, 0, "oak_sign[rotation=3]", nbt=SIGN)
        world.set_block(2, 70, 0, "barrel")
        book = {"minecraft:writable_book_content": {"pages": [{"raw": "a line\n" * 100}] * 4}}
        stacks = [
            {"Slot": slot, "id": "minecraft:writable_book", "count": 1, "components": book}
            for slot in range(3)
        ]
        world.set_block(3, 70, 0, "barrel", nbt={"Items": stacks})  # far longer than a command may be
        before = snapshot(world)
        async with game.daemon() as rig:
            edit = await over(rig, 0, 0, 0, 3, 0, 0, block="barrel[facing=up]")
            assert items_at(world, 3, 70, 0) == {}
        async with game.daemon() as rig:
            assert (await rig.call("undo", edit=edit))["restored"] == 4
            assert not differences(before, snapshot(world))
            assert (await rig.call("command", command="data get storage toolkit:edit"))["output"][0].endswith(
                "{}"
            )


async def test_a_hopper_that_feeds_a_returning_chest_does_not_keep_its_items_away(live, monkeypatch):
    async with live() as rig:
        names = {"minecraft:custom_name": "n" * 60}
        stacks = [
            {"Slot": at, "id": "minecraft:diamond", "count": 1, "components": names} for at in range(27)
        ]
        rig.world.set_block(0, 70, 0, "chest", nbt={"Items": stacks})
        edit, fed = await over(rig, 0, 0, 0), []

        def feed(change):
            if "merge from storage" in change.command:
                fed.append(rig.world.put_item(0, 70, 0, 0, "dirt", 1))

        monkeypatch.setattr(rig.core.gate, "checks", [feed])
        await rig.call("undo", edit=edit)
        assert (len(fed), len(rig.world.block_data(0, 70, 0)["Items"])) == (1, 27)


async def test_what_a_player_has_changed_is_kept_and_named(live):
    async with live() as rig:
        world, before = rig.world, snapshot(rig.world)
        edit = (await rig.call("build", at=AT, steps=HUT))["edit"]
        world.set_block(0, 72, 0, "gold_block")
        world.put_item(3, 70, 3, 0, "diamond", 5)
        world.set_block(2, 70, 0, "oak_door[facing=south,open=true]")  # only opened
        undone = await rig.call("undo", edit=edit)
        assert differences(before, snapshot(world)).keys() == {(0, 72, 0), (3, 70, 3)}
        assert (undone["kept"], items_at(world, 3, 70, 3)) == (2, {"diamond": 5})
        assert [each["why"] for each in undone["keptAt"]] == ["changed since", "its contents have changed"]
        world.take_item(3, 70, 3, 0)
        assert (await rig.call("undo", edit=edit))["restored"] == 1


async def test_plain_blocks_that_nobody_touched_need_no_flush(live):
    async with live() as rig:
        edit = (await rig.call("build", at=AT, steps=[box(0, -1, 0, 5, 5, 5)]))["edit"]
        assert ((await rig.call("undo", edit=edit))["restored"], flushes(rig.world)) == (252, 0)


async def test_items_come_back_once_however_undo_and_redo_are_mixed(live):
    async with live() as rig:
        world = rig.world
        world.set_block(0, 70, 0, "chest", nbt=NETHERITE)
        first = await over(rig, 0, 0, 0)
        undo = (await rig.call("undo", edit=first))["edit"]
        redo = (await rig.call("undo", edit=undo))["edit"]
        assert name_at(world, 0, 70, 0) == "stone"
        assert [each["state"] for each in (await rig.call("edits"))["edits"]] == ["done", "undone", "done"]
        await rig.call("undo", edit=first)
        assert items_at(world, 0, 70, 0) == {"netherite_ingot": 64}
        world.set_block(0, 70, 0, "stone")  # the player takes it all, and sets the scene again
        for edit in (first, redo):
            assert (await rig.call("undo", edit=edit))["note"] == "This edit has already been undone."
        assert name_at(world, 0, 70, 0) == "stone"


@pytest.mark.parametrize("meddle", ["take_item", "put_item"])
async def test_a_chest_that_changes_at_the_last_moment_is_left(live, monkeypatch, meddle):
    async with live() as rig:
        rig.world.set_block(0, 70, 0, "chest", nbt=NETHERITE)
        send = sender.Sending.send

        async def meddled(self, *arguments):
            getattr(rig.world, meddle)(0, 70, 0, *((3,) if meddle == "take_item" else (9, "elytra", 1)))
            await send(self, *arguments)

        with monkeypatch.context() as patch:
            patch.setattr(sender.Sending, "send", meddled)
            built = await rig.call("build", at=AT, steps=[box(0, -1, 0, 0, 0, 0, block="air")], replace="all")
        assert (built["changed"], built["changedMeanwhile"], name_at(rig.world, 0, 70, 0)) == (1, 1, "chest")
        rig.world.break_block(0, 70, 0)
        await rig.call("undo", edit=built["edit"])
        assert name_at(rig.world, 0, 70, 0) == "air"


async def test_only_its_own_edits_need_no_yes(live):
    async with live() as rig:
        bot, other = await trusted(rig, "build"), await rig.agent("other")
        edit = (await bot.call("build", at=AT, steps=[box(0, 0, 0)]))["edit"]
        assert (await other.call("edits"))["edits"] == []
        assert f"undo edit {edit} by bot" in (await asked(rig, other, "undo", edit=edit))["summary"]
        with refused("forbidden", "observer"):
            await (await rig.agent("eye", role="observer")).call("undo", edit=edit)
        owners = (await rig.call("undo", edit=edit))["edit"]
        await asked(rig, bot, "undo", edit=owners)
        await rig.call("undo", edit=owners)
        await asked(rig, bot, "undo", edit=edit)  # since the owner has built it again


@pytest.mark.parametrize("thing", ["red_bed", "oak_door", "chest"])
async def test_an_undo_does_not_fill_in_where_a_player_has_moved_in(live, thing):
    async with live() as rig:
        world, before = rig.world, snapshot(rig.world, 0, 60, 0, 12, 70, 4)
        cellars = [box(0, 0, 0, 4, 2, 4, block="air"), box(8, 0, 0, 12, 2, 4, block="air")]
        edit = (await rig.call("build", at=[0, 64, 0], steps=cellars))["edit"]
        world.place_block(2, 64, 2, thing)
        undone = await rig.call("undo", edit=edit)
        assert (undone["restored"], undone["kept"]) == (75, 75)
        assert undone["keptAt"][0]["why"] == "a player has put it to use"
        world.break_block(2, 64, 2)
        await rig.call("undo", edit=edit)
        assert not differences(before, snapshot(world, 0, 60, 0, 12, 70, 4))


async def test_an_undo_buries_nobody(live):
    async with live() as rig:
        edit = await over(rig, 0, -2, 0, 0, -1, 0, block="air")
        rig.world.player("Wren").position = (0.5, 68.0, 0.5)
        with refused("busy", "bury Wren"):
            await rig.call("undo", edit=edit)


@pytest.mark.parametrize("then", ["undo", "edit_finish"])
async def test_an_edit_that_is_cut_short_can_be_undone_or_finished(live, then):
    async with live() as rig:
        before = snapshot(rig.world, 0, 70, 0, 40, 70, 40)
        steps = [
            box(0, 0, 0, block="bricks", repeat=[20, 2, 0, 0]) | {"box": [0, 0, z]} for z in range(0, 40, 2)
        ]
        with trio.CancelScope() as scope:
            await rig.owner.request(
                "build", {"at": AT, "steps": steps}, on_progress=lambda *_: scope.cancel()
            )
        (listed,) = (await rig.call("edits"))["edits"]
        assert (listed["state"], listed["changed"]) == ("cut short", 128)
        assert "No force loaded" in (await rig.call("command", command="forceload query"))["output"][0]
        rig.world.set_block(38, 70, 38, "gold_block")
        await rig.call(then, edit=listed["edit"])
        assert len(differences(before, snapshot(rig.world, 0, 70, 0, 40, 70, 40))) == (
            1 if then == "undo" else 400
        )
        with refused("bad_request", "has been undone" if then == "undo" else "was not cut short"):
            await rig.call("edit_finish", edit=listed["edit"])
        await rig.call("undo", edit=listed["edit"])
        assert differences(before, snapshot(rig.world, 0, 70, 0, 40, 70, 40)).keys() == {(38, 70, 38)}


@pytest.mark.parametrize("then", ["undo", "edit_finish"])
async def test_a_cut_between_the_two_commands_of_one_chest_loses_nothing(live, monkeypatch, then):
    async with live() as rig:
        rig.world.set_block(0, 70, 0, "chest", nbt=NETHERITE)

        def cut(change):
            if "fill 0 70 0 0 70 0 chest" in change.command:
                raise ToolkitError("not_connected", "The link has gone.")

        with monkeypatch.context() as patch, refused("result_unknown") as raised:
            patch.setattr(rig.core.gate, "checks", [cut])
            await over(rig, 0, 0, 0, block="chest[facing=east]")
        assert name_at(rig.world, 0, 70, 0) != "chest"
        for name in dict.fromkeys([then, "undo"]):
            assert (await rig.call(name, edit=raised.value.details["edit"]))["kept"] == 0
        assert items_at(rig.world, 0, 70, 0) == {"netherite_ingot": 64}


async def test_an_edit_and_its_undo_are_kept_for_30_days(server, tmp_path):
    clock = Clock()
    async with (
        server() as game,
        open_daemon(tmp_path, (game.world, None), {"link": "rcon"}, clock=clock) as rig,
    ):
        records, edit = rig.core.parts[Editor].records, await over(rig, 0, 0, 0)
        clock.ahead = 20 * 86400
        await rig.call("undo", edit=edit)
        clock.ahead = 49 * 86400
        assert not records.prune()
        clock.ahead = 51 * 86400
        assert records.prune()
        assert rig.core.journal.value("SELECT count(*) FROM edit_parts") == 0
        with refused("bad_request", "kept for 30 days"):
            await rig.call("undo", edit=edit)
