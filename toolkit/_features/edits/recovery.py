"""Makes the records of edits true after a crash.

A part of an edit is provisional until a save has covered it. The game writes each chunk whole, so a crash
keeps the swaps in a chunk up to some moment and loses the rest. The files show which moment that was.
"""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import trio

from toolkit import ToolkitError
from toolkit._core.calls.call import RunningCall
from toolkit._core.game.connection import GameConnection
from toolkit._features.edits import receipts
from toolkit._features.edits.allowance import Tally
from toolkit._features.edits.records import Fate, Part, Place, Records, Stored, latest_swaps
from toolkit._features.edits.saved_blocks import (
    blocks_at,
    chunk_of,
    is_half_swapped,
    is_like,
    is_marked,
    likeness,
    may_be_looted,
    read_blocks,
)
from toolkit.worlds import Block, SavedWorld

LOOK_EVERY = 60.0
SURELY_SAVED = 600  # seconds from a change to a save of the world. Paper's autosave takes each chunk in turn.
_DOUBT = 2**-20  # it weighs less than any block that tells something

Sent = tuple[Place, Part, int, Fate | None]  # a swap, by its index in its part, and what its receipts suggest


class Recovery:
    def __init__(self, link: GameConnection, records: Records) -> None:
        self._link = link
        self._records = records
        self._turn = trio.Lock()

    async def run(self) -> None:
        """It looks as soon as the game is back, before a player can change the evidence."""
        link = self._link
        while True:
            looked_at = link.connected, link.game_start
            with contextlib.suppress(ToolkitError):  # the next undo will say why
                if link.connected and (world := link.files.world) and self._records.provisional():
                    await self.catch_up()
                    saved_at = await trio.to_thread.run_sync(world.saved_at, abandon_on_cancel=True)
                    self._records.cover_until(saved_at - SURELY_SAVED)
            with trio.move_on_after(LOOK_EVERY):
                while looked_at == (link.connected, link.game_start):
                    await link.changed()

    async def catch_up(self) -> None:
        """It flushes only if some command of an edit was never answered."""
        await self.notice_restart()
        if self._link.connected and self._records.has_unanswered():
            await self.flush()

    async def notice_restart(self) -> None:
        """A game that has started anew has what its files have, so this needs no save."""
        if self._records.from_before_restart():
            async with self._turn:
                await self._hold(self._records.from_before_restart(), has_restarted=True)

    async def flush(self) -> float:
        """Makes the files exact, and every edit that has ended final. Returns how long the game stood."""
        assert self._link.files.world
        await self.notice_restart()
        start, ended = self._link.game_start, set(self._records.provisional())
        seconds = await self._link.saves.flush(self._link.files.world)
        async with self._turn:
            if start == self._link.game_start:
                await self._hold(sorted(ended & {*self._records.provisional()}), has_restarted=False)
        await self.notice_restart()
        return seconds

    async def flush_for(self, call: RunningCall) -> None:
        call.check_caller()
        seconds, tally = await self.flush(), call.attached(Tally)
        tally.flush_seconds = (tally.flush_seconds or 0) + seconds

    async def read_exactly(self, call: RunningCall, places: Iterable[Place]) -> dict[Place, Block]:
        await self.flush_for(call)
        return await read_blocks(call, places)

    async def discard_receipts(self, edit: int, number: int) -> None:
        """Those of a part with an unanswered command stay, for the next flush to read."""
        if not self._records.is_any_unsure([number]):
            await receipts.discard(self._link, edit, number)

    async def _hold(self, numbers: Sequence[int], *, has_restarted: bool) -> None:
        records, world = self._records, self._link.files.world
        if not (world and numbers):
            return
        if not (has_restarted or records.is_any_unsure(numbers)):
            with records.transaction():
                records.cover(numbers, {})
            return
        stored = records.stored(numbers)  # all of them, since later swaps tell of earlier ones
        restarted_at = self._link.game_start / 1e9 if has_restarted else None
        unsure = [] if self._link.is_sandbox else [each for each in stored if each.may_have_receipts]
        ran = {each.number: await receipts.read(self._link, each) for each in unsure}
        fates, lossy = await self._link.files.read("", lambda: _true_fates(world, stored, ran, restarted_at))
        doubted, recounts = {*fates, *records.provisional("NOT is_whole")}, {}
        for edit in {each.edit for each in stored if each.number in doubted}:
            parts = [each._replace(fates=fates.get(each.number, each.fates)) for each in records.parts(edit)]
            recounts[edit] = await trio.to_thread.run_sync(_counted, parts, abandon_on_cancel=True)
        senders = {each.number: each.edit for each in stored}
        with records.transaction():
            records.cover(numbers, fates)
            for edit, (changed, has_rest) in recounts.items():
                records.recount(edit, changed, has_rest=has_rest, has_lost=edit in lossy)
            for each in stored:
                if each.carrier and each.number in fates and senders.get(each.carrier) != each.edit:
                    more = fates[each.number].count(Fate.DONE) - each.fates.count(Fate.DONE)
                    records.count_uncovered(each.edit, more)
        for each in unsure:
            await receipts.discard(self._link, each.edit, each.number)


