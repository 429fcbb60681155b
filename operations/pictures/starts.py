"""Where a map opens when there is no player to follow."""

import math
from typing import TYPE_CHECKING

from toolkit._base.values import Record
from toolkit._minecraft.places import OVERWORLD
from toolkit._minecraft.respawn import spot_in
from toolkit.worlds import SavedWorld

if TYPE_CHECKING:
    from toolkit.worlds import Dimension

_REACHES = (0, 512, 8192, 30_000_000)  # in blocks. The nearer ones read only a few of the files.
_MOST_TRIED = 64  # chunks


class MapPlace(Record, frozen=True):
    dimension: str
    x: int
    z: int


def starting_places(world: SavedWorld) -> list[MapPlace]:
    level = world.level()
    home, (x, _, z) = (level and spot_in(level.nbt, "spawn")) or (OVERWORLD, (0, 0, 0))
    wanted = {home: (x, z)} | {name: (0, 0) for name in world.dimensions() if name != home}
    return [MapPlace(name, *_land_near(world.dimension(name), *at)) for name, at in wanted.items()]


def _land_near(dimension: "Dimension", x: int, z: int) -> tuple[int, int]:
    """That very place if it has land. The edge of what was explored has only unfinished chunks."""
    for reach in _REACHES:
        saved = list(dimension.saved_chunks(box=(x - reach, 0, z - reach, x + reach, 0, z + reach)))
        saved.sort(key=lambda chunk: math.dist(chunk, (x >> 4, z >> 4)))
        for chunk in saved[:: len(saved) // _MOST_TRIED + 1]:
            if dimension.chunk(*chunk).known:
                return (16 * chunk[0] + 8, 16 * chunk[1] + 8) if reach else (x, z)
    return x, z
