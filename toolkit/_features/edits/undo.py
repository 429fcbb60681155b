"""Undoes an edit, or finishes one that was cut short. Either leaves whatever a player has changed."""

import contextlib
import functools
import math
from collections.abc import Mapping

import trio

from toolkit import ToolkitError
from toolkit._core.calls.call import RunningCall
from toolkit._features.edits.editor import Editor, Share, is_charged
from toolkit._features.edits.occupants import Occupants
from toolkit._features.edits.records import Edit, Fate, Place, Records, as_differences, latest_swaps
from toolkit._features.edits.restoration import (
    Plans,
    Restoring,
    Scene,
    Traces,
    at_once,
    held_back,
    replay,
    standing,
)
from toolkit._features.edits.results import Finished, Kept, Undone
from toolkit._features.edits.saved_blocks import States, blocks_at, has_flowed_in, is_half_swapped, is_like
from toolkit._features.edits.sender import dialect_of
from toolkit._minecraft.players import listed_players
from toolkit.gamedata import BlockState
from toolkit.worlds import Block, Difference, SavedWorld, Swap

MAX_KEPT_SHOWN = 5


async def traces_of(records: Records, edit: Edit) -> Traces:
    """What an undo of this edit would take back."""
    return standing(await _replayed(records, edit), edit)


async def _replayed(records: Records, edit: Edit) -> Traces:
    members = {member.id: member for member in records.family(edit)}
    parts = records.parts(*members)
    return await trio.to_thread.run_sync(
        lambda: replay(members, parts, is_undo=edit.is_undo), abandon_on_cancel=True
    )


async def take_back(editor: Editor, call: RunningCall, edit: Edit, resumes: Edit | None = None) -> Undone:
    records = editor.records
    await editor.recovery.catch_up()
    with contextlib.ExitStack() as busy:
        waiting = records.waiting_near(edit)
        for each in (edit, *waiting):
            busy.enter_context(editor.working_on(each.family))
        last = records.last(edit)
        is_undone = last.is_undo != edit.is_undo
        may_wait = last.is_whole and last.id != last.family and not is_undone  # with all of its blocks kept
        if not (resumes or may_wait or await traces_of(records, edit)):
            if is_undone:
                records.end(last.id, is_whole=True)  # a crash may have come after its last block
            note = "This edit has already been undone." if is_undone else "No block of this edit was set."
            return Undone(0, 0, note=note)
        plans, now = await _planned(editor, call, edit, waiting)
        differences = await trio.to_thread.run_sync(at_once, plans)
        for difference in differences:
            await editor.check(call, difference, is_charged=is_charged(edit))
        own = _summed(plans, edit)
        if not (own.swaps or resumes) and is_undone:
            resumes = last  # a second try that finds nothing to do is no new edit
        shares: list[Share] = []
        for each, restoring in plans if len(plans) > 1 else ():
            whose = None if each is edit else records.last(each)
            shares += ((whose, difference) for difference in as_differences(restoring.swaps.items()))
            if whose:
                left = _summed(plans, each)
                records.set_kept(whose.id, len(left.kept) + len(left.swaps))
        made = await editor.make(
            call, differences, f"undo of {edit.id}", edit, resumes, shares, len(own.kept)
        )
    unsent = own.swaps.keys() - {(each.dimension, at) for each in differences for at in each.swaps}
    restored, kept = made.changed + len(unsent), len(own.kept) + made.missed
    shown = [_kept(place, now.get(place), why) for place, why in sorted(own.kept.items())[:MAX_KEPT_SHOWN]]
    return Undone(restored, kept, shown or None, made.edit, made.error, made.flush_millis)


def _summed(plans: Plans, edit: Edit) -> Restoring:
    """An edit has another turn whenever the others have uncovered more of it."""
    turns = [restoring for each, restoring in plans if each is edit]
    return Restoring({place: swap for each in turns for place, swap in each.swaps.items()}, turns[-1].kept)


