"""The past as its readers see it. Each read first takes in what the files have gained."""

import contextlib
import math
import time
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from toolkit._base.errors import ToolkitError
from toolkit.gamedata import Box, Position
from toolkit.worlds._errors import MISSHAPEN, WorldError
from toolkit.worlds._past.database import PAUSED, Database
from toolkit.worlds._past.steps import Change, Step
from toolkit.worlds._past.trails import Trails
from toolkit.worlds._past.versions import LIVE, EditsIn, Key, Versions
from toolkit.worlds._region import read_record

if TYPE_CHECKING:
    from toolkit.worlds._chunk import Chunk

MAX_CHUNKS = 1089
MAX_CHANGES = 500_000


class Passage(NamedTuple):
    """What somebody changed in one chunk, at some time after `since`. It was saved at `until`."""

    since: float
    until: float
    changes: Mapping[Position, Change]


class History(NamedTuple):
    passages: list[Passage]  # oldest first
    since: float | None  # from when all of the box is on record. None if the game has saved none of it.
    stale: str | None = None  # why the latest changes may be missing


class Past:
    """Times are Unix seconds. `regions` is the folder of a dimension's region files."""

    def __init__(
        self,
        file: Path,
        clock: Callable[[], float] = time.time,
        edits_in: EditsIn = lambda *_: {},
        *,
        of_players: bool = True,
    ) -> None:
        self.now = clock
        self.database = Database(file)
        self.trails = Trails(self.database, is_kept=of_players)
        self.versions = Versions(self.database, self.trails, edits_in)

    def follow(self, key: Key, regions: Path) -> int | None:
        """Takes in a chunk as the files have it now. Returns its id, if they or the record have it."""
        database = self.database
        with database.transaction():  # or two threads could take in two saves in the wrong order
            select = "SELECT id, saved_at, digest FROM chunks WHERE (dimension, x, z)=(?,?,?)"
            number, saved_at, digest = next(iter(database.run(select, *key)), (None, None, None))
            try:
                record = read_record(regions, key.x, key.z)
                written = (regions / f"r.{key.x >> 5}.{key.z >> 5}.mca").stat().st_mtime
            except (WorldError, OSError):
                record = None
            if not record:
                return number and int(number)
            if digest != (now_digest := zlib.crc32(record.packed)):
                database.check_room()
                select = """SELECT max(seen) FROM versions INDEXED BY versions_by_chunk
                    WHERE chunk=? AND source=?"""
                last = database.value(select, number, LIVE)
                # The header counts whole seconds, and a file that was put back has an older time.
                at = min(record.saved_at + 1, written) if record.saved_at >= abs(saved_at or 1) else math.inf
                at = max(min(at, self.now()), (last or 0) + 0.001)
                number = self.versions.add(key, record, at, at, LIVE)
            # Another save in the same second would leave the header as it is. A minus says to look again.
            stamp = -record.saved_at if record.saved_at >= time.time() - 2 else record.saved_at
            if (stamp, now_digest) != (saved_at, digest):
                database.run("UPDATE chunks SET saved_at=?, digest=? WHERE id=?", stamp, now_digest, number)
            return number and int(number)

    def chunk_at(self, key: Key, regions: Path, moment: float) -> "Chunk | None":
        """None if it is not followed, or was not yet."""
        number = self.versions.id_of(key) and self._as_far_as_able(key, regions)
        return self.versions.at(number, key, moment) if number else None

    def placed(self, key: Key, regions: Path) -> set[Position]:
        """The blocks that appeared while a player was there. A record that cannot be read knows of none."""
        with contextlib.suppress(ToolkitError):
            if self.database.path.exists() and self.versions.id_of(key):
                return self.versions.placed(self._as_far_as_able(key, regions) or 0)
        return set()

    def history(self, dimension: str, regions: Path, box: Box, since: float, until: float) -> History:
        """Without nature. The box is followed from now on."""
        if ((box.x2 >> 4) - (box.x1 >> 4) + 1) * ((box.z2 >> 4) - (box.z1 >> 4) + 1) > MAX_CHUNKS:
            raise ToolkitError("too_large", "The past is read for at most 512 by 512 blocks at a time.")
        passages, starts, room = [], [], MAX_CHANGES
        for key in (Key(dimension, *at) for at in box.chunks()):
            number = self._as_far_as_able(key, regions)
            if not number or (start := self.versions.first_at(number)) is None:
                continue
            starts.append(start)
            for row in self.versions.made(number, since, until):
                step = Step.unpacked(row.step, key.x, key.z)
                changes = {at: each for at, each in step.changes.items() if each.cause and box.holds(at)}
                if (room := room - len(changes)) < 0:
                    advice = "Give a smaller box, or a shorter time."
                    raise ToolkitError("too_large", f"Over {MAX_CHANGES:,} blocks changed there. {advice}")
                if changes and row.until:
                    passages.append(Passage(self.versions.last_sure(row), row.until, changes))
        passages.sort(key=lambda each: each.until)
        return History(passages, max(starts, default=None), None if self.database.has_room() else PAUSED)

    def _as_far_as_able(self, key: Key, regions: Path) -> int | None:
        """What is on record can be read, even if nothing can be added."""
        with contextlib.suppress(*MISSHAPEN):
            if self.database.has_room():
                return self.follow(key, regions)
        return self.versions.id_of(key)
