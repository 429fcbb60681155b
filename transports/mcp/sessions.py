"""One token's HTTP sessions. At their limit, the one that has been idle longest makes way."""

import contextlib
from collections.abc import Iterator

import trio
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.types import Message, Receive, Scope, Send

from toolkit.serving import header

SESSION_ID = b"mcp-session-id"


class Sessions:
    """The SDK neither lists sessions nor ends one, so this watches their requests and sends it a DELETE."""

    def __init__(self, manager: StreamableHTTPSessionManager, limit: int) -> None:
        self._manager = manager
        self._limit = limit
        self._in_flight: dict[str, int] = {}  # by session, the least recently used first
        self._opening = 0

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        version = header(scope["headers"], b"mcp-protocol-version")
        if version is not None and version not in HANDSHAKE_PROTOCOL_VERSIONS:  # it has no sessions
            await self._manager.handle_request(scope, receive, send)
        elif (session := header(scope["headers"], SESSION_ID)) is None:
            await self._open(scope, receive, send)
        else:
            await self._continue(session, scope, receive, send)

    async def _open(self, scope: Scope, receive: Receive, send: Send) -> None:
        with contextlib.ExitStack() as request, contextlib.ExitStack() as opening:

            async def note_session(message: Message) -> None:
                if message.get("status") == 200 and (session := header(message["headers"], SESSION_ID)):
                    opening.close()
                    self._in_flight[session] = 0
                    request.enter_context(self._using(session))
                await send(message)

            opening.enter_context(self._place_held())
            if len(self._in_flight) + self._opening > self._limit:
                await self._end_oldest_idle(scope)
            await self._manager.handle_request(scope, receive, note_session)

    async def _continue(self, session: str, scope: Scope, receive: Receive, send: Send) -> None:
        async def note_end(message: Message) -> None:
            if message.get("status") == 404 or (message.get("status"), scope["method"]) == (200, "DELETE"):
                self._in_flight.pop(session, None)
            await send(message)

        with self._using(session):
            await self._manager.handle_request(scope, receive, note_end)

    async def _end_oldest_idle(self, scope: Scope) -> None:
        """One that has expired is older than any live idle one, so it is forgotten first."""
        if oldest := next((session for session, count in self._in_flight.items() if not count), None):
            del self._in_flight[oldest]
            delete = {**scope, "method": "DELETE", "headers": [(SESSION_ID, oldest.encode())]}
            with trio.move_on_after(5, shield=True):  # half done, it would hold its place unseen
                await self._manager.handle_request(delete, _no_body, _discard)

    @contextlib.contextmanager
    def _place_held(self) -> Iterator[None]:
        self._opening += 1
        try:
            yield
        finally:
            self._opening -= 1

    @contextlib.contextmanager
    def _using(self, session: str) -> Iterator[None]:
        if session in self._in_flight:
            self._in_flight[session] += 1
        try:
            yield
        finally:
            if session in self._in_flight:
                self._in_flight[session] = self._in_flight.pop(session) - 1


async def _no_body() -> Message:
    return {"type": "http.request"}


async def _discard(_: Message) -> None:
    """Nobody reads the answer to our own DELETE."""
