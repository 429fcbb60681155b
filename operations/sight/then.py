"""Seeing a place as it was."""

from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from toolkit import Call, ToolkitError
from toolkit._base.moments import parse_moment
from toolkit.worlds import SavedWorld

from .results import BlockInfo, Stamped

if TYPE_CHECKING:
    from toolkit.worlds import Dimension

_LONG_AGO = 900  # seconds, which is more than lie between two of the game's saves

S = TypeVar("S", bound=Stamped | BlockInfo)


def past_moment(call: Call, name: str, text: str) -> float:
    if (moment := parse_moment(name, text, call.now(), ahead=False)) > call.now() + 60:
        raise ToolkitError("bad_request", f"{name} lies in the future. It is now {written(call.now())}.")
    return moment


def written(moment: float) -> str:
    """As `past_moment` reads it."""
    exact = "milliseconds" if moment % 1 else "seconds"
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec=exact)


async def see_then(call: Call, dimension: str, as_of: str, see: Callable[["Dimension"], S]) -> S:
    moment = past_moment(call, "as_of", as_of)

    def read(world: SavedWorld) -> S:
        result, looked, stale = see(world.dimension(dimension).as_of(moment)), world.last_look(moment), None
        if looked is None or looked < moment - _LONG_AGO:
            last = f" The last look before it was at {written(int(looked))}." if looked else ""
            stale = f"The world was not being watched at that time, so this may be from earlier.{last}"
        return replace(result, as_of=int(moment * 1000), stale=stale)

    return (await call.game.read_world(read)).value
