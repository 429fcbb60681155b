"""A change to the world, block by block."""

import functools
import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from attrs import field, frozen

from toolkit._minecraft.blocks import contents, hides_items, stacks_in
from toolkit.gamedata import AIR as AIR
from toolkit.gamedata import Box, Position
from toolkit.worlds._conversion import data_for_version, state_for_version
from toolkit.worlds._forms import Conversion

_MARKS = ("patterns", "Patterns", "profile", "SkullOwner", "Command", "CustomName")


class Block(NamedTuple):
    """A state, in which properties that are left out have their defaults, and a block entity's typed NBT."""

    state: str
    data: dict[str, Any] | None = None

    @property
    def stacks(self) -> list[dict[str, Any]]:
        """The NBT of each item that it holds."""
        return [stack for key, part in (self.data or {}).items() for stack in stacks_in(part, key)]

    @property
    def hides_items(self) -> bool:
        """Whether it is a mod's, and may hold more than `stacks` lists."""
        return hides_items(self.data or {})

    @property
    def may_hold_items(self) -> bool:
        """False only if nothing but the block itself is lost when it is replaced."""
        return bool(self.data and (self.stacks or "LootTable" in self.data or self.hides_items))

    def differs_inside(self, other: "Block") -> bool:
        """Whether it holds other items, words or marks. Timers and the like do not count."""
        mine, theirs = self.data or {}, other.data or {}
        return contents(mine) != contents(theirs) or any(mine.get(key) != theirs.get(key) for key in _MARKS)

    def for_version(self, saved: int, wanted: int, losses: Counter[str] | None = None) -> "Block":
        """As commands must give it to a game of another data version.

        `losses` counts what is left out. It is for a file whose stamp may be wrong, even if it is the game's.
        """
        if saved == wanted and losses is None:
            return self
        conversion = Conversion(saved, wanted, Counter() if losses is None else losses)
        return Block(
            state_for_version(self.state, saved, wanted),
            self.data and data_for_version(self.data, conversion),
        )


class Swap(NamedTuple):
    old: Block  # as the world's files have it
    new: Block


@frozen(eq=False)
class Difference:
    dimension: str
    swaps: Mapping[Position, Swap] = field(repr=False)

    @functools.cached_property
    def box(self) -> Box:
        """The smallest that holds every swap. There must be one."""
        return Box.around(self.swaps)

    @functools.cached_property
    def digest(self) -> str:
        """For an `Assessment`'s binding. It changes with the plan, the site, and what containers hold."""
        hashed = hashlib.sha256(self.dimension.encode())
        for position, (old, new) in sorted(self.swaps.items()):
            hashed.update(f"{position}{old.state} {new.state}".encode())
            if old.data or new.data:
                hashed.update(json.dumps([contents(old.data), new.data], sort_keys=True).encode())
        return hashed.hexdigest()
