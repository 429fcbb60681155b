"""MCP over stdio: inside the daemon as `mcp-stdio`, and beside it as `toolkit mcp`."""

import contextlib
import os
import re
import sys
from collections.abc import AsyncIterator, Callable
from typing import Any

import trio
from mcp import types
from mcp.server.stdio import stdio_server
from msgspec.json import encode

from toolkit import Client, Config, Host
from toolkit.helpers import Json, LineFramer, open_background

from .calls import Calls, cancelled_only_after
from .server import Offer, open_server
from .tools import check_selection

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


async def serve(host: Host, *, task_status: trio.TaskStatus[None]) -> None:
    await _serve(_open_in_daemon(host), task_status)
    host.stop()


async def serve_beside(
    config: Config,
    connect: Callable[[str], Client],
    owner: Client | None,
    installed: Callable[[], list[Json]],
    timeout: float | None,
) -> None:
    """As a client of the daemon. `connect` is given the agent to act as if no other is named."""

    @contextlib.asynccontextmanager
    async def open_offer() -> AsyncIterator[Offer]:
        # Only a daemon loads the tools that toolkit.toml defines.
        check_selection(config, installed, also=[f"server__{name}".lower() for name in config.tools])
        yield Offer(lambda name: connect(local_agent(name)), installed, config, owner, timeout)

    await _serve(open_offer())


async def serve_alone(
    config: Config,
    plugin: str,
    opening: contextlib.AbstractAsyncContextManager[Client],
    timeout: float | None,
) -> None:
    """One plugin, with no daemon."""

    @contextlib.asynccontextmanager
    async def open_offer() -> AsyncIterator[Offer]:
        async with opening as client:
            entries = await client.operations()
            check_selection(config, lambda: entries)
            yield Offer(
                lambda _: client, lambda: entries, config, timeout=timeout, name=plugin, instructions=None
            )

    await _serve(open_offer())


def local_agent(client_name: str) -> str:
    """Whom a client acts as when no agent is named. The daemon makes it an assistant on first use."""
    name = re.sub(r"[^a-z0-9._-]+", "-", client_name[:200].lower()).strip("-")
    return f"local-{name or 'client'}"[:64]


async def _serve(
    opening: contextlib.AbstractAsyncContextManager[Offer],
    task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Until standard input closes. The pipes come first, since a plugin may print as it loads."""
    calls = Calls()
    inward, messages = trio.open_memory_channel[Any](0)

    async def relay(incoming: Any) -> None:
        async with inward, incoming:
            with contextlib.suppress(trio.BrokenResourceError):
                async for message in incoming:
                    await inward.send(message)
            await calls.finish()

    async with (
        cancelled_only_after(calls.end),
        claim_pipes() as open_streams,
        opening as offer,
        open_streams() as (incoming, outgoing),
        open_server(offer, calls) as server,
        open_background() as nursery,
    ):
        nursery.start_soon(relay, incoming)
        task_status.started()
        await server.run(messages, outgoing, server.create_initialization_options())


@contextlib.asynccontextmanager
async def _open_in_daemon(host: Host) -> AsyncIterator[Offer]:
    settings, token = host.config.mcp, os.environ.get("MC_AGENT_TOKEN")

    def connect(client_name: str) -> Client:
        if token is None:
            return host.owner(local_agent(client_name) if settings.agent is None else settings.agent)
        return host.authenticate(token.strip(), settings.agent)

    if settings.agent is not None or token is not None:
        await connect("").operations()  # a wrong name or token ends the start-up
    check_selection(host.config, host.catalog)
    yield Offer(connect, host.catalog, host.config, host.owner())
