"""Between schematic files and blocks."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from toolkit import ToolkitError
from toolkit.worlds import AIR, Block, Dimension

from . import folder, schematics
from .steps import Placed

_OF_THE_PLACE = ("x", "y", "z", "keepPacked")


def load(directory: Path, version: int, notes: list[str], name: str) -> tuple[int, Placed]:
    schematic, lost = schematics.for_version(schematics.read(folder.read(directory, name)), version)
    if schematic.entities:
        lost = [*lost, f"Its {schematic.entities:,} entities, such as item frames, are not placed."]
    notes += (f"{name}: {note}" for note in lost)

    def blocks() -> Placed:
        plain, given = [Block(state) for state in schematic.palette], schematic.blocks >= 0
        for (x, y, z), index in zip(
            np.argwhere(given).tolist(), schematic.blocks[given].tolist(), strict=True
        ):
            data = schematic.block_entities.get((x, y, z))
            yield (x, y, z), Block(plain[index].state, data) if data else plain[index]

    return int((schematic.blocks >= 0).sum()), blocks()


def exported(dimension: Dimension, box: Sequence[int]) -> bytes:
    """A file has one data version, though each chunk has its own."""
    blocks = dimension.blocks(box)
    for (x, z), why in blocks.unknown.items():
        raise ToolkitError("bad_request", f"The chunk at x {x * 16}, z {z * 16} is not known. {why}")
    used, ids = np.unique(blocks.ids, return_inverse=True)
    left, bottom, back = blocks.origin
    _, depth, width = blocks.ids.shape
    chunks = itertools.product(_chunks_of(left, width), _chunks_of(back, depth))
    saved = {at: dimension.chunk(*at).data_version or 0 for at in chunks}
    oldest, newest = min(saved.values()), max(saved.values())
    entities = {}
    for (x, y, z), data in blocks.block_entities.items():
        held = Block(AIR, data).for_version(saved[x >> 4, z >> 4], newest).data or {}
        entities[x - left, y - bottom, z - back] = {
            key: held[key] for key in held if key not in _OF_THE_PLACE
        }
    palette = [Block(blocks.palette[index]).for_version(oldest, newest).state for index in used]
    cells = ids.astype(np.int32).reshape(blocks.ids.shape).transpose(2, 0, 1)
    return schematics.write(schematics.Schematic(palette, cells, entities, newest, 0))


def _chunks_of(start: int, length: int) -> range:
    return range(start >> 4, ((start + length - 1) >> 4) + 1)
