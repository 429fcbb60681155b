"""What a player could see for themselves. Knowing more is cheating on a survival server."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toolkit.gamedata import Box, Kind, Position, kind_of
from toolkit.worlds import Blocks, Dimension

from .viewpoint import Players

NEAR = 24  # so far round a player, caves are open to view and containers to a search
THIN_ROOF = 4  # so much natural ground overhead is a roof or a ledge, and buries nothing


def is_near(players: Players, dimension: str, x: Any, y: Any, z: Any) -> Any:
    """Takes numbers or arrays."""
    near: Any = np.False_
    for where, (px, py, pz) in players:
        if where == dimension:
            near = near | ((x + 0.5 - px) ** 2 + (z + 0.5 - pz) ** 2 + (y + 0.5 - py) ** 2 <= NEAR**2)
    return near


def in_sight(dimension: Dimension, blocks: Blocks, players: Players, shallow: int = 0) -> NDArray[np.bool_]:
    """Which of these blocks are in or beside an open space that is under the sky, or near a player.

    With `shallow`, also those that lie no deeper than that in the ground.
    """
    (x, y, z), (width, height, depth), box = blocks.origin, blocks.box.size, blocks.box.grown(1)
    kinds = dimension.blocks(box).map(kind_of, np.uint8)
    is_rock = kinds == Kind.NATURAL
    overhead = np.cumsum(is_rock[::-1], axis=0, dtype=np.int16)[::-1]
    for low in range(y + height + 1, column_range(dimension, box.x1, box.z1, box.x2, box.z2)[1] + 1, 64):
        above = dimension.blocks(box._replace(y1=low, y2=low + 63))  # in slices, for the memory
        overhead += above.map(lambda state: kind_of(state) is Kind.NATURAL).sum(axis=0, dtype=np.int16)
    ys, zs, xs = np.ogrid[box.y1 : box.y2 + 1, box.z1 : box.z2 + 1, box.x1 : box.x2 + 1]
    middle, reach = (x + width / 2, z + depth / 2), NEAR + max(width, depth)
    close = [
        each for each in players if max(abs(each[1][0] - middle[0]), abs(each[1][2] - middle[1])) < reach
    ]
    is_lit = (overhead <= THIN_ROOF) | is_near(close, dimension.name, xs, ys, zs)
    is_open = ~is_rock & (kinds != Kind.UNKNOWN) & is_lit
    inner = (slice(1, -1),) * 3
    seen: NDArray[np.bool_] = is_open[inner].copy()
    for axis in range(3):
        for shifted in (slice(None, -2), slice(2, None)):
            seen |= is_open[(*inner[:axis], shifted, *inner[axis + 1 :])]
    return seen | (overhead[inner] <= shallow) if shallow else seen


def buried(
    dimension: Dimension, cells: Iterable[Position], players: Players, shallow: int = 0
) -> Iterator[Position]:
    """Those of these that are not `in_sight`. One in a chunk that is not known is not buried."""
    by_chunk = defaultdict(list)
    for cell in cells:
        by_chunk[cell[0] >> 4, cell[2] >> 4].append(cell)
    for group in by_chunk.values():
        if not (blocks := dimension.blocks(Box.around(group))).unknown:
            xs, ys, zs = (np.array(group) - blocks.origin).T
            yield from itertools.compress(group, ~in_sight(dimension, blocks, players, shallow)[ys, zs, xs])


def any_is_buried(
    dimension: Dimension, cells: Iterable[Position], players: Players, shallow: int = 0
) -> bool:
    return any(buried(dimension, cells, players, shallow))


def column_range(dimension: Dimension, x1: int, z1: int, x2: int, z2: int) -> tuple[int, int]:
    """The lowest y of this area, and a y above all its blocks."""
    chunks = (dimension.chunk(x, z) for x, z in Box(x1, 0, z1, x2, 0, z2).chunks())
    ranges = [(chunk.min_y, chunk.min_y + len(chunk.ids)) for chunk in chunks if len(chunk.ids)] or [(0, 0)]
    return min(low for low, _ in ranges), max(high for _, high in ranges)
