"""NBT, the binary form of the game's data. Values have the types that `toolkit.formats.snbt` gives them."""

import re
import struct
import sys
import zlib
from array import array
from collections.abc import Mapping
from typing import Any

from toolkit._minecraft.snbt import Byte, ByteArray, Float, IntArray, Long, LongArray, Short
from toolkit.worlds._errors import WorldError

# `toolkit.worlds.nbt` promises these names.
__all__ = ["Byte", "ByteArray", "Float", "IntArray", "Long", "LongArray", "Short", "dumps", "loads", "typed"]

MAX_DEPTH = 128
MAX_VALUES = 1_000_000  # one byte can stand for a whole dict, so a limit on bytes would not bound memory

_END, _STRING, _LIST, _COMPOUND = 0, 8, 9, 10
_NUMBERS: dict[int, tuple[struct.Struct, type]] = {
    tag: (struct.Struct(f">{code}"), kind)
    for tag, (code, kind) in enumerate(zip("bhiqfd", (Byte, Short, int, Long, Float, float), strict=True), 1)
}
_ARRAY_CODES = {7: "b", 11: "i", 12: "q"}
_ARRAYS: dict[str, tuple[type, type]] = {"b": (ByteArray, Byte), "i": (IntArray, int), "q": (LongArray, Long)}
_TAGS = {kind: tag for tag, (_, kind) in _NUMBERS.items()} | {
    bool: 1,
    ByteArray: 7,
    IntArray: 11,
    LongArray: 12,
}
_COUNT = struct.Struct(">i")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
MAX_BYTES = 32 << 20  # the largest real chunk that we know of has 24 MB
GZIP, ZLIB, PLAIN, LZ4 = 1, 2, 3, 4

_LZ4_HEADER = struct.Struct("<8sBIII")
_LZ4_STORED = 0x10
_LZ4_MAX_PIECES = 4096  # the game's have 64 KiB each


def loads(data: bytes, *, raw_arrays: bool = False) -> dict[str, Any]:
    """The compound that `data` holds, gzipped or not. Raises WorldError.

    With `raw_arrays`, each array is an `array.array`, however long, until it is given to `typed`.
    """
    compound = parse(unpack(data, GZIP) if data[:2] == b"\x1f\x8b" else data)
    return compound if raw_arrays else typed(compound)


def dumps(compound: Mapping[str, Any], name: str = "") -> bytes:
    """Not compressed. A plain int is an int tag, and a plain float a double."""
    parts = [bytes([_COMPOUND]), _encode(name)]
    _write(compound, _COMPOUND, parts)
    return b"".join(parts)


def parse(data: bytes) -> dict[str, Any]:
    """As `loads`, but each array is left as an `array.array`, which numpy takes without a copy."""
    if data[:1] != bytes([_COMPOUND]):
        raise WorldError("It is not NBT.")
    room = MAX_VALUES

    def read(tag: int, at: int, depth: int) -> tuple[Any, int]:
        nonlocal room
        if (room := room - 1) < 0 or depth > MAX_DEPTH:
            raise _too_much()
        if tag == _COMPOUND:
            compound = {}
            while tag := data[at]:
                start, at = at + 3, at + 3 + (data[at + 1] << 8 | data[at + 2])
                try:
                    key = data[start:at].decode()
                except UnicodeDecodeError:
                    key = _decode(data[start:at])
                compound[key], at = read(tag, at, depth + 1)
            return compound, at + 1
        if tag == _STRING:
            end = at + 2 + (data[at] << 8 | data[at + 1])
            return _decode(data[at + 2 : end]), end
        if tag == _LIST:
            tag, (count,) = data[at], _COUNT.unpack_from(data, at + 1)
            if count > room:
                raise _too_much()
            items, at = [], at + 5
            for _ in range(count):
                item, at = read(tag, at, depth + 1)
                items.append(item[""] if tag == _COMPOUND and len(item) == 1 and "" in item else item)
            return items, at
        if tag in _NUMBERS:
            layout, kind = _NUMBERS[tag]
            return kind(layout.unpack_from(data, at)[0]), at + layout.size
        numbers = array(_ARRAY_CODES[tag])
        end = at + 4 + _COUNT.unpack_from(data, at)[0] * numbers.itemsize
        if not at + 4 <= end <= len(data):
            raise IndexError
        numbers.frombytes(data[at + 4 : end])
        if sys.byteorder == "little":
            numbers.byteswap()
        return numbers, end

    try:
        root: dict[str, Any] = read(_COMPOUND, 3 + (data[1] << 8 | data[2]), 0)[0]
    except (LookupError, struct.error, UnicodeDecodeError):
        raise WorldError("Its NBT is damaged or cut short.") from None
    return root


