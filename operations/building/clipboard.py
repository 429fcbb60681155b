"""Between the world and schematics. Of a paste, a plan gets only the blocks that matter at the site."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolkit import ToolkitError
from toolkit.gamedata import AIR, BlockState, Box, Kind, Position, kind_of, traits
from toolkit.worlds import Block, Dimension

from . import schematics
from .design import Copy
from .library import Library
from .planner import DEEPEST_FOOTING
from .schematics import Piece, Schematic, write
from .steps import MAX_CELLS, Step, check_size

_TILE = (64, 256, 64)
_LEAST_SIDE = 16  # a tile counts as at least a chunk's section, since that much of the world must be read
_MOST_COLUMNS = 64  # of 16 x 16 in one part. Each lies in four chunks at most.

Numbers = NDArray[np.int64]
Column = tuple[int, int]
_OF_THE_PLACE = ("x", "y", "z", "keepPacked")


class _Tile(NamedTuple):
    step: int
    copy: Copy
    schematic: Schematic
    start: Position  # in the file
    blocks: NDArray[np.int32]

    def corners(self) -> list[Position]:
        last = (start + side - 1 for start, side in zip(self.start, self.blocks.shape, strict=True))
        return [self.copy.position(*self.start), self.copy.position(*last)]

    def cells(self) -> tuple[Numbers, Numbers, Numbers]:
        """Of each block to place: its x, y and z in the file, the same in the world, and its number."""
        is_placed = self.schematic.is_placed[self.blocks]
        cells = np.array(np.nonzero(is_placed), np.int64) + np.array(self.start)[:, None]
        return cells, np.array(self.copy.position(*cells)), self.blocks[is_placed].astype(np.int64)

    def block(self, number: int) -> Block:
        return self.copy.block(Block(self.schematic.palette[number]))

    def blocks_at(self, keys: Numbers) -> Iterator[tuple[Position, Block]]:
        """The keys are sorted, and there is at least one."""
        cells, places, numbers = self.cells()
        own = _keys(places)
        chosen = keys.take(np.searchsorted(keys, own), mode="clip") == own
        plain = {number: self.block(number) for number in np.unique(numbers[chosen]).tolist()}
        rows = np.vstack([places[:, chosen], numbers[chosen], cells[:, chosen]]).T.tolist()
        for x, y, z, number, east, up, south in rows:
            data = self.schematic.block_entities.get((east, up, south))
            yield (x, y, z), Block(plain[number].state, data) if data else plain[number]


def paste(
    library: Library,
    dimension: Dimension,
    steps: Mapping[int, tuple[Step, list[Copy]]],
    drawn: Collection[Position],
    footings: Collection[Position],
) -> dict[int, dict[Position, Block]]:
    """The blocks of each step, in the world.

    One that is there already is left out, unless it overrules another step or the earth under a footing.
    """
    tiles = _tiles(library, steps)
    corners = [*drawn, *(corner for tile in tiles for corner in tile.corners())]
    library.extent = Box.around(corners) if corners else None
    changes, columns = _changes(dimension, tiles)
    (step, copies), *others = steps.values()
    if columns and not others and len(copies) == 1:
        library.parts = [*_parts(columns, _part_of(step, tiles[0].schematic), library.most_in_a_part)]
    check_size(len(drawn) + columns.total())
    under = _keys_of(footings)[:, None] - np.arange(1, DEEPEST_FOOTING + 1)
    keys = np.unique(np.concatenate([*changes, _keys_of(drawn), under.ravel()]))
    pasted: dict[int, dict[Position, Block]] = {number: {} for number in steps}
    for tile in tiles if len(keys) else ():
        pasted[tile.step].update(tile.blocks_at(keys))
        check_size(sum(map(len, pasted.values())))
    return pasted


def _changes(dimension: Dimension, tiles: list[_Tile]) -> tuple[list[Numbers], Counter[Column]]:
    """The keys of the places that change, as far as a build may go, and how many lie in each column."""
    keys, columns = [], Counter[Column]()
    for tile in tiles:
        cells, places, numbers = tile.cells()
        if len(numbers):
            x, _, z = cells[:, differs := _differs(dimension, tile, places, numbers)] >> 4
            for column, count in np.transpose(np.unique(x << 32 | z, return_counts=True)).tolist():
                columns[divmod(column, 1 << 32)] += count
            if columns.total() <= MAX_CELLS:
                keys.append(_keys(places[:, differs]))
    return keys, columns


def _tiles(library: Library, steps: Mapping[int, tuple[Step, list[Copy]]]) -> list[_Tile]:
    tiles, work = [], 0
    for number, (step, copies) in steps.items():
        schematic = library.files[step.name or ""]
        if not (cut := list(_cut(schematic, _part_of(step, schematic)))):
            raise ToolkitError(
                "bad_request", f"{step.name} has nothing in that part. It is {_whole(schematic)}."
            )
        work += len(copies) * sum(int(np.maximum(blocks.shape, _LEAST_SIDE).prod()) for _, blocks in cut)
        if work > 2 * schematics.MAX_CELLS:
            raise ToolkitError(
                "too_large",
                f"{step.name} covers too much. Make fewer copies, or give a `part` of {_whole(schematic)}.",
            )
        tiles += [_Tile(number, copy, schematic, *each) for copy in copies for each in cut]
    return tiles


def _cut(schematic: Schematic, part: Sequence[int]) -> Iterator[tuple[Position, NDArray[np.int32]]]:
    for origin, blocks in schematic.pieces:
        low = np.maximum(np.subtract(part[:3], origin), 0)
        high = np.minimum(np.subtract(part[3:], origin) + 1, blocks.shape)
        for start in itertools.product(*map(range, low, high, _TILE)):
            x, y, z = np.add(origin, start).tolist()
            yield (x, y, z), blocks[tuple(map(slice, start, np.minimum(np.add(start, _TILE), high)))]


def _whole(schematic: Schematic) -> list[int]:
    ends = np.max([np.add(origin, blocks.shape) for origin, blocks in schematic.pieces], 0) - 1
    return [0, 0, 0, *ends.tolist()]


def _part_of(step: Step, schematic: Schematic) -> Sequence[int]:
    return Box.of(step.part) if step.part else _whole(schematic)


def _differs(dimension: Dimension, tile: _Tile, places: Numbers, numbers: Numbers) -> NDArray[np.bool_]:
    """Only air and plain cubes pass as being there. A plan would remove a plant along with its ground."""
    low = places.min(axis=1)
    site = dimension.blocks([*low.tolist(), *places.max(axis=1).tolist()])
    x, y, z = places - low[:, None]
    alike = {AIR: 0}
    there = site.map(lambda state: alike.setdefault(_as_compared(state), len(alike)), np.int32)[y, z, x]
    wanted = np.full(len(tile.schematic.palette), -1)
    for number in set(np.flatnonzero(np.bincount(numbers)).tolist()) - tile.schematic.with_data:
        state = _as_compared(tile.block(number).state)
        wanted[number] = alike.get(state, -1) if state == AIR or traits.is_cube(state) else -1
    differs: NDArray[np.bool_] = there != wanted[numbers]
    return differs


def _as_compared(state: str) -> str:
    return AIR if kind_of(state) is Kind.AIR else BlockState.parse(state).whole.text


def _keys(places: Numbers) -> Numbers:
    """One number for each position, which counts up with y."""
    x, y, z = places
    keys: Numbers = (x << 38) + (z << 12) + y
    return keys


def _keys_of(positions: Collection[Position]) -> Numbers:
    return _keys(np.array([*positions], np.int64).reshape(-1, 3).T)


def _parts(columns: Mapping[Column, int], whole: Sequence[int], most: int) -> Iterator[list[int]]:
    """Boxes in the file that hold all the changes, each few enough for one call."""
    xs, zs = zip(*columns, strict=True)
    if len(columns) == 1 or (sum(columns.values()) <= most and len(columns) <= _MOST_COLUMNS):
        box = [16 * min(xs), whole[1], 16 * min(zs), 16 * max(xs) + 15, whole[4], 16 * max(zs) + 15]
        yield [*map(max, box[:3], whole[:3]), *map(min, box[3:], whole[3:])]
        return
    axis, along = (0, xs) if max(xs) - min(xs) >= max(zs) - min(zs) else (1, zs)
    middle = (min(along) + max(along)) // 2
    for is_first in (True, False):
        yield from _parts(
            {at: n for at, n in columns.items() if (at[axis] <= middle) == is_first}, whole, most
        )


def exported(dimension: Dimension, box: Box) -> bytes:
    """A file has one data version, though each chunk has its own."""
    blocks = dimension.blocks(box)
    for (x, z), why in blocks.unknown.items():
        raise ToolkitError("bad_request", f"The chunk at x {x * 16}, z {z * 16} is not known. {why}")
    used, ids = np.unique(blocks.ids, return_inverse=True)
    left, bottom, back = blocks.origin
    saved = {at: dimension.chunk(*at).data_version or 0 for at in blocks.box.chunks()}
    oldest, newest = min(saved.values()), max(saved.values())
    entities = {}
    for (x, y, z), data in blocks.block_entities.items():
        held = Block(AIR, data).for_version(saved[x >> 4, z >> 4], newest).data or {}
        entities[x - left, y - bottom, z - back] = {
            key: held[key] for key in held if key not in _OF_THE_PLACE
        }
    palette = [Block(blocks.palette[index]).for_version(oldest, newest).state for index in used]
    cells = ids.astype(np.int32).reshape(blocks.ids.shape).transpose(2, 0, 1)
    return write(Schematic(palette, [Piece((0, 0, 0), cells)], entities, newest))
