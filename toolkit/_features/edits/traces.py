"""What a family of edits has left at each place."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from toolkit._features.edits.likeness import is_half_swapped
from toolkit._features.edits.records import Edit, Fate, Place, Stored
from toolkit.worlds import AIR, Block


class Trace(NamedTuple):
    """What the last edit of a family that touched a place did there."""

    edit: Edit
    turn: int  # it grows with time, across all families
    old: Block
    new: tuple[Block, ...]  # more than one, if the fate of a raw command is unsure


Traces = dict[Place, Trace]


def replay(members: Mapping[int, Edit], parts: Iterable[Stored], *, is_undo: bool) -> Traces:
    """A swap that is half made has taken the old block and not put back the new, so both sides own it.

    `is_undo` names the side that is asking.
    """
    traces: Traces = {}
    for stored in (each for each in parts if not each.is_carrier):
        member, part = members[stored.edit], stored.unpacked()
        is_ours = member.is_undo == is_undo
        for (position, (old, new)), fate in zip(part.swaps, part.fates, strict=True):
            place = part.dimension, position
            if fate in (Fate.DONE, Fate.UNSURE) or (fate == Fate.HALF and is_ours):
                traces[place] = _after(traces.get(place), Trace(member, stored.number, old, (new,)), fate)
            if fate == Fate.HALF and (trace := traces.get(place)) and trace.old.may_hold_items:
                # A player may break what is left.
                traces[place] = trace._replace(new=(Block(AIR), *trace.new))
    return traces


def _after(last: Trace | None, step: Trace, fate: int) -> Trace:
    is_same_side = last and last.edit.is_undo == step.edit.is_undo
    if last and is_same_side and (last.edit.id == step.edit.id or is_half_swapped(step.old)):
        return step._replace(old=last.old, new=step.new if fate == Fate.DONE else last.new + step.new)
    return step


def standing(traces: Traces, edit: Edit) -> Traces:
    """Where the work of that edit, or of another try at it, stands. An old block thus comes back once."""
    return {place: trace for place, trace in traces.items() if trace.edit.is_undo == edit.is_undo}
