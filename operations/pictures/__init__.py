"""Pictures of the world. numpy and Pillow are imported with `render`, in the thread of the first picture."""

import math
from typing import TYPE_CHECKING, Annotated, Literal

from attrs import evolve
from msgspec.structs import replace

from toolkit import Call, Effect, Param, ToolkitError, operation
from toolkit._minecraft.places import OVERWORLD
from toolkit._minecraft.players import Player, listed_players
from toolkit.worlds import SavedWorld

from ..notes.places import PlaceName
from ..sight.hidden import Hidden, assess_hidden, shows_hidden
from ..sight.results import MapTile, Picture, stamped
from ..sight.then import past_moment, see_then
from ..sight.viewpoint import (
    BORDER,
    At,
    ContextId,
    DimensionName,
    PlayerName,
    Time,
    Vector,
    Viewpoint,
    find_viewpoint,
)
from .starts import MapPlace, starting_places

if TYPE_CHECKING:
    from toolkit.worlds import Dimension

_USUAL_RADIUS = {"eye": 128, "above": 64, "corner": 24}
_TILE_AGE = 86400  # so that an open map makes the game save only after the Toolkit has changed blocks

Coordinate = Annotated[int, Param(ge=-BORDER, le=BORDER)]


@operation(
    effect=Effect.READ, requires=["world_files"], offline=True, assess=assess_hidden, worst=Effect.WRITE
)
async def picture(
    call: Call,
    view: Literal["eye", "above", "corner"] = "eye",
    context_id: ContextId = None,
    player: PlayerName = None,
    at: At = None,
    place: PlaceName = None,
    dimension: DimensionName = None,
    radius: Annotated[int | None, Param(ge=1, le=128)] = None,
    yaw: float | None = None,
    pitch: float | None = None,
    cut: Annotated[int | None, Param(description="Highest y drawn")] = None,
    hidden: Hidden = None,
    as_of: Time = None,
) -> Picture:
    """Draw a player's view, a map or a 3D model of a place. yaw 0 faces south, 90 west."""
    if view == "eye" and cut is not None:
        raise ToolkitError("bad_request", "cut is for the views above and corner.")
    if pitch is not None and (view != "eye" or abs(pitch) > 90):
        raise ToolkitError("bad_request", "pitch is for the view eye, from -90 (up) to 90 (down).")
    if yaw is not None and view == "above":
        raise ToolkitError("bad_request", "The view above has north at the top, so it takes no yaw.")
    spot = await find_viewpoint(call, context_id, player, at, dimension, place)
    online = listed_players(await call.game.state()) if call.link.connected else []
    buried = shows_hidden(call, hidden)
    reach = radius or _USUAL_RADIUS[view]

    def draw(there: "Dimension") -> Picture:
        from . import render

        players = {} if as_of else _players(online, there.name, spot)
        if view == "eye":
            turned = evolve(
                spot, yaw=spot.yaw if yaw is None else yaw, pitch=spot.pitch if pitch is None else pitch
            )
            return render.through_eyes(there, turned, players, reach, buried=buried)
        return render.from_outside(there, spot, players, reach, view, yaw, cut, buried=buried)

    if as_of:
        return await see_then(call, spot.dimension, as_of, draw)
    reading = await call.game.read_world(lambda world: draw(world.dimension(spot.dimension)))
    return stamped(replace(reading.value, offline=spot.is_offline), reading)


@operation(effect=Effect.READ, requires=["world_files"], offline=True, owner_only=True)
async def map_tile(
    call: Call,
    x: Coordinate,
    z: Coordinate,
    dimension: DimensionName = None,
    cut: int | None = None,
    scale: Annotated[int, Param(ge=1, le=4, description="Pixels to a block")] = 2,
    as_of: Time = None,
) -> MapTile:
    """For the console's map: 128 by 128 blocks from above, from x and z on."""

    moment = past_moment(call, "as_of", as_of) if as_of else None

    def draw(world: SavedWorld) -> MapTile:
        from . import render

        land = world.dimension(dimension or OVERWORLD)
        return render.tile(land if moment is None else land.as_of(moment), x, z, cut, scale)

    reading = await call.game.read_world(draw, max_age=math.inf if as_of else _TILE_AGE)
    return replace(reading.value, as_of=reading.as_of, stale=reading.stale)  # its age alone is no news


@operation(effect=Effect.READ, requires=["world_files"], offline=True, owner_only=True)
async def map_places(call: Call) -> list[MapPlace]:
    """For the console's map: a place with land in each dimension. The spawn's comes first."""
    return (await call.game.read_world(starting_places, max_age=math.inf)).value


def _players(online: list[Player], dimension: str, place: Viewpoint) -> dict[str, Vector]:
    """Where their feet are. The one whose view it is stands where they did then."""
    feet = {str(each.name): each.position for each in online if each.dimension == dimension and each.position}
    return feet | ({place.player: place.position} if place.player else {})
