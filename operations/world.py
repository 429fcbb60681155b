"""The world as a whole, and time in it."""

from pathlib import Path
from typing import Annotated

from toolkit import Effect, Param
from toolkit._core.call import RunningCall
from toolkit._json import Json
from toolkit._operation import builtin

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


@builtin(Effect.READ, requires=["state"])
async def state(call: RunningCall) -> Json:
    """The tick, the level, and who is online and where."""
    return await call.game.state()


@builtin(Effect.READ, requires=["state"])
async def save(call: RunningCall) -> Json:
    """Which world is open and where its files are. It saves nothing."""
    reply = await call.game.state()
    folder = reply.get("worldDir")
    try:
        is_here = bool(folder and call.game.link.shares_files and Path(folder).is_dir())
    except OSError:
        is_here = False
    found = {name: reply.get(name) for name in _SAVE_FIELDS}
    unknown = {"unavailable": reply["unavailable"]} if "unavailable" in reply else {}
    return {"type": "world_save", **found, "worldDirExistsOnBridgeHost": is_here, **unknown}


@builtin(Effect.SPEAK, requires=["mark"])
async def mark(call: RunningCall, text: Annotated[str, Param(max_length=4096)]) -> Json:
    """Put a labelled marker in the event stream. Players do not see it."""
    return await call.game.request("mark", text=text)


@builtin(Effect.READ, requires=["wait"], timeout=lambda arguments: arguments["ticks"] / 10 + 30)
async def wait(call: RunningCall, ticks: Annotated[int, Param(ge=0, le=72_000)] = 1) -> Json:
    """Wait for a number of game ticks; 20 are a second. They pass in a frozen world too."""
    return await call.game.request("wait", ticks=ticks)
