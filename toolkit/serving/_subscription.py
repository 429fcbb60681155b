"""Pushes events to one connection. It is only a cursor, so a reader who stalls costs one page of memory."""

from typing import Protocol

import trio

from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json, encode
from toolkit._clients.requests import dropped_event
from toolkit._core.dispatch.dispatcher import Dispatcher
from toolkit._core.events.fields import parse_categories
from toolkit._core.policy.agents import Credential
from toolkit._settings.model import CATEGORIES
from toolkit.serving._listener import Peer

_PAGE = 500


class Outlet(Protocol):
    """Where a session's messages go."""

    def send(self, messages: list[bytes], *, alone: bool) -> None:
        """Queue messages without waiting. `alone` says that no more are likely to follow at once."""

    @property
    def is_full(self) -> bool: ...

    async def room(self) -> None:
        """Wait until it is not full. A transport also waits for this before it reads more."""


class Subscription:
    def __init__(self, dispatcher: Dispatcher, peer: Peer, outlet: Outlet, nursery: trio.Nursery) -> None:
        self._dispatcher = dispatcher
        self._events = dispatcher.surroundings.events
        self._peer = peer
        self._outlet = outlet
        self._nursery = nursery
        self._categories: frozenset[str] = frozenset()
        self._since = 0
        self._pushing = trio.CancelScope()

    def change(self, params: Json, credential: Credential, *, add: bool) -> Json:
        self._dispatcher.audience_of(credential)
        named, since = params.get("events"), params.get("since")
        if not (
            isinstance(named, str | None)
            or (isinstance(named, list) and all(isinstance(n, str) for n in named))
        ):
            raise ToolkitError("bad_request", 'events must be a list of categories, or "*".')
        if since not in (None, "") and (type(since) is not int or not 0 <= since < 1 << 63):
            raise ToolkitError("bad_request", "since must be the seq of the last event that you have.")
        chosen = parse_categories(named)
        if isinstance(since, int):
            self._since = since
        elif not self._categories:
            self._since = self._events.last_seq
        categories = self._categories | chosen if add else self._categories - chosen
        self.stop()
        if categories:
            self._categories, self._pushing = categories, trio.CancelScope()
            self._nursery.start_soon(self._push, credential, self._pushing)
        return {"subscribed": ["*"] if categories == CATEGORIES else sorted(categories), "next": self._since}

    def stop(self) -> None:
        self._categories = frozenset()
        self._pushing.cancel()

    async def _push(self, credential: Credential, scope: trio.CancelScope) -> None:
        events = self._events
        with scope:
            try:
                while True:
                    await self._outlet.room()
                    if self._since == events.last_seq:
                        await events.arrived.wait()
                    else:
                        await trio.lowlevel.checkpoint()
                    await self._peer.turn()
                    if scope.cancel_called:
                        return
                    page = events.after(
                        self._since, self._categories, _PAGE, self._dispatcher.audience_of(credential)
                    )
                    rows = [(category, body) for _, category, body in page.rows]
                    if page.dropped:
                        rows.insert(0, ("error", encode(dropped_event(self._since))))
                    self._since = page.next
                    self._send(rows)
                    self._peer.check_memory()
            except ToolkitError as error:
                self._categories = frozenset()
                ended = {
                    "type": "subscription_ended",
                    "category": "error",
                    "code": error.code,
                    "message": str(error),
                }
                self._send([("error", encode(ended))])

    def _send(self, rows: list[tuple[str, bytes]]) -> None:
        if rows:
            frames = [
                b'{"type":"event","event":"%b","data":%b}' % (category.encode(), body)
                for category, body in rows
            ]
            self._outlet.send(frames, alone=True)
