"""Whether this is the world that was meant, and whether something already stands where an entity will."""

import itertools
import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

import trio
from attrs import frozen

from toolkit import Call, ToolkitError, selector
from toolkit._base.errors import clipped
from toolkit._base.values import Record
from toolkit._minecraft.players import listed_players

from ..._minecraft.text import decimals
from .files import Recording, Row, local_path
from .hold import MAY_BE_PAUSED, Hold, outputs_of
from .verification import SHOWN, look

_DEATH_TICKS = 22  # a dying mob keeps its UUID for 20
_DEATH_PATIENCE = 10.0  # a server that has paused, with nobody on, counts no ticks
_DROPPED = ("minecraft:item", "minecraft:experience_orb")
_DROP_REACH = 4.0


@frozen
class Collision:
    reason: str  # uuid or position
    type: str
    kill: str  # the command that removes it
    uuid: str | None = None


class Endpoint(Record, frozen=True):
    world_dir: str | None
    level_name: str | None
    instance: str | None
    proven: bool


async def prove(call: Call, recording: Recording, expected: dict[str, str | None]) -> Endpoint:
    """Raises unless every expectation holds. One that the link cannot check does not hold."""
    state = await call.game.state()
    actual = {
        "world_dir": state.get("worldDir"),
        "level": state.get("levelName"),
        "instance": state.get("instance") or (call.link.hello or {}).get("instance"),
        "dimension": recording.dimension,
    }
    for name, wanted in expected.items():
        if wanted is not None and not (actual[name] and _is_same(call, name, wanted, str(actual[name]))):
            found = f"it is {actual[name]!r}" if actual[name] else "this link cannot tell what it is"
            raise ToolkitError(
                "bad_request", f"expect_{name} is {clipped(wanted, 200)!r}, but {found}. Nothing was sent."
            )
    levels = [level.get("dimension") for level in state.get("levels") or ()]
    if levels and recording.dimension not in levels:
        raise ToolkitError("bad_request", f"This world has no dimension {recording.dimension}.")
    if {player.uuid for player in listed_players(state)} & {row.uuid for row in recording.rows}:
        raise ToolkitError(
            "bad_request", "An entity in this snapshot has the UUID of a player who is online."
        )
    is_proven = any(expected[name] for name in ("world_dir", "level", "instance"))
    return Endpoint(actual["world_dir"], actual["level"], actual["instance"], is_proven)


async def make_room(call: Call, hold: Hold, recording: Recording, radius: float, replace: bool) -> int:
    """Refuses if anything is in the way, unless it may kill that. Returns how many collisions it cleared."""
    before = await _present(call, recording)
    found = left = await _collisions(call, recording, before, radius)
    if found and replace:
        await _kill(call, hold, [each.kill for each in found])
        after = await _present(call, recording)
        if before and after:
            drops = _drops(before, after, {each.uuid for each in found})
            await outputs_of(call, [f"kill {uuid}" for uuid in drops], "Removing their drops")
            after = [row for row in after if row.uuid not in drops]
        left = await _collisions(call, recording, after, radius)
    if left:
        advice = (
            f"Killing did not clear them. {MAY_BE_PAUSED}"
            if replace
            else "Pass replace_existing=true to kill them first."
        )
        raise ToolkitError(
            "game_error",
            f"Nothing was summoned: {len(left)} collision(s) with entities that have the same UUID, "
            f"or the same type and place. {advice}",
            {
                "collisions": [
                    {"reason": each.reason, "type": each.type, "uuid": each.uuid} for each in left[:SHOWN]
                ]
            },
        )
    return len(found)


