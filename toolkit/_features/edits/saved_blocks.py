"""Single blocks from the world's files, and whether one is a block that an edit placed."""

import functools
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable

from toolkit import ToolkitError
from toolkit._core.calls.call import RunningCall
from toolkit._features.edits.records import Place
from toolkit._minecraft.blocks import contents, is_still
from toolkit.gamedata import traits
from toolkit.worlds import Block, SavedWorld

_TOO_OLD = (
    "What the block at {} {} {} holds was saved by an older game, and could not be put back whole. "
    "Once a player has changed anything in its chunk, the game saves it anew."
)
# Each stands between two commands of one swap, and no player can make it. So after a crash it is surely ours.
PLACEHOLDER = "minecraft:structure_void"
UNFILLED = "\N{SECTION SIGN}7Not yet filled"  # as a name, an anvil drops that sign
_SHOWS_AN_ITEM = re.compile(r"(has_book|has_record|_occupied)=true")

_FLOOD = re.compile(r"minecraft:(water\b|lava\[level=[1-9])")
_RUNNING = re.compile(r"minecraft:(water|lava)\[level=[1-9]")
_FALLEN = re.compile(r"minecraft:((red_)?sand|gravel)$")


async def read_blocks(call: RunningCall, places: Iterable[Place]) -> dict[Place, Block]:
    """As the files have them now."""
    reading = await call.unguarded_game.read_world(lambda world: blocks_at(world, places), max_age=math.inf)
    return reading.value


def chunk_of(place: Place) -> tuple[str, int, int]:
    return place[0], place[1][0] >> 4, place[1][2] >> 4


def blocks_at(
    world: SavedWorld, places: Iterable[Place], *, must_be_whole: bool = True
) -> dict[Place, Block]:
    """A place that the files do not have is left out."""
    blocks, version, losses = {}, world.data_version(), Counter[str]()
    for (dimension, x, z), here in itertools.groupby(sorted(places, key=chunk_of), chunk_of):
        try:
            chunk = world.dimension(dimension).chunk(x, z)
        except ToolkitError:  # a dimension that has never been saved
            continue
        for place in here:
            if chunk.min_y <= place[1][1] <= chunk.max_y:
                block, saved = chunk.block(*place[1]), chunk.data_version or version
                # The game upgrades only its own older blocks. A mod's data must go back in the mod's form.
                is_as_loaded = saved == version or not block.state.startswith("minecraft:")
                blocks[place] = block if is_as_loaded else block.for_version(saved, version, losses)
                if losses and must_be_whole:
                    raise ToolkitError("unsupported", _TOO_OLD.format(*place[1]))
    return blocks


class States:
    """The state at any place, for a reader that does not know ahead which it will need."""

    def __init__(self, world: SavedWorld) -> None:
        self._chunk = functools.lru_cache(300)(lambda name, x, z: world.dimension(name).chunk(x, z))

    def at(self, place: Place) -> str:
        return self._chunk(*chunk_of(place)).state(*place[1])


def is_like(block: Block | None, placed: Block) -> bool:
    """Whether nobody has changed it since it was `placed`."""
    if not (block and is_still(block.state, placed.state)):
        return False
    return not (block.data or placed.data) or (
        contents(block.data) == contents(placed.data) and is_half_swapped(block) == is_half_swapped(placed)
    )


def is_half_swapped(block: Block | None) -> bool:
    """Whether the old block has gone, and the new one has not wholly come."""
    if not block:
        return False
    # A lectern, a bookshelf or a jukebox that a player empties no longer shows its item.
    is_unfilled = bool(is_marked(block) or _SHOWS_AN_ITEM.search(block.state)) and not contents(block.data)
    return is_unfilled or block.state == PLACEHOLDER


def is_marked(block: Block | None) -> bool:
    """Whether it never got its own items, whatever a player or a hopper has put into it."""
    data = block and block.data
    return bool(data and UNFILLED[2:] in str([data.get("CustomName"), data.get("components")]))


def may_be_looted(block: Block | None, container: Block) -> bool:
    """Whether a player who broke or emptied that container would have left this."""
    if not (block and container.may_hold_items) or is_like(block, container) or is_half_swapped(block):
        return False
    return traits.gives_way(block.state) or is_still(block.state, container.state)


def is_running(state: str) -> bool:
    return bool(_RUNNING.match(state))


def has_flowed_in(block: Block, placed: Block) -> bool:
    return traits.washes_away(placed.state) and bool(_FLOOD.match(block.state))


def has_fallen_in(block: Block, placed: Block) -> bool:
    return traits.gives_way(placed.state) and bool(_FALLEN.match(block.state))


def has_dropped(block: Block, placed: Block) -> bool:
    """As a torch does when its wall goes."""
    return block.state.endswith(":air") and traits.is_fragile(placed.state) and not placed.may_hold_items


def likeness(block: Block | None, placed: Block) -> int:
    """2 if it is just as it was placed, 1 if it may well have come of that, and else 0."""
    if not block or (
        is_running(block.state) and traits.is_fluid(placed.state) and not is_running(placed.state)
    ):
        return 0
    if is_like(block, placed):
        return 2
    return is_still(block.state, placed.state) or has_flowed_in(block, placed)
