"""Asks, standing answers, and the players who may answer in the game."""

import json
import sys
from typing import Annotated, Literal

import typer

from toolkit._base.errors import clipped, printable
from toolkit._features.approvals.results import Answered, AskEntry, GrantEntry, Overview, Ran, Withdrawn
from toolkit.cli.administration import administer, as_record, on_every_server
from toolkit.cli.options import AsJson, Target, with_server
from toolkit.cli.output import local_time, print_json, print_table, say, without_pictures

approvals = typer.Typer(help="List asks and standing answers, withdraw an answer, or turn a switch.")
approver = typer.Typer(help="Let players answer asks in the game.", no_args_is_help=True)

Player = Annotated[str, typer.Argument(help="A name or UUID.")]

Level = Literal["write", "destructive"]
Position = Literal["on", "off"]
AskId = Annotated[str, typer.Argument(metavar="ID", help="The ask.")]
Who = Annotated[str, typer.Argument(metavar="AGENT")]
Key = Annotated[str, typer.Argument(help="An operation, or a command's verb as command:give.")]
Effect = Annotated[
    Level | None, typer.Option(case_sensitive=False, help="Where a key has answers at both effects.")
]
For = Annotated[
    list[str] | None,
    typer.Option("--for", metavar="WHO", help="Only for these players' requests: names, ops or a group."),
]


@approvals.callback(invoke_without_command=True)
@approvals.command("list")
@on_every_server
def list_approvals(target: Target, as_json: AsJson = False) -> None:
    """List asks and standing answers, withdraw an answer, or turn a switch."""
    sent = administer(target, "approvals")
    if as_json:
        return print_json(sent)
    listed = as_record(sent, Overview)
    asks = [(ask.id, _asker(ask), _needs(ask), _call(ask), local_time(ask.at)) for ask in listed.asks]
    print_table(
        ("Ask", "Agent", "Needs", "Call (the agent's own words)", "Asked"), asks, empty="No ask is waiting."
    )
    for ask in listed.asks:  # apart from the agent's words, which could otherwise imitate these
        words = ask.summary, ask.blocked or f"A yes: {ask.if_allowed}"
        say(f"{ask.id}: {' '.join(filter(None, words))}")
    if asks:
        say("Answer with `toolkit approve ID` or `deny ID`. `approve ID --run` does it now, and only once.")
    if listed.unused_yeses:
        print("\nEach of these has a yes for one call, which `toolkit dismiss ID` takes back:")
        rows = [(ask.id, ask.agent, _call(ask), local_time(ask.expires_at)) for ask in listed.unused_yeses]
        print_table(("Ask", "Agent", "Call (the agent's own words)", "Expires"), rows, empty="")
    print()
    answers = sorted([*listed.answers, *listed.player_answers], key=lambda each: (each.agent, each.key))
    table = [
        (
            each.id,
            each.agent,
            each.key,
            each.effect,
            f"{'WIDE yes' if _is_wide(each) else each.answer or 'none'}{_extent(each)}",
            "on" if each.ask_every_time else "off",
        )
        for each in answers
    ]
    print_table(
        ("Id", "Agent", "Key", "Effect", "Answer", "Ask every time"), table, empty="No answer stands."
    )
    if any(map(_is_wide, answers)):
        print("\nTo narrow a wide yes, give `toolkit allow` its key again, with --only, --max or --on.")
    return None


