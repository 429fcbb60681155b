"""MCP over stdio: inside the daemon as `mcp-stdio`, and beside it as `toolkit mcp`."""

import contextlib
import os
import re
from collections.abc import AsyncIterator, Callable
from typing import Any

import trio

from toolkit import Client, Config, Host
from toolkit.helpers import Json, open_background

from .calls import Calls, cancelled_only_after
from .pipes import claim_pipes
from .server import Offer, open_server
from .tools import check_selection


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
