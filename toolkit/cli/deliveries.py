"""`toolkit deliveries`."""

from typing import Annotated

import typer

from toolkit._base.printable import clipped
from toolkit.cli.administer import administer
from toolkit.cli.options import AsJson, Target, with_server
from toolkit.cli.output import local_time, print_json, print_table, say

deliveries = typer.Typer(help="Webhooks that wait or were given up.", no_args_is_help=True)

Receiver = Annotated[str | None, typer.Option(help="Only this receiver's.")]


@deliveries.command("list")
@with_server
def list_deliveries(
    target: Target,
    receiver: Receiver = None,
    dead: Annotated[bool, typer.Option("--dead", help="Only dead letters.")] = False,
    limit: Annotated[int, typer.Option(help="How many of the newest.")] = 100,
    as_json: AsJson = False,
) -> None:
    """Show the backlog and the dead letters."""
    listed = administer(target, "deliveries", receiver=receiver, state="dead" if dead else None, limit=limit)
    if as_json:
        return print_json(listed)
    rows = [
        (
            each["seq"],
            each["receiver"],
            each["state"],
            each["attempts"],
            local_time(each["event"].get("happenedAt", each["event"]["receivedAt"])),
            clipped(" ".join(str(each["event"].get(name) or "") for name in ("type", "sender", "text")), 60),
            each["reason"],
        )
        for each in listed
    ]
    columns = ("Seq", "Receiver", "State", "Tries", "When", "Event", "Reason")
    return print_table(columns, rows, empty="Nothing waits, and there are no dead letters.")


@deliveries.command()
@with_server
def retry(
    target: Target,
    seq: Annotated[int | None, typer.Argument(help="One dead letter; else all of them.")] = None,
    receiver: Receiver = None,
    as_json: AsJson = False,
) -> None:
    """Send dead letters again, with the same id and body."""
    done = administer(target, "deliveries_retry", receiver=receiver, seq=seq, wait=0 if as_json else 3)
    if as_json:
        return print_json(done)
    say(f"Dead letters queued again: {done['retried']}.")
    if done["retried"]:
        say("Delivered: {delivered}. Failed again: {failed}. Still waiting: {waiting}.".format(**done))
    return say(done["reason"]) if done["reason"] else None


@deliveries.command()
@with_server
def forget(target: Target, receiver: str) -> None:
    """Drop a receiver that is no longer used, with its backlog and dead letters."""
    administer(target, "receiver_forget", receiver=receiver)
    say(f"{receiver} is forgotten.")
