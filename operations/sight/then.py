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
    """The result's `asOf` is the last moment at which the place surely was so."""
    moment = past_moment(call, "as_of", as_of)

    def read(world: SavedWorld) -> S:
        result, stale = see(then := world.dimension(dimension).as_of(moment)), None
        if then.sure_until < moment - _LONG_AGO:
            stale = f"Part of it is known only from {written(int(then.sure_until))}, and changed after that."
        return replace(result, as_of=int(then.sure_until * 1000), stale=stale)

    return (await call.game.read_world(read)).value
