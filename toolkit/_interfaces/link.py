"""What a game link is, what it is asked, and what it is handed."""

import enum
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Protocol

import trio
from attrs import define, field

from toolkit._base.errors import ToolkitError
from toolkit._base.tasks import Signal
from toolkit._base.values import Json
from toolkit._interfaces.store import Store
from toolkit._settings.model import Config


class Op(enum.StrEnum):
    """The kinds of request, with their parameters. Each answer has the interface mod's shape."""

    PROBE = "probe"  # anything that the game's thread must answer
    STATE = "state"
    COMMAND = "command"  # command
    PLAYER = "player"  # player; `login` asks also for their login, and `brief` only for their place
    CONTEXT = "context"  # id
    MARK = "mark"  # text
    WAIT = "wait"  # ticks
    # radius; `around`, a player's dimension and position; `is_first`, if that is the first one online.
    # A link that applied the radius repeats it.
    ENTITIES = "entities"
    SNAPSHOT = "snapshot"  # radius, name, dimension
    SNAPSHOTS = "snapshots"
    # The rest are for a player's own game.
    SCREEN = "screen"
    CHAT = "chat"  # message
    CONNECT = "connect"  # address
    WORLD = "world"  # level
    LAN = "lan"  # port, mode
    RECORD_START = "record_start"  # ticks, radius, interval
    RECORD_STOP = "record_stop"


@define(eq=False)
class Request:
    """One request to the game. Its answer is only ever its own, however late it comes."""

    op: str  # an `Op`, or a link's name for a request of its own
    params: Json
    changes: bool = field(default=False, kw_only=True)
    before_send: "Callable[[Request], None] | None" = field(default=None, kw_only=True)
    on_done: "list[Callable[[Request], None]]" = field(factory=list, init=False)
    abandoned: bool = field(default=False, init=False)
    sent_at: float | None = field(default=None, init=False)
    reply: Json | None = field(default=None, init=False)
    error: ToolkitError | None = field(default=None, init=False)
    done: bool = field(default=False, init=False)
    _done: Signal = field(factory=Signal, init=False)

    def claim(self) -> bool:
        """A link calls this just before the bytes leave, and sends them only if it says so."""
        if self.done:
            return False
        try:
            if self.abandoned:
                raise ToolkitError("timeout", "The caller gave up before this was sent.")
            if self.before_send:
                self.before_send(self)
        except ToolkitError as error:
            self.fail(error)
            return False
        self.sent_at = trio.current_time()
        return True

    def resolve(self, reply: Json) -> None:
        if not self.done:
            self.reply = reply
            self._finish()

    def fail(self, error: ToolkitError) -> None:
        if not self.done:
            self.error = error
            self._finish()

    def lose(self, why: str) -> None:
        """No answer will come."""
        if self.changes and self.sent_at is not None:
            warning = "It may have run; look before you repeat it."
            self.fail(
                ToolkitError("result_unknown", f"The {self.op} was sent, but not answered. {why} {warning}")
            )
        else:
            self.fail(ToolkitError("not_connected", f"The game did not answer. {why}"))

    async def result(self) -> Json:
        if not self.done:
            try:
                await self._done.wait()
            except BaseException:
                self.abandoned = True
                raise
        if self.reply is not None:
            return self.reply
        assert self.error
        raise self.error

    def _finish(self) -> None:
        self.done = True
        self._done.fire()
        # They lead back to its call, and such a cycle would keep a whole batch until a full collection.
        callbacks, self.on_done, self.before_send = self.on_done, [], None
        for callback in reversed(callbacks):  # the link's own first
            callback(self)


class LinkError(Exception):
    """Why a link is down, with what to do about it. `pause` puts off the next attempt."""

    def __init__(self, message: str, *, pause: float = 0) -> None:
        super().__init__(message)
        self.pause = pause


class LinkStatus(Protocol):
    """The link to the game, as it is now."""

    @property
    def name(self) -> str: ...

    @property
    def connected(self) -> bool: ...

    @property
    def hello(self) -> Json | None:
        """What the game said of itself when it last connected."""

    @property
    def last_error(self) -> str | None:
        """Why it is down."""

    @property
    def capabilities(self) -> frozenset[str]: ...

    @property
    def max_command_bytes(self) -> int | None: ...

    @property
    def shares_files(self) -> bool:
        """Whether a path that the game names can be a path on this machine."""

    @property
    def is_sandbox(self) -> bool:
        """Whether it serves a plugin's test, which must see no commands but the plugin's."""

    @property
    def commands_sent(self) -> int:
        """How many commands have left so far."""

    async def changed(self) -> None:
        """Wait until any of this may have changed."""


class LinkHost(LinkStatus, Protocol):
    """What a link is handed."""

    @property
    def config(self) -> Config: ...

    @property
    def settings(self) -> Any:
        """`[transports.NAME]`, as an instance of the link's `Settings` class."""

    @property
    def store(self) -> Store:
        """All links share it, so begin each key with the link's name."""

    def now(self) -> float: ...

    def came_up(self, hello: Json, capabilities: Iterable[str]) -> None:
        """The game is ready for requests."""

    def offer(self, capabilities: Iterable[str], withheld: Mapping[str, str]) -> None:
        """Change what the link can do. `withheld` says why it lacks some capability."""

    def publish(
        self, events: list[Json], place: Mapping[str, Any] | None = None, *, judged: bool = False
    ) -> None:
        """Journal events, and in the same transaction put `place`, which says where to resume, in `store`.

        The game's echoes of our own words are marked, unless the link has `judged` them itself.
        """

    def judge_echo(self, event: Json, commands_sent: int) -> Json | None:
        """The event, marked if it is ours. None while one of the commands sent before it came may own it."""

    def submit(self, request: Request) -> Request:
        """Queue a read of the link's own, as a caller's would be."""


class Link(ABC):
    """A transport whose entry point is a subclass of this is a game link."""

    name: ClassVar[str]
    Settings: ClassVar[type | None] = None  # an attrs class for [transports.NAME]
    simulated = False
    window = 1  # how many commands may be in flight together and still run in order
    max_command_bytes: int | None = None
    shares_files = True  # whether a path that the game names can be a path on this machine
    world_folder: Path | None = None  # where the world is, for a link that knows better than the settings
    hears_own_speech = True  # whether a `say` that we run can come back as chat

    def __init__(self, host: LinkHost) -> None:
        self.host = host

    @abstractmethod
    async def converse(self) -> None:
        """Connect, call `host.came_up`, and serve until the connection ends in a LinkError or OSError."""

    @abstractmethod
    def send(self, request: Request) -> None:
        """Take a request, in order and without waiting. Later: `claim` it, then `resolve` or `fail` it."""

    async def background(self, task_status: trio.TaskStatus[None]) -> None:
        """Work that outlives each connection. The first `converse` waits until this has started."""
        task_status.started()

    def details(self) -> Json:
        """What this kind of link adds to `status`."""
        return {}

    def outlives_connection(self, request: Request) -> bool:
        """A link that can ask later what became of a request keeps it when the connection ends."""
        return False

    def stalled_seconds(self) -> float | None:
        """How long the game has been silent. With None, it is the age of the oldest unanswered request."""
        return None
