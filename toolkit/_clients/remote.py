"""The form of `Client` that talks to a daemon's JSON-lines API, under Trio or asyncio."""

import contextlib
import itertools
import math
from collections.abc import AsyncIterator, Mapping
from typing import Any, cast

import anyio
from anyio.abc import SocketStream, TaskGroup, TaskStatus
from attrs import Factory, define

from toolkit._base.errors import ToolkitError, error_from_json, first_cause, ungrouped
from toolkit._base.lines import LineFramer
from toolkit._base.values import Json, decode
from toolkit._clients.client import Client, OnProgress
from toolkit._clients.endpoint import Endpoint, find_endpoint
from toolkit._clients.requests import (
    CONNECT_SECONDS,
    GREETINGS,
    MAX_RESPONSE_BYTES,
    PING,
    QUIET_SECONDS,
    greeting_line,
    request_line,
)


@define(eq=False)
class _Waiting:
    """A call in flight. Progress is handed to the caller's task, so a callback that raises hurts only it."""

    woken: anyio.Event = Factory(anyio.Event)
    progress: Json | None = None
    response: Json | None = None
    is_lost: bool = False


class _Line:
    """One connection. Sends never wait, so a caller who is cancelled cannot leave half a request behind."""

    def __init__(self, stream: SocketStream) -> None:
        self._stream = stream
        self._framer = LineFramer(MAX_RESPONSE_BYTES)
        self._unsent: list[bytes] = []  # a request and its cancellation, at most, for each caller
        self._queued = anyio.Event()

    def send(self, line: bytes) -> None:
        self._unsent.append(line)
        self._queued.set()

    async def write_forever(self) -> None:
        while True:
            await self._queued.wait()
            lines, self._unsent, self._queued = self._unsent, [], anyio.Event()
            await self._stream.send(b"".join(lines))

    async def receive(self) -> list[Json]:
        """A call may rightly take an hour, so the deadline is on the daemon's answer to a ping."""
        pinged = False
        while True:
            data = None
            with anyio.move_on_after(QUIET_SECONDS):
                data = await self._stream.receive()
            if data is None and pinged:
                raise ConnectionResetError
            if pinged := data is None:
                self.send(PING)
            elif lines := self._framer.feed(data or b""):
                return [decode(line or b"") for line in lines]


class RemoteClient(Client):
    """Connects when first used, and again after the daemon restarts. It never resends a call."""

    def __init__(self, endpoint: Endpoint, tasks: TaskGroup) -> None:
        self.endpoint = endpoint
        self._tasks = tasks
        self._connecting = anyio.Lock()
        self._line: _Line | None = None
        self._credentials: dict[str, str] = {}
        self._ids = itertools.count(1)
        self._waiting: dict[int, _Waiting] = {}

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
        connection = await self.connection()
        request_id = next(self._ids)
        line = request_line(
            request_id, operation, params, self._credentials, key, timeout, bool(on_progress), ticket
        )
        waiting = self._waiting[request_id] = _Waiting()
        try:
            connection.send(line)
            while not (waiting.response or waiting.is_lost):
                await waiting.woken.wait()
                waiting.woken = anyio.Event()
                if on_progress and (progress := waiting.progress):
                    waiting.progress = None
                    on_progress(progress["done"], progress["total"], progress["message"])
        except BaseException:
            if key is None:  # a keyed call goes on, so that repeating it can join it
                connection.send(request_line(0, "cancel", {"id": request_id}, self._credentials))
            raise
        finally:
            del self._waiting[request_id]
        if not waiting.response:
            raise self.endpoint.lost(operation)
        if not waiting.response["ok"]:
            raise error_from_json(waiting.response)
        return waiting.response["result"]

    def acting_for(self, endpoint: Endpoint) -> "RemoteClient":
        """Another client, which ends with this one."""
        return RemoteClient(endpoint, self._tasks)

    async def connection(self) -> _Line:
        async with self._connecting:
            tries = itertools.count(1)
            while not self._line:
                if refusal := await self._tasks.start(self._converse, next(tries) >= GREETINGS):
                    raise refusal
            return self._line

    async def _converse(self, is_last_try: bool, *, task_status: TaskStatus[ToolkitError | None]) -> None:
        """Starts with None once a token is accepted or another try is due, or with the reason why not."""
        failure: ToolkitError | None = None
        stream = None
        try:
            with anyio.move_on_after(CONNECT_SECONDS) as opening:
                stream = await anyio.connect_tcp(self.endpoint.host, self.endpoint.port)
                async with stream, anyio.create_task_group() as writing:
                    line = _Line(stream)
                    writing.start_soon(line.write_forever)
                    self._credentials = self.endpoint.credentials()
                    line.send(greeting_line(0, self._credentials))
                    greeting, *_ = await line.receive()
                    if not greeting["ok"]:
                        raise error_from_json(greeting)
                    opening.deadline, self._line = math.inf, line
                    task_status.started(None)
                    while True:
                        for message in await line.receive():
                            self._hand_over(message)
            failure = self.endpoint.unreachable("it did not answer in time")
        except* ToolkitError as group:
            failure = cast(ToolkitError, first_cause(group))
        except* (OSError, anyio.EndOfStream, anyio.BrokenResourceError, anyio.ClosedResourceError):
            if is_last_try or not stream:
                failure = self.endpoint.unreachable("connection refused or closed")
        except* (ValueError, LookupError, TypeError):
            failure = self.endpoint.unreachable("what listens there speaks another protocol")
        finally:
            was_open, self._line = self._line, None
            for waiting in self._waiting.values():
                waiting.is_lost = True
                waiting.woken.set()
        if not was_open:
            task_status.started(failure)

    def _hand_over(self, message: Json) -> None:
        if waiting := self._waiting.get(message.get("id", 0)):
            if message["type"] == "progress":
                waiting.progress = message
            else:
                waiting.response = message
            waiting.woken.set()


@contextlib.asynccontextmanager
async def open_remote(endpoint: Endpoint) -> AsyncIterator[RemoteClient]:
    """A client that needs no daemon until it is used."""
    with ungrouped():
        async with anyio.create_task_group() as tasks:
            yield RemoteClient(endpoint, tasks)
            tasks.cancel_scope.cancel()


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
