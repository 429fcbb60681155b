"""One batch of raw commands in the journal: stored before it is sent, and settled by the game's answers."""

import contextlib
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import trio
from attrs import frozen

from toolkit import ToolkitError
from toolkit._base.values import Json
from toolkit._core.calls.call import RunningCall
from toolkit._core.gate.batch import outcome_of
from toolkit._core.gate.gate import Change
from toolkit._features.edits import receipts
from toolkit._features.edits.allowance import Tally
from toolkit._features.edits.prediction import MAX_REMEMBERED, Write
from toolkit._features.edits.records import Fate, Part, Place, Records, as_differences
from toolkit._features.edits.recovery import Recovery
from toolkit._features.edits.saved_blocks import is_like, read_blocks
from toolkit._features.edits.sender import count_in
from toolkit._interfaces.game import Outcome, Status
from toolkit._interfaces.link import Op, Request
from toolkit._minecraft.blocks import contents, is_still
from toolkit._minecraft.places import Area
from toolkit.gamedata import Box
from toolkit.worlds import Block, Difference, Swap

_NO_CHANGE = re.compile("Could not set the block|No blocks were filled")
_COPIES = re.compile(r"\b(?:from|mine)\b")


class _Sheet(NamedTuple):
    """The writes in one dimension, in the order of its part's swaps."""

    writes: list[tuple[Request, Write]]
    part: Part
    packed: bytes
    box: Box


@frozen
class RawEdit:
    _records: Records
    _tally: Tally
    _id: int
    _is_first: bool  # of its call's batches, which are all one edit
    _requests: set[Request]
    _altering: set[Request]  # of those, the ones that change what a block holds
    _sheets: dict[int, _Sheet]  # by the number of its part
    _with_receipts: list[int]  # of those numbers

    @classmethod
    async def stored(
        cls, records: Records, call: RunningCall, known: list[tuple[Change, Area]], writes: list[list[Write]]
    ) -> "RawEdit":
        requests = [change.request for change, _ in known]
        sheets = await trio.to_thread.run_sync(_sheets_of, requests, writes, abandon_on_cancel=True)
        call.check_caller()
        label = f"{known[0][0]}" + (f" and {len(known) - 1} more" if len(known) > 1 else "")
        tally, altering = call.attached(Tally), {change.request for change, area in known if area.alters}
        has_clone = any(area.source or (area.alters and _COPIES.search(area.rest)) for _, area in known)
        if _have_items_left(tally.containers, writes):
            tally.raw_edit, tally.containers = None, {}
        is_first = tally.raw_edit is None
        with records.transaction():
            edit = tally.raw_edit or records.begin(call, label, is_raw=True)
            numbered = {
                records.add(edit, each.part, each.packed, each.box, has_clone=has_clone): each
                for each in sheets
            }
        tally.edit = tally.raw_edit = edit
        with_receipts = (
            [] if call.link.is_sandbox else [n for n in numbered if _ask_for_receipts(numbered[n], edit, n)]
        )
        return cls(records, tally, edit, is_first, set(requests), altering, numbered, with_receipts)

    def settle(self) -> None:
        outcomes = {request: outcome_of(request) for request in self._requests}
        counts = {
            request: 0 if request in self._altering else count_in(outcomes[request]) for request in outcomes
        }
        for sheet in self._sheets.values():
            sheet.part.fates[:] = bytes(
                _fate(write, outcomes[request], counts[request]) for request, write in sheet.writes
            )
        is_void = all(set(sheet.part.fates) == {Fate.MISSED} for sheet in self._sheets.values())
        with contextlib.suppress(ToolkitError), self._records.transaction():  # the journal has logged why
            if is_void and self._is_first:
                self._records.drop(self._id)
                self._tally.edit = self._tally.raw_edit = None
                return
            for number, sheet in self._sheets.items():
                self._records.set_fates(number, sheet.part)
            is_whole = all(outcome.status == Status.RUN for outcome in outcomes.values())
            self._records.end(self._id, sum(counts.values()), is_whole=is_whole)
        for _, (place, (_, new), *_) in self._made():
            if new.data is not None or place in self._tally.containers:
                self._tally.containers[place] = new

    async def read_back(self, call: RunningCall, recovery: Recovery) -> None:
        """Adds what the altered containers hold now. Few commands tell that, and no answer does.

        The flush also keeps a crash from bringing back a chest, for a player to empty before we have seen it.
        """
        for number in self._with_receipts:
            await recovery.discard_receipts(self._id, number)
        altered = {write.place for request, write in self._made() if request in self._altering}
        if altered or any(write.removed for _, write in self._made()):
            call.link.saves.end_rest()  # or a player's next change might pass for ours
            await recovery.flush_for(call)
        if not altered:
            return
        last = {write.place: write.swap for _, write in self._made()}  # a clone may have copied one
        held = {place: swap for place, swap in last.items() if swap.new.data is not None}
        found = await read_blocks(call, held)
        swaps = {
            place: Swap(held[place].old, block)
            for place, block in found.items()
            if is_still(block.state, held[place].new.state) and not _was_foreseen(block, held[place])
        }
        is_whole = self._records.get(self._id).is_whole
        with self._records.transaction():
            for difference in as_differences(swaps.items()):
                fates = bytearray([Fate.DONE]) * len(difference.swaps)
                part = Part(difference.dimension, list(difference.swaps.items()), fates)
                self._records.add(self._id, part, part.packed(), difference.box)
            self._records.end(self._id, len(altered & swaps.keys()), is_whole=is_whole)
        self._tally.containers |= {place: swap.new for place, swap in swaps.items()}

    def _made(self) -> Iterator[tuple[Request, Write]]:
        """The writes that were made, or may have been."""
        for writes, part, *_ in self._sheets.values():
            yield from (each for each, fate in zip(writes, part.fates, strict=True) if fate != Fate.MISSED)

    def last_written(self) -> dict[Place, Block]:
        return {
            write.place: write.swap.new
            for writes, part, *_ in self._sheets.values()
            for (_, write), fate in zip(writes[-MAX_REMEMBERED:], part.fates[-MAX_REMEMBERED:], strict=True)
            if fate == Fate.DONE
        }


