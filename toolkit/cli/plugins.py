"""What adds operations: `toolkit plugins`, `plugin new` and `proposals`."""

import importlib.util
import json
import re
import sys
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Annotated, Literal

import typer

from toolkit._base.errors import SetupError, printable
from toolkit._base.files import typed_path
from toolkit.cli.administration import administer
from toolkit.cli.options import AsJson, Target, with_server, with_target
from toolkit.cli.output import command_line, print_json, print_table, say

plugin = typer.Typer(help="Start a plugin of your own.", no_args_is_help=True)

_NAME = re.compile(r"[a-z][a-z0-9]*(_[a-z0-9]+)*")
_MAX_NAME = 24  # half of an operation's name
proposals = typer.Typer(help="Read the tools that agents propose, and promote or demote them.")

Id = Annotated[str, typer.Argument(metavar="ID", help="The proposal.")]


@with_target
def plugins(target: Target, as_json: AsJson = False) -> None:
    """Show which plugins loaded, which failed and why, and which wait for a restart."""
    listed = administer(target, "plugins")
    if as_json:
        return print_json(listed)
    rows = (
        (
            row["name"],
            row["kind"],
            f"{row['package']} {row['version']}" if row["package"] else None,
            row["state"],
            row["note"]
            or ", ".join([*row["operations"], *(f"on {kind}" for kind in row.get("listensTo", ()))]),
        )
        for row in listed
    )
    empty = "No plugins are installed. `toolkit plugin new NAME` starts one."
    return print_table(("Plugin", "Kind", "Package", "State", "Details"), rows, empty=empty)


@plugin.command()
def new(
    name: Annotated[str, typer.Argument(help="Its operations will be NAME__something.")],
    directory: Annotated[Path | None, typer.Option(help="Where to write it; ./NAME by default.")] = None,
) -> None:
    """Write a small pip package with an operation, its tests and an entry point."""
    name = name.strip().lower().replace("-", "_")
    if not _NAME.fullmatch(name) or len(name) > _MAX_NAME:
        raise SetupError(
            f"Name a plugin with up to {_MAX_NAME} letters, digits and single _, a letter first."
        )
    if name == "server":
        raise SetupError("The name server belongs to the tools in toolkit.toml. Choose another.")
    folder = typed_path(directory or name).absolute()
    written = _write_package(folder, name)
    say(f"Wrote {', '.join(written)} in {folder}\n\nInstall it beside the Toolkit, test it and try it:\n")
    say(f"  {command_line(*_installer(), '-e', f'{folder}[test]')}")
    say(f"  {command_line(sys.executable, '-m', 'pytest', str(folder))}")
    say(f"  toolkit call --sim {name}__weather kind=rain\n\nA running daemon loads it at its next start.")


def _write_package(folder: Path, name: str) -> list[str]:
    module = f"{name}_plugin"
    names = {"name": name, "module": module, "package": f"toolkit-{name.replace('_', '-')}"}
    templates = {"pyproject.toml": "pyproject", f"{module}.py": "module", f"test_{module}.py": "test"}
    if taken := [file for file in templates if (folder / file).exists()]:
        raise SetupError(f"{folder / taken[0]} exists, so nothing was written. Choose another --directory.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file, template in templates.items():
            text = (files("toolkit.cli") / "plugin_template" / f"{template}.tmpl").read_text("utf-8")
            (folder / file).write_text(Template(text).substitute(names), "utf-8")
    except OSError as error:
        raise SetupError(f"Cannot write in {folder}: {error.strerror}.") from None
    return list(templates)


def _installer() -> list[str]:
    """For the interpreter that runs the Toolkit. An environment made by uv has no pip."""
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", "install"]
    return ["uv", "pip", "install", "--python", sys.executable]


Effect = Literal["read", "speak", "write", "destructive"]


@proposals.callback(invoke_without_command=True)
@proposals.command("list")
@with_server
def list_proposals(target: Target, as_json: AsJson = False) -> None:
    """Read the tools that agents propose, and promote or demote them."""
    listed = administer(target, "proposals")
    if as_json:
        return print_json(listed)
    for each in listed:
        state = f"promoted as {each['effect']}" if each["promoted"] else "not promoted"
        lines = [
            f"{each['id']}: {each['tool']}, from {each['agent']}, is {state}. {each.get('problem', '')}",
            f"  In the agent's own words: {each['description']}",
            f"  Parameters: {json.dumps(each['params'], ensure_ascii=False)}. Cooldown: {each['cooldown']}.",
            *(f"  [{command['effect']}] {command['command']}" for command in each["commands"]),
        ]
        say("\n".join(printable(line).rstrip() for line in lines))
    return None if listed else say("No agent has proposed a tool.")


@proposals.command()
@with_server
def promote(
    target: Target,
    proposal: Id,
    effect: Annotated[
        Effect | None, typer.Option(case_sensitive=False, help="In place of that of its commands.")
    ] = None,
) -> None:
    """Offer a proposed tool to agents."""
    done = administer(target, "tool_promote", proposal=proposal, effect=effect)
    asks = (
        "asks before it uses it"
        if done["effect"] in ("write", "destructive")
        else "may use it without asking"
    )
    say(f"Agents are offered {done['tool']}, with the effect {done['effect']}. An assistant {asks}.")


@proposals.command()
@with_server
def demote(
    target: Target,
    proposal: Id,
    discard: Annotated[bool, typer.Option("--discard", help="Forget the proposal too.")] = False,
) -> None:
    """Take a promoted tool away, or discard a proposal."""
    done = administer(target, "tool_demote", proposal=proposal, discard=discard)
    say(f"{done['name']} is {'discarded' if discard else 'no longer offered'}.")
