"""The one interface that every front end uses, in-process or over the JSON-lines API."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping
from typing import Any, Self, TypedDict

import anyio
import anyio.lowlevel

from toolkit._base.errors import ToolkitError
from toolkit._base.event import Event
from toolkit._clients.requests import POLL_SECONDS, Cursor
from toolkit._clients.requests import OnProgress as OnProgress


class Options(TypedDict, total=False):
    """Of `Client.request`, for a client that only passes them on."""

    key: str | None
    timeout: float | None
    on_progress: OnProgress | None
    ticket: str | None


class Client(ABC):
    """A handle on a Toolkit. Every failure is a `ToolkitError`."""

    async def call(self, operation: str, /, **params: object) -> Any:
        return await self.request(operation, params)

    @abstractmethod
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
        """`call`, with a `key` that makes a repeat safe, and `on_progress(done, total, message)`.

        `ticket` is the one in the webhook that this call answers.
        """

    def events(self, *categories: str, since: int | None = None) -> "EventStream":
        """Events from now on, or from after the sequence number `since`."""
        return EventStream(self, Cursor(categories, since))

    async def operations(
        self, *, changed_from: list[dict[str, Any]] | None = None, fitted: bool = False
    ) -> list[dict[str, Any]]:
        """What this caller is offered. With `changed_from`, waits until that list no longer holds.

        `fitted` fits it to this server, as for a model's list of tools.
        """
        form = {"fitted": True} if fitted else {}
        listing = await self.call("operations", **form)
        while listing["operations"] == changed_from:
            listing = await self.call("operations", since=listing["version"], wait=POLL_SECONDS, **form)
        return list(listing["operations"])


class EventStream:
    """Each event once, in order, across restarts of the daemon: `async for event in stream`.

    "Now" is the first step of the loop, or the entry of an `async with` round it. Events that retention
    removed before they were read show as one event of type `events_dropped`.
    """

    def __init__(self, client: Client, cursor: Cursor) -> None:
        self._client = client
        self._cursor = cursor
        self._ready: deque[Event] = deque()

    async def __aenter__(self) -> Self:
        if self._cursor.since is None:
            await self._poll()
        return self

    async def __aexit__(self, *_: object) -> None:
        """A cursor holds nothing open."""

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        await anyio.lowlevel.checkpoint()
        while not self._ready:
            try:
                await self._poll()
            except ToolkitError as error:
                await anyio.sleep(self._cursor.pause_after(error))
        return self._ready.popleft()

    async def _poll(self) -> None:
        self._ready += self._cursor.advance(await self._client.request("events", self._cursor.query()))
