"""What is true of every world: block states, their kinds and shapes, items, geometry and the game's versions.

A world holds a state as text, such as `minecraft:chest[facing=south]`. The functions here take that text.
"""

from toolkit.gamedata import _traits as traits
from toolkit.gamedata import _versions as versions
from toolkit.gamedata._geometry import FACES, SIDES, Box, Position, cells_along, neighbours, ray_enters
from toolkit.gamedata._items import Item, items_inside
from toolkit.gamedata._kinds import Kind, kind_of
from toolkit.gamedata._shapes import shape_of
from toolkit.gamedata._states import AIR, UNKNOWN, BlockState, block_types
from toolkit.gamedata._text import plain_text

__all__ = [
    "AIR",
    "FACES",
    "SIDES",
    "UNKNOWN",
    "BlockState",
    "Box",
    "Item",
    "Kind",
    "Position",
    "block_types",
    "cells_along",
    "items_inside",
    "kind_of",
    "neighbours",
    "plain_text",
    "ray_enters",
    "shape_of",
    "traits",
    "versions",
]
