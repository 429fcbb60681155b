"""What every format is read into."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from toolkit import ToolkitError

MAX_CELLS = 2_000_000
NOTHING = -1
VOID = "minecraft:structure_void"

Cell = tuple[int, int, int]
Nbt = dict[str, Any]
Grid = NDArray[np.int32]


@frozen(eq=False)
class Schematic:
    """`blocks[x, y, z]` indexes `palette`, and is -1 where the file says nothing."""

    palette: list[str]
    blocks: Grid = field(repr=False)
    block_entities: dict[Cell, Nbt] = field(factory=dict, repr=False)  # with `id`, without x, y and z
    data_version: int | None = None
    entities: int = 0  # only counted


def refusal(cause: str) -> ToolkitError:
    return ToolkitError("bad_request", cause)


def checked_size(sides: Sequence[int]) -> Cell:
    x, y, z = sides
    if min(sides) < 1:
        raise refusal(f"The schematic is empty: its size is {x} x {y} x {z}.")
    if math.prod(sides) > MAX_CELLS:
        raise refusal(f"The schematic is {x} x {y} x {z}, which is more than {MAX_CELLS:,} blocks.")
    return x, y, z


def merged(states: Sequence[str], blocks: Grid) -> tuple[list[str], Grid]:
    """The same blocks with each state in the palette once, and structure void as nothing."""
    numbers = {state: n for n, state in enumerate(dict.fromkeys(s for s in states if s != VOID))}
    table = np.array([*(numbers.get(state, NOTHING) for state in states), NOTHING], np.int32)
    return list(numbers), table[blocks]
