"""What each family of edits has left at each place, what an undo puts back, and why it keeps the rest."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from attrs import Factory, evolve, frozen

from toolkit._features.edits.commands import Dialect, can_carry
from toolkit._features.edits.occupants import Occupants
from toolkit._features.edits.records import Edit, Fate, Place, Stored, as_differences
from toolkit._features.edits.saved_blocks import (
    States,
    has_dropped,
    has_fallen_in,
    has_flowed_in,
    is_half_swapped,
    is_like,
    is_running,
)
from toolkit._minecraft.blocks import is_still
from toolkit.gamedata import AIR, Position, neighbours, traits
from toolkit.worlds import Block, Difference, Swap

_COVERED = "a later edit stands here"
_CHANGED = "changed since"
_REFILLED = "its contents have changed"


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


@frozen
class Restoring:
    swaps: dict[Place, Swap]
    kept: dict[Place, str]  # with the reason

    def keep(self, reasons: Mapping[Place, str]) -> None:
        for place in self.swaps.keys() & reasons.keys():
            self.kept[place] = reasons[place]
            del self.swaps[place]


Plans = list[tuple[Edit, Restoring]]


@frozen
class Scene:
    """The world and the families of edits in one area. A copy is changed as an undo is tried out."""

    blocks: dict[Place, Block]  # wherever an edit that may be undone has a trace
    states: States
    families: dict[int, Traces]
    with_clones: set[int]  # the families that have copied or moved blocks
    dialect: Dialect
    occupants: Callable[[str], Occupants]  # by dimension
    held: Mapping[Place, str] = Factory(dict)  # what must stay, with the reason

    def plan(self, edit: Edit, waiting: Sequence[Edit]) -> Plans:
        """The undo of `edit`, and then of whatever it uncovers of those that were undone before."""
        held: dict[Place, str] = {}
        while True:
            families = {family: dict(traces) for family, traces in self.families.items()}
            trial = evolve(self, blocks=dict(self.blocks), families=families, held=held)
            plans = trial._undo_all(edit, waiting)
            changes = {place: trial.blocks[place].state for _, each in plans for place in each.swaps}
            more = dict.fromkeys(self._occupied(plans), "a player has put it to use")
            if not (more or self.dialect.is_strict):
                loose = held_back(changes, self._state) | trial._leaking(changes)
                more = dict.fromkeys(loose, "water or sand would move")
            if not more:
                return plans
            held |= more

    def _occupied(self, plans: Plans) -> Iterator[Place]:
        changed = [at for _, each in plans for at, why in each.kept.items() if why in (_CHANGED, _REFILLED)]
        for difference in at_once(plans):
            here = (at for dimension, at in changed if dimension == difference.dimension)
            spared = self.occupants(difference.dimension).spared(difference.swaps, here)
            yield from ((difference.dimension, at) for at in spared)

    def _undo_all(self, edit: Edit, waiting: Sequence[Edit]) -> Plans:
        plans, count = [(edit, self._undo(edit))], 0
        while waiting and count != (count := len(plans)):
            for each in (*waiting, edit):
                # A redo builds, and nobody has asked for it again. It gets only the cells that change anyway.
                is_waiting_redo = each.is_undo and each is not edit
                only = {place for _, done in plans for place in done.swaps} if is_waiting_redo else None
                if (restoring := self._undo(each, only)).swaps:
                    plans.append((each, restoring))
        return plans

    def _undo(self, edit: Edit, only: set[Place] | None = None) -> Restoring:
        traces = standing(self.families[edit.family], edit)
        later = self._later(edit, traces)
        restoring = self._sorted_out(edit, traces, later)
        if only is not None:
            restoring.keep(dict.fromkeys(restoring.swaps.keys() - only, _COVERED))
        restoring.keep(self.held)
        self._lift_what_fell(traces, later, restoring, edit.is_raw)
        restoring.keep(self.held)
        turn, undone = max(self._turns(), default=0) + 1, evolve(edit, is_undo=not edit.is_undo)
        for place, (now, old) in restoring.swaps.items():
            self.blocks[place] = old
            self.families[edit.family][place] = Trace(undone, turn, now, (old,))
        return restoring

    def _turns(self) -> Iterator[int]:
        return (trace.turn for traces in self.families.values() for trace in traces.values())

    def _sorted_out(self, edit: Edit, traces: Traces, later: Traces) -> Restoring:
        changed = {
            place
            for place, trace in traces.items()
            if not _is_ours(self.blocks.get(place), trace, later.get(place))
        }
        # Items that were cloned and then taken would come back a second time where they came from.
        are_items_gone = edit.family in self.with_clones and any(
            new.may_hold_items for place in changed for new in traces[place].new
        )
        swaps, kept = {}, {}
        for place, trace in traces.items():
            if not (block := self.blocks.get(place)):
                kept[place] = "its chunk cannot be read"
            elif place in later and _covers(later[place].edit, edit):
                kept[place] = _COVERED
            elif _is_back(block, trace):
                continue
            elif place in changed:
                is_same_block = any(is_still(block.state, each.state) for each in (*trace.new, trace.old))
                kept[place] = _REFILLED if is_same_block else _CHANGED
            elif are_items_gone and (trace.old.may_hold_items or block.may_hold_items):
                kept[place] = "items that this edit moved have changed"
            elif trace.old.data and not can_carry(trace.old, self.dialect):
                kept[place] = "the old block holds a text too long for this link"
            else:
                swaps[place] = Swap(block, trace.old)
        return Restoring(swaps, kept)

    def _later(self, edit: Edit, traces: Traces) -> Traces:
        """Where the block is the later work of another family. One that stands outranks an undo."""
        found = (
            (place, other)
            for family, others in self.families.items()
            if family != edit.family
            for place in others.keys() & traces.keys()
            if (other := others[place]).turn > traces[place].turn
            and _is_ours(self.blocks.get(place), other, None)
        )
        return dict(sorted(found, key=lambda each: (not each[1].edit.is_undo, each[1].turn)))

    def _lift_what_fell(self, traces: Traces, later: Traces, restoring: Restoring, is_raw: bool) -> None:
        """Sand goes back on top of the hole that it fell into. With no room there, it was put in by hand."""
        swaps, kept = restoring.swaps, restoring.kept
        fallen = sorted(
            (place[0], place[1][::2], place[1][1])
            for place, trace in traces.items()
            if (place in swaps or (is_raw and place not in kept))  # only a raw command digs under sand
            and place not in later
            and has_fallen_in(self.blocks[place], trace.new[-1])
        )
        for (dimension, (x, z)), cells in itertools.groupby(fallen, key=lambda cell: cell[:2]):
            hole = [(dimension, (x, y, z)) for *_, y in cells]
            column = ((dimension, (x, y, z)) for y in itertools.count(hole[-1][1][1] + 1))
            above = itertools.dropwhile(lambda place: place in traces and place not in kept, column)
            pile, lifted = [self.blocks[place].state for place in hole], {}
            for place in above:
                state = self._state(place)
                if not pile or place in traces or not (state == AIR or traits.falls(state)):
                    break
                pile += [state] * traits.falls(state)
                lifted[place] = Swap(Block(state), Block(pile.pop(0)))
            if pile:
                kept.update({place: _CHANGED for place in hole if swaps.pop(place, None)})
            else:
                swaps |= {place: swap for place, swap in lifted.items() if swap.old != swap.new}

    def _leaking(self, changes: Mapping[Place, str]) -> set[Place]:
        """The water that would come back beside a hole which another edit has made since."""
        holes = {
            place
            for traces in self.families.values()
            for place, trace in traces.items()
            if not (trace.edit.is_undo or traits.washes_away(trace.old.state))
            and traits.washes_away(self._state(place))
        }
        ahead, leaking = list(holes), set()
        while ahead:
            dimension, hole = ahead.pop()
            for at in neighbours(hole, traits.FLOWS_FROM):
                if traits.is_fluid(changes.get(place := (dimension, at), AIR)) and place not in leaking:
                    leaking.add(place)
                    ahead.append(place)
        return leaking

    def _state(self, place: Place) -> str:
        return self.blocks[place].state if place in self.blocks else self.states.at(place)


def at_once(plans: Plans) -> list[Difference]:
    """Each place goes straight to its last block."""
    net: dict[Place, Swap] = {}
    for _, restoring in plans:
        for place, swap in restoring.swaps.items():
            net[place] = Swap(net.get(place, swap).old, swap.new)
    return as_differences((place, swap) for place, swap in net.items() if swap.old != swap.new)


def held_back(changes: Mapping[Place, str], state_at: Callable[[Place], str]) -> set[Place]:
    """Those of these new states that would set water or sand loose."""
    held = set()
    for dimension in {dimension for dimension, _ in changes}:

        def still(position: Position, dimension: str = dimension) -> str:
            state = state_at((dimension, position))
            return AIR if is_running(state) else state  # it may be our own water

        here = {at: state for (where, at), state in changes.items() if where == dimension}
        held |= {(dimension, at) for at in traits.holding_back(here, still)}
    return held


def _covers(later: Edit, edit: Edit) -> bool:
    """Edits that are made again lie as they first did."""
    is_older_redo = later.id != later.family and later.family < edit.family
    return not later.is_undo and not (edit.is_undo and is_older_redo)


def _is_ours(block: Block | None, trace: Trace, later: Trace | None) -> bool:
    """Whether it is what the edit placed, or what the game or another undo has made of that."""
    if not block:
        return False
    if any(is_like(block, new) for new in trace.new):
        return True
    if later:  # a redo builds over what another undo has put back
        return later.edit.is_undo and trace.edit.is_undo and not block.may_hold_items
    is_half = is_half_swapped(block) and bool(block.data or trace.old.data)
    return is_half or any(test(block, trace.new[-1]) for test in (has_flowed_in, has_fallen_in, has_dropped))


def _is_back(block: Block, trace: Trace) -> bool:
    old, new = trace.old, trace.new[-1]
    if old.data != new.data and is_like(new, old):  # the edit changed only its name, its lock or the like
        return block == old
    return block.state == old.state and is_like(block, old)
