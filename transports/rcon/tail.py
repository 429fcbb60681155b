"""Reading a log from a remembered place, through rotation and truncation."""

import codecs
import contextlib
import errno
import heapq
import locale
import time
from collections.abc import Iterator
from pathlib import Path

import webencodings
from attrs import evolve, frozen

from toolkit import SetupError

from .log_files import (
    DAMAGED,
    Folder,
    Rolled,
    Slices,
    archive_rank,
    fingerprint,
    head_of,
    look_beside,
    start_of,
)

_STEP = 64 << 10  # few enough events that journalling them holds up no call
_PRINT_BYTES = 1024
_DAY = 86_400


@frozen
class Place:
    """A file is known by its first line and the bytes before the offset, which outlast a new name."""

    offset: int
    fingerprint: str | None  # None takes any file
    modified: int  # nanoseconds
    # Format 1 lacks the rest. The last two say which rolled files lie behind us, and are "" if none does.
    head: str | None = None
    last_archive: str | None = None  # its name
    last_rotated: str | None = None  # its head, since its name keeps changing


@frozen
class Batch:
    lines: list[str]
    end: Place
    day: str | None = None  # from the name of an archive
    is_last: bool = False  # nothing more had been written
    gap: str | None = None  # why lines may be missing here


class Tail:
    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise SetupError(f"rcon.log_encoding: {encoding!r} is unknown. Try 'cp1252' or 'gbk'.") from None
        self._encoding = encoding
        local = codecs.lookup(locale.getencoding()).name
        self._legacy = "cp1252" if local in ("utf-8", "ascii") else local
        self.stop_at: int | None = None  # an offset in the log itself, past which nothing is read
        self._slices = Slices()
        self._current = path  # a server goes on writing to a log that was renamed under it

    def stamp(self) -> object:
        """Changes whenever there may be more to read."""
        found = (path.stat() for path in dict.fromkeys((self.path, self._current)) if path.exists())
        return [(status.st_ino, status.st_size, status.st_mtime_ns) for status in found]

    def size(self) -> int:
        try:
            return self.path.stat().st_size
        except OSError:
            return 0

    def near_end(self, reach: int) -> Place:
        """A place up to `reach` bytes before the end."""
        place = Place(max(0, self.size() - reach) & ~1, None, time.time_ns())
        with contextlib.suppress(OSError):
            return _past_all(place, look_beside(self.path))
        return place

    def read(self, place: Place) -> Batch | None:
        """The next whole lines, if there are any. After an OSError, try again."""
        with contextlib.suppress(FileNotFoundError):
            if place.offset and (batch := self._read(self.path, place)):
                self._current = self.path
                if place.last_archive is None:
                    batch = evolve(batch, end=_past_all(batch.end, look_beside(self.path)))
                return _if_moved(batch, place)
        with contextlib.suppress(FileNotFoundError):
            if place.offset and (batch := _if_moved(self._read(self._current, place), place)):
                return batch
        while True:
            folder, holder = look_beside(self.path), None
            if place.offset and (found := next(self._holders(place, folder), None)):
                holder, batch = found
                self._current = holder.path
                if batch.end.offset > place.offset:
                    return evolve(batch, end=_past(batch.end, holder, folder))
            batch = (
                self._lost(place, folder)
                if place.offset and not holder
                else self._begin(place, holder, folder)
            )
            if look_beside(self.path) == folder:  # or else it was rolled again as we looked
                return batch

    def _holders(self, place: Place, folder: Folder) -> Iterator[tuple[Rolled, Batch]]:
        """The rolled files that the place is in, the likeliest first."""
        rest = [*reversed(folder.archives), *reversed(folder.rotated), *folder.copies]
        for file in dict.fromkeys([*_unread(place, None, folder), *rest]):
            may_hold = place.head or file.modified >= place.modified  # a head rules a file out cheaply
            if may_hold and (batch := self._read(file.path, place)):
                yield file, batch

    def _begin(self, place: Place, finished: Rolled | None, folder: Folder) -> Batch | None:
        """The first lines of the next file."""
        place = _past(place, finished, folder) if finished else place
        start, gap = evolve(place, offset=0, fingerprint=None, head=None), None
        for file in _unread(place, finished, folder):
            if finished and _are_kin(file, finished, folder) and file.leaves_gap_after(finished):
                gap = f"A log between {finished.path.name} and {file.path.name} is missing."
            if not (batch := self._read(file.path, start)):
                gap = f"{file.path.name} is damaged."
            elif batch.end.offset:
                self._current = file.path
                return evolve(batch, end=_past(batch.end, file, folder), gap=gap)
            finished = file
        try:
            batch = _if_moved(self._read(self.path, start), start)
        except FileNotFoundError:
            if not finished:
                raise
            return None
        return batch and evolve(batch, end=_past_all(batch.end, folder), gap=gap)

    def _lost(self, place: Place, folder: Folder) -> Batch:
        """Where to go on from a place that is in no file, without reading any line a second time."""
        status, unread = self.path.stat(), _unread(place, None, folder)
        is_same_log = place.head and place.head == head_of(start_of(self.path))
        if is_same_log or (status.st_mtime_ns < place.modified and not unread):
            end = self._read(self.path, Place(status.st_size, None, 0), reads_on=False)
            gap = f"{self.path.name} was replaced by an earlier copy, so it is followed from its end."
            return Batch([], _past_all(end.end if end else Place(0, None, place.modified), folder), gap=gap)
        start = evolve(place, offset=0, fingerprint=None, head=None)
        if place.last_archive is None:
            start = _past_all(start, folder)
        for file in unread:
            if place.head and place.head == head_of(start_of(file.path)):
                start = _past(start, file, folder)
        return Batch(
            [], start, gap=f"{self.path.name} was emptied or replaced, and no whole copy is beside it."
        )

    def _read(self, path: Path, place: Place, *, reads_on: bool = True) -> Batch | None:
        """None if the place is not in this file."""
        step = _STEP if reads_on else 0
        kept, modified, start = min(place.offset, _PRINT_BYTES), path.stat().st_mtime_ns, start_of(path)
        if place.head not in (None, head := head_of(start)):
            return None
        if path == self.path and self.stop_at is not None:
            step = max(0, min(step, self.stop_at - place.offset))
        try:
            data = self._slices.read(path, place.offset - kept, kept + step)
        except DAMAGED:
            return None
        before, data = data[:kept], data[kept:]
        if len(before) < kept or place.fingerprint not in (None, fingerprint(before)):
            return None
        if path == self.path and start[:2] in (b"[\0", b"\0["):
            raise OSError(errno.EILSEQ, "it is UTF-16 with no BOM, so have it written as UTF-8")
        lines, used = self._split(before, data, webencodings.decode(start[:2], "utf-8")[1].name)
        if not used and len(data) == _STEP:
            used = _STEP
        last = fingerprint((before + data[:used])[-_PRINT_BYTES:])
        end = evolve(place, offset=place.offset + used, fingerprint=last, modified=modified, head=head)
        rank = archive_rank(path.name)
        return Batch(lines, end, rank[0] if rank else None, is_last=path == self.path and len(data) < _STEP)

    def _split(self, before: bytes, data: bytes, encoding: str) -> tuple[list[str], int]:
        """The whole lines, and their size in bytes. Only LF ends one: chat may hold U+2028 and its like."""
        newline = "\n".encode(encoding)
        if encoding != "utf-8":
            *lines, rest = data[: len(data) & ~1].decode(encoding, "replace").split("\n")
            used = (len(data) & ~1) - len(rest.encode(encoding))
        else:
            used = data.rfind(newline) + 1
            lines = [self._decode(line) for line in data[:used].split(newline)[:-1]]
        # A writer that keeps its position in a truncated file leaves NULs before its next line.
        if before and not before.endswith((newline, b"\0\0")):  # the rest of a line that was passed over
            lines = lines[1:]
        return [line.lstrip("\ufeff\0").rstrip("\r") for line in lines], used

    def _decode(self, line: bytes) -> str:
        if not self._encoding:
            with contextlib.suppress(UnicodeDecodeError):
                return line.decode()
        return line.decode(self._encoding or self._legacy, "replace")


