"""Revisions, `only` and `copy`, for players who mean well and for those who want what is another's."""

import pytest
from support.building import (
    HUT,
    NETHERITE,
    asked,
    box,
    differences,
    fill,
    items_at,
    name_at,
    snapshot,
    trusted,
)
from support.rig import refused

from toolkit.sim import run_command

AT = [0, 70, 0]
DARKER = {"swap": {"spruce_stairs": "dark_oak"}}


@pytest.fixture
def town(live):
    """An agent that players steer, and that may build. Moss stands near Wren."""
    hook = {"url": "http://127.0.0.1:9", "secret": "unused", "agent": "bot", "events": ["chat"]}

    async def runs(rig):
        rig.world.add_player("Moss", position=(14.5, 70.0, -7.5))
        await trusted(rig, "build")
        return [rig.woken(await rig.chat("@agent a hut please", name)) for name in ("Wren", "Moss")]

    return live("mod", {"receivers": {"hook": hook}, "policy": {"trust_names_that_can_be_faked": True}}), runs


async def test_a_darker_roof_and_a_move_are_each_one_edit_with_one_undo(live):
    async with live(paper=True) as rig:
        bot, world, wild = await trusted(rig, "build"), rig.world, snapshot(rig.world)
        first = (await bot.call("build", at=AT, steps=HUT, title="Hut"))["edit"]
        assert (await bot.call("build", revise=first, preview=True))["steps"]["7"] == HUT[6]
        darker = await bot.call("build", revise=first, **DARKER)
        assert (darker["changed"], darker["skipped"]) == (67, 0)
        assert (name_at(world, 2, 77, 2), name_at(world, 0, 70, 0)) == ("dark_oak_slab", "oak_planks")
        before = snapshot(world)
        moved = await bot.call("build", revise=first, move=[5, 0, 0])
        shifted = {(x + 5, y, z): each for (x, y, z), each in before.items() if -2 <= x <= 7}
        assert all(world.block_state(*at) == state for at, (state, _) in shifted.items())
        assert not differences(snapshot(world, x2=3), wild)
        await bot.call("undo", edit=moved["edit"])
        assert not differences(before, snapshot(world))
        assert (await bot.call("edits"))["edits"][1]["what"] == f"Hut (revises {first})"
        assert (await rig.call("edit_picture", edit=first))["image"]["mediaType"] == "image/jpeg"


async def test_steps_are_replaced_by_name_or_number_and_a_players_changes_stay(live):
    async with live() as rig:
        world, steps = rig.world, [*HUT[:6], HUT[6] | {"name": "roof"}]
        edit = (await rig.call("build", at=AT, steps=steps))["edit"]
        world.set_block(4, 70, 1, "air")
        world.put_item(3, 70, 3, 0, "diamond", 5)
        world.place_block(1, 70, 1, "barrel")
        flat = box(0, 4, 0, 4, 4, 4, block="oak_slab", name="roof")
        change = {"steps": [flat, {"shape": "remove", "name": "6"}], "swap": {"oak_planks": "bricks"}}
        assert (await rig.call("build", revise=edit, **change))["inTheWay"] == {"barrel": 1}
        cells = (2, 74, 2), (2, 77, 2), (3, 71, -1), (4, 70, 1), (4, 71, 1), (1, 69, 1)
        assert [name_at(world, *at) for at in cells] == ["oak_slab", "air", "air", "air", "bricks", "bricks"]
        await rig.call("build", revise=edit, move=[0, 9, 0])
        assert (items_at(world, 3, 70, 3), items_at(world, 3, 79, 3)) == ({"diamond": 5}, {})
        assert [name_at(world, 1, y, 1) for y in (69, 70)] == ["grass_block", "barrel"]
        for wrong, words in (({"swap": {"birch": "oak"}}, "changes nothing"), ({"move": [1]}, "move must")):
            with refused("bad_request", words):
                await rig.call("build", revise=edit, **wrong)


async def test_only_its_player_revises_a_build_and_only_over_its_own_blocks(town):
    opened, runs = town
    async with opened as rig:
        (wren, moss), world = await runs(rig), rig.world
        fill(world, -6, 70, -3, 6, 72, 8, "dirt")
        edit = (await wren.call("build", at=AT, steps=[{"shape": "level", "box": [-5, -1, -2, 5, 4, 7]}]))[
            "edit"
        ]
        assert (await rig.call("edits"))["edits"][0]["words"] == "@agent a hut please"
        for thief, number in ((moss, edit), (rig.core.client("test", "bot"), edit), (moss, 99)):
            with refused("bad_request", "no build that you made for this player"):
                await thief.call("build", revise=number, preview=True)
        await moss.call("build", at=AT, steps=HUT)
        home = snapshot(world, 0, 69, 0, 4, 77, 4)
        for change in ({"move": [0, 4, 0]}, {"steps": [box(-1, -5, -1, 5, 1, 5, block="bricks")]}):
            assert (await wren.call("build", revise=edit, **change))["spared"]["home"]
            assert not differences(home, snapshot(world, 0, 69, 0, 4, 77, 4))


