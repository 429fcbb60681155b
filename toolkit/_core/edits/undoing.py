"""Undoes an edit, or finishes one that was cut short. Either leaves whatever a player has changed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import trio

from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json
from toolkit._core.edits.commands import PLACEHOLDER, Dialect, can_carry
from toolkit._core.edits.editor import Editor, is_charged, is_like
from toolkit._core.edits.records import Edit, Fate, Part, Position, Records
from toolkit._core.edits.work import Place, Work
from toolkit._minecraft.block_data import contents, is_still
from toolkit.worlds import Block, Difference, Swap

MAX_KEPT_SHOWN = 5


class Trace(NamedTuple):
    """What the last edit of a family that touched a place did there."""

    edit: Edit
    old: Block
    new: tuple[Block, ...]  # more than one, if the fate of a raw command is unsure


async def traces_of(records: Records, edit: Edit) -> dict[Place, Trace]:
    """The places where this edit's work stands. So an old block comes back once for each time it went."""
    stored = [(member, records.parts(member)) for member in records.family(edit)]

    def replay() -> dict[Place, Trace]:
        traces: dict[Place, Trace] = {}
        touched = set()
        for member, parts in stored:
            for part in (Part.unpacked(*packed) for _, *packed in parts):
                for (position, (old, new)), fate in zip(part.swaps, part.fates, strict=True):
                    if fate in (Fate.DONE, Fate.UNSURE):
                        place = part.dimension, position
                        traces[place] = _after(traces.get(place), Trace(member, old, (new,)), fate)
                        if member.id == edit.id:
                            touched.add(place)
        return {place: traces[place] for place in touched if traces[place].edit.is_undo == edit.is_undo}

    return await trio.to_thread.run_sync(replay, abandon_on_cancel=True)


def _after(last: Trace | None, step: Trace, fate: int) -> Trace:
    if last and last.edit.id == step.edit.id:
        return Trace(last.edit, last.old, step.new if fate == Fate.DONE else last.new + step.new)
    return step


def as_differences(swaps: Iterable[tuple[Place, Swap]]) -> list[Difference]:
    by_dimension: defaultdict[str, dict[Position, Swap]] = defaultdict(dict)
    for (dimension, position), swap in swaps:
        by_dimension[dimension][position] = swap
    return [Difference(*each) for each in by_dimension.items()]


async def undo(editor: Editor, work: Work, edit: Edit) -> Json:
    with editor.working_on(edit.family):
        traces = await traces_of(editor.records, edit) | await _unsure_undos(editor.records, edit)
        now = await work.read(traces, max_age=0) if traces else {}
        # A command's filter guards a plain block. Only fresh files can tell a player's work from a late save.
        if await trio.to_thread.run_sync(_is_in_doubt, traces, now):
            now = await work.read_exactly(traces)
        moves_items, dialect = editor.records.get(edit.family).has_clone, await work.dialect(asks_game=False)
        swaps, kept = await trio.to_thread.run_sync(_sorted_out, traces, now, moves_items, dialect)
        differences = as_differences(swaps.items())
        for difference in differences:
            await editor.check(work, difference, is_charged=is_charged(edit))
        made = await editor.make(work, differences, f"undo of {edit.id}", undoes=edit)
    result = {"restored": made.pop("changed"), "kept": len(kept) + made.pop("missed", 0)}
    editor.records.set_kept(edit, result["kept"])
    if kept:
        result["keptAt"] = [
            _kept(place, now.get(place), why) for place, why in sorted(kept.items())[:MAX_KEPT_SHOWN]
        ]
    return result | made | ({} if traces else {"note": "This edit has already been undone."})


async def _unsure_undos(records: Records, edit: Edit) -> dict[Place, Trace]:
    """Where an undo was cut short just as it was sent, the edit's work may still stand."""
    last = records.family(edit)[-1]
    if last.is_whole or last.is_undo == edit.is_undo:
        return {}
    swaps = await _swaps_with(records, last, Fate.UNSURE)
    return {place: Trace(edit, new, (old,)) for place, (old, new) in swaps.items()}


