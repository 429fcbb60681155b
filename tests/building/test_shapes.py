"""Geometry, turning and joining, with no game."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.building import designed
from support.worlds import whole_state
from toolkit._operations.building import connections, materials, states
from toolkit._operations.building.items import items_for

from toolkit._features.edits.commands import Dialect, steps_of
from toolkit.gamedata import BlockState, Box, block_types
from toolkit.worlds import AIR, Block, Difference, Swap

NEWEST = 4903


def drawn(*steps, turns=0):
    made = designed(steps, turns=turns)
    connections.add_halves(made)
    blocks = {at: block.state for at, block in made.blocks.items()}
    joined = {
        at: connections.with_joins(at, state, lambda at: blocks.get(at, AIR))
        for at, state in blocks.items()
        if connections.takes_joins(state)
    }
    return {at: state.removeprefix("minecraft:") for at, state in (blocks | joined).items()}


def rows(blocks, y=0):
    xs, _, zs = (range(min(axis), max(axis) + 1) for axis in zip(*blocks, strict=True))
    return ["".join({"air": ".", None: " "}.get(blocks.get((x, y, z)), "#") for x in xs) for z in zs]


def test_round_shapes_fit_their_box():
    tower = drawn({"shape": "cylinder", "box": [0, 0, 0, 6, 4, 6], "block": "stone", "hollow": True})
    assert rows(tower, 2) == ["  ###  ", " #...# ", "#.....#", "#.....#", "#.....#", " #...# ", "  ###  "]
    assert "." not in "".join(rows(tower, 0) + rows(tower, 4))
    ball = drawn({"shape": "sphere", "box": [-2, -2, -2, 2, 2, 2], "block": "stone"})
    assert (rows(ball, 2), len(ball)) == (["     ", " ### ", " ### ", " ### ", "     "], 81)


def test_a_line_has_both_ends_and_no_gap():
    assert list(drawn({"shape": "line", "box": [4, 2, 0, 0, 0, 0], "block": "stone"})) == [
        (4, 2, 0),
        (3, 2, 0),
        (2, 1, 0),
        (1, 1, 0),
        (0, 0, 0),
    ]


def test_a_roof_rises_from_both_eaves_and_has_gables():
    roof = drawn({"shape": "roof", "box": [0, 0, 0, 4, 0, 6], "block": "stone_brick_stairs"})
    assert [BlockState.parse(roof[x, min(x, 4 - x), 3]).properties.get("facing") for x in range(5)] == [
        "east",
        "east",
        None,
        "west",
        "west",
    ]
    assert (roof[2, 2, 3], roof[2, 0, 0], roof.get((2, 0, 3))) == ("stone_brick_slab", "stone_bricks", None)


def test_layers_repeat_mirror_and_turn():
    step = {
        "shape": "layers",
        "box": [1, 0, 0],
        "layers": [["s .", "l"]],
        "palette": {"s": "Oak Stairs[facing = east]", "l": "oak_log[axis=x]"},
    }
    both = drawn(step | {"mirror": "x", "repeat": [2, 0, 5, 0]})
    assert (len(both), both[-1, 5, 0], both[3, 0, 0]) == (12, "oak_stairs[facing=west,shape=straight]", "air")
    assert drawn(step, turns=1) == {
        (0, 0, 1): "oak_stairs[facing=south,shape=straight]",
        (0, 0, 3): "air",
        (-1, 0, 1): "oak_log[axis=z]",
    }


@pytest.mark.parametrize(
    ("state", "turned", "mirrored"),
    [
        ("oak_sign[rotation=1]", "oak_sign[rotation=5]", "oak_sign[rotation=15]"),
        ("rail[shape=north_east]", "rail[shape=south_east]", "rail[shape=north_west]"),
        ("rail[shape=ascending_west]", "rail[shape=ascending_north]", "rail[shape=ascending_east]"),
        ("vine[east=true]", "vine[south=true]", "vine[west=true]"),
        (
            "crafter[orientation=down_east]",
            "crafter[orientation=down_south]",
            "crafter[orientation=down_west]",
        ),
        (
            "oak_door[facing=north,hinge=left]",
            "oak_door[facing=east,hinge=left]",
            "oak_door[facing=north,hinge=right]",
        ),
    ],
)
def test_states_turn_and_mirror(state, turned, mirrored):
    assert (states.turned(state, 1), states.mirrored(state, "x")) == (
        f"minecraft:{turned}",
        f"minecraft:{mirrored}",
    )


def test_every_state_stays_valid_and_two_mirrors_are_a_half_turn():
    kinds = {id(kind): (name, kind) for name, kind in block_types().items()}.values()
    for state in (
        whole_state(f"{name}[{key}={value}]")
        for name, kind in kinds
        for key, values in kind.properties.items()
        for value in values
    ):
        assert states.is_sure(states.turned(state, 1), NEWEST), state
        assert states.mirrored(states.mirrored(state, "x"), "z") == states.turned(state, 2)


def test_fences_walls_and_stairs_join():
    pen = drawn(
        {"shape": "box", "box": [0, 0, 0, 3, 0, 3], "block": "oak_fence", "hollow": True},
        {"shape": "box", "box": [1, 0, 0], "block": "oak_fence_gate"},
        {"shape": "box", "box": [0, 5, 0, 2, 5, 0], "block": "cobblestone_wall"},
        {"shape": "box", "box": [0, 9, 0, 1, 9, 0], "block": "oak_stairs[facing=south]"},
        {"shape": "box", "box": [0, 9, 1], "block": "oak_stairs[facing=east]"},
    )
    assert pen[0, 0, 0] == "oak_fence[east=true,north=false,south=true,west=false]"
    assert pen[1, 5, 0] == "cobblestone_wall[east=low,north=none,south=none,up=false,west=low]"
    assert ("up=true" in pen[0, 5, 0], pen[0, 9, 0]) == (True, "oak_stairs[facing=south,shape=outer_left]")


@pytest.mark.parametrize("box", [[0, 0, 0], [0, 0, 0, -1, 0, 0]])
def test_a_bed_is_whole_whether_one_place_is_given_or_both(box):
    bed = drawn({"shape": "box", "box": box, "block": "red_bed[facing=west]"})
    assert bed == {(0, 0, 0): "red_bed[facing=west,part=foot]", (-1, 0, 0): "red_bed[facing=west,part=head]"}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sets(st.tuples(*[st.integers(0, 3)] * 3), min_size=1), st.integers(1, 70))
def test_each_step_accounts_for_just_the_blocks_that_its_command_changes(positions, most):
    swap = Swap(Block("minecraft:stone"), Block(AIR))
    part, steps = steps_of(
        Difference("minecraft:overworld", dict.fromkeys(positions, swap)), Dialect(True, 1000, most)
    )
    left = set(positions)
    for step in steps:
        (command,) = step.commands
        box = set(Box(*map(int, command.split()[5:11])).positions())
        assert box <= positions
        assert len(box) <= most
        assert sorted(part.swaps[number][0] for number in step.swaps) == sorted(box & left)
        left -= box
    assert not left


def test_a_cone_a_dome_and_an_arch_fit_their_box():
    def side(shape, *corners, **more):
        blocks = drawn({"shape": shape, "box": list(corners), "block": "stone_bricks", **more})
        marks = {"air": ".", "stone_bricks": "#", " ": " "}
        heights, across = range(corners[4], -1, -1), range(corners[0], corners[3] + 1)
        return ["".join(marks.get(blocks.get((x, y, 0), " "), "/") for x in across) for y in heights]

    assert side("cone", -3, 0, -3, 3, 3, 3) == ["   #   ", "  ###  ", " ##### ", "#######"]
    assert side("dome", -3, 0, -3, 3, 2, 3, hollow=True) == ["  ###  ", "##...##", "#.....#"]
    assert side("arch", 0, 0, 0, 8, 4, 0) == ["#########", "##/   /##", "#/     /#", "#       #", "#       #"]


@pytest.mark.parametrize(("length", "height"), [(23, 6), (22, 3), (7, 9), (6, 2), (40, 1)])
def test_an_arch_of_stairs_can_be_walked_from_end_to_end(length, height):
    blocks = drawn({"shape": "arch", "box": [-2, 0, 0, 2, height - 1, length - 1], "block": "oak_stairs"})
    feet = 0
    for z in range(length):
        y = max(y for y in range(height) if blocks.get((0, y, z), "air") != "air")
        state = blocks[0, y, z]
        assert y + 1 - ("south" in state) == feet
        feet = y + 1 - ("stairs" in state and "south" not in state)
        assert (blocks[0, y + 2, z], blocks[2, y + 1, z]) == ("air", "oak_slab")
        assert blocks.get((0, y - 1, z)) in (None, "oak_planks")
    assert feet == 0


def test_a_hip_roof_rises_from_all_four_eaves():
    roof = drawn({"shape": "hip_roof", "box": [0, 0, 0, 8, 0, 4], "block": "oak_stairs"})
    eaves = {"east": (0, 0, 2), "west": (8, 0, 2), "south": (4, 0, 0), "north": (4, 0, 4)}
    assert all(f"facing={side}" in roof[at] for side, at in eaves.items())
    assert ("outer" in roof[0, 0, 0], roof[4, 2, 2], len(roof)) == (True, "oak_slab", 45)


@pytest.mark.parametrize("radius", [1, 2, 4])
def test_a_spiral_is_climbed_without_a_jump_through_a_floor(radius):
    blocks = drawn(
        {"shape": "box", "box": [-5, 11, -5, 5, 11, 5], "block": "stone"},
        {"shape": "spiral", "box": [-radius, 0, -radius, radius, 11, radius], "block": "oak_planks"},
    )
    treads = {
        (x, 2 * y + ("top" in state), z)
        for (x, y, z), state in blocks.items()
        if "slab" in state and all(blocks.get((x, y + up, z), "air") == "air" for up in (1, 2, 3))
    }
    reached = {at for at in treads if at[1] == 0}
    for _ in treads:
        steps = ((dx, dy, dz) for dx, dz in ((0, 1), (1, 0), (0, -1), (-1, 0)) for dy in (0, 1))
        reached |= {(x + dx, y + dy, z + dz) for dx, dy, dz in steps for x, y, z in reached} & treads
    assert max(y for _, y, _ in reached) == 23


def test_a_tree_is_of_one_wood_and_keeps_its_leaves():
    tree = drawn({"shape": "tree", "box": [0, 0, 0], "block": "birch_log"})
    assert (tree[0, 0, 0], tree[0, 6, 0]) == ("birch_log[axis=y]", "birch_leaves[persistent=true]")


def test_a_mix_keeps_its_shares_and_is_the_same_on_every_run():
    wall = drawn({"shape": "box", "box": [0, 0, 0, 49, 0, 39], "block": "70%stone, oak_log[axis=x], dirt"})
    assert Counter(wall.values()) == {"stone": 1392, "oak_log[axis=x]": 301, "dirt": 307}


def test_a_named_part_is_placed_again():
    window = {"shape": "box", "box": [0, 0, -3], "block": "oak_trapdoor[facing=north]", "name": "window"}
    blocks = drawn(window, {"shape": "again", "name": "window", "to": [0, 5, 0], "turns": [1, 2]})
    assert blocks == {
        (0, 0, -3): "oak_trapdoor[facing=north]",
        (3, 5, 0): "oak_trapdoor[facing=east]",
        (0, 5, 3): "oak_trapdoor[facing=south]",
    }


@pytest.mark.parametrize(
    ("swap", "old", "new"),
    [
        ({"oak": "Dark Oak"}, "oak_stairs[facing=east]", "dark_oak_stairs[facing=east]"),
        ({"oak": "crimson"}, "stripped_oak_log[axis=x]", "stripped_crimson_stem[axis=x]"),
        ({"oak": "spruce"}, "dark_oak_door", "dark_oak_door"),
        ({"oak_planks": "spruce_planks"}, "oak_door[half=upper]", "spruce_door[half=upper]"),
        ({"oak_planks": "spruce_planks"}, "oak_log", "oak_log"),
        ({"oak_planks": "stone_bricks"}, "oak_fence", "stone_brick_wall"),
        ({"oak_planks": "stone_bricks"}, "oak_door", "oak_door"),
        ({"cobblestone": "bricks"}, "cobblestone_slab[type=top]", "brick_slab[type=top]"),
        ({"stone": "bricks"}, "stone_bricks", "stone_bricks"),
        ({"oak_stairs": "deepslate_tiles"}, "oak_stairs", "deepslate_tile_stairs"),
        ({"oak_stairs": "spruce"}, "oak_planks", "oak_planks"),
        ({"red": "blue"}, "red_bed[part=head]", "blue_bed[part=head]"),
    ],
)
def test_a_swap_carries_a_family_along(swap, old, new):
    swapped = materials.swapped(f"minecraft:{old}", materials.checked_swap(swap, 4671))
    assert swapped == f"minecraft:{new}"


def test_items_are_counted_as_a_player_needs_them():
    blocks = """oak_door[half=lower] oak_door[half=upper] red_bed[part=foot] red_bed[part=head]
        wall_torch torch oak_slab[type=double] potted_poppy wheat redstone_wire piston_head
        air water[level=3] candle[candles=3] oak_wall_sign cobblestone_wall red_candle_cake"""
    once = "oak_door red_bed flower_pot poppy wheat_seeds redstone oak_sign cobblestone_wall cake red_candle"
    needed = items_for({f"minecraft:{state}": 1 for state in blocks.split()})
    assert needed == dict.fromkeys(once.split(), 1) | {"torch": 2, "oak_slab": 2, "candle": 3}
