"""From a place to a picture: chooses its blocks, and covers those that a player could not see."""

import math
from collections.abc import Mapping

import numpy as np
from attrs import evolve
from msgspec.structs import replace
from PIL.Image import Image as Pixels

from toolkit import Image, ToolkitError
from toolkit.gamedata import BlockState, Kind, kind_of
from toolkit.worlds import Blocks, Dimension

from ..sight.creatures import RANGE
from ..sight.fairness import column_range
from ..sight.hidden import disguised
from ..sight.results import MapTile, Picture, UnknownLand
from ..sight.viewpoint import Viewpoint
from . import views
from .camera import Point
from .materials import HIDDEN
from .mobs import Mobs

TILE = 128
COVER = 4  # under this many blocks of ground a place is buried. Fewer may be a sandstone roof.


def through_eyes(
    dimension: Dimension, place: Viewpoint, players: Mapping[str, Point], reach: int, *, buried: bool
) -> Picture:
    if not (buried or place.player) and _is_buried(dimension, *map(math.floor, place.eye)):
        raise ToolkitError("bad_request", "That place is underground. To look there, give hidden=true.")
    blocks = dimension.blocks(views.eye_bounds(place.eye, place.yaw, place.pitch, reach))
    others = {name: feet for name, feet in players.items() if name != place.player}
    mobs = Mobs(dimension, blocks.box, place.eye, min(reach, RANGE))
    image = views.eye(blocks, others, place.eye, place.yaw, place.pitch, reach, dimension.name, mobs)
    yaw, pitch = round(math.remainder(place.yaw, 360)), round(place.pitch)
    return replace(_picture(image, dimension, blocks, mobs), at=[*place.block], yaw=yaw, pitch=pitch)


def from_outside(
    dimension: Dimension,
    place: Viewpoint,
    players: Mapping[str, Point],
    radius: int,
    view: str,
    yaw: float | None,
    cut: int | None,
    *,
    buried: bool,
) -> Picture:
    x, y, z = place.block
    blocks = _columns(dimension, x - radius, z - radius, x + radius, z + radius)
    if not buried:
        blocks = covered(blocks, cut, sides=view == "corner")
    if cut is not None:
        blocks = _up_to(blocks, cut)
    if view == "corner":
        blocks = _without_depths(blocks, y)
    mobs = Mobs(
        dimension, blocks.box._replace(y2=blocks.box.y2 + 4) if cut is None else blocks.box, place.eye
    )
    if view == "above":
        image = views.above(blocks, players, mobs)
    else:
        image = views.corner(blocks, players, 135 if yaw is None else yaw, mobs=mobs)
    note = None
    if blocks.palette[-1] == HIDDEN and blocks.ids.max() == len(blocks.palette) - 1:
        note = "Plain dark grey covers what is underground. hidden=true shows it."
    return replace(_picture(image, dimension, blocks, mobs), box=[*blocks.box], covered=note)


def tile(dimension: Dimension, x: int, z: int, cut: int | None, scale: int) -> MapTile:
    blocks = _columns(dimension, x, z, x + TILE - 1, z + TILE - 1)
    image = views.tile(blocks if cut is None else _up_to(blocks, cut), scale)
    return MapTile(Image(views.png(image)), bool(blocks.ids.any()), _reasons(blocks))


def _picture(image: Pixels, dimension: Dimension, blocks: Blocks, mobs: Mobs) -> Picture:
    return Picture(Image(views.png(image)), dimension.name, _unknown(blocks), mobs=mobs.drawn or None)


def _unknown(blocks: Blocks) -> UnknownLand | None:
    return UnknownLand(len(blocks.unknown), "purple stripes", _reasons(blocks)) if blocks.unknown else None


def _reasons(blocks: Blocks) -> list[str]:
    """One of each kind, so that the stages of unfinished chunks do not crowd out a damaged one."""
    return list({reason.partition("(")[0]: reason for reason in blocks.unknown.values()}.values())[:3]


def _columns(dimension: Dimension, x1: int, z1: int, x2: int, z2: int) -> Blocks:
    """Everything there, from the bottom of the world to its highest block."""
    low, high = column_range(dimension, x1, z1, x2, z2)
    return dimension.blocks((x1, low, z1, x2, max(high - 1, low), z2))


def _is_buried(dimension: Dimension, x: int, y: int, z: int) -> bool:
    column = _columns(dimension, x, z, x, z)
    return bool(column.map(_is_ground)[max(y + 1 - column.origin[1], 0) :].sum() >= COVER)


def covered(blocks: Blocks, cut: int | None, *, sides: bool) -> Blocks:
    """With HIDDEN for what is buried in the layer at `cut`, and in the box's `sides`."""
    ids, hidden = blocks.ids.copy(), min(len(blocks.palette), 0xFFFF)
    is_ground = np.array([_is_ground(state) for state in blocks.palette])
    is_ore = np.array([disguised(state) != state for state in blocks.palette])
    rim = np.full(ids.shape[1:], sides)
    known = (ids != 0).any(axis=0)  # land that ends beside the unknown has a side there too
    rim[1:-1, 1:-1] &= ~(known[:-2, 1:-1] & known[2:, 1:-1] & known[1:-1, :-2] & known[1:-1, 2:])
    cover = np.zeros(ids.shape[1:], np.int16)
    level = None if cut is None else max(cut - blocks.origin[1], 0)
    for y in reversed(range(len(ids))):
        layer = blocks.ids[y]
        if sides or y == level:
            is_secret = (cover >= COVER) | ((cover > 0) & is_ore.take(layer))
            ids[y][is_secret & (rim | (y == level))] = hidden
        cover += is_ground.take(layer)
    return evolve(blocks, ids=ids, palette=(*blocks.palette[:hidden], HIDDEN))


def _up_to(blocks: Blocks, y: int) -> Blocks:
    return evolve(blocks, ids=blocks.ids[: max(y - blocks.origin[1], 0) + 1])


def _without_depths(blocks: Blocks, lowest: int) -> Blocks:
    """Down to just under the ground's lowest point or `lowest`, but no deeper than it is wide."""
    x, y, z = blocks.origin
    ground = views.tops(blocks, lambda state: _is_ground(state) or state == HIDDEN)
    is_solid = np.array([kind_of(state) > Kind.AIR for state in blocks.palette])
    bottom = next((n for n, layer in enumerate(blocks.ids) if is_solid.take(layer).any()), 0)
    if len(ground := ground[ground >= 0]):
        deepest = int(np.median(ground)) - blocks.ids.shape[2]
        bottom = max(bottom, deepest, min(int(ground.min()), lowest - y) - 2)
    return evolve(blocks, ids=blocks.ids[bottom:], origin=(x, y + bottom, z))


def _is_ground(state: str) -> bool:
    return kind_of(state) == Kind.NATURAL and BlockState.parse(state).name != "snow"
