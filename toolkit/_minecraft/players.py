import math
from collections.abc import Sequence

import msgspec

from toolkit._base.values import Json, Record
from toolkit._minecraft.text import target_by_name

GAME_MODES = dict(enumerate(("survival", "creative", "adventure", "spectator")))
VECTORS = {"Pos": ("x", "y", "z"), "Motion": ("vx", "vy", "vz"), "Rotation": ("yaw", "pitch")}


class Player(Record, frozen=True, kw_only=True):
    """A player as a link tells of them. What it cannot tell, or the caller may not see, is None."""

    name: str | None = None
    uuid: str | None = None
    dimension: str | None = None
    x: float | None = None
    y: float | None = None
    z: float | None = None

    @property
    def position(self) -> tuple[float, float, float] | None:
        """None also where the game reported NaN."""
        if self.x is None or self.y is None or self.z is None or not math.isfinite(self.x + self.y + self.z):
            return None
        return self.x, self.y, self.z

    def distance_to(self, there: Sequence[float] | None) -> float:
        return math.dist(here, there) if (here := self.position) and there else math.inf

    @property
    def target(self) -> str:
        return target_by_name(str(self.name))


def listed_players(state: Json) -> list[Player]:
    return msgspec.convert(state.get("playerList") or [], list[Player])
