"""The game upgrades old files, but not what a command gives it."""

from collections import Counter

from attrs import evolve

from toolkit.worlds import AIR, Block

from .model import Schematic, merged

_OLDEST = 1952  # 1.14, for a file that does not say


def for_version(schematic: Schematic, data_version: int) -> tuple[Schematic, list[str]]:
    """The schematic as commands must give it to a game of that version, and notes on what was lost."""
    saved, losses = schematic.data_version or _OLDEST, Counter[str]()
    states = [Block(state).for_version(saved, data_version).state for state in schematic.palette]
    palette, blocks = merged(states, schematic.blocks)
    held = {
        cell: Block(AIR, data).for_version(saved, data_version, losses).data or {}
        for cell, data in schematic.block_entities.items()
    }
    notes = [f"{loss} ({count:,} in all)." for loss, count in losses.items()]
    if saved > data_version:
        notes.append("It is from a newer game, so the server may not know all its blocks, items and text.")
    return evolve(
        schematic, palette=palette, blocks=blocks, block_entities=held, data_version=data_version
    ), notes
