"""`verify` and `order`: how the world differs from a recording."""

import functools
import math
import shutil
from collections import Counter
from collections.abc import Collection
from typing import Annotated, Any, Generic, TypeVar

import trio
from attrs import frozen
from msgspec import UNSET
from msgspec.structs import asdict

from toolkit import Call, Effect, Param, operation
from toolkit._base.errors import clipped
from toolkit._base.values import Record
from toolkit.formats import snbt

from .files import ELSEWHERE, Meta, Recording, Row, folder_of, locate, order_hash, read_recording

SHOWN = 20  # of each kind of difference
_COMPARED_APART = ("Pos", "Motion", "Passengers")  # within a tolerance, or as rows of their own
_ABSENT = object()
SCRATCH = "toolkit-check"  # the gate knows a snapshot whose name starts so as a read
ALIASES = {"dir": "directory", "name": "directory"}

T = TypeVar("T")
_Difference = tuple[str, str | None, str | None]  # a path, what was there, and what is
Directory = Annotated[str, Param(description="Snapshot name")]
Label = Annotated[str | None, Param(max_length=256, description="Only a label")]
Slack = Annotated[float, Param(ge=0)]
Strict = Annotated[bool, Param(description="Extra entities fail it")]
Keys = Annotated[list[str] | str | None, Param(description="Top-level keys that may differ")]

_reads = functools.partial(operation, effect=Effect.READ, requires=["snapshot"], aliases=ALIASES, timeout=300)


class Match(Record, Generic[T], frozen=True):
    match: bool
    expected: T
    actual: T


class Order(Match[str | None], frozen=True, tag="order"):
    entities: int | None
    target: str | None


class Finding(Record, frozen=True):
    uuid: str
    type: str
    path: str | None = None  # in its NBT
    expected: Any = UNSET
    actual: Any = UNSET


class Comparison(Record, frozen=True):
    ok: bool | None
    verdict: str
    order_hash: Match[str | None]
    note: str | None = None  # why the rest is left out
    strict: bool | None = None
    counts: Match[dict[str, int]] | None = None
    differences: dict[str, int] | None = None  # the whole length of each list below
    missing: list[Finding] | None = None
    unexpected: list[Finding] | None = None
    position_mismatches: list[Finding] | None = None
    velocity_mismatches: list[Finding] | None = None
    nbt_mismatches: list[Finding] | None = None


class Verification(Comparison, frozen=True, kw_only=True, tag="verify"):
    directory: str
    target: str | None


@frozen
class Tolerance:
    strict: bool
    position: float
    velocity: float
    ignored_keys: list[str] | str | None  # or one text, with commas


@_reads(tool=False)
async def verify(
    call: Call,
    directory: Directory,
    target: Label = None,
    strict: Strict = True,
    snapshot_radius: Slack = 0,
    pos_tolerance: Slack = 0.01,
    vel_tolerance: Slack = 0.01,
    ignore_nbt_keys: Keys = None,
) -> Verification:
    """Compare the world with a snapshot: order, counts, positions, velocities and NBT."""
    recording = await load(call, directory)
    tolerance = Tolerance(strict, pos_tolerance, vel_tolerance, ignore_nbt_keys)
    comparison = await check(call, recording, tolerance, snapshot_radius)
    return Verification(**asdict(comparison), directory=str(recording.folder), target=target)


@_reads(stands_for="verify")
async def verify_tool(call: Call, directory: Directory, strict: Strict = True) -> Verification:
    """Compare entities with a snapshot: order, position and NBT."""
    return await verify(call, directory, strict=strict)


@_reads()
async def order(call: Call, directory: Directory, target: str | None = None) -> Order:
    """Compare only the entities' tick order with a snapshot's."""
    recording = await load(call, directory)
    meta, rows = await look(call, recording.dimension)
    expected, actual, count = recording.meta.order_hash, meta.order_hash, meta.entities
    if rows is not None:
        uuids = [row.uuid for row in _in_scope(recording, rows)]
        expected = order_hash(row.uuid for row in recording.rows)
        actual, count = order_hash(uuids), len(uuids)
    return Order(expected == actual, expected, actual, count, target)


async def load(call: Call, directory: str) -> Recording:
    return await trio.to_thread.run_sync(read_recording, locate(call, directory), abandon_on_cancel=True)


async def check(call: Call, recording: Recording, tolerance: Tolerance, radius: float) -> Comparison:
    meta, rows = await look(call, recording.dimension, radius)
    if rows is not None:
        return await trio.to_thread.run_sync(_compare, recording, rows, tolerance, abandon_on_cancel=True)
    hashes = _match(recording.meta.order_hash, meta.order_hash)
    return Comparison(None, "unverified", hashes, f"{ELSEWHERE}, so only the order could be compared.")


