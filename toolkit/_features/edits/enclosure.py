"""Whether a difference would bury a player, drop one or shut one in."""

import contextlib
import functools
import itertools
import math
import re
from collections.abc import AsyncIterator, Callable, Iterator, Sequence

from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json
from toolkit._core.calls.call import RunningCall
from toolkit._features.edits.records import Position
from toolkit._minecraft.block_states import block_type
from toolkit.worlds import UNKNOWN, Difference, SavedWorld

NEAR = 16  # whoever can walk further than this from the edit is free
MAX_STEPS = 20_000
MAX_FALL = 8  # it costs a quarter of full health

_HIGHEST = 400
_OPENS = re.compile(r"(?<!iron)_(door|trapdoor|fence_gate)\b|carpet|:(snow|ladder|scaffolding|lily_pad)\b")
_HARMS = re.compile(r":(lava|fire|soul_fire|powder_snow)\b")
_CLIMBED = re.compile(r":(water|ladder|scaffolding|bubble_column)\b|vine")

States = Callable[[Position], str]


class InTheWayError(ToolkitError):
    """Its message says who stands where."""

    def __init__(self, player: Json, message: str) -> None:
        super().__init__("forbidden", message)
        self.player = player


@contextlib.asynccontextmanager
async def naming_only_the_seen(call: RunningCall) -> AsyncIterator[None]:
    try:
        yield
    except InTheWayError as error:
        scope = call.woken
        if not scope or scope.is_whole or await scope.sees(error.player, error.player["dimension"]):
            raise
        raise ToolkitError("forbidden", "Somebody is in the way. Try elsewhere, or later.") from None


def check_players(world: SavedWorld, difference: Difference, players: list[Json]) -> None:
    swaps, box = difference.swaps, difference.box
    chunk_at = functools.lru_cache(64)(world.dimension(difference.dimension).chunk)

    def before(at: Position) -> str:
        return swaps[at].old.state if at in swaps else chunk_at(at[0] >> 4, at[2] >> 4).state(*at)

    def after(at: Position) -> str:
        return swaps[at].new.state if at in swaps else before(at)

    for player in players:
        if not (box and player.get("dimension") == difference.dimension and "x" in player):
            continue
        x, y, z = player["x"], math.floor(player["y"] + 0.6), player["z"]  # on a slab, the block above it
        feet = math.floor(x), y, math.floor(z)
        xs, zs = ({math.floor(middle - 0.29), math.floor(middle + 0.29)} for middle in (x, z))
        body = itertools.product(xs, (y, y + 1), zs)
        who = "{}, who is at {} {} {}".format(player["name"], *feet)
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
        if not _gets_out(feet, after, box) and _gets_out(feet, before, box):
            raise InTheWayError(
                player, f"This would wall in {who}. Leave a way out, or ask them to step away."
            )


def _lands(feet: Sequence[Position], state_at: States) -> bool:
    """Whether someone in these cells stands, or falls without much harm."""
    for depth in range(_HIGHEST):
        if met := [*filter(_bears, (state_at((x, y - depth, z)) for x, y, z in feet))]:
            is_soft = depth <= MAX_FALL + 1 or all(map(_CLIMBED.search, met))
            return is_soft and not all(map(_HARMS.search, met))
    return False


def _bears(state: str) -> bool:
    return bool(_OPENS.search(state) or _CLIMBED.search(state)) or not _is_open(state)


def _gets_out(start: Position, state_at: States, box: Sequence[int]) -> bool:
    seen, ahead = {start}, [start]
    while ahead:
        x, _, z = here = ahead.pop()
        is_near = box[0] - NEAR <= x <= box[3] + NEAR and box[2] - NEAR <= z <= box[5] + NEAR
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
        if not any(_CLIMBED.search(state_at((x, height, z))) for height in (y, y - 1)):
            return
    can_jump = fits(x, y + 1, z)
    if can_jump and _CLIMBED.search(state_at(feet)):
        yield x, y + 1, z
    for dx, dz in ((1, 0), (0, 1), (-1, 0), (0, -1)):
        yield from ((x + dx, y + dy, z + dz) for dy in range(1 + can_jump) if fits(x + dx, y + dy, z + dz))


@functools.lru_cache(4096)
def _is_open(state: str) -> bool:
    known = block_type(state.partition("[")[0])
    is_passable = state == UNKNOWN or (known and not known.is_solid) or _OPENS.search(state)
    return bool(is_passable) and not _HARMS.search(state)
