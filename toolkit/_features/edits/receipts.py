"""The game notes whether each command that moves items has run, in case its answer never reaches the journal.

Blocks cannot tell: a chest that a player broke meanwhile looks just like one that an edit removed.
"""

import contextlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from toolkit import ToolkitError
from toolkit._core.game.connection import GameConnection
from toolkit._features.edits.records import Fate, Part, Stored
from toolkit.gamedata import BlockState
from toolkit.worlds import Swap

STORAGE = "toolkit:edit"
RECEIPT_BYTES = 110  # the most that one adds to a command

_RECEIPT = re.compile(r"\b([sh])(\d+)_(\d+)_\d+: ([01])b")


class Receipt(NamedTuple):
    swaps: range  # of its part
    succeeded: bool
    is_half: bool  # its command takes the old block away, and a later one brings the new one's items


def needs_receipt(swap: Swap) -> bool:
    return swap.old.may_hold_items or swap.new.may_hold_items


def with_receipt(
    command: str, edit: int, part: int, swaps: range, turn: int = 0, *, is_half: bool = False
) -> str:
    """`turn` tells apart several commands for the same swaps."""
    path = f"e{edit}p{part}.{'h' if is_half else 's'}{swaps.start}_{swaps.stop}_{turn}"
    return f"execute store success storage {STORAGE} {path} byte 1 run {command.removeprefix('/')}"


async def read(link: GameConnection, part: Stored) -> list[Receipt]:
    answer = await link.own_command(f"data get storage {STORAGE} e{part.edit}p{part.number}")
    return [
        Receipt(range(int(start), int(stop)), bit == "1", kind == "h")
        for kind, start, stop, bit in _RECEIPT.findall(answer)
    ]


def judge(part: Part, found: list[Receipt]) -> Iterator[tuple[int, Fate]]:
    """A raw command that ran may have passed over a container in its box. The blocks must tell that."""
    for index, (_, swap) in enumerate(part.swaps):
        if part.fates[index] != Fate.UNSURE or not needs_receipt(swap):
            continue
        its = [each for each in found if index in each.swaps]
        # Before 1.21.5 a container that is set again loses its items, though the command fails.
        is_set_again = BlockState.parse(swap.old.state).name == BlockState.parse(swap.new.state).name
        if not any(each.succeeded or is_set_again for each in its):
            yield index, Fate.NOT_SENT
        elif {each.is_half for each in its if each.succeeded} == {True}:
            yield index, Fate.HALF
        elif any(each.succeeded and (len(each.swaps) == 1 or not swap.old.may_hold_items) for each in its):
            yield index, Fate.DONE


async def discard(link: GameConnection, edit: int, part: int) -> None:
    """Only once the journal has that part's fates, since a command with no receipt counts as not sent."""
    with contextlib.suppress(ToolkitError):
        await link.own_command(f"data remove storage {STORAGE} e{edit}p{part}")
