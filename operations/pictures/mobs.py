"""Entities in a picture: each is a box of its size, and each type has a colour and one label."""

import contextlib
import itertools
import math
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from toolkit.gamedata import Box
from toolkit.worlds import Creature, Dimension, WorldError

from .camera import Camera, Point, Vector
from .rays import Floats

MAX_MOBS = 300
_COLOURS = [
    (255, 140, 0),
    (0, 225, 255),
    (255, 235, 0),
    (255, 70, 60),
    (190, 130, 255),
    (150, 255, 120),
    (255, 255, 255),
]
_FACE_LIGHT = np.array([0.8, 1, 0.65])  # by axis
_INSET = 0.02  # so that a mob in a covered block stays under the cover


class Mobs:
    """Those of one picture. Only what is in `box` is drawn, and only where no block is in front of it."""

    def __init__(self, land: Dimension, box: Box, centre: Point, reach: float = math.inf) -> None:
        found: list[Creature] = []
        for at in land.saved_chunks("entities", box):
            with contextlib.suppress(WorldError):
                found += land.creatures(*at)
        least, most = np.add(box[:3], _INSET), np.add(box[3:], 1 - _INSET)
        self._bodies: list[tuple[str, Vector, Vector]] = []
        for each in sorted(found, key=lambda each: math.dist(each.at, centre)):
            if each.body and math.dist(each.at, centre) <= reach and len(self._bodies) < MAX_MOBS:
                low, high = np.maximum(each.body[0], least), np.minimum(each.body[1], most)
                if (low < high).all():
                    self._bodies.append((each.id, low, high))
        self.drawn: dict[str, int] = {}  # how many of each type

    def draw(self, image: Image.Image, camera: Camera, depths: Floats) -> None:
        """`depths` says how far each pixel's block is."""
        depths, owners, shades = depths.copy(), np.full(depths.shape, -1, np.int16), np.ones_like(depths)
        for number, (_, low, high) in enumerate(self._bodies):
            area = _area(camera, low, high)
            distance, axis = _strike(camera, *area, low, high)
            is_seen = distance < depths[area]
            depths[area][is_seen], owners[area][is_seen] = distance[is_seen], number
            shades[area][is_seen] = _FACE_LIGHT[axis[is_seen]]
        shades[(owners != np.roll(owners, 1, 0)) | (owners != np.roll(owners, 1, 1))] = 0.4  # parts a herd
        by_kind = defaultdict(list)
        for number in np.unique(owners[owners >= 0]).tolist():
            by_kind[self._bodies[number][0]].append(number)
        self.drawn = {kind: len(numbers) for kind, numbers in by_kind.items()}
        pixels, labels = np.array(image), []
        for (kind, numbers), colour in zip(by_kind.items(), itertools.cycle(_COLOURS)):
            is_kind = np.isin(owners, numbers)
            pixels[is_kind] = np.outer(shades[is_kind], colour)
            rows, columns = np.nonzero(owners == numbers[0])  # the nearest
            labels.append((kind.rpartition(":")[2], colour, columns.mean(), max(rows.min() - 3, 12)))
        image.paste(Image.fromarray(pixels))
        _write(image, labels)


def _write(image: Image.Image, labels: list[tuple[str, tuple[int, int, int], float, float]]) -> None:
    """Each is moved up until it is clear of the others."""
    pen, font, taken = ImageDraw.Draw(image), ImageFont.load_default(12), list[tuple[float, float]]()
    for text, colour, x, lowest in labels:
        y = lowest
        while y > 25 and any(abs(x - x2) < 60 and abs(y - y2) < 13 for x2, y2 in taken):
            y -= 13
        taken.append((x, y))
        pen.text((x, y), text, colour, font, "ms", stroke_width=2, stroke_fill="#18202c")


def _area(camera: Camera, low: Vector, high: Vector) -> tuple[slice, slice]:
    """The rows and columns that a box may cover."""
    corners = np.array([camera.project(each) for each in itertools.product(*zip(low, high, strict=True))])
    if camera.has_perspective and corners[:, 2].max() <= 0:
        return slice(0, 0), slice(0, 0)
    (left, top), (right, bottom) = np.clip(
        [corners.min(axis=0)[:2], corners.max(axis=0)[:2] + 1], 0, camera.size
    ).astype(int)
    return slice(top, bottom), slice(left, right)


def _strike(
    camera: Camera, rows: slice, columns: slice, low: Vector, high: Vector
) -> tuple[Floats, NDArray[np.intp]]:
    """How far the ray of each of these pixels goes to the box, or infinity, and the axis of that face."""
    row, column = np.mgrid[rows, columns][..., None] + 0.5
    right, down, ahead = camera.axes
    offset = (right * (column - camera.size[0] / 2) + down * (row - camera.size[1] / 2)) / camera.scale
    origin, direction = camera.position + offset, ahead
    if camera.has_perspective:
        origin, direction = (
            camera.position,
            (ahead + offset) / np.linalg.norm(ahead + offset, axis=2, keepdims=True),
        )
    direction = np.where(np.abs(direction) < 1e-9, 1e-9, direction)
    faces = (low - origin) / direction, (high - origin) / direction
    enters, leaves = np.minimum(*faces).max(axis=2), np.maximum(*faces).min(axis=2)
    is_hit = (enters <= leaves) & ((enters > 0) | (not camera.has_perspective))
    return np.where(is_hit, enters, np.inf), np.minimum(*faces).argmax(axis=2)
