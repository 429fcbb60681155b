"""MCP on standard input and output, as a client of the daemon."""

import functools
import sys
from typing import Annotated, Literal

import typer

from toolkit._settings import Vantage
from toolkit.cli.logs import start_logging
from toolkit.cli.options import Target, with_target
from toolkit.cli.process import load_sidecar, run_until_signalled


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
) -> None:
    """Serve MCP on stdio for a harness. It starts without the daemon and outlives its restarts."""
    settings = target.settings(
        {
            "mcp.include": include and ",".join(include),
            "mcp.exclude": exclude and ",".join(exclude),
            "vantage": vantage,
        }
    )
    endpoint = target.endpoint()
    if not (endpoint.agent or endpoint.token):
        endpoint = endpoint._replace(agent=settings.mcp.agent)
    start_logging(settings, news=sys.stderr)
    serve = load_sidecar("mcp")
    run_until_signalled(functools.partial(serve, settings, endpoint, standalone, target.timeout))
