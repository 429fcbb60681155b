"""Those who are where blocks change.

No edit buries a player, drops one or shuts one in. Players also make use of what was built, so an undo takes
nothing from under their things and creatures, and fills nothing in on them.
"""

import contextlib
import functools
import itertools
import math
import re
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator, Mapping, Sequence

from toolkit import ToolkitError, worlds
from toolkit._core.calls.call import RunningCall
from toolkit._minecraft.players import Player
from toolkit.gamedata import (
    FACES,
    SIDES,
    UNKNOWN,
    BlockState,
    Box,
    Kind,
    Position,
    kind_of,
    neighbours,
    traits,
)
from toolkit.worlds import Block, Creature, Difference, SavedWorld, Swap

SAFE_FALL = 3  # for a creature

_DOOR_OR_BED = re.compile(r"_(door|bed)\[")
_HANGS = re.compile(r"hanging=true|face=ceiling|attachment=ceiling|(?<!wall)_hanging_sign")
_IS_ON_A_WALL = re.compile(r"[:_]wall_|:ladder|face=wall|tripwire_hook")
NEAR = 16  # whoever can walk further than this from the edit is free
MAX_STEPS = 20_000
MAX_FALL = 8  # it costs a quarter of full health

_HIGHEST = 400
_OPENS = re.compile(r"(?<!iron)_(door|trapdoor|fence_gate)\b|carpet|:(snow|ladder|scaffolding|lily_pad)\b")

States = Callable[[Position], str]


class Occupants:
    """Of one dimension. With `minds_homes`, all that a new build would spare is spared too."""

    def __init__(self, world: SavedWorld, name: str, online: Iterable[str], *, minds_homes: bool) -> None:
        dimension = world.dimension(name)
        self._places = worlds.Places(dimension, world.absent(name, online))  # which imports numpy
        self._chunk = functools.lru_cache(300)(dimension.chunk)
        self._name, self._minds_homes = name, minds_homes

    def spared(self, swaps: Mapping[Position, Swap], changed: Iterable[Position]) -> set[Position]:
        """Those of the swaps that must not be made. A player has `changed` other places of the edit."""
        removed = {at for at, (old, new) in swaps.items() if _is_firm(old) and not _is_firm(new)}
        filled = {
            at for at, (old, new) in swaps.items() if traits.is_passable(old.state) and _is_filling(new)
        }
        spared, floors = set(), set()
        added = (
            at for at in changed if _is_lived_with(block := self._block(at)) or "Items" in (block.data or ())
        )
        rooms = {side for at in added for side in neighbours(at)}
        for at in removed:
            for way, side in zip(FACES.values(), neighbours(at), strict=True):
                if side not in swaps and kind_of(state := self._state(side)) is Kind.BUILT:
                    if way == FACES["up"] and _is_lived_with(self._block(side)):
                        floors.add(at)
                    elif way == _way_from_support(state):
                        spared.add(at)
        for creature in self._creatures_near(removed | filled):
            x, y, z = creature.cell
            if creature.faces:
                spared.update(at for at in creature.box.positions() if at in removed or at in filled)
                continue
            rooms.update([(x, y, z), (x, y + 1, z)])
            if self._would_fall(creature.cell, swaps):
                floors.update(at for at in creature.box.positions() if at[1] == creature.box.y1)
        rooms = _joined(rooms, filled, FACES.values())
        walls = {wall for at in rooms for wall in neighbours(at)} & swaps.keys()
        spared |= {at for at in walls if not swaps[at].new.may_hold_items}  # whose owner wants them back
        spared |= _joined(floors, removed, SIDES.values()) | rooms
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

    def _creatures_near(self, cells: Iterable[Position]) -> Iterator[Creature]:
        chunks = {(x >> 4, z >> 4) for x, _, z in cells}
        for x, z in {(x + dx, z + dz) for x, z in chunks for dx in (-1, 0, 1) for dz in (-1, 0, 1)}:
            yield from self._places.kept_in(x, z)

    def _would_fall(self, feet: Position, swaps: Mapping[Position, Swap]) -> bool:
        depth, met = _fall(
            [feet],
            lambda at: swaps[at].new.state if at in swaps else self._state(at),
            lambda state: traits.is_wall(state) or traits.is_fluid(state),
        )
        return depth > SAFE_FALL + 1 or traits.is_lava(met[0])

    def _block(self, at: Position) -> Block:
        return self._chunk(at[0] >> 4, at[2] >> 4).block(*at)

    def _state(self, at: Position) -> str:
        return self._chunk(at[0] >> 4, at[2] >> 4).state(*at)


def _is_lived_with(block: Block) -> bool:
    return bool(_DOOR_OR_BED.search(block.state)) or block.may_hold_items


def _is_firm(block: Block) -> bool:
    return traits.is_wall(block.state)


def _is_filling(block: Block) -> bool:
    return not (block.data or traits.washes_away(block.state))


@functools.lru_cache(4096)
def _way_from_support(state: str) -> Position | None:
    """For a block that breaks without one, such as a rail, a torch or a sign."""
    if _IS_ON_A_WALL.search(state):
        return SIDES.get(BlockState.parse(state).properties.get("facing", "north"))
    return None if not traits.is_fragile(state) else FACES["down"] if _HANGS.search(state) else FACES["up"]