def _if_moved(batch: Batch | None, place: Place) -> Batch | None:
    return batch if batch and batch.end.offset > place.offset else None


def _are_kin(one: Rolled, other: Rolled, folder: Folder) -> bool:
    return any(one in files and other in files for files in (folder.archives, folder.rotated))


def _unread(place: Place, finished: Rolled | None, folder: Folder) -> list[Rolled]:
    """The rolled files that come after the place, oldest first."""
    last = archive_rank(place.last_archive or "") or ("", 0)
    archives = [file for file in folder.archives if file.rank > last]
    if finished not in folder.archives:
        earliest = time.strftime("%Y-%m-%d", time.gmtime(max(0, place.modified / 1e9 - 2 * _DAY)))
        is_known = place.last_archive is not None
        archives = [
            f for f in archives if f.rank[0] >= earliest and (is_known or f.modified >= place.modified)
        ]
    rotated: list[Rolled] = []
    if finished in folder.rotated:
        rotated = [file for file in folder.rotated if finished and file.rank > finished.rank]
    elif place.last_rotated is not None:
        for file in reversed(folder.rotated):
            if head_of(start_of(file.path)) == place.last_rotated:
                break
            rotated.insert(0, file)
    return list(heapq.merge(archives, rotated, key=lambda file: file.modified))


def _past(place: Place, file: Rolled, folder: Folder) -> Place:
    if file in folder.rotated:
        return evolve(place, last_rotated=head_of(start_of(file.path)) or place.last_rotated)
    # The game renumbers a day's archives once it has too many, so only a later day outranks this one.
    if file in folder.archives and file.rank[0] >= (place.last_archive or "")[: len(file.rank[0])]:
        return evolve(place, last_archive=file.path.name)
    return place


def _past_all(place: Place, folder: Folder) -> Place:
    heads = (head_of(start_of(file.path)) for file in reversed(folder.rotated))
    newest = folder.archives[-1].path.name if folder.archives else ""
    return evolve(place, last_archive=newest, last_rotated=next(filter(None, heads), ""))
