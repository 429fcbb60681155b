"""Between pixels and places."""

import math
from collections.abc import Iterator

import numpy as np
from attrs import frozen
from numpy.typing import ArrayLike, NDArray

from .rays import Floats

Point = tuple[float, float, float]
Vector = NDArray[np.float64]

_RAYS_AT_ONCE = 40_000  # bounds the memory, and how long a thread keeps the interpreter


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
