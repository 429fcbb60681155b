"""Sends an edit's commands, a tick's worth at a time, and keeps the journal one step ahead of them."""

import contextlib
import math
import re
from collections.abc import Iterator, Sequence
from itertools import filterfalse

import trio
from attrs import define

from toolkit import ToolkitError
from toolkit._core.calls.call import RunningCall
from toolkit._features.edits import receipts
from toolkit._features.edits.commands import MOST_IN_A_BOX, Dialect, Purpose, Step
from toolkit._features.edits.records import Fate, Part, Records
from toolkit._interfaces.game import Outcome, Status
from toolkit._minecraft.blocks import LONGEST_COMMAND
from toolkit.gamedata import versions
from toolkit.worlds import SavedWorld

TICK_SECONDS = 0.05
COMMANDS_IN_A_TICK = 128

_NO_CHANGE = re.compile("No blocks|Nothing changed")
_COUNT = re.compile(r"Successfully (?:filled|cloned) (\d+)|Changed the block|Modified block data")


async def dialect_of(call: RunningCall, *, asks_game: bool = True) -> Dialect:
    game, most = call.unguarded_game, MOST_IN_A_BOX
    version = (await game.read_world(SavedWorld.data_version, max_age=math.inf)).value
    if asks_game and version >= versions.V1_19_4:
        rule = "max_block_modifications" if version >= versions.V1_21_11 else "commandModificationBlockLimit"
        if limit := re.search(r"(\d+)$", "".join(await game.command(f"gamerule {rule}"))):
            most = max(1, min(most, int(limit[1])))
    return Dialect(version >= versions.V1_21_5, call.link.max_command_bytes or LONGEST_COMMAND, most)


@define
class Sending:
    """One edit's progress."""

    call: RunningCall
    records: Records
    total: int
    game_start: int
    done: int = 0
    changed: int = 0
    first_error: str | None = None

    async def send(self, edit: int, number: int, part: Part, steps: list[Step]) -> None:
        link, records = self.call.link, self.records
        for some in _ticks_of(steps):
            next_tick, changed = trio.current_time() + TICK_SECONDS, self.changed
            batch = self.call.unguarded_game.batch(
                [each for step in some for each in _commands(step, edit, number, part)]
            )
            for step in some:
                _mark(part, step, Fate.UNSURE)
            records.set_fates(number, part)
            try:
                if not (link.connected and link.game_start == self.game_start):
                    raise ToolkitError("not_connected", "The game went away in the middle of this edit.")
                await batch.run()
            finally:
                outcomes = iter(batch.outcomes)
                for step in some:
                    _mark(part, step, self._fate(step, [next(outcomes) for _ in step.commands]))
                # Else they stay unsure, which is true enough.
                with contextlib.suppress(ToolkitError), records.transaction():
                    records.set_fates(number, part)
                    records.count(edit, self.changed - changed)
            self.call.progress(self.done, self.total, "Setting blocks")
            if self.done < self.total:
                await trio.sleep_until(next_tick)

    def _fate(self, step: Step, outcomes: list[Outcome]) -> Fate:
        if all(outcome.status == Status.NOT_RUN for outcome in outcomes):
            return Fate.NOT_SENT
        if any(outcome.status != Status.RUN for outcome in outcomes):
            return Fate.UNSURE
        size = len(step.swaps)
        count = min(sum(map(count_in, outcomes)), size)
        if step.may_pop and len(step.commands) == 1:  # it was to go, and so it has, one way or the other
            count = size
        self.done += size
        self.changed += count
        errors = (" ".join(outcome.output) for outcome in outcomes if outcome.failed and count < size)
        self.first_error = self.first_error or next(filterfalse(_NO_CHANGE.search, errors), None)
        return Fate.DONE if count == size else Fate.UNSURE if count else Fate.MISSED


def count_in(outcome: Outcome) -> int:
    """How many blocks the game says that a command has changed."""
    found = _COUNT.search(" ".join(outcome.output))
    return int(found[1] or 1) if found else 0


def _commands(step: Step, edit: int, number: int, part: Part) -> Sequence[str]:
    if not receipts.needs_receipt(part.swaps[step.swaps.start][1]):
        return step.commands
    return [
        command
        if purpose is Purpose.HELPS
        else receipts.with_receipt(
            command, edit, number, step.swaps, turn, is_half=purpose is Purpose.HALF_SETS
        )
        for turn, (command, purpose) in enumerate(zip(step.commands, step.purposes, strict=True))
    ]


def _mark(part: Part, step: Step, fate: Fate) -> None:
    part.fates[step.swaps.start : step.swaps.stop] = bytes([fate]) * len(step.swaps)


def _ticks_of(steps: list[Step]) -> Iterator[list[Step]]:
    some: list[Step] = []
    commands = blocks = 0
    for step in steps:
        commands, blocks = commands + len(step.commands), blocks + len(step.swaps)
        if some and (commands > COMMANDS_IN_A_TICK or blocks > MOST_IN_A_BOX):
            yield some
            some, commands, blocks = [], len(step.commands), len(step.swaps)
        some.append(step)
    if some:
        yield some
