"""MCP over stdio: inside the daemon as `mcp-stdio`, and beside it as `toolkit mcp`."""

import contextlib
import functools
import os
import re
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

import attrs
import trio

from toolkit._client import Client
from toolkit._home import Endpoint
from toolkit._json import Json
from toolkit._remote import RemoteClient
from toolkit._settings import Settings
from toolkit._tasks import open_background
from transports.mcp.pipes import open_pipes
from transports.mcp.server import Offer, offer_of, open_server

if TYPE_CHECKING:
    from toolkit._core.transports import TransportHost


def local_agent(client_name: str) -> str:
    """Whom a client acts as when no agent is named. The daemon makes it an assistant on first use."""
    name = re.sub(r"[^a-z0-9._-]+", "-", client_name[:200].lower()).strip("-")
    return f"local-{name or 'client'}"[:64]


async def serve(host: "TransportHost", *, task_status: trio.TaskStatus[None]) -> None:
    agent, token = host.core.settings.mcp.agent, os.environ.get("MC_AGENT_TOKEN")

    def connect(client_name: str) -> Client:
        if token is None:
            return host.owner(acting_as=local_agent(client_name) if agent is None else agent)
        client = host.authenticate(token.strip())
        client.credential = attrs.evolve(client.credential, acting_as=agent)
        return client

    offer = offer_of(host, connect)
    if agent is not None or token is not None:
        await connect("").operations()  # a wrong name or token ends the start-up
    async with open_pipes() as streams, open_server(offer) as server:
        task_status.started()
        await server.run(*streams, server.create_initialization_options())
    host.core.stop_requested.set()


async def serve_sidecar(settings: Settings, endpoint: Endpoint, standalone: str | None = None) -> None:
    """Serves until standard input closes. Plugins load only once their prints can do no harm."""
    async with open_pipes() as streams:
        offering = _open_standalone(settings, standalone) if standalone else _open_daemon(settings, endpoint)
        async with offering as offer, open_server(offer) as server:
            await server.run(*streams, server.create_initialization_options())


@contextlib.asynccontextmanager
async def _open_daemon(settings: Settings, endpoint: Endpoint) -> AsyncIterator[Offer]:
    async with open_background() as nursery:

        def connect(client_name: str) -> Client:
            is_named = endpoint.token or endpoint.agent
            return RemoteClient(
                endpoint if is_named else endpoint._replace(agent=local_agent(client_name)), nursery
            )

        owner = RemoteClient(endpoint._replace(token=None, agent=None), nursery)
        yield Offer(connect, functools.cache(lambda: _installed_here(settings)), settings.mcp, owner)


def _installed_here(settings: Settings) -> list[Json]:
    """What a daemon would have. `likely` marks what it would offer on the usual link of this vantage."""
    from toolkit._core.link import CLIENT_CAPABILITIES, SERVER_CAPABILITIES
    from toolkit._core.registry import Registry

    capabilities = SERVER_CAPABILITIES if settings.vantage == "server" else CLIENT_CAPABILITIES
    return [
        operation.describe()
        | {
            "likely": capabilities.issuperset(operation.declared.requires)
            and operation.declared.vantage in (None, settings.vantage)
        }
        for operation in Registry(settings).operations.values()
    ]


@contextlib.asynccontextmanager
async def _open_standalone(settings: Settings, plugin: str) -> AsyncIterator[Offer]:
    from toolkit._standalone import open_standalone

    async with open_standalone(settings, plugin) as client:
        entries = await client.operations()
        yield Offer(lambda _: client, lambda: entries, settings.mcp, name=plugin, instructions=None)
