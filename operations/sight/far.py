"""Pets and sellers that are not near the player. Neither may give away another's home."""

import contextlib
import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from toolkit import Call, Scope, ToolkitError
from toolkit.gamedata import Box, Position
from toolkit.worlds import SavedWorld, WorldError

from .creatures import on_show
from .names import Name
from .results import EntityDetails, Find
from .viewpoint import Players, Viewpoint, online_positions

if TYPE_CHECKING:
    from toolkit.worlds import Creature

LIVED_SECONDS = 600  # a player who stayed so long was not passing by


async def sellers(
    call: Call, viewpoint: Viewpoint, names: list[Name], radius: int
) -> dict[str | None, EntityDetails]:
    """What those that sell one of these have on show. The search then leaves out the buried and the far."""
    names = [Name(each.text) for each in names if each.text != "*"]  # a name's hints tell what it has met

    def read(world: SavedWorld) -> list["Creature"]:
        land, found = world.dimension(viewpoint.dimension), []
        for at in land.saved_chunks("entities", box=Box.of(viewpoint.block * 2).grown(radius)):
            with contextlib.suppress(WorldError):  # the search counts it as unknown
                for each in land.creatures(*at):
                    trades = on_show(each).trades or ()
                    if any(name.is_item(trade.gives) for trade in trades for name in names):
                        found.append(each)
        return found

    found = (await call.unscoped_game.read_world(read)).value
    return {
        each.uuid: on_show(each)
        for each in found
        if await _whose(call, viewpoint.dimension, each.cell) != "other"
    }


async def withheld_pets(call: Call, viewpoint: Viewpoint, pets: Sequence[Find]) -> list[Find]:
    """Those beyond the call's sight that are at another's home, or at what may be one."""
    players, now = await online_positions(call), call.now()
    places = [(each.dimension or viewpoint.dimension, (each.at[0], each.at[1], each.at[2])) for each in pets]
    homes = {place: await _whose(call, *place) for place in dict.fromkeys(places)}

    def read(world: SavedWorld) -> list[Find]:
        from .fairness import any_is_buried  # which imports numpy

        trails = world.past and world.past.trails

        def is_withheld(dimension: str, at: Position) -> bool:
            whose, is_buried = homes[dimension, at], any_is_buried(world.dimension(dimension), [at], players)
            if whose == "own" or (_reaches(players, dimension, at) and not is_buried):
                return False
            # Many a base has no bed or claim. The time that is spent there tells, and so does hiding it.
            seconds = trails.near(dimension, Box.of(at * 2), 0, now) if trails else Counter[str]()
            mine, longest = seconds[viewpoint.uuid or ""], max(seconds.values(), default=0)
            return whose == "other" or (not 0 < mine == longest and (is_buried or longest >= LIVED_SECONDS))

        return [pet for pet, place in zip(pets, places, strict=True) if is_withheld(*place)]

    return (await call.unscoped_game.read_world(read)).value


def _reaches(players: Players, dimension: str, at: Position) -> bool:
    return any(
        where == dimension and math.dist(at[::2], (x, z)) <= Scope.REACH for where, (x, _, z) in players
    )


async def _whose(call: Call, dimension: str, at: Position) -> str:
    uuid = (call.caller.serves and call.caller.serves.uuid) or "nobody"
    with contextlib.suppress(ToolkitError):  # such as claims that cannot be read
        return str((await call.invoke("home", uuid=uuid, dimension=dimension, at=at))["whose"])
    return "other"
