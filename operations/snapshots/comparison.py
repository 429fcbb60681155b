"""How the world differs from a recording. No I/O."""

import math
from collections import Counter
from collections.abc import Collection
from typing import Any

from attrs import frozen

from toolkit._base.printable import clipped
from toolkit.formats import snbt
from toolkit.helpers import Json

from .recording import Recording, Row, order_hash

SHOWN = 20  # of each kind of difference
_COMPARED_APART = ("Pos", "Motion", "Passengers")  # within a tolerance, or as rows of their own
_ABSENT = object()


@frozen
class Tolerance:
    strict: bool = True
    position: float = 0.01
    velocity: float = 0.01
    ignored_keys: Collection[str] = ()


def in_scope(recording: Recording, rows: list[Row]) -> list[Row]:
    """Less the strangers outside the recording's radius, of which it says nothing."""
    recorded = {row.uuid for row in recording.rows}
    return [row for row in rows if row.uuid in recorded or recording.covers(row.pos)]


def compare(recording: Recording, rows: list[Row], tolerance: Tolerance) -> Json:
    expected = {row.uuid: row for row in recording.rows if row.can_be_summoned}
    actual = {row.uuid: row for row in in_scope(recording, rows) if row.can_be_summoned}
    pairs = [(row, actual[uuid]) for uuid, row in expected.items() if uuid in actual]
    # A summoned rider stands at its vehicle's position until a tick passes, and then takes its seat.
    seated = [
        (old, new) for old, new in pairs if new.pos != getattr(actual.get(new.vehicle or ""), "pos", None)
    ]
    ignored = {*_COMPARED_APART, *tolerance.ignored_keys}
    differences = {
        "missing": [brief(row) for uuid, row in expected.items() if uuid not in actual],
        "unexpected": [brief(row) for uuid, row in actual.items() if uuid not in expected],
        "positionMismatches": _moved(seated, "pos", tolerance.position),
        "velocityMismatches": _moved(pairs, "vel", tolerance.velocity),
        "nbtMismatches": [brief(old) | found for old, new in pairs if (found := _changed(old, new, ignored))],
    }
    counted = [uuid for uuid in actual if tolerance.strict or uuid in expected]
    hashes = {"expected": order_hash(expected), "actual": order_hash(counted)}
    # The same hash means the same entities: none is missing, and none that counts is extra.
    match = hashes["expected"] == hashes["actual"]
    ok = match and not any(found for kind, found in differences.items() if kind.endswith("Mismatches"))
    old_counts, new_counts = (Counter(row.type for row in side.values()) for side in (expected, actual))
    return {
        "ok": ok,
        "verdict": "ok" if ok else "failed",
        "strict": tolerance.strict,
        "orderHash": hashes | {"match": match},
        "counts": {
            "expected": dict(old_counts),
            "actual": dict(new_counts),
            "match": old_counts == new_counts,
        },
        "differences": {kind: len(found) for kind, found in differences.items()},
        **{kind: found[:SHOWN] for kind, found in differences.items()},
    }


def brief(row: Row) -> Json:
    return {"uuid": row.uuid, "type": row.type}


def _moved(pairs: list[tuple[Row, Row]], field: str, slack: float) -> list[Json]:
    vectors = ((old, getattr(old, field), getattr(new, field)) for old, new in pairs)
    return [
        brief(row) | {"expected": snbt.plain(list(old)), "actual": snbt.plain(list(new))}
        for row, old, new in vectors
        if not math.dist(old, new) <= slack  # NaN is no match
    ]


def _changed(old: Row, new: Row, ignored: set[str]) -> Json | None:
    if (old.type, old.vehicle) != (new.type, new.vehicle):
        key = "type" if old.type != new.type else "vehicle"
        return {"path": key, "expected": getattr(old, key), "actual": getattr(new, key)}
    if old.nbt == new.nbt:
        return None
    try:
        both = [snbt.loads(row.nbt) for row in (old, new)]
    except snbt.SnbtError:
        both = [old.nbt, new.nbt]
    return _first_difference(both[0], both[1], "", ignored)


def _first_difference(old: Any, new: Any, path: str, ignored: Collection[str] = ()) -> Json | None:
    if isinstance(old, dict) and isinstance(new, dict):
        keys = (key for key in old | new if key not in ignored)
        parts = [(old.get(key, _ABSENT), new.get(key, _ABSENT), f"{path}.{key}".lstrip(".")) for key in keys]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        parts = [(item, new[index], f"{path}[{index}]") for index, item in enumerate(old)]
    elif type(old) is type(new) and snbt.plain(old) == snbt.plain(new):
        return None
    else:
        return {"path": path, "expected": _shown(old), "actual": _shown(new)}
    return next(filter(None, (_first_difference(*part) for part in parts)), None)


def _shown(value: Any) -> str | None:
    return None if value is _ABSENT else clipped(snbt.dumps(value), 300)
