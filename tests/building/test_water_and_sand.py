"""A build sets nothing loose, and an undo takes back what has run or fallen into its blocks."""

import itertools

import pytest
from support.building import box, differences, name_at, snapshot, trusted

from toolkit._features.edits.commands import Dialect, steps_of
from toolkit.sim import World, run_command
from toolkit.worlds import Block, Difference, Swap

AT = [0, 70, 0]


def fill(world, x1, y1, z1, x2, y2, z2, block):
    for at in itertools.product(range(x1, x2 + 1), range(y1, y2 + 1), range(z1, z2 + 1)):
        world.set_block(*at, block)


def settled(world):
    world.advance(60)
    return snapshot(world, y1=64)


async def build(rig, *steps):
    return await rig.call("build", at=AT, steps=list(steps), replace="all")


async def test_digging_under_sand_leaves_a_ceiling(live):
    async with live(version="1.21.4") as rig:
        world = rig.world
        fill(world, 0, 68, 0, 1, 71, 0, "sand")
        world.set_block(1, 67, 0, "gravel")
        before = settled(world)
        built = await build(rig, box(0, -4, 0, 2, -3, 0, block="air"))
        assert (built["changed"], built["skipped"]) == (len(differences(before, settled(world))), 1)
        assert [name_at(world, x, 67, 0) for x in range(3)] == ["dirt", "andesite", "air"]
        await rig.call("undo", edit=built["edit"])
        assert not differences(before, settled(world))


async def test_sand_that_is_built_on_nothing_gets_a_firm_layer(live):
    async with live(version="1.20.4") as rig:
        before = settled(rig.world)
        built = await build(
            rig, box(0, 2, 0, 0, 3, 0, block="red_concrete_powder"), box(1, 2, 0, block="anvil")
        )
        changed = differences(before, settled(rig.world))
        assert {at: name_at(rig.world, *at) for at in changed} == {
            (0, 72, 0): "red_concrete",
            (0, 73, 0): "red_concrete_powder",
        }
        await rig.call("undo", edit=built["edit"])
        assert not differences(before, settled(rig.world))


async def test_sand_does_not_fall_into_the_place_of_a_chest_however_slow_the_link(live):
    async with live(version="1.20.4") as rig:
        rig.world.set_block(0, 70, 0, "chest")
        rig.world.set_block(0, 71, 0, "sand")
        rig.core.gate.checks.append(lambda change: " fill " in change.command and rig.world.advance(5))
        assert (await build(rig, box(0, 0, 0, 0, 1, 0, block="air")))["changed"] == 2
        assert name_at(rig.world, 0, 70, 0) == "air"


@pytest.mark.parametrize("fluid", ["water", "lava"])
async def test_a_pond_comes_back_whole_however_slow_the_link(live, fluid):
    async with live(version="1.20.4") as rig:
        for at in [*((x, 69, 0) for x in range(4)), *((0, 69, z) for z in range(4))]:
            rig.world.set_block(*at, fluid)
        before = snapshot(rig.world)
        drained = await rig.call(
            "build",
            at=[0, 69, 0],
            steps=[box(0, 0, 0, 3, 0, 0, block="air"), box(0, 0, 0, 0, 0, 3, block="air")],
        )
        rig.core.gate.checks.append(lambda _: rig.world.advance(40))
        assert (await rig.call("undo", edit=drained["edit"]))["kept"] == 0
        assert not differences(before, snapshot(rig.world))


async def test_the_wall_of_a_tank_stays_unless_its_water_goes_too(live):
    async with live(version="1.21.4") as rig:
        world = rig.world
        fill(world, 0, 70, 0, 3, 70, 2, "glass")
        fill(world, 1, 70, 1, 2, 70, 1, "water")
        world.set_block(-1, 70, 1, "redstone_wire")
        before = settled(world)
        breach = await build(rig, box(0, 0, 1, 1, 0, 1, block="air"))
        assert (breach["changed"], breach["inTheWay"]) == (0, {"glass": 1, "water": 1})
        whole = await build(rig, box(0, 0, 0, 3, 0, 2, block="air"))
        assert whole["changed"] == len(differences(before, settled(world))) == 12
        await rig.call("undo", edit=whole["edit"])
        assert not differences(before, settled(world))


async def test_an_undo_fills_a_cellar_that_has_flooded(live):
    async with live() as rig:
        world = rig.world
        world.set_block(-2, 68, 1, "water")
        before = settled(world)
        built = await build(rig, box(0, -4, 0, 6, -2, 4, block="air"))
        world.break_block(-1, 68, 1)
        world.advance(20)  # and it goes on running
        assert name_at(world, 0, 67, 1) == "water"
        undone = await rig.call("undo", edit=built["edit"])
        assert (undone["restored"], undone["kept"]) == (built["changed"], 0)
        assert differences(before, settled(world)).keys() == {(-1, 68, 1)}


def test_water_that_comes_between_two_commands_leaves_no_hole():
    world, swap = World(), Swap(Block("minecraft:water[level=7]"), Block("minecraft:dirt"))
    _, (step,) = steps_of(Difference("minecraft:overworld", {(0, 70, 0): swap}), Dialect(True, 1400))
    for count, command in enumerate(step.commands):
        if name_at(world, 0, 70, 0) != "dirt":
            world.set_block(0, 70, 0, "water[level=7]" if count else "air")
        run_command(world, command)
    assert name_at(world, 0, 70, 0) == "dirt"


@pytest.mark.parametrize("floor", [69, 66], ids=["under a dune", "in a dune"])
async def test_sand_that_fell_into_a_hole_goes_back_on_top(live, floor):
    async with live(version="1.21.4") as rig:
        world, bot = rig.world, await trusted(rig, "command:fill")
        fill(world, 0, floor, 0, 1, 71, 0, "sand")
        world.set_block(1, 71, 0, "air")
        world.set_block(0, 70, 0, "gravel")
        before = settled(world)
        dug = await bot.call("command", command="fill 0 66 0 1 68 0 air")
        assert settled(world)[0, 71, 0][0] == "minecraft:air"
        assert (await bot.call("undo", edit=dug["edit"]))["kept"] == 0
        assert not differences(before, settled(world))


async def test_sand_that_a_player_put_in_a_cellar_is_kept(live):
    async with live() as rig:
        built = await build(rig, box(0, -4, 0, 0, -3, 0, block="air"))
        rig.world.set_block(0, 66, 0, "sand")
        assert (await rig.call("undo", edit=built["edit"]))["keptAt"][0]["at"] == [0, 66, 0]


async def test_an_old_games_undo_leaves_what_now_bears_sand_until_that_is_undone_too(live):
    async with live(version="1.20.4") as rig:
        before = settled(rig.world)
        shelf, heap = await build(rig, box(0, 2, 0, 1, 2, 0)), await build(rig, box(0, 3, 0, block="sand"))
        assert (await rig.call("undo", edit=shelf["edit"]))["keptAt"][0]["why"] == "water or sand would move"
        await rig.call("undo", edit=heap["edit"])
        assert not differences(before, settled(rig.world))
