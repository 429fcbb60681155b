"""The renderer, on arrays of blocks. Pixels are found by geometry that is worked out here."""

import math

import numpy as np
import pytest
from support.processes import SHARED
from toolkit._operations.pictures import render, views
from toolkit._operations.pictures.materials import HIDDEN, SOLID, Materials, _made_up, paint_of
from toolkit._operations.pictures.rays import Grid

from toolkit.gamedata import UNKNOWN
from toolkit.worlds import Blocks, SavedWorld

RED, BLUE, WHITE = "minecraft:red_wool", "minecraft:blue_wool", "minecraft:white_wool"
MIDDLE = (330, 190)  # of an eye's picture, beside the crosshair


def blocks_of(*fills, size=(16, 16, 16), origin=(0, 0, 0)):
    """Each fill is a state and a box, counted from the origin."""
    palette = list(dict.fromkeys([UNKNOWN, "minecraft:air", *(state for state, _ in fills)]))
    ids = np.ones((size[1], size[2], size[0]), np.uint16)
    for state, (x1, y1, z1, x2, y2, z2) in fills:
        ids[y1 : y2 + 1, z1 : z2 + 1, x1 : x2 + 1] = palette.index(state)
    return Blocks(origin, tuple(palette), ids, {}, {})


def where(image, colour):
    red, green, blue = np.asarray(image).astype(int).transpose(2, 0, 1)
    return {
        "red": (red > 1.8 * green) & (red > 1.8 * blue),
        "blue": (blue > 1.7 * red) & (blue > 1.7 * green),
        "purple": (blue > red) & (red > green + 8) & (green > 120),
        "player": (red == 0xE0) & (green == 0x21),
    }[colour]


def middle_of(mask):
    rows, columns = np.nonzero(mask[:-46])  # without the compass
    return columns.mean(), rows.mean()


def solid_from_above(state):
    """The height of the shape at each of its 8 by 8 columns, by z and x."""
    cells = (Materials([state]).cells[0] >> 4 == SOLID).reshape(8, 8, 8)
    return (cells * np.arange(1, 9)[:, None, None]).max(axis=0)


