"""MCP on standard input and output, as a client of the daemon."""

import contextlib
import functools
import sys
from typing import Annotated, Any, Literal

import typer

from toolkit._base.values import Json
from toolkit._clients.client import Client
from toolkit._clients.endpoint import Endpoint
from toolkit._clients.remote import RemoteClient
from toolkit._settings.model import Settings, Vantage
from toolkit.cli.options import Target, with_target
from toolkit.cli.process import run_until_signalled, start_logging


@with_target
def mcp(
    target: Target,
    include: Annotated[list[str] | None, typer.Option(help="Only these tools, with commas.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="Not these tools.")] = None,
    standalone: Annotated[
        str | None, typer.Option(metavar="PLUGIN", help="Serve this plugin alone, with no daemon or game.")
    ] = None,
    vantage: Annotated[
        Vantage | None,
        typer.Option(case_sensitive=False, help="Whose tools to list until the daemon answers."),
    ] = None,
    transport: Annotated[Literal["stdio"], typer.Option(help="For HTTP, use `toolkit serve`.")] = "stdio",
    fleet: Annotated[bool, typer.Option("--fleet", help="Serve every server of the fleet as one.")] = False,
) -> None:
    """Serve MCP on stdio for a harness. It starts without the daemon and outlives its restarts."""
    settings = target.settings(
        {
            "mcp.include": include and ",".join(include),
            "mcp.exclude": exclude and ",".join(exclude),
            "vantage": vantage,
        }
    )
    endpoint = _named(target.endpoint(), settings.mcp.agent)
    start_logging(settings, news=sys.stderr)
    if fleet and standalone is not None:
        raise typer.BadParameter("give --fleet or --standalone, not both.")
    if standalone is None:
        beside = _serve_fleet if fleet else _serve_beside
        run_until_signalled(functools.partial(beside, settings, endpoint, target.timeout))
    else:
        from toolkit._core.embedding import open_standalone
        from toolkit._transports.mcp.stdio import serve_alone

        opening = open_standalone(settings, standalone)
        run_until_signalled(functools.partial(serve_alone, settings, standalone, opening, target.timeout))


def _named(endpoint: Endpoint, agent: str | None) -> Endpoint:
    """As that agent, unless it says already whom it acts as."""
    return endpoint if endpoint.token or endpoint.agent else endpoint._replace(agent=agent)


async def _serve_beside(settings: Settings, endpoint: Endpoint, timeout: float | None) -> None:
    from toolkit._transports.mcp.stdio import serve_beside

    with contextlib.ExitStack() as clients:

        def connect(to: Endpoint) -> Client:
            return clients.enter_context(contextlib.closing(RemoteClient(to)))

        owner = connect(endpoint._replace(token=None, agent=None))
        installed = functools.cache(lambda: _installed_here(settings))
        await serve_beside(
            settings, lambda usual: connect(_named(endpoint, usual)), owner, installed, timeout
        )


async def _serve_fleet(settings: Settings, endpoint: Endpoint, timeout: float | None) -> None:
    """It is handed no owner, so no ask is answered in place."""
    from toolkit._transports.fleet import open_fleet
    from toolkit._transports.mcp.stdio import serve_beside

    async with open_fleet() as fleet:

        def connect(usual_agent: str) -> Any:
            return fleet.network(endpoint.token, _named(endpoint, usual_agent).agent)

        installed = functools.cache(lambda: connect("").widened(_installed_here(settings)))
        await serve_beside(settings, connect, None, installed, timeout)


def _installed_here(settings: Settings) -> list[Json]:
    """What a daemon would have. `likely` marks what the mod of this vantage would let it offer."""
    from toolkit._core.game.connection import missing_for, usual_capabilities
    from toolkit._core.plugins.registry import Registry

    usual = usual_capabilities(settings.vantage) | ({"world_files"} if settings.server_dir else set())
    return [
        operation.describe() | {"likely": not missing_for(operation.declared, usual, settings.vantage)}
        for operation in Registry(settings).operations.values()
    ]
