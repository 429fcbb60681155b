"""The process's standard streams as the SDK's message streams."""

import contextlib
import os
import sys
from collections.abc import AsyncIterator, Callable
from typing import Any

import trio
from mcp import types
from mcp.server.stdio import stdio_server
from msgspec.json import encode

from toolkit.helpers import LineFramer

MAX_LINE_BYTES = 16 << 20


OpenStreams = Callable[[], contextlib.AbstractAsyncContextManager[tuple[Any, Any]]]


@contextlib.asynccontextmanager
async def claim_pipes() -> AsyncIterator[OpenStreams]:
    """From here on, stray prints go to standard error. Nothing is read until the streams are opened."""
    with contextlib.redirect_stdout(sys.stderr):
        # The SDK's own reader is a thread, which is slower and cannot be cancelled. A terminal needs it
        # too, since making that non-blocking would upset the shell.
        if sys.platform == "win32" or os.isatty(0) or os.isatty(1):
            yield _open_stock_streams
        else:
            async with (
                trio.lowlevel.FdStream(os.dup(0)) as reader,
                trio.lowlevel.FdStream(os.dup(1)) as writer,
            ):
                nothing = os.open(os.devnull, os.O_RDONLY)
                os.dup2(nothing, 0)
                os.close(nothing)
                os.dup2(2, 1)
                lines: Any = _Lines(reader, writer)
                yield lambda: stdio_server(lines, lines)


@contextlib.asynccontextmanager
async def _open_stock_streams() -> AsyncIterator[tuple[Any, Any]]:
    with contextlib.redirect_stdout(sys.__stdout__):  # the SDK takes its descriptor, and diverts that itself
        async with stdio_server() as streams:
            yield streams


class _Lines:
    """As much of a text file as the SDK uses."""

    def __init__(self, reader: trio.abc.ReceiveStream, writer: trio.abc.SendStream) -> None:
        self._reader = reader
        self._writer = writer
        self._writing = trio.Lock()

    async def __aiter__(self) -> AsyncIterator[str]:
        framer = LineFramer(MAX_LINE_BYTES)
        with contextlib.suppress(trio.BrokenResourceError):
            async for data in self._reader:
                for line in framer.feed(bytes(data)):
                    if line is None:
                        await self._refuse_long_line()
                    elif line.strip():
                        yield line.decode("utf-8-sig", errors="replace")

    async def write(self, text: str) -> None:
        with contextlib.suppress(trio.BrokenResourceError):  # the client has gone; its input ends next
            async with self._writing:
                await self._writer.send_all(text.encode())

    async def flush(self) -> None:
        """Nothing is buffered."""

    async def _refuse_long_line(self) -> None:
        error = {
            "code": types.INVALID_REQUEST,
            "message": f"A message may be {MAX_LINE_BYTES} bytes at most.",
        }
        await self.write(encode({"jsonrpc": "2.0", "id": None, "error": error}).decode() + "\n")
