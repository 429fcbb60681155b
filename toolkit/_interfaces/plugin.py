"""What a plugin's operations, listeners, hook and transports are handed."""

import enum
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from attrs import frozen

from toolkit._clients.client import Client, EventStream
from toolkit._interfaces.game import Game
from toolkit._interfaces.link import LinkStatus
from toolkit._interfaces.operation import Assessment
from toolkit._interfaces.store import Store
from toolkit._settings.model import Config

Standpoint = tuple[str, tuple[float, float, float]]  # a dimension, and a position in it

T = TypeVar("T")


class Scope:
    """A call of an agent that a receiver names sees what is public, its player's own, and what is round them.

    `call.game` and `call.events` keep to that by themselves. These methods are for what an operation knows
    in other ways. A check that fails asks the owner, and so raises. For any other caller, all of them pass.
    """

    __slots__ = ()

    REACH = 128  # the land so far from a standpoint is seen, at any height
    NEAR = 24  # and so far, what containers hold and signs say

    @property
    def is_woken(self) -> bool:
        """Whether players give its agent orders. If not, it serves the agent's own user."""
        return False

    @property
    def is_whole(self) -> bool:
        """Whether it sees every player and every place."""
        return True

    def is_own(self, player: str) -> bool:
        """Whether it may see what belongs to the player of this name or UUID."""
        return True

    def check_player(self, player: str) -> None:
        """Raises unless `is_own`."""

    def check_speaker(self, player: str) -> None:
        """Raises if it would act in the name of a player whom it does not serve. No yes lifts this."""

    async def check_place(self, dimension: str, place: Sequence[float]) -> None:
        """Raises unless it sees the land at `[x, y, z]`, or in `[x1, y1, z1, x2, y2, z2]`."""

    def require(self, key: str, why: str) -> None:
        """Raises without a yes to `see:others`, `see:buried`, `see:seed` or `see:addresses`.

        `why` is one sentence for the owner and the agent, so it must hold no secret.
        """

    async def standpoints(self) -> list[Standpoint] | None:
        """Where it sees from, or None if it is whole."""
        return None


class Role(enum.StrEnum):
    OBSERVER = "observer"
    ASSISTANT = "assistant"
    OWNER = "owner"
    SCRIPT = "script"  # under --no-auth: it runs game operations unasked, and manages nothing


@frozen
class Served:
    """The event that woke an agent. Only chat has a speaker, and even there they may be unknown."""

    seq: int
    player: str | None = None
    uuid: str | None = None


@frozen
class Caller:
    """Whose token made the call. `player` is the Minecraft name of that agent's user, if it is known."""

    name: str
    role: str
    player: str | None = None
    serves: Served | None = None  # only if the call has proved it, as a run's token does
    is_sure: bool = False  # that speaker is surely the account that they seem to be

    @property
    def user(self) -> str | None:
        """The player that "me" and "here" mean: the speaker whom it serves, or else its own player."""
        return self.serves.player if self.serves else self.player


class Plugin(ABC):
    """What a plugin has between calls. Its listeners and its `lifespan` hook are handed one."""

    __slots__ = ()

    @property
    @abstractmethod
    def settings(self) -> Any:
        """`[plugins.NAME]`, as an instance of the module's `Settings` class."""

    @property
    @abstractmethod
    def store(self) -> Store: ...

    @abstractmethod
    def emit(self, name: str, /, **fields: object) -> None:
        """Journal an event of type `<plugin>.<name>`, in the category `plugin`.

        With `private=True`, only the owner and the runs that serve its `player` get it.
        """

    @abstractmethod
    def events(self, *categories: str, since: int | None = None) -> EventStream:
        """Events from now on, or from after the sequence number `since`."""

    @property
    @abstractmethod
    def state(self) -> Any:
        """Whatever the plugin's `lifespan` hook yielded."""

    @property
    @abstractmethod
    def config(self) -> Config:
        """The daemon's own settings."""

    @property
    @abstractmethod
    def link(self) -> LinkStatus: ...

    @abstractmethod
    def now(self) -> float:
        """The daemon's clock, in Unix seconds."""

    @abstractmethod
    async def invoke(self, operation: str, /, **params: object) -> Any:
        """Run an operation as the agent `plugin:NAME`, which may do what the owner allows it."""


class Call(Plugin):
    """The first argument of every operation. Once that has returned, it refuses to act."""

    __slots__ = ()

    @property
    @abstractmethod
    def game(self) -> Game: ...

    @property
    @abstractmethod
    def caller(self) -> Caller: ...

    @abstractmethod
    def progress(self, done: float, total: float | None = None, message: str = "") -> None:
        """Tell the caller how far the call has come."""

    @abstractmethod
    async def invoke(self, operation: str, /, **params: object) -> Any:
        """Run another operation under this call's authority, deadline and audit entry."""

    @property
    @abstractmethod
    def scope(self) -> Scope:
        """What it may see."""

    @property
    @abstractmethod
    def unscoped_game(self) -> Game:
        """`game`, whatever the scope. Nothing that is read through it may reach the caller unchecked."""

    @property
    @abstractmethod
    def assessment(self) -> Assessment:
        """What this call was authorised as."""

    @abstractmethod
    async def plan(self, kind: type[T]) -> T:
        """The `plan` of this operation's `assess`. If a plugin has invoked it, it is assessed only now."""

    @abstractmethod
    def check_caller(self) -> None:
        """Raises if the owner has since taken away what this call rests on. The game checks by itself."""

    @abstractmethod
    def record(self, change: str) -> None:
        """Check the caller and audit a change outside the game, just before making it. It may refuse."""

    @abstractmethod
    def on_error(self, details: Callable[[], Mapping[str, Any]]) -> None:
        """If the call fails or is cut short, these join its error's details, to say how far it came."""


class Host(ABC):
    """What a transport is handed."""

    @property
    @abstractmethod
    def settings(self) -> Mapping[str, Any]:
        """`[transports.NAME]` from toolkit.toml."""

    @abstractmethod
    def report(self, **status: object) -> None:
        """Show these JSON values under the transport's name in `status`."""

    @abstractmethod
    def authenticate(self, token: str, agent: str | None = None) -> Client:
        """A client that acts as the token's holder. Raises `unauthorized` for any other token.

        With the owner's token, `agent` lowers it to that agent.
        """

    @property
    @abstractmethod
    def config(self) -> Config:
        """The daemon's own settings."""

    @abstractmethod
    def owner(self, agent: str | None = None) -> Client:
        """A client that acts as the owner, or as that agent. Never lend it to a peer."""

    @abstractmethod
    def catalog(self) -> list[dict[str, Any]]:
        """Every installed operation, as `Client.operations` describes them, whether it is offered or not."""

    @abstractmethod
    def stop(self) -> None:
        """End the daemon."""
