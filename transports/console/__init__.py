"""The owner's web console: a static page, and one endpoint through which it calls operations.

Its routes only translate: what the owner may do is dispatch's business.
"""

import contextlib
import importlib.util
import re
from collections.abc import AsyncIterator
from importlib.resources import files
from pathlib import PurePath
from typing import TYPE_CHECKING

import trio
from attrs import frozen
from msgspec.json import decode, encode
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from toolkit import Client, Host, ToolkitError
from toolkit._base.errors import error_to_json
from toolkit.helpers import Json
from toolkit.serving import SignIns, bearer_token, serve_http

if TYPE_CHECKING:
    from .._broker.fleet import Fleet

MAX_BODY_BYTES = 1 << 16
BODY_SECONDS = 10

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"  # so no string can ever become markup
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# Not from `mimetypes`, which on Windows reads a registry that often calls JavaScript plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_PAGE = re.compile(r"/|/asks/[0-9A-Za-z]{1,40}")
_SIGN_IN, _SIGN_OUT, _FLEET, _CALL = _API = ("/api/sign-in", "/api/sign-out", "/api/fleet", "/api/call")
_WAY_IN = "/way-in.json"


@frozen
class OtherServers:
    """The rest of the fleet, if this daemon is in one."""

    _fleet: "Fleet | None"
    _own: str

    async def client(self, user: Client, server: str) -> Client:
        if not (self._fleet and await _is_owner(user)):
            raise ToolkitError("forbidden", "Only the owner of a fleet may use its other servers.")
        return self._fleet.client(server)

    async def asks(self, user: Client) -> list[Json]:
        """Each with what `approvals` says there, or with why it could not be asked."""
        if not ((fleet := self._fleet) and await _is_owner(user)):
            return []
        try:
            found = await fleet.survey(lambda server: fleet.client(server).call("approvals"))
        except ToolkitError as error:
            found = {"the fleet": error}
        found[self._own] = await user.call("approvals")  # which needs no broker
        return [
            {"name": name, "isOwn": name == self._own}
            | ({"error": said.message} if isinstance(said, ToolkitError) else {"approvals": said})
            for name, said in sorted(found.items())
        ]


async def _is_owner(user: Client) -> bool:
    """An agent with the owner's role has that on this server alone."""
    return bool((await user.call("whoami"))["name"] == "owner")


@contextlib.asynccontextmanager
async def open_other_servers(host: Host) -> AsyncIterator[OtherServers]:
    names = map(str.lower, host.config.transport or ())
    if "fleet" not in names or not importlib.util.find_spec("coredis"):  # that transport says what it lacks
        yield OtherServers(None, "")
        return
    from .._broker.fleet import open_fleet

    async with open_fleet() as fleet:
        yield OtherServers(fleet, (host.config.name or "").strip())


async def serve(host: Host, *, task_status: trio.TaskStatus[None]) -> None:
    async with open_other_servers(host) as others:
        where, app = host.config.console, ConsoleApp(host, others)
        await serve_http(host, where.host, where.port, app, app.authenticate, task_status=task_status)


class ConsoleApp:
    def __init__(self, host: Host, others: OtherServers) -> None:
        self._others = others
        self._sign_ins = SignIns(host)
        self._public_url = host.config.console.public_url
        self._files = {
            f"/page/{file.name}": (file.read_bytes(), kind)
            for file in files(__package__).joinpath("page").iterdir()
            if (kind := _TYPES.get(PurePath(file.name).suffix))
        }

    def authenticate(self, scope: Scope) -> Client | None:
        """The page holds no data. A header, unlike a cookie, is never sent on another page's behalf."""
        if scope["path"] not in _API:
            return None
        check = self._sign_ins.for_code if scope["path"] == _SIGN_IN else self._sign_ins.for_session
        return check(_secret(scope))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        path, methods = scope["path"], ("POST",) if scope["path"] in _API else ("GET", "HEAD")
        if request.method not in methods:
            response: Response = PlainTextResponse("Wrong method.", 405, {"Allow": ", ".join(methods)})
        elif path in _API:
            response = Response(encode(await self._answer(request)), media_type="application/json")
        elif path == _WAY_IN:
            way = self._sign_ins.way_in() | {"publicUrl": self._public_url}
            response = Response(encode(way), media_type="application/json")
        elif found := self._files.get("/page/index.html" if _PAGE.fullmatch(path) else path):
            response = Response(found[0], media_type=found[1])
        else:
            response = PlainTextResponse("There is no such page. The console is at /.", 404)
        response.headers.update(_HEADERS)
        await response(scope, receive, send)

    async def _answer(self, request: Request) -> Json:
        scope = request.scope
        try:
            if scope["path"] == _SIGN_IN:
                result: object = self._sign_ins.trade(_secret(scope))
                self._sign_ins.end(request.headers.get("X-Replaces", ""))  # or Sign out would leave that one
            elif scope["path"] == _SIGN_OUT:
                self._sign_ins.end(_secret(scope))
                result = None
            elif scope["path"] == _FLEET:
                result = await self._others.asks(scope["user"])
            else:
                method, params, server = _parsed(await _body(request))
                client = await self._others.client(scope["user"], server) if server else scope["user"]
                result = await client.request(method, params)
                self.authenticate(scope)  # a long poll must not outlive its session
        except ToolkitError as error:
            return error_to_json(error)
        return {"ok": True, "result": result}


def _secret(scope: Scope) -> str:
    return bearer_token(scope["headers"]) or ""


async def _body(request: Request) -> bytes:
    body = b""
    try:
        with trio.fail_after(BODY_SECONDS):
            async for chunk in request.stream():
                if len(body := body + chunk) > MAX_BODY_BYTES:
                    raise ToolkitError("too_large", f"A request is limited to {MAX_BODY_BYTES >> 10} KiB.")
    except (trio.TooSlowError, ClientDisconnect):
        raise ToolkitError("timeout", "The request did not arrive whole. Send it again.") from None
    return body


def _parsed(body: bytes) -> tuple[str, Json, str]:
    try:
        match decode(body):
            case {"method": str(method), "params": dict(params), **more}:
                return method, params, str(more.get("server") or "")
    except (ValueError, RecursionError):
        pass
    raise ToolkitError("bad_request", 'A request is JSON, such as {"method": "status", "params": {}}.')
