"""An operation's progress as MCP notifications."""

import contextlib
from collections.abc import AsyncIterator, Callable

import trio

from toolkit.helpers import open_background

from .asking import Context

_LAST_REPORT_SECONDS = 1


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