def _true_fates(
    world: SavedWorld,
    stored: Sequence[Stored],
    ran: Mapping[int, list[receipts.Receipt]],
    restarted_at: float | None,
) -> tuple[dict[int, bytes], set[int]]:
    """The fates of each part whose record was wrong, and the edits that have lost something."""
    parts = {each.number: each.unpacked() for each in stored}
    hints: dict[tuple[int, int], Fate] = {}
    for number, found in ran.items():
        for index, fate in receipts.judge(parts[number], found):
            if restarted_at is None or fate == Fate.DONE:
                parts[number].fates[index] = fate
            elif found:  # the game saves its storage apart from its chunks, so they may be out of date
                hints[number, index] = fate
    by_chunk: defaultdict[tuple[str, int, int], list[Sent]] = defaultdict(list)
    for number, part in ((each.number, parts[each.number]) for each in stored if not each.is_share):
        for index, (position, _) in enumerate(part.swaps):
            if part.fates[index] in (Fate.UNSURE, Fate.DONE):
                place = part.dimension, position
                by_chunk[chunk_of(place)].append((place, part, index, hints.get((number, index))))
    lossy, ended_at = set(), max(each.at for each in stored)
    for (dimension, x, z), sent in by_chunk.items():
        now = blocks_at(world, {place for place, *_ in sent}, must_be_whole=False)
        saved = len(sent)
        if restarted_at is not None:
            written_at = (world.dimension(dimension).chunk(x, z).saved_at or 0) if now else 0
            saved = _count_saved(sent, now, written_at > restarted_at, written_at > ended_at)
        for _, part, index, _ in sent[saved:]:
            part.fates[index] = Fate.NOT_SENT
            lossy.add(id(part))
        lossy.update(map(id, _settle(sent[:saved], now, are_saved=restarted_at is not None)))
    pairs = [(each, parts[each.number]) for each in stored]
    for each, part in pairs:
        if each.is_share and (carrier := parts.get(each.carrier or 0)):
            part.follow(carrier)
            if id(carrier) in lossy and Fate.NOT_SENT in part.fates:
                lossy.add(id(part))
    fates = {each.number: bytes(part.fates) for each, part in pairs if part.fates != each.fates}
    return fates, {each.edit for each, part in pairs if id(part) in lossy}


def _count_saved(sent: Sequence[Sent], now: Mapping[Place, Block], doubts_old: bool, doubts_new: bool) -> int:
    """How many of a chunk's swaps best explain its blocks. One that a player has changed tells nothing.

    The doubts say whether the chunk was written when players could have reached an old container, or a new
    one. If one is gone and no other block tells why, they have its items, so that none comes back twice.
    """
    fits: dict[Place, int] = {}
    score, best, saved = 0.0, 0.0, 0
    for count, (place, part, index, hint) in enumerate(sent, start=1):
        (old, new), block = part.swaps[index][1], now.get(place)
        before = fits[place] if place in fits else likeness(block, old)
        fits[place] = 2 if is_half_swapped(block) and not is_like(block, old) else likeness(block, new)
        may_have_stood = doubts_old or (doubts_new and part.fates[index] == Fate.UNSURE)
        may_have_come = doubts_new and hint != Fate.NOT_SENT
        doubt = (may_have_come and may_be_looted(block, new)) - (may_have_stood and may_be_looted(block, old))
        if (score := score + (doubt * _DOUBT or fits[place] - before)) >= best:
            best, saved = score, count
    return saved


def _settle(sent: Sequence[Sent], now: Mapping[Place, Block], *, are_saved: bool) -> list[Part]:
    """Judges each unanswered swap by what came after it. Returns the parts with a swap that is half made."""
    after, halved = dict(now), []
    for place, part, index, hint in reversed(sent):
        (old, new), block = part.swaps[index][1], after.get(place)
        is_half = (is_half_swapped(block) or is_marked(block)) and not (
            is_like(block, old) or is_like(block, new)
        )
        if is_half or (hint == Fate.HALF and may_be_looted(block, new) and not old.may_hold_items):
            part.fates[index] = Fate.HALF
            halved.append(part)
        elif may_be_looted(block, new) and (are_saved or Fate.DONE in part.fates[index:]):
            part.fates[index] = Fate.DONE
        elif part.fates[index] == Fate.UNSURE and (lead := likeness(block, new) - likeness(block, old)):
            part.fates[index] = Fate.DONE if lead > 0 else Fate.NOT_SENT
        if part.fates[index] != Fate.NOT_SENT:
            after[place] = old
    return halved


def _counted(stored: Sequence[Stored]) -> tuple[int, bool]:
    """How many blocks an edit has changed, and whether any is still to be set."""
    parts = [each.unpacked() for each in stored]
    own = (part for each, part in zip(stored, parts, strict=True) if not each.is_carrier)
    swaps = (pair for part in own for pair in zip(part.swaps, part.fates, strict=True))
    changed = sum(fate == Fate.DONE and old != new for (_, (old, new)), fate in swaps)
    return changed, bool(latest_swaps(parts, Fate.NOT_SENT, Fate.HALF))
