"""MCP over stdio: inside the daemon as `mcp-stdio`, and beside it as `toolkit mcp`."""

import contextlib
import functools
import os
import re
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any

import attrs
import trio

from toolkit._client import Client
from toolkit._home import Endpoint
from toolkit._json import Json
from toolkit._remote import RemoteClient
from toolkit._settings import Settings
from toolkit._tasks import open_background

from .calls import Calls, cancelled_only_after
from .pipes import claim_pipes
from .server import Offer, open_server
from .tools import check_selection, installed_in

if TYPE_CHECKING:
    from toolkit._core.transports import TransportHost


async def serve(host: "TransportHost", *, task_status: trio.TaskStatus[None]) -> None:
    await _serve(_open_in_daemon(host), task_status)
    host.core.stop_requested.set()


async def serve_sidecar(
    settings: Settings, endpoint: Endpoint, standalone: str | None = None, timeout: float | None = None
) -> None:
    if standalone is None:
        await _serve(_open_sidecar(settings, endpoint, timeout))
    else:
        await _serve(_open_alone(settings, standalone, timeout))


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
async def _open_in_daemon(host: "TransportHost") -> AsyncIterator[Offer]:
    settings, token = host.core.settings.mcp, os.environ.get("MC_AGENT_TOKEN")

    def connect(client_name: str) -> Client:
        if token is None:
            return host.owner(local_agent(client_name) if settings.agent is None else settings.agent)
        client = host.authenticate(token.strip())
        client.credential = attrs.evolve(client.credential, acting_as=settings.agent)
        return client

    if settings.agent is not None or token is not None:
        await connect("").operations()  # a wrong name or token ends the start-up
    check_selection(settings, installed_in(host.core))
    yield Offer(connect, installed_in(host.core), settings, host.owner())


@contextlib.asynccontextmanager
async def _open_sidecar(
    settings: Settings, endpoint: Endpoint, timeout: float | None
) -> AsyncIterator[Offer]:
    def connect(client_name: str) -> Client:
        is_named = endpoint.token or endpoint.agent
        return RemoteClient(
            endpoint if is_named else endpoint._replace(agent=local_agent(client_name)), nursery
        )

    installed = functools.cache(lambda: _installed_here(settings))
    # Only a daemon loads the tools that toolkit.toml defines.
    check_selection(settings.mcp, installed, also=[f"server__{name}".lower() for name in settings.tools])
    async with open_background() as nursery:
        owner = RemoteClient(endpoint._replace(token=None, agent=None), nursery)
        yield Offer(connect, installed, settings.mcp, owner, timeout)


def _installed_here(settings: Settings) -> list[Json]:
    """What a daemon would have. `likely` marks what the mod of this vantage would let it offer."""
    from toolkit._core.link import CLIENT_CAPABILITIES, SERVER_CAPABILITIES
    from toolkit._core.registry import Registry

    capabilities = SERVER_CAPABILITIES if settings.vantage == "server" else CLIENT_CAPABILITIES
    entries = []
    for operation in Registry(settings).operations.values():
        declared = operation.declared
        likely = capabilities.issuperset(declared.requires) and declared.vantage in (None, settings.vantage)
        entries.append(operation.describe() | {"likely": likely})
    return entries


@contextlib.asynccontextmanager
async def _open_alone(settings: Settings, plugin: str, timeout: float | None) -> AsyncIterator[Offer]:
    from toolkit._standalone import open_standalone

    async with open_standalone(settings, plugin) as client:
        entries = await client.operations()
        check_selection(settings.mcp, lambda: entries)
        yield Offer(
            lambda _: client, lambda: entries, settings.mcp, timeout=timeout, name=plugin, instructions=None
        )
