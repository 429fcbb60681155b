"""The world as a whole, and time in it."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

from toolkit import Call, Effect, Param, Plugin, operation
from toolkit.helpers import Json

from ._extras import is_wanted
from ._listings import of_state
from ._sky import Sky

_SAVE_FIELDS = (
    "instance",
    "levelName",
    "worldDir",
    "serverVersion",
    "tick",
    "players",
    "playerList",
    "levels",
)


@contextlib.asynccontextmanager
async def lifespan(plugin: Plugin) -> AsyncIterator[Sky]:
    yield Sky()


@operation(effect=Effect.READ, requires=["state"], tool=False)
async def state(call: Call, sky: bool | None = None) -> Json:
    """The tick, the level, and who is online and where. `sky` adds the time of day and the weather."""
    reply = await call.game.state()
    if is_wanted(call, sky) and call.config.vantage == "server":
        return {**reply, **await call.state.read(call)}
    return reply


@operation(effect=Effect.READ, requires=["state"], stands_for="state", listing=of_state)
async def state_with_sky(call: Call) -> Json:
    """The tick, time of day, weather, and who is online and where."""
    return await state(call, sky=True)


@operation(effect=Effect.READ, requires=["state"])
async def save(call: Call) -> Json:
    """Which world is open and where its files are. It saves nothing."""
    reply = await call.game.state()
    folder = reply.get("worldDir")
    try:
        is_here = bool(folder and call.link.shares_files and Path(folder).is_dir())
    except OSError:
        is_here = False
    found = {name: reply.get(name) for name in _SAVE_FIELDS}
    unknown = {"unavailable": reply["unavailable"]} if "unavailable" in reply else {}
    return {"type": "world_save", **found, "worldDirExistsOnBridgeHost": is_here, **unknown}


@operation(effect=Effect.SPEAK, requires=["mark"])
async def mark(call: Call, text: Annotated[str, Param(max_length=4096)]) -> Json:
    """Put a labelled marker in the event stream. Players do not see it."""
    return await call.game.request("mark", text=text)


@operation(effect=Effect.READ, requires=["wait"], timeout=lambda arguments: arguments["ticks"] / 10 + 30)
async def wait(call: Call, ticks: Annotated[int, Param(ge=0, le=72_000)] = 1) -> Json:
    """Wait for a number of game ticks; 20 are a second. They pass in a frozen world too."""
    return await call.game.request("wait", ticks=ticks)
