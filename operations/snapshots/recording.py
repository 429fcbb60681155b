"""A snapshot's two files. They are checked as any input is, since their rows become commands."""

import hashlib
import json
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
from attrs import frozen

from toolkit import ToolkitError
from toolkit._base.printable import clipped
from toolkit._base.values import digest
from toolkit.helpers import Json

ROWS, META = "entities.jsonl", "meta.json"
MAX_BYTES = 256 << 20
OVERWORLD = "minecraft:overworld"

_ID = r"\A[a-z0-9_.-]{1,100}:[a-z0-9_./-]{1,200}\Z"
_UUID = r"\A[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\Z"

Vector = tuple[float, float, float]


class Row(msgspec.Struct, frozen=True):
    uuid: Annotated[str, msgspec.Meta(pattern=_UUID)]
    type: Annotated[str, msgspec.Meta(pattern=_ID)]
    pos: Vector
    nbt: str
    vel: Vector = (0.0, 0.0, 0.0)
    vehicle: str | None = None
    restorable: bool = True

    @property
    def can_be_summoned(self) -> bool:
        """The mod calls a fishing line's bobber restorable, but the game refuses to make one."""
        return self.type != "minecraft:fishing_bobber"


@frozen
class Recording:
    folder: Path
    meta: Json
    rows: list[Row]  # in tick order, and with no players, whom mod 0.5.0 lists too
    digest: str

    @property
    def dimension(self) -> str:
        return str(self.meta.get("dimension", OVERWORLD))

    def covers(self, position: Vector) -> bool:
        """Whether an entity there would have been recorded."""
        try:
            centre = [self.meta["players"][0][axis] for axis in "xyz"]
            return not 0 < self.meta["radius"] < math.dist(position, centre)
        except (LookupError, TypeError):
            return True


def order_hash(uuids: Iterable[str]) -> str:
    return hashlib.sha256(":".join(uuids).encode()).hexdigest()[:16]


def read_recording(folder: Path) -> Recording:
    meta_text, rows_text = _read(folder / META), _read(folder / ROWS)
    meta = _parse(meta_text, folder / META, dict)
    rows = [
        _parse(line, f"line {number} of {folder / ROWS}", Row)
        for number, line in enumerate(rows_text.split("\n"), start=1)
        if line.strip()
    ]
    uuids = [row.uuid for row in rows]
    for wrong, problem in (
        (meta.get("protocol", 1) != 1, "it is in a newer format than this Toolkit reads"),
        (meta.get("entities") != len(rows), f"it has {len(rows)} rows, which is not the count in {META}"),
        (meta.get("orderHash") != order_hash(uuids), f"its rows do not give the orderHash in {META}"),
        (len(set(uuids)) != len(uuids), "a UUID is in it twice"),
        (not re.match(_ID, str(meta.get("dimension", OVERWORLD))), f"the dimension in {META} is not an id"),
    ):
        if wrong:
            raise unusable(folder, problem)
    others = [row for row in rows if row.type != "minecraft:player"]
    return Recording(folder, meta, others, digest(meta_text, rows_text))


def narrow(folder: Path, radius: float, player: Json) -> Json:
    """Keep the rows within `radius` of a player, as older mods do. Returns what that changes in the ack."""
    centre: Sequence[float] = [player[axis] for axis in "xyz"]
    rows = (_parse(line, folder / ROWS, dict) for line in _read(folder / ROWS).split("\n") if line.strip())
    kept = [row for row in rows if math.dist(row["pos"], centre) <= radius]
    data = b"".join(msgspec.json.encode(row | {"order": order}) + b"\n" for order, row in enumerate(kept))
    changed = {"entities": len(kept), "orderHash": order_hash(row["uuid"] for row in kept)}
    meta = _parse(_read(folder / META), folder / META, dict) | changed
    (folder / ROWS).write_bytes(data)
    (folder / META).write_bytes(msgspec.json.encode(meta | {"radius": radius, "players": [player]}))
    return changed | {"bytes": len(data), "detail": f"name={folder.name} entities={len(kept)}"}


def unusable(what: object, problem: str) -> ToolkitError:
    return ToolkitError("bad_request", f"Cannot use {what}: {problem.rstrip('.')}. Take the snapshot again.")


def _read(path: Path) -> str:
    try:
        if path.is_symlink() or not path.is_file():
            raise unusable(path.parent, f"it has no plain file {path.name}")
        if path.stat().st_size > MAX_BYTES:
            raise ToolkitError("too_large", f"{path} is over {MAX_BYTES >> 20} MiB. Use a smaller radius.")
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise ToolkitError("bad_request", f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise unusable(path, "it is not UTF-8 or UTF-16 text") from None


def _parse(text: str, where: object, kind: type) -> Any:
    try:  # not with msgspec's reader, which refuses the bare NaN that Java can write
        return msgspec.convert(json.loads(text), kind)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise unusable(where, clipped(str(error), 200)) from None
