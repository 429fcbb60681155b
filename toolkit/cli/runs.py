"""`toolkit runs`."""

from collections import Counter
from typing import Annotated

import typer

from toolkit._base.errors import SetupError
from toolkit._base.printable import clipped, printable
from toolkit._base.values import Json
from toolkit.cli.administer import administer
from toolkit.cli.options import AsJson, Target, with_server
from toolkit.cli.output import local_time, print_json, print_table, say


@with_server
def runs(
    target: Target,
    run: Annotated[int | None, typer.Argument(metavar="[ID]", help="Show this run in full.")] = None,
    receiver: Annotated[str | None, typer.Option(help="Only this receiver's.")] = None,
    player: Annotated[str | None, typer.Option(help="Only those that this player asked for.")] = None,
    outcome: Annotated[str | None, typer.Option(help="Only with this outcome, such as failed.")] = None,
    contains: Annotated[str | None, typer.Option(help="Only with this in the request or answer.")] = None,
    limit: Annotated[int, typer.Option(help="How many of the newest.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Show the runs of command receivers: who asked, the calls, the answer, errors and time."""
    wanted = {"receiver": receiver, "player": player, "outcome": outcome, "contains": contains}
    listed = administer(target, "runs", id=run, limit=limit, **wanted)
    if run is not None and not listed:
        raise SetupError(f"There is no run {run}. `toolkit runs` lists those that are kept.")
    if as_json:
        return print_json(listed if run is None else listed[0])
    if run is not None:
        return _show(listed[0])
    rows = [
        (
            each["id"],
            local_time(each["at"]),
            each["receiver"],
            f"{_asker(each)}: {clipped(each['text'], 50)}",
            _tally(each),
            _words(each["outcome"]),
            _time(each),
            clipped(" ".join((each["error"] or each["answer"] or each["printed"] or "").split()), 100),
        )
        for each in listed
    ]
    columns = ("Id", "When", "Receiver", "Asked", "Calls", "Outcome", "Time", "Answer or error")
    none = "No runs yet. `toolkit setup claude-code --wake` lets chat start them."
    print_table(columns, rows, empty="No run matches." if any(wanted.values()) else none)
    if len(listed) == limit:
        say(f"These are the newest {limit}. --limit shows more.")
    return None


def _show(run: Json) -> None:
    say(f"Run {run['id']} of {run['receiver']}, as {run['agent']}: {_words(run['outcome'])}, {_time(run)}")
    print(printable(f"{local_time(run['askedAt'])} {_asker(run)}: {run['text']}"), end="\n\n")
    rows = [
        (call["operation"], call["params"], _words(call["outcome"]), _time(call), call["message"])
        for call in run["calls"]
    ]
    print_table(("Call", "Arguments", "Outcome", "Time", "Message"), rows, empty="It made no calls.")
    if run["callCount"] > len(rows):
        say(f"These are the first {len(rows)} of {run['callCount']}. `toolkit audit` has every change.")
    parts = {
        "Shown in the game": run["answer"],
        "Printed, and not sent": run["printed"] != run["answer"] and run["printed"],
        "Error": run["error"],
        "Standard error": run["stderr"],
        "What now": run["advice"],
    }
    for title, text in parts.items():
        if text:
            say(f"\n{title}:\n  " + text.replace("\n", "\n  "))


def _asker(run: Json) -> str:
    return str(run["player"] or (f'"{run["displayName"]}"' if run["displayName"] else f"({run['type']})"))


def _tally(run: Json) -> str:
    """Such as `context, command x2 (denied), reply`."""
    counts = Counter((call["operation"], call["outcome"]) for call in run["calls"])
    kinds = [
        f"{name}{f' x{count}' * (count > 1)}{f' ({_words(outcome)})' * (outcome != 'ok')}"
        for (name, outcome), count in counts.items()
    ]
    unlisted = run["callCount"] - len(run["calls"])
    return ", ".join([*kinds, *[f"{unlisted} more"] * (unlisted > 0)])


def _words(outcome: str) -> str:
    return outcome.replace("_", " ")


def _time(timed: Json) -> str:
    return "time unknown" if timed["seconds"] is None else f"{timed['seconds']:.1f} s"
