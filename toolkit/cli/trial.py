"""`toolkit call` with `--help`, `--sim` or `--world`, which need no daemon."""

import contextlib
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import attrs
import trio

from toolkit._base.errors import ToolkitError, printable
from toolkit._base.values import Json
from toolkit._core.embedding import open_serving
from toolkit._core.lifecycle import open_core
from toolkit._settings.model import Settings
from toolkit.cli.options import Target
from toolkit.cli.output import print_table, say


def print_operation_help(target: Target, name: str) -> None:
    try:
        with target.connect() as client:
            entry = next(
                entry for entry in client.request("operations")["operations"] if entry["name"] == name
            )
    except (ToolkitError, StopIteration):
        entry = trio.run(_describe_without_daemon, target, name)
    say(
        f"Usage: toolkit call {name} [NAME=VALUE]...\n\n{entry['description']}\n\n"
        f"Effect: at most {entry['effect']}\n"
    )
    schema = entry["schema"]
    rows = [
        (key, type_name(described), default_text(key, schema), described.get("description"))
        for key, described in schema["properties"].items()
    ]
    print_table(("Parameter", "Type", "Default", "Meaning"), rows, empty="It takes no parameters.")


async def _describe_without_daemon(target: Target, name: str) -> Json:
    with _scratch_settings(target) as settings:
        async with open_core(settings) as core:
            return core.registry.find(name, core.registry.operations.keys).describe()


@contextlib.contextmanager
def _scratch_settings(target: Target, world: Path | None = None) -> Iterator[Settings]:
    """The owner's plugins and tools, with none of their state, receivers or server files."""
    with tempfile.TemporaryDirectory(prefix="toolkit-") as folder:
        settings = target.settings({"world": world})
        world = settings.world if world else None
        yield attrs.evolve(
            settings, home=Path(folder), server_dir=Path(folder), world=world, receivers={}, reread=None
        )


def type_name(described: Json) -> str:
    if "enum" in described:
        return " | ".join(map(str, described["enum"]))
    if "anyOf" in described:
        return " | ".join(map(type_name, described["anyOf"]))
    if fields := described.get("properties"):
        return f"{{{', '.join(f'{key}: {type_name(field)}' for key, field in fields.items())}}}"
    kind = str(described.get("type", "any"))
    return f"list of {type_name(described['items'])}" if described.get("items") else kind


def default_text(key: str, schema: Json) -> str:
    described = schema["properties"][key]
    if key in schema.get("required", ()):
        return "required"
    return json.dumps(described["default"]) if "default" in described else ""


def call_without_daemon(
    target: Target, name: str, read_params: Callable[[Callable[[], list[Json]]], Json], world: Path | None
) -> Any:
    """On a saved world, or else on the simulator. `read_params` may ask for the operations on offer."""

    async def attempt(settings: Settings) -> Any:
        async with open_serving(settings, ["files" if world else "sim"]) as core:
            await core.link.wait_connected()
            client = core.client("cli")
            offered = await client.operations()
            result = await client.request(name, read_params(lambda: offered), timeout=target.timeout)
            for entry in core.audit.entries(None, None, 1, 100):
                for step in entry["steps"]:
                    print(f"simulator ran: {printable(step)}", file=sys.stderr)
            return result

    if not world:
        print("This is the simulator, with one player, Wren. No real game is touched.", file=sys.stderr)
    with _scratch_settings(target, world) as settings:
        return trio.run(attempt, settings)
