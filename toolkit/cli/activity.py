"""What woke agents: `toolkit runs` and `deliveries`."""

from collections import Counter
from typing import Annotated

import typer

from toolkit._base.errors import SetupError, clipped, printable
from toolkit._base.values import Json
from toolkit._features.runs.results import RunCall, RunEntry
from toolkit.cli.administration import administer, as_record
from toolkit.cli.options import AsJson, Target, with_server
from toolkit.cli.output import local_time, print_json, print_table, say

deliveries = typer.Typer(help="Webhooks that wait or were given up.", no_args_is_help=True)

Receiver = Annotated[str | None, typer.Option(help="Only this receiver's.")]


@with_server
def runs(
    target: Target,
    run: Annotated[int | None, typer.Argument(metavar="[ID]", help="Show this run in full.")] = None,
    receiver: Annotated[str | None, typer.Option(help="Only this receiver's.")] = None,
    player: Annotated[str | None, typer.Option(help="Only those that this player asked for.")] = None,
    outcome: Annotated[str | None, typer.Option(help="Only with this outcome, such as failed.")] = None,
    contains: Annotated[str | None, typer.Option(help="Only those that hold this text.")] = None,
    limit: Annotated[int, typer.Option(help="How many of the newest.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Show the runs of command receivers: who asked, the calls, the answer, errors and time."""
    wanted = {"receiver": receiver, "player": player, "outcome": outcome, "contains": contains}
    sent = administer(target, "runs", id=run, limit=limit, **wanted)
    if run is not None and not sent:
        raise SetupError(f"There is no run {run}. `toolkit runs` lists those that are kept.")
    if as_json:
        return print_json(sent if run is None else sent[0])
    listed = as_record(sent, list[RunEntry])
    if run is not None:
        return _show_run(listed[0])
    rows = [
        (
            each.id,
            local_time(each.at),
            each.receiver,
            f"{_asker(each)}: {clipped(each.text, 50)}",
            _tally(each),
            _words(each.outcome),
            _time(each),
            clipped(" ".join((each.error or each.answer or each.printed or "").split()), 100),
        )
        for each in listed
    ]
    columns = ("Id", "When", "Receiver", "Asked", "Calls", "Outcome", "Time", "Answer or error")
    none = "No runs yet. `toolkit setup claude-code --wake` lets chat start them."
    print_table(columns, rows, empty="No run matches." if any(wanted.values()) else none)
    if len(listed) == limit:
        say(f"These are the newest {limit}. --limit shows more.")
    return None


def _show_run(run: RunEntry) -> None:
    say(f"Run {run.id} of {run.receiver}, as {run.agent}: {_words(run.outcome)}, {_time(run)}")
    print(printable(f"{local_time(run.asked_at)} {_asker(run)}: {run.text}"), end="\n\n")
    rows = [
        (call.operation, call.params, _words(call.outcome), _time(call), call.message) for call in run.calls
    ]
    print_table(("Call", "Arguments", "Outcome", "Time", "Message"), rows, empty="It made no calls.")
    if run.call_count > len(rows):
        say(f"These are the first {len(rows)} of {run.call_count}. `toolkit audit` has every change.")
    parts = {
        "Shown in the game": run.answer,
        "Printed, and not sent": None if (run.answer or "").endswith(run.printed or "") else run.printed,
        "Error": run.error,
        "Standard error": run.stderr,
        "What now": run.advice,
    }
    for title, text in parts.items():
        if text:
            say(f"\n{title}:\n  " + text.replace("\n", "\n  "))


def _asker(run: RunEntry) -> str:
    return run.player or (f'"{run.display_name}"' if run.display_name else f"({run.type})")


def _tally(run: RunEntry) -> str:
    """Such as `context, command x2 (denied), reply`."""
    counts = Counter((call.operation, call.outcome) for call in run.calls)
    kinds = [
        f"{name}{f' x{count}' * (count > 1)}{f' ({_words(outcome)})' * (outcome != 'ok')}"
        for (name, outcome), count in counts.items()
    ]
    unlisted = run.call_count - len(run.calls)
    return ", ".join([*kinds, *[f"{unlisted} more"] * (unlisted > 0)])


def _words(outcome: str) -> str:
    return outcome.replace("_", " ")


def _time(timed: RunEntry | RunCall) -> str:
    return "time unknown" if timed.seconds is None else f"{timed.seconds:.1f} s"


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
    return _print_letters(listed, empty="Nothing waits, and there are no dead letters.")


def _print_letters(letters: list[Json], *, empty: str) -> None:
    rows = [
        (
            each["seq"],
            each["receiver"],
            "stale" if "stale" in each else each["state"],
            each["attempts"],
            local_time(each["event"].get("happenedAt", each["event"]["receivedAt"])),
            clipped(" ".join(str(each["event"].get(name) or "") for name in ("type", "sender", "text")), 60),
            each["reason"],
        )
        for each in letters
    ]
    print_table(("Seq", "Receiver", "State", "Tries", "When", "Event", "Reason"), rows, empty=empty)


@deliveries.command()
@with_server
def retry(
    target: Target,
    seq: Annotated[int | None, typer.Argument(help="One dead letter; else all that are not stale.")] = None,
    receiver: Receiver = None,
    as_json: AsJson = False,
) -> None:
    """Send dead letters again, with the same id and body."""
    if not as_json and seq is None:
        dead = administer(target, "deliveries", receiver=receiver, state="dead")
        _print_letters([each for each in dead if "stale" not in each], empty="There is nothing to send.")
    done = administer(target, "deliveries_retry", receiver=receiver, seq=seq, wait=0 if as_json else 3)
    if as_json:
        return print_json(done)
    say(f"Dead letters queued again: {done['retried']}.")
    if done["retried"]:
        say("Delivered: {delivered}. Failed again: {failed}. Not ended yet: {waiting}.".format(**done))
    if "stale" in done:
        say(
            f"Left out as stale, since they are old or were asked again: {done['stale']}. "
            "`toolkit deliveries retry SEQ --receiver NAME` sends one, "
            "and `toolkit deliveries discard` drops them."
        )
    return say(done["reason"]) if done["reason"] else None


@deliveries.command()
@with_server
def discard(
    target: Target,
    seq: Annotated[int | None, typer.Argument(help="One dead letter; else the stale ones.")] = None,
    receiver: Receiver = None,
    everything: Annotated[bool, typer.Option("--all", help="Also those that are not stale.")] = False,
) -> None:
    """Drop dead letters for good."""
    done = administer(target, "deliveries_discard", receiver=receiver, seq=seq, everything=everything)
    say(f"Dead letters discarded: {done['discarded']}.")


@deliveries.command()
@with_server
def forget(target: Target, receiver: str) -> None:
    """Drop a receiver that is no longer used, with its backlog and dead letters."""
    administer(target, "receiver_forget", receiver=receiver)
    say(f"{receiver} is forgotten.")
