"""Commands in a dimension, and many of them in order."""

from collections.abc import Sequence

from toolkit._core.call import RunningCall

from .recording import OVERWORLD

_WINDOW = 64  # all of a window runs within one tick


def within(dimension: str, command: str) -> str:
    return command if dimension == OVERWORLD else f"execute in {dimension} run {command}"


async def outputs_of(call: RunningCall, commands: Sequence[str], doing: str) -> list[str]:
    """What each command printed."""
    link, outputs = call.core.link, list[str]()
    while window := commands[len(outputs) : len(outputs) + min(link.window, _WINDOW)]:
        requests = [link.submit(call.game.prepare("command", command=command)) for command in window]
        try:
            outputs += [" ".join((await request.result()).get("output", ())) for request in requests]
        finally:
            for request in requests:
                request.abandoned = True
        call.progress(len(outputs), len(commands), doing)
    return outputs
