"""Single blocks from the world's files."""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterable

from toolkit import ToolkitError
from toolkit._core.calls.call import RunningCall
from toolkit._features.edits.records import Place
from toolkit.worlds import Block, SavedWorld

_TOO_OLD = (
    "What the block at {} {} {} holds was saved by an older game, and could not be put back whole. "
    "Once a player has changed anything in its chunk, the game saves it anew."
)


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
