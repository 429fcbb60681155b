"""What every format is read into."""

import functools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from toolkit import ToolkitError
from toolkit.gamedata import Position

MAX_CELLS = 16_000_000
AT_A_TIME = 1 << 20  # cells, so that a large file is not held several times over
NOTHING = -1
VOID = "minecraft:structure_void"

Nbt = dict[str, Any]
Grid = NDArray[np.int32]


class Piece(NamedTuple):
    """`blocks[x, y, z]` indexes the palette, and is -1 where the file says nothing."""

    origin: Position
    blocks: Grid


@frozen(eq=False)
class Schematic:
    """Its lowest corner is 0, 0, 0. Its pieces do not overlap, and structure void is not placed."""

    palette: list[str]
    pieces: list[Piece] = field(repr=False)
    block_entities: dict[Position, Nbt] = field(factory=dict, repr=False)  # with `id`, without x, y and z
    data_version: int | None = None
    losses: Counter[str] = field(factory=Counter)  # what is not placed as the file has it, and how often
    has_joins: bool = True  # whether fences and the like say what they join

    @functools.cached_property
    def is_placed(self) -> NDArray[np.bool_]:
        """By the numbers in a piece."""
        return np.array([*(state != VOID for state in self.palette), False])

    @functools.cached_property
    def with_data(self) -> set[int]:
        """The palette's numbers of the blocks that hold something."""
        return {number_at(self.pieces, cell) for cell in self.block_entities}

    def counts(self) -> list[int]:
        """How many blocks have each state of the palette."""
        counts: list[int] = np.sum(
            [tally(each.blocks, len(self.palette)) for each in self.pieces], 0
        ).tolist()
        return counts


def tally(blocks: Grid, states: int) -> NDArray[np.intp]:
    flat, counts = blocks.ravel("K"), np.zeros(states + 1, np.intp)
    for start in range(0, len(flat), AT_A_TIME):
        counts += np.bincount(flat[start : start + AT_A_TIME] + 1, minlength=states + 1)
    return counts[1:]


def locate(pieces: Sequence[Piece], cell: Sequence[int]) -> Iterator[tuple[Grid, Position]]:
    """The blocks that hold this cell, and where. There is one answer at most."""
    for (x, y, z), blocks in pieces:
        if is_inside(within := (cell[0] - x, cell[1] - y, cell[2] - z), blocks):
            yield blocks, within


def number_at(pieces: Sequence[Piece], cell: Position) -> int:
    return next((int(blocks[at]) for blocks, at in locate(pieces, cell)), NOTHING)


def refusal(cause: str) -> ToolkitError:
    return ToolkitError("bad_request", cause)


def checked_size(sides: Sequence[int]) -> Position:
    x, y, z = sides
    if min(sides) < 1:
        raise refusal(f"The schematic is empty: its size is {x} x {y} x {z}.")
    if math.prod(sides) > MAX_CELLS:
        raise refusal(f"The schematic is {x} x {y} x {z}, which is more than {MAX_CELLS:,} blocks.")
    return x, y, z


def upright(numbers: Grid, size: Position) -> Grid:
    """From the files' order, which is y, z, x."""
    return numbers.reshape(size[1], size[2], size[0]).transpose(2, 0, 1)


def is_inside(cell: Sequence[int], blocks: Grid) -> bool:
    return all(0 <= part < side for part, side in zip(cell, blocks.shape, strict=True))
