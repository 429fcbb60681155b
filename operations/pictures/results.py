"""What `picture` and `map_tile` answer."""

from toolkit import Image
from toolkit._base.values import Record

from ..sight.results import Stamped


class UnknownLand(Record, frozen=True):
    chunks: int
    drawn: str
    why: list[str]


class Picture(Stamped, frozen=True):
    """The view `eye` has `at`, `yaw` and `pitch`. The others have `box`."""

    image: Image
    dimension: str
    unknown: UnknownLand | None = None
    at: list[int] | None = None
    yaw: int | None = None
    pitch: int | None = None
    box: list[int] | None = None
    covered: str | None = None
    offline: bool = False


class MapTile(Stamped, frozen=True):
    image: Image
    known: bool
    reasons: list[str]
