"""What every simulated port shares: one game thread for each world, a listener, and fault hooks."""

import abc
import contextlib
import math
import socket
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from typing import Generic, TypeVar

import trio

from ._world import World

T = TypeVar("T")
Job = Callable[[], Awaitable[object]]
GONE = (trio.BrokenResourceError, trio.ClosedResourceError)


class Mailbox(Generic[T]):
    """A queue with one reader, unbounded like the game's own. Any thread may post, as a plain test does."""

    def __init__(self) -> None:
        self.items: deque[T] = deque()
        self._waiter: tuple[trio.Event, trio.lowlevel.TrioToken, int] | None = None

    def post(self, item: T) -> None:
        self.items.append(item)
        self.wake()

    def wake(self) -> None:
        if waiter := self._waiter:
            event, token, thread = waiter
            if thread == threading.get_ident():
                event.set()
            else:
                with contextlib.suppress(trio.RunFinishedError):
                    token.run_sync_soon(event.set)

    async def until(self, ready: Callable[[], object]) -> None:
        """Wait for `ready()`, which is looked at again after each `post` and `wake`."""
        await trio.lowlevel.checkpoint()
        try:
            while True:
                event = trio.Event()
                self._waiter = (event, trio.lowlevel.current_trio_token(), threading.get_ident())
                if ready():
                    return
                await event.wait()
        finally:
            self._waiter = None

    async def take(self) -> T:
        await self.until(lambda: self.items)
        return self.items.popleft()


class GameThread:
    """Runs jobs first in, first out, and ticks between them. A job that blocks freezes the game."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.jobs: Mailbox[Job] = Mailbox()
        self.stalled = False
        self._turn = trio.Lock()
        self._servers = 0

    async def run(self, tick_seconds: float | None) -> None:
        """Every server of a world runs this; one at a time does the work."""
        self._servers += 1
        try:
            await self._work(tick_seconds or math.inf)
        finally:
            self._servers -= 1
            if not self._servers:  # the game has stopped, and its queue with it
                self.jobs.items.clear()
                self.stalled = False
                self.world._catch_up()

    async def _work(self, period: float) -> None:
        jobs = self.jobs
        async with self._turn:
            next_tick = trio.current_time() + period
            while True:
                with trio.move_on_at(next_tick):
                    await jobs.until(lambda: jobs.items)
                for _ in range(len(jobs.items)):
                    await self.while_stalled()
                    if jobs.items:
                        await jobs.items.popleft()()
                await self.while_stalled()
                if trio.current_time() >= next_tick:
                    self.world.advance()
                    next_tick = max(next_tick + period, trio.current_time())

    async def while_stalled(self) -> None:
        if self.stalled:
            await self.jobs.until(lambda: not self.stalled)


class Server(abc.ABC):
    """A loopback port of a simulated world."""

    def __init__(self, world: World, tick_seconds: float | None, port: int) -> None:
        self.world = world
        self.port = port
        """The port asked for, then the one bound."""
        self.requests: deque[str] = deque(maxlen=10_000)
        """The latest requests, oldest first."""
        self._wanted_port = port
        self._is_paused = False
        self._tick_seconds = tick_seconds
        self._connections: dict[trio.SocketStream, trio.CancelScope] = {}
        world._thread = world._thread or GameThread(world)
        self._game: GameThread = world._thread

    @property
    def connections(self) -> int:
        """How many connections are open."""
        return len(self._connections)

    async def serve(
        self, port: int | None = None, *, task_status: trio.TaskStatus[int] = trio.TASK_STATUS_IGNORED
    ) -> None:
        """Listen until cancelled, and report the port. Serving again is a restart of the game."""
        wanted = self._wanted_port if port is None else port
        (listener,) = await trio.open_tcp_listeners(wanted, host="127.0.0.1")
        self.port = listener.socket.getsockname()[1]
        async with listener, trio.open_nursery() as nursery:
            with self._running(nursery):
                nursery.start_soon(self._game.run, self._tick_seconds)
                task_status.started(self.port)
                await trio.serve_listeners(self._accept, [listener])

    def drop_connections(self) -> None:
        """Hang up on every client. The port stays open, and queued work still runs."""
        for stream, scope in self._connections.items():
            with contextlib.suppress(OSError):
                stream.socket.shutdown(socket.SHUT_RDWR)
            scope.cancel()

    def kill(self) -> None:
        """Kill the game and start it again at once. What its files lack is lost, but players stay online."""
        self.drop_connections()
        self._game.jobs.items.clear()
        self.world._reload()

    def stall(self) -> None:
        """Freeze the world's game thread, with the sockets open: no ticks, and no work that needs it."""
        self._game.stalled = True

    def pause(self) -> None:
        """Stall until the next connection, as a container's auto-pause does with an empty server."""
        self._is_paused = self._game.stalled = True

    def resume(self) -> None:
        """End a stall. What was queued meanwhile runs now."""
        self._is_paused = self._game.stalled = False
        self._game.jobs.wake()

    async def _accept(self, stream: trio.SocketStream) -> None:
        if self._is_paused:
            self.resume()
        try:
            with trio.CancelScope() as self._connections[stream]:
                await self._talk(stream)
        except* GONE:
            pass
        finally:
            del self._connections[stream]

    @abc.abstractmethod
    @contextlib.contextmanager
    def _running(self, nursery: trio.Nursery) -> Iterator[None]:
        """Set up once the port is bound, and tidy up when serving ends."""

    @abc.abstractmethod
    async def _talk(self, stream: trio.SocketStream) -> None:
        """Serve one connection."""
