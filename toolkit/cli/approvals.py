"""Asks, standing answers and the audit log."""

import enum
import json
from typing import Annotated, Any

import typer

from toolkit._base.printable import clipped
from toolkit.cli.administer import administer
from toolkit.cli.options import AsJson, Target, with_target
from toolkit.cli.output import local_time, print_json, print_table, say

approvals = typer.Typer(help="List asks and standing answers, withdraw an answer, or turn a switch.")


class Level(enum.StrEnum):
    write = "write"
    destructive = "destructive"


class Position(enum.StrEnum):
    on = "on"
    off = "off"


AskId = Annotated[str, typer.Argument(metavar="ID", help="The ask.")]
Who = Annotated[str, typer.Argument(metavar="AGENT")]
Key = Annotated[str, typer.Argument(help="An operation, or a command's verb as command:give.")]
Effect = Annotated[
    Level | None, typer.Option(case_sensitive=False, help="Where a key has answers at both effects.")
]


@approvals.callback(invoke_without_command=True)
@approvals.command("list")
@with_target
def list_approvals(target: Target, as_json: AsJson = False) -> None:
    """List asks and standing answers, withdraw an answer, or turn a switch."""
    listed = administer(target, "approvals")
    if as_json:
        return print_json(listed)
    asks = [
        (
            ask["id"],
            ask["agent"],
            _needs(ask),
            f"{ask['operation']} {_brief(ask['params'])}"
            + (f" {ask['summary']}" if "summary" in ask else ""),
            local_time(ask["at"]),
        )
        for ask in listed["asks"]
    ]
    print_table(
        ("Ask", "Agent", "Needs", "Call (the agent's own words)", "Asked"), asks, empty="No ask is waiting."
    )
    print()
    answers = [
        (each["agent"], each["key"], each["effect"], each["answer"], "on" if each["askEveryTime"] else "off")
        for each in listed["answers"]
    ]
    return print_table(
        ("Agent", "Key", "Effect", "Answer", "Ask every time"), answers, empty="No answer stands."
    )


@approvals.command()
@with_target
def show(target: Target, ask_id: AskId, as_json: AsJson = False) -> None:
    """Show one ask with its exact arguments."""
    ask = administer(target, "ask", id=ask_id)
    if not as_json:
        say(f"{ask['agent']} asks to run {ask['operation']} on {ask['server']}. The ask is {ask['state']}.")
        if "summary" in ask:
            say(ask["summary"])
        if "pictures" in ask:
            say(f"To see it, open the console or run `toolkit call ask id={ask['id']} --out ask.png`.")
        say(f"{ask['covers']}\nIts arguments, which are the agent's own words:")
    print_json(ask if as_json else ask["params"])


@approvals.command()
@with_target
def withdraw(target: Target, who: Who, key: Key, effect: Effect = None) -> None:
    """Withdraw a standing yes or no."""
    done = administer(target, "withdraw", agent=who, key=key, effect=effect)
    say(f"{done['agent']} will be asked about {done['key']} again.")


@approvals.command("every-time")
@with_target
def every_time(target: Target, who: Who, key: Key, position: Position, effect: Effect = None) -> None:
    """Turn a key's "ask every time" switch. While it is on, a yes covers one exact call."""
    done = administer(target, "ask_every_time", agent=who, key=key, on=position is Position.on, effect=effect)
    say(f"Ask every time is {position} for {done['agent']} and {done['key']} ({done['effect']}).")


@with_target
def approve(
    target: Target,
    ask_id: AskId,
    run: Annotated[
        bool, typer.Option("--run", help="Run the stored call once, and leave no standing yes.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Say yes to an ask. The agent then calls again."""
    ask = administer(target, "approve", id=ask_id, run=run)
    if as_json or run:
        return print_json(ask if as_json else ask["result"])
    for need in ask["needs"]:
        extent = "once, with these exact arguments" if need["once"] else "from now on"
        say(f"{ask['agent']} may use {need['key']} ({need['effect']}) {extent}.")
    return None


@with_target
def deny(target: Target, ask_id: AskId, as_json: AsJson = False) -> None:
    """Say no to an ask. The no stands until it is withdrawn."""
    ask = administer(target, "deny", id=ask_id)
    print_json(ask) if as_json else say(f"{ask['agent']} is refused {_needs(ask)} until you withdraw that.")


@with_target
def allow(target: Target, who: Who, key: Key, effect: Effect = None, as_json: AsJson = False) -> None:
    """Give an agent a standing yes ahead of time: `toolkit allow hermes command:give`."""
    done = administer(target, "allow", agent=who, key=key, effect=effect)
    print_json(done) if as_json else say(
        f"{done['agent']} may use {done['key']} ({done['effect']}) without asking."
    )


@with_target
def audit(
    target: Target,
    limit: Annotated[int, typer.Option(help="How many of the newest entries.")] = 50,
    of: Annotated[str | None, typer.Option(help="Only this agent's.")] = None,
    before: Annotated[int | None, typer.Option(help="Only entries older than this id.")] = None,
    steps: Annotated[int, typer.Option(help="How many of each entry's changes to give in JSON.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Show every change and every refusal: who, what and the outcome."""
    entries = administer(target, "audit", limit=limit, agent=of, before=before, steps=steps)
    if as_json:
        return print_json(entries)
    rows = [
        (
            each["id"],
            local_time(each["at"]),
            each["agent"],
            f"{each['operation']} {_brief(each['params'])}",
            each["effect"],
            each["stepCount"],
            each["outcome"],
        )
        for each in entries
    ]
    return print_table(
        ("Id", "When", "Who", "What", "Effect", "Sent", "Outcome"), rows, empty="Nothing has happened."
    )


def _needs(ask: dict[str, Any]) -> str:
    return ", ".join(f"{need['key']} ({need['effect']})" for need in ask["needs"])


def _brief(params: dict[str, Any]) -> str:
    return clipped(json.dumps(params, ensure_ascii=False), 120)
