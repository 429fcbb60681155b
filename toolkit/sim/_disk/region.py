"""Writing a region file in the game's order, which is what a reader has to survive."""

from __future__ import annotations

import os
import struct
import time
from collections.abc import Mapping
from pathlib import Path

from toolkit._base import files

_SECTOR = 4096
_HEADER_SECTORS = 2
_MOST_SECTORS = 255
_ZLIB, _EXTERNAL = 2, 128


def write_chunks(path: Path, chunks: Mapping[tuple[int, int], bytes | None]) -> None:
    """Store each chunk, given as a zlib stream. None deletes one.

    The data goes to free sectors and then the header changes. Only after that can the old sectors be used
    again, and they are. The last sector is left short, since the game pads it only on closing.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    with path.open("r+b", buffering=0) as file:
        header = bytearray(file.read(_HEADER_SECTORS * _SECTOR).ljust(_HEADER_SECTORS * _SECTOR, b"\0"))
        used = bytearray(b"\1" * _HEADER_SECTORS)
        for (entry,) in struct.iter_unpack(">I", header[:_SECTOR]):
            if entry:
                _mark(used, entry >> 8, entry & 255, b"\1")
        is_new = len(used) == _HEADER_SECTORS  # so nobody can be following its header yet
        for (x, z), packed in chunks.items():
            at, outside = 4 * (x % 32 + z % 32 * 32), path.with_name(f"c.{x}.{z}.mcc")
            (old,), entry, is_outside = struct.unpack_from(">I", header, at), 0, False
            if packed is not None:
                if is_outside := len(packed) + 5 > _MOST_SECTORS * _SECTOR:
                    replace_file(outside, packed)
                    packed = b""
                record = struct.pack(">IB", len(packed) + 1, _ZLIB + _EXTERNAL * is_outside) + packed
                count = -(-len(record) // _SECTOR)
                start = (used + bytes(count)).find(bytes(count))
                _mark(used, start, count, b"\1")
                file.seek(start * _SECTOR)
                file.write(record)
                entry = start << 8 | count
            struct.pack_into(">I", header, at, entry)
            struct.pack_into(">I", header, _SECTOR + at, int(time.time()))
            if not is_new:
                file.seek(0)
                file.write(header)
            if old:
                _mark(used, old >> 8, old & 255, b"\0")
                if not is_outside:
                    outside.unlink(missing_ok=True)
        if is_new:
            file.seek(0)
            file.write(header)


def replace_file(path: Path, content: bytes) -> None:
    """All of it or none of it, as the game writes a `.dat` file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    partial.write_bytes(content)
    files.replace_file(partial, path)


def _mark(used: bytearray, start: int, count: int, flag: bytes) -> None:
    used.extend(bytes(max(0, start + count - len(used))))
    used[start : start + count] = flag * count
