"""MCP over Streamable HTTP, at /mcp."""

import contextlib

import trio
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from toolkit._core.agents import Credential
from toolkit._core.local import LocalClient
from toolkit._core.transports import TransportHost
from toolkit._errors import ToolkitError, error_to_json
from toolkit._net.http import serve_http
from toolkit._net.origin import bearer_token, header
from toolkit._net.requests import MAX_REQUEST_BYTES
from toolkit._tasks import open_background

from .calls import Calls, cancelled_only_after
from .server import Offer, open_server
from .tools import check_selection, installed_in

PATH = "/mcp"
MAX_SESSIONS = 128  # for each token
IDLE_SECONDS = 1800


async def serve(host: TransportHost, *, task_status: trio.TaskStatus[None]) -> None:
    settings = host.core.settings.mcp
    check_selection(settings, installed_in(host.core))

    def authenticate(scope: Scope) -> LocalClient:
        if not (token := bearer_token(scope["headers"])):
            raise ToolkitError(
                "unauthorized",
                "Send the header `Authorization: Bearer TOKEN`. `toolkit agent add` makes one.",
            )
        return host.authenticate(token)

    app = _App(host)
    async with cancelled_only_after(app.end_calls), open_background() as app.nursery:
        await serve_http(host, settings.host, settings.port, app, authenticate, task_status)


class _App:
    """Each token has a server of its own: it cannot reach another's sessions, nor use up their number."""

    nursery: trio.Nursery

    def __init__(self, host: TransportHost) -> None:
        self._host = host
        self._opening = trio.Lock()
        self._servers: dict[Credential, tuple[StreamableHTTPSessionManager, Calls]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"].removesuffix("/") != PATH:
            await _refusal(404, f"MCP is served at {PATH}.")(scope, receive, send)
        elif scope["method"] != "POST" and header(scope["headers"], b"mcp-session-id") is None:
            await _refusal(405, "This is an MCP endpoint. Start with a POST.")(scope, receive, send)
        else:
            sessions = await self._sessions_of(scope["user"])
            await sessions.handle_request(scope, receive, send)

    async def end_calls(self) -> None:
        async with trio.open_nursery() as nursery:
            for _, calls in self._servers.values():
                nursery.start_soon(calls.end)

    async def _sessions_of(self, client: LocalClient) -> StreamableHTTPSessionManager:
        async with self._opening:
            if served := self._servers.get(client.credential):
                return served[0]
            sessions: StreamableHTTPSessionManager = await self.nursery.start(self._serve_token, client)
            return sessions

    async def _serve_token(
        self, client: LocalClient, task_status: trio.TaskStatus[StreamableHTTPSessionManager]
    ) -> None:
        """Until it is revoked or rotated, which ends its open streams too."""
        core, calls = self._host.core, Calls()
        offer = Offer(lambda _: client, installed_in(core), core.settings.mcp, self._host.owner())
        async with open_server(offer, calls) as server:
            sessions = StreamableHTTPSessionManager(
                server,
                session_idle_timeout=IDLE_SECONDS,
                max_request_body_size=MAX_REQUEST_BYTES,
                max_sessions=MAX_SESSIONS,
            )
            async with sessions.run():
                self._servers[client.credential] = sessions, calls
                task_status.started(sessions)
                with contextlib.suppress(ToolkitError):
                    while core.agents.identify(client.credential):
                        await core.changed.wait()
                await calls.end()
                del self._servers[client.credential]


def _refusal(status: int, message: str) -> JSONResponse:
    allowed = {"Allow": "POST"} if status == 405 else None
    return JSONResponse(error_to_json(ToolkitError("bad_request", message)), status, allowed)
