"""Entities and players, and their NBT."""

import copy
import math
import struct
from collections.abc import Callable, Iterator
from typing import Any

import attrs

from toolkit._minecraft.snbt import Byte, Float, IntArray, Short, uuid_to_ints

Vector = tuple[float, float, float]

SPAWN: Vector = (0.5, 70.0, 0.5)
OVERWORLD = "minecraft:overworld"
DIMENSIONS = (OVERWORLD, "minecraft:the_end", "minecraft:the_nether")
GAME_MODES = ("survival", "creative", "adventure", "spectator")

_TITLES = {"chest_minecart": "Minecart with Chest", "hopper_minecart": "Minecart with Hopper", "tnt": "TNT"}
_LIFELESS = (
    "minecart",
    "boat",
    "raft",
    "item",
    "frame",
    "painting",
    "arrow",
    "tnt",
    "display",
    "marker",
    "block",
    "orb",
)
_SIZES = {"player": (0.6, 1.8), "cow": (0.9, 1.4), "pig": (0.9, 0.9), "chicken": (0.4, 0.7)}
_HEALTH = {"cow": 10.0, "pig": 10.0, "sheep": 8.0, "chicken": 4.0}
_STACK = 64
_WORN_SLOTS = {"feet": 100, "legs": 101, "chest": 102, "head": 103, "offhand": -106}  # before 1.21.5


def namespaced(name: str) -> str:
    return name if ":" in name.partition("[")[0] else f"minecraft:{name}"


def title(identifier: str) -> str:
    """The English name of a block, item, effect or entity type."""
    path = identifier.rpartition(":")[2]
    return _TITLES.get(path) or path.replace("_", " ").title()


def single(value: float) -> float:
    """`value` as a Java float holds it."""
    return float(struct.unpack("f", struct.pack("f", value))[0])


def plain(component: Any) -> str:
    """The text that a text component shows."""
    if isinstance(component, list):
        return "".join(map(plain, component))
    if isinstance(component, dict):
        shown = next((component[key] for key in ("text", "translate", "selector") if key in component), "")
        return plain(shown) + plain(component.get("extra", []))
    return str(component)


@attrs.define(eq=False, kw_only=True)
class Entity:
    """Something in the simulated world. Assign to a field to change it."""

    type: str
    name: str
    uuid: str
    position: Vector
    dimension: str = OVERWORLD
    velocity: Vector = (0.0, 0.0, 0.0)
    yaw: float = 0.0
    pitch: float = 0.0
    nbt: dict[str, Any] = attrs.field(factory=dict, repr=False)
    """Saved data beyond the fields above, such as `Tags`, `Health` and `Items`."""

    _id: int = attrs.field(default=0, repr=False)
    _vehicle: "Entity | None" = attrs.field(default=None, init=False, repr=False)
    _passengers: list["Entity"] = attrs.field(factory=list, init=False, repr=False)
    _dying: int = attrs.field(default=0, init=False, repr=False)  # ticks of the death animation left

    @property
    def _kind(self) -> str:
        return self.type.rpartition(":")[2]

    @property
    def _display(self) -> str:
        return self.name

    @property
    def _living(self) -> bool:
        return not self._kind.endswith(_LIFELESS)

    @property
    def _max_health(self) -> float:
        return _HEALTH.get(self._kind, 20.0)

    @property
    def _health(self) -> float:
        return 0.0 if self._dying else float(self.nbt.get("Health", self._max_health))

    @property
    def _eye(self) -> Vector:
        x, y, z = self.position
        return (float(x), y + single(1.62), float(z))

    @property
    def _direction(self) -> Vector:
        yaw, pitch = math.radians(self.yaw), math.radians(self.pitch)
        x, y, z = -math.sin(yaw) * math.cos(pitch), -math.sin(pitch), math.cos(yaw) * math.cos(pitch)
        return (round(x, 12) + 0.0, round(y, 12), round(z, 12) + 0.0)

    @property
    def _box(self) -> tuple[Vector, Vector]:
        width, height = _SIZES.get(self._kind, (0.6, 1.95) if self._living else (0.98, 0.7))
        x, y, z = self.position
        return (x - width / 2, y, z - width / 2), (x + width / 2, y + height, z + width / 2)

    def _with_riders(self) -> Iterator["Entity"]:
        yield self
        for passenger in self._passengers:
            yield from passenger._with_riders()

    def _face(self, target: Vector) -> None:
        dx, dy, dz = (there - here for there, here in zip(target, self._eye, strict=True))
        self.yaw = math.degrees(math.atan2(-dx, dz))
        self.pitch = -math.degrees(math.atan2(dy, math.hypot(dx, dz)))

    def _save(self) -> dict[str, Any]:
        data: dict[str, Any] = {
            "Motion": [float(part) for part in self.velocity],
            "Invulnerable": Byte(0),
            "fall_distance": 0.0,
            "Air": Short(300),
            "OnGround": Byte(self._living),
            "PortalCooldown": 0,
            "Rotation": [Float(self.yaw), Float(self.pitch)],
            "Pos": [float(part) for part in self.position],
            "Fire": Short(0),
            "UUID": IntArray(uuid_to_ints(self.uuid)),
        }
        if self._kind in ("chest_minecart", "hopper_minecart"):
            data["Items"] = []
        data |= copy.deepcopy(self.nbt)
        if self._living:
            data["Health"] = Float(self._health)
        if self._passengers:
            data["Passengers"] = [{"id": rider.type, **rider._save()} for rider in self._passengers]
        return data

    def _load(self, data: dict[str, Any]) -> None:
        """Take saved data in. As in the game, a value of the wrong type is ignored."""
        data = copy.deepcopy(data)
        match data.pop("Pos", None):
            case [float(x) | int(x), float(y) | int(y), float(z) | int(z)]:
                self.position = (float(x), float(y), float(z))
        match data.pop("Motion", None):
            case [float(x) | int(x), float(y) | int(y), float(z) | int(z)]:
                self.velocity = (float(x), float(y), float(z))
        match data.pop("Rotation", None):
            case [float(yaw) | int(yaw), float(pitch) | int(pitch)]:
                self.yaw, self.pitch = float(yaw), float(pitch)
        if not isinstance(data.get("Health"), int | float):
            data.pop("Health", None)
        for key, kind in (("Tags", str), ("Items", dict), ("active_effects", dict)):
            if isinstance(listed := data.pop(key, None), list):
                data[key] = [each for each in listed if isinstance(each, kind)]
        for item in data.get("Items", ()):
            if isinstance(item.get("Slot"), int):
                item["Slot"] = Byte(item["Slot"] % 128)
        if "CustomName" in data:
            self.name = plain(data["CustomName"])
        self.nbt |= {key: value for key, value in data.items() if key not in ("id", "UUID", "Passengers")}


