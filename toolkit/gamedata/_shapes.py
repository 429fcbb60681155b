"""The shape of each block, as boxes on a grid of eighths."""

import functools
import re
from collections.abc import Callable, Mapping

from toolkit.gamedata._geometry import SIDES
from toolkit.gamedata._kinds import Kind, kind_of
from toolkit.gamedata._states import BlockState

Cuboid = tuple[int, int, int, int, int, int]  # x, y, z from, then x, y, z up to
Shape = tuple[Cuboid, ...]
Properties = Mapping[str, str]

CUBE: Shape = ((0, 0, 0, 8, 8, 8),)
_CLOCKWISE = tuple(SIDES)


@functools.lru_cache(4096)
def shape_of(state: str) -> Shape:
    """A property that is left out has its usual default."""
    block = BlockState.parse(state)
    for pattern, shape in _SHAPES:
        if re.fullmatch(pattern, block.name):
            return shape(block.properties) if callable(shape) else shape
    return _post(2, 3) if kind_of(block.id) is Kind.PLANT else CUBE


def _turned(shape: Shape, side: str, extra: int = 0) -> Shape:
    """Shapes are written as they face north."""
    for _ in range(((_CLOCKWISE.index(side) if side in _CLOCKWISE else 0) + extra) % 4):
        shape = tuple((8 - z2, y1, x1, 8 - z1, y2, x2) for x1, y1, z1, x2, y2, z2 in shape)
    return shape


def _upside_down(shape: Shape) -> Shape:
    return tuple((x1, 8 - y2, z1, x2, 8 - y1, z2) for x1, y1, z1, x2, y2, z2 in shape)


def _facing(*shape: Cuboid) -> Callable[[Properties], Shape]:
    return lambda properties: _turned(shape, properties.get("facing", "north"))


def _low(height: int) -> Shape:
    return ((0, 0, 0, 8, height, 8),)


