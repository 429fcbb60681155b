"""Whose homes an edit would touch."""

import math
from collections.abc import Sequence
from typing import Annotated

from toolkit import Effect, Param, operation
from toolkit._core.calls.call import RunningCall
from toolkit._core.policy.keys import SEE_OTHERS
from toolkit._features.edits.homes import RADIUS, Name
from toolkit.gamedata import Box, Position
from toolkit.worlds import SavedWorld
from toolkit.worlds._respawn import respawn_points

DOORSTEP = 13  # from a bed. What lies further off may be the next plot.


@operation(effect=Effect.READ, requires=["world_files"], tool=False)
async def neighbours(
    call: RunningCall,
    uuid: Name,
    dimension: Name,
    cells: list[Position],
    reach: Annotated[int, Param(ge=0, le=RADIUS)] = DOORSTEP,
) -> list[str]:
    """The names of the other players who sleep within reach of a cell that is not in this player's home."""
    if call.operation is call.permit.operation:  # one that invokes it has chosen the place itself
        call.scope.require(SEE_OTHERS, "It would tell whose home a place is.")
    return await neighbours_at(call, uuid, dimension, cells, reach)


async def neighbours_at(
    call: RunningCall, uuid: str, dimension: str, cells: Sequence[Position], reach: int = DOORSTEP
) -> list[str]:
    """For each such bed, `home` is asked about the cell that is most clearly its sleeper's.

    If that is nearer to it than to the player's own, it is also asked about the bed, so that a bed against
    another's wall gains no share of their house.
    """

    def read(world: SavedWorld) -> list[tuple[str, str, Position]]:
        beds = {who: at for who, (where, at) in respawn_points(world).items() if where == dimension}
        own, box, found = beds.pop(uuid.lower(), None), Box.around(cells).grown(reach), []
        for who, bed in beds.items():
            near = (at for at in cells if math.dist(at, bed) <= reach) if box.holds(bed) else ()
            if leads := [(math.dist(at, bed) - (math.dist(at, own) if own else 0), at) for at in near]:
                (lead, cell), name = min(leads), world.name_of(who) or who
                found += [(who, name, at) for at in ((cell, bed) if lead < 0 else (cell,))]
        return found

    names = set()
    for who, name, at in (await call.unscoped_game.read_world(read)).value if cells else ():
        home = await call.invoke("home", uuid=uuid, dimension=dimension, at=at)
        if home["whose"] == "other" and who in home["residents"]:
            names.add(name)
    return sorted(names)
