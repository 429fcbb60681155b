"""Blocks as arrays: a chunk, which is a column of 16 by 16, and any box."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from attrs import evolve, field, frozen
from numpy.typing import DTypeLike, NDArray

from toolkit.gamedata import AIR, UNKNOWN, Box, Position
from toolkit.worlds._difference import Block
from toolkit.worlds._errors import WorldError

_NOT_DEEPENED = "It is from before 1.18, and has nothing below y 0 until a player comes near."


@frozen(eq=False)
class Chunk:
    """Chunks are shared through a cache, so change nothing in one.

    `ids[y - min_y, z % 16, x % 16]` indexes `palette`, which begins with air. The array ends with the
    highest section that holds anything else. `biome_ids` is laid out alike, in cells of 4 by 4 by 4.
    """

    x: int
    z: int
    why_unknown: str | None = None
    data_version: int | None = None
    saved_at: int | None = None  # in seconds since 1970
    min_y: int = 0
    max_y: int = -1  # the highest y at which a block can be placed
    palette: tuple[str, ...] = (AIR,)
    ids: NDArray[np.unsignedinteger[Any]] = field(default=np.zeros((0, 16, 16), np.uint8), repr=False)
    biomes: tuple[str, ...] = ()
    biome_ids: NDArray[np.uint16] = field(default=np.zeros((0, 4, 4), np.uint16), repr=False)
    block_entities: Mapping[Position, dict[str, Any]] = field(factory=dict, repr=False)  # typed NBT
    structures: Mapping[str, Box] = field(factory=dict)  # those that start here, even if it is unfinished
    is_shallow: bool = False  # it begins at y 0, in a world that goes deeper
    inhabited: int = 0  # the ticks for which players have been near it

    @property
    def known(self) -> bool:
        return self.why_unknown is None

    def why_unknown_at(self, y: int) -> str | None:
        return _NOT_DEEPENED if self.is_shallow and y < self.min_y else self.why_unknown

    def state(self, x: int, y: int, z: int) -> str:
        """The block at these world coordinates, or UNKNOWN."""
        if 0 <= y - self.min_y < len(self.ids):
            return self.palette[self.ids.item(y - self.min_y, z % 16, x % 16)]
        return UNKNOWN if self.why_unknown_at(y) else AIR

    def block(self, x: int, y: int, z: int) -> Block:
        return Block(self.state(x, y, z), self.block_entities.get((x, y, z)))

    def with_blocks(self, blocks: Mapping[Position, Block]) -> "Chunk":
        """A copy that has these in place of its own."""
        blocks = {at: block for at, block in blocks.items() if at[1] >= self.min_y}
        height = max(len(self.ids), *((y - self.min_y | 15) + 1 for _, y, _ in blocks), 0)
        ids, numbers = _padded(self.ids, height), {state: n for n, state in enumerate(self.palette)}
        for (x, y, z), block in blocks.items():
            ids[y - self.min_y, z % 16, x % 16] = numbers.setdefault(block.state, len(numbers))
        entities = {**self.block_entities, **{at: block.data for at, block in blocks.items()}}
        held = {at: data for at, data in entities.items() if data is not None}
        return evolve(self, palette=tuple(numbers), ids=ids, block_entities=held)

    def differing(self, other: "Chunk") -> list[Position]:
        """Where another save of this chunk has another state, at the heights that both have."""
        low, numbers = max(self.min_y, other.min_y), {state: n for n, state in enumerate(self.palette)}
        table = np.array([numbers.setdefault(state, len(numbers)) for state in other.palette], np.uint16)
        mine, theirs = self.ids[low - self.min_y :], table.take(other.ids[low - other.min_y :])
        height = max(len(mine), len(theirs))
        cells = np.flatnonzero(_padded(mine, height) != _padded(theirs, height)).tolist()
        return [(self.x * 16 + n % 16, low + n // 256, self.z * 16 + n // 16 % 16) for n in cells]

    def biome(self, x: int, y: int, z: int) -> str | None:
        if not len(self.biome_ids):
            return None
        layer = min(max((y - self.min_y) // 4, 0), len(self.biome_ids) - 1)
        return self.biomes[self.biome_ids.item(layer, z % 16 // 4, x % 16 // 4)]


@frozen(eq=False)
class Blocks:
    """`ids[y, z, x]`, counted from `origin`, indexes `palette`. There 0 is UNKNOWN and 1 is air.

    The palette may name states that the box does not hold.
    """

    origin: Position  # the lowest x, y and z
    palette: tuple[str, ...]
    ids: NDArray[np.uint16] = field(repr=False)
    block_entities: Mapping[Position, dict[str, Any]] = field(repr=False)  # by world coordinates; shared
    unknown: Mapping[tuple[int, int], str]  # the chunks that could not be read whole, each with the reason

    @property
    def box(self) -> Box:
        (x, y, z), (height, depth, width) = self.origin, self.ids.shape
        return Box(x, y, z, x + width - 1, y + height - 1, z + depth - 1)

    def state(self, x: int, y: int, z: int) -> str:
        """The block at these world coordinates. Outside the box it is UNKNOWN."""
        place = y - self.origin[1], z - self.origin[2], x - self.origin[0]
        is_inside = all(0 <= index < size for index, size in zip(place, self.ids.shape, strict=True))
        return self.palette[self.ids.item(place)] if is_inside else UNKNOWN

    def map(self, judge: Callable[[str], Any], dtype: DTypeLike = bool) -> NDArray[Any]:
        """`judge(state)` for every block, called once for each state."""
        judged: NDArray[Any] = np.array([judge(state) for state in self.palette], dtype)[self.ids]
        return judged


def assemble(box: Box, chunks: Iterable[Chunk]) -> Blocks:
    (x1, y1, z1, x2, y2, z2), (width, height, depth) = box, box.size
    ids = np.zeros((height, depth, width), np.uint16)
    numbers = {UNKNOWN: 0, AIR: 1}
    entities, unknown = dict[Position, Any](), {}
    for chunk in chunks:
        if why := chunk.why_unknown_at(y1):
            unknown[chunk.x, chunk.z] = why
        if not chunk.known:
            continue
        xs, chunk_xs = _overlap(x1, x2, chunk.x * 16, 16)
        zs, chunk_zs = _overlap(z1, z2, chunk.z * 16, 16)
        ys, chunk_ys = _overlap(y1, y2, chunk.min_y, len(chunk.ids))
        table = [numbers.setdefault(state, len(numbers)) for state in chunk.palette]
        if len(numbers) > 1 << 16:
            raise WorldError("The box has more than 65,536 different blocks.")
        ids[chunk.min_y - y1 if why else 0 :, zs, xs] = 1
        ids[ys, zs, xs] = np.array(table, np.uint16).take(chunk.ids[chunk_ys, chunk_zs, chunk_xs])
        entities |= {at: entity for at, entity in chunk.block_entities.items() if box.holds(at)}
    return Blocks((x1, y1, z1), tuple(numbers), ids, entities, unknown)


def _padded(ids: NDArray[np.unsignedinteger[Any]], height: int) -> NDArray[np.uint16]:
    """A copy, with air on top."""
    padded = np.zeros((height, 16, 16), np.uint16)
    padded[: len(ids)] = ids
    return padded


def _overlap(low: int, high: int, start: int, size: int) -> tuple[slice, slice]:
    """What low to high shares with `size` places from `start`, counted from each one's beginning."""
    first = max(low, start)
    end = max(first, min(high + 1, start + size))
    return slice(first - low, end - low), slice(first - start, end - start)
