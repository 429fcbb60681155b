"""What edits, undos and the lists of them answer."""

from msgspec import UNSET, UnsetType, field

from toolkit._base.values import Record


class Made(Record, frozen=True, kw_only=True):
    edit: int | None = None
    changed: int
    missed: int = 0  # the blocks that were no longer those that had been read
    error: str | None = None  # the game's first
    flush_millis: int | None = None  # for which the game stood still


class Kept(Record, frozen=True):
    """Of a place that the call may not see, it tells only why."""

    why: str
    at: list[int] | None = None
    block: str | UnsetType | None = UNSET


class Undone(Record, frozen=True):
    restored: int
    kept: int
    kept_at: list[Kept] | None = None  # the first few
    edit: int | None = None
    error: str | None = None
    flush_millis: int | None = None
    note: str | None = None


class Finished(Record, frozen=True):
    edit: int
    changed: int
    kept: int
    kept_at: list[Kept] | None = None
    error: str | None = None
    flush_millis: int | None = None


class ListedEdit(Record, frozen=True):
    edit: int
    at: int  # in milliseconds since 1970
    agent: str
    operation: str
    what: str
    state: str  # running, done, cut short, undone or partly undone
    changed: int
    dimension: str
    box: list[int]
    player: str | None = field(default=None, name="for")
    words: str | None = None  # theirs
    kept: int = 0
    can_finish: bool = False
    undone_by: int | None = None  # the edit whose undo is this one's redo


class EditList(Record, frozen=True):
    edits: list[ListedEdit]


class EditPicture(Record, frozen=True):
    image: dict[str, str] | None = None


class ListedClaim(Record, frozen=True):
    system: str
    name: str
    dimension: str
    box: list[int]
    members: list[str]


class ClaimList(Record, frozen=True):
    claims: list[ListedClaim]
    faults: dict[str, str]
