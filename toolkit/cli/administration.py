"""How an owner's command reaches the daemon, or with `--fleet` each server in turn."""

import contextlib
import functools
import io
import json
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
import typer

from toolkit._base.addresses import is_loopback
from toolkit._base.errors import ToolkitError, printable
from toolkit.cli.options import Command, Target, with_fleet
from toolkit.cli.output import print_json, progress_bar, say

T = TypeVar("T")


def administer(target: Target, operation: str, /, **params: object) -> Any:
    """With no daemon running, it opens the same core under the state lock."""
    try:
        connection = target.connect()
    except ToolkitError as error:
        if error.code != "not_connected" or not is_loopback(target.endpoint().host):
            raise
        return _without_daemon(target, operation, params)
    with connection as client, progress_bar() as on_progress:
        return client.request(operation, params, timeout=target.timeout, on_progress=on_progress)


def _without_daemon(target: Target, operation: str, params: dict[str, object]) -> Any:
    import logging

    import trio

    from toolkit._core.lifecycle import open_core
    from toolkit._core.policy.agents import Credential, hash_token
    from toolkit._settings.state import choose_state

    async def call() -> Any:
        endpoint, settings = target.endpoint(), target.settings()
        if warning := choose_state(settings).warning:
            print(f"warning: {printable(warning)}", file=sys.stderr)
        async with open_core(settings) as core:
            client = core.host_for("cli").client(
                Credential(hash_token(endpoint.token or core.owner_token), endpoint.agent)
            )
            return await client.request(operation, params)

    # A broken plugin is not this command's news.
    logging.getLogger("toolkit").addHandler(logging.NullHandler())
    return trio.run(call)


def as_record(result: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(result, kind)
    except msgspec.ValidationError as error:
        why = "Restart it if it is of another version. It may also tell this agent less than the owner."
        raise ToolkitError("unsupported", f"The daemon's answer is unexpected ({error}). {why}") from None


def on_each(target: Target, act: Callable[[Target], T]) -> tuple[dict[str, T], dict[str, ToolkitError]]:
    """One that fails stops none of the others."""
    from toolkit.cli.broker import in_fleet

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
