"""What `changes` answers."""

from toolkit import Image
from toolkit._base.values import Record

from ..sight.results import Stamped


class Container(Record, frozen=True):
    at: list[int]
    lost: dict[str, int] | None = None
    gained: dict[str, int] | None = None
    sign: str | None = None  # what it said before


class ToldEpisode(Record, frozen=True, kw_only=True):
    """`since` is a time just before it, for `as_of` and `rollback`. It was saved at `until`."""

    box: list[int]
    since: str
    until: str
    ago: str
    went: dict[str, int] | None = None
    came: dict[str, int] | None = None
    containers: list[Container] | None = None
    more_containers: int = 0
    edit: int | None = None  # of the Toolkit's own
    by: list[str] | None = None  # certain
    near: list[str] | None = None
    fits: dict[str, str] | None = None


class Changes(Stamped, frozen=True):
    """With no record of that time, it has no `blocks`."""

    episodes: list[ToldEpisode]
    recorded_since: str | None
    blocks: int | None = None
    more: int = 0
    note: str | None = None
    untrusted: str | None = None
    image: Image | None = None
