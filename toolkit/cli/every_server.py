"""`--fleet`: a command for each server in turn. One that fails is named, and stops none of the others."""

import contextlib
import functools
import io
import json
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import typer

from toolkit._base.errors import ToolkitError
from toolkit._base.printable import printable
from toolkit.cli.administer import administer
from toolkit.cli.options import Command, Target, with_fleet
from toolkit.cli.output import print_json, say

T = TypeVar("T")


def on_each(target: Target, act: Callable[[Target], T]) -> tuple[dict[str, T], dict[str, ToolkitError]]:
    from toolkit.cli.through_broker import in_fleet

    done, failed = {}, {}
    for server in in_fleet(lambda fleet: fleet.servers()):
        try:
            done[server] = act(target._replace(server=server, fleet=False))
        except ToolkitError as error:
            failed[server] = error
    return done, failed


def name_failures(failed: dict[str, ToolkitError], advice: str = "") -> None:
    """Ends the command if there are any."""
    for server, error in failed.items():
        print(printable(f"error: {server}: {error.message}"), file=sys.stderr)
    if failed:
        print(printable(f"error: It failed on {', '.join(failed)}. {advice}".strip()), file=sys.stderr)
        raise typer.Exit(1)


def on_every_server(command: Command) -> Command:
    """For a command that is the same on each. One about an ask goes to the server that has it."""

    @functools.wraps(command)
    def spread(target: Target, **arguments: Any) -> None:
        if not target.fleet:
            return command(target, **arguments)
        if "ask_id" in arguments and not arguments.get("key"):
            return command(_holder_of(target, arguments["ask_id"]), **arguments)
        show = _as_json if arguments.get("as_json") else _under_heading
        done, failed = on_each(target, functools.partial(show, functools.partial(command, **arguments)))
        if arguments.get("as_json"):
            print_json(done)
        return name_failures(failed)

    return with_fleet(spread)


def _under_heading(command: Command, target: Target) -> None:
    say(f"== {target.server} ==")
    command(target)


def _as_json(command: Command, target: Target) -> Any:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        command(target)
    return json.loads(printed.getvalue())


def _holder_of(target: Target, ask_id: str) -> Target:
    found, failed = on_each(target, lambda each: administer(each, "ask", id=ask_id))
    if len(found) == 1:
        return target._replace(server=next(iter(found)), fleet=False)
    if found:
        raise ToolkitError("bad_request", f"{' and '.join(found)} both have that ask. Give --server.")
    unasked = [
        f" {server}: {error.message}" for server, error in failed.items() if error.code != "bad_request"
    ]
    raise ToolkitError(
        "bad_request", f"No server that answered has the ask {ask_id[:80]!r}.{''.join(unasked)}"
    )
