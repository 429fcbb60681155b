"""The entities round a point, nearest first, within a limit of number and of time."""

import contextlib
import math
import re
from collections.abc import Iterator, Sequence

import trio

from toolkit import resource_id, selector
from toolkit.formats import ReplyError, parse_data, snbt
from toolkit.helpers import Json

from .queries import Queries, to_record
from .roster import Account

MAX_ENTITIES = 500
SECONDS_FOR_EACH_STEP = 4.0
_FAR = 100_000_000  # past the world's border
WIDEST_BOX = 512  # as a radius. Paper walks every region in a selector's box, loaded or not.

_FIELDS = ("type", "x", "y", "z", "vx", "vy", "vz", "yaw", "pitch", "onGround", "invulnerable")
NEVER_KNOWN = ("id", "class", "removed", "vehicle", "isVehicle", "passengers", "maxHealth", "bodyEmpty")
# Types whose entities go by another name: an item's, a profession, or one that a player gave them.
_RENAMED = """
    item villager tnt falling_block ender_pearl experience_bottle armor_stand item_frame wolf cat parrot
    horse donkey mule llama camel cow mooshroom sheep pig chicken rabbit fox goat panda bee axolotl frog
    turtle allay sniffer armadillo strider happy_ghast iron_golem snow_golem copper_golem wandering_trader
    zombie_villager zombie husk drowned skeleton stray wither_skeleton creeper spider enderman endermite
    slime magma_cube witch piglin zombified_piglin pillager vindicator shulker blaze ghast guardian warden
    wither tropical_fish minecart
"""


class EntityScan:
    def __init__(self, queries: Queries, radius: float | None, around: Json | None) -> None:
        self._queries = queries
        self.dimension = resource_id((around or {}).get("dimension") or "minecraft:overworld")
        self.radius = min(radius, _FAR) if radius else None
        centre = {axis: around[axis] for axis in "xyz" if around and around.get(axis) is not None}
        self.filters: Json = {axis: round(value, 6) for axis, value in centre.items()}
        has_box = self.radius and self.radius <= WIDEST_BOX
        self.filters["distance"] = f"..{self.radius:f}" if has_box else "0.."  # keeps to one dimension

    def reaches(self, place: Sequence[float]) -> bool:
        """Whether a place that the selector gave is within a radius that was too wide for it."""
        if not self.radius or self.radius <= WIDEST_BOX or not self.filters.keys() >= set("xyz"):
            return True
        return math.dist(place, [self.filters[axis] for axis in "xyz"]) <= self.radius

    async def take(self, players: list[Account]) -> Json:
        displays = await self._queries.displays(self._each(limit=MAX_ENTITIES + 1))
        records: dict[str, Json] = {uuid: {"uuid": uuid} for uuid in list(displays)[:MAX_ENTITIES]}
        for player in players:
            if player.uuid in records:
                records[player.uuid] |= {"type": "minecraft:player", "name": player.name}
        with trio.move_on_after(SECONDS_FOR_EACH_STEP) as reading:
            await self._read_data(records)
        placed = {uuid: record for uuid, record in records.items() if "x" in record}
        read = len(placed)
        placed = {uuid: each for uuid, each in placed.items() if self.reaches([each[a] or 0 for a in "xyz"])}
        with trio.move_on_after(SECONDS_FOR_EACH_STEP):
            await self._read_types(placed, displays)
        for uuid, record in placed.items():
            if record.get("type") != _type_named(displays[uuid]):
                record.setdefault("name", displays[uuid])
        found = list(placed.values())
        missing = [name for name in _FIELDS if any(name not in record for record in found)]
        result: Json = {"entities": found, "unavailable": [*NEVER_KNOWN, *missing]}
        if len(found) == read and (len(displays) > MAX_ENTITIES or reading.cancelled_caught):
            note = f"There are more: over RCON only the nearest {len(found)} were read. Use a smaller radius."
            result |= {"truncated": True, "note": note}
        return result

    def _each(self, limit: int = MAX_ENTITIES, **filters: object) -> str:
        chosen = selector("@e", **self.filters, **filters, sort="nearest", limit=limit)
        return f"execute in {self.dimension} as {chosen}"

    async def _read_data(self, records: dict[str, Json]) -> None:
        """All at once where the server prints whole entities, and else one value at a time."""
        command = f"{self._each(type='!minecraft:player')} run data get entity @s"
        output = await self._queries.console.ask(command)
        with contextlib.suppress(ReplyError, snbt.SnbtError):
            for reply in await trio.to_thread.run_sync(parse_data, output, abandon_on_cancel=True):
                if isinstance(reply.value, dict):
                    uuid = snbt.uuid_from_ints(reply.value.get("UUID", ()))
                    records.get(uuid, {}).update(to_record(reply.value))
        for uuid, record in records.items():
            if "x" not in record:
                record |= await self._queries.fields(uuid, ("Pos", "Health"))

    async def _read_types(self, records: dict[str, Json], displays: dict[str, str]) -> None:
        """No command prints a type, but a selector will say which entities have one that we guess."""
        untyped = {uuid: displays[uuid] for uuid, record in records.items() if "type" not in record}
        for guess in dict.fromkeys(type_guesses(list(untyped.values()))):
            if not untyped:
                break
            for uuid in await self._queries.displays(self._each(type=guess)):
                if untyped.pop(uuid, None) is not None:
                    records[uuid]["type"] = guess


def type_guesses(displays: list[str]) -> Iterator[str]:
    yield from ("minecraft:item", "minecraft:villager")
    yield from filter(None, map(_type_named, displays))
    yield from (f"minecraft:{name}" for name in _RENAMED.split())


def _type_named(display: str) -> str | None:
    """`Minecart with Chest` is a chest_minecart, and `Oak Boat with Chest` an oak_chest_boat."""
    name = re.sub(r"(\w+) with (.+)", r"\2 \1", display[:64].lower()).replace(" ", "_")
    return f"minecraft:{name}" if re.fullmatch(r"[a-z_]+", name) else None
