"""Reads a saved Java world, 1.16 and later, also while the game is writing it.

Everything here blocks, and may be used from several threads. An operation hands its reading to
`Game.read_world`, which runs it off the event loop.
"""

from typing import TYPE_CHECKING

from toolkit._base.lazy import lazy_exports
from toolkit.gamedata import AIR
from toolkit.worlds import _nbt as nbt

if TYPE_CHECKING:
    from toolkit.worlds._chunk import Blocks, Chunk
    from toolkit.worlds._creatures import Creature
    from toolkit.worlds._difference import Block, Difference, Swap
    from toolkit.worlds._dimension import Dimension
    from toolkit.worlds._errors import WorldError
    from toolkit.worlds._places import Places
    from toolkit.worlds._survey import Use
    from toolkit.worlds._world import SavedWorld
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "_chunk": "Blocks Chunk",
            "_creatures": "Creature",
            "_difference": "Block Difference Swap",
            "_dimension": "Dimension",
            "_errors": "WorldError",
            "_places": "Places",
            "_survey": "Use",
            "_world": "SavedWorld",
        },
    )

__all__ = [
    "AIR",
    "Block",
    "Blocks",
    "Chunk",
    "Creature",
    "Difference",
    "Dimension",
    "Places",
    "SavedWorld",
    "Swap",
    "Use",
    "WorldError",
    "nbt",
]
