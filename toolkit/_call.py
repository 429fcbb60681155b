"""What a plugin is handed. These interfaces are public; the classes behind them are not."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from attrs import frozen

from toolkit._client import Client, EventStream


@frozen
class Caller:
    """Whose token made the call. `player` is the Minecraft name of that agent's user, if it is known."""

    name: str
    role: str
    player: str | None = None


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


class Store(ABC):
    """A plugin's own small JSON values, kept across restarts."""

    __slots__ = ()

    @abstractmethod
    def get(self, key: str, default: Any = None) -> Any: ...

    @abstractmethod
    def set(self, key: str, value: object) -> None: ...

    @abstractmethod
    def delete(self, key: str) -> None: ...

    @abstractmethod
    def items(self) -> list[tuple[str, Any]]: ...


class Plugin(ABC):
    """What a plugin has between calls. Its `lifespan` hook is handed one."""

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
        """Journal an event of type `<plugin>.<name>`, in the category `plugin`."""

    @abstractmethod
    def events(self, *categories: str, since: int | None = None) -> EventStream:
        """Events from now on, or from after the sequence number `since`."""


class Call(Plugin):
    """The first argument of every operation."""

    __slots__ = ()

    @property
    @abstractmethod
    def game(self) -> Game: ...

    @property
    @abstractmethod
    def caller(self) -> Caller: ...

    @property
    @abstractmethod
    def state(self) -> Any:
        """Whatever the plugin's `lifespan` hook yielded."""

    @abstractmethod
    def progress(self, done: float, total: float | None = None, message: str = "") -> None:
        """Tell the caller how far the call has come."""

    @abstractmethod
    async def invoke(self, operation: str, /, **params: object) -> Any:
        """Run another operation under this call's authority, deadline and audit entry."""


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
    def authenticate(self, token: str) -> Client:
        """A client that acts as the token's holder. Raises `unauthorized` for any other token."""
