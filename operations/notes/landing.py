"""Where a player can be put down unharmed. Nothing here asks the game."""

from __future__ import annotations

import functools
import itertools
import math
import re
from typing import TYPE_CHECKING

from toolkit._minecraft.harm import HOSTILE
from toolkit.gamedata import UNKNOWN, Box, Position, traits

if TYPE_CHECKING:  # it imports numpy
    from toolkit.worlds import Dimension

MONSTER_REACH = 6
_THIN = re.compile(r"carpet\b|:(snow|ladder)\b")  # a player stands in its block
_TRAP = re.compile(r"portal|gateway|pressure_plate|:(tripwire|cobweb|wither_rose|sweet_berry_bush)\b")
_BAD_FLOOR = re.compile(r"campfire|door.*open=true|:(magma_block|cactus|pointed_dripstone|lava_cauldron)\b")
_WORSE = re.compile("creeper|warden|wither|ghast|tnt")  # than the mobs that are merely hostile


class Ground:
    def __init__(self, land: Dimension) -> None:
        self._land = land
        self._chunk = functools.cache(land.chunk)
        self._entities = functools.cache(land.entities)

    def state(self, x: int, y: int, z: int) -> str:
        return self._chunk(x >> 4, z >> 4).state(x, y, z)

    def top(self, x: int, z: int) -> Position:
        """Above the highest block of a column."""
        chunk = self._chunk(x >> 4, z >> 4)
        return x, chunk.min_y + len(chunk.ids), z

    def landing(self, at: Position) -> Position | None:
        """There, or straight below. Never to the side, which could be the other side of a wall."""
        x, y, z = at
        lowest = self._chunk(x >> 4, z >> 4).min_y
        while y > lowest and self.state(x, y, z).endswith("air") and _is_clear(self.state(x, y - 1, z)):
            y -= 1
        floor, feet, head = (self.state(x, y + up, z) for up in (-1, 0, 1))
        is_firm = floor != UNKNOWN and not traits.has_no_collision(floor) and not _BAD_FLOOR.search(floor)
        has_room = _is_clear(feet) and _is_clear(head) and not traits.is_water(head)
        around = Box(x, y, z, x, y + 1, z).grown(1).positions()
        if not (is_firm and has_room) or any(traits.hurts(self.state(*cell)) for cell in around):
            return None
        return None if self._has_monster((x, y, z)) else (x, y, z)

    def _has_monster(self, at: Position) -> bool:
        """On about the same level: one in the cave below is no danger."""
        chunks = Box(*at, *at).grown(MONSTER_REACH).chunks()
        for entity in itertools.chain.from_iterable(itertools.starmap(self._entities, chunks)):
            kind, place = str(entity.get("id")).removeprefix("minecraft:"), entity.get("Pos", ())
            is_near = len(place) == 3 and math.dist(place, at) <= MONSTER_REACH and abs(place[1] - at[1]) < 3
            if is_near and (HOSTILE.fullmatch(kind) or _WORSE.fullmatch(kind)):
                return True
        return False


def _is_clear(state: str) -> bool:
    """A door is not: from outside, a player can stand in its block."""
    is_open = traits.has_no_collision(state) or bool(_THIN.search(state))
    return is_open and not (traits.hurts(state) or _TRAP.search(state))
