"""The form of `Client` that talks to a daemon's JSON-lines API, under Trio or asyncio.

It starts no task, so any task may open, use or close it. One of the callers that wait reads for them all.
"""

import contextlib
import itertools
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any

import anyio
from attrs import Factory, define

from toolkit._base.errors import ToolkitError
from toolkit._base.lines import LineFramer
from toolkit._base.values import Json, decode
from toolkit._clients.client import Client, OnProgress
from toolkit._clients.endpoint import Endpoint, find_endpoint
from toolkit._clients.requests import (
    CONNECT_SECONDS,
    GREETING_ID,
    GREETINGS,
    MAX_RESPONSE_BYTES,
    PING,
    QUIET_SECONDS,
    OtherProtocolError,
    cancel_line,
    greeting_line,
    parse_message,
    request_line,
    result_of,
)


@define(eq=False)
class _Waiting:
    """A call in flight. Progress is handed to the caller's task, so a callback that raises hurts only it."""

    woken: anyio.Event = Factory(anyio.Event)
    progress: tuple[float, float | None, str] | None = None
    response: Json | None = None


class _Line:
    """One connection. Sends never wait, so a caller who is cancelled can still tell the daemon."""

    def __init__(self, sock: socket.socket) -> None:
        self._socket = sock
        self._framer = LineFramer(MAX_RESPONSE_BYTES)
        self._unsent = bytearray()  # a request and its cancellation, at most, for each caller
        self._waiting: dict[int, _Waiting] = {}
        self._reading: anyio.CancelScope | None = None  # the wait of the caller who reads
        self._quiet_since, self._is_pinged = 0.0, False
        self.failure: OSError | None = None

    def is_open(self) -> bool:
        """Nobody reads between calls, so this looks whether the daemon has hung up."""
        while not self._waiting and self._receive():
            pass
        return not self.failure

    def close(self, cause: OSError | None = None) -> None:
        self.failure = self.failure or cause or ConnectionAbortedError()
        if self._reading:
            self._reading.cancel()  # the event loop still watches the socket, so the reader closes it
        else:
            self._socket.close()
        for waiting in self._waiting.values():
            waiting.woken.set()

    async def exchange(
        self, request_id: int, request: bytes, on_progress: OnProgress | None = None
    ) -> Json | None:
        """The response, or None if the connection ends first."""
        if not self._waiting:
            self._quiet_since, self._is_pinged = anyio.current_time(), False
        waiting = self._waiting[request_id] = _Waiting()
        try:
            self.send(request)
            while not (waiting.response or self.failure):
                if self._reading:
                    waiting.woken = anyio.Event()
                    await waiting.woken.wait()
                else:
                    await self._read_for_all()
                if on_progress and (progress := waiting.progress):
                    waiting.progress = None
                    on_progress(*progress)
        finally:
            del self._waiting[request_id]
            if self._waiting and not self._reading:
                next(iter(self._waiting.values())).woken.set()
        return waiting.response

    def abandon(self, farewell: bytes) -> None:
        """For a caller who leaves early. What nobody stays to send must not leave with some later call."""
        self.send(farewell)
        if self._unsent and not self._waiting:
            self.close()

    async def _read_for_all(self) -> None:
        """A call may rightly take an hour, so the deadline is on the daemon's answer to a ping."""
        self._reading = anyio.CancelScope(deadline=self._quiet_since + QUIET_SECONDS)
        try:
            with self._reading:
                await (_wait_for_either if self._unsent else anyio.wait_readable)(self._socket)
        finally:
            self._reading = None
            if self.failure:
                self.close()
        if self._receive():
            self._quiet_since, self._is_pinged = anyio.current_time(), False
        elif anyio.current_time() >= self._quiet_since + QUIET_SECONDS:
            if self._is_pinged:
                self.close(TimeoutError())
            self._quiet_since, self._is_pinged = anyio.current_time(), True
            self._unsent += PING
        self.send(b"")

    def send(self, data: bytes) -> None:
        self._unsent += data
        if self._unsent and not self.failure:
            try:
                del self._unsent[: self._socket.send(self._unsent)]
            except BlockingIOError:
                pass
            except OSError as error:
                while self._receive():  # the answers that came before the end
                    pass
                self.close(error)
            if self._unsent and self._reading:
                self._reading.cancel()  # so that it waits for room too

    def _receive(self) -> bool:
        """Whether anything had arrived."""
        try:
            if not (data := self._socket.recv(1 << 16)):
                raise ConnectionResetError
            for line in self._framer.feed(data):
                message = parse_message(line, decode)
                if waiting := self._waiting.get(message.get("id", 0)):
                    if message["type"] == "progress":
                        waiting.progress = message["done"], message["total"], message["message"]
                    else:
                        waiting.response = message
                    waiting.woken.set()
        except BlockingIOError:
            return False
        except OSError as error:
            self.close(error)
        return not self.failure


