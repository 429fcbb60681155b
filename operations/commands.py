"""Game commands, one at a time and in batches."""

import math
from collections import Counter
from typing import Annotated

import trio

from toolkit import Effect, Param, ToolkitError
from toolkit._core.call import RunningCall
from toolkit._core.events import parse_categories
from toolkit._core.request import Request
from toolkit._json import Json, decode
from toolkit._minecraft.failures import is_failure
from toolkit._operation import builtin

MAX_BATCH = 10_000
_FIRST_WINDOW = 64
_SMALLEST_WINDOW = 8
_TWO_TICKS = 0.1
_SHOWN_FAILURES = 50

Command = Annotated[str, Param(command=True)]


@builtin(Effect.READ, requires=["command"])
async def command(call: RunningCall, command: Command) -> Json:
    """Run one game command as the console. `failed: true` marks one that the game rejected."""
    reply = await call.game.request("command", command=command)
    return reply | _verdict(command, reply.get("output", []))


@builtin(Effect.READ, requires=["command"], timeout=lambda arguments: arguments["wait"] + 30)
async def command_output(
    call: RunningCall,
    command: Command,
    wait: Annotated[float, Param(ge=0, le=60, description="Seconds to listen, on a game client")] = 2,
) -> Json:
    """Run one game command and return only what it printed."""
    journal = call.core.events
    before = journal.last_seq
    reply = await call.game.request("command", command=command)
    output, source = reply.get("output"), "ack"
    if output is None:  # a game client only says "sent"; the feedback arrives as events
        await trio.sleep(wait)
        heard = journal.after(before, parse_categories("game,chat"), MAX_BATCH).rows
        output, source = [str(decode(body).get("text", "")) for _, _, body in heard], "events"
    return {"type": "command_output", "command": command, "output": output, "source": source} | _verdict(
        command, output
    )


@builtin(Effect.READ, requires=["command"], timeout=lambda arguments: 60 + len(arguments["commands"]) / 10)
async def commands(
    call: RunningCall,
    commands: Annotated[list[str], Param(command=True, min_length=1, max_length=MAX_BATCH)],
    stop_on_error: Annotated[
        bool, Param(description="Send one at a time, and stop at the first that fails")
    ] = False,
) -> Json:
    """Run many commands in order, far quicker than one by one. Use it to build.

    Check `failed`. If it is cut short, each command's status says run, unknown or not_run.
    """
    game = call.game
    requests = [game.prepare("command", command=text) for text in commands]
    call.execution.report = lambda: _report(requests)
    widest = 1 if stop_on_error else game.link.window
    done, window, quickest = 0, _FIRST_WINDOW, math.inf
    try:
        while done < len(requests):
            began = trio.current_time()
            sent = _submit_until_refused(call, requests[done : done + min(window, widest)])
            done += len(sent)
            await _answers(sent)
            call.progress(done, len(requests))
            if stop_on_error and _entry(sent[-1]).get("failed"):
                break
            # A window runs within one tick. When that stretches the tick, send fewer.
            took = trio.current_time() - began
            quickest = min(quickest, took)  # the network's share
            is_strained = took > quickest + _TWO_TICKS or took > 1
            window = max(window // 2, _SMALLEST_WINDOW) if is_strained else min(window * 2, widest)
    finally:
        for request in requests:
            request.abandoned = True
    return {"type": "commands", **_report(requests)}


def _submit_until_refused(call: RunningCall, requests: list[Request]) -> list[Request]:
    """Nothing may run after a command that was skipped."""
    for count, request in enumerate(requests, start=1):
        if call.core.link.submit(request).error:
            return requests[:count]
    return requests


async def _answers(requests: list[Request]) -> None:
    """Waits for all of them. The game's refusal of one is its result; anything else ends the batch."""
    for request in requests:
        try:
            await request.result()
        except ToolkitError as error:
            if error.code != "game_error":
                raise


def _report(requests: list[Request]) -> Json:
    results = [_entry(request) for request in requests]
    statuses = Counter(entry["status"] for entry in results)
    failures = [index for index, entry in enumerate(results) if entry.get("failed")]
    counts = {
        "run": statuses["run"],
        "failed": len(failures),
        "unknown": statuses["unknown"],
        "notRun": statuses["not_run"],
    }
    failed = {"failed": True, "failedAt": failures[:_SHOWN_FAILURES]} if failures else {}
    return {"total": len(results), "counts": counts, **failed, "results": results}


def _entry(request: Request) -> Json:
    text, error = request.params["command"], request.error
    if request.reply is not None:
        output = request.reply.get("output", [])
        return {"command": text, "status": "run", "output": output} | _verdict(text, output)
    if error and error.code == "game_error":
        return {"command": text, "status": "run", "output": [error.message], "failed": True}
    never_started = request.sent_at is None or (error and request.changes and error.code != "result_unknown")
    return {"command": text, "status": "not_run" if never_started else "unknown"}


def _verdict(command: str, output: list[str]) -> Json:
    return {"failed": True} if is_failure(output, command) else {}
