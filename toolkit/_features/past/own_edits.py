"""Which of a chunk's changes were the Toolkit's own edits."""

import functools
from collections import defaultdict

import trio

from toolkit._core.storage.journal import Journal
from toolkit._features.edits.records import Fate, Records, Stored
from toolkit.gamedata import Box, Position
from toolkit.worlds._past.steps import Ours
from toolkit.worlds._past.versions import Key

_SLACK = 60  # seconds. The game copies a chunk some time before it writes it.
_SENT = (Fate.UNSURE, Fate.DONE, Fate.HALF)


class OwnEdits:
    def __init__(self, journal: Journal, records: Records) -> None:
        self._journal = journal
        self._records = records
        self._token = trio.lowlevel.current_trio_token()
        self.by_chunk = functools.lru_cache(64)(_by_chunk)  # one edit spans many chunks

    def __call__(self, key: Key, since: float, until: float) -> Ours:
        """For a thread. The journal is read on the event loop."""
        parts = trio.from_thread.run_sync(self._parts, key, since, until, trio_token=self._token)
        return {at: (state, part.edit) for part in parts for at, state in self.by_chunk(part).get(key, ())}

    def _parts(self, key: Key, since: float, until: float) -> list[Stored]:
        column = Box(key.x * 16, -4096, key.z * 16, key.x * 16 + 15, 4096, key.z * 16 + 15)
        select = """SELECT DISTINCT edit FROM edit_fates CROSS JOIN edit_parts ON part=edit_parts.id
            JOIN edits ON edit=edits.id WHERE edit_fates.at>=? AND edits.at<=?"""
        edits = (self._records.get(edit) for (edit,) in self._journal.read(select, since - _SLACK, until + 1))
        return self._records.parts(*(each.id for each in edits if each.box and each.box.overlaps(column)))


def _by_chunk(stored: Stored) -> dict[Key, list[tuple[Position, str]]]:
    part, chunks = stored.unpacked(), defaultdict(list)
    for (at, swap), fate in zip(part.swaps, part.fates, strict=True):
        if fate in _SENT:
            chunks[Key(part.dimension, at[0] >> 4, at[2] >> 4)].append((at, swap.new.state))
    return chunks
