"""The command line. A command's module is imported only when it runs, so `toolkit call` starts quickly."""

import importlib
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup, TyperOption

from toolkit._base.errors import ToolkitError, first_cause, printable
from toolkit._version import __version__
from toolkit.cli.options import Target, with_target

# By task. Each name is a function, or a Typer for a group, in that module of this package.
_PANELS = {
    "Start here": {
        "demo": "daemon",
        "init": "settings_file",
        "setup": "setup",
        "serve": "daemon",
        "console": "daemon",
    },
    "Set the rules": {
        "agent": "agents",
        "allow": "approvals",
        "group": "groups",
        "zone": "edits",
        "operations": "agents",
        "proposals": "plugins",
    },
    "Answer asks": dict.fromkeys(("approvals", "approve", "deny", "dismiss", "approver"), "approvals"),
    "See what happened": {
        "audit": "audit",
        "runs": "activity",
        "edits": "edits",
        "past": "past",
        "watch": "call",
        "deliveries": "activity",
    },
    "Keep it running": {
        "status": "upkeep",
        "doctor": "doctor",
        "selftest": "selftest",
        "reload": "upkeep",
        "stop": "upkeep",
        "backup": "backups",
        "restore": "backups",
        "uninstall": "upkeep",
    },
    "For programs and plugins": {
        "call": "call",
        "mcp": "mcp",
        "skill": "setup.skill",
        "plugins": "plugins",
        "plugin": "plugins",
        "body": "bodies",
        "servers": "fleet",
        "run": "daemon",
        "forward": "daemon",
        "discover": "daemon",
    },
}
_COMMANDS = {name: (panel, module) for panel, names in _PANELS.items() for name, module in names.items()}


class _LazyCommands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in _COMMANDS:
            from toolkit._base.errors import did_you_mean

            if not ctx.resilient_parsing:
                ctx.fail(f"No such command {cmd_name!r}.{did_you_mean(cmd_name, _COMMANDS)}")
            return None
        panel, module = _COMMANDS[cmd_name]
        found = getattr(importlib.import_module(f"toolkit.cli.{module}"), cmd_name)
        holder = typer.Typer(add_completion=False)
        if isinstance(found, typer.Typer):
            holder.add_typer(found, name=cmd_name, rich_help_panel=panel)
        else:
            holder.command(cmd_name, rich_help_panel=panel)(found)
        return _with_bare_flags(typer.main.get_group(holder).commands[cmd_name], ctx)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        for option in self.params:  # each command's own help has these, and here they would bury the commands
            if isinstance(option, TyperOption) and option.rich_help_panel:
                option.hidden = True
        _with_bare_flags(self, ctx)
        super().format_help(ctx, formatter)


def _with_bare_flags(command: Any, ctx: Any) -> Any:
    """Typer shows a flag as `--json <bool>`, as if it took a value."""
    for option in command.get_params(ctx):
        if getattr(option, "is_flag", False):
            option.metavar = ""
    for each in getattr(command, "commands", {}).values():
        _with_bare_flags(each, ctx)
    return command


app = typer.Typer(cls=_LazyCommands, no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"minecraft-toolkit {__version__}")
        raise typer.Exit


@app.callback()
@with_target
def root(
    target: Target,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """A safe, dependable handle on a Minecraft server for any AI agent. Start with `toolkit demo`."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # a Windows code page cannot hold all chat
        getattr(stream, "reconfigure", dict)(errors="backslashreplace")
    try:
        app(windows_expand_args=False)
    except (ToolkitError, BaseExceptionGroup) as raised:
        if not isinstance(error := first_cause(raised), ToolkitError):
            raise
        report(error)
        sys.exit(1)
    except BrokenPipeError:  # `toolkit watch | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def report(error: ToolkitError) -> None:
    print(f"error: {printable(error.message)}", file=sys.stderr)
    if isinstance(error.details.get("counts"), dict):  # a batch that was cut short
        from toolkit.cli.output import print_json

        print_json(error.details, file=sys.stderr)
        if sys.stderr.isatty():  # by now the top has scrolled away
            counts = ", ".join(f"{count} {name}" for name, count in error.details["counts"].items())
            print(printable(f"error: {error.message} Of the batch: {counts}."), file=sys.stderr)
