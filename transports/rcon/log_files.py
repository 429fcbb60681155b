"""The bytes of a log file, packed or not. No file is left open, since Windows could not rename it."""

import gzip
import hashlib
import zlib
from pathlib import Path

DAMAGED = (EOFError, gzip.BadGzipFile, zlib.error)  # an archive that a crash left unfinished
_HEAD_BYTES = 1024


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