def _ask_for_receipts(sheet: _Sheet, edit: int, number: int) -> bool:
    """Returns whether any command needs one."""
    start, is_any = 0, False
    for request, group in itertools.groupby(sheet.writes, key=lambda each: each[0]):
        swaps = [write.swap for _, write in group]
        span = range(start, start := start + len(swaps))
        if any(map(receipts.needs_receipt, swaps)):
            name, slash = ("command", "") if request.op == Op.COMMAND else ("message", "/")
            request.on_done.append(functools.partial(_as_written, dict(request.params)))
            request.params[name] = slash + receipts.with_receipt(request.params[name], edit, number, span)
            is_any = True
    return is_any


def _as_written(params: Json, request: Request) -> None:
    request.params = params
    if request.reply and "detail" in request.reply:
        request.reply["detail"] = params.get("command") or params["message"]


def _was_foreseen(block: Block, swap: Swap) -> bool:
    return block == swap.new or (is_like(block, swap.new) and not is_like(block, swap.old))


def _have_items_left(containers: dict[Place, Block], writes: list[list[Write]]) -> bool:
    """Since the call's last batch. One edit for both would bring them back, though somebody has them."""
    olds = {write.place: write.swap.old for each in reversed(writes) for write in each} if containers else {}
    return any(
        contents(olds[at].data) != contents(block.data) for at, block in containers.items() if at in olds
    )


def _fate(write: Write, outcome: Outcome, count: int) -> Fate:
    if count:
        return Fate.DONE if write.is_sure else Fate.UNSURE
    if write.empties_anyway and _NO_CHANGE.search(" ".join(outcome.output)):
        return Fate.UNSURE
    return Fate.MISSED if outcome.failed or outcome.status == Status.NOT_RUN else Fate.UNSURE


def _sheets_of(requests: list[Request], writes: list[list[Write]]) -> list[_Sheet]:
    by_dimension: defaultdict[str, list[tuple[Request, Write]]] = defaultdict(list)
    for request, its_writes in zip(requests, writes, strict=True):
        for write in its_writes:
            by_dimension[write.place[0]].append((request, write))
    sheets = []
    for dimension, here in by_dimension.items():
        swaps = [(write.place[1], write.swap) for _, write in here]
        part = Part(dimension, swaps, bytearray([Fate.UNSURE]) * len(swaps))
        sheets.append(_Sheet(here, part, part.packed(), Difference(dimension, dict(swaps)).box))
    return sheets
