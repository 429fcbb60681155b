"""MCP over Streamable HTTP, at /mcp."""

import contextlib
import hashlib

import trio
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from toolkit import Client, Host, ToolkitError
from toolkit._base.errors import error_to_json
from toolkit.helpers import open_background
from toolkit.serving import MAX_REQUEST_BYTES, bearer_token, header, serve_http

from .calls import Calls, cancelled_only_after
from .server import Offer, open_server
from .sessions import SESSION_ID, Sessions
from .tools import check_selection

PATH = "/mcp"
MAX_SESSIONS = 128  # for each token
IDLE_SECONDS = 1800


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
