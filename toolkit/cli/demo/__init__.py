"""`toolkit demo`."""

from typing import Annotated

import typer

from toolkit.cli.options import Target, with_target


@with_target
def demo(
    target: Target,
    once: Annotated[bool, typer.Option("--once", help="Show the hops, then exit.")] = False,
) -> None:
    """See the whole loop on a simulated server. It needs no game, no model and no settings."""
    import functools

    from toolkit.cli.demo.tour import tour
    from toolkit.cli.process import run_until_signalled

    run_until_signalled(functools.partial(tour, target.api_port, once=once))
