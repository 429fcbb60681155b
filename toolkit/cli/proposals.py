"""`toolkit proposals`."""

import enum
import json
from typing import Annotated

import typer

from toolkit._base.printable import printable
from toolkit.cli.administer import administer
from toolkit.cli.options import AsJson, Target, with_server
from toolkit.cli.output import print_json, say

proposals = typer.Typer(help="Read the tools that agents propose, and promote or demote them.")

Id = Annotated[str, typer.Argument(metavar="ID", help="The proposal.")]


class Effect(enum.StrEnum):
    read = "read"
    speak = "speak"
    write = "write"
    destructive = "destructive"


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
