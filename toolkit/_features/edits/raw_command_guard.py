"""What raw commands must pass: zones, the budget, and a record of the blocks that they replace."""

import contextlib
import functools
import math
import weakref
from collections import Counter
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from contextlib import AbstractAsyncContextManager

import trio

from toolkit._base.errors import ToolkitError, clipped
from toolkit._base.values import Json, to_json
from toolkit._core.calls.call import RunningCall
from toolkit._core.gate.batch import Submit
from toolkit._core.gate.gate import Change, Gate
from toolkit._core.policy.keys import CANNOT_UNDO, NO_UNDO, REMOVE_ITEMS, UNKNOWN_PLACE
from toolkit._features.edits.allowance import Tally
from toolkit._features.edits.editor import Editor
from toolkit._features.edits.locator import Locator, relay
from toolkit._features.edits.occupants import check_players, naming_only_the_seen
from toolkit._features.edits.prediction import (
    Capture,
    UnforeseeableError,
    Write,
    foresee,
    is_foreseeable,
    why_unrecorded,
)
from toolkit._features.edits.raw_edit import RawEdit
from toolkit._features.edits.receipts import RECEIPT_BYTES, needs_receipt
from toolkit._features.edits.records import Place, as_differences
from toolkit._features.edits.revisions import revisable
from toolkit._features.edits.sender import dialect_of
from toolkit._features.edits.zones import confirm_unknown_place
from toolkit._interfaces.game import Blueprint, Revisable
from toolkit._interfaces.link import Op, Request
from toolkit._interfaces.plugin import Role
from toolkit._minecraft import pinning
from toolkit._minecraft.blocks import count_of
from toolkit._minecraft.classifier import PREFIX
from toolkit._minecraft.places import OVERWORLD, Area, changed_areas
from toolkit._minecraft.players import Player, listed_players
from toolkit.worlds import Difference, SavedWorld, Swap

FEW_COMMANDS = 3  # operators are shown so many of a call's
READ_BACK_SECONDS = 10

_NO_PLACE = "The Toolkit cannot tell beforehand which blocks it changes."


