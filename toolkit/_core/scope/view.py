"""What can be seen from where a player stands. Nothing here asks the game."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from attrs import frozen

from toolkit._base.values import Json
from toolkit._interfaces.plugin import Scope
from toolkit._minecraft.glances import Place
from toolkit._minecraft.places import Point
from toolkit.gamedata import Kind, Position, cells_along, kind_of

if TYPE_CHECKING:  # it imports numpy
    from toolkit.worlds import Dimension

EYE_HEIGHT = 1.62
THIN_ROOF = 4  # so much natural ground overhead is a roof or a ledge, and buries nothing


@frozen
class Viewer:
    dimension: str
    position: tuple[float, float, float]  # of the feet
    gaze: tuple[float, float, float] | None = None

    @classmethod
    def of(cls, record: Json | None) -> Viewer | None:
        """From a context or a player's record, if that gives a place."""
        if not (record and (position := position_of(record)) and "dimension" in record):
            return None
        if not ("yaw" in record and "pitch" in record):
            return cls(record["dimension"], position)
        yaw, pitch = math.radians(record["yaw"]), math.radians(record["pitch"])
        gaze = -math.sin(yaw) * math.cos(pitch), -math.sin(pitch), math.cos(yaw) * math.cos(pitch)
        return cls(record["dimension"], position, gaze)

    @property
    def eye(self) -> tuple[float, float, float]:
        x, y, z = self.position
        return x, y + EYE_HEIGHT, z

    def reaches(self, place: Place) -> bool:
        x, _, z = self.position
        return self._is_within(place, Scope.REACH, lambda at: math.hypot(at[0] - x, at[2] - z))

    def is_near(self, place: Place) -> bool:
        return self._is_within(place, Scope.NEAR, lambda at: math.dist(at, self.position))

    def looked_at(self, land: Dimension) -> Position | None:
        """The first block along the gaze that cannot be seen through."""
        if self.gaze is None or land.name != self.dimension:
            return None
        return next(_obstacles(land, self.eye, self.gaze, Scope.REACH), None)

    def has_line_to(self, land: Dimension, feet: Point) -> bool:
        """Whether nothing stands between the eye and the head or the legs of someone there."""
        for height in (EYE_HEIGHT, 0.5):
            dx, dy, dz = feet[0] - self.eye[0], feet[1] + height - self.eye[1], feet[2] - self.eye[2]
            length = math.hypot(dx, dy, dz) or 1
            if not any(_obstacles(land, self.eye, (dx / length, dy / length, dz / length), length)):
                return True
        return False

    def _is_within(self, place: Place, limit: float, distance: Callable[[Point], float]) -> bool:
        corners = itertools.product(*({min(axis), max(axis)} for axis in zip(*place.points, strict=True)))
        return place.dimension == self.dimension and max(map(distance, corners)) + place.slack <= limit


def position_of(record: Json) -> tuple[float, float, float] | None:
    x, y, z = position = [record.get(axis) for axis in "xyz"]
    is_known = all(isinstance(part, int | float) and math.isfinite(part) for part in position)
    return (x, y, z) if is_known else None  # type: ignore[return-value]


def spot(dimension: str, cell: Point) -> Place:
    """The middle of a block."""
    return Place(dimension, (tuple(math.floor(part) + 0.5 for part in cell),))


def is_buried(land: Dimension, cell: Point, *, is_near: bool) -> bool:
    """Under ground. Near a player, the open space of a cave or a cellar and what they put there is not."""
    x, y, z = map(math.floor, cell)
    chunk = land.chunk(x >> 4, z >> 4)
    if not chunk.known or (is_near and kind_of(chunk.state(x, y, z)) is not Kind.NATURAL):
        return not chunk.known
    above = range(max(y + 1, chunk.min_y), chunk.min_y + len(chunk.ids))
    return sum(kind_of(chunk.state(x, height, z)) is Kind.NATURAL for height in above) >= THIN_ROOF


def _obstacles(
    land: Dimension, eye: tuple[float, float, float], direction: tuple[float, float, float], reach: float
) -> Iterator[Position]:
    cells = cells_along(eye, direction, reach)
    for (x, z), crossed in itertools.groupby(cells, lambda cell: (cell[0] >> 4, cell[2] >> 4)):
        chunk = land.chunk(x, z)
        for cell in crossed:
            state = chunk.state(*cell)
            if kind_of(state) not in (Kind.AIR, Kind.PLANT) and not _is_clear(state):
                yield cell


def _is_clear(state: str) -> bool:
    return state.startswith("minecraft:water") or ("glass" in state and "tinted" not in state)
