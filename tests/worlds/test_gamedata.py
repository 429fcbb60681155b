"""The values of `toolkit.gamedata`."""

import subprocess
import sys

import pytest

from toolkit.gamedata import (
    SIDES,
    UNKNOWN,
    BlockState,
    Box,
    block_types,
    kind_of,
    neighbours,
    shape_of,
    traits,
)


def test_a_state_is_a_value():
    state = BlockState.parse("oak_slab[type=top]")
    wet = state.replace(waterlogged="true")
    assert (wet.id, wet.name) == ("minecraft:oak_slab", "oak_slab")
    assert str(wet) == wet.text == "minecraft:oak_slab[type=top,waterlogged=true]"
    assert {wet} == {BlockState.parse("minecraft:oak_slab[waterlogged=true, type=top]")}
    assert wet.without("waterlogged") == state != wet
    assert state.whole == state.replace(waterlogged="false")
    with pytest.raises(TypeError):
        state.properties["type"] = "bottom"


@pytest.mark.parametrize("text", ["mod:fir_log", "mod:shaft[self=a]", UNKNOWN])
def test_what_is_not_the_games_own_keeps_its_text(text):
    state = BlockState.parse(text)
    assert state.whole.text == state.replace(**state.properties).text == text


def test_a_box_includes_both_corners():
    box = Box.of([16, 5, -1, 15, 3, 0])
    assert box == (15, 3, -1, 16, 5, 0) == Box.around(box.positions())
    assert (box.size, box.volume) == ((2, 3, 2), 12)
    assert list(box.chunks()) == [(0, -1), (1, -1), (0, 0), (1, 0)]
    assert [at for at in box.grown(1).positions() if box.holds(at)] == list(box.positions())


def test_boxes_that_only_touch_do_not_overlap():
    one, other = Box(0, 0, 0, 1, 1, 1), Box(2, 0, 0, 3, 1, 1)
    assert not one.overlaps(other)
    assert one.grown(1).overlaps(other)
    assert one.union(other) == (0, 0, 0, 3, 1, 1)


def test_neighbours():
    assert len(set(neighbours((0, 0, 0)))) == 6
    assert neighbours((1, 2, 3), SIDES.values()) == [(1, 2, 2), (2, 2, 3), (1, 2, 4), (0, 2, 3)]


def test_it_imports_without_numpy():
    script = "import sys, toolkit.gamedata; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_block_is_the_same_with_its_namespace_and_without():
    tests = [each for name, each in vars(traits).items() if name.startswith(("is_", "has_"))]
    tests += [traits.falls, traits.hurts, traits.gives_way, traits.washes_away, kind_of, shape_of]
    for block in [*block_types(), "minecraft:block_of_next_year"]:
        bare = block.removeprefix("minecraft:")
        assert [test(bare) for test in tests] == [test(block) for test in tests], block
