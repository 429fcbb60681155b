"""The interface mod's frames in each of its versions, for both links that speak to it. No I/O.

Mod 0.9.0 captures entities as `entity-nbt/1` rows and refuses any radius. It is known by its capabilities.
"""

import json
import math
import re
from collections.abc import Collection, Iterable

import msgspec

from toolkit import ToolkitError
from toolkit._base.values import LONE_SURROGATE, Json
from toolkit._minecraft.text import check_snapshot_name
from toolkit.links import LinkError, Op, Request

SCHEMA = "entity-nbt/1"

_NBT_CAPABILITY = {"entities": "entities:nbt", "snapshot": "snapshot:entity-nbt"}
_GONE = (
    *("id", "class", "name", "gameMode", "yaw", "pitch", "health", "maxHealth", "alive", "removed"),
    *("invulnerable", "onGround", "vehicle", "passengers", "players"),
)
_DIMENSION = re.compile(r"(?:[a-z0-9_.-]+:)?[a-z0-9_./-]+")


def decode_frame(data: bytes, complaint: str) -> Json:
    """Java writes bare NaN and half surrogate pairs. They become null and U+FFFD."""
    try:
        try:
            frame = msgspec.json.decode(data)
        except ValueError:
            frame = json.loads(data.decode(errors="replace"), parse_constant=lambda _: None)
            frame = json.loads(LONE_SURROGATE.sub("\ufffd", json.dumps(frame, ensure_ascii=False)))
        if isinstance(frame, dict):
            return frame
    except (ValueError, RecursionError):
        pass
    raise LinkError(complaint)


def offered(advertised: Iterable[object]) -> frozenset[str]:
    """The capabilities that operations ask for, whichever way this version spells them."""
    names = frozenset(map(str, advertised))
    return names | {plain for plain, newer in _NBT_CAPABILITY.items() if newer in names}


def params_for(request: Request, capabilities: Collection[str]) -> Json:
    """A request's parameters as this version takes them, without those that are not given."""
    given, takes_radius = request.params, _NBT_CAPABILITY.get(request.op) not in capabilities
    if request.op == Op.ENTITIES and takes_radius:  # it is measured from the first player, whoever asks
        given = {"radius": _radius(given.get("radius")) or None} if given.get("is_first") else {}
    elif request.op == Op.ENTITIES:
        given = {"dimension": _dimension((given.get("around") or {}).get("dimension"))}
    elif request.op == Op.STATE:
        given = {}
    elif request.op == Op.PLAYER:
        given = {"player": given["player"]}
    elif request.op == Op.SNAPSHOT:
        given = {
            "radius": _radius(given.get("radius")) if takes_radius else None,
            "name": given.get("name") and check_snapshot_name(given["name"]),
            "dimension": _dimension(given.get("dimension")),
        }
    return {name: value for name, value in given.items() if value is not None}


def in_our_shape(reply: Json) -> Json:
    """Entity rows as the flat records of earlier versions. The caller applies the radius."""
    if reply.get("type") != "entities" or reply.get("schema") != SCHEMA:
        return reply
    return reply | {"entities": [_flat(row) for row in reply["entities"]], "unavailable": list(_GONE)}


def _radius(radius: float | None) -> float:
    if not 0 <= (radius or 0) < math.inf:
        raise ToolkitError("bad_request", "The radius must be a number of blocks, or 0 for everything.")
    return radius or 0


def _dimension(name: str | None) -> str | None:
    """With its namespace: the colon is how the mod tells a dimension from a name."""
    if name and not _DIMENSION.fullmatch(name):
        raise ToolkitError("bad_request", f"{name[:80]!r} is not a dimension such as minecraft:the_nether.")
    return name and (name if ":" in name else f"minecraft:{name}")


def _flat(row: Json) -> Json:
    # Riders are named by UUID now, so they cannot stand under the keys that held integer ids.
    return {
        "uuid": row.get("uuid"),
        "type": row.get("type"),
        **dict(zip(("x", "y", "z"), row.get("pos") or (), strict=False)),
        **dict(zip(("vx", "vy", "vz"), row.get("vel") or (), strict=False)),
        "isVehicle": bool(row.get("passengers")),
        "vehicleUuid": row.get("vehicle"),
        "passengerUuids": row.get("passengers") or [],
        "nbt": row.get("nbt"),
    }
