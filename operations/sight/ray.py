"""Follows a line of sight through the blocks."""

import math

from attrs import frozen

from toolkit.gamedata import Position, shape_of

from .viewpoint import Vector

_FACES = (("east", "west"), ("up", "down"), ("south", "north"))  # by axis, then by whether the ray ascends it


@frozen
class Hit:
    position: Position
    distance: float
    face: str


def strike(eye: Vector, direction: Vector, cell: Position, state: str) -> Hit | None:
    """Where the ray meets the block in this cell. It may pass over a slab, or beside a fence's post."""
    nearest = None
    for box in shape_of(state):
        enters, leaves, through = -math.inf, math.inf, 0
        for axis, (start, part) in enumerate(zip(eye, direction, strict=True)):
            low, high = cell[axis] + box[axis] / 8 - start, cell[axis] + box[axis + 3] / 8 - start
            if part:
                near, far = sorted((low / part, high / part))
                enters, through = max((enters, through), (near, axis))
                leaves = min(leaves, far)
            elif not low <= 0 <= high:
                leaves = -math.inf
        if max(enters, 0) <= leaves + 1e-9 and leaves > 0 and (nearest is None or enters < nearest.distance):
            nearest = Hit(cell, max(enters, 0.0), _FACES[through][direction[through] > 0])
    return nearest
