"""Calls in flight, and how they end when the server does.

The SDK answers what it cuts off with the error "Connection closed", on which Hermes sends the call again.
So each call first gets an ordinary result.
"""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator

import trio

from toolkit import ToolkitError
from toolkit.helpers import open_background

MAX_IN_FLIGHT = 256
FLUSH_SECONDS = 0.25
FINISH_SECONDS = 1.0
_QUIET_SECONDS = 0.05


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