async def _wait_for_either(sock: socket.socket) -> None:
    """A daemon reads no more from a client that leaves its answers unread."""

    async def wait(until: Callable[[socket.socket], Awaitable[None]]) -> None:
        await until(sock)
        both.cancel_scope.cancel()

    async with anyio.create_task_group() as both:
        both.start_soon(wait, anyio.wait_readable)
        await wait(anyio.wait_writable)


async def _dial(endpoint: Endpoint) -> _Line | None:
    """IPv4 comes first, since that is where a daemon listens unless it is told otherwise."""
    try:
        found = await anyio.getaddrinfo(endpoint.host, endpoint.port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return None
    for family, *_, address in sorted(found, key=lambda each: each[0]):
        with contextlib.suppress(OSError), contextlib.ExitStack() as on_failure:
            sock = on_failure.enter_context(socket.socket(family))
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            sock.setblocking(False)
            with contextlib.suppress(BlockingIOError):
                sock.connect(address)
            await anyio.wait_writable(sock)
            if not sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                on_failure.pop_all()
                return _Line(sock)
    return None


class RemoteClient(Client):
    """Connects when first used, and again after the daemon restarts. It never resends a call."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._connecting = anyio.Lock()
        self._line: _Line | None = None
        self._credentials: dict[str, str] = {}
        self._ids = itertools.count(1)
        self._is_closed = False

    async def request(
        self,
        operation: str,
        params: Mapping[str, object] | None = None,
        *,
        key: str | None = None,
        timeout: float | None = None,
        on_progress: OnProgress | None = None,
        ticket: str | None = None,
    ) -> Any:
        line, request_id = await self.connection(), next(self._ids)
        request = request_line(
            request_id, operation, params, self._credentials, key, timeout, bool(on_progress), ticket
        )
        try:
            response = await line.exchange(request_id, request, on_progress)
        except BaseException:
            # A keyed call goes on, so that repeating it can join it.
            line.abandon(cancel_line(request_id, self._credentials) if key is None else b"")
            raise
        if not response:
            raise self.endpoint.lost(operation)
        return result_of(response)

    def close(self) -> None:
        self._is_closed = True
        if self._line:
            self._line.close()

    async def connection(self) -> _Line:
        async with self._connecting:
            if self._line and self._line.is_open():
                return self._line
            for _ in range(GREETINGS):
                self._refuse_if_closed()
                with anyio.move_on_after(CONNECT_SECONDS) as opening:
                    line = await self._greet()
                if opening.cancelled_caught:
                    raise self.endpoint.unreachable("it did not answer in time")
                if line:
                    return line
            raise self.endpoint.unreachable("connection refused or closed")

    async def _greet(self) -> _Line | None:
        """None if the daemon hung up, and another try is due."""
        if not (line := await _dial(self.endpoint)):
            raise self.endpoint.unreachable("connection refused or closed")
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(line.close)
            self._refuse_if_closed()
            self._line, self._credentials = line, self.endpoint.credentials()
            if greeting := await line.exchange(GREETING_ID, greeting_line(self._credentials)):
                result_of(greeting)
                on_failure.pop_all()
                return line
        if isinstance(line.failure, OtherProtocolError):
            raise self.endpoint.unreachable(line.failure.strerror)
        return None

    def _refuse_if_closed(self) -> None:
        if self._is_closed:
            raise ToolkitError("unsupported", "This client is closed: its `async with` block has ended.")


@contextlib.asynccontextmanager
async def open_remote(endpoint: Endpoint) -> AsyncIterator[RemoteClient]:
    """A client that needs no daemon until it is used."""
    with contextlib.closing(RemoteClient(endpoint)) as client:
        yield client


@contextlib.asynccontextmanager
async def connect(
    host: str | None = None, port: int | None = None, *, token: str | None = None, agent: str | None = None
) -> AsyncIterator[Client]:
    """`async with connect() as toolkit`: a client of a running daemon, under Trio or asyncio.

    It finds the daemon as the command line does, and acts as the owner unless `token`, `agent` or
    `MC_AGENT_TOKEN` names an agent.
    """
    async with open_remote(find_endpoint(host, port, token, agent)) as client:
        await client.connection()
        yield client
