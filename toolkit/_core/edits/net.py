"""The net under raw commands: zones, the budget, and a record of the blocks that they replace."""

import contextlib
import weakref
from collections.abc import AsyncIterator, Sequence
from typing import cast

import trio

from toolkit._core.edits.author import Author
from toolkit._core.edits.capture import Capture
from toolkit._core.edits.editor import Editor
from toolkit._core.edits.foreseeing import foresee, is_foreseeable
from toolkit._core.edits.raw_edit import RawEdit
from toolkit._core.edits.work import Work
from toolkit._core.game.gate import Change
from toolkit._minecraft.places import Area


class Net:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._capture = Capture()
        self._turns: weakref.WeakValueDictionary[str, trio.Lock] = weakref.WeakValueDictionary()

    def check(self, change: Change) -> None:
        """At the gate, so that a zone also stops what was under way when it was added."""
        author, zones = cast(Author, change.sender), self._editor.zones
        if zones.protected and not author.is_owner and zones.check_areas(change.areas):
            author.confirm_unknown_place()

    def is_busy_for(self, author: Author) -> bool:
        return bool(self._turns) and author.caller.name in self._turns

    @contextlib.asynccontextmanager
    async def under(self, work: Work, changes: Sequence[Change]) -> AsyncIterator[None]:
        """Round the sending of these. It refuses all of them or none."""
        edit = await self._admit(work, changes)
        try:
            yield
        finally:
            if edit:
                edit.settle()
                self._capture.remember(edit.last_written())

    async def _admit(self, work: Work, changes: Sequence[Change]) -> RawEdit | None:
        author, allowance = work.author, self._editor.allowance
        # Reading takes a while, and the caller's later commands must not overtake these.
        async with self._turn_of(author.caller.name):
            areas = await self._checked(changes)
            volume = sum(area.volume for _, area in areas)
            known = [(change, area) for change, area in areas if is_foreseeable(area)]
            allowance.check(author, volume)
            before = await self._capture.blocks(work, [area for _, area in known])
            allowance.spend(author, volume)
            if not before:
                return None
            is_strict = (await work.dialect(asks_game=False)).is_strict
            writes = await trio.to_thread.run_sync(
                foresee, [area for _, area in known], before, is_strict, abandon_on_cancel=True
            )
            return await RawEdit.stored(self._editor.records, author, known, writes) if any(writes) else None

    @contextlib.asynccontextmanager
    async def _turn_of(self, caller: str) -> AsyncIterator[None]:
        """A turn that is free costs no trip through the scheduler, which could change the callers' order."""
        turn = self._turns.setdefault(caller, trio.Lock())
        if turn.locked():
            await turn.acquire()
        else:
            turn.acquire_nowait()
        try:
            yield
        finally:
            turn.release()

    async def _checked(self, changes: Sequence[Change]) -> list[tuple[Change, Area]]:
        areas: list[tuple[Change, Area]] = []
        for count, change in enumerate(changes, 1):
            self.check(change)
            areas += ((change, area) for area in change.areas)
            if count % 256 == 0:
                await trio.lowlevel.checkpoint()
        return areas
