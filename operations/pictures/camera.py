"""Between pixels and places, and what is written over a picture: north, coordinates and players."""

import math
from collections.abc import Callable, Iterator, Mapping

import numpy as np
from attrs import frozen
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFont

from .rays import Floats

Point = tuple[float, float, float]
Vector = NDArray[np.float64]

_RAYS_AT_ONCE = 40_000  # bounds the memory, and how long a thread keeps the interpreter
_INK, _HALO, _PLAYER, _NORTH = "#18202c", "#ffffff", "#e0218a", "#d02818"


def axes(yaw: float, pitch: float) -> Vector:
    """Right, down and ahead. As in the game, a yaw of 0 is south and 90 west, and a pitch of 90 is down."""
    turn, tilt = math.radians(yaw), math.radians(pitch)
    ahead = np.array([-math.sin(turn) * math.cos(tilt), -math.sin(tilt), math.cos(turn) * math.cos(tilt)])
    right = np.array([-math.cos(turn), 0, -math.sin(turn)])
    return np.array([right, np.cross(ahead, right), ahead])


@frozen(eq=False)
class Camera:
    """`scale` is pixels to a block: everywhere, or with `has_perspective` at a distance of one block."""

    position: Vector
    axes: Vector
    size: tuple[int, int]
    scale: float
    has_perspective: bool = False

    def project(self, point: ArrayLike) -> tuple[float, float, float]:
        """Its pixel, and how far ahead it is."""
        right, down, ahead = self.axes @ (np.asarray(point) - self.position)
        scale = self.scale / max(ahead, 1e-6) if self.has_perspective else self.scale
        return self.size[0] / 2 + right * scale, self.size[1] / 2 + down * scale, ahead

    def rays(self, corner: ArrayLike) -> Iterator[tuple[slice, Floats, Floats]]:
        """Some pixels at a time, with the origins of their rays, counted from `corner`, and directions."""
        width, height = self.size
        position = (self.position - np.asarray(corner)).astype(np.float32)[:, None]
        right, down, ahead = self.axes.astype(np.float32)[:, :, None]
        for first in range(0, width * height, _RAYS_AT_ONCE):
            pixels = np.arange(first, min(first + _RAYS_AT_ONCE, width * height))
            some = slice(first, first + len(pixels))
            row, column = (each.astype(np.float32) + 0.5 for each in np.divmod(pixels, width))
            offset = (right * (column - width / 2) + down * (row - height / 2)) / np.float32(self.scale)
            if self.has_perspective:
                direction = ahead + offset
                yield (
                    some,
                    position.repeat(len(pixels), axis=1),
                    direction / np.linalg.norm(direction, axis=0),
                )
            else:
                yield some, position + offset, ahead.repeat(len(pixels), axis=1)


class Labels:
    def __init__(self, image: Image.Image, camera: Camera, depths: Floats) -> None:
        self.image, self._camera, self._depths = image, camera, depths
        self._pen = ImageDraw.Draw(image, "RGBA")
        self._font = ImageFont.load_default(13)
        self._tags: list[tuple[float, float, float]] = []  # left, middle and right

    def caption(self, text: str) -> None:
        self._tag(text, 8, self.image.height - 12, "lm", "#18202cc0")

    def crosshair(self) -> None:
        x, y = self.image.width // 2, self.image.height // 2
        for colour, width, arm in ((_INK, 3, 6), (_HALO, 1, 5)):
            self._pen.line((x - arm, y, x + arm, y), colour, width)
            self._pen.line((x, y - arm, x, y + arm), colour, width)

    def compass(self, yaw: float, squash: float = 1) -> None:
        """An arrow to the north, where up is the way that the camera faces."""
        turn = math.radians(yaw)
        north = np.array([math.sin(turn), math.cos(turn) * squash])
        north /= np.linalg.norm(north)
        centre, across = np.array(self.image.size) - 23, north[::-1] * (1, -1)
        self._pen.ellipse((*(centre - 20), *(centre + 20)), "#ffffffd8", _INK)
        arrow = (centre + 4 * north, centre - 16 * north + 6 * across, centre - 16 * north - 6 * across)
        self._pen.polygon([tuple(point) for point in arrow], _NORTH)
        self._pen.text(tuple(centre + 11 * north), "N", _INK, self._font, "mm")

    def ruler(self, axis: str, low: int, high: int, place: Callable[[float], Point], out: ArrayLike) -> None:
        """Ticks at the middle of round-numbered blocks along an edge. `out` points away from the picture."""

        def pixel(value: float) -> np.ndarray:
            return np.array(self._camera.project(place(value))[:2])

        away = np.asarray(out) / max(float(np.linalg.norm(out)), 1e-6)
        room = 30 if axis == "y" else 28 + 8 * len(str(low))
        apart = np.linalg.norm(pixel(low + 1) - pixel(low))
        step = next((step for step in (1, 2, 5, 10, 20, 50, 100) if step * apart >= room), 200)
        for value in range(low + -low % step, high, step):
            start, text = pixel(value + 0.5), f"{axis} {value}"
            half = self._pen.textlength(text, self._font) / 2
            self._pen.line((*start, *(start + 5 * away)), _INK)
            x, y = start + away * (8 + half, 14)
            self._pen.text((max(x, half + 1), y), text, _INK, self._font, "mm")

    def players(self, feet: Mapping[str, Point]) -> None:
        """A figure of a player's size, which is only an outline where blocks hide their head."""
        camera, names = self._camera, []
        for name, (x, y, z) in feet.items():
            column, head, ahead = camera.project((x, y + 1.8, z))
            if (camera.has_perspective and ahead < 0.5) or not self._is_in_view(column, head):
                continue
            far = math.dist((x, y + 1.8, z), camera.position) if camera.has_perspective else ahead
            is_seen = self._depths[int(head), int(column)] > far - 0.5
            half = max(4, 0.3 * camera.scale / (ahead if camera.has_perspective else 1))
            foot = max(camera.project((x, y, z))[1], head + half)
            figure = (column - half, min(head, foot - 2 * half), column + half, foot)
            self._pen.rounded_rectangle(
                figure, half, _PLAYER if is_seen else None, _HALO if is_seen else _PLAYER, 2
            )
            names.append((name[:32], column, max(figure[1] - 11, 9)))
        for name, x, y in names:
            self._tag(name, x, y, "mm", _PLAYER)

    def _is_in_view(self, x: float, y: float) -> bool:
        return 0 <= x < self.image.width and 0 <= y < self.image.height

    def _tag(self, text: str, x: float, y: float, anchor: str, colour: str) -> None:
        """White on a colour, moved up until it is clear of the others or at the top."""
        text = " ".join(text.split())
        left, _, right, _ = self._pen.textbbox((x, y), text, self._font, anchor)
        in_line = [other for x1, other, x2 in self._tags if left - 8 < x2 and right + 8 > x1]
        while y > 27 and any(abs(y - other) < 16 for other in in_line):
            y -= 18
        self._tags.append((left, y, right))
        self._pen.rounded_rectangle((left - 4, y - 8, right + 4, y + 8), 3, colour)
        self._pen.text((x, y), text, _HALO, self._font, anchor)