@approvals.command()
@on_every_server
def show(target: Target, ask_id: AskId, as_json: AsJson = False) -> None:
    """Show one ask with its exact arguments."""
    sent = administer(target, "ask", id=ask_id)
    if as_json:
        return print_json(sent)
    ask = as_record(sent, AskEntry)
    say(f"{ask.agent} asks to run {ask.operation} on {ask.server}. The ask is {ask.state}.")
    if speaker := ask.speaker:
        say(f"{speaker.name} said: {json.dumps(speaker.words, ensure_ascii=False)}")
        if speaker.doubt:
            say(f"The speaker is not sure: {speaker.doubt}.")
        elif ask.state == "pending":
            say(f"To answer for this player alone, add `--for {speaker.name}` to approve or deny.")
    if ask.ran:
        say(_ran(ask.ran))
    if ask.summary:
        say(ask.summary)
    if ask.pictures:
        say(f"To see it, open the console or run `toolkit call ask id={ask.id} --out ask.png`.")
    for head, text in {
        "": ask.blocked,
        "Now: ": ask.standing,
        "A yes: ": ask.if_allowed,
        "A yes with --anything: ": ask.if_allowed_anything,
        "A no: ": ask.if_denied,
    }.items():
        if text:
            say(head + text)
    if ask.deny_ends:
        say(f"A no ends your yes to {', '.join(ask.deny_ends)}.")
    say("Its arguments, which are the agent's own words:")
    return print_json(ask.params)


@approvals.command()
@on_every_server
def withdraw(
    target: Target,
    who: Who,
    key: Key,
    effect: Effect = None,
    players: For = None,
    number: Annotated[
        int | None, typer.Option("--id", help="Only the answer that is listed under this id.")
    ] = None,
) -> None:
    """Withdraw a standing yes or no."""
    sent = administer(target, "withdraw", agent=who, key=key, effect=effect, players=players, id=number)
    done = as_record(sent, Withdrawn)
    if number:
        say(f"The answer {number} is withdrawn.")
    else:
        say(f"The answer to {done.agent} about {done.key}{_only(players)} is withdrawn.")
    if done.still_for:
        say(f"Answers still stand for {', '.join(done.still_for)}.")


@approvals.command("every-time")
@on_every_server
def every_time(target: Target, who: Who, key: Key, position: Position, effect: Effect = None) -> None:
    """Turn a key's "ask every time" switch. While it is on, a yes covers one exact call."""
    sent = administer(target, "ask_every_time", agent=who, key=key, on=position == "on", effect=effect)
    done = as_record(sent, Answered)
    say(f"Ask every time is {position} for {done.agent} and {done.key} ({done.effect}).")


