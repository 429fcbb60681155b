"""Game commands, one at a time and in batches."""

from collections import Counter
from typing import Annotated, Self

import trio

from toolkit import Call, Effect, Outcome, Param, operation
from toolkit._base.values import Json, Record, to_json
from toolkit.formats import verdict_of

MAX_BATCH = 10_000
_SHOWN_FAILURES = 50
_UNCONFIRMED = "The game prints no error after execute as, at or if, so success cannot be known. Check."

Command = Annotated[str, Param(command=True)]


class Verdict(Record, frozen=True, kw_only=True):
    failed: bool = False
    unconfirmed: bool = False
    truncated: bool = False


class CommandOutput(Verdict, frozen=True, tag="command_output"):
    command: str
    output: list[str]
    source: str
    note: str | None = None


class Entry(Verdict, frozen=True):
    command: str
    status: str
    output: list[str] | None = None

    @classmethod
    def of(cls, outcome: Outcome) -> Self:
        output = outcome.output if outcome.status == "run" else None
        verdict = {} if output is None else verdict_of(output, outcome.command)
        if outcome.failed:
            verdict["failed"] = True
        return cls(outcome.command, outcome.status.value, output, **verdict)


class Counts(Record, frozen=True):
    run: int
    failed: int
    unknown: int
    not_run: int


class Progress(Record, frozen=True, kw_only=True):
    total: int
    counts: Counts
    failed: bool = False
    failed_at: list[int] | None = None
    failed_at_note: str | None = None
    unconfirmed: int = 0
    note: str | None = None
    results: list[Entry]

    @classmethod
    def of(cls, outcomes: list[Outcome]) -> Self:
        results = [Entry.of(outcome) for outcome in outcomes]
        statuses = Counter(entry.status for entry in results)
        failures = [index for index, entry in enumerate(results) if entry.failed]
        shortened = f"These are the first {_SHOWN_FAILURES} of {len(failures)}."
        unconfirmed = sum(entry.unconfirmed for entry in results)
        return cls(
            total=len(results),
            counts=Counts(statuses["run"], len(failures), statuses["unknown"], statuses["not_run"]),
            failed=bool(failures),
            failed_at=failures[:_SHOWN_FAILURES] or None,
            failed_at_note=shortened if len(failures) > _SHOWN_FAILURES else None,
            unconfirmed=unconfirmed,
            note=_UNCONFIRMED if unconfirmed else None,
            results=results,
        )


class Commands(Progress, frozen=True, tag="commands"):
    """A batch that ran to its end."""


async def _on_a_client(call: Call) -> bool:
    return call.config.vantage == "client"


async def _listing(call: Call) -> bool | str:
    as_player = "Send one game command as the player. For its output, use command_output."
    return call.config.vantage != "client" or as_player


@operation(effect=Effect.READ, requires=["command"], listing=_listing)
async def command(call: Call, command: Command) -> Json:
    """Run one game command as the console. `failed: true` marks one that the game rejected."""
    reply = await call.game.request("command", command=command)
    verdict = verdict_of(reply["output"], command) if "output" in reply else {}
    return reply | verdict | {"note": _UNCONFIRMED} if "unconfirmed" in verdict else reply | verdict


@operation(
    effect=Effect.READ,
    requires=["command"],
    timeout=lambda arguments: arguments["wait"] + 30,
    listing=_on_a_client,
)
async def command_output(
    call: Call,
    command: Command,
    wait: Annotated[float, Param(ge=0, le=60, description="Seconds to listen, on a game client")] = 2,
) -> CommandOutput:
    """Run one game command and return only what it printed."""
    # A game client only says "sent", and the feedback arrives as events.
    before = await call.invoke("events", limit=1) if call.config.vantage == "client" else None
    if before:
        call.scope.require(
            "see:others", "A client's output cannot be told from what else its player is told."
        )
    output, source = await call.game.command(command), "ack"
    if before:
        await trio.sleep(wait)
        heard = await call.invoke("events", since=before["next"], category="game,chat", limit=MAX_BATCH)
        output, source = [str(event.get("text", "")) for event in heard["events"]], "events"
    verdict = verdict_of(output, command)
    return CommandOutput(
        command, output, source, _UNCONFIRMED if "unconfirmed" in verdict else None, **verdict
    )


@operation(
    effect=Effect.READ, requires=["command"], timeout=lambda arguments: 60 + len(arguments["commands"]) / 10
)
async def commands(
    call: Call,
    commands: Annotated[list[str], Param(command=True, min_length=1, max_length=MAX_BATCH)],
    stop_on_error: Annotated[bool, Param(description="Send one at a time")] = False,
) -> Commands:
    """Run many commands in order, quickly.

    Check `failed`.
    """
    batch = call.game.batch(commands)
    call.on_error(lambda: to_json(Progress.of(batch.outcomes)))
    return Commands.of(await batch.run(stop_on_error=stop_on_error, doing=""))
