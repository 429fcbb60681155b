"""One batch of raw commands in the journal: stored before it is sent, and settled by the game's answers."""

import contextlib
import re
from collections import defaultdict
from typing import NamedTuple

import trio
from attrs import frozen

from toolkit._base.errors import ToolkitError
from toolkit._core.edits.author import Author, Tally
from toolkit._core.edits.capture import MAX_REMEMBERED
from toolkit._core.edits.foreseeing import Write
from toolkit._core.edits.records import Fate, Part, Records
from toolkit._core.edits.sending import count_in
from toolkit._core.edits.work import Place
from toolkit._core.game.batch import outcome_of
from toolkit._core.game.gate import Change
from toolkit._interfaces.game import Outcome, Status
from toolkit._interfaces.request import Request
from toolkit._minecraft.places import Area
from toolkit.worlds import Block, Difference

_NO_CHANGE = re.compile("Could not set the block|No blocks were filled")


class _Sheet(NamedTuple):
    """The writes in one dimension, in the order of its part's swaps."""

    writes: list[tuple[Request, Write]]
    part: Part
    packed: bytes
    box: tuple[int, ...]


@frozen
class RawEdit:
    _records: Records
    _tally: Tally
    _id: int
    _is_first: bool  # of its call's batches, which are all one edit
    _requests: set[Request]
    _sheets: dict[int, _Sheet]  # by the number of its part

    @classmethod
    async def stored(
        cls, records: Records, author: Author, known: list[tuple[Change, Area]], writes: list[list[Write]]
    ) -> "RawEdit":
        requests = [change.request for change, _ in known]
        sheets = await trio.to_thread.run_sync(_sheets_of, requests, writes, abandon_on_cancel=True)
        author.check_caller()
        label = f"{known[0][0]}" + (f" and {len(known) - 1} more" if len(known) > 1 else "")
        has_clone, tally = any(area.source for _, area in known), author.tally
        is_first = tally.raw_edit is None
        with records.transaction():
            edit = tally.raw_edit or records.begin(author, label, is_raw=True)
            numbered = {
                records.add(edit, each.part, each.packed, each.box, has_clone=has_clone): each
                for each in sheets
            }
        tally.edit = tally.raw_edit = edit
        return cls(records, tally, edit, is_first, set(requests), numbered)

    def settle(self) -> None:
        outcomes = {request: outcome_of(request) for request in self._requests}
        counts = {request: count_in(outcome) for request, outcome in outcomes.items()}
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

    def last_written(self) -> dict[Place, Block]:
        return {
            write.place: write.swap.new
            for writes, part, *_ in self._sheets.values()
            for (_, write), fate in zip(writes[-MAX_REMEMBERED:], part.fates[-MAX_REMEMBERED:], strict=True)
            if fate == Fate.DONE
        }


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
