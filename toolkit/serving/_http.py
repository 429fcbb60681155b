"""An ASGI app behind the guards that every listener has. Importing this loads Hypercorn."""

import contextlib
import logging
from collections.abc import Callable
from typing import Any

import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config
from hypercorn.trio.tcp_server import TCPServer
from hypercorn.trio.worker_context import WorkerContext
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from toolkit._base.errors import ToolkitError, error_to_json
from toolkit._base.tasks import open_background
from toolkit._clients.client import Client
from toolkit._interfaces.plugin import Host
from toolkit.serving._listener import Peer, hosted, listen
from toolkit.serving._origin import check_headers, refusal_status

MAX_HEAD_BYTES = 16_384

Authenticate = Callable[[Scope], Client | None]


async def serve_http(
    host: Host,
    address: str,
    port: int,
    app: ASGIApp,
    authenticate: Authenticate,
    *,
    task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Serve an ASGI app. `authenticate(scope)` sees each request's head before its body is read.

    It returns the client that the request proves, which the app finds as `scope["user"]`. It returns None
    for a page that anyone may have, and otherwise raises.
    """
    config = Config()
    config.h11_max_incomplete_size = MAX_HEAD_BYTES
    config.max_app_queue_size = 2
    config.keep_alive_timeout = 120
    config.include_server_header = False
    config.errorlog = logging.getLogger(f"toolkit.{hosted(host).name}")

    def admit(scope: Scope, peer: Peer) -> ASGIApp:
        """Whatever should answer this request, chosen by its head alone."""
        reached = scope["server"][0] if address in ("0.0.0.0", "::") else address
        try:
            check_headers(scope["headers"], reached, host.config)
            scope["user"] = authenticate(scope)
            if scope["user"] is not None:
                peer.admit(scope["user"])
        except ToolkitError as error:
            return _refusal(error)
        return app

    async def converse(stream: Any, peer: Peer) -> None:
        body_bytes = 0
        peer.count_memory(lambda: body_bytes)

        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            nonlocal body_bytes

            async def receive_in_turn() -> Message:
                nonlocal body_bytes
                await peer.turn()
                message = await receive()
                body_bytes += len(message.get("body", b""))
                return message

            if scope["type"] != "http":
                await send({"type": "websocket.close"})
                return
            try:
                await _answer(admit(scope, peer), scope, receive_in_turn, send, nursery)
            finally:
                body_bytes = 0

        # We accept the connection and Hypercorn serves it, so that our limits on strangers hold.
        async with open_background() as nursery:
            nursery.start_soon(_close_when_cancelled, stream)
            context = WorkerContext(None)
            await TCPServer(ASGIWrapper(guarded), config, context, {}, _Socket(stream, context)).run()  # type: ignore[arg-type]

    await listen(host, address, port, converse, task_status=task_status)


class _Socket:
    """Tells Hypercorn when the peer has gone. It would else keep its place until keep-alive is up."""

    def __init__(self, stream: trio.SocketStream, context: WorkerContext) -> None:
        self._stream = stream
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    async def receive_some(self, max_bytes: int) -> bytes:
        with contextlib.suppress(trio.BrokenResourceError, trio.ClosedResourceError):
            if data := await self._stream.receive_some(max_bytes):
                return data
        await self._context.terminated.set()
        return b""


async def _answer(app: ASGIApp, scope: Scope, receive: Receive, send: Send, nursery: trio.Nursery) -> None:
    """Hypercorn cannot finish a response while its queue is full of a body that the app left unread."""
    is_finished = False

    async def discard_body() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    async def send_freely(message: Message) -> None:
        nonlocal is_finished
        # A refused body may be unread, and Hypercorn would then hang up unannounced.
        if message.get("status", 200) >= 400:
            message = {**message, "headers": [*message.get("headers", ()), (b"connection", b"close")]}
        if message["type"] != "http.response.body" or message.get("more_body"):
            await send(message)
            return
        async with open_background() as sending:
            sending.start_soon(discard_body)
            await send(message)
        is_finished = True

    try:
        await app(scope, receive, send_freely)
    finally:
        if not is_finished:  # Hypercorn will end the response, and the connection
            nursery.start_soon(discard_body)


def _refusal(error: ToolkitError) -> JSONResponse:
    challenge = {"WWW-Authenticate": "Bearer"} if error.code == "unauthorized" else {}
    return JSONResponse(error_to_json(error), refusal_status(error), challenge)


async def _close_when_cancelled(stream: trio.SocketStream) -> None:
    """Hypercorn shields its sends, so a peer that stops reading could hold on for ever."""
    try:
        await trio.sleep_forever()
    finally:
        stream.socket.close()