async def _planned(
    editor: Editor, call: RunningCall, edit: Edit, waiting: list[Edit]
) -> tuple[Plans, Mapping[Place, Block]]:
    """With the blocks as they were found."""
    records, undone = editor.records, [edit, *waiting]
    near = {each.family: each for each in (*records.near(undone), *undone)}
    families = {family: await _replayed(records, each) for family, each in near.items()}
    with_clones = {each.family for each in undone if records.get(each.family).has_clone}
    dialect = await dialect_of(call, asks_game=False)
    online = [str(each.uuid) for each in listed_players(await call.unguarded_game.state())]
    builds_again = edit.is_undo and not (call.is_owner or records.get(edit.family).is_raw)

    def plan(world: SavedWorld) -> tuple[Plans, Mapping[Place, Block]]:
        now = blocks_at(world, {place for each in undone for place in standing(families[each.family], each)})
        occupants = functools.cache(lambda name: Occupants(world, name, online, minds_homes=builds_again))
        return Scene(now, States(world), families, with_clones, dialect, occupants).plan(edit, waiting), now

    plans, now = (await call.unguarded_game.read_world(plan, max_age=0)).value
    # A command's filter guards a plain block. Only fresh files can tell a player's work from a late save.
    if await trio.to_thread.run_sync(_is_in_doubt, standing(families[edit.family], edit), plans, now):
        await editor.recovery.flush_for(call)
        plans, now = (await call.unguarded_game.read_world(plan, max_age=math.inf)).value
    return plans, now


def _is_in_doubt(traces: Traces, plans: Plans, now: Mapping[Place, Block]) -> bool:
    return len(plans) > 1 or not all(
        (block := now.get(place)) and block.data is None and any(is_like(block, new) for new in trace.new)
        for place, trace in traces.items()
    )


def _kept(place: Place, block: Block | None, why: str) -> Kept:
    return Kept(why, list(place[1]), BlockState.parse(block.state).id if block else None)


async def finish(editor: Editor, call: RunningCall, number: int) -> Finished:
    records = editor.records
    await editor.recovery.catch_up()
    edit = records.get(number)
    for is_so, why in (
        (edit.is_whole, "was not cut short"),
        (edit.is_raw, "can only be undone"),
        (records.last(edit).id != edit.id, "has been undone"),
    ):
        if is_so:
            raise ToolkitError("bad_request", f"Edit {edit.id} {why}.")
    if edit.id != edit.family:  # what an undo has left to do depends on all that its family has done since
        undone = next(each for each in records.family(edit) if each.is_undo != edit.is_undo)
        rest = await take_back(editor, call, undone, resumes=edit)
        return Finished(edit.id, rest.restored, rest.kept, rest.kept_at, rest.error, rest.flush_millis)
    with editor.working_on(edit.family):
        stored, fates = records.parts(edit.id), (Fate.NOT_SENT, Fate.UNSURE, Fate.HALF)
        left = await trio.to_thread.run_sync(
            lambda: latest_swaps((each.unpacked() for each in stored), *fates)
        )
        now = await editor.recovery.read_exactly(call, left)

        def sort_out(world: SavedWorld) -> tuple[list[Difference], int]:
            others = {place: swap for place, swap in left.items() if not is_like(now.get(place), swap.new)}
            swaps = {
                at: Swap(block, new)
                for at, (old, new) in others.items()
                if (block := now.get(at))
                and (is_like(block, old) or is_half_swapped(block) or has_flowed_in(block, old))
            }
            for place in held_back({at: new.state for at, (_, new) in swaps.items()}, States(world).at):
                del swaps[place]
            return as_differences(swaps.items()), len(others) - len(swaps)

        differences, kept = (await call.unguarded_game.read_world(sort_out, max_age=math.inf)).value
        for difference in differences:
            await editor.check(call, difference)
        made = await editor.make(call, differences, edit.label, resumes=edit)
    return Finished(edit.id, made.changed, kept + made.missed, None, made.error, made.flush_millis)
