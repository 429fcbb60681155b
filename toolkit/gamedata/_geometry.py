"""Positions, boxes and lines among the blocks."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

Position = tuple[int, int, int]  # a plain tuple, since a build makes millions

SIDES = {"north": (0, 0, -1), "east": (1, 0, 0), "south": (0, 0, 1), "west": (-1, 0, 0)}  # clockwise
FACES = {"up": (0, 1, 0), "down": (0, -1, 0)} | SIDES


class Box(NamedTuple):
    """The lowest corner comes first, and both are included."""

    x1: int
    y1: int
    z1: int
    x2: int
    y2: int
    z2: int

    @classmethod
    def of(cls, corners: Iterable[int]) -> "Box":
        """From any two opposite corners, as six numbers."""
        x1, y1, z1, x2, y2, z2 = corners
        return cls(min(x1, x2), min(y1, y2), min(z1, z2), max(x1, x2), max(y1, y2), max(z1, z2))

    @classmethod
    def around(cls, positions: Iterable[Sequence[int]]) -> "Box":
        """The smallest that holds them all. There must be at least one."""
        xs, ys, zs = zip(*positions, strict=True)
        return cls(min(xs), min(ys), min(zs), max(xs), max(ys), max(zs))

    @property
    def size(self) -> tuple[int, int, int]:
        return self.x2 - self.x1 + 1, self.y2 - self.y1 + 1, self.z2 - self.z1 + 1

    @property
    def volume(self) -> int:
        return math.prod(self.size)

    def positions(self) -> Iterator[Position]:
        x1, y1, z1, x2, y2, z2 = self
        return itertools.product(range(x1, x2 + 1), range(y1, y2 + 1), range(z1, z2 + 1))

    def chunks(self) -> Iterator[tuple[int, int]]:
        """The x and z of each that it touches, row by row."""
        xs, zs = range(self.x1 >> 4, (self.x2 >> 4) + 1), range(self.z1 >> 4, (self.z2 >> 4) + 1)
        return ((x, z) for z in zs for x in xs)

    def holds(self, at: Position) -> bool:
        x1, y1, z1, x2, y2, z2 = self
        return x1 <= at[0] <= x2 and y1 <= at[1] <= y2 and z1 <= at[2] <= z2

    def overlaps(self, other: "Box") -> bool:
        return all(self[axis] <= other[axis + 3] and other[axis] <= self[axis + 3] for axis in range(3))

    def grown(self, by: int) -> "Box":
        """On every side."""
        x1, y1, z1, x2, y2, z2 = self
        return Box(x1 - by, y1 - by, z1 - by, x2 + by, y2 + by, z2 + by)

    def union(self, *others: "Box") -> "Box":
        return Box.around(corner for box in (self, *others) for corner in (box[:3], box[3:]))


def neighbours(at: Position, ways: Iterable[Position] = FACES.values()) -> list[Position]:
    x, y, z = at
    return [(x + dx, y + dy, z + dz) for dx, dy, dz in ways]


def ray_enters(
    eye: Sequence[float], direction: Sequence[float], low: Sequence[float], high: Sequence[float]
) -> tuple[float, int] | None:
    """How far a ray goes to the box with these corners, and the axis of the face that it meets."""
    enters, leaves, through = -math.inf, math.inf, 0
    for axis, (start, part) in enumerate(zip(eye, direction, strict=True)):
        if part:
            near, far = sorted(((low[axis] - start) / part, (high[axis] - start) / part))
            enters, through = max((enters, through), (near, axis))
            leaves = min(leaves, far)
        elif not low[axis] <= start <= high[axis]:
            return None
    return (max(enters, 0.0), through) if max(enters, 0) <= leaves + 1e-9 and leaves > 0 else None


def cells_along(eye: Sequence[float], direction: Sequence[float], reach: float) -> Iterator[Position]:
    """The blocks that a straight line crosses, from `eye` on. `direction` has a length of 1."""
    cell = [math.floor(part) for part in eye]
    steps = [1 if part > 0 else -1 for part in direction]
    strides = [abs(1 / part) if part else math.inf for part in direction]
    ahead = [
        (index + (part > 0) - start) / part if part else math.inf
        for index, start, part in zip(cell, eye, direction, strict=True)
    ]
    while True:
        yield cell[0], cell[1], cell[2]
        if (distance := min(ahead)) > reach:
            return
        axis = ahead.index(distance)
        cell[axis] += steps[axis]
        ahead[axis] += strides[axis]
