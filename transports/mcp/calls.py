"""Calls in flight, their progress, and how they end when the server does.

The SDK answers what it cuts off with the error "Connection closed", on which Hermes sends the call again.
So each call first gets an ordinary result.
"""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator

import trio

from toolkit import ToolkitError
from toolkit.helpers import open_background

from .questions import Context

MAX_IN_FLIGHT = 256
FLUSH_SECONDS = 0.25
FINISH_SECONDS = 1.0
_QUIET_SECONDS = 0.05
_LAST_REPORT_SECONDS = 1


class Calls:
    def __init__(self) -> None:
        self._scopes: set[trio.CancelScope] = set()
        self._begun = 0
        self._have_ended = False

    @contextlib.contextmanager
    def one(self) -> Iterator[None]:
        if self._have_ended:
            raise ToolkitError("not_connected", "The MCP server is stopping. Nothing was run.")
        if len(self._scopes) >= MAX_IN_FLIGHT:
            raise ToolkitError("busy", f"An agent may have {MAX_IN_FLIGHT} calls in flight. Wait for some.")
        with trio.CancelScope() as scope:
            self._scopes.add(scope)
            self._begun += 1
            try:
                yield
            finally:
                self._scopes.remove(scope)
        if scope.cancelled_caught:
            raise ToolkitError(
                "result_unknown",
                "The MCP server stopped during this call, which may have run. Look before you repeat it.",
            )

    async def finish(self) -> None:
        """The input has closed. Quick requests that were piped in still get their answers."""
        with trio.move_on_after(FINISH_SECONDS):
            seen = None
            while seen != (self._begun, 0):
                seen = self._begun, len(self._scopes)
                await trio.sleep(_QUIET_SECONDS)
        await self.end()

    async def end(self) -> None:
        self._have_ended = True
        for scope in self._scopes:
            scope.cancel()
        if self._scopes:
            await trio.sleep(FLUSH_SECONDS)  # the SDK does not say when an answer has left


@contextlib.asynccontextmanager
async def cancelled_only_after(farewell: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    """A cancellation from outside reaches the block once `farewell` has returned."""
    block = trio.CancelScope(shield=True)

    async def pass_on() -> None:
        try:
            await trio.sleep_forever()
        finally:
            with trio.move_on_after(2 * FLUSH_SECONDS, shield=True):
                await farewell()
            block.cancel()

    async with open_background() as nursery:
        nursery.start_soon(pass_on)
        with block:
            yield


@contextlib.asynccontextmanager
async def open_progress(context: Context) -> AsyncIterator[Callable[..., None] | None]:
    """A slow client misses reports; it never holds the call up."""
    if (context.meta or {}).get("progress_token") is None:
        yield None
        return
    noted, reports = trio.open_memory_channel[tuple[float, float | None, str]](8)
    relayed = trio.Event()

    def note(done: float, total: float | None, message: str) -> None:
        with contextlib.suppress(trio.ClosedResourceError):
            try:
                noted.send_nowait((done, total, message))
            except trio.WouldBlock:
                reports.receive_nowait()
                noted.send_nowait((done, total, message))

    async def relay() -> None:
        furthest = None
        async for done, total, message in reports:
            if furthest is None or done > furthest:  # the protocol demands that it grows
                furthest = done
                await context.session.report_progress(done, total, message or None)
        relayed.set()

    async with open_background() as nursery:
        nursery.start_soon(relay)
        with noted:
            yield note
        with trio.move_on_after(_LAST_REPORT_SECONDS):
            await relayed.wait()
