"""Steps that meet the land, and the faults that a result names. No game runs."""

import itertools

import pytest
from support.building import HUT, box, designed, fill
from toolkit._operations.building.faults import faults
from toolkit._operations.building.planner import Site, plan
from toolkit._operations.building.steps import Step

from toolkit.gamedata import BlockState, traits
from toolkit.sim import World, run_command
from toolkit.worlds import SavedWorld


@pytest.fixture
def world(tmp_path):
    return World(directory=tmp_path / "world", spawn_chunks=1)


class Outcome:
    def __init__(self, world, *steps, replace="natural"):
        run_command(world, "save-all flush")
        site = Site(SavedWorld(world.directory).dimension(), 4671)
        design = designed(steps, site.dimension, (0, 70, 0), version=4671)
        self.swaps = swaps = plan(site, design, replace).difference.swaps
        self.state = lambda at: swaps[at].new.state if at in swaps else site.state(at)
        self.faults = faults([Step(**step) for step in steps], design, self.state)

    def name(self, *at):
        return BlockState.parse(self.state(at)).name

    def top(self, x, z):
        return next(y for y in range(100, 0, -1) if traits.is_wall(self.state((x, y, z))))


def plateau(world, x1, x2, height):
    fill(world, x1, 69, -12, x2, 68 + height, 12, "dirt")
    fill(world, x1, 69 + height, -12, x2, 69 + height, 12, "grass_block")


def test_a_step_stands_on_the_ground_follows_it_or_reaches_down_to_it(world):
    plateau(world, 3, 8, 2)
    built = Outcome(
        world,
        box(0, 0, 0, 0, 1, 0, block="bricks", on_ground=True, repeat=[2, 5, 0, 0]),
        box(0, 0, 3, 5, 0, 3, block="oak_fence", on_ground=True),
        box(0, 5, 6, 5, 5, 6, block="brick_stairs", down_to_ground=True),
    )
    assert [built.top(x, 0) for x in (0, 5)] == [71, 73]
    assert [built.top(x, 3) for x in range(6)] == [70, 70, 70, 72, 72, 72]
    assert [built.name(0, y, 6) for y in (69, 70, 74, 75)] == ["grass_block", *["bricks"] * 2, "brick_stairs"]
    assert built.name(5, 71, 6) == "grass_block"


def test_a_path_can_be_walked_over_a_cliff_and_a_pond(world):
    plateau(world, -6, 0, 4)
    fill(world, 7, 67, -6, 11, 69, 6, "water")
    built = Outcome(world, {"shape": "path", "points": [[-13, 0], [14, 0]]})
    tops = [built.top(x, 0) for x in range(-13, 15)]
    for x, (here, there) in enumerate(itertools.pairwise(tops), -13):
        assert abs(here - there) <= 1
        if here != there:
            upper = (x, here, 0) if here > there else (x + 1, there, 0)
            assert f"facing={'west' if here > there else 'east'}" in built.state(upper)
    assert (tops[0], max(tops), built.name(-13, 69, 0)) == (69, 73, "dirt_path")
    assert [built.name(9, y, 0) for y in (69, 70)] == ["water", "spruce_planks"]
    assert built.name(9, 71, 2) == built.name(9, 71, -2) == "spruce_fence"
    assert not built.faults


@pytest.mark.parametrize("floor", [-1, 3, 7])
def test_levelled_land_slopes_into_its_surroundings(world, floor):
    plateau(world, -14, 14, 4)
    built = Outcome(world, {"shape": "level", "box": [-2, floor, -2, 2, 8, 2]})
    tops = [built.top(x, 0) for x in range(-12, 13)]
    assert (tops[0], tops[12]) == (73, 70 + floor)
    assert all(abs(here - there) <= 1 for here, there in itertools.pairwise(tops))
    assert {built.name(x, y, 0) for x, y in enumerate(tops, -12)} == {"grass_block"}


def test_levelling_leaves_no_earth_on_a_wall_and_no_bank_touches_a_home(world):
    plateau(world, -14, 14, 2)
    fill(world, 0, 69, 0, 4, 73, 4, "oak_planks")
    fill(world, 1, 70, 1, 3, 72, 3, "air")
    world.set_block(2, 70, 2, "chest")
    built = Outcome(world, {"shape": "level", "box": [-3, -1, -3, 7, 6, 7]})
    assert [built.top(x, 2) for x in (-2, -1, 0, 4, 5)] == [69, 69, 73, 73, 69]
    beside = Outcome(world, {"shape": "level", "box": [-6, 6, 0, -2, 8, 4]}, replace="all")
    assert (-7, 75, 2) in beside.swaps
    assert not [at for at in beside.swaps if -1 <= at[0] <= 5 and 0 <= at[2] <= 4]


def test_a_tree_in_the_way_is_felled_whole_and_its_neighbour_stays(world):
    for x in (0, 6):
        fill(world, x - 1, 75, -1, x + 1, 76, 1, "oak_leaves[distance=3,persistent=false]")
        fill(world, x, 70, 0, x, 75, 0, "oak_log")
    built = Outcome(world, {"shape": "path", "points": [[0, -5], [0, 5]]})
    assert [built.top(x, 0) for x in (0, 1, 6)] == [69, 69, 75]
    assert [built.name(x, 76, 1) for x in (1, 5)] == ["air", "oak_leaves"]


LIGHT = box(2, 2, 2, block="lantern")


@pytest.mark.parametrize(
    ("steps", "fault"),
    [
        ([*HUT, LIGHT], None),
        ([HUT[0], LIGHT], "The room at 1 70 1 has no way in"),
        (HUT[:5], "The inside is dark"),
        ([*HUT, LIGHT, box(0, 1, 3, block="oak_door[facing=east]"), box(1, 0, 3, block="air")], None),
        (
            [box(0, 3, 0, 4, 7, 4), box(2, 4, 0, block="oak_door", name="door"), box(0, 0, 0, 4, 2, 4)],
            "door at 2 74 0 is in the air",
        ),
        ([*HUT, LIGHT, box(2, 0, 0, block="oak_door[facing=east]")], "blocked, or faces along its wall"),
        ([box(0, -4, 0, 9, -4, 1, block="bricks")], "Most of step 1 is buried"),
        ([box(0, 0, 0), box(4, 3, 0, 9, 3, 1)], "Most of step 2 floats"),
        ([box(0, 1, 0, 9, 1, 9), box(0, 1, 0, down_to_ground=True)], None),
    ],
)
def test_plain_faults_are_named(world, steps, fault):
    found = Outcome(world, *steps).faults
    assert [fault in each for each in found] == [True] * bool(fault) if fault else not found
