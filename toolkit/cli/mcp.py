"""MCP on standard input and output, as a client of the daemon."""

import enum
import functools
import gc
import sys
from typing import Annotated

import typer

from toolkit.cli.logs import start_logging
from toolkit.cli.options import Target, with_target
from toolkit.cli.process import load_sidecar, run_until_signalled
from toolkit.cli.serve import Vantage


class TransportChoice(enum.StrEnum):
    stdio = "stdio"


@with_target
def mcp(
    target: Target,
    include: Annotated[list[str] | None, typer.Option(help="Only these tools, with commas.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="Not these tools.")] = None,
    standalone: Annotated[
        str | None, typer.Option(metavar="PLUGIN", help="Serve this plugin alone, with no daemon or game.")
    ] = None,
    vantage: Vantage = None,
    transport: Annotated[
        TransportChoice, typer.Option(case_sensitive=False, help="For HTTP, use `toolkit serve`.")
    ] = TransportChoice.stdio,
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
    gc.disable()  # the SDK builds many objects as it loads, and none of them is garbage
    serve = load_sidecar("mcp")
    gc.freeze()
    gc.enable()
    run_until_signalled(functools.partial(serve, settings, endpoint, standalone))
