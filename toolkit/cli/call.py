"""`toolkit call` and `toolkit watch`."""

import contextlib
import functools
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from toolkit._base.errors import ToolkitError
from toolkit._base.files import typed_path
from toolkit._clients.blocking import SyncClient
from toolkit.cli import report
from toolkit.cli.options import Target, with_fleet, with_server
from toolkit.cli.output import print_json, print_result, progress_bar


def _file_to_save(out: Path | None) -> Path | None:
    """Before the call, which may change something."""
    if out is None:
        return None
    path = typed_path(out)
    try:
        if path.is_dir():
            raise typer.BadParameter(f"{path} is a folder. Name a file, such as view.png.")
        if not path.parent.is_dir():
            raise typer.BadParameter(f"There is no folder {path.parent}.")
    except OSError as error:
        raise typer.BadParameter(f"{error.strerror}.") from None
    return path


@with_server
def call(
    target: Target,
    context: typer.Context,
    method: Annotated[str | None, typer.Argument(help="The operation.")] = None,
    params: Annotated[
        list[str] | None,
        typer.Argument(help="name=value pairs, one JSON object, or - to read that from input."),
    ] = None,
    key: Annotated[
        str | None, typer.Option(help="Repeating a call with this key never runs it again.")
    ] = None,
    sim: Annotated[bool, typer.Option("--sim", help="Try it on the simulator, with no daemon.")] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save the result's picture here.", callback=_file_to_save),
    ] = None,
    world: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Read this saved world, with no daemon or server.")
    ] = None,
    show_help: Annotated[
        bool, typer.Option("--help", help="Show this, or the operation's parameters.")
    ] = False,
) -> None:
    """Call one operation and print its result: `toolkit call player player=Wren`."""
    if method is None:
        print(context.get_help())
        raise typer.Exit(0 if show_help else 2)
    if sim and world:
        raise typer.BadParameter("give --sim or --world, not both.")
    if (sim or world) and target.server is not None:
        raise typer.BadParameter("--sim and --world use no daemon. Drop --server.")
    if (sim or world) and target.agent:
        flag = "--sim" if sim else "--world"
        raise typer.BadParameter(f"{flag} has none of your agents, and calls as the owner. Drop --agent.")
    read_params = functools.partial(_read_params, method, params or [])
    if show_help or sim or world:
        from toolkit.cli import trial

        if show_help:
            return trial.print_operation_help(target, method)
        return print_result(trial.call_without_daemon(target, method, read_params, world), out)
    with target.connect() as client:
        arguments = read_params(lambda: client.request("operations")["operations"])
        try:
            with progress_bar() as on_progress:
                result = client.request(
                    method,
                    arguments,
                    key=key,
                    timeout=target.timeout,
                    on_progress=on_progress,
                    ticket=os.environ.get("MC_AGENT_TICKET"),
                )
        except KeyboardInterrupt as interrupt:
            if isinstance(interrupt.__cause__, ToolkitError):
                report(interrupt.__cause__)
            raise
    return print_result(result, out)


@with_fleet
def watch(
    target: Target,
    events: Annotated[str, typer.Option(help="Categories, with commas.")] = "*",
    since: Annotated[int | None, typer.Option(min=0, help="Start after this seq, not from now.")] = None,
    limit: Annotated[int, typer.Option(hidden=True)] = 200,  # mc-bridge's cap on a replay; we skip nothing
) -> None:
    """Print events as they happen, one a line. It rides out a restart of the daemon."""
    with contextlib.suppress(KeyboardInterrupt):
        if target.fleet or target.server is not None:
            from toolkit.cli.fleet import watch_fleet

            return watch_fleet(target, events, since)
        with SyncClient(target.endpoint()) as client:
            for event in client.events(events, since=since):
                print_json(event, indent=None)
    return None


def _read_params(
    method: str, words: list[str], offered: Callable[[], list[dict[str, Any]]]
) -> dict[str, Any]:
    """`name=value` pairs take their types from the schema, so `text=123` stays text."""
    if not any(words):  # also a script's empty "$PARAMS"
        return {}
    if words == ["-"] or (len(words) == 1 and words[0].lstrip().startswith(("{", "["))):
        return _json_object(sys.stdin.buffer.read() if words == ["-"] else words[0])
    schemas = {entry["name"]: entry["schema"] for entry in offered()}
    properties = schemas.get(method, {}).get("properties", {})
    params: dict[str, Any] = {}
    for word in words:
        name, equals, text = word.partition("=")
        if not equals:
            raise typer.BadParameter(f"{word[:60]!r} is not name=value. Quote a value that has spaces.")
        described = properties.get(name, {"type": "string"})
        value = _typed(text, described)
        if described.get("type") == "array":
            items = value if isinstance(value, list) else [_typed(text, described.get("items", {}))]
            params.setdefault(name, []).extend(items)
        elif name in params:
            raise typer.BadParameter(f"{name} is given twice.")
        else:
            params[name] = value
    return params


def _typed(text: str, described: dict[str, Any]) -> Any:
    if described.get("type") == "string":
        return text
    try:
        return json.loads(text.lower() if described.get("type") == "boolean" else text)
    except (ValueError, RecursionError):
        return text


def _json_object(text: str | bytes) -> dict[str, Any]:
    try:
        params = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise typer.BadParameter(f"not valid JSON ({error}). name=value pairs need no JSON quotes.") from None
    if not isinstance(params, dict):
        raise typer.BadParameter("the JSON must be one object.")
    return params
