"""The places that the game keeps for a player, or for the world."""

import contextlib
import re
from collections.abc import Mapping
from typing import Any

from toolkit._minecraft.places import OVERWORLD
from toolkit.gamedata import Position

BED = re.compile(r"_bed\[|:respawn_anchor")
Spot = tuple[str, Position]  # in that dimension


def spot_in(nbt: Mapping[str, Any], key: str) -> Spot | None:
    """A player's `respawn` or `LastDeathLocation`, or the level's `spawn`, in any version's form."""
    with contextlib.suppress(LookupError, TypeError, ValueError, AttributeError):
        if key in nbt or key == "LastDeathLocation":
            dimension, numbers = nbt[key].get("dimension"), nbt[key]["pos"]
        else:
            dimension, numbers = nbt.get("SpawnDimension"), [nbt[f"Spawn{axis}"] for axis in "XYZ"]
        x, y, z = map(int, numbers)
        return str(dimension or OVERWORLD), (x, y, z)
    return None
