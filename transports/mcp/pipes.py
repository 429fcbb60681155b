"""The process's standard streams as the SDK's message streams."""

import contextlib
import os
import sys
from collections.abc import AsyncIterator
from typing import Any

import trio
from mcp import types
from mcp.server.stdio import stdio_server

from toolkit._json import encode
from toolkit._net.lines import LineFramer

MAX_LINE_BYTES = 16 << 20


@contextlib.asynccontextmanager
async def open_pipes() -> AsyncIterator[tuple[Any, Any]]:
    """While they are open, whatever else is printed goes to standard error."""
    async with contextlib.AsyncExitStack() as stack:
        # The SDK's own reader is a thread, which is slower and cannot be cancelled. A terminal needs it
        # too, since making that non-blocking would upset the shell.
        if sys.platform == "win32" or os.isatty(0) or os.isatty(1):
            with contextlib.redirect_stdout(sys.__stdout__):
                streams = await stack.enter_async_context(stdio_server())
        else:
            reader = await stack.enter_async_context(trio.lowlevel.FdStream(os.dup(0)))
            writer = await stack.enter_async_context(trio.lowlevel.FdStream(os.dup(1)))
            with open(os.devnull, "rb") as nothing:  # noqa: ASYNC230, PTH123
                os.dup2(nothing.fileno(), 0)
            os.dup2(2, 1)
            lines: Any = _Lines(reader, writer)
            streams = await stack.enter_async_context(stdio_server(lines, lines))
        yield streams


class _Lines:
    """As much of a text file as the SDK uses."""

    def __init__(self, reader: trio.abc.ReceiveStream, writer: trio.abc.SendStream) -> None:
        self._reader = reader
        self._writer = writer
        self._writing = trio.Lock()

    async def __aiter__(self) -> AsyncIterator[str]:
        framer = LineFramer(MAX_LINE_BYTES)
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