class CommandGuard:
    def __init__(self, editor: Editor, gate: Gate, capture: Capture) -> None:
        self._editor = editor
        self._gate = gate
        self._capture = capture
        self._turns: weakref.WeakValueDictionary[str, trio.Lock] = weakref.WeakValueDictionary()

    async def doubts(
        self, call: RunningCall, commands: Iterable[str], given: Collection[str]
    ) -> dict[str, str]:
        """What the text of these changes shows, so that one ask can say it. Its caller wrote those `given`.

        It raises for one that reaches a protected zone.
        """
        zones, dimension = self._editor.zones, self._gate.dimension
        may_reach_a_zone, why, may_pin = False, "", True
        for count, command in enumerate(commands, 1):
            await _pause_at(count)
            sample = pinning.sample(command, dimension) if may_pin else None
            areas = changed_areas(sample or command, dimension)
            # Where a pinned command falls is known only when it is about to be sent.
            fixed = [area for area in areas if not (sample and area.is_placed)]
            may_reach_a_zone |= bool(zones.protected) and zones.check_areas(fixed)
            if not all(area.is_placed for area in areas):
                may_reach_a_zone = may_reach_a_zone or bool(await zones.claims.current())
            call.attached(Tally).counts_functions |= command in given and any(
                area.is_opaque for area in areas
            )
            if setting := [area for area in _counted(call, areas) if area.verb]:
                is_recorded = len(_recordable(sample or command, setting)) == len(setting)
                why = why or why_unrecorded(self._gate.link) or ("" if is_recorded else _NO_PLACE)
            may_pin = may_pin and not pinning.may_move_entities(command)
        return ({UNKNOWN_PLACE: ""} if may_reach_a_zone else {}) | (
            {NO_UNDO: f"{why} {CANNOT_UNDO}"} if why else {}
        )

    def check(self, change: Change) -> None:
        """At the gate, so that a zone also stops what was under way when it was added."""
        call, zones = change.call, self._editor.zones
        if zones.protected and not call.is_owner and zones.check_areas(change.areas):
            confirm_unknown_place(call)

    def sending(self, call: RunningCall, requests: list[Request]) -> AbstractAsyncContextManager[Submit]:
        """A read waits only behind its caller's own changes."""
        is_free = not any(request.changes for request in requests) and call.agent.name not in self._turns
        if is_free or call.is_owner:
            return contextlib.nullcontext(functools.partial(self._gate.submit, call))
        return self._guarded(call, requests)

    async def check_edit(
        self, call: RunningCall, difference: Difference, players: list[Player] | None
    ) -> bool:
        return await self._editor.check(call, difference, players=players)

    async def edit(
        self, call: RunningCall, difference: Difference, label: str, blueprint: Blueprint | None
    ) -> Json:
        async with naming_only_the_seen(call):
            made: Json = to_json(await self._editor.edit(call, difference, label, blueprint))
        return made

    async def revisable(self, call: RunningCall, edit: int) -> Revisable:
        return await revisable(self._editor, call, edit)

    @contextlib.asynccontextmanager
    async def _guarded(self, call: RunningCall, requests: Sequence[Request]) -> AsyncIterator[Submit]:
        """Round the sending of these, with what submits each. It refuses all of them or none."""
        gate = self._gate
        submit = functools.partial(gate.submit, call)
        # Reading takes a while, and the caller's later commands must not overtake these.
        async with naming_only_the_seen(call), self._turn_of(call.agent.name):
            changing = [request for request in requests if request.changes]
            pinned = await self._pin(call, changing)
            sent = (part for request in changing for part in pinned.get(request, [request]))
            edit = await self._admit(call, [gate.change(call, part) for part in sent])
        try:
            yield lambda each: relay(each, pinned[each], submit) if each in pinned else submit(each)
        finally:
            if edit:
                edit.settle()
                self._capture.remember(edit.last_written())
                # Where this fails an undo goes by what was foreseen, and leaves any other container.
                with trio.move_on_after(READ_BACK_SECONDS, shield=True), contextlib.suppress(ToolkitError):
                    await edit.read_back(call, self._editor.recovery)

    async def _pin(self, call: RunningCall, requests: list[Request]) -> dict[Request, list[Request]]:
        """For each request whose place depends on an entity, those that are to be sent instead."""
        gate, locator, pinned, total = self._gate, Locator(call.unguarded_game), {}, 0
        for count, request in enumerate((each for each in requests if each.op == Op.COMMAND), 1):
            await _pause_at(count)
            command = request.params["command"]
            if (
                pinning.sample(command, gate.dimension)
                and (parts := await locator.pinned(command)) is not None
            ):
                pinned[request] = [gate.prepare(call, Op.COMMAND, {"command": each}) for each in parts]
                total += len(parts)
                self._editor.allowance.check(call, total)  # each changes a block, so this ends early
                await trio.lowlevel.checkpoint()
            if pinning.may_move_entities(command):
                break
        return pinned

    async def _admit(self, call: RunningCall, changes: list[Change]) -> RawEdit | None:
        allowance = self._editor.allowance
        known, volume = await self._checked(call, changes)
        allowance.check(call, volume)
        await self._editor.zones.check_claims(call, [area for change in changes for area in change.areas])
        await self._keep_quiet(call, changes)
        try:
            writes = await self._foreseen(call, [area for _, area in known])
        except UnforeseeableError as error:
            confirm_no_undo(call, str(error))
            known, writes = [], []
        losses = _losses(write for each in writes for write in each or ())
        for (change, area), its_writes in zip(known, writes, strict=True):
            if its_writes is None and call.caller.role == Role.ASSISTANT:
                raise ToolkitError(
                    "bad_request",
                    f"Nothing was run: the block in `{clipped(str(change), 200)}` is malformed.",
                )
            if any(needs_receipt(write.swap) for write in its_writes or ()):
                self._gate.check_size(str(change), spare=RECEIPT_BYTES)
            if any(write.removed for write in its_writes or ()):
                confirm_removing_items(call, area.verb, losses)
        # A tool or a plugin may well mean to cage a player, and that is the owner's choice.
        if (
            call.caller.role == Role.ASSISTANT
            and call.permit.operation.name in ("command", "commands")
            and any(writes)
        ):
            await _check_players(call, [write for each in writes for write in each or ()])
        allowance.spend(call, volume)
        if not any(writes):
            return None
        return await RawEdit.stored(self._editor.records, call, known, [each or [] for each in writes])

    async def _checked(
        self, call: RunningCall, changes: list[Change]
    ) -> tuple[list[tuple[Change, Area]], int]:
        """The areas that can be recorded, and the most blocks that all of them may change."""
        locator, volume = Locator(call.unguarded_game), 0
        known: list[tuple[Change, Area]] = []
        for count, change in enumerate(changes, 1):
            await _pause_at(count)
            self.check(change)
            areas = _counted(call, change.areas)
            if change.command and (setting := [area for area in areas if area.verb]):
                recordable = _recordable(change.command, setting)
                if len(recordable) < len(setting):
                    confirm_no_undo(call, _NO_PLACE)
                known += ((change, area) for area in recordable)
                times = await locator.times(change.command) if pinning.repeats(change.command) else 1
                volume += times * sum(area.volume for area in areas)
        return known, volume

    async def _foreseen(self, call: RunningCall, areas: list[Area]) -> list[list[Write] | None]:
        if not areas:
            return []
        before = await self._capture.blocks(call, areas)
        is_strict = (await dialect_of(call, asks_game=False)).is_strict
        return await trio.to_thread.run_sync(foresee, areas, before, is_strict, abandon_on_cancel=True)

    async def _keep_quiet(self, call: RunningCall, changes: list[Change]) -> None:
        tally = call.attached(Tally)
        areas = [area for change in changes for area in change.areas if area.verb]
        tally.commands += len(areas)
        more = {area.dimension or OVERWORLD for area in areas} - tally.quiet
        if more and tally.commands > FEW_COMMANDS:
            tally.quiet |= more
            await call.until_end.enter_async_context(self._editor.loans.quiet(call.unguarded_game, more))

    @contextlib.asynccontextmanager
    async def _turn_of(self, caller: str) -> AsyncIterator[None]:
        """A turn that is free costs no trip through the scheduler, which could change the callers' order."""
        turn = self._turns.setdefault(caller, trio.Lock())
        if turn.locked():
            await turn.acquire()
        else:
            turn.acquire_nowait()
        try:
            yield
        finally:
            turn.release()


