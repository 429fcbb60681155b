"""Players make use of what was built. An undo takes nothing from under them, and fills nothing in on them."""

import functools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from toolkit import worlds
from toolkit._features.edits.likeness import is_fragile
from toolkit._features.edits.records import Position
from toolkit.worlds import Block, Difference, Kind, SavedWorld, Swap, kind_of, split_state
from toolkit.worlds._holding import is_fluid, washes_away

if TYPE_CHECKING:
    from toolkit.worlds import Creature

SAFE_FALL = 3

_UP, _DOWN = (0, 1, 0), (0, -1, 0)
_LEVEL = {"east": (1, 0, 0), "west": (-1, 0, 0), "south": (0, 0, 1), "north": (0, 0, -1)}
_SIDES = (*_LEVEL.values(), _UP, _DOWN)
_DOOR_OR_BED = re.compile(r"_(door|bed)\[")
_HANGS = re.compile(r"hanging=true|face=ceiling|attachment=ceiling|(?<!wall)_hanging_sign")
_IS_ON_A_WALL = re.compile(r"[:_]wall_|:ladder|face=wall|tripwire_hook")


class Occupants:
    """Of one dimension. With `minds_homes`, all that a new build would spare is spared too."""

    def __init__(self, world: SavedWorld, name: str, online: Iterable[str], *, minds_homes: bool) -> None:
        dimension = world.dimension(name)
        self._places = worlds.Places(dimension, world.absent(name, online))  # which imports numpy
        self._chunk = functools.lru_cache(300)(dimension.chunk)
        self._name, self._minds_homes = name, minds_homes

    def spared(self, swaps: Mapping[Position, Swap], changed: Iterable[Position]) -> set[Position]:
        """Those of the swaps that must not be made. A player has `changed` other places of the edit."""
        from toolkit.worlds._access import is_passable  # which imports numpy

        removed = {at for at, (old, new) in swaps.items() if _is_firm(old) and not _is_firm(new)}
        filled = {at for at, (old, new) in swaps.items() if is_passable(old.state) and _is_filling(new)}
        spared, floors = set(), set()
        added = (
            at for at in changed if _is_lived_with(block := self._block(at)) or "Items" in (block.data or ())
        )
        rooms = {side for at in added for side in _beside(at, _SIDES)}
        for at in removed:
            for way, side in zip(_SIDES, _beside(at, _SIDES), strict=True):
                if side not in swaps and kind_of(state := self._state(side)) is Kind.BUILT:
                    if way == _UP and _is_lived_with(self._block(side)):
                        floors.add(at)
                    elif way == _way_from_support(state):
                        spared.add(at)
        for creature in self._creatures_near(removed | filled):
            x, y, z = creature.cell
            if creature.faces:
                spared.update(at for at in creature.cells if at in removed or at in filled)
                continue
            rooms.update([(x, y, z), (x, y + 1, z)])
            if self._would_fall(creature.cell, swaps):
                floors.update(at for at in creature.cells if at[1] == creature.box[1])
        rooms = _joined(rooms, filled, _SIDES)
        walls = {wall for at in rooms for wall in _beside(at, _SIDES)} & swaps.keys()
        spared |= {at for at in walls if not swaps[at].new.may_hold_items}  # whose owner wants them back
        spared |= _joined(floors, removed, _LEVEL.values()) | rooms
        if not self._minds_homes:
            return spared
        spared |= self._in_use(swaps, removed)
        rest = Difference(self._name, {at: swap for at, swap in swaps.items() if at not in spared})
        return spared | filled if self._places.shut_in(rest) else spared

    def _in_use(self, swaps: Collection[Position], removed: set[Position]) -> set[Position]:
        self._places.expect(swaps)
        least = {True: worlds.Use.SUPPORT, False: worlds.Use.HOME}
        return {
            at
            for at in swaps
            if (use := self._places.use(at)) >= least[at in removed] and use is not worlds.Use.VOID
        }

    def _creatures_near(self, cells: Iterable[Position]) -> Iterator["Creature"]:
        chunks = {(x >> 4, z >> 4) for x, _, z in cells}
        for x, z in {(x + dx, z + dz) for x, z in chunks for dx in (-1, 0, 1) for dz in (-1, 0, 1)}:
            yield from self._places.kept_in(x, z)

    def _would_fall(self, feet: Position, swaps: Mapping[Position, Swap]) -> bool:
        x, y, z = feet
        column = ((x, y - depth, z) for depth in range(SAFE_FALL + 2))
        states = (swaps[at].new.state if at in swaps else self._state(at) for at in column)
        landing = next((each for each in states if worlds.is_wall(each) or is_fluid(each)), None)
        return not landing or landing.startswith("minecraft:lava")

    def _block(self, at: Position) -> Block:
        return self._chunk(at[0] >> 4, at[2] >> 4).block(*at)

    def _state(self, at: Position) -> str:
        return self._chunk(at[0] >> 4, at[2] >> 4).state(*at)


def _is_lived_with(block: Block) -> bool:
    return bool(_DOOR_OR_BED.search(block.state)) or block.may_hold_items


def _is_firm(block: Block) -> bool:
    return worlds.is_wall(block.state)


def _is_filling(block: Block) -> bool:
    return not (block.data or washes_away(block.state))


@functools.lru_cache(4096)
def _way_from_support(state: str) -> Position | None:
    """For a block that breaks without one, such as a rail, a torch or a sign."""
    if _IS_ON_A_WALL.search(state):
        return _LEVEL.get(split_state(state)[1].get("facing", "north"))
    return None if not is_fragile(state) else _DOWN if _HANGS.search(state) else _UP


def _beside(at: Position, ways: Iterable[Position]) -> Iterator[Position]:
    return ((at[0] + dx, at[1] + dy, at[2] + dz) for dx, dy, dz in ways)


def _joined(starts: set[Position], cells: set[Position], ways: Collection[Position]) -> set[Position]:
    """Those of the cells that hang together with one of the starts."""
    found = starts & cells
    ahead = list(found)
    while ahead:
        ahead += (new := {at for at in _beside(ahead.pop(), ways) if at in cells} - found)
        found |= new
    return found