async def _kill(call: Call, hold: Hold, commands: list[str]) -> None:
    if controls_ticks := hold.was_frozen is not None:
        await hold.set_frozen(False)  # a mob killed in a frozen world never finishes dying
    await outputs_of(call, commands, "Removing entities in the way")
    if "wait" in call.game.capabilities:
        with trio.move_on_after(_DEATH_PATIENCE) as waiting:
            await call.game.request("wait", ticks=_DEATH_TICKS)
        if waiting.cancelled_caught:
            raise ToolkitError(
                "game_error",
                "What was in the way is killed, but no ticks pass to clear it away, so nothing was summoned. "
                + MAY_BE_PAUSED,
            )
    else:
        await trio.sleep(_DEATH_TICKS / 20)
    if controls_ticks:
        await hold.set_frozen(True)


async def _present(call: Call, recording: Recording) -> list[Row] | None:
    if "snapshot" in call.game.capabilities and call.link.shares_files:
        return (await look(call, recording.dimension))[1]
    return None


async def _collisions(
    call: Call, recording: Recording, present: list[Row] | None, radius: float
) -> list[Collision]:
    if present is None:
        return await _by_asking(call, recording, radius)
    uuids, near = {row.uuid for row in recording.rows}, _Neighbours(recording.rows, radius)
    return [
        Collision("uuid" if row.uuid in uuids else "position", row.type, f"kill {row.uuid}", row.uuid)
        for row in present
        if row.uuid in uuids or any(other.type == row.type for other in near.of(row))
    ]


def _drops(before: list[Row], after: list[Row], killed: set[str | None]) -> set[str]:
    """What appeared beside the killed. Left lying, a chest minecart's items would exist twice."""
    old = {row.uuid for row in before}
    near = _Neighbours([row for row in before if row.uuid in killed], _DROP_REACH)
    return {row.uuid for row in after if row.type in _DROPPED and row.uuid not in old and any(near.of(row))}


class _Neighbours:
    """Finds the rows within a radius without measuring to all of them."""

    def __init__(self, rows: list[Row], radius: float) -> None:
        self._radius, self._side = radius, max(radius, 1.0)
        self._cells: defaultdict[tuple[float, ...], list[Row]] = defaultdict(list)
        for row in rows:
            self._cells[tuple(part // self._side for part in row.pos)].append(row)

    def of(self, row: Row) -> Iterator[Row]:
        axes = ([part // self._side + step for step in (-1, 0, 1)] for part in row.pos)
        others = (other for cell in itertools.product(*axes) for other in self._cells.get(cell, ()))
        return (other for other in others if math.dist(row.pos, other.pos) <= self._radius)


async def _by_asking(call: Call, recording: Recording, radius: float) -> list[Collision]:
    suspects = []
    for row in recording.rows:
        place = f"execute in {recording.dimension} positioned {decimals(row.pos)}"
        near = selector("@e", type=row.type, distance=f"..{radius:f}")
        suspects += [
            (f"execute if entity {row.uuid}", Collision("uuid", row.type, f"kill {row.uuid}", row.uuid)),
            (f"{place} if entity {near}", Collision("position", row.type, f"{place} run kill {near}")),
        ]
    answers = await outputs_of(call, [test for test, _ in suspects], "Looking for collisions")
    if strange := [answer for answer in answers if not answer.startswith(("Test passed", "Test failed"))]:
        raise ToolkitError(
            "game_error",
            f"Cannot look for entities in the way: the game said {clipped(strange[0], 200)!r}. "
            "Pass check_existing=false to restore without looking.",
        )
    return [
        found for (_, found), said in zip(suspects, answers, strict=True) if said.startswith("Test passed")
    ]


def _is_same(call: Call, name: str, wanted: str, actual: str) -> bool:
    if name != "world_dir":
        return actual == wanted or (name == "dimension" and actual == f"minecraft:{wanted}")
    here = local_path(call, actual)
    return _normal(wanted) in {_normal(str(path)) for path in (actual, here and here.resolve()) if path}


def _normal(path: str) -> str:
    """The mod does not normalise its path, and its machine may not be our kind."""
    path = posixpath.normpath(path.replace("\\", "/"))
    return path.lower() if re.match("[A-Za-z]:", path) else path
