"""The light that the game saved with a chunk. It is read only when asked for, and is not cached."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolkit.worlds._errors import expecting


class Light(NamedTuple):
    """Levels from 0 to 15, by y, z and x."""

    block: NDArray[np.uint8]
    sky: NDArray[np.uint8]


def light_of(nbt: dict[str, Any], low: int, high: int) -> Light | None:
    """From the height `low` up to `high`. None if the game would work it out again on loading the chunk."""
    with expecting("a chunk's light"):
        level = nbt.get("Level", nbt)
        if not (level.get("isLightOn") or "starlight.light_version" in level):  # Paper saves the first as 0
            return None
        sections = {int(each["Y"]): each for each in level.get("sections") or level["Sections"]}
        stored = (
            y for y, each in sections.items() if "SkyLight" in each or each.get("starlight.skylight_state")
        )
        top = max(stored, default=None)  # a dimension with no sky has none
        block, sky = [], []
        for y in range(low >> 4, (high >> 4) + 1):
            section = sections.get(y, {})
            block.append(_levels(section.get("BlockLight"), 0))
            sky.append(_levels(section.get("SkyLight"), 15 if top is not None and y > top else 0))
        wanted = slice(low % 16, low % 16 + high - low + 1)
        return Light(np.concatenate(block)[wanted], np.concatenate(sky)[wanted])


def _levels(packed: Any, otherwise: int) -> NDArray[np.uint8]:
    if packed is None:
        return np.full((16, 16, 16), otherwise, np.uint8)
    pairs = np.array(packed, np.int8).view(np.uint8)
    return np.stack([pairs & 15, pairs >> 4], axis=1).reshape(16, 16, 16)
