"""Between schematic files and blocks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from toolkit import ToolkitError
from toolkit.worlds import Block, Dimension

from . import folder, schematics
from .steps import Placed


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
    blocks = dimension.blocks(box)
    for (x, z), why in blocks.unknown.items():
        raise ToolkitError("bad_request", f"The chunk at x {x * 16}, z {z * 16} is not known. {why}")
    used, ids = np.unique(blocks.ids, return_inverse=True)
    left, bottom, back = blocks.origin
    entities = {
        (x - left, y - bottom, z - back): {
            key: value for key, value in data.items() if key not in ("x", "y", "z", "keepPacked")
        }
        for (x, y, z), data in blocks.block_entities.items()
    }
    palette, version = (
        [blocks.palette[index] for index in used],
        dimension.chunk(left >> 4, back >> 4).data_version,
    )
    return schematics.write(
        schematics.Schematic(
            palette, ids.astype(np.int32).reshape(blocks.ids.shape).transpose(2, 0, 1), entities, version, 0
        )
    )