def test_rays_stop_where_small_steps_first_meet_a_block():
    random = np.random.default_rng(1)
    palette = ["air", "stone", "oak_stairs[facing=east]", "oak_fence[north=true]", "stone_slab[type=top]"]
    ids = random.choice(5, (20, 37, 41), p=[0.98, 0.005, 0.005, 0.005, 0.005])
    ids[:, :, :17] = 0  # room for the longest leaps
    materials = Materials(palette)
    grid = Grid(ids, materials, unknown_as_floor=False)
    origin = (random.random((3, 400)) * [[16], [20], [37]]).astype(np.float32)
    direction = random.normal([[2], [0], [0]], [[1], [0.3], [0.6]], (3, 400)).astype(np.float32)
    direction /= np.linalg.norm(direction, axis=0)
    entry, end = grid.enter(origin, direction)
    hits = grid.cast(origin, direction, entry, end)

    steps = np.arange(0, 60, 0.004)
    agreeing = 0
    for ray in range(400):
        along = steps[steps < end[ray] - 0.01]
        x, y, z = ((origin[:, [ray]] + direction[:, [ray]] * along) * 8).astype(int)
        met = materials.cells[ids[y // 8, z // 8, x // 8], y % 8 * 64 + z % 8 * 8 + x % 8] >> 4 == SOLID
        agreeing += abs(along[met][0] - hits.distance[ray]) < 0.01 if met.any() else hits.has_ended[ray]
    assert 50 < (~hits.has_ended).sum() < 350
    assert agreeing >= 398  # a step can pass over the very corner of a block


@pytest.mark.parametrize(("yaw", "x", "z"), [(0, 8, 14), (90, 2, 8), (180, 8, 2), (-90, 14, 8)])
def test_an_eye_faces_as_the_game_does(yaw, x, z):
    blocks = blocks_of((RED, (x, 8, z, x, 8, z)), origin=(-1000, -64, 29_000_000))
    image = views.eye(blocks, {}, (-991.5, -55.5, 29_000_008.5), yaw, 0, 128)
    assert middle_of(where(image, "red")) == pytest.approx((320, 180), abs=1.5)


def test_nothing_shows_between_blocks_that_touch_only_at_an_edge():
    steps = [(WHITE, (0, n, n, 15, n, n)) for n in range(16)]
    behind = [(RED, (0, n - 1, n, 15, n - 1, n)) for n in range(1, 16)]
    image = views.eye(blocks_of(*steps, *behind), {}, (8.5, 9.3, 5.5), 10, 45, 128)
    assert where(image, "red")[60:300, 150:450].sum() == 0


def test_facing_north_east_is_to_the_right_and_up_is_up():
    image = views.eye(blocks_of((RED, (11, 10, 2, 11, 10, 2))), {}, (8.5, 8.5, 8.5), 180, 0, 128)
    focal = 180 / math.tan(math.radians(35))
    assert middle_of(where(image, "red")) == pytest.approx((320 + focal / 2, 180 - focal / 3), abs=8)


@pytest.mark.parametrize(("yaw", "pitch"), [(0, 0), (37, -20), (200, 90), (-100, -90), (135, 45)])
def test_an_eye_sees_nothing_outside_its_bounds(yaw, pitch):
    at, whole = (20.5, 20.5, 20.5), (0, 0, 0, 40, 40, 40)
    bounds = views.eye_bounds(at, yaw, pitch, 20)
    blocks = blocks_of((RED, whole), ("minecraft:air", bounds), size=(41, 41, 41))
    empty = blocks_of(size=(41, 41, 41))
    seen, sky = (np.asarray(views.eye(each, {}, at, yaw, pitch, 20)).astype(int) for each in (blocks, empty))
    assert np.abs(seen - sky).max() <= 1
    assert (blocks.ids == 1).mean() < 0.6


def test_from_above_north_is_up_and_east_is_right():
    image = views.tile(blocks_of((WHITE, (0, 0, 0, 15, 0, 15)), (RED, (12, 1, 3, 12, 1, 3))), 8)
    assert np.argwhere(where(image, "red"))[[0, -1]].tolist() == [[24, 96], [31, 103]]


def test_a_corner_looks_north_west_unless_it_is_turned():
    blocks = blocks_of((WHITE, (0, 0, 0, 15, 0, 15)), (RED, (1, 1, 1, 1, 1, 1)), (BLUE, (14, 1, 1, 14, 1, 1)))
    for yaw, sign in ((135, 1), (-45, -1)):
        image = views.corner(blocks, {}, yaw)
        far, right = middle_of(where(image, "red")), middle_of(where(image, "blue"))
        assert far[0] == pytest.approx(image.width / 2, abs=3)
        assert sign * (right[0] - far[0]) > 200
        assert sign * (right[1] - far[1]) > 100


@pytest.mark.parametrize(
    ("between", "is_seen"),
    [
        ("glass", True),
        ("light_blue_stained_glass_pane[east=true,west=true]", True),
        ("water[level=0]", True),
        ("somemod:framed_glass", True),
        ("short_grass", True),
        ("stone", False),
        ("somemod:widget", False),
    ],
)
def test_water_and_glass_are_seen_through(between, is_seen):
    def pixel(*behind):
        blocks = blocks_of((between, (0, 0, 10, 15, 15, 10)), *behind)
        return np.array(views.eye(blocks, {}, (8.5, 8.5, 8.5), 0, 0, 128).getpixel(MIDDLE))

    red, white = (pixel((wall, (0, 0, 13, 15, 15, 13))) for wall in (RED, WHITE))
    assert (white[1] - red[1] > 25) == is_seen


def test_deep_water_hides_more_than_shallow_water():
    def redness(depth):
        blocks = blocks_of((RED, (0, 0, 0, 15, 0, 15)), ("water", (0, 1, 0, 15, depth, 15)))
        return views.tile(blocks, 2).getpixel((8, 8))[0]

    assert redness(1) > redness(4) > redness(14)


def test_shapes_follow_their_properties():
    assert (solid_from_above("oak_slab[type=bottom]") == 4).all()
    assert (solid_from_above("somemod:ash_slab[type=double]") == 8).all()
    assert solid_from_above("oak_stairs[facing=east]")[0].tolist() == [4] * 4 + [8] * 4
    corner = solid_from_above("oak_stairs[facing=south,shape=outer_left]")
    assert np.argwhere(corner == 8).min(axis=0).tolist() == [4, 4]  # facing south, east is on the left
    fence = solid_from_above("oak_fence[east=false,north=true,south=false,west=true]") > 0
    assert [fence[0, 4], fence[4, 0], fence[7, 4], fence[4, 7]] == [True, True, False, False]
    assert solid_from_above("oak_door[facing=east,open=false]")[:, 0].all()
    assert solid_from_above("oak_door[facing=east,hinge=left,open=true]")[0].all()
    assert (solid_from_above("snow[layers=3]") == 3).all()


@pytest.mark.parametrize(
    "state", ["", "[", "a:b:c[=,=]", "snow[layers=²]", "oak_stairs[facing=up]", "é_slab"]
)
def test_a_strange_state_is_still_drawn(state):
    assert solid_from_above(state).any()


def test_a_mods_block_takes_the_colour_of_its_family():
    assert paint_of("cut_granite_pillar") == paint_of("granite")
    assert paint_of("light_blue_wool_stairs") == paint_of("light_blue_wool")
    assert paint_of("dark_oak_window_slab") == paint_of("dark_oak_planks")
    assert paint_of("widget") != paint_of("gadget")


def test_the_unknown_is_never_drawn_as_air():
    ground = (WHITE, (0, 0, 0, 15, 0, 7))
    for beyond, expected in ((UNKNOWN, True), ("minecraft:air", False)):
        blocks = blocks_of(ground, (beyond, (0, 0, 8, 15, 15, 15)))
        eye = views.eye(blocks, {}, (8.5, 8.5, 4.5), 0, -10, 128)
        for image in (eye, views.above(blocks, {}), views.corner(blocks, {})):
            assert (where(image, "purple").mean() > 0.1) == expected


def test_the_unknown_hides_nothing_in_a_model():
    blocks = blocks_of(
        (RED, (0, 0, 0, 7, 1, 7)), (UNKNOWN, (8, 0, 0, 15, 15, 15)), (BLUE, (0, 15, 0, 0, 15, 0))
    )
    assert where(views.corner(blocks, {}), "red").sum() > 10_000


def test_a_player_is_marked_where_they_stand_and_only_outlined_behind_a_wall():
    def marked(*fills, feet=(8.5, 7.6, 14.5)):
        return where(views.eye(blocks_of(*fills), {"Ash": feet}, (8.5, 8.5, 8.5), 0, 0, 128), "player")

    assert middle_of(marked())[0] == pytest.approx(320, abs=2)
    assert 0 < marked((WHITE, (0, 0, 11, 15, 15, 11))).sum() < marked().sum() * 0.7
    assert not marked(feet=(8.5, 7.6, 2.5)).any()


def test_the_rulers_name_the_blocks_at_their_ticks(monkeypatch):
    written = {}
    monkeypatch.setattr("PIL.ImageDraw.ImageDraw.text", lambda _, at, text, *rest: written.update({text: at}))
    blocks = blocks_of((WHITE, (0, 0, 0, 15, 0, 15)), (RED, (6, 0, 4, 6, 0, 4)), origin=(-106, 70, 56))
    column, row = middle_of(where(views.above(blocks, {}), "red"))
    assert (written["x -100"][0], written["z 60"][1]) == pytest.approx((column, row), abs=1)
    assert "N" in written


def test_what_is_buried_is_covered_where_the_box_is_cut_open():
    hill = ("minecraft:stone", (0, 0, 0, 15, 9, 15))
    secrets = [("minecraft:diamond_ore", (0, 8, 5, 5, 8, 5)), ("minecraft:air", (0, 2, 9, 5, 3, 9))]
    hut = [("minecraft:sandstone", (8, 13, 8, 12, 13, 12)), ("minecraft:chest", (10, 10, 10, 10, 10, 10))]
    blocks = blocks_of(hill, *secrets, *hut)
    assert {render.covered(blocks, None, sides=True).state(0, *at) for at in ((8, 5), (3, 9))} == {HIDDEN}
    assert render.covered(blocks, 8, sides=False).state(3, 8, 5) == HIDDEN
    assert render.covered(blocks, 3, sides=False).state(3, 3, 9) == HIDDEN
    assert render.covered(blocks, 10, sides=True).state(10, 10, 10) == "minecraft:chest"


def test_every_block_of_the_real_worlds_has_a_colour_of_its_family():
    if not (worlds := SHARED / "samples" / "worlds").exists():
        pytest.skip("the sample worlds are not here")
    names = set()
    for version in ("1.16.0", "1.21.5", "1.21.11", "26.1.2"):
        there = SavedWorld(worlds / version).dimension()
        states = {state for at in there.saved_chunks() for state in there.chunk(*at).palette}
        names |= {state[10:].partition("[")[0] for state in states if not views.is_empty(state)}
    assert len(names) > 150
    assert [name for name in names if paint_of(name).top == _made_up(name)] == []
