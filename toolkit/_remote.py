"""The form of `Client` that talks to a daemon's JSON-lines API."""

import contextlib
import itertools
import math
from collections.abc import AsyncIterator, Mapping
from typing import Any

import trio
from attrs import Factory, define

from toolkit._client import Client, OnProgress
from toolkit._errors import ToolkitError, error_from_json
from toolkit._home import Endpoint, find_endpoint
from toolkit._json import Json, decode
from toolkit._net.lines import LineFramer
from toolkit._net.requests import CONNECT_SECONDS, MAX_RESPONSE_BYTES, PING, QUIET_SECONDS, request_line
from toolkit._net.wire import Wire, open_wire
from toolkit._tasks import open_background


@define(eq=False)
class _Waiting:
    """A call in flight. Progress is handed to the caller's task, so a callback that raises hurts only it."""

    woken: trio.Event = Factory(trio.Event)
    progress: Json | None = None
    response: Json | None = None
    is_lost: bool = False


class RemoteClient(Client):
    """Connects when first used, and again after the daemon restarts. It never resends a call."""

    def __init__(self, endpoint: Endpoint, nursery: trio.Nursery) -> None:
        self.endpoint = endpoint
        self._nursery = nursery
        self._connecting = trio.Lock()
        self._wire: Wire | None = None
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
    ) -> Any:
        wire = await self.connection()
        request_id = next(self._ids)
        line = request_line(request_id, operation, params, self._credentials, key, timeout, bool(on_progress))
        waiting = self._waiting[request_id] = _Waiting()
        try:
            wire.send(line, alone=len(self._waiting) == 1)
            while not (waiting.response or waiting.is_lost):
                await waiting.woken.wait()
                waiting.woken = trio.Event()
                if on_progress and (progress := waiting.progress):
                    waiting.progress = None
                    on_progress(progress["done"], progress["total"], progress["message"])
        except BaseException:
            if key is None:  # a keyed call goes on, so that repeating it can join it
                wire.send(request_line(0, "cancel", {"id": request_id}, self._credentials))
            raise
        finally:
            del self._waiting[request_id]
        if not waiting.response:
            raise self.endpoint.lost(operation)
        if not waiting.response["ok"]:
            raise error_from_json(waiting.response)
        return waiting.response["result"]

    async def connection(self) -> Wire:
        async with self._connecting:
            while not self._wire:
                if refusal := await self._nursery.start(self._converse):
                    raise refusal
            return self._wire

    async def _converse(self, task_status: trio.TaskStatus[ToolkitError | None]) -> None:
        """Starts with None once a token is accepted, or with the reason why not."""
        failure: ToolkitError | None = None
        try:
            with trio.move_on_after(CONNECT_SECONDS) as opening:
                stream = await trio.open_tcp_stream(self.endpoint.host, self.endpoint.port)
                async with open_wire(stream) as wire:
                    self._credentials = self.endpoint.credentials()
                    wire.send(request_line(0, "ping", None, self._credentials))
                    framer = LineFramer(MAX_RESPONSE_BYTES)
                    greeting, *_ = await self._receive(wire, framer)
                    if not greeting["ok"]:
                        raise error_from_json(greeting)
                    opening.deadline, self._wire = math.inf, wire
                    task_status.started(None)
                    while True:
                        for message in await self._receive(wire, framer):
                            self._hand_over(message)
            failure = self.endpoint.unreachable("it did not answer in time")
        except* ToolkitError as group:
            failure = group.exceptions[0]  # type: ignore[assignment]
        except* OSError:
            failure = self.endpoint.unreachable("connection refused or closed")
        except* (ValueError, LookupError, TypeError):
            failure = self.endpoint.unreachable("what listens there speaks another protocol")
        finally:
            was_open, self._wire = self._wire, None
            for waiting in self._waiting.values():
                waiting.is_lost = True
                waiting.woken.set()
        if not was_open:
            task_status.started(failure)

    async def _receive(self, wire: Wire, framer: LineFramer) -> list[Json]:
        """A call may rightly take an hour, so the deadline is on the daemon's answer to a ping."""
        pinged = False
        while True:
            data = None
            with trio.move_on_after(QUIET_SECONDS):
                data = await wire.receive()
            if data == b"" or (data is None and pinged):
                raise ConnectionResetError
            if pinged := data is None:
                wire.send(PING)
            elif lines := framer.feed(data or b""):
                return [decode(line or b"") for line in lines]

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
    async with open_background() as nursery:
        yield RemoteClient(endpoint, nursery)


@contextlib.asynccontextmanager
async def connect(
    host: str | None = None, port: int | None = None, *, token: str | None = None, agent: str | None = None
) -> AsyncIterator[Client]:
    """`async with connect() as toolkit`: a client of a running daemon.

    It finds the daemon as the command line does, and acts as the owner unless `token`, `agent` or
    `MC_AGENT_TOKEN` names an agent.
    """
    async with open_remote(find_endpoint(host, port, token, agent)) as client:
        await client.connection()
        yield client
