"""What every format is read into, and its conversion, since the game upgrades no data in a command."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve, field, frozen
from numpy.typing import NDArray

from toolkit import ToolkitError
from toolkit._minecraft.blocks import LONGEST_COMMAND
from toolkit.formats import snbt
from toolkit.gamedata import AIR, SIDES, BlockState, Position, versions
from toolkit.worlds import Block

from ..connections import JOINING

MAX_CELLS = 16_000_000
AT_A_TIME = 1 << 20  # cells, so that a large file is not held several times over
NOTHING = -1
VOID = "minecraft:structure_void"

Nbt = dict[str, Any]
Grid = NDArray[np.int32]
_UNSTAMPED = versions.V1_16_5  # most of a conversion goes by what it finds, so the guess matters little
_ROUND_A_TEXT = 250  # bytes
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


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


def for_version(schematic: Schematic, data_version: int, command_bytes: int | None = None) -> Schematic:
    """The schematic as commands, of at most that length, must give it to a game of that version."""
    saved, losses = schematic.data_version or _UNSTAMPED, schematic.losses.copy()
    longest = (command_bytes or LONGEST_COMMAND) - _ROUND_A_TEXT

    def sendable(value: Any) -> Any:
        """An undo compares a block with what was planned, so the plan must be what arrives."""
        if isinstance(value, str):
            if data_version < versions.V1_21_5:
                value, breaks = _CONTROL.subn(" ", value)
                losses["Line breaks, as in books, become spaces on this server"] += breaks
            if 6 * len(value) > longest and len(snbt.dumps(value, "quoted").encode()) > longest:
                losses["Texts too long for one command, such as full pages of a book, are left out"] += 1
                return None
        elif value and type(value) is list:
            return [part for part in map(sendable, value) if part is not None] or None
        elif value and isinstance(value, dict):
            return {key: part for key in value if (part := sendable(value[key])) is not None} or None
        return value

    palette = [Block(state).for_version(saved, data_version, losses).state for state in schematic.palette]
    held = {
        cell: sendable(Block(AIR, data).for_version(saved, data_version, losses).data)
        for cell, data in schematic.block_entities.items()
    }
    if saved > data_version:
        stacks = sum(len(Block(AIR, data).stacks) for data in held.values())
        losses["Items come from a newer game, and the server drops any that it does not know"] += stacks
    return evolve(
        schematic,
        palette=palette if schematic.has_joins else list(map(_unjoined, palette)),
        block_entities=held,
        data_version=data_version,
        losses=+losses,
    )


def _unjoined(state: str) -> str:
    """A plan works out what is left open."""
    block = BlockState.parse(state)
    return block.without(*SIDES, "shape", "up").text if block.name.endswith(JOINING) else state
