"""The three calls of Hermes's Signal adapter."""

import base64
import contextlib
import json

import trio
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from toolkit import Client, Host, ToolkitError
from toolkit.helpers import open_background
from toolkit.serving import header

from .signal_cli import SignalCli

MAX_BODY_BYTES = 1 << 20
BODY_SECONDS = 10
KEEP_ALIVE_SECONDS = 15


class Relay:
    def __init__(self, host: Host, agent: str, cli: SignalCli) -> None:
        self._host = host
        self._agent = agent
        self._cli = cli
        self._stream = trio.CancelScope()

    def authenticate(self, scope: Scope) -> Client:
        """The password is one agent's token, so it is rotated and revoked like any other."""
        scheme, _, encoded = (header(scope["headers"], b"authorization") or "").partition(" ")
        password = ""
        with contextlib.suppress(ValueError):
            if scheme.lower() == "basic":
                password = base64.b64decode(encoded).decode().partition(":")[2]
        return self._host.authenticate(password, self._agent)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response: Response
        try:
            match scope["method"], scope["path"]:
                case "GET", "/api/v1/events":
                    return await self._events(scope, receive, send)
                case "GET", "/api/v1/check":
                    await self._cli.started()
                    response = Response()
                case "POST", "/api/v1/rpc":
                    response = await self._rpc(Request(scope, receive))
                case _:
                    response = PlainTextResponse("There is no such call.", 404)
        except ToolkitError as error:
            status = {"bad_request": 400, "too_large": 413, "result_unknown": 504}.get(error.code, 503)
            response = PlainTextResponse(error.message, status)
        return await response(scope, receive, send)

    async def _rpc(self, request: Request) -> Response:
        match await _body(request):
            case {"method": str(method), **rest}:
                answer = await self._cli.call(method, rest.get("params") or {})
                return JSONResponse({"jsonrpc": "2.0", "id": rest.get("id")} | answer)
        raise ToolkitError("bad_request", "A call is one JSON-RPC request.")

    async def _events(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A new stream takes the place of the old, which may have died unnoticed."""
        self._stream.cancel()
        stream = self._stream = trio.CancelScope()

        async def until_gone() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            stream.cancel()

        headers = [(b"content-type", b"text/event-stream"), (b"cache-control", b"no-store")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        with stream, contextlib.suppress(ToolkitError):
            async with open_background() as nursery:
                nursery.start_soon(until_gone)
                while True:
                    self.authenticate(scope)  # a stream must not outlive its password
                    await self._send_next(send)
        await send({"type": "http.response.body"})

    async def _send_next(self, send: Send) -> None:
        messages = self._cli.messages
        first = messages[0] if messages else None
        text = ":\n\n" if first is None else f"event:receive\ndata:{json.dumps(first)}\n\n"
        await trio.lowlevel.checkpoint()  # a stream that has been replaced ends here
        await send({"type": "http.response.body", "body": text.encode(), "more_body": True})
        if messages and messages[0] is first:
            messages.popleft()
        with trio.move_on_after(KEEP_ALIVE_SECONDS):
            while not messages:
                await self._cli.changed.wait()


async def _body(request: Request) -> object:
    body = b""
    with contextlib.suppress(trio.TooSlowError, ClientDisconnect, ValueError, RecursionError):
        with trio.fail_after(BODY_SECONDS):
            async for chunk in request.stream():
                if len(body := body + chunk) > MAX_BODY_BYTES:
                    raise ToolkitError("too_large", f"A call is limited to {MAX_BODY_BYTES >> 20} MiB.")
        return json.loads(body)
    return None
