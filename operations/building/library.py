"""The schematics that a build names, as this server can take them."""

from __future__ import annotations

import contextlib
import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import trio
from attrs import Factory, define, evolve

from toolkit import Call, ToolkitError
from toolkit._base.printable import clipped
from toolkit.gamedata import BlockState, Box

from . import folder, states
from .probe_states import refusals
from .steps import MAX_CELLS, Step

if TYPE_CHECKING:  # it imports numpy
    from .schematics import Schematic

MOST_NOTES, MOST_NAMES, MOST_PARTS = 12, 5, 12


@define
class Library:
    files: dict[str, Schematic]
    most_in_a_part: int
    # Pasting fills these in. They outlast an error, which needs them.
    extent: Box | None = None  # what the steps look at, though less of it may change
    parts: list[list[int]] = Factory(list)  # of a lone schematic

    @property
    def notes(self) -> list[str]:
        notes: list[str] = []
        for name, schematic in self.files.items():
            shown = dict(schematic.losses.most_common(MOST_NOTES))
            if rest := schematic.losses.total() - sum(shown.values()):
                shown["Other things cannot be converted, and are left out"] = rest
            notes += (f"{name}: {loss} ({count:,} in all)." for loss, count in shown.items())
        return notes

    @contextlib.contextmanager
    def advising(self) -> Iterator[None]:
        """Whichever limit a build passes, the error says how to cut it."""
        try:
            yield
        except ToolkitError as error:
            if error.code != "too_large" or len(self.parts) < 2:
                raise
            listed = ", ".join(str(part).replace(" ", "") for part in self.parts[:MOST_PARTS])
            more = " Then ask for the whole again, to get the rest." * (len(self.parts) > MOST_PARTS)
            advice = f" Build it at the same place with one `part` in each call: {listed}.{more}"
            raise ToolkitError(error.code, error.message + advice, error.details) from None


async def open_library(call: Call, steps: Sequence[Step], version: int) -> Library:
    names = dict.fromkeys(step.name for step in steps if step.shape == "schematic" and step.name)
    read = functools.partial(_read, call.config.schematics, [*names], version, call.link.max_command_bytes)
    files = await trio.to_thread.run_sync(read) if names else {}
    for name, schematic in files.items():
        files[name] = await _as_the_server_has_it(call, schematic, version)
    return Library(files, min(call.config.policy.blocks_per_call or MAX_CELLS, MAX_CELLS))


def _read(directory: Path, names: list[str], version: int, command_bytes: int | None) -> dict[str, Schematic]:
    from . import schematics

    files, cells = {}, 0
    for name in names:
        schematic = schematics.read(folder.read(directory, name))
        files[name] = schematics.for_version(schematic, version, command_bytes)
        if (cells := cells + sum(piece.blocks.size for piece in schematic.pieces)) > schematics.MAX_CELLS:
            raise ToolkitError(
                "too_large", f"These files have more than {schematics.MAX_CELLS:,} blocks in all."
            )
    return files


async def _as_the_server_has_it(call: Call, schematic: Schematic, version: int) -> Schematic:
    """A state that it refuses loses what a mod added to it. If that is refused too, it is left out."""
    from .schematics import VOID

    refused = await refusals(call, map(states.brief, schematic.palette), version)
    if not (plain := {each: _plain(each) for each in schematic.palette if states.brief(each) in refused}):
        return schematic
    lacking = await refusals(call, map(states.brief, plain.values()), version)
    left_out, altered, palette = Counter[str](), Counter[str](), []
    for state, count in zip(schematic.palette, await trio.to_thread.run_sync(schematic.counts), strict=True):
        if state in plain:
            is_lacking = states.brief(plain[state]) in lacking
            (left_out if is_lacking else altered)[BlockState.parse(state).name] += count
            state = VOID if is_lacking else plain[state]
        palette.append(state)
    losses = Counter(
        {
            f"The server lacks some blocks, which are left out: {_names(left_out)}": left_out.total(),
            f"Blocks are placed without properties that the server lacks: {_names(altered)}": altered.total(),
        }
    )
    return evolve(schematic, palette=palette, losses=losses + schematic.losses)


def _plain(state: str) -> str:
    block = BlockState.parse(state)
    return block.without(*states.strange_properties(block)).whole.text


def _names(counts: Counter[str]) -> str:
    names = ", ".join(clipped(name, 48) for name, _ in counts.most_common(MOST_NAMES))
    return names + " and others" * (len(counts) > MOST_NAMES)
