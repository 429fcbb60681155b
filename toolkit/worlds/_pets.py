"""Which chunks hold what a player owns. Parsing every entity of a world would take minutes."""

import contextlib
import functools
import re
from collections.abc import Iterator
from pathlib import Path
from uuid import UUID

from toolkit.worlds._errors import WorldError
from toolkit.worlds._region import read_record, saved_times
from toolkit.worlds.nbt import unpack

_OWNER = re.compile(rb"\x0b\x00\x05Owner\x00\x00\x00\x04(.{16})", re.S)  # an array of four ints


def owned_chunks(folder: Path, owner: str) -> Iterator[list[tuple[int, int]]]:
    """One list for each file of entities, so that a search can stop between two."""
    for path in sorted(folder.glob("r.*.mca")):
        with contextlib.suppress(OSError, ValueError):
            yield _owners(path, path.stat().st_mtime_ns).get(UUID(owner).bytes, [])


@functools.lru_cache(16_384)
def _owners(path: Path, _written_at: int) -> dict[bytes, list[tuple[int, int]]]:
    found: dict[bytes, list[tuple[int, int]]] = {}
    with path.open("rb") as file:
        header = file.read(4096)
    for x, z in saved_times(path, header):
        with contextlib.suppress(WorldError):
            if record := read_record(path.parent, x, z):
                for owner in set(_OWNER.findall(unpack(record.packed, record.method))):
                    found.setdefault(owner, []).append((x, z))
    return found
