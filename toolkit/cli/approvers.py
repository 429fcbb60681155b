"""`toolkit approver`."""

from typing import Annotated

import typer

from toolkit.cli.administer import administer
from toolkit.cli.options import AsJson, Target, with_server
from toolkit.cli.output import print_json, print_table, say

approver = typer.Typer(help="Let players answer asks in the game.", no_args_is_help=True)

Player = Annotated[str, typer.Argument(help="A name or UUID.")]


@approver.command()
@with_server
def add(target: Target, player: Player) -> None:
    """Let a player answer asks in the game, with buttons in their chat."""
    added = administer(target, "approver_add", player=player)
    say(f"{added['name']} ({added['uuid']}) gets each ask in the game, and can answer it there.")


@approver.command()
@with_server
def remove(target: Target, player: Player) -> None:
    """Take that away."""
    say(f"{administer(target, 'approver_remove', player=player)['name']} can no longer answer asks.")


@approver.command("list")
@with_server
def list_approvers(target: Target, as_json: AsJson = False) -> None:
    """List the approvers."""
    listed = administer(target, "approvers")
    rows = [(each["name"], each["uuid"]) for each in listed]
    print_json(listed) if as_json else print_table(("Player", "UUID"), rows, empty="There is no approver.")
