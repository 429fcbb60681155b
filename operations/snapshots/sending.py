"""Commands in a dimension, and many of them in order."""

from collections.abc import Sequence

from toolkit import Call

from .recording import OVERWORLD


def within(dimension: str, command: str) -> str:
    return command if dimension == OVERWORLD else f"execute in {dimension} run {command}"


async def outputs_of(call: Call, commands: Sequence[str], doing: str) -> list[str]:
    """What each command printed."""
    outcomes = await call.game.batch(commands).run(doing=doing)
    for outcome in outcomes:
        if outcome.error:
            raise outcome.error
    return [" ".join(outcome.output) for outcome in outcomes]
