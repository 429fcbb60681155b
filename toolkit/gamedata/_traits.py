"""How a block behaves: whether it falls, flows, stops a player or needs support."""

import functools
import re
from collections.abc import Callable, Mapping

from toolkit.gamedata._geometry import FACES, SIDES, Position, neighbours
from toolkit.gamedata._kinds import Kind, kind_of
from toolkit.gamedata._shapes import CUBE, shape_of
from toolkit.gamedata._states import BlockState

FLOWS_FROM = (*SIDES.values(), FACES["up"])  # the ways to where water comes from


def _matching(pattern: str) -> Callable[[str], bool]:
    compiled = re.compile(pattern, re.X)
    return functools.lru_cache(4096)(lambda state: bool(compiled.search(BlockState.parse(state).text)))


falls = _matching(
    r":((red_|suspicious_)?sand|(suspicious_)?gravel|\w+_concrete_powder|\w*anvil|dragon_egg)\b"
)
is_water = _matching(r":(water|bubble_column|kelp(_plant)?|\w*seagrass)\b | waterlogged=true")  # or is in it
is_lava = _matching(r":lava\b")
is_climbed = _matching(r":(water|bubble_column)\b | ladder | scaffolding | vine")
hurts = _matching(r":(lava|fire|soul_fire|powder_snow)\b")
gives_way = _matching(  # to a block that falls
    r""":((cave_|void_)?air|water|lava|bubble_column|(soul_)?fire|((short|tall)_)?(dry_|sea)?grass|(large_)?fern
    |(dead_)?bush|snow|vine|glow_lichen|leaf_litter|light|structure_void)\b"""
)
_is_dam = _matching(r"_(sign|banner|pressure_plate|portal)\b | :(sugar_cane|structure_void)\b")
_is_thin = _matching(r"_carpet\b | :(repeater|comparator|snow)\b")
_needs_support = _matching(
    r"_door|_bed|ladder|:(soul_)?lantern|carpet|repeater|comparator|candle|bell|:snow\["
)


@functools.lru_cache(4096)
def is_fluid(state: str) -> bool:
    return is_water(state) or is_lava(state)


def has_no_collision(state: str) -> bool:
    """Whether the game is known to let a player straight through it."""
    known = BlockState.parse(state).type
    return bool(known and not known.is_solid)


@functools.lru_cache(4096)
def is_cube(state: str) -> bool:
    block = BlockState.parse(state)
    if block.type:
        is_solid = block.type.is_solid
    else:  # the game's newer blocks are mostly plain ones, and of a mod's only the ground is
        is_plain = block.id.startswith("minecraft:") and not block.properties and kind_of(state) is Kind.BUILT
        is_solid = is_plain or kind_of(state) is Kind.NATURAL
    return is_solid and shape_of(state) == CUBE


@functools.lru_cache(4096)
def is_wall(state: str) -> bool:
    """Whether it bounds a room. Wild leaves do not."""
    name, kind = BlockState.parse(state).name, kind_of(state)
    is_thin = name == "snow" or name.endswith("carpet") or (name.endswith("_leaves") and kind is Kind.TREE)
    return kind >= Kind.TREE and not is_thin and not has_no_collision(state)


@functools.lru_cache(4096)
def is_passable(state: str) -> bool:
    """Whether it is no wall, or else a way through one."""
    name = BlockState.parse(state).name
    return not is_wall(state) or name.endswith(("door", "_gate", "ladder", "scaffolding"))


@functools.lru_cache(4096)
def is_fragile(state: str) -> bool:
    """Whether it may break when a block beside it goes."""
    return not state.endswith("air") and (has_no_collision(state) or _needs_support(state))


@functools.lru_cache(4096)
def washes_away(state: str) -> bool:
    """Whether water that reaches it takes its place. That is so for air too."""
    is_weak = has_no_collision(state) or bool(BlockState.parse(state).type and _is_thin(state))
    return is_weak and not (_is_dam(state) or is_fluid(state))


def holding_back(changes: Mapping[Position, str], state_at: Callable[[Position], str]) -> set[Position]:
    """Those of these new states that must be left out, so that no block falls and nothing is let in.

    A fluid that is one of the changes is meant to run.
    """
    made, ahead = dict(changes), list(changes)

    def sets_loose(x: int, y: int, z: int) -> bool:
        new, above, below = made[x, y, z], (x, y + 1, z), (x, y - 1, z)
        if falls(new):
            return gives_way(made.get(below) or state_at(below))
        if gives_way(new) and above not in made and falls(state_at(above)):
            return not gives_way(state_at((x, y, z)))
        if not washes_away(new):
            return False
        around = [at for at in neighbours((x, y, z), FLOWS_FROM) if at not in made]
        return any(is_fluid(state_at(at)) for at in around) and not washes_away(state_at((x, y, z)))

    while ahead:
        if (at := ahead.pop()) in made and sets_loose(*at):
            del made[at]
            ahead += neighbours(at, (*FLOWS_FROM, FACES["down"]))
    return changes.keys() - made.keys()
