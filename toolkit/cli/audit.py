"""What agents did: `toolkit audit`."""

import json
from typing import Annotated

import typer

from toolkit._base.errors import clipped, printable
from toolkit._core.policy.verdicts import AuditEntry
from toolkit.cli.administration import administer, as_record
from toolkit.cli.options import AsJson, Target, with_server
from toolkit.cli.output import local_time, print_json, print_table, say

_ALL_STEPS = 10_000


@with_server
def audit(
    target: Target,
    entry: Annotated[int | None, typer.Argument(metavar="[ID]", help="Show this entry whole.")] = None,
    limit: Annotated[int, typer.Option(help="How many of the newest entries.")] = 50,
    of: Annotated[str | None, typer.Option(help="Only this agent's.")] = None,
    player: Annotated[str | None, typer.Option(help="Only what this player asked for.")] = None,
    outcome: Annotated[str | None, typer.Option(help="Such as failed, or not_ok for all but ok.")] = None,
    contains: Annotated[str | None, typer.Option(help="Only entries that hold this text.")] = None,
    before: Annotated[int | None, typer.Option(help="Only entries older than this id.")] = None,
    steps: Annotated[int, typer.Option(help="How many of each entry's changes to give in JSON.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Show every change and every refusal: who, what and the outcome."""
    wanted = {
        "id": entry,
        "agent": of,
        "player": player,
        "outcome": outcome,
        "contains": contains,
        "before": before,
    }
    sent = administer(target, "audit", limit=limit, steps=_ALL_STEPS if entry else steps, **wanted)
    if as_json:
        return print_json(sent)
    entries = as_record(sent, list[AuditEntry])
    if entry and entries:
        return _show_entry(entries[0])
    rows = [
        (
            each.id,
            local_time(each.at),
            _who(each),
            f"{each.operation} {clipped(json.dumps(each.params, ensure_ascii=False), 120)}",
            each.effect,
            each.step_count,
            each.outcome,
            clipped(each.message or "", 120),
        )
        for each in entries
    ]
    columns = ("Id", "When", "Who", "What", "Effect", "Sent", "Outcome", "Detail")
    empty = "No entry matches." if any(wanted.values()) else "Nothing has happened."
    return print_table(columns, rows, empty=empty)


def _who(entry: AuditEntry) -> str:
    return clipped(entry.agent, 24) + (f" for {entry.player}" if entry.player else "")


def _show_entry(entry: AuditEntry) -> None:
    say(f"{local_time(entry.at)}  {_who(entry)} called {entry.operation}: {entry.outcome}")
    lines = [entry.message, f"Its arguments: {json.dumps(entry.params, ensure_ascii=False)}"]
    lines += [
        f"Command {each.number}, {each.status.replace('_', ' ')}: {each.command}  {each.reason}"
        for each in entry.faults
    ]
    lines += [f"Changes sent: {entry.step_count:,}", *(f"  {step}" for step in entry.steps)]
    say("\n".join(printable(line.rstrip()) for line in lines if line))
