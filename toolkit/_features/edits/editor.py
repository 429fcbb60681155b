"""Checks a difference, stores it and makes it."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import trio
from attrs import evolve, frozen

from toolkit import ToolkitError
from toolkit._core.calls.call import RunningCall
from toolkit._core.game.saves import REFUSED
from toolkit._features.edits.allowance import Allowance, Tally
from toolkit._features.edits.commands import Dialect, Step, can_carry, steps_of
from toolkit._features.edits.forceload import Loans
from toolkit._features.edits.occupants import check_players
from toolkit._features.edits.receipts import needs_receipt
from toolkit._features.edits.records import Edit, Fate, Part, Place, Records
from toolkit._features.edits.recovery import Recovery
from toolkit._features.edits.results import Made
from toolkit._features.edits.saved_blocks import is_like
from toolkit._features.edits.sender import Sending, dialect_of
from toolkit._features.edits.zones import Zones, confirm_unknown_place
from toolkit._interfaces.game import Blueprint
from toolkit._minecraft.blocks import checked_state
from toolkit._minecraft.places import runs_commands
from toolkit._minecraft.players import Player, listed_players
from toolkit.gamedata import Box
from toolkit.worlds import Block, Difference, SavedWorld, Swap

MAX_CHUNKS = 256

Share = tuple[Edit | None, Difference]  # of an undo that is uncovered, or else of the edit that is being made


@frozen
class _Prepared:
    part: Part
    steps: list[Step]
    box: Box
    packed: bytes
    moves_items: bool


@frozen
class Editor:
    zones: Zones
    allowance: Allowance
    records: Records
    loans: Loans
    recovery: Recovery

    async def check(
        self,
        call: RunningCall,
        difference: Difference,
        *,
        is_charged: bool = True,
        players: list[Player] | None = None,
    ) -> bool:
        """Raises if it may not be made. Returns whether it lies wholly in a free zone."""
        if call.link.saves.is_refused:
            raise ToolkitError(
                "unsupported", f"{REFUSED} An edit could not be undone exactly. Use the rcon link."
            )
        if is_charged and not call.is_owner:
            self.allowance.check(call, len(difference.swaps))
        await self.zones.check_claimed(call, difference)
        online = listed_players(await call.unguarded_game.state()) if players is None else players

        def check(world: SavedWorld) -> bool:
            if world.dimension(difference.dimension).name != difference.dimension:
                raise ToolkitError(
                    "bad_request", "A difference names its dimension in full, with the namespace."
                )
            if (count := len({(x >> 4, z >> 4) for x, _, z in difference.swaps})) > MAX_CHUNKS:
                raise ToolkitError(
                    "too_large", f"This lies in {count:,} chunks. One edit has at most {MAX_CHUNKS}."
                )
            for state in {block.state for swap in difference.swaps.values() for block in swap}:
                checked_state(state)
            if not call.is_owner:
                self.zones.check_difference(difference)
            check_players(world, difference, online)
            return self.zones.is_free(difference)

        return (await call.unguarded_game.read_world(check, max_age=math.inf)).value

    async def edit(
        self, call: RunningCall, difference: Difference, label: str, blueprint: Blueprint | None
    ) -> Made:
        await self.check(call, difference)
        if held := [
            (difference.dimension, at) for at, swap in difference.swaps.items() if swap.old.data is not None
        ]:
            difference = _with_exact_data(difference, await self.recovery.read_exactly(call, held), held)
            dialect = await dialect_of(call, asks_game=False)
            for _, at in held:
                if not can_carry(difference.swaps[at].old, dialect):
                    message = "The block at {} {} {} holds a text too long for this link to put back."
                    raise ToolkitError(
                        "too_large", f"{message.format(*at)} Build round it, or have it moved."
                    )
        return await self.make(call, [difference], label, blueprint=blueprint)

    async def make(
        self,
        call: RunningCall,
        differences: Sequence[Difference],
        label: str,
        undoes: Edit | None = None,
        resumes: Edit | None = None,
        shares: Sequence[Share] = (),
        kept: int = 0,
        blueprint: Blueprint | None = None,
    ) -> Made:
        """They have been checked. With `resumes` they become more parts of that edit.

        With `shares` they are carriers (see `Stored`). `kept` counts the blocks that an undo leaves.
        """
        total = sum(len(difference.swaps) for difference in differences)
        if not (total or undoes or resumes):
            return Made(changed=0, flush_millis=call.attached(Tally).take_flush_millis())
        await self.recovery.notice_restart()
        records, dialect = self.records, await dialect_of(call)
        own = [await _prepared(each, dialect) for each in differences if each.swaps]
        shared = [(whose, await _prepared(each, None)) for whose, each in shares]
        call.check_caller()
        if self.zones.protected and not call.is_owner and any(map(_plants_commands, differences)):
            confirm_unknown_place(call)  # or the gate would ask when half of it is built
        if is_charged(undoes) and not call.is_owner:
            self.allowance.spend(call, total)
        with records.transaction():
            edit = resumes.id if resumes else records.begin(call, label, undoes=undoes)
            sent = {records.add(edit, each.part, each.packed, each.box): each for each in own}
            records.set_kept(edit, kept)
            if blueprint:
                records.keep(edit, blueprint)
            settle_shares = self._store_shares(edit, shared, sent)
        call.attached(Tally).edit, is_whole = edit, False
        sending = Sending(call, records, total, call.link.game_start)
        try:
            with contextlib.nullcontext() if undoes or resumes else self.working_on(edit):
                for number, each in sent.items():
                    async with self.loans.loaded(call.unguarded_game, each.part):
                        await sending.send(edit, number, each.part, each.steps)
                        if each.moves_items:
                            await self.recovery.discard_receipts(edit, number)
            is_whole = True
        finally:
            has_begun = any({Fate.UNSURE, Fate.DONE} & {*each.part.fates} for each in own)
            is_void = not (has_begun or resumes or (undoes and is_whole))
            with contextlib.suppress(ToolkitError), records.transaction():  # the journal has logged why
                settle_shares(is_whole)
                records.count(edit, -sending.changed if shares else 0)  # its share has been counted
                records.set_kept(edit, kept + is_whole * (total - sending.changed))
            with contextlib.suppress(ToolkitError):
                records.drop(edit) if is_void else records.end(edit, is_whole=is_whole)
            call.attached(Tally).edit = None if is_void else edit
            call.attached(Tally).cut_short = None if is_whole else (sending.changed, total)
        if any(each.moves_items for each in own):
            # Or a crash could bring back a chest for a player to empty before we have seen it.
            with contextlib.suppress(ToolkitError):
                await self.recovery.flush_for(call)
        return Made(
            edit=None if is_void else edit,
            changed=sending.changed,
            missed=total - sending.changed,
            error=sending.first_error or None,
            flush_millis=call.attached(Tally).take_flush_millis(),
        )

    def _store_shares(
        self, edit: int, shares: list[tuple[Edit | None, _Prepared]], sent: Mapping[int, _Prepared]
    ) -> Callable[[bool], None]:
        """They are unsure until a recovery settles them, or the function that this returns."""
        records, carriers = self.records, {each.part.dimension: number for number, each in sent.items()}
        numbers = []
        for whose, each in shares:
            carrier = carriers.get(each.part.dimension)
            each.part.fates[:] = [Fate.UNSURE if carrier else Fate.DONE] * len(each.part.swaps)
            numbers.append(records.add(whose.id if whose else edit, each.part, each.packed, each.box))
            if carrier:
                records.set_carrier(numbers[-1], carrier)

        def settle(is_whole: bool) -> None:
            for number, (whose, each) in zip(numbers, shares, strict=True):
                if carrier := carriers.get(each.part.dimension):
                    each.part.follow(sent[carrier].part)
                    records.set_fates(number, each.part)
                done = each.part.fates.count(Fate.DONE)
                records.count(whose.id if whose else edit, done)
                if whose:
                    records.count_uncovered(whose.id, done)
                    records.end(whose.id, is_whole=whose.is_whole or is_whole)

        return settle

    @contextlib.contextmanager
    def working_on(self, family: int) -> Iterator[None]:
        if family in self.records.busy:
            raise ToolkitError(
                "busy", "That edit is being made or undone right now. Try again when it has ended."
            )
        self.records.busy.add(family)
        try:
            yield
        finally:
            self.records.busy.remove(family)


def is_charged(undoes: Edit | None) -> bool:
    """No budget stands in the way of putting things back."""
    return undoes is None or undoes.is_undo


async def _prepared(difference: Difference, dialect: Dialect | None) -> _Prepared:
    """With no dialect it has no commands."""

    def prepare() -> _Prepared:
        swaps = difference.swaps
        unsent = Part(difference.dimension, [*swaps.items()], bytearray(len(swaps)))
        part, steps = steps_of(difference, dialect) if dialect else (unsent, [])
        moves_items = any(map(needs_receipt, swaps.values()))
        return _Prepared(part, steps, difference.box, part.packed(), moves_items)

    return await trio.to_thread.run_sync(prepare, abandon_on_cancel=True)


def _plants_commands(difference: Difference) -> bool:
    return any(map(runs_commands, {new.state for _, new in difference.swaps.values()}))


def _with_exact_data(difference: Difference, exact: Mapping[Place, Block], held: list[Place]) -> Difference:
    swaps = dict(difference.swaps)
    for place in held:
        old, new = swaps[place[1]]
        if not is_like(exact.get(place), old):
            message = "The block at {} {} {} has just changed, so nothing was built.".format(*place[1])
            raise ToolkitError("busy", f"{message} Call again, to plan afresh.")
        swaps[place[1]] = Swap(exact[place], new)
    return evolve(difference, swaps=swaps)
