"""`toolkit group`: the `[groups]` of the settings."""

from typing import Annotated

import typer

from toolkit._base.errors import SetupError
from toolkit._features.approvals.grant_arguments import words_of
from toolkit.cli.options import AsJson, Target, with_target
from toolkit.cli.output import print_json, print_table, say
from toolkit.cli.settings_file import editing, spelling

group = typer.Typer(help="Name groups of players, for `allow --for`.")

Name = Annotated[str, typer.Argument(metavar="GROUP")]
Players = Annotated[list[str], typer.Argument(help="Names or UUIDs.")]


@group.callback(invoke_without_command=True)
@group.command("list")
@with_target
def list_groups(target: Target, as_json: AsJson = False) -> None:
    """List the groups."""
    groups = target.settings().groups
    rows = [(name, ", ".join(members)) for name, members in groups.items()]
    print_json(groups) if as_json else print_table(("Group", "Members"), rows, empty="There is no group.")


@group.command()
@with_target
def add(target: Target, name: Name, players: Players) -> None:
    """Put players in a group, which is made if it is new."""
    members = _members(target, name)
    _save(target, name, members | {each.lower(): each for each in words_of(players, "player")})


@group.command()
@with_target
def remove(target: Target, name: Name, players: Players) -> None:
    """Take players out of a group. They lose its answers at once."""
    members = _members(target, name)
    for player in words_of(players, "player"):
        if not members.pop(player.lower(), None):
            raise SetupError(
                f"{player} is not in {name}, so nothing was changed. `toolkit group` lists them."
            )
    _save(target, name, members)


def _members(target: Target, name: str) -> dict[str, str]:
    groups = target.settings().groups
    return {each.strip().lower(): each for each in groups.get(spelling(groups, name), ())}


def _save(target: Target, name: str, members: dict[str, str]) -> None:
    with editing(target) as document:
        groups = document.setdefault(spelling(document, "groups"), {})
        groups[name := spelling(groups, name)] = list(members.values())
    say(f"In {name}: {', '.join(members.values()) or 'nobody'}.")