def _post(width: int, height: int = 8) -> Shape:
    return ((4 - width // 2, 0, 4 - width // 2, 4 + width // 2, height, 4 + width // 2),)


def _joined(middle: Shape, *arm: Cuboid) -> Callable[[Properties], Shape]:
    def shape(properties: Properties) -> Shape:
        sides = (side for side in _CLOCKWISE if properties.get(side, "none") not in ("none", "false"))
        return middle + tuple(box for side in sides for box in _turned(arm, side))

    return shape


def _slab(properties: Properties) -> Shape:
    return {"top": _upside_down(_low(4)), "double": CUBE}.get(properties.get("type", ""), _low(4))


def _stairs(properties: Properties) -> Shape:
    left, right = (0, 4, 0, 4, 8, 4), (4, 4, 0, 8, 8, 4)
    steps = {
        "outer_left": (left,),
        "outer_right": (right,),
        "inner_left": (left, right, (0, 4, 4, 4, 8, 8)),
        "inner_right": (left, right, (4, 4, 4, 8, 8, 8)),
    }.get(properties.get("shape", ""), (left, right))
    shape = _facing(*_low(4), *steps)(properties)
    return _upside_down(shape) if properties.get("half") == "top" else shape


def _door(properties: Properties) -> Shape:
    swing = 0 if properties.get("open") != "true" else -1 if properties.get("hinge") == "right" else 1
    return _turned(((0, 0, 7, 8, 8, 8),), properties.get("facing", "north"), swing)


def _trapdoor(properties: Properties) -> Shape:
    if properties.get("open") == "true":
        return _facing((0, 0, 7, 8, 8, 8))(properties)
    return _upside_down(_low(1)) if properties.get("half") == "top" else _low(1)


def _gate(properties: Properties) -> Shape:
    bars = () if properties.get("open") == "true" else ((1, 3, 3, 7, 4, 5), (1, 6, 3, 7, 7, 5))
    return _facing((0, 2, 3, 1, 8, 5), (7, 2, 3, 8, 8, 5), *bars)(properties)


def _button(properties: Properties) -> Shape:
    flat: Shape = ((3, 0, 3, 5, 1, 5),)
    on_wall = _facing((3, 3, 7, 5, 5, 8))(properties)
    return {"floor": flat, "ceiling": _upside_down(flat)}.get(properties.get("face", ""), on_wall)


def _board(*shape: Cuboid) -> Callable[[Properties], Shape]:
    """A standing sign turns in sixteenths from south. It is drawn at the nearest quarter."""
    return lambda properties: _turned(shape, "south", (_number(properties, "rotation", 0) + 2) // 4)


def _rod(properties: Properties) -> Shape:
    along = properties.get("axis") or properties.get("facing", "y")
    if along in ("x", "east", "west"):
        return ((0, 3, 3, 8, 5, 5),)
    return ((3, 3, 0, 5, 5, 8),) if along in ("z", "north", "south") else _post(2)


def _number(properties: Properties, name: str, default: int) -> int:
    text = properties.get(name, "")
    return int(text) if re.fullmatch("[0-9]{1,2}", text) else default


# The first that matches counts. Grass and the like are left out, since they would hide the ground.
_SHAPES: list[tuple[str, Shape | Callable[[Properties], Shape]]] = [
    (r"(cave_|void_)?air|light|barrier|structure_void|moving_piston|tripwire|glow_lichen|sculk_vein", ()),
    (r"((short|tall)_)?(dry_)?grass|(large_)?fern|(tall_)?seagrass|kelp(_plant)?|bush|leaf_litter", ()),
    (r"(crimson|warped|hanging)_roots|nether_sprouts|water|bubble_column", ()),
    (r".*_slab", _slab),
    (r".*_stairs", _stairs),
    (r".*_fence", _joined(_post(2), (3, 3, 0, 5, 4, 3), (3, 6, 0, 5, 7, 3))),
    (r".*_fence_gate", _gate),
    (r".*_wall", _joined(_post(4), (3, 0, 0, 5, 7, 3))),
    (r".*_pane|.*_bars", _joined(_post(2), (3, 0, 0, 5, 8, 3))),
    (r".*_door", _door),
    (r".*_trapdoor", _trapdoor),
    (r".*_button|lever|tripwire_hook", _button),
    (r"ladder|.*_wall_banner", _facing((1, 0, 7, 7, 8, 8))),
    (r".*_shelf", _facing((0, 0, 5, 8, 8, 8))),
    (r".*_wall_sign", _facing((0, 2, 7, 8, 6, 8))),
    (r".*_wall_hanging_sign", _facing((1, 0, 3, 7, 5, 5), (0, 7, 3, 8, 8, 5))),
    (r".*_sign|.*_banner", _board((3, 0, 3, 5, 4, 4), (0, 4, 3, 8, 8, 4))),
    (r".*wall_torch", _facing((3, 2, 6, 5, 6, 8))),
    (r"vine", _joined((), (0, 0, 0, 8, 8, 1))),
    (r"redstone_wire", _joined(_post(2, 1), (3, 0, 0, 5, 1, 3))),
    (r"snow", lambda properties: _low(_number(properties, "layers", 1))),
    (r".*_carpet|.*rail|repeater|comparator", _low(1)),
    (r".*_pressure_plate|lily_pad|pink_petals|wildflowers|frogspawn", _post(6, 1)),
    (r".*_bed|stonecutter|.*sculk_sensor|sculk_shrieker|.*campfire|daylight_detector", _low(4)),
    (r"farmland|dirt_path|grass_path", _low(7)),
    (r"enchanting_table|end_portal(_frame)?", _low(6)),
    (r".*chest|.*anvil|grindstone|lectern|decorated_pot|dragon_egg|(soul_)?fire", _post(6, 7)),
    (r"hopper", ((0, 5, 0, 8, 8, 8), *_post(4, 5))),
    (r"cactus|chorus_(plant|flower)|(flowering_)?azalea", _post(6)),
    (r".*chain|.*_rod", _rod),
    (r"piston_head", CUBE),
    (r"(soul_|.*copper_)?lantern|flower_pot|potted_.*|.*_(skull|head)|bell|cake|conduit|cocoa", _post(4, 4)),
    (r"wheat|carrots|potatoes|beetroots|nether_wart|.*_crop", ((1, 0, 0, 3, 4, 8), (5, 0, 0, 7, 4, 8))),
    (r".*torch|.*candle|brewing_stand|.*_sapling|.*_propagule|.*(melon|pumpkin)_stem|dead_bush", _post(2, 5)),
    (r".*_tulip|wither_rose|torchflower|.*eyeblossom|.*_(mushroom|fungus|flower)", _post(2, 3)),
    (r"sea_pickle|turtle_egg|.*_bud|.*_cluster|.*_coral|.*_fan", _post(2, 3)),
    (r"sugar_cane|bamboo|.*_vines(_plant)?|.*_dripleaf(_stem)?|.*hanging_moss", _post(2)),
    (r"pointed_dripstone|sulfur_spike|icicle|ice_crystal", _post(2)),
    (r"sunflower|lilac|peony|.*_bush|pitcher_plant|cobweb|spore_blossom", _post(4, 7)),
]