async def look(call: Call, dimension: str, radius: float = 0) -> tuple[Meta, list[Row] | None]:
    """A passing snapshot: what its ack says, and its rows where we can read them."""
    name = f"{SCRATCH}-{call.config.api.port}"  # two daemons may share one game
    async with call.state.scratch:
        ack = await call.game.request("snapshot", radius=radius, name=name, dimension=dimension)
        meta = Meta(entities=ack.get("entities"), order_hash=ack.get("orderHash"))
        if (folder := folder_of(call, ack.get("dir"), name)) is None:
            return meta, None
        try:
            return meta, (await trio.to_thread.run_sync(read_recording, folder, abandon_on_cancel=True)).rows
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _in_scope(recording: Recording, rows: list[Row]) -> list[Row]:
    """Less the strangers outside the recording's radius, of which it says nothing."""
    recorded = {row.uuid for row in recording.rows}
    return [row for row in rows if row.uuid in recorded or recording.covers(row.pos)]


def _compare(recording: Recording, rows: list[Row], tolerance: Tolerance) -> Comparison:
    expected = {row.uuid: row for row in recording.rows if row.can_be_summoned}
    actual = {row.uuid: row for row in _in_scope(recording, rows) if row.can_be_summoned}
    pairs = [(row, actual[uuid]) for uuid, row in expected.items() if uuid in actual]
    # A summoned rider stands at its vehicle's position until a tick passes, and then takes its seat.
    seated = [
        (old, new) for old, new in pairs if new.pos != getattr(actual.get(new.vehicle or ""), "pos", None)
    ]
    keys = tolerance.ignored_keys
    ignored = {*_COMPARED_APART, *map(str.strip, keys.split(",") if isinstance(keys, str) else keys or ())}
    differences = {
        "missing": [Finding(row.uuid, row.type) for uuid, row in expected.items() if uuid not in actual],
        "unexpected": [Finding(row.uuid, row.type) for uuid, row in actual.items() if uuid not in expected],
        "positionMismatches": _moved(seated, "pos", tolerance.position),
        "velocityMismatches": _moved(pairs, "vel", tolerance.velocity),
        "nbtMismatches": [found for old, new in pairs if (found := _changed(old, new, ignored))],
    }
    counted = [uuid for uuid in actual if tolerance.strict or uuid in expected]
    # The same hash means the same entities: none is missing, and none that counts is extra.
    hashes: Match[str | None] = _match(order_hash(expected), order_hash(counted))
    ok = hashes.match and not any(found for kind, found in differences.items() if kind.endswith("Mismatches"))
    counts = _match(*(dict(Counter(row.type for row in side.values())) for side in (expected, actual)))
    totals = {kind: len(found) for kind, found in differences.items()}
    shown = (found[:SHOWN] for found in differences.values())  # in the order of the fields
    return Comparison(ok, "ok" if ok else "failed", hashes, None, tolerance.strict, counts, totals, *shown)


def _match(expected: T, actual: T) -> Match[T]:
    return Match(expected == actual, expected, actual)


def _moved(pairs: list[tuple[Row, Row]], field: str, slack: float) -> list[Finding]:
    vectors = ((old, getattr(old, field), getattr(new, field)) for old, new in pairs)
    return [
        Finding(row.uuid, row.type, None, snbt.plain(list(old)), snbt.plain(list(new)))
        for row, old, new in vectors
        if not math.dist(old, new) <= slack  # NaN is no match
    ]


def _changed(old: Row, new: Row, ignored: set[str]) -> Finding | None:
    if (old.type, old.vehicle) != (new.type, new.vehicle):
        key = "type" if old.type != new.type else "vehicle"
        return Finding(old.uuid, old.type, key, getattr(old, key), getattr(new, key))
    if old.nbt == new.nbt:
        return None
    try:
        both = [snbt.loads(row.nbt) for row in (old, new)]
    except snbt.SnbtError:
        both = [old.nbt, new.nbt]
    found = _first_difference(both[0], both[1], "", ignored)
    return found and Finding(old.uuid, old.type, *found)


def _first_difference(old: Any, new: Any, path: str, ignored: Collection[str] = ()) -> _Difference | None:
    if isinstance(old, dict) and isinstance(new, dict):
        keys = (key for key in old | new if key not in ignored)
        parts = [(old.get(key, _ABSENT), new.get(key, _ABSENT), f"{path}.{key}".lstrip(".")) for key in keys]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        parts = [(item, new[index], f"{path}[{index}]") for index, item in enumerate(old)]
    elif type(old) is type(new) and snbt.plain(old) == snbt.plain(new):
        return None
    else:
        return path, _shown(old), _shown(new)
    return next(filter(None, (_first_difference(*part) for part in parts)), None)


def _shown(value: Any) -> str | None:
    return None if value is _ABSENT else clipped(snbt.dumps(value), 300)