@attrs.define(eq=False, kw_only=True)
class Player(Entity):
    """A player who is online in the simulated world."""

    type: str = "minecraft:player"
    game_mode: str = "survival"
    prefix: str = ""
    """A team or rank prefix, shown before the name with nothing between them."""
    messages: list[str] = attrs.field(factory=list, repr=False)
    """The plain text of each `tellraw`, `say`, `me` and `msg` that the player was shown."""
    buttons: list[tuple[str, str]] = attrs.field(factory=list, repr=False, kw_only=True)
    """The text and the command of each part of a `tellraw` or a dialog that runs one when it is clicked."""
    geyser: bool = attrs.field(default=False, kw_only=True)
    """Whether they play on Bedrock, through Geyser, where a click in chat does nothing."""
    inventory: dict[int, dict[str, Any]] = attrs.field(factory=dict, repr=False)
    """Slots 0 to 35, each like `{"id": "minecraft:apple", "count": 3}`."""
    equipment: dict[str, dict[str, Any]] = attrs.field(factory=dict, repr=False)
    """Items under `head`, `chest`, `legs`, `feet` and `offhand`."""

    _fake: bool = attrs.field(default=False, repr=False)
    _since: Callable[[str], bool] = attrs.field(default=lambda version: True, repr=False)
    _respawn: tuple[str, tuple[int, int, int], bool] | None = attrs.field(
        default=None, init=False, repr=False
    )  # and if forced
    _walking: object = attrs.field(default=None, init=False, repr=False)
    _slot: int = attrs.field(default=0, init=False, repr=False)

    def give(self, item: str, count: int = 1, components: dict[str, Any] | None = None) -> int:
        """Put items in the inventory, in stacks of 64. Returns how many did not fit."""
        kind: dict[str, Any] = {"id": namespaced(item)} | ({"components": components} if components else {})
        alike = [slot for slot, held in self.inventory.items() if held | {"count": 0} == kind | {"count": 0}]
        for slot in alike + [slot for slot in range(36) if slot not in self.inventory]:
            if count <= 0:
                break
            stack = self.inventory.setdefault(slot, kind | {"count": 0})
            added = min(count, _STACK - stack["count"])
            stack["count"] += added
            count -= added
        return count

    @property
    def _is_dead(self) -> bool:
        return self._health <= 0

    def _as_saved(self, stack: dict[str, Any]) -> dict[str, Any]:
        if self._since("1.20.5") or "count" not in stack:
            return stack
        tag = {"tag": stack["components"]} if "components" in stack else {}
        return {"id": stack["id"], "Count": Byte(stack["count"]), **tag}

    def _saved_respawn(self) -> dict[str, Any]:
        if not self._respawn:
            return {}
        dimension, (x, y, z), is_forced = self._respawn
        if not self._since("1.21.5"):
            place = {"SpawnX": x, "SpawnY": y, "SpawnZ": z, "SpawnDimension": dimension}
            return place | {"SpawnAngle": Float(0), "SpawnForced": Byte(is_forced)}
        angles = dict.fromkeys(("yaw", "pitch") if self._since("1.21.9") else ("angle",), Float(0))
        forced = {"forced": Byte(1)} if is_forced else {}
        return {"respawn": {"pos": IntArray((x, y, z)), "dimension": dimension, **angles, **forced}}

    @property
    def _display(self) -> str:
        return self.prefix + self.name

    def _save(self) -> dict[str, Any]:
        slots = dict(sorted(self.inventory.items()))
        if not self._since("1.21.5"):
            slots |= {_WORN_SLOTS[place]: item for place, item in self.equipment.items()}
        data: dict[str, Any] = {
            "Dimension": self.dimension,
            "playerGameType": GAME_MODES.index(self.game_mode),
            "foodLevel": 20,
            "XpLevel": 0,
            "SelectedItemSlot": self._slot,
            "Inventory": [{**self._as_saved(item), "Slot": Byte(slot)} for slot, item in slots.items()],
            "EnderItems": [],
        }
        if self.equipment and self._since("1.21.5"):
            data["equipment"] = self.equipment
        if self._slot in self.inventory:
            data["SelectedItem"] = self._as_saved(self.inventory[self._slot])
        return copy.deepcopy(data) | self._saved_respawn() | super()._save()


@attrs.define
class Objective:
    name: str
    is_trigger: bool
    scores: dict[str, int] = attrs.Factory(dict)
    enabled: set[str] = attrs.Factory(set)

    def __str__(self) -> str:
        return f"[{self.name}]"
