"""The mod's JSON: its encoding, its records of things in the world, and what a player looks at."""

import json
import math
import re
import time
from typing import Any

import attrs

from ._blocks import AIRS
from ._entities import Entity, Player, Vector, title
from ._world import World

_SEE_THROUGH = (*AIRS, "minecraft:water", "minecraft:lava")
_FACES = (("east", "west"), ("up", "down"), ("south", "north"))  # by axis, then by "moving forwards"
Frame = dict[str, Any]

MOD = "mc-agent-interface"
_STRING_OR_EXPONENT = re.compile(r'"(?:[^"\\]|\\.)*"|([0-9]+)(\.[0-9]+)?e\+?(-?)0*([0-9]+)')


@attrs.frozen
class Hit:
    distance: float
    point: Vector
    entity: Entity | None = None
    cell: tuple[int, int, int] | None = None
    block: str = ""
    face: str = ""

    @property
    def kind(self) -> str:
        return "entity" if self.entity else "block" if self.cell else "miss"


def reach(player: Player) -> tuple[float, float]:
    """How far the player reaches for blocks, and for entities."""
    return (5.0, 5.0) if player.game_mode == "creative" else (4.5, 3.0)


def look(world: World, player: Player) -> Hit:
    """Every block is a full cube."""
    block_reach, entity_reach = reach(player)
    nearest = _first_block(world, player, block_reach)
    for entity in world.entities:
        if entity is not player and entity.dimension == player.dimension:
            distance = _distance_to_box(player, *entity._box)
            if distance < nearest.distance and distance <= entity_reach:
                nearest = Hit(distance, _along(player, distance), entity)
    return nearest


def _along(player: Player, distance: float) -> Vector:
    x, y, z = (start + step * distance for start, step in zip(player._eye, player._direction, strict=True))
    return x, y, z


def _first_block(world: World, player: Player, limit: float) -> Hit:
    eye, direction = player._eye, player._direction
    cell = [math.floor(part) for part in eye]
    distance, axis = 0.0, max(range(3), key=lambda axis: abs(direction[axis]))
    while distance <= limit:
        x, y, z = cell
        block = world.block(x, y, z, player.dimension).partition("[")[0]
        if block not in _SEE_THROUGH:
            face = _FACES[axis][direction[axis] > 0]
            return Hit(distance, _along(player, distance), cell=(x, y, z), block=block, face=face)
        distance, axis = min(
            ((cell[axis] + (step > 0) - eye[axis]) / step, axis)
            for axis, step in enumerate(direction)
            if step
        )
        cell[axis] += 1 if direction[axis] > 0 else -1
    return Hit(limit, _along(player, limit))


def _distance_to_box(player: Player, low: Vector, high: Vector) -> float:
    enters, leaves = 0.0, math.inf
    for start, step, lower, upper in zip(player._eye, player._direction, low, high, strict=True):
        if step:
            near, far = sorted(((lower - start) / step, (upper - start) / step))
            enters, leaves = max(enters, near), min(leaves, far)
        elif not lower <= start <= upper:
            return math.inf
    return enters if enters <= leaves else math.inf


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
