"""The world as a whole, and time in it."""

from pathlib import Path
from typing import Annotated

from toolkit import Call, Effect, Param, operation
from toolkit.helpers import Json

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


@operation(effect=Effect.READ, requires=["state"])
async def state(call: Call) -> Json:
    """The tick, the level, and who is online and where."""
    return await call.game.state()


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
