"""MCP over Streamable HTTP, at /mcp."""

import contextlib
import hashlib
from collections.abc import Iterator

import trio
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

from toolkit import Client, Host, ToolkitError
from toolkit._base.errors import error_to_json
from toolkit.helpers import open_background
from toolkit.serving import MAX_REQUEST_BYTES, bearer_token, header, serve_http

from .calls import Calls, cancelled_only_after
from .server import Offer, open_server
from .tools import check_selection

PATH = "/mcp"
MAX_SESSIONS = 128  # for each token
IDLE_SECONDS = 1800
SESSION_ID = b"mcp-session-id"


class Sessions:
    """One token's sessions. At their limit, the one that has been idle longest makes way.

    The SDK neither lists sessions nor ends one, so this watches their requests and sends it a DELETE.
    """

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


async def serve(host: Host, *, task_status: trio.TaskStatus[None]) -> None:
    settings = host.config.mcp
    check_selection(host.config, host.catalog)

    def authenticate(scope: Scope) -> Client:
        if not (token := bearer_token(scope["headers"])):
            raise ToolkitError(
                "unauthorized",
                "Send the header `Authorization: Bearer TOKEN`. `toolkit agent add` makes one.",
            )
        return host.authenticate(token)

    app = _App(host)
    async with cancelled_only_after(app.end_calls), open_background() as app.nursery:
        await serve_http(host, settings.host, settings.port, app, authenticate, task_status=task_status)


class _App:
    """Each token has a server of its own: it cannot reach another's sessions, nor use up their number."""

    nursery: trio.Nursery

    def __init__(self, host: Host) -> None:
        self._host = host
        self._opening = trio.Lock()
        self._servers: dict[bytes, tuple[Sessions, Calls]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"].removesuffix("/") != PATH:
            await _refusal(404, f"MCP is served at {PATH}.")(scope, receive, send)
        elif scope["method"] != "POST" and header(scope["headers"], SESSION_ID) is None:
            await _refusal(405, "This is an MCP endpoint. Start with a POST.")(scope, receive, send)
        else:
            sessions = await self._sessions_of(_fingerprint(scope), scope["user"])
            await sessions.handle(scope, receive, send)

    async def end_calls(self) -> None:
        async with trio.open_nursery() as nursery:
            for _, calls in self._servers.values():
                nursery.start_soon(calls.end)

    async def _sessions_of(self, token: bytes, client: Client) -> Sessions:
        async with self._opening:
            if served := self._servers.get(token):
                return served[0]
            sessions: Sessions = await self.nursery.start(self._serve_token, token, client)
            return sessions

    async def _serve_token(
        self, token: bytes, client: Client, task_status: trio.TaskStatus[Sessions]
    ) -> None:
        """Until it is revoked or rotated, which ends its open streams too."""
        host, calls = self._host, Calls()
        offer = Offer(lambda _: client, host.catalog, host.config, host.owner())
        async with open_server(offer, calls) as server:
            manager = StreamableHTTPSessionManager(
                server,
                session_idle_timeout=IDLE_SECONDS,
                max_request_body_size=MAX_REQUEST_BYTES,
                max_sessions=MAX_SESSIONS,
            )
            async with manager.run():
                sessions = Sessions(manager, MAX_SESSIONS)
                self._servers[token] = sessions, calls
                task_status.started(sessions)
                with contextlib.suppress(ToolkitError):
                    offered = None
                    while True:  # the wait ends in a refusal as soon as the token does
                        offered = await client.operations(changed_from=offered)
                await calls.end()
                del self._servers[token]


def _fingerprint(scope: Scope) -> bytes:
    return hashlib.sha256((bearer_token(scope["headers"]) or "").encode()).digest()


def _refusal(status: int, message: str) -> JSONResponse:
    allowed = {"Allow": "POST"} if status == 405 else None
    return JSONResponse(error_to_json(ToolkitError("bad_request", message)), status, allowed)