async def test_a_revision_gives_back_no_ore_or_items_and_gains_no_right_to_a_players_wall(live):
    async with live() as rig:
        bot, world = await trusted(rig, "build"), rig.world
        run_command(world, f"setblock 0 70 0 chest{NETHERITE}")
        world.set_block(1, 70, 0, "diamond_ore")
        world.set_block(2, 70, 0, "cobblestone")
        ask = await asked(
            rig, bot, "build", at=AT, steps=[box(0, 0, 0, 2, 0, 0, block="bricks")], replace="all"
        )
        edit = (await rig.call("approve", id=ask["id"], run=True))["result"]["edit"]
        assert (await bot.call("build", revise=edit, swap={"bricks": "glass"}))["skipped"] == 1
        await bot.call("build", revise=edit, move=[0, 0, 3])
        assert [name_at(world, x, 70, 0) for x in range(3)] == ["air", "stone", "cobblestone"]


async def test_only_keeps_a_facing_and_the_ask_says_whose_home_it_changes(town):
    opened, runs = town
    async with opened as rig:
        (wren, _), world = await runs(rig), rig.world
        await rig.call("build", at=AT, steps=HUT)
        run_command(world, "spawnpoint Moss 1 70 2")
        call = {"at": AT, "steps": [box(-1, 0, -1, 5, 9, 5, block="brick_stairs", only="spruce_stairs")]}
        assert (await wren.call("build", **call))["changed"] == 0
        ask = await asked(rig, wren, "build", replace="all", **call)
        assert "It is at the place of Moss." in ask["summary"]
        was = world.block_state(2, 74, 5)
        assert (await rig.call("approve", id=ask["id"], run=True))["result"]["changed"] == 42
        assert world.block_state(2, 74, 5) == was.replace("spruce", "brick")


async def test_a_copy_has_no_items_and_neither_it_nor_only_finds_what_is_buried(town):
    opened, runs = town
    async with opened as rig:
        (wren, _), world = await runs(rig), rig.world
        run_command(world, f"setblock 0 70 0 chest[facing=east]{NETHERITE}")
        world.set_block(0, 69, 0, "diamond_ore")
        world.set_block(2, 70, 0, "gold_block")
        fill(world, 40, 64, 0, 40, 64, 0, "barrel")

        def copy(*corners, **more):
            return {
                "at": AT,
                "steps": [{"shape": "copy", "box": list(corners), "to": [corners[0], 1, 5]}],
                **more,
            }

        await wren.call("build", **copy(0, -1, 0, 0, 0, 0))
        assert (name_at(world, 0, 71, 5), items_at(world, 0, 72, 5)) == ("stone", {})
        assert "chest[facing=east" in world.block_state(0, 72, 5)
        assert "It places treasure" in (await asked(rig, wren, "build", **copy(2, 0, 0)))["summary"]
        deep = await wren.call("build", **copy(39, -30, -1, 41, -5, 1, preview=True))
        assert set(deep["materials"]) <= {"stone", "dirt"}
        for thing in ("barrel", "diamond_ore"):
            search = [box(0, -7, 0, 41, -1, 1, block="bricks", only=thing)]
            found = await wren.call("build", at=AT, steps=search, replace="all", preview=True)
            assert (found["changed"], found["skipped"]) == (0, 0)
        for key, call in (
            ("see:others", copy(400, 0, 0, preview=True)),
            ("see:buried", {"at": AT, "steps": [box(40, -30, 0, only="air", block="bricks")]}),
        ):
            with refused("approval_required", key):
                await wren.call("build", **call)


async def test_a_woken_runs_picture_shows_no_cave_in_its_sides(town):
    opened, runs = town
    async with opened as rig:
        (wren, _), world = await runs(rig), rig.world
        fill(world, 47, 70, -4, 54, 90, -2, "stone")
        call = {"at": [40, 70, 0], "steps": [box(0, 0, 0, 0, 9, 0), box(10, 0, 9)], "preview": True}
        solid = (await wren.call("build", **call))["image"]
        fill(world, 49, 72, -3, 52, 74, -3, "bookshelf")
        await rig.call("build", at=[0, 70, 0], steps=[box(0, 0, 0)])  # so that the files are read afresh
        assert (await wren.call("build", **call))["image"] == solid


async def test_schematics_are_listed_and_priced_without_a_site(live):
    async with live() as rig:
        bot = await rig.agent()
        built = await rig.call("build", at=AT, steps=HUT, preview=True, view="inside")
        await rig.call("build", at=AT, steps=HUT)
        await rig.call("export", name="hut", box=built["box"])
        assert (await bot.call("build", preview=True))["schematics"] == ["hut.schem"]
        steps = [{"shape": "schematic", "name": "hut"}]
        priced = await bot.call("build", steps=steps, preview=True, view="materials")
        assert priced["materials"].items() >= built["materials"].items()
        assert (built["materials"]["oak_door"], built["materials"]["red_bed"]) == (1, 1)


async def test_left_is_the_speakers_and_a_moved_build_stays_on_the_ground(town):
    opened, runs = town
    async with opened as rig:
        (wren, _), world = await runs(rig), rig.world
        fill(world, 5, 70, -16, 12, 71, -11, "dirt")
        await wren.call("note", name="camp", here=True)
        edit = (await wren.call("build", place="camp", steps=[box(2, 0, 0, block="bricks")]))["edit"]
        world.player("Wren").yaw = 90  # facing west, so that north is to the right
        chat = await rig.chat("@agent move it five blocks right")
        call = {"context_id": chat["context_id"], "facing": "ahead", "move": [-5, 0, 0]}
        await rig.woken(chat).call("build", revise=edit, **call)
        assert [name_at(world, 10, 70, -8), name_at(world, 10, 72, -13)] == ["air", "bricks"]
