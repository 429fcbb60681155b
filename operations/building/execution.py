"""From a prepared difference to an edit, whatever has planned it."""

import contextlib
import math
from collections.abc import Sequence
from typing import cast

from attrs import evolve
from msgspec.structs import replace

from toolkit import Assessment, Call, Reading, ToolkitError
from toolkit._base.errors import clipped
from toolkit.gamedata import Position

from .order import Prepared
from .results import Build
from .states import try_states


async def checked(call: Call, reading: Reading[Assessment], version: int, *, asks: bool) -> Assessment:
    """Raises if the game, a zone or a claim would refuse it. An ask then says whose place is at stake."""
    assessment = reading.value
    prepared = cast(Prepared, assessment.plan)
    difference = prepared.difference
    assert difference
    await try_states(call, difference, version)
    is_free = await call.game.check_edit(difference)
    whose = await _whose(call, difference.dimension, prepared.at_stake) if asks and prepared.at_stake else ""
    return evolve(
        assessment,
        plan=evolve(prepared, result=replace(prepared.result, stale=reading.stale or None)),
        summary=assessment.summary + whose,
        is_free=is_free or assessment.is_free,
    )


async def carry_out(call: Call, *, preview: bool) -> Build:
    if call.caller.role == "observer" and not preview:  # through a plugin, which was let in to read
        raise ToolkitError("forbidden", "An observer may only preview a build.")
    prepared = await call.plan(Prepared)
    if preview or not prepared.difference:
        return replace(prepared.result, preview=True)
    made = await call.game.edit(prepared.difference, prepared.label, prepared.blueprint)
    return replace(
        prepared.result,
        edit=made.get("edit"),
        changed=made["changed"],
        skipped=prepared.result.skipped + made.get("missed", 0),
        changed_meanwhile=made.get("missed", 0),
        error=made.get("error"),
        flush_millis=made.get("flushMillis"),
    )


async def _whose(call: Call, dimension: str, cells: Sequence[Position]) -> str:
    """For the owner alone. It goes by the claims and beds at both ends of these cells, and in the middle."""
    residents = set[str]()
    for at in {cells[0], cells[len(cells) // 2], cells[-1]}:
        with contextlib.suppress(ToolkitError):  # the ask is worth more than this sentence
            residents.update(
                (await call.invoke("home", uuid="nobody", dimension=dimension, at=at))["residents"]
            )
    if not residents:
        return " It is not known whose place this is."
    names = await call.unscoped_game.read_world(
        lambda world: sorted({world.name_of(each) or each for each in residents}), max_age=math.inf
    )
    return f" It is at the place of {clipped(' and '.join(names.value), 200)}."
