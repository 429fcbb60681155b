"""Mobs in pictures."""

import base64
import io

import numpy as np
import pytest
from PIL import Image
from support.worlds import filled, write_region, write_world
from toolkit._operations.pictures import render
from toolkit._operations.pictures.materials import HIDDEN
from toolkit._operations.sight.viewpoint import Viewpoint

from toolkit.worlds import SavedWorld, nbt

PLACE = Viewpoint("minecraft:overworld", (8.5, 20.0, 2.5), player="Wren")


@pytest.fixture
def land(tmp_path):
    """A villager ahead, a cow in a shed, and a golem in a cellar at the edge of a picture."""
    blocks = filled(0, 0, 0, 15, 19, 15, "stone") | filled(13, 10, 1, 15, 12, 4, "air")
    blocks |= filled(2, 20, 6, 5, 23, 9, "oak_planks") | filled(3, 20, 7, 4, 22, 8, "air")
    write_world(tmp_path, blocks, side=1)
    places = {"villager": [8.5, 20.0, 7.5], "cow": [4.0, 20.0, 8.0], "iron_golem": [14.9, 10.0, 2.5]}
    mobs = [{"id": f"minecraft:{kind}", "Pos": at, "Health": 1.0} for kind, at in places.items()]
    write_region(tmp_path / "entities", {(0, 0): {"Position": nbt.IntArray([0, 0]), "Entities": mobs}})
    return SavedWorld(tmp_path).dimension()


def test_a_mob_is_drawn_where_it_stands_and_not_through_a_wall(land):
    picture = render.through_eyes(land, PLACE, {}, 16, buried=False)
    assert picture.mobs == {"minecraft:villager": 1}
    red, _, blue = (
        np.asarray(Image.open(io.BytesIO(base64.b64decode(picture.image["data"])))).astype(int)[200].T
    )
    assert np.flatnonzero(red - blue > 150)[-1] == pytest.approx(320 + 257 * 0.3 / 4.7, abs=2)


@pytest.mark.parametrize(
    ("view", "cut", "buried", "drawn"),
    [
        ("above", 21, False, {"villager", "cow"}),
        ("above", 10, False, set()),
        ("corner", 11, False, set()),
        ("corner", 11, True, {"iron_golem"}),
    ],
)
def test_a_cut_shows_no_mob_that_is_buried(land, view, cut, buried, drawn):
    place = Viewpoint(PLACE.dimension, (8.5, 9.0, 7.5))
    picture = render.from_outside(land, place, {}, 6, view, None, cut, buried=buried)
    assert {kind.removeprefix("minecraft:") for kind in picture.mobs or ()} == drawn


def test_land_that_ends_beside_the_unknown_has_its_side_covered(land):
    covered = render.covered(land.blocks((4, 0, 0, 20, 23, 8)), None, sides=True)
    assert [covered.state(x, 11, 2) for x in (14, 15)] == ["minecraft:air", HIDDEN]
