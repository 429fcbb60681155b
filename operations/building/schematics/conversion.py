"""The game upgrades old files, but not what a command gives it."""

import re
from typing import Any

from attrs import evolve

from toolkit._minecraft.blocks import LONGEST_COMMAND
from toolkit.formats import snbt
from toolkit.gamedata import AIR, SIDES, BlockState, versions
from toolkit.worlds import Block

from ..connections import JOINING
from .model import Schematic

_UNSTAMPED = versions.V1_16_5  # most of a conversion goes by what it finds, so the guess matters little
_ROUND_A_TEXT = 250  # bytes
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def for_version(schematic: Schematic, data_version: int, command_bytes: int | None = None) -> Schematic:
    """The schematic as commands, of at most that length, must give it to a game of that version."""
    saved, losses = schematic.data_version or _UNSTAMPED, schematic.losses.copy()
    longest = (command_bytes or LONGEST_COMMAND) - _ROUND_A_TEXT

    def sendable(value: Any) -> Any:
        """An undo compares a block with what was planned, so the plan must be what arrives."""
        if isinstance(value, str):
            if data_version < versions.V1_21_5:
                value, breaks = _CONTROL.subn(" ", value)
                losses["Line breaks, as in books, become spaces on this server"] += breaks
            if 6 * len(value) > longest and len(snbt.dumps(value, "quoted").encode()) > longest:
                losses["Texts too long for one command, such as full pages of a book, are left out"] += 1
                return None
        elif value and type(value) is list:
            return [part for part in map(sendable, value) if part is not None] or None
        elif value and isinstance(value, dict):
            return {key: part for key in value if (part := sendable(value[key])) is not None} or None
        return value

    palette = [Block(state).for_version(saved, data_version, losses).state for state in schematic.palette]
    held = {
        cell: sendable(Block(AIR, data).for_version(saved, data_version, losses).data)
        for cell, data in schematic.block_entities.items()
    }
    if saved > data_version:
        stacks = sum(len(Block(AIR, data).stacks) for data in held.values())
        losses["Items come from a newer game, and the server drops any that it does not know"] += stacks
    return evolve(
        schematic,
        palette=palette if schematic.has_joins else list(map(_unjoined, palette)),
        block_entities=held,
        data_version=data_version,
        losses=+losses,
    )


def _unjoined(state: str) -> str:
    """A plan works out what is left open."""
    block = BlockState.parse(state)
    return block.without(*SIDES, "shape", "up").text if block.name.endswith(JOINING) else state