@on_every_server
def approve(
    target: Target,
    ask_id: AskId,
    run: Annotated[
        bool,
        typer.Option(
            "--run", help="Run the stored call once. A yes then stands only with --for or --anything."
        ),
    ] = False,
    players: For = None,
    anything: Annotated[
        bool, typer.Option("--anything", help="Allow any arguments, short of the destructive forms.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Say yes to an ask, and to the same again. The agent then calls again."""
    sent = administer(target, "approve", id=ask_id, run=run, players=players, anything=anything)
    if as_json:
        return print_json(sent)
    ask = as_record(sent, AskEntry)
    if not run:
        return say(ask.standing or "")
    print_json(without_pictures(ask.result))
    if ask.ran and ask.ran.message:
        print(printable(_ran(ask.ran)), file=sys.stderr)
    if (players or anything) and ask.standing:
        print(printable(ask.standing), file=sys.stderr)
    return None


@on_every_server
def deny(
    target: Target,
    ask_id: Annotated[str, typer.Argument(metavar="ID", help="The ask, or with KEY an agent.")],
    key: Annotated[str | None, typer.Argument(help="To say no ahead of time.")] = None,
    players: For = None,
    effect: Effect = None,
    as_json: AsJson = False,
) -> None:
    """Say no to an ask, or to an agent's key. The no stands until it is withdrawn."""
    if key:
        sent = administer(target, "refuse", agent=ask_id, key=key, effect=effect, players=players)
    else:
        sent = administer(target, "deny", id=ask_id, players=players)
    if as_json:
        return print_json(sent)
    done = as_record(sent, Answered) if key else as_record(sent, AskEntry)
    what = f"{done.key} ({done.effect})" if isinstance(done, Answered) else _needs(done)
    say(f"{done.agent} is refused {what}{_only(players)} until you withdraw that.")
    if done.spares:
        say(f"That leaves ordinary uses of {', '.join(done.spares)} as they are.")
    else:
        say("That covers its reads too.")
    if done.ended:
        say(f"That ends your yes to {', '.join(done.ended)}.")
    return say(done.note) if isinstance(done, Answered) and done.note else None


@on_every_server
def dismiss(target: Target, ask_id: AskId, as_json: AsJson = False) -> None:
    """Close one ask, or take back its unused yes. It leaves no standing no."""
    ask = administer(target, "dismiss", id=ask_id)
    print_json(ask) if as_json else say(f"The ask is dismissed. {ask['agent']} may ask again.")


@on_every_server
def allow(
    target: Target,
    who: Who,
    key: Key,
    effect: Effect = None,
    players: For = None,
    until: Annotated[str | None, typer.Option(help="When the yes ends, such as 2d or 2030-05-17.")] = None,
    rate: Annotated[str | None, typer.Option(help="How often it may be used, such as 5/day.")] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="IDS", help='Only these items, effects, mobs or goals: "food,oak_*".'),
    ] = None,
    most: Annotated[
        int | None, typer.Option("--max", metavar="N", help="The greatest amount, or a build's most blocks.")
    ] = None,
    on: Annotated[
        list[str] | None, typer.Option(metavar="WHO", help="Only on these targets: speaker, or names.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Give an agent a standing yes ahead of time: `toolkit allow hermes command:give --for Opal`."""
    wanted = {"agent": who, "key": key, "effect": effect, "only": only, "max": most, "on": on}
    if sys.stdin.isatty() and sys.stdout.isatty() and not (as_json or players):
        warnings = administer(target, "allow_warnings", **wanted)
        if warnings and not typer.confirm(printable(" ".join([*warnings, "Allow it all the same?"]))):
            raise typer.Exit(1)
    sent = administer(target, "allow", **wanted, players=players, until=until, rate=rate)
    if as_json:
        return print_json(sent)
    done = as_record(sent, Answered)
    for each in done.answers or done.player_answers:
        say(f"{done.agent} may use {done.key} ({done.effect}) without asking{_extent(each)}.")
    if done.meaning:
        say(f"So it may {done.meaning}.")
    for warning in done.warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)
    return say(done.note) if done.note else None


def _ran(ran: Ran) -> str:
    words = [f"Its outcome: {ran.outcome}.", ran.message]
    if ran.entry:
        words.append(f"(`toolkit audit {ran.entry}` has it whole.)")
    return " ".join(filter(None, words))


def _only(players: list[str] | None) -> str:
    return f" for {', '.join(players)}" if players else ""


def _asker(ask: AskEntry) -> str:
    if not ask.speaker:
        return ask.agent
    return f"{ask.agent} for {ask.speaker.name}{'' if ask.speaker.sure else ' (not sure)'}"


def _is_wide(answer: GrantEntry) -> bool:
    """Only where it could be narrower."""
    return bool(answer.wide) and (answer.key.startswith("command:") or answer.key == "build")


def _extent(answer: GrantEntry) -> str:
    words = [
        answer.for_id != "*" and f" for {answer.whom}",
        answer.covers and f", {answer.covers}",
        answer.ends_at and f", until {local_time(answer.ends_at)}",
    ]
    return "".join(word for word in words if word)


def _needs(ask: AskEntry) -> str:
    return ", ".join(f"{need.key} ({need.effect})" for need in ask.needs)


def _call(ask: AskEntry) -> str:
    return f"{ask.operation} {clipped(json.dumps(ask.params, ensure_ascii=False), 120)}"


@approver.command("add")
@with_server
def add_approver(target: Target, player: Player) -> None:
    """Let a player answer asks in the game, with buttons in their chat."""
    added = administer(target, "approver_add", player=player)
    say(f"{added['name']} ({added['uuid']}) gets each ask in the game, and can answer it there.")


@approver.command("remove")
@with_server
def remove_approver(target: Target, player: Player) -> None:
    """Take that away."""
    say(f"{administer(target, 'approver_remove', player=player)['name']} can no longer answer asks.")


@approver.command("list")
@with_server
def list_approvers(target: Target, as_json: AsJson = False) -> None:
    """List the approvers."""
    listed = administer(target, "approvers")
    rows = [(each["name"], each["uuid"]) for each in listed]
    print_json(listed) if as_json else print_table(("Player", "UUID"), rows, empty="There is no approver.")