def typed(parsed: Any) -> Any:
    """Part of what `parse` gave, with its arrays made into lists of their own types."""
    room = 4 * MAX_VALUES

    def convert(value: Any) -> Any:
        nonlocal room
        if isinstance(value, array):
            if (room := room - len(value)) < 0:
                raise _too_much()
            kind, item_kind = _ARRAYS[value.typecode]
            return kind(map(_BYTES.__getitem__ if item_kind is Byte else item_kind, value))
        if isinstance(value, dict):
            for key, item in value.items():
                value[key] = convert(item)
        elif isinstance(value, list):
            value[:] = map(convert, value)
        return value

    return convert(parsed)


_BYTES = {number: Byte(number) for number in range(-128, 128)}


def _too_much() -> WorldError:
    return WorldError(f"Its NBT has more than {MAX_VALUES:,} values, or more than {MAX_DEPTH} levels.")


def _decode(text: bytes) -> str:
    """Java's UTF-8 differs in NUL and in characters past U+FFFF. Half of one, which JSON refuses, is lost."""
    try:
        return text.decode()
    except UnicodeDecodeError:
        halves = text.replace(b"\xc0\x80", b"\0").decode("utf-8", "surrogatepass")
        return halves.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _encode(text: str) -> bytes:
    def halves(match: re.Match[str]) -> str:
        return "".join(map(chr, struct.unpack(">2H", match[0].encode("utf-16-be"))))

    data = _ASTRAL.sub(halves, text).encode("utf-8", "surrogatepass").replace(b"\0", b"\xc0\x80")
    if len(data) > 0xFFFF:
        raise ValueError("NBT cannot hold a string of more than 65,535 bytes.")
    return len(data).to_bytes(2) + data


def _tag_of(value: Any) -> int:
    if tag := _TAGS.get(type(value)):
        return tag
    for tag, kinds in ((_STRING, str), (_COMPOUND, Mapping), (_LIST, list | tuple)):
        if isinstance(value, kinds):
            return tag
    raise ValueError(f"NBT cannot hold a {type(value).__name__}.")


def _write(value: Any, tag: int, parts: list[bytes]) -> None:
    if tag == _COMPOUND:
        for key, item in value.items():
            parts += bytes([item_tag := _tag_of(item)]), _encode(key)
            _write(item, item_tag, parts)
        parts.append(bytes([_END]))
    elif tag == _LIST:
        tags = set(map(_tag_of, value)) or {_END}
        item_tag = tags.pop() if len(tags) == 1 else _COMPOUND
        parts += bytes([item_tag]), _COUNT.pack(len(value))
        for item in value:
            # From 1.21.5 a list may be mixed. Each odd item is then put in a compound, under an empty key.
            is_odd = item_tag == _COMPOUND and (not isinstance(item, Mapping) or item.keys() == {""})
            _write({"": item} if is_odd else item, item_tag, parts)
    elif tag == _STRING:
        parts.append(_encode(value))
    else:
        try:
            if tag in _NUMBERS:
                parts.append(_NUMBERS[tag][0].pack(value))
            else:
                parts.append(struct.pack(f">i{len(value)}{_ARRAY_CODES[tag]}", len(value), *value))
        except (struct.error, OverflowError) as error:
            raise ValueError(
                f"A number does not fit its NBT type, {type(value).__name__} ({error})."
            ) from None


def unpack(data: bytes, method: int) -> bytes:
    """The game has four ways to pack data. None of them may grow past `MAX_BYTES`."""
    if method == PLAIN:
        return data
    if method == LZ4:
        return _unpack_lz4(data)
    if method not in (GZIP, ZLIB):
        raise WorldError(f"It is packed by method {method}, which is not one of the unmodified game's.")
    stream = zlib.decompressobj(31 if method == GZIP else 15)
    try:
        unpacked = stream.decompress(data, MAX_BYTES + 1)
    except zlib.error as error:
        raise WorldError(f"Its packed data is damaged ({error}).") from None
    check_size(len(unpacked))
    if not stream.eof:
        raise WorldError("Its packed data is cut short.")
    return unpacked


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise WorldError(f"It holds more than {MAX_BYTES >> 20} MiB.")


def _unpack_lz4(data: bytes) -> bytes:
    """This is lz4-java's stream of pieces, not an LZ4 frame. An empty piece ends it."""
    import lz4.block

    unpacked, at = bytearray(), 0
    try:
        for _ in range(_LZ4_MAX_PIECES):
            magic, token, packed_size, size, _checksum = _LZ4_HEADER.unpack_from(data, at)
            if magic != b"LZ4Block":
                break
            if not size:
                return bytes(unpacked)
            check_size(len(unpacked) + size)
            at += _LZ4_HEADER.size + packed_size
            piece = data[at - packed_size : at]
            unpacked += piece if token & _LZ4_STORED else lz4.block.decompress(piece, size)
    except (struct.error, lz4.block.LZ4BlockError):
        pass
    raise WorldError("Its LZ4 data is damaged.")
