"""Which beds are in the building that a place is in. It walks from room to room, and never outdoors."""

import functools
import heapq
import re
from collections.abc import Collection

from attrs import frozen

from toolkit.gamedata import Position, neighbours, traits
from toolkit.worlds._dimension import Dimension
from toolkit.worlds._places import MAX_POCKET, _moves
from toolkit.worlds._survey import ROOF

_DOOR = re.compile(r"(door|_gate)\[")
_LOCK = re.compile(r":iron_(trap)?door\[")


@frozen
class Building:
    beds: Collection[Position] = ()  # those behind the fewest iron doors
    is_closed: bool = False  # walls and doors keep the outdoors from the way to them
    is_locked: bool = False  # no way out was found but by an iron door


def building_at(land: Dimension, start: Position, beds: Collection[Position]) -> Building:
    chunk = functools.cache(land.chunk)

    @functools.cache
    def state(at: Position) -> str:
        return chunk(at[0] >> 4, at[2] >> 4).state(*at)

    def is_roofed(x: int, y: int, z: int) -> bool:
        return any(traits.is_wall(state((x, y + up, z))) for up in range(1, ROOF + 1))

    def barrier(at: Position) -> tuple[bool, bool]:
        """Whether it is a door, and whether it stops a stranger, as a gap one block high does too."""
        x, y, z = at
        is_gap = not any(traits.is_passable(state((x, y + up, z))) for up in (-1, 1))
        return bool(_DOOR.search(state(at))), is_gap or bool(_LOCK.search(state(at)))

    if not (is_roofed(*start) and _moves(start, state)):
        return Building()
    # A room's exposure is 1 if it is open to the outdoors, as under eaves, and grows with each room beyond.
    ahead, seen, is_locked = [(0, 0, start)], set[Position](), True
    found: dict[tuple[int, int], set[Position]] = {}
    while ahead:
        locks, exposure, first = heapq.heappop(ahead)
        if first in seen:
            continue
        seen.add(first)
        is_door, _ = kind = barrier(first)
        room, exits, is_open = [first], [], False
        for here in room:
            for at in _moves(here, state):
                if at in seen or len(seen) > MAX_POCKET:
                    continue
                if not is_roofed(*at):
                    is_open = True
                elif barrier(at) == kind:
                    seen.add(at)
                    room.append(at)
                else:
                    exits.append(at)
        is_locked &= bool(locks) or not is_open
        exposure += bool(exposure) or is_open or len(seen) > MAX_POCKET
        touched = {at for cell in room for at in neighbours(cell) if at in beds}
        if touched and not (is_door or (locks and exposure)):  # or it may stand in front of the door
            found.setdefault((locks, exposure), set()).update(touched)
        for at in exits:
            heapq.heappush(ahead, (locks + barrier(at)[1], exposure, at))
    if not found:
        return Building(is_locked=is_locked)
    return Building(found[best := min(found)], is_closed=not best[1], is_locked=is_locked)