async def _check_players(call: RunningCall, writes: list[Write]) -> None:
    online = listed_players(await call.unguarded_game.state())

    def check(world: SavedWorld) -> None:
        swaps: dict[Place, Swap] = {}
        for write in writes:
            swaps[write.place] = Swap(swaps.get(write.place, write.swap).old, write.swap.new)
        for difference in as_differences(swaps.items()):
            check_players(world, difference, online)

    await call.unguarded_game.read_world(check, max_age=math.inf)


def confirm_no_undo(call: RunningCall, why: str) -> None:
    if call.agent.role is Role.ASSISTANT:
        call.permit.require(NO_UNDO, f"{why} {CANNOT_UNDO}")


def confirm_removing_items(call: RunningCall, verb: str, losses: str) -> None:
    """A yes to that command does not cover a container's items."""
    if call.agent.role is Role.ASSISTANT and call.permit.needed(PREFIX + verb):
        call.permit.require(REMOVE_ITEMS, losses)


def _losses(writes: Iterable[Write]) -> str:
    """For the owner, who cannot tell them from a command."""
    removed = {write.place: write.removed for write in writes if write.removed}
    items = Counter[str]()
    for stack in (each for block in removed.values() for each in block.stacks):
        items[stack["id"].removeprefix("minecraft:")] += count_of(stack)
    places = ", ".join("{} {} {}".format(*at) for _, at in removed)
    listed = ", ".join(f"{count:,} {name}" for name, count in items.most_common()) or "unknown"
    return f"It DESTROYS the containers at {clipped(places, 120)}, with their items: {clipped(listed, 400)}."


def _counted(call: RunningCall, areas: list[Area]) -> list[Area]:
    return [area for area in areas if call.attached(Tally).counts_functions or not area.is_opaque]


def _recordable(command: str, areas: list[Area]) -> list[Area]:
    return [] if pinning.repeats(command) else list(filter(is_foreseeable, areas))


async def _pause_at(count: int) -> None:
    """A long batch lets others have their turn. A short one must keep its place."""
    if count % 256 == 0:
        await trio.lowlevel.checkpoint()