def _joined(starts: set[Position], cells: set[Position], ways: Collection[Position]) -> set[Position]:
    """Those of the cells that hang together with one of the starts."""
    found = starts & cells
    ahead = list(found)
    while ahead:
        ahead += (new := {at for at in neighbours(ahead.pop(), ways) if at in cells} - found)
        found |= new
    return found


class InTheWayError(ToolkitError):
    """Its message says who stands where. It is `busy`, since the same call works once they have moved."""

    def __init__(self, player: Player, message: str) -> None:
        super().__init__("busy", message)
        self.player = player


@contextlib.asynccontextmanager
async def naming_only_the_seen(call: RunningCall) -> AsyncIterator[None]:
    try:
        yield
    except InTheWayError as error:
        scope = call.woken
        if not scope or scope.is_whole or await scope.sees(error.player, error.player.dimension):
            raise
        raise ToolkitError("busy", "Somebody is in the way. Try elsewhere, or later.") from None


def check_players(world: SavedWorld, difference: Difference, players: list[Player]) -> None:
    swaps = difference.swaps
    chunk_at = functools.lru_cache(64)(world.dimension(difference.dimension).chunk)

    def before(at: Position) -> str:
        return swaps[at].old.state if at in swaps else chunk_at(at[0] >> 4, at[2] >> 4).state(*at)

    def after(at: Position) -> str:
        return swaps[at].new.state if at in swaps else before(at)

    for player in players:
        if not (swaps and player.dimension == difference.dimension and player.position):
            continue
        x, height, z = player.position
        y = math.floor(height + 0.6)  # on a slab, the block above it
        feet = math.floor(x), y, math.floor(z)
        xs, zs = ({math.floor(middle - 0.29), math.floor(middle + 0.29)} for middle in (x, z))
        body = itertools.product(xs, (y, y + 1), zs)
        who = "{}, who is at {} {} {}".format(player.name, *feet)
        if any(at in swaps and _is_open(before(at)) and not _is_open(after(at)) for at in body):
            raise InTheWayError(
                player, f"This would bury {who}. Ask them to step away, or build beside them."
            )
        under = [*itertools.product(xs, (y,), zs)]
        ground = itertools.product(xs, (y - 1, y), zs)  # one who flies has none
        if any(at in swaps and _bears(before(at)) for at in ground) and not _lands(under, after):
            raise InTheWayError(
                player, f"This would take the ground from under {who}. Ask them to step away."
            )
        if not _gets_out(feet, after, difference.box) and _gets_out(feet, before, difference.box):
            raise InTheWayError(
                player, f"This would wall in {who}. Leave a way out, or ask them to step away."
            )


def _fall(feet: Sequence[Position], state_at: States, bears: Callable[[str], bool]) -> tuple[int, list[str]]:
    """How far below these cells someone comes to rest, and on what."""
    for depth in range(_HIGHEST):
        if met := [*filter(bears, (state_at((x, y - depth, z)) for x, y, z in feet))]:
            return depth, met
    return _HIGHEST, []


def _lands(feet: Sequence[Position], state_at: States) -> bool:
    """Whether a player in these cells stands, or falls without much harm."""
    depth, met = _fall(feet, state_at, _bears)
    return (depth <= MAX_FALL + 1 or all(map(traits.is_climbed, met))) and not all(map(traits.hurts, met))


def _bears(state: str) -> bool:
    return bool(_OPENS.search(state)) or traits.is_climbed(state) or not _is_open(state)


def _gets_out(start: Position, state_at: States, box: Box) -> bool:
    seen, ahead, near = {start}, [start], box.grown(NEAR)
    while ahead:
        x, _, z = here = ahead.pop()
        is_near = near.x1 <= x <= near.x2 and near.z1 <= z <= near.z2
        if not is_near or len(seen) > MAX_STEPS or state_at(here) == UNKNOWN:
            return True
        ahead += (new := {*_moves(here, state_at)} - seen)
        seen |= new
    return False


def _moves(feet: Position, state_at: States) -> Iterator[Position]:
    def fits(x: int, y: int, z: int) -> bool:
        return _is_open(state_at((x, y, z))) and _is_open(state_at((x, y + 1, z)))

    x, y, z = feet
    if fits(x, y - 1, z):
        yield x, y - 1, z
        if not any(traits.is_climbed(state_at((x, height, z))) for height in (y, y - 1)):
            return
    can_jump = fits(x, y + 1, z)
    if can_jump and traits.is_climbed(state_at(feet)):
        yield x, y + 1, z
    for dx, _, dz in SIDES.values():
        yield from ((x + dx, y + dy, z + dz) for dy in range(1 + can_jump) if fits(x + dx, y + dy, z + dz))


@functools.lru_cache(4096)
def _is_open(state: str) -> bool:
    is_clear = state == UNKNOWN or traits.has_no_collision(state) or _OPENS.search(state)
    return bool(is_clear) and not traits.hurts(state)
