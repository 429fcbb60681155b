"""Chooses the blocks that a picture shows, and covers those that a player could not see."""

from collections.abc import Callable

import numpy as np
from attrs import evolve

from toolkit.gamedata import BlockState, Kind, kind_of
from toolkit.worlds import Blocks, Dimension

from ..sight.fairness import column_range
from ..sight.hidden import disguised
from .materials import HIDDEN
from .rays import Ints

COVER = 4  # under this many blocks of ground a place is buried. Fewer may be a sandstone roof.


def columns(dimension: Dimension, x1: int, z1: int, x2: int, z2: int) -> Blocks:
    """Everything there, from the bottom of the world to its highest block."""
    low, high = column_range(dimension, x1, z1, x2, z2)
    return dimension.blocks((x1, low, z1, x2, max(high - 1, low), z2))


def tops(blocks: Blocks, is_wanted: Callable[[str], bool]) -> Ints:
    """For each column, by z and x, the index of its highest layer with a wanted state, or -1."""
    wanted = np.array([is_wanted(state) for state in blocks.palette])
    heights = np.full(blocks.ids.shape[1:], -1, np.int16)
    for y, layer in enumerate(blocks.ids):
        heights[wanted.take(layer)] = y
    return heights


def is_buried(dimension: Dimension, x: int, y: int, z: int) -> bool:
    column = columns(dimension, x, z, x, z)
    return bool(column.map(_is_ground)[max(y + 1 - column.origin[1], 0) :].sum() >= COVER)


def covered(blocks: Blocks, cut: int | None, *, sides: bool) -> Blocks:
    """With HIDDEN for what is buried in the layer at `cut`, and in the box's `sides`."""
    ids, hidden = blocks.ids.copy(), min(len(blocks.palette), 0xFFFF)
    is_ground = np.array([_is_ground(state) for state in blocks.palette])
    is_ore = np.array([disguised(state) != state for state in blocks.palette])
    rim = np.full(ids.shape[1:], sides)
    rim[1:-1, 1:-1] = False
    cover = np.zeros(ids.shape[1:], np.int16)
    level = None if cut is None else max(cut - blocks.origin[1], 0)
    for y in reversed(range(len(ids))):
        layer = blocks.ids[y]
        if sides or y == level:
            is_secret = (cover >= COVER) | ((cover > 0) & is_ore.take(layer))
            ids[y][is_secret & (rim | (y == level))] = hidden
        cover += is_ground.take(layer)
    return evolve(blocks, ids=ids, palette=(*blocks.palette[:hidden], HIDDEN))


def up_to(blocks: Blocks, y: int) -> Blocks:
    return evolve(blocks, ids=blocks.ids[: max(y - blocks.origin[1], 0) + 1])


def without_depths(blocks: Blocks, lowest: int) -> Blocks:
    """Down to just under the ground's lowest point or `lowest`, but no deeper than it is wide."""
    x, y, z = blocks.origin
    ground = tops(blocks, lambda state: _is_ground(state) or state == HIDDEN)
    is_solid = np.array([kind_of(state) > Kind.AIR for state in blocks.palette])
    bottom = next((n for n, layer in enumerate(blocks.ids) if is_solid.take(layer).any()), 0)
    if len(ground := ground[ground >= 0]):
        deepest = int(np.median(ground)) - blocks.ids.shape[2]
        bottom = max(bottom, deepest, min(int(ground.min()), lowest - y) - 2)
    return evolve(blocks, ids=blocks.ids[bottom:], origin=(x, y + bottom, z))


def _is_ground(state: str) -> bool:
    return kind_of(state) == Kind.NATURAL and BlockState.parse(state).name != "snow"
