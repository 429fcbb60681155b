"""A link runs each `wait` as a task of its own, so that it holds up no other request."""

import contextlib
from collections.abc import Awaitable, Callable

import trio

from toolkit import ToolkitError
from toolkit.helpers import Json
from toolkit.links import Request

MAX_WAITS = 64

Waiter = Callable[[Request], Awaitable[None]]


def wait_ack(millis: object) -> Json:
    return {"type": "wait_ack", "millis": millis, "detail": "ticks=0"}


class Waits:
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
