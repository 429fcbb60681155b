"""Walks many rays through a grid of blocks at once. Vectors are rows of x, y and z, with a column a ray."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .materials import AIR, Materials

Floats = NDArray[np.floating[Any]]  # of 32 bits, which is twice as quick
Ints = NDArray[np.integer[Any]]

AXES = np.arange(3, dtype=np.int8)[:, None]

_LEVELS = 4  # empty cubes of 2, 4, 8 and 16 blocks are crossed in one step


class Hits(NamedTuple):
    """Where each ray first met another substance, or else ended."""

    distance: Floats
    has_ended: NDArray[np.bool_]
    substance: Ints
    state: Ints
    cell: Ints  # in eighths of a block
    axis: Ints  # of the face that it came in by

    def only(self, which: Ints) -> "Hits":
        return Hits._make(np.take(each, which, axis=-1) for each in self)


class Grid:
    """Blocks by y, z and x, as indexes of `materials`, with its own corner at 0, 0, 0."""

    def __init__(self, blocks: Ints, materials: Materials, *, unknown_as_floor: bool) -> None:
        self.materials = materials
        self.size = np.array(blocks.shape)[[2, 0, 1], None]
        self._states = len(materials.cells)
        # Empty space gets states of its own after the palette's, one for each size of empty cube.
        leaps = np.arange(3, 4 + _LEVELS, dtype=np.uint8)[:, None].repeat(512, axis=1) | AIR << 4
        self._cells = np.concatenate([materials.cells, leaps]).ravel()
        self._is_cube = np.append(materials.is_cube, [False] * len(leaps))
        shape = [-(-length // 16) * 16 for length in blocks.shape]
        self._blocks = np.full(shape, self._states, np.min_scalar_type(self._states + _LEVELS))
        renamed = np.where(materials.is_empty, self._states, np.arange(self._states))
        renamed = renamed.astype(self._blocks.dtype)
        for y, layer in enumerate(blocks):  # indexing all at once would take 8 bytes a block
            self._blocks[y, : layer.shape[0], : layer.shape[1]] = renamed.take(layer)
            if unknown_as_floor:
                renamed[materials.is_unknown] = self._states
        self._mark_empty_cubes()

    def _mark_empty_cubes(self) -> None:
        for slab in self._blocks.reshape(-1, 16, *self._blocks.shape[1:]):
            empty = slab == self._states
            for level in range(1, _LEVELS + 1):
                empty = empty[::2] & empty[1::2]
                empty = empty[:, ::2] & empty[:, 1::2]
                empty = empty[:, :, ::2] & empty[:, :, 1::2]
                if not empty.any():
                    break
                size = 1 << level
                rows = empty.repeat(size, axis=2)[:, None, :, None]
                slab.reshape(16 // size, size, -1, size, slab.shape[2])[...] += rows

    def is_cube(self, block: Ints) -> NDArray[np.bool_]:
        """Whether each of these blocks is whole and opaque. Nothing outside the grid is."""
        inside = ((block >= 0) & (block < self.size)).all(axis=0)
        return np.asarray(inside & self._is_cube.take(self._state_at(block)))

    def _state_at(self, block: Ints) -> Ints:
        _, depth, width = self._blocks.shape
        index: Ints = (block[1] * depth + block[2]) * width + block[0]
        return self._blocks.take(index, mode="clip")

    def _look_up(self, cell: Ints) -> tuple[Ints, Ints]:
        state, within = self._state_at(cell >> 3), cell & 7
        index = state.astype(np.int32) << 9 | within[1] << 6 | within[2] << 3 | within[0]
        return state, self._cells.take(index)

    def enter(self, origin: Floats, direction: Floats) -> tuple[Hits, Floats]:
        """Where each ray begins in the grid, coming out of air, and how far along it the grid ends."""
        direction = _never_zero(direction)
        faces = -origin / direction, (self.size.astype(np.float32) - origin) / direction
        near, end = np.minimum(*faces), np.maximum(*faces).min(axis=0)
        start = near.max(axis=0).clip(0)
        cell = ((origin + direction * start) * 8).clip(0, self.size * 8 - 1).astype(np.int32)
        air = np.full(len(start), AIR, np.uint8)
        return Hits(start, start >= end, air, air, cell, _least(-near)), end

    def cast(self, origin: Floats, direction: Floats, last: Hits, end: Floats) -> Hits:
        """Follow rays on from their `last` hits, until each is in another substance or at its `end`."""
        distance, cells, axes = last.distance * 8, last.cell.copy(), last.axis.copy()
        origin, direction = origin * 8, _never_zero(direction)
        live, within, limit = np.arange(len(end)), last.substance, end * 8
        at, cell, axis = distance, cells, axes
        while len(live):
            code = self._look_up(cell)[1]
            goes_on = (code >> 4 == within) & (at < limit)
            if np.count_nonzero(goes_on) < len(live):
                done, kept = np.flatnonzero(~goes_on), np.flatnonzero(goes_on)
                ended = live[done]
                distance[ended], axes[ended], cells[:, ended] = at[done], axis[done], cell.take(done, axis=1)
                live, within, limit, code = live[kept], within[kept], limit[kept], code[kept]
                origin, direction = origin.take(kept, axis=1), direction.take(kept, axis=1)
                cell = cell.take(kept, axis=1)
            at, cell, axis = _step(origin, direction, cell, (code & 15).astype(np.int32))
        state, code = self._look_up(cells)
        return Hits(
            distance / 8, distance >= end * 8, code >> 4, state.clip(0, self._states - 1), cells, axes
        )


def _step(origin: Floats, direction: Floats, cell: Ints, level: Ints) -> tuple[Floats, Ints, Ints]:
    """Out of the cube of `2 ** level` cells that each ray is in: the distance, the next cell and the axis.

    It leaves by one face and never goes back, so rounding can neither trap it nor slip it between two blocks.
    """
    forwards = (direction > 0).astype(np.int32)
    boundary = ((cell >> level) + forwards) << level
    distances = (boundary.astype(np.float32) - origin) / direction
    distance, axis, last = distances.min(axis=0), _least(distances), boundary - forwards
    reached = (origin + direction * distance).astype(np.int32)
    reached = np.minimum(np.maximum(reached, np.minimum(cell, last)), np.maximum(cell, last))
    return distance, reached + (axis == AXES) * (boundary + forwards - 1 - reached), axis


def _least(rows: Floats) -> Ints:
    """As `argmin(axis=0)`, which is several times slower."""
    return np.asarray((rows[0] > np.minimum(rows[1], rows[2])) * (np.int8(1) + (rows[2] < rows[1])))


def _never_zero(direction: Floats) -> Floats:
    return np.where(np.abs(direction) < 1e-7, np.float32(1e-7), direction)
