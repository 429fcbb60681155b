"""Reading a log from a remembered place, through rotation and truncation. No file is left open."""

import codecs
import contextlib
import gzip
import hashlib
import locale
import re
import time
import zlib
from pathlib import Path

from attrs import frozen

from toolkit import SetupError

_STEP = 256 << 10
_ARCHIVE_STEP = 8 << 20  # each step unpacks the archive from its start
_PRINT_BYTES = 1024
_ARCHIVE = re.compile(r"(\d{4}-\d\d-\d\d)-(\d+)\.log(\.gz)?")
_WIDE = {b"\xff\xfe": "utf-16-le", b"[\0": "utf-16-le", b"\xfe\xff": "utf-16-be", b"\0[": "utf-16-be"}


@frozen
class Place:
    """A file is known by the bytes before the offset, which outlast a new name and compression."""

    offset: int
    fingerprint: str | None  # None takes any file
    modified: int  # nanoseconds; the file is never older, wherever it has gone


@frozen
class Batch:
    lines: list[str]
    end: Place
    day: str | None  # from the name of an archive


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

    def near_end(self, reach: int) -> Place:
        """A place up to `reach` bytes before the end."""
        try:
            size = self.path.stat().st_size
        except OSError:
            size = 0
        return Place(max(0, size - reach) & ~1, None, time.time_ns())

    def read(self, place: Place) -> Batch | None:
        """The next whole lines, if there are any. After an OSError, try again."""
        if place.offset and (batch := self._read(self.path, place)):
            return batch if batch.end.offset > place.offset else None
        has_begun = not place.offset  # there was no log yet, so all that has been rolled since is new
        start = Place(0, None, place.modified)
        for archive in self._archives(place.modified):
            if batch := self._read(archive, start if has_begun else place):
                if batch.end.offset > (0 if has_begun else place.offset):
                    return batch
                has_begun = True
        batch = self._read(self.path, start)
        return batch if batch and batch.end.offset else None

    def _archives(self, since: int) -> list[Path]:
        """Oldest first. The game renames the file and then packs it, so for a moment there are both."""
        found = {}
        for path in sorted(self.path.parent.glob("*.log*"), reverse=True):
            if name := _ARCHIVE.fullmatch(path.name):
                found[name[1], int(name[2])] = path
        dated = sorted((path.stat().st_mtime_ns, key, path) for key, path in found.items())
        return [path for modified, _, path in dated if modified >= since]

    def _read(self, path: Path, place: Place) -> Batch | None:
        """None if the place is not in this file."""
        is_packed = path.suffix == ".gz"
        step = _ARCHIVE_STEP if is_packed else _STEP
        kept = min(place.offset, _PRINT_BYTES)
        try:
            modified = path.stat().st_mtime_ns
            with gzip.open(path) if is_packed else path.open("rb") as file:
                wide = _WIDE.get(file.read(2))
                file.seek(place.offset - kept)
                before = file.read(kept)
                if len(before) < kept or place.fingerprint not in (None, _fingerprint(before)):
                    return None
                data = file.read(step)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            return None  # an archive that a crash left unfinished
        newline = "\n".encode(wide or "ascii")
        # Chat may hold U+2028 and its like, so only LF ends a line.
        if wide:
            *lines, rest = data[: len(data) & ~1].decode(wide, "replace").split("\n")
            used = (len(data) & ~1) - len(rest.encode(wide))
        else:
            used = data.rfind(newline) + 1
            lines = [self._decode(line) for line in data[:used].split(newline)[:-1]]
        if before and not before.endswith(newline):  # the rest of a line that was passed over
            lines = lines[1:]
        if not used and len(data) == step:
            used = step
        end = Place(place.offset + used, _fingerprint((before + data[:used])[-_PRINT_BYTES:]), modified)
        archive = _ARCHIVE.fullmatch(path.name)
        lines = [line.lstrip("\ufeff").rstrip("\r") for line in lines]
        return Batch(lines, end, archive[1] if archive else None)

    def _decode(self, line: bytes) -> str:
        if not self._encoding:
            with contextlib.suppress(UnicodeDecodeError):
                return line.decode()
        return line.decode(self._encoding or self._legacy, "replace")


def _fingerprint(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
