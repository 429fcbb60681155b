"""A snapshot's folder, who may name it, and its two files, which are checked since rows become commands."""

import hashlib
import json
import math
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from attrs import frozen

from toolkit import Call, ToolkitError
from toolkit._base.errors import clipped
from toolkit._base.files import typed_path
from toolkit._base.values import Json, Record, digest
from toolkit._minecraft.places import OVERWORLD
from toolkit._minecraft.players import Player
from toolkit._minecraft.server_folder import MOD_FOLDER
from toolkit._minecraft.text import check_snapshot_name

ROWS, META = "entities.jsonl", "meta.json"
MAX_BYTES = 256 << 20

_ID = r"\A[a-z0-9_.-]{1,100}:[a-z0-9_./-]{1,200}\Z"
_UUID = r"\A[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\Z"
_FORMAT = 1
SHOWS_ALL = "A snapshot holds the entities of a whole dimension."
ELSEWHERE = "The game's files are not on this machine"

T = TypeVar("T")
Vector = tuple[float, float, float]


class Row(Record, frozen=True):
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


class Meta(Record, frozen=True):
    protocol: int = 1
    entities: int | None = None
    order_hash: str | None = None
    dimension: str = OVERWORLD
    radius: float | None = None
    players: list[Player] | None = None  # the radius is measured from the first


@frozen
class Recording:
    folder: Path
    meta: Meta
    rows: list[Row]  # in tick order, and with no players, whom mod 0.5.0 lists too
    digest: str

    @property
    def dimension(self) -> str:
        return self.meta.dimension

    def covers(self, position: Vector) -> bool:
        """Whether an entity there would have been recorded."""
        radius, players = self.meta.radius, self.meta.players
        return not (radius and players and 0 < radius < players[0].distance_to(position) < math.inf)


def order_hash(uuids: Iterable[str]) -> str:
    return hashlib.sha256(":".join(uuids).encode()).hexdigest()[:16]


def read_recording(folder: Path) -> Recording:
    meta_text, rows_text = _read(folder / META), _read(folder / ROWS)
    meta = _parse(meta_text, folder / META, Meta)
    rows = [
        _parse(line, f"line {number} of {folder / ROWS}", Row)
        for number, line in enumerate(rows_text.split("\n"), start=1)
        if line.strip()
    ]
    uuids = [row.uuid for row in rows]
    for wrong, problem in (
        (meta.protocol != 1, "it is in a newer format than this Toolkit reads"),
        (meta.entities != len(rows), f"it has {len(rows)} rows, which is not the count in {META}"),
        (meta.order_hash != order_hash(uuids), f"its rows do not give the orderHash in {META}"),
        (len(set(uuids)) != len(uuids), "a UUID is in it twice"),
        (not re.match(_ID, meta.dimension), f"the dimension in {META} is not an id"),
    ):
        if wrong:
            raise unusable(folder, problem)
    others = [row for row in rows if row.type != "minecraft:player"]
    return Recording(folder, meta, others, digest(meta_text, rows_text))


def narrow(folder: Path, radius: float, player: Player) -> Json:
    """Keep the rows within `radius` of a player, as older mods do. Returns what that changes in the ack."""
    rows = (_parse(line, folder / ROWS, dict) for line in _read(folder / ROWS).split("\n") if line.strip())
    kept = [row for row in rows if player.distance_to(row["pos"]) <= radius]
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


def _parse(text: str, where: object, kind: type[T]) -> T:
    try:  # not with msgspec's reader, which refuses the bare NaN that Java can write
        return msgspec.convert(json.loads(text), kind)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise unusable(where, clipped(str(error), 200)) from None


def snapshot_root(call: Call) -> Path | None:
    """Where the mod last said that it wrote, or else its usual place."""
    settings = call.config
    if not call.link.shares_files:
        return None
    learnt = call.store.get("root", {})
    places = [Path(learnt["path"])] if learnt.get("server") == _server(call) else []
    places += [settings.mod.port_file.parent / "snapshots"] if settings.mod.port_file else []
    server = settings.server_dir or Path.cwd()
    places += [server / MOD_FOLDER / "snapshots", server / "snapshots"]
    return next((place.absolute() for place in places if place.is_dir()), None)


def folder_of(call: Call, named_by_game: object, name: str) -> Path | None:
    """The folder that the mod has just written, if we can reach it."""
    folder = local_path(call, named_by_game)
    if folder is None or folder.name != name or folder.is_symlink():
        return None
    call.store.set("root", {"version": _FORMAT, "server": _server(call), "path": str(folder.parent)})
    return folder


def local_path(call: Call, named_by_game: object) -> Path | None:
    if not (named_by_game and isinstance(named_by_game, str) and call.link.shares_files):
        return None
    path = ((call.config.server_dir or Path.cwd()) / named_by_game).absolute()
    return path if os.path.isdir(path) else None  # noqa: PTH112 (which never raises)


def locate(call: Call, directory: str) -> Path:
    """A snapshot by name or path. Only the owner's path is touched before it is known to be inside."""
    call.scope.require("see:others", SHOWS_ALL)
    root, is_owner = snapshot_root(call), call.caller.role == "owner"
    is_path = "/" in directory or "\\" in directory
    if is_path and is_owner:
        return owners_folder(directory)
    parent, name = os.path.split(os.path.normpath(directory)) if is_path else ("", directory)
    inside = {os.path.normcase(form(root)) for form in (os.path.normpath, os.path.realpath) if root}
    if is_path and os.path.normcase(parent) not in inside:
        raise _outside(directory)
    check_snapshot_name(name)
    if not call.link.shares_files:
        raise ToolkitError("unsupported", f"{ELSEWHERE}. The owner can give the path of a copy.")
    if root is None or not (root / name).is_dir():
        raise ToolkitError(
            "bad_request",
            f"There is no snapshot {name!r} on this machine. `snapshots` lists the game's; "
            "if it is among them, start the daemon with --server-dir.",
        )
    if not is_owner and (root / name).resolve().parent != root.resolve():
        raise _outside(directory)
    return root / name


def owners_folder(path: str) -> Path:
    folder = typed_path(path).absolute()
    if not os.path.isdir(folder):  # noqa: PTH112
        raise ToolkitError(
            "bad_request", f"There is no folder {clipped(str(folder), 200)!r} on this machine."
        )
    return folder


def _server(call: Call) -> str:
    settings = call.config
    return digest(str((settings.server_dir or Path.cwd()).absolute()), str(settings.mod))


def _outside(directory: str) -> ToolkitError:
    return ToolkitError(
        "forbidden",
        f"{clipped(directory, 200)!r} is not in the snapshot folder, and only the owner may name other "
        "paths. Give the snapshot's name.",
    )