async def _swaps_with(records: Records, edit: Edit, *fates: Fate) -> dict[Place, Swap]:
    """Those whose latest fate is one of these."""
    stored = records.parts(edit)

    def choose() -> dict[Place, Swap]:
        latest = {
            (part.dimension, position): (swap, fate)
            for part in (Part.unpacked(*packed) for _, *packed in stored)
            for (position, swap), fate in zip(part.swaps, part.fates, strict=True)
        }
        return {place: swap for place, (swap, fate) in latest.items() if fate in fates}

    return await trio.to_thread.run_sync(choose, abandon_on_cancel=True)


def _is_untouched(block: Block | None, trace: Trace) -> bool:
    return any(is_like(block, new) for new in trace.new) or _is_half_swapped(block, trace.old)


def _is_half_swapped(block: Block | None, old: Block) -> bool:
    return bool(block and block.state == PLACEHOLDER and old.data is not None)


def _is_in_doubt(traces: Mapping[Place, Trace], now: Mapping[Place, Block]) -> bool:
    return any(
        not _is_untouched(now.get(at), trace) or now[at].data is not None for at, trace in traces.items()
    )


def _sorted_out(
    traces: Mapping[Place, Trace], now: Mapping[Place, Block], moves_items: bool, dialect: Dialect
) -> tuple[dict[Place, Swap], dict[Place, str]]:
    """What to put back, and why each of the others is kept."""
    changed = {place for place, trace in traces.items() if not _is_untouched(now.get(place), trace)}
    # Items that were cloned and then taken would come back a second time where they came from.
    are_items_gone = moves_items and any(new.stacks for place in changed for new in traces[place].new)
    swaps, kept = {}, {}
    for place, (_, old, new) in traces.items():
        if not (block := now.get(place)):
            kept[place] = "its chunk cannot be read"
        elif block.state == old.state and contents(block.data) == contents(old.data):
            continue
        elif place in changed:
            is_same_block = any(is_still(block.state, each.state) for each in new)
            kept[place] = "its contents have changed" if is_same_block else "changed since"
        elif are_items_gone and (old.stacks or block.stacks):
            kept[place] = "items that this edit moved have changed"
        elif old.data and not can_carry(old, dialect):
            kept[place] = "the old block holds a text too long for this link"
        else:
            swaps[place] = Swap(block, old)
    return swaps, kept


def _kept(place: Place, block: Block | None, why: str) -> Json:
    return {"at": list(place[1]), "block": block and block.state.partition("[")[0], "why": why}


async def finish(editor: Editor, work: Work, edit: Edit) -> Json:
    for is_so, why in (
        (edit.is_whole, "was not cut short"),
        (edit.is_raw, "can only be undone"),
        (editor.records.family(edit)[-1].id != edit.id, "has been undone"),
    ):
        if is_so:
            raise ToolkitError("bad_request", f"Edit {edit.id} {why}.")
    with editor.working_on(edit.family):
        left = await _swaps_with(editor.records, edit, Fate.NOT_SENT, Fate.UNSURE)
        now = await work.read_exactly(left)

        def sort_out() -> tuple[list[Difference], int]:
            others = {place: swap for place, swap in left.items() if not is_like(now.get(place), swap.new)}
            swaps = [
                (at, Swap(now[at], new))
                for at, (old, new) in others.items()
                if is_like(now.get(at), old) or _is_half_swapped(now.get(at), old)
            ]
            return as_differences(swaps), len(others) - len(swaps)

        differences, kept = await trio.to_thread.run_sync(sort_out)
        for difference in differences:
            await editor.check(work, difference)
        made = await editor.make(work, differences, edit.label, resumes=edit)
        editor.records.end(edit.id, 0, is_whole=True)
    return {"edit": edit.id, "kept": kept + made.pop("missed", 0)} | made
