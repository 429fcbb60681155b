"""What a plugin's operations, listeners and hook are handed."""

import enum
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

from attrs import frozen

from toolkit._clients.client import EventStream
from toolkit._interfaces.game import Game
from toolkit._interfaces.link import LinkStatus
from toolkit._interfaces.operation import Assessment
from toolkit._interfaces.scope import Scope
from toolkit._interfaces.store import Store
from toolkit._settings.model import Config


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
    def check_caller(self) -> None:
        """Raises if the owner has since taken away what this call rests on. The game checks by itself."""

    @abstractmethod
    def record(self, change: str) -> None:
        """Check the caller and audit a change outside the game, just before making it. It may refuse."""

    @abstractmethod
    def on_error(self, details: Callable[[], Mapping[str, Any]]) -> None:
        """If the call fails or is cut short, these join its error's details, to say how far it came."""
