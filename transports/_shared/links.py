"""What the links have in common: reaching a port, frames of their own, and waits."""

import contextlib
from collections.abc import Awaitable, Callable

import trio

from toolkit import ToolkitError
from toolkit._base.values import Json, Record
from toolkit.links import LinkError, LinkHost, Request

MAX_WAITS = 64

Waiter = Callable[[Request], Awaitable[None]]


class Gap(Record, frozen=True, tag="event_gap"):
    category: str
    message: str
    dropped: int | None


def parse_port(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 10 and 0 < int(text) < 65536 else None


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


async def connect(host: str, port: int, seconds: float, complaint: str) -> trio.SocketStream:
    with trio.move_on_after(seconds), contextlib.suppress(OSError, ValueError):
        return await trio.open_tcp_stream(host, port)  # with TCP_NODELAY
    raise LinkError(complaint)


def own_frame(host: LinkHost, kind: str, /, **fields: object) -> Json:
    return {"type": kind, "millis": int(host.now() * 1000), **fields}


class Waits:
    """Each `wait` runs as a task of its own, so that it holds up no other request."""

    def __init__(self) -> None:
        self._running = 0

    def start(self, nursery: trio.Nursery, waiter: Waiter, request: Request) -> None:
        if self._running >= MAX_WAITS:
            raise ToolkitError("busy", f"{MAX_WAITS} waits are already running. Try again when one ends.")
        with contextlib.suppress(RuntimeError):  # the connection is closing, and its requests fail with it
            nursery.start_soon(self._run, waiter, request)
            self._running += 1

    async def _run(self, waiter: Waiter, request: Request) -> None:
        try:
            await waiter(request)
            request.lose("Its caller gave up.")
        except ToolkitError as error:
            request.fail(error)
        finally:
            self._running -= 1
