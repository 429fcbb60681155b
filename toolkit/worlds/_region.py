"""Region files, each of which holds 32 by 32 chunks. The game may be writing them as we read."""

import os
import re
import struct
import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, Generic, NamedTuple, TypeVar

from toolkit.worlds import nbt
from toolkit.worlds._errors import WorldError
from toolkit.worlds.nbt import MAX_BYTES, check_size, unpack

T = TypeVar("T")
ATTEMPTS = 4

_SECTOR = 4096
_EXTERNAL = 128
_NAME = re.compile(r"r\.(-?\d+)\.(-?\d+)\.mca", re.A)
_HEADING = struct.Struct(">IB")


class Record(NamedTuple):
    """One chunk as it is stored."""

    method: int
    packed: bytes
    saved_at: int

    def parse(self) -> dict[str, Any]:
        return nbt.parse(unpack(self.packed, self.method))


class Cache(Generic[T]):
    """Decoded chunks, until their records change."""

    def __init__(self, max_bytes: int) -> None:
        self._room = max_bytes
        self._entries: OrderedDict[Hashable, tuple[int, T, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, stamp: int) -> T | None:
        """What was kept under `key`, provided that it was kept with this stamp."""
        with self._lock:
            if (entry := self._entries.get(key)) is None or entry[0] != stamp:
                return None
            self._entries.move_to_end(key)
            return entry[1]

    def put(self, key: Hashable, stamp: int, value: T, size: int) -> None:
        with self._lock:
            if old := self._entries.pop(key, None):
                self._room += old[2]
            self._entries[key] = stamp, value, size
            self._room -= size
            while self._room < 0:
                self._room += self._entries.popitem(last=False)[1][2]


def read_record(folder: Path, x: int, z: int) -> Record | None:
    """None for a chunk that has never been saved."""
    stem = f"r.{x >> 5}.{z >> 5}"
    try:
        with (folder / f"{stem}.mca").open("rb", buffering=0) as file:
            record = _read_settled(file, 4 * (x % 32 + z % 32 * 32))
    except FileNotFoundError:
        if (folder / f"{stem}.linear").exists():
            raise WorldError("It is in the Linear format, which the Toolkit does not read.") from None
        if (folder / f"{stem}.mcr").exists():
            raise WorldError("It was last saved before 1.2. The Toolkit reads 1.16 and later.") from None
        return None
    except OSError as error:
        raise WorldError(f"Cannot read {stem}.mca: {error.strerror}.") from None
    if record and record.method & _EXTERNAL:
        return Record(record.method - _EXTERNAL, read_file(folder / f"c.{x}.{z}.mcc"), record.saved_at)
    return record


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            check_size(size := os.fstat(file.fileno()).st_size)
            return file.read(min(size, MAX_BYTES))
    except OSError as error:
        raise WorldError(f"Cannot read {path.name}: {error.strerror}.") from None


def regions_in(folder: Path) -> dict[Path, tuple[int, int]]:
    """Each region file, with its x and z."""
    names = ((path, _NAME.fullmatch(path.name)) for path in sorted(folder.glob("r.*.mca")))
    return {path: (int(name[1]), int(name[2])) for path, name in names if name}


def saved_chunks(folder: Path, area: tuple[int, int, int, int] | None) -> Iterator[tuple[int, int]]:
    """Where the folder has a chunk, within the chunks x1, z1 to x2, z2."""
    x1, z1, x2, z2 = area or (-(2**31), -(2**31), 2**31, 2**31)
    for path, (region_x, region_z) in regions_in(folder).items():
        if not (x1 >> 5 <= region_x <= x2 >> 5 and z1 >> 5 <= region_z <= z2 >> 5):
            continue
        try:
            with path.open("rb", buffering=0) as file:
                header = file.read(2 * _SECTOR)
        except OSError as error:
            raise WorldError(f"Cannot read {path.name}: {error.strerror}.") from None
        yield from ((x, z) for x, z in saved_times(path, header) if x1 <= x <= x2 and z1 <= z <= z2)


def saved_times(region: Path, header: bytes) -> dict[tuple[int, int], int]:
    """When each of its chunks was saved, in seconds since 1970."""
    left, top = (int(part) * 32 for part in region.name.split(".")[1:3])
    numbers = struct.unpack(">2048I", header.ljust(2 * _SECTOR, b"\0"))
    return {(left + n % 32, top + n // 32): numbers[1024 + n] for n in range(1024) if numbers[n]}


def _read_settled(file: BinaryIO, place: int) -> Record | None:
    """The game writes a chunk to new sectors and reuses the old, so the entry must outlast the read."""

    def read(at: int, size: int) -> bytes:
        file.seek(at)
        return file.read(size)

    for _ in range(ATTEMPTS):
        if not any(entry := read(place, 4)):
            return None
        sector = int.from_bytes(entry[:3])
        data, saved_at = read(sector * _SECTOR, entry[-1] * _SECTOR), read(_SECTOR + place, 4)
        if read(place, 4) != entry:
            continue
        size, method = _HEADING.unpack(data[:5].ljust(5, b"\0"))
        if sector < 2 or not 0 < size <= len(data) - 4:
            raise WorldError("Its place in the region file is damaged or cut short.")
        return Record(method, data[5 : 4 + size], int.from_bytes(saved_at))
    raise WorldError("The game kept rewriting it. Try again.")
