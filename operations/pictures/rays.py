"""Walks many rays through a grid of blocks at once, and finds the colour that each sees.

Vectors are rows of x, y and z, with a column a ray.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .materials import AIR, GLASS, SOLID, WATER, Materials, paint_of

Floats = NDArray[np.floating[Any]]  # of 32 bits, which is twice as quick
Ints = NDArray[np.integer[Any]]

AXES = np.arange(3, dtype=np.int8)[:, None]

_LEVELS = 4  # empty cubes of 2, 4, 8 and 16 blocks are crossed in one step
_LAYERS = 7  # changes of substance that a ray follows: three windows, and what is behind them
_SUN = np.array([[-0.42], [0.85], [0.32]], np.float32)  # high in the south-west
_FACE_LIGHT = np.array([0.8, 0.68, 0.55, 1, 0.64, 0.86], np.float32)  # west, east, down, up, north, south
_WATER = np.array(paint_of("water").top, np.float32)[:, None]
_GRAIN = np.random.default_rng(0).uniform(-1, 1, 4096).astype(np.float32)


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


class Rays(NamedTuple):
    origin: Floats
    direction: Floats
    backdrop: Floats  # what each sees if it meets nothing
    reach: float = np.inf  # where the haze is whole
    pixel: float = 0  # how many blocks a pixel covers, at the origin
    spread: float = 0  # and how many more, for each block of distance


def trace(grid: Grid, rays: Rays, stripes: Floats) -> tuple[Floats, Floats]:
    """Each ray's colour, and how far it went to something opaque. `stripes` shades the unknown."""
    entry, end = grid.enter(rays.origin, rays.direction)
    end = np.minimum(end, np.float32(rays.reach))
    colour, depth = np.zeros_like(rays.direction), np.full_like(end, np.inf)
    light = np.ones_like(end)  # the share of each pixel that is still to be coloured

    def blend(which: Ints, paint: Floats, opacity: Floats, distance: Floats) -> None:
        haze = np.minimum(distance / np.float32(rays.reach), 1) ** 3
        share = light[which] * opacity
        colour[:, which] += share * (paint + (rays.backdrop.take(which, axis=1) - paint) * haze)
        light[which] -= share

    live = np.flatnonzero(entry.distance < end)
    last = entry.only(live)
    for _ in range(_LAYERS):
        origin, direction = rays.origin.take(live, axis=1), rays.direction.take(live, axis=1)
        wet = np.flatnonzero(last.substance == WATER)
        hits = grid.cast(origin, direction, last, end[live])
        dive = (hits.distance - last.distance)[wet]
        blend(live[wet], _WATER * 0.8, 1 - np.exp(-dive / 7), last.distance[wet])

        met = np.flatnonzero(~hits.has_ended & (hits.substance != AIR))
        faces = hits.only(met)
        paint, opacity = _surface(grid, faces, origin.take(met, axis=1), direction.take(met, axis=1), rays)
        unknown = np.flatnonzero(grid.materials.is_unknown.take(faces.state))
        paint[:, unknown] = grid.materials.paints[faces.state[unknown], 0].T * stripes[live[met[unknown]]]
        blend(live[met], paint, opacity, faces.distance)
        depth[live[met]] = np.where(faces.substance == SOLID, faces.distance, np.inf)

        goes_on = np.flatnonzero(~hits.has_ended & (light[live] > 0.02))
        live, last = live[goes_on], hits.only(goes_on)
        if not len(live):
            break
    return colour + light * rays.backdrop, depth


def _surface(grid: Grid, hits: Hits, origin: Floats, direction: Floats, rays: Rays) -> tuple[Floats, Floats]:
    """The colour and the opacity of each face, where it was hit."""
    materials = grid.materials
    on_axis = hits.axis == AXES
    normal = on_axis * np.where(direction < 0, np.int32(1), np.int32(-1))
    point = origin + direction * hits.distance
    inside = (point - (hits.cell >> 3).astype(np.float32)).clip(0, 1)
    pixel = rays.pixel + rays.spread * hits.distance + np.float32(1e-4)
    is_water = hits.substance == WATER

    part = np.where(hits.cell[1] & 7 < 6, 2, normal[1] <= 0)  # of a Paint
    paint = materials.paints.reshape(-1, 3).T.take(hits.state.astype(np.intp) * 3 + part, axis=1)
    x, y, z = hits.cell & 7
    marked = np.flatnonzero(materials.marks[hits.state, y << 6 | z << 3 | x])
    paint[:, marked] = materials.mark_paints[hits.state[marked]].T
    paint[:, is_water] = _WATER

    to_edge = (np.minimum(inside, 1 - inside) + on_axis).min(axis=0)
    edge = (1 - to_edge / np.maximum(pixel, 0.025)).clip(0, 1) * (1.2 - 5 * pixel).clip(0, 1)
    grain = 0.035 * _grain(hits.cell >> 3) + 0.04 * _grain(hits.cell >> 1) * (1.2 - 6 * pixel).clip(0, 1)
    texture = 1 + np.where(is_water, 0.3 * grain, grain - 0.16 * edge)
    face = _FACE_LIGHT.take(hits.axis * 2 + (normal.sum(axis=0) > 0))
    lit = face * _openness(grid, hits, normal, inside) * _sunlight(grid, point, normal)
    paint *= np.where(materials.glows.take(hits.state), 1, lit) * texture

    glancing = (1 - np.abs((direction * on_axis).sum(axis=0))) ** 3
    glass = np.maximum(materials.opacity.take(hits.state), 0.8 * edge)
    opacity = np.where(is_water, 0.5 + 0.35 * glancing, np.where(hits.substance == GLASS, glass, 1))
    return paint, np.where(is_water & (hits.distance == 0), 0, opacity)  # an eye under water


def _grain(cell: Ints) -> Floats:
    mixed: Ints = cell[0] * 7349 ^ cell[1] * 9157 ^ cell[2] * 5923
    return _GRAIN.take((mixed ^ mixed >> 9) & 4095)


def _openness(grid: Grid, hits: Hits, normal: Ints, inside: Floats) -> Floats:
    """Less than 1 in corners, by the three blocks that stand round the nearest corner of the face."""
    front = (hits.cell + normal) >> 3
    towards = np.where(inside > 0.5, np.int32(1), np.int32(-1))
    nearness = np.abs(2 * inside - 1) ** 2
    first, second = ((hits.axis + turn) % 3 == AXES for turn in (1, 2))
    near_first, near_second = (nearness * first).sum(axis=0), (nearness * second).sum(axis=0)
    by_first = near_first * grid.is_cube(front + towards * first)
    by_second = near_second * grid.is_cube(front + towards * second)
    by_corner = near_first * near_second * grid.is_cube(front + towards * (first | second))
    return np.asarray(1 - 0.28 * np.maximum(by_first + by_second - by_first * by_second, by_corner))


def _sunlight(grid: Grid, point: Floats, normal: Ints) -> Floats:
    """Less than 1 where a face that is turned to the sun lies in a shadow."""
    offset = normal.astype(np.float32)
    facing = np.flatnonzero((offset * _SUN).sum(axis=0) > 0)
    origin = (point + 0.01 * offset).take(facing, axis=1)
    direction = _SUN.repeat(len(facing), axis=1)
    hits = grid.cast(origin, direction, *grid.enter(origin, direction))
    is_shaded = ~hits.has_ended & (hits.substance == SOLID) & ~grid.materials.is_unknown.take(hits.state)
    light = np.ones(point.shape[1], np.float32)
    light[facing[is_shaded]] = 0.76
    return light
