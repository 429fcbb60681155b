"""What every game link is. A link is a transport whose entry point is a subclass of `Link`."""

import contextlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import trio

from toolkit._core.request import Request
from toolkit._errors import ToolkitError, first_cause
from toolkit._json import Json
from toolkit._printable import clipped

if TYPE_CHECKING:
    from toolkit._core.core import Core

log = logging.getLogger("toolkit.link")

CONNECT_WAIT = 10.0
MAX_PENDING = 4096
FROZEN_AFTER = 3.0
PROBE_EVERY = 3.0

SERVER_CAPABILITIES = frozenset(
    {
        "state",
        "entities",
        "player",
        "command",
        "context",
        "wait",
        "mark",
        "snapshot",
        "events:game",
        "events:chat",
    }
)
CLIENT_CAPABILITIES = frozenset(
    {"state", "entities", "command", "chat", "record", "wait", "screen", "mark", "connect", "world", "lan"}
)


class LinkError(Exception):
    """Why a link is down, with what to do about it. `pause` puts off the next attempt."""

    def __init__(self, message: str, *, pause: float = 0) -> None:
        super().__init__(message)
        self.pause = pause


class Link(ABC):
    name: ClassVar[str]
    simulated = False
    window = 1  # how many commands may be in flight together and still run in order
    max_command_bytes: int | None = None
    shares_files = True  # whether paths that the game names can be paths on this machine
    hears_own_speech = True  # whether a `say` that we run can come back as chat

    def __init__(self, core: "Core") -> None:
        self.core = core
        self.withheld: Mapping[str, str] = {}  # why a capability is missing, where the link knows
        self.settings = core.settings
        self.connected = False
        self.hello: Json | None = None
        self.last_error: str | None = None
        # Until the game has spoken, what a link of this kind usually offers.
        self.capabilities = SERVER_CAPABILITIES if self.settings.vantage == "server" else CLIENT_CAPABILITIES
        self._pending: dict[Request, None] = {}
        self._has_answered = False

    @abstractmethod
    async def converse(self) -> None:
        """Connect, call `came_up`, and serve until the connection ends with a LinkError or an OSError."""

    @abstractmethod
    def send(self, request: Request) -> None:
        """Take a request, in order and without waiting. Later: `claim` it, then `resolve` or `fail` it."""

    def details(self) -> Json:
        """What this kind of link adds to `status`."""
        return {}

    def outlives_connection(self, request: Request) -> bool:
        """A link that can ask later what became of a request keeps it when the connection ends."""
        return False

    async def run(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        task_status.started()
        while True:
            cause: BaseException = LinkError("The link was stopped.")
            try:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._probe_when_idle)
                    await self.converse()
                    raise LinkError("The game closed the connection.")
            except* (LinkError, OSError, trio.BrokenResourceError) as group:
                cause = first_cause(group)
            except* Exception as group:  # no frame from the game, however odd, may end the daemon
                cause = self._unforeseen(first_cause(group))
            finally:
                is_ours = isinstance(cause, LinkError)
                self._went_down(str(cause) if is_ours else f"The connection to the game broke ({cause}).")
            await trio.sleep(max(self.settings.reconnect_delay, getattr(cause, "pause", 0), 0.01))

    def came_up(self, hello: Json, capabilities: Iterable[str]) -> None:
        self.hello, self.capabilities = hello, frozenset(capabilities)
        self.connected, self.last_error = True, None
        log.info(
            "Connected to %s through the %s link.",
            "the SIMULATOR" if self.simulated else "the game",
            self.name,
        )
        self.core.events.publish([hello | {"type": "hello"}])
        self.core.changed.fire()

    def publish(self, events: list[Json], place: Mapping[str, Any] | None = None) -> None:
        """Journal events, and in the same transaction where to resume: see `core.store("link")`."""
        self.core.events.publish(self.core.echoes.mark(events), place)

    def submit(self, request: Request) -> Request:
        if not self.connected:
            request.fail(self._not_connected())
        elif len(self._pending) >= MAX_PENDING:
            request.fail(
                ToolkitError("busy", f"{MAX_PENDING} requests already wait for the game. Try again shortly.")
            )
        else:
            self._pending[request] = None
            request.on_done = self._finished
            try:
                self.send(request)
            except ToolkitError as error:
                request.fail(error)
        return request

    async def wait_connected(self) -> None:
        with trio.move_on_after(CONNECT_WAIT):
            while not self.connected:
                await self.core.changed.wait()
        if not self.connected:
            raise self._not_connected()

    def stalled_seconds(self) -> float:
        """How long the game has left its oldest request unanswered. Waits are meant to take long."""
        sent = (request.sent_at for request in self._pending if request.op != "wait")
        oldest = next((moment for moment in sent if moment is not None), None)
        return 0.0 if oldest is None else trio.current_time() - oldest

    def _finished(self, request: Request) -> None:
        del self._pending[request]
        if request.op not in ("mark", "wait"):  # a mark is answered even while the game is frozen
            self._has_answered = True
        if request.op in ("command", "mark", "chat", "snapshot"):
            self.core.echoes.answered(request)

    async def _probe_when_idle(self) -> None:
        """So that a frozen game shows in `status` even when nobody calls."""
        while True:
            self._has_answered = False
            await trio.sleep(PROBE_EVERY)
            if self.connected and not self._has_answered:
                with contextlib.suppress(ToolkitError):
                    await self.submit(Request("probe", {})).result()

    def _unforeseen(self, error: BaseException) -> LinkError:
        what = clipped(f"{type(error).__name__}: {error}", 200)
        why = f"The {self.name} link could not make sense of the game ({what}). The log has the traceback."
        if why != self.last_error:
            log.error("The %s link failed, and will reconnect.", self.name, exc_info=error)
        return LinkError(why)

    def _went_down(self, why: str) -> None:
        was_connected, self.connected = self.connected, False
        for request in list(self._pending):
            if not self.outlives_connection(request):
                request.lose(why)
        if self.core.is_closed:
            return
        if why != self.last_error:
            log.warning("%s", why)
        self.last_error = why
        if was_connected:
            self.core.events.publish([{"type": "bridge_disconnected", "text": why}])
            self.core.changed.fire()

    def _not_connected(self) -> ToolkitError:
        return ToolkitError("not_connected", f"The game is not connected. {self.last_error or ''}".strip())


class NoLink(Link):
    """For a core that only administers its state."""

    name = "none"

    async def converse(self) -> None:
        await trio.sleep_forever()

    def send(self, request: Request) -> None:
        raise self._not_connected()

    async def wait_connected(self) -> None:
        raise self._not_connected()

    def _not_connected(self) -> ToolkitError:
        return ToolkitError(
            "not_connected", "This needs the game, and no daemon is running. Start `toolkit serve`."
        )
