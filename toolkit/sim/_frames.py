"""The mod's JSON: its encoding, and its records of things in the world."""

from __future__ import annotations

import json
import re
import time
from typing import Any

from ._entities import Entity, Player, title
from ._view import Hit, look, reach
from ._world import World

Frame = dict[str, Any]

MOD = "mc-agent-interface"
_STRING_OR_EXPONENT = re.compile(r'"(?:[^"\\]|\\.)*"|([0-9]+)(\.[0-9]+)?e\+?(-?)0*([0-9]+)')


class RefusedError(Exception):
    """The mod answers with an `error` frame."""


def millis() -> int:
    return time.time_ns() // 1_000_000


def frame(kind: str, /, **fields: Any) -> Frame:
    return {"type": kind, "millis": millis(), **fields}


def encode(value: Any) -> str:
    """JSON as Gson writes it: bare NaN, `1.0E-5`, U+2028 escaped and U+0085 raw."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    if "e-" in text or "e+" in text:
        text = _STRING_OR_EXPONENT.sub(lambda m: f"{m[1]}{m[2] or '.0'}E{m[3]}{m[4]}" if m[1] else m[0], text)
    return text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def xyz(entity: Entity) -> Frame:
    return dict(zip("xyz", map(float, entity.position), strict=True))


def motion(entity: Entity) -> Frame:
    return xyz(entity) | dict(zip(("vx", "vy", "vz"), map(float, entity.velocity), strict=True))


def rotation(entity: Entity) -> Frame:
    return {"yaw": float(entity.yaw), "pitch": float(entity.pitch)}


def entity_record(entity: Entity) -> Frame:
    record = {
        "id": entity._id,
        "uuid": entity.uuid,
        "type": entity.type,
        "class": entity._kind.title().replace("_", ""),
        **motion(entity),
        **rotation(entity),
        "alive": not entity._dying,
        "removed": False,
        "invulnerable": bool(entity.nbt.get("Invulnerable")),
        "onGround": bool(entity.nbt.get("OnGround", entity._living)),
        "vehicle": entity._vehicle._id if entity._vehicle else -1,
        "isVehicle": bool(entity._passengers),
        "passengers": [passenger._id for passenger in entity._passengers],
    }
    if entity._living:
        record |= {"health": entity._health, "maxHealth": entity._max_health, "bodyEmpty": True}
    if isinstance(entity, Player):
        record["class"] = "EntityPlayerMPFake" if entity._fake else "ServerPlayer"
        record |= {
            "name": entity.name,
            "gameMode": "creative" if entity.game_mode == "creative" else "survival",
        }
    return record


def player_and_view(world: World, player: Player) -> Frame:
    hit, (block_range, entity_range) = look(world, player), reach(player)
    target: Frame = {"hit": hit.point, "distance": hit.distance, "type": hit.kind}
    if hit.entity:
        target["entity"] = entity_record(hit.entity)
    elif hit.cell:
        about = {"id": hit.block, "name": title(hit.block), "face": hit.face, "inside": not hit.distance}
        target["block"] = dict(zip("xyz", hit.cell, strict=True)) | about
    own = {"gameMode": player.game_mode, "dimension": player.dimension, "eye": player._eye}
    return {
        "player": entity_record(player) | own,
        "view": {
            "eye": player._eye,
            "direction": player._direction,
            "blockRange": block_range,
            "entityRange": entity_range,
            "target": target,
        },
    }


def bundle_view(hit: Hit) -> Frame:
    view = {"type": hit.kind, "distance": hit.distance}
    if hit.entity:
        entity = {"uuid": hit.entity.uuid, "type": hit.entity.type, "name": hit.entity.name}
        return view | {"entity": entity, "hit": hit.point}
    if hit.cell:
        return view | {"block": hit.block, "pos": hit.cell, "face": hit.face, "hit": hit.point}
    return view | {"distance": 0.0}
