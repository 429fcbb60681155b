"""From a place in a dimension to a result: the picture, and in words what it cannot show."""

import math
from collections.abc import Mapping

from toolkit import Image, ToolkitError
from toolkit.worlds import Blocks, Dimension

from ..sight.results import MapTile, Picture, UnknownLand
from ..sight.viewpoint import Viewpoint
from . import sites, views
from .camera import Point
from .materials import HIDDEN

TILE = 128


def through_eyes(
    dimension: Dimension, place: Viewpoint, players: Mapping[str, Point], reach: int, *, buried: bool
) -> Picture:
    if not (buried or place.player) and sites.is_buried(dimension, *map(math.floor, place.eye)):
        raise ToolkitError("bad_request", "That place is underground. To look there, give hidden=true.")
    blocks = dimension.blocks(views.eye_bounds(place.eye, place.yaw, place.pitch, reach))
    others = {name: feet for name, feet in players.items() if name != place.player}
    image = views.eye(blocks, others, place.eye, place.yaw, place.pitch, reach, dimension.name)
    yaw, pitch = round(math.remainder(place.yaw, 360)), round(place.pitch)
    return Picture(Image(views.png(image)), dimension.name, _unknown(blocks), [*place.block], yaw, pitch)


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
    blocks = sites.columns(dimension, x - radius, z - radius, x + radius, z + radius)
    if not buried:
        blocks = sites.covered(blocks, cut, sides=view == "corner")
    if cut is not None:
        blocks = sites.up_to(blocks, cut)
    if view == "above":
        image = views.above(blocks, players)
    else:
        blocks = sites.without_depths(blocks, y)
        image = views.corner(blocks, players, 135 if yaw is None else yaw)
    covered = None
    if blocks.palette[-1] == HIDDEN and blocks.ids.max() == len(blocks.palette) - 1:
        covered = "Plain dark grey covers what is underground. hidden=true shows it."
    return Picture(
        Image(views.png(image)), dimension.name, _unknown(blocks), box=[*blocks.box], covered=covered
    )


def tile(dimension: Dimension, x: int, z: int, cut: int | None, scale: int) -> MapTile:
    blocks = sites.columns(dimension, x, z, x + TILE - 1, z + TILE - 1)
    image = views.tile(blocks if cut is None else sites.up_to(blocks, cut), scale)
    return MapTile(Image(views.png(image)), bool(blocks.ids.any()), _reasons(blocks))


def _unknown(blocks: Blocks) -> UnknownLand | None:
    return UnknownLand(len(blocks.unknown), "purple stripes", _reasons(blocks)) if blocks.unknown else None


def _reasons(blocks: Blocks) -> list[str]:
    """One of each kind, so that the stages of unfinished chunks do not crowd out a damaged one."""
    return list({reason.partition("(")[0]: reason for reason in blocks.unknown.values()}.values())[:3]
