"""Entity snapshots, and the `entity-nbt/1` rows that mod 0.9.0 lists too."""

import hashlib
import json
import re
from pathlib import Path

from toolkit._minecraft import snbt

from ._entities import Entity, Player, namespaced
from ._frames import MOD, Frame, RefusedError, encode, frame, millis, rotation, xyz
from ._mod import Mod

SCHEMA = "entity-nbt/1"
NO_RADIUS = f"radius is not supported by {SCHEMA}"  # the mod's own words are not known
_LISTED = ("entities", "tick", "orderHash", "createdAt", "dimension", "radius")
_NAME_FAULTS = {
    r"^.{65}": "longer than 64 characters",
    r"[^A-Za-z0-9._-]": "only letters, digits, dot, dash and underscore are allowed",
    r"^\.|\.$": "a leading or trailing dot",
    r"(?i)^(?:con|prn|aux|nul|com[1-9]|lpt[1-9])(?:\.|$)": "a reserved device name",
}


def _row(mod: Mod, order: int, entity: Entity) -> Frame:
    row = {
        "order": order,
        "uuid": entity.uuid,
        "type": entity.type,
        "pos": [float(part) for part in entity.position],
        "vel": [float(part) for part in entity.velocity],
        "nbt": snbt.dumps(entity._save(), style="quoted"),
        "passengers": [passenger.uuid for passenger in entity._passengers],
        "vehicle": entity._vehicle.uuid if entity._vehicle else None,
        "restorable": entity._vehicle is None if mod.since("0.6.0") else not isinstance(entity, Player),
    }
    if not mod.since("0.9.0"):
        row |= {"entityId": entity._id, **rotation(entity)}
        if not entity._vehicle:
            del row["vehicle"]
    return row


def _capture(mod: Mod, radius: float, asked: str) -> tuple[Frame, list[Frame], list[Player]]:
    dimension = namespaced(asked) if asked else mod.default_dimension
    if dimension not in mod.world._physics:
        raise RefusedError(f"no such dimension: {asked}")
    found = mod.around(
        dimension, radius, "a radius needs a player in that dimension; use radius 0 for everything"
    )
    players = [entity for entity in found if isinstance(entity, Player)]
    kept = [entity for entity in found if not (isinstance(entity, Player) and mod.since("0.6.0"))]
    digest = hashlib.sha256(":".join(entity.uuid for entity in kept).encode()).hexdigest()
    about = {"tick": mod.world.tick, "dimension": dimension, "orderHash": digest[:16]}
    schema = {"schema": SCHEMA} if mod.since("0.9.0") else {}
    return schema | about, [_row(mod, order, entity) for order, entity in enumerate(kept)], players


def entity_rows(mod: Mod, dimension: str) -> Frame:
    about, rows, players = _capture(mod, 0, dimension)
    return frame("entities", instance="server", **about, playersSkipped=len(players), entities=rows)


def _folder(mod: Mod, name: str) -> Path:
    if mod.directory is None:
        raise OSError("the simulator was given no server_dir")
    folder = mod.directory / "snapshots" / name
    if mod.since("0.8.0"):
        for pattern, fault in _NAME_FAULTS.items():
            if re.search(pattern, name):
                raise RefusedError(f"snapshot name rejected: {fault}")
        if folder.is_symlink():
            raise RefusedError("snapshot path rejected: it is a symbolic link")
    # An older mod writes wherever the name leads. The simulator follows only as far as the server's folder.
    elif not folder.resolve().is_relative_to(mod.directory.parent.resolve()):
        raise PermissionError(name)
    return folder


def take(mod: Mod, radius: float, name: str, dimension: str) -> Frame:
    if radius < 0 and mod.since("0.8.0"):
        raise RefusedError("radius cannot be negative")
    name = name or f"snap-{mod.world.tick}"
    about, rows, players = _capture(mod, radius, dimension)
    about["entities"] = len(rows)
    meta = frame(
        "meta", protocol=1, mod=MOD, modVersion=mod.version, minecraft=mod.world.version, **about
    ) | {
        "instance": "server",
        "playersSkipped": len(players) if mod.since("0.6.0") else 0,
        "players": [{"name": player.name, "uuid": player.uuid, **xyz(player)} for player in players],
        "createdAt": millis(),
        "worldDir": mod.world_dir,
        "levelName": mod.world.name,
    }
    if not mod.since("0.9.0"):
        meta["radius"] = radius
    failure = "snapshot failed"
    try:
        folder = _folder(mod, name)
        replaced = (folder / "entities.jsonl").exists()
        folder.mkdir(parents=True, exist_ok=True)
        size = (folder / "entities.jsonl").write_bytes(
            "".join(encode(row) + mod.newline for row in rows).encode()
        )
        failure = "snapshot meta failed"
        (folder / "meta.json").write_bytes(encode(meta).encode())
    except (OSError, ValueError) as error:
        raise RefusedError(f"{failure}: java.io.IOException: {error}") from None
    detail = f"name={name} entities={len(rows)}"
    mod.emit("snapshot", text=f"{detail} orderHash={about['orderHash']}")
    return frame(
        "snapshot_ack", detail=detail, id=name, dir=str(folder), **about, bytes=size, replaced=replaced
    )


def _entry(folder: Path) -> Frame:
    try:
        meta = json.loads((folder / "meta.json").read_bytes())
        return {"id": folder.name} | {key: value for key, value in meta.items() if key in _LISTED}
    except FileNotFoundError:
        return {"id": folder.name}
    except (OSError, ValueError, AttributeError):
        return {"id": folder.name, "metaError": "unreadable"}


def listing(mod: Mod) -> Frame:
    root = mod.directory / "snapshots" if mod.directory else None
    try:
        folders = sorted(root.iterdir()) if root and root.exists() else []
    except OSError as error:
        raise RefusedError(f"cannot list snapshots: java.io.IOException: {error}") from None
    return frame("snapshots", snapshots=[_entry(folder) for folder in folders if folder.is_dir()])
