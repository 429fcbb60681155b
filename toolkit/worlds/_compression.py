"""The game's four ways to pack data. None of them may grow past `MAX_BYTES`."""

import struct
import zlib

from toolkit.worlds._errors import WorldError

MAX_BYTES = 32 << 20  # the largest real chunk that we know of has 24 MB
GZIP, ZLIB, PLAIN, LZ4 = 1, 2, 3, 4

_LZ4_HEADER = struct.Struct("<8sBIII")
_LZ4_STORED = 0x10
_LZ4_MAX_PIECES = 4096  # the game's have 64 KiB each


def unpack(data: bytes, method: int) -> bytes:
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
