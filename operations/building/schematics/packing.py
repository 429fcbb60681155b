"""The two ways in which files pack palette indexes."""

from collections.abc import Sequence

import numpy as np

from .model import Grid

_MOST_BYTES = 4  # of one varint; 28 bits are more than any palette needs


def from_varints(signed_bytes: Sequence[int], count: int) -> Grid:
    data = np.array(signed_bytes, np.int8)
    (ends,) = np.nonzero(data >= 0)
    if len(ends) != count or data[-1] < 0:
        raise ValueError(f"it lists {len(ends):,} blocks where its size calls for {count:,}")
    lengths = np.diff(ends, prepend=-1)
    if lengths.max() > _MOST_BYTES:
        raise ValueError("a block's number is too long")
    numbers = data[ends].astype(np.int32)
    for back in range(1, lengths.max()):
        longer = lengths > back
        numbers[longer] = numbers[longer] << 7 | data[ends[longer] - back] & 0x7F
    return numbers


def to_varints(numbers: Grid) -> list[int]:
    """As signed bytes."""
    rests = numbers[:, None] >> np.arange(0, max(1, int(numbers.max()).bit_length()), 7, dtype=np.int32)
    is_written = rests > 0
    is_written[:, 0] = True
    data: list[int] = ((rests & 0x7F) - 0x80 * (rests > 0x7F))[is_written].tolist()
    return data


def from_bits(signed_longs: Sequence[int], count: int, bits: int) -> Grid:
    """Unlike in a chunk, a number may span two longs."""
    if len(signed_longs) * 64 < count * bits:
        raise ValueError(f"it lists fewer than the {count:,} blocks that its size calls for")
    data = np.array(signed_longs, "<i8").view(np.uint8)
    rows = np.unpackbits(data, count=count * bits, bitorder="little").reshape(count, bits)
    numbers = np.zeros(count, np.int32)
    for bit in range(bits):
        numbers |= rows[:, bit].astype(np.int32) << bit
    return numbers
