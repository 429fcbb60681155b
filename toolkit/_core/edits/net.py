"""The net under raw commands: zones, the budget, and a record of the blocks that they replace."""

import contextlib
import itertools
import weakref
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import cast

import trio

from toolkit._base.errors import ToolkitError
from toolkit._core.edits.author import Author
from toolkit._core.edits.commands import checked_state
from toolkit._core.edits.editor import Editor
from toolkit._core.edits.foreseeing import Write, foresee, is_foreseeable, places_of
from toolkit._core.edits.records import Fate, Part
from toolkit._core.edits.sending import count_in
from toolkit._core.edits.work import Place, Work
from toolkit._core.game.batch import outcome_of
from toolkit._core.game.gate import Change
from toolkit._interfaces.game import Status
from toolkit._interfaces.request import Request
from toolkit._minecraft.places import Area
from toolkit.worlds import Block, Difference

MAX_REMEMBERED = 4096
_TESTS_IN_A_COMMAND = 1300  # bytes

Settle = Callable[[], None]
_Sent = tuple[Request, Write]


class Net:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._turns: weakref.WeakValueDictionary[str, trio.Lock] = weakref.WeakValueDictionary()
        self._written: dict[Place, Block] = {}  # lately and by us, so perhaps not in the files yet

    def check(self, change: Change) -> None:
        """At the gate, so that a zone also stops what was under way when it was added."""
        author, zones = cast(Author, change.sender), self._editor.zones
        if zones.protected and not author.is_owner:
            for area in change.areas:
                zones.check_area(area)
                if zones.is_in_doubt(area):
                    author.confirm_unknown_place()

    @contextlib.asynccontextmanager
    async def under(self, work: Work, changes: Sequence[Change]) -> AsyncIterator[None]:
        """Round the sending of these. It refuses all of them or none."""
        settle = await self._admit(work, changes)
        try:
            yield
        finally:
            if settle:
                settle()

    async def _admit(self, work: Work, changes: Sequence[Change]) -> Settle | None:
        author = work.author
        for change in changes:
            self.check(change)
        areas = [(change, area) for change in changes for area in change.areas]
        can_read = work.link.files.world and not work.link.saves.is_refused
        known = [(change, area) for change, area in areas if can_read and is_foreseeable(area)]
        volume = sum(area.volume for _, area in areas)
        if not (known or author.caller.name in self._turns):
            if volume:
                self._editor.allowance.spend(author, volume)
            return None
        self._editor.allowance.check(author, volume)
        # Reading takes a while, and the caller's later commands must not overtake these.
        async with self._turns.setdefault(author.caller.name, trio.Lock()):
            writes = await self._foresee(work, [area for _, area in known]) if known else []
            self._editor.allowance.spend(author, volume)
            return await self._store(author, known, writes) if any(writes) else None

    async def _foresee(self, work: Work, areas: list[Area]) -> list[list[Write]]:
        places = {place for area in areas for place in places_of(area)}
        before = await self._confirmed(work, places) if len(places) <= work.link.saves.flush_cost else None
        if before is None:
            try:
                before = await work.read_exactly(places)
            except ToolkitError:
                if work.link.saves.is_refused:  # as we have only now learnt
                    return []
                raise
            self._written.clear()
        return await trio.to_thread.run_sync(foresee, areas, before, abandon_on_cancel=True)

    async def _confirmed(self, work: Work, places: set[Place]) -> dict[Place, Block] | None:
        """Our guess of these blocks, if the game says that it is right and none has a block entity."""
        ours = {place: self._written[place] for place in places if place in self._written}
        guess = await work.read(places) | ours
        if len(guess) < len(places) or any(block.data is not None for block in guess.values()):
            return None
        expected = dict.fromkeys(_tests(guess), "Test passed")
        for dimension, at in {block.state: place for place, block in ours.items()}.values():
            expected["execute in {} run data get block {} {} {}".format(dimension, *at)] = (
                "not a block entity"
            )
        outcomes = await work.game.batch(expected).run()
        return guess if all(expected[each.command] in "".join(each.output) for each in outcomes) else None

    async def _store(
        self, author: Author, known: list[tuple[Change, Area]], writes: list[list[Write]]
    ) -> Settle:
        sent = [
            (change.request, write) for (change, _), some in zip(known, writes, strict=True) for write in some
        ]
        records, tally = self._editor.records, author.tally
        prepared = await trio.to_thread.run_sync(_parts_of, sent, abandon_on_cancel=True)
        author.check_caller()
        label = f"{known[0][0]}" + (f" and {len(known) - 1} more" if len(known) > 1 else "")
        has_clone = any(area.source for _, area in known)
        is_new = tally.raw_edit is None
        with records.transaction():
            edit = tally.raw_edit or records.begin(author, label, is_raw=True)
            numbers = [
                records.add(edit, part, packed, box, has_clone=has_clone) for part, packed, box, _ in prepared
            ]
        tally.edit = tally.raw_edit = edit

        def settle() -> None:
            outcomes = {change.request: outcome_of(change.request) for change, _ in known}
            counts = {request: count_in(outcome) for request, outcome in outcomes.items()}
            for part, _, _, some in prepared:
                for index, (request, write) in enumerate(some):
                    if outcomes[request].status == Status.NOT_RUN or outcomes[request].failed:
                        part.fates[index] = Fate.MISSED
                    elif counts[request] and write.is_sure:
                        part.fates[index] = Fate.DONE
            self._remember(
                {write.place: write.swap.new for request, write in sent[-MAX_REMEMBERED:] if counts[request]}
            )
            with contextlib.suppress(ToolkitError), records.transaction():  # the journal has logged why
                if is_new and all(set(part.fates) == {Fate.MISSED} for part, *_ in prepared):
                    records.drop(edit)
                    tally.edit = tally.raw_edit = None
                    return
                for number, (part, *_) in zip(numbers, prepared, strict=True):
                    records.set_fates(number, part)
                is_whole = all(outcome.status == Status.RUN for outcome in outcomes.values())
                records.end(edit, sum(counts.values()), is_whole=is_whole)

        return settle

    def _remember(self, blocks: Mapping[Place, Block]) -> None:
        if len(self._written) > MAX_REMEMBERED:
            self._written.clear()
        self._written |= blocks


def _parts_of(sent: list[_Sent]) -> list[tuple[Part, bytes, tuple[int, ...], list[_Sent]]]:
    def dimension_of(each: _Sent) -> str:
        return each[1].place[0]

    prepared = []
    for dimension, group in itertools.groupby(sorted(sent, key=dimension_of), dimension_of):
        some = list(group)
        swaps = [(write.place[1], write.swap) for _, write in some]
        part = Part(dimension, swaps, bytearray([Fate.UNSURE]) * len(swaps))
        prepared.append((part, part.packed(), Difference(dimension, dict(swaps)).box, some))
    return prepared


def _tests(blocks: Mapping[Place, Block]) -> list[str]:
    commands: list[str] = []
    for (dimension, (x, y, z)), block in sorted(blocks.items()):
        head, test = f"execute in {dimension}", f" if block {x} {y} {z} {checked_state(block.state)}"
        if not (
            commands
            and commands[-1].startswith(head + " ")
            and len(commands[-1] + test) <= _TESTS_IN_A_COMMAND
        ):
            commands.append(head)
        commands[-1] += test
    return commands
