"""What `build` and `export` answer."""

from toolkit import Image
from toolkit._base.values import Record
from toolkit.helpers import Json

from ..sight.results import Stamped


class Build(Record, frozen=True, kw_only=True):
    """The counts by name hold the commonest, and the rest as `other`."""

    edit: int | None = None
    preview: bool = False
    changed: int
    skipped: int
    at: list[int] | None = None
    box: list[int] | None = None
    replaced: dict[str, int] | None = None
    in_the_way: dict[str, int] | None = None
    spared: dict[str, int] | None = None  # by what the place is in use for
    holding_water_or_sand: int = 0
    player_made: int = 0
    shuts_in: dict[str, int] | None = None
    changed_meanwhile: int = 0
    notes: list[str] | None = None
    faults: list[str] | None = None
    materials: dict[str, int] | None = None
    steps: dict[str, Json] | None = None  # of a revision's preview, by number
    schematics: list[str] | None = None
    error: str | None = None
    flush_millis: int | None = None
    stale: str | None = None
    image: Image | None = None


class Export(Stamped, frozen=True):
    name: str
    size: list[int]
