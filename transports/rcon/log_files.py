"""The bytes of a log file, packed or not. No file is left open, since Windows could not rename it.

The names of the files that a log is rolled into give their order, since copying changes their times.
"""

import gzip
import hashlib
import re
import zlib
from pathlib import Path

from attrs import frozen

DAMAGED = (EOFError, gzip.BadGzipFile, zlib.error)  # an archive that a crash left unfinished
_HEAD_BYTES = 1024
_ARCHIVE = re.compile(r"(\d{4}-\d\d-\d\d)-(\d+)\.log(?:\.gz)?")
_ROTATED = re.compile(r"(?:\.(\d{1,4})|[-.](\d{4}[-\d]{4,}))(?:\.gz)?")

Rank = tuple[str, int]


def fingerprint(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def start_of(path: Path) -> bytes:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            return file.read(_HEAD_BYTES)
    except DAMAGED:
        return b""


def head_of(start: bytes) -> str | None:
    """The fingerprint of a file's first line, if it has one yet."""
    line, newline, _ = start.partition(b"\n")
    return fingerprint(line) if newline else None


class Slices:
    """Reads parts of files. Going forward through an archive unpacks it only once."""

    _unpacked: gzip.GzipFile
    _start: int  # of `_data`, the latest part unpacked
    _data: bytes

    def __init__(self) -> None:
        self._archive: object = None

    def read(self, path: Path, start: int, size: int) -> bytes:
        if path.suffix != ".gz":
            with path.open("rb") as file:
                file.seek(start)
                return file.read(size)
        status = path.stat()
        archive, known = (path, status.st_size, status.st_mtime_ns), self._archive
        self._archive = None  # a read that fails leaves the unpacking in an unknown state
        if archive != known or start < self._start:
            self._unpacked, self._start, self._data = (
                gzip.GzipFile(fileobj=_Reopened(path), mode="rb"),
                0,
                b"",
            )
        self._data, self._start = self._data[start - self._start :], start
        if not self._data:
            self._unpacked.seek(start)
        self._data += self._unpacked.read(max(0, size - len(self._data)))
        self._archive = archive
        return self._data[:size]


class _Reopened:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._at = 0

    def seek(self, at: int, /) -> None:
        self._at = at

    def read(self, size: int, /) -> bytes:
        with self._path.open("rb") as file:
            file.seek(self._at)
            data = file.read(size)
        self._at += len(data)
        return data


@frozen
class Rolled:
    path: Path
    rank: Rank  # a date, if the name has one, and a number that grows with time
    size: int
    modified: int

    def leaves_gap_after(self, other: "Rolled") -> bool:
        day, number = self.rank
        return number > (other.rank[1] if day == other.rank[0] else 0) + 1


@frozen
class Folder:
    """Each list has the oldest first."""

    archives: list[Rolled]  # the game's own: 2026-03-01-2.log.gz
    rotated: list[Rolled]  # those of logrotate and its like: latest.log.1, latest.log-20260301.gz
    copies: list[Rolled]  # any other that is named after the log: latest.log.bak


def archive_rank(name: str) -> Rank | None:
    found = _ARCHIVE.fullmatch(name)
    return (found[1], int(found[2])) if found else None


def look_beside(log: Path) -> Folder:
    archives, rotated, copies = {}, {}, {}
    # A file is renamed and then packed, so for a moment there are both. The plain one is whole.
    for path in sorted(log.parent.glob("*"), reverse=True):
        if path == log or not path.is_file():
            continue
        if rank := archive_rank(path.name):
            archives[rank] = path
        elif path.name.startswith(log.name) and (end := _ROTATED.fullmatch(path.name, len(log.name))):
            rotated[end[2] or "", -int(end[1] or 0)] = path
        elif path.name.startswith(log.stem):
            copies[path.name, 0] = path
    return Folder(*map(_in_order, (archives, rotated, copies)))


def _in_order(paths: dict[Rank, Path]) -> list[Rolled]:
    found = ((rank, path, path.stat()) for rank, path in sorted(paths.items()))
    return [Rolled(path, rank, status.st_size, status.st_mtime_ns) for rank, path, status in found]
