"""The colour that each ray sees."""

from typing import NamedTuple

import numpy as np

from .colours import paint_of
from .materials import AIR, GLASS, SOLID, WATER
from .rays import AXES, Floats, Grid, Hits, Ints

_LAYERS = 7  # changes of substance that a ray follows: three windows, and what is behind them
_SUN = np.array([[-0.42], [0.85], [0.32]], np.float32)  # high in the south-west
_FACE_LIGHT = np.array([0.8, 0.68, 0.55, 1, 0.64, 0.86], np.float32)  # west, east, down, up, north, south
_WATER = np.array(paint_of("water").top, np.float32)[:, None]
_GRAIN = np.random.default_rng(0).uniform(-1, 1, 4096).astype(np.float32)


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
