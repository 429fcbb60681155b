"""From a prepared difference to an edit, whatever has planned it."""

import contextlib
import math
from collections.abc import Iterable, Sequence
from typing import cast

import trio
from attrs import evolve
from msgspec.structs import replace

from toolkit import Assessment, Call, Effect, Reading, ToolkitError
from toolkit._base.errors import clipped
from toolkit.gamedata import Position

from .order import Prepared
from .results import Build
from .states import try_states


async def checked(
    call: Call, reading: Reading[Assessment], version: int, *, asks: bool, reach: int | None = None
) -> Assessment:
    """Raises if the game, a zone or a claim would refuse it. An ask then says whose place is at stake.

    What a player wants changed within `reach` of another's bed is destructive. A preview does not tell that.
    """
    assessment = reading.value
    prepared = cast(Prepared, assessment.plan)
    difference = prepared.difference
    assert difference
    await try_states(call, difference, version)
    is_free = await call.game.check_edit(difference) or assessment.is_free
    dimension, others, whose = difference.dimension, [], ""
    if asks and call.scope.is_woken and not is_free:
        uuid = (call.caller.serves and call.caller.serves.uuid) or "nobody"
        others = await _neighbours(call, uuid, dimension, difference.swaps, reach)
    if asks and prepared.copied:
        whose += _place_of("what it copies", await _residents(call, dimension, prepared.copied))
    if others or (asks and prepared.at_stake):
        whose += _place_of("it", others or await _residents(call, dimension, prepared.at_stake))
    warning = "It CHANGES blocks at ANOTHER PLAYER'S home. " * bool(others)
    return evolve(
        assessment,
        effect=Effect.DESTRUCTIVE if others else assessment.effect,
        plan=evolve(prepared, result=replace(prepared.result, stale=reading.stale or None)),
        summary=warning + assessment.summary + whose,
        open_summary=warning + assessment.open_summary,
        is_free=is_free,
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


async def _neighbours(
    call: Call, uuid: str, dimension: str, cells: Iterable[Position], reach: int | None = None
) -> list[str]:
    few = await trio.to_thread.run_sync(  # one in each cube of 2
        lambda: list({(x >> 1, y >> 1, z >> 1): (x, y, z) for x, y, z in cells}.values())
    )
    given = {"reach": reach} if reach else {}
    return list(await call.invoke("neighbours", uuid=uuid, dimension=dimension, cells=few, **given))


async def _residents(call: Call, dimension: str, cells: Sequence[Position]) -> list[str]:
    """Who sleeps there, or else has a claim or a bed near either end of these cells, or their middle."""
    residents = set[str]()
    with contextlib.suppress(ToolkitError):  # the ask is worth more than this sentence
        if sleepers := await _neighbours(call, "nobody", dimension, cells):
            return sleepers
        for at in {cells[0], cells[len(cells) // 2], cells[-1]}:
            residents.update(
                (await call.invoke("home", uuid="nobody", dimension=dimension, at=at))["residents"]
            )
    names = await call.unscoped_game.read_world(
        lambda world: sorted({world.name_of(each) or each for each in residents}), max_age=math.inf
    )
    return names.value


def _place_of(what: str, names: Sequence[str]) -> str:
    """For the owner alone."""
    if not names:
        return f" It is not known at whose place {what} is."
    return f" {what.capitalize()} is at the place of {clipped(' and '.join(names), 200)}."
