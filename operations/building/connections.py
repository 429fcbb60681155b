"""Finishing touches that the game would add by hand: second halves, and joins between neighbours."""

import functools
import re
from collections.abc import Callable

from toolkit.gamedata import FACES, SIDES, BlockState, Position, neighbours, traits
from toolkit.worlds import Block

from .design import Design
from .states import turned_side

States = Callable[[Position], str]

_HALVES = {"lower": "upper", "upper": "lower", "foot": "head", "head": "foot"}
_NEVER_JOINED = re.compile(r"leaves$|shulker_box$|^(barrier|melon|(carved_)?pumpkin|jack_o_lantern)$")
SOURCE = "minecraft:water[level=0]"
_PANES = ("_pane", "_bars")
JOINING = ("_fence", "_wall", "_stairs", *_PANES)


@functools.lru_cache(4096)
def _halves(state: str) -> tuple[str, str | None, Position] | None:
    """For a block in two halves: the property, its value if it is given, and the way from first to second."""
    block = BlockState.parse(state)
    given = block.properties
    if "lower" in block.choices.get("half", ()) or given.get("half") in _HALVES:
        return "half", given.get("half"), FACES["up"]
    if "foot" in block.choices.get("part", ()):
        return "part", given.get("part"), SIDES[_facing(block)]
    return None


def other_half(at: Position, state: str) -> Position | None:
    if not (halves := _halves(state)):
        return None
    _, half, (dx, dy, dz) = halves
    sign = -1 if half in ("upper", "head") else 1
    return at[0] + sign * dx, at[1] + sign * dy, at[2] + sign * dz


def add_halves(design: Design) -> None:
    """A door or a bed may be given as either half, or as the same block in both places."""
    blocks, done = design.blocks, set()
    found = [(at, halves) for at, block in blocks.items() if (halves := _halves(block.state))]
    for at, (key, half, way) in sorted(
        found, key=lambda each: sum(a * b for a, b in zip(each[0], each[1][2], strict=True))
    ):
        if at not in done and at not in design.as_given:
            block = BlockState.parse(blocks[at].state)
            half = half or ("lower" if way[1] else "foot")
            blocks[at] = Block(block.replace(**{key: half}).text)
            other = other_half(at, blocks[at].state)
            assert other
            blocks[other] = Block(block.replace(**{key: _HALVES[half]}).text)
            done.add(other)


@functools.lru_cache(4096)
def takes_joins(state: str) -> bool:
    block = BlockState.parse(state)
    is_open = not block.properties.keys() & {*SIDES, "shape"}
    return is_open and block.name.endswith(JOINING) and block.type is not None


def with_joins(at: Position, state: str, state_at: States) -> str:
    block, (x, y, z) = BlockState.parse(state), at
    beside = {side: BlockState.parse(state_at((x + dx, y, z + dz))) for side, (dx, _, dz) in SIDES.items()}
    if block.name.endswith("_stairs"):
        return block.replace(shape=_stair_shape(block, beside)).text
    sides = {side for side, other in beside.items() if _joins(block.name, side, other)}
    if not block.name.endswith("_wall"):
        return block.replace(**{side: str(side in sides).lower() for side in SIDES}).text
    above = BlockState.parse(state_at((x, y + 1, z)))
    is_covered = traits.is_cube(above.text) or above.name.endswith("_wall")
    is_straight = sides in ({"north", "south"}, {"east", "west"}, {*SIDES})
    has_post = not is_straight or bool(re.search("torch|lantern|sign|banner|_fence$", above.name))
    heights = {side: "none" if side not in sides else "tall" if is_covered else "low" for side in SIDES}
    return block.replace(up=block.properties.get("up", str(has_post).lower()), **heights).text


def soaked(at: Position, state: str, state_at: States) -> str:
    """A post that stands in water is waterlogged, unless the water could leak from it."""
    block = BlockState.parse(state)
    if "waterlogged" in block.properties or "waterlogged" not in block.choices:
        return state
    *beside, below = map(state_at, neighbours(at, (*SIDES.values(), FACES["down"])))
    is_tight = all(
        traits.is_cube(each) or BlockState.parse(each).name in ("water", block.name)
        for each in (*beside, below)
    )
    return block.replace(waterlogged="true").text if is_tight and SOURCE in beside else state


def _joins(name: str, side: str, other: BlockState) -> bool:
    neighbour = other.name
    if neighbour.endswith("_fence_gate"):
        return not name.endswith(_PANES) and _facing(other) not in (side, turned_side(side, 2))
    if neighbour.endswith("_fence"):
        return name.endswith("_fence") and ("nether_brick" in name) == ("nether_brick" in neighbour)
    if neighbour.endswith(("_wall", *_PANES)):
        return not name.endswith("_fence")
    if neighbour.endswith("_stairs"):  # only its back is a whole face
        return _facing(other) == turned_side(side, 2) and "outer" not in other.properties.get("shape", "")
    return traits.is_cube(other.text) and not _NEVER_JOINED.search(neighbour)


def _stair_shape(stairs: BlockState, beside: dict[str, BlockState]) -> str:
    def facing_of(side: str) -> str | None:
        other = beside[side]
        is_alike = other.name.endswith("_stairs") and other.properties.get("half", "bottom") == half
        return _facing(other) if is_alike else None

    facing, half = _facing(stairs), stairs.properties.get("half", "bottom")
    left, right = turned_side(facing, -1), turned_side(facing, 1)
    for corner, side, back in (("outer", facing, 2), ("inner", turned_side(facing, 2), 0)):
        theirs = facing_of(side)
        if theirs and theirs in (left, right) and facing_of(turned_side(theirs, back)) != facing:
            return f"{corner}_{'left' if theirs == left else 'right'}"
    return "straight"


def _facing(block: BlockState) -> str:
    return block.properties.get("facing", "north")
