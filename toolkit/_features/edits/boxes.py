"""Positions as few boxes."""

import itertools
from collections.abc import Collection, Iterator, Sequence

Position = tuple[int, int, int]
Box = tuple[int, ...]

_AXES = ((0, 2, 1), (2, 0, 1), (1, 0, 2), (1, 2, 0))
_FEW = 2000  # up to so many, it is worth trying each order of the axes


def positions_in(box: Sequence[int]) -> Iterator[Position]:
    x1, y1, z1, x2, y2, z2 = box
    return itertools.product(range(x1, x2 + 1), range(y1, y2 + 1), range(z1, z2 + 1))


def merged(positions: Collection[Position], most: int) -> list[Box]:
    """Boxes of at most `most` that hold nothing else. They may overlap."""
    orders = _AXES if 2 < len(positions) <= _FEW else _AXES[:1]
    return min((list(_grown(positions, axes, most)) for axes in orders), key=len)


def _grown(positions: Collection[Position], axes: Sequence[int], most: int) -> Iterator[Box]:
    everything, left = frozenset(positions), set(positions)
    for start in sorted(positions):
        if start not in left:
            continue
        box, volume = [*start, *start], 1
        for axis in axes:
            face, area = box.copy(), volume
            while volume + area <= most:
                face[axis] = face[axis + 3] = box[axis + 3] + 1
                if not everything.issuperset(positions_in(face)):
                    break
                box[axis + 3] += 1
                volume += area
        left.difference_update(positions_in(box))
        yield tuple(box)
