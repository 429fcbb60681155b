"""The files that a log is rolled into. Their names give their order, since copying changes their times."""

import re
from pathlib import Path

from attrs import frozen

_ARCHIVE = re.compile(r"(\d{4}-\d\d-\d\d)-(\d+)\.log(?:\.gz)?")
_ROTATED = re.compile(r"(?:\.(\d{1,4})|[-.](\d{4}[-\d]{4,}))(?:\.gz)?")

Rank = tuple[str, int]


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
