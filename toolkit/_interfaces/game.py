"""The game as an operation sees it."""

import enum
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, Protocol, TypeVar

from attrs import field, frozen

from toolkit._base.errors import ToolkitError
from toolkit._interfaces.operation import Image
from toolkit.worlds import Difference, SavedWorld

T = TypeVar("T")


@frozen
class Claim:
    """An entry point in `toolkit.claims` is a function from the server's folder to these.

    `world` is a Bukkit world's name or a dimension's id, and `box` two corners, `[x1, y1, z1, x2, y2, z2]`.
    `members` are the UUIDs or names of those who may build there.

    Inside a claim, its members pass over the same system's claims of a lower `priority`. That does not hold
    if it `is_rough`, which means that the box is only drawn round its true outline.
    """

    name: str
    world: str
    box: Sequence[int]
    members: frozenset[str] = frozenset()
    priority: int = field(default=0, kw_only=True)
    is_rough: bool = field(default=False, kw_only=True)


class Status(enum.StrEnum):
    RUN = "run"
    UNKNOWN = "unknown"
    NOT_RUN = "not_run"


@frozen
class Outcome:
    """What became of one command of a batch. `failed` says that the game rejected it."""

    command: str
    status: Status
    output: list[str]
    failed: bool = False
    error: ToolkitError | None = None


class Batch(Protocol):
    """Commands that have been checked, and are sent in order."""

    @property
    def outcomes(self) -> list[Outcome]:
        """One for each command. It holds at any moment, so also after `run` was cut short."""

    async def run(self, *, stop_on_error: bool = False, doing: str | None = None) -> list[Outcome]:
        """Send them, once. `stop_on_error` sends one at a time. With `doing`, the caller sees progress."""


@frozen
class Reading(Generic[T]):
    """What was read from the world's files."""

    value: T
    as_of: int  # when the world was last saved whole, in milliseconds since 1970. Parts may be newer.
    stale: str | None = None  # why the files could not be refreshed
    age: float = 0  # in seconds, if a save from before the read was taken as fresh enough

    @property
    def stamp(self) -> dict[str, Any]:
        """`asOf`, and `stale` if the game may have moved on, for an operation's result."""
        stale = self.stale or (self.age and f"Changes in the last {math.ceil(self.age)} s may be missing.")
        return {"asOf": self.as_of} | ({"stale": stale} if stale else {})


@frozen(kw_only=True)
class Blueprint:
    """It is kept with an edit. `source` is the JSON that it was made from, and `revises` an earlier edit."""

    source: Any
    picture: Image | None = None
    revises: int | None = None


@frozen
class Revisable:
    """The latest `source` of an edit, and what all its versions did, which players may have changed."""

    source: Any
    difference: Difference


class Game(ABC):
    """The game, whichever link reaches it. Results have the interface mod's shapes."""

    __slots__ = ()

    @property
    @abstractmethod
    def capabilities(self) -> frozenset[str]: ...

    @abstractmethod
    async def command(self, command: str) -> list[str]:
        """Run a command and return the game's text. An error text is returned too, not raised."""

    @abstractmethod
    async def state(self) -> dict[str, Any]:
        """The tick, the level and who is online."""

    @abstractmethod
    async def player(self, who: str) -> dict[str, Any]:
        """A player by name or UUID. `found` is false for one who is not online."""

    @abstractmethod
    def batch(self, commands: Iterable[str]) -> Batch:
        """Raises for a command that the link cannot carry. Nothing is sent until the batch's `run`."""

    @abstractmethod
    async def context(self, context_id: str) -> dict[str, Any]:
        """A chat's `context` with its `status`, `ageMillis` and `source`. The game may be away."""

    @abstractmethod
    async def request(self, op: str, /, **params: Any) -> dict[str, Any]:
        """Any request of `toolkit.links.Op`, and the link's whole answer."""

    @abstractmethod
    async def read_world(self, reader: Callable[[SavedWorld], T], *, max_age: float = 15) -> Reading[T]:
        """Run `reader` on the world's files, in a thread. It needs the capability `world_files`.

        The game is first asked to save, unless it has within `max_age` seconds and we have set no block
        since. With `math.inf` it is never asked. A `reader` cannot be stopped, so bound its work.
        """

    @abstractmethod
    async def check_edit(self, difference: Difference) -> bool:
        """Raises if a zone, a budget or a player in the way forbids it. True if it lies in a free zone."""

    @abstractmethod
    async def edit(
        self, difference: Difference, label: str = "", blueprint: Blueprint | None = None
    ) -> dict[str, Any]:
        """Check it, store it and make it. The result has `edit`, which `undo` takes, and `changed`.

        A block that is no longer the old one is left, and counted in `missed`. It needs the capabilities
        `command` and `world_files`.
        """

    @abstractmethod
    async def revisable(self, edit: int) -> Revisable:
        """An edit that has a `Blueprint`. Raises unless the caller made it, for the player whom it serves."""

    @abstractmethod
    async def online(self, who: str) -> dict[str, Any] | None:
        """The `name`, `uuid`, `dimension` and position of a player who is online, on any link."""
