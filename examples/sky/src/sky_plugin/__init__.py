"""Weather, and the players' votes on it."""

import contextlib
from collections import Counter
from collections.abc import AsyncIterator
from typing import Annotated, Literal, get_args

import attrs
import trio

from toolkit import (
    Call,
    Effect,
    EventStream,
    Param,
    Plugin,
    ToolkitError,
    operation,
    player_target,
    text_component,
)

Kind = Literal["clear", "rain"]


@attrs.frozen
class Settings:
    """`[plugins.sky]` in toolkit.toml."""

    longest: int = 3600


@attrs.frozen
class Forecast:
    last_set: str | None
    votes: dict[str, int]


@contextlib.asynccontextmanager
async def lifespan(plugin: Plugin) -> AsyncIterator[dict[str, str]]:
    """Follow chat for as long as the daemon runs. What this yields is `call.state`."""
    votes: dict[str, str] = {}
    async with trio.open_nursery() as nursery:
        nursery.start_soon(count_votes, plugin.events("chat"), votes)
        yield votes
        nursery.cancel_scope.cancel()


async def count_votes(chat: EventStream, votes: dict[str, str]) -> None:
    async for event in chat:
        match event.get("text", "").lower().split():
            case ["vote", kind] if kind in get_args(Kind) and event.get("sender"):
                votes[event["sender"]] = kind


@operation(effect=Effect.WRITE, requires=["command"])
async def weather(
    call: Call,
    kind: Kind,
    seconds: Annotated[int, Param(ge=1, description="How long it lasts")] = 300,
) -> dict[str, list[str]]:
    """Change the weather."""
    if seconds > call.settings.longest:
        raise ToolkitError("bad_request", f"Ask for at most {call.settings.longest} seconds.")
    output = await call.game.command(f"weather {kind} {seconds}s")
    call.store.set("last_set", kind)
    call.state.clear()
    call.emit("changed", kind=kind, by=call.caller.name)
    return {"output": output}


@operation(effect=Effect.READ)
async def forecast(call: Call) -> Forecast:
    """The weather that was last set, and the votes since. A player votes by typing `vote rain`."""
    return Forecast(call.store.get("last_set"), dict(Counter(call.state.values())))


@operation(effect=Effect.SPEAK, requires=["command"])
async def warn(call: Call, player: str, text: Annotated[str, Param(max_length=200)]) -> dict[str, list[str]]:
    """Show one player a weather warning."""
    command = f"tellraw {player_target(player)} {text_component(text, color='gold')}"
    return {"output": await call.game.command(command)}
