"""The entities round a point: the nearest, within a limit of number and of time, and a count of them all."""

import contextlib
import math
import re
from collections.abc import Iterator, Sequence

import trio

from toolkit import resource_id, selector
from toolkit._base.values import Json, Record
from toolkit._minecraft.entity_places import parse_places
from toolkit.formats import ReplyError, parse_data, snbt

from .log_events import Account
from .queries import Queries, to_record

MAX_ENTITIES = 500
SECONDS_FOR_EACH_STEP = 4.0
_FAR = 100_000_000  # past the world's border
_WIDEST_BOX = 512  # as a radius. Paper walks every region in a selector's box, loaded or not.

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
MAX_PLACES = 2000  # of each type. For each one the game builds the entity's whole data.
_CENSUS_SECONDS = 20.0
_SAMPLE = 64
_MAX_EXCLUDED_BYTES = 1100  # a command has room for 1,446

_COUNT = re.compile(r"Test passed[.,] [Cc]ount: (\d{1,10})")


class Group(Record, frozen=True):
    type: str
    count: int
    places: list[list[float]]
    weight: float | None = None  # of each place, if they are a sample


class EntityScan:
    def __init__(self, queries: Queries, radius: float | None, around: Json | None) -> None:
        self._queries = queries
        self.dimension = resource_id((around or {}).get("dimension") or "minecraft:overworld")
        self.radius = min(radius, _FAR) if radius else None
        told = {axis: around[axis] for axis in "xyz" if around and around.get(axis) is not None}
        self._centre: dict[str, float] = {axis: round(value, 6) for axis, value in told.items()}
        has_box = self.radius and self.radius <= _WIDEST_BOX
        self._distance = f"..{self.radius:f}" if has_box else "0.."  # keeps to one dimension

    def _selector(self, **filters: object) -> str:
        return selector("@e", **{**self._centre, "distance": self._distance, **filters})

    def _each(self, sort: str = "nearest", limit: int = MAX_ENTITIES, **filters: object) -> str:
        return f"execute in {self.dimension} as {self._selector(**filters, sort=sort, limit=limit)}"

    def _reaches(self, place: Sequence[float]) -> bool:
        """Whether a place that the selector gave is within a radius that was too wide for it."""
        if not self.radius or self.radius <= _WIDEST_BOX or len(self._centre) < 3:
            return True
        return math.dist(place, self._centre.values()) <= self.radius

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
        placed = {uuid: each for uuid, each in placed.items() if self._reaches([each[a] or 0 for a in "xyz"])}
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
        for guess in dict.fromkeys(_type_guesses(list(untyped.values()))):
            if not untyped:
                break
            for uuid in await self._queries.displays(self._each(type=guess)):
                if untyped.pop(uuid, None) is not None:
                    records[uuid]["type"] = guess

    async def census(self) -> list[Group]:
        """For more than can be read one by one. Its commands grow with the types, not the entities."""
        groups: list[Group] = []
        total = await self._within()
        with trio.move_on_after(_CENSUS_SECONDS):
            present: list[str] = []
            tried: set[str] = set()
            while kind := await self._another_type(present, tried):
                present.append(kind)
                if count := await self._within(type=kind):
                    groups.append(await self._group(kind, count))
            total = await self._within(**_other_than(present)) + sum(group.count for group in groups)
        if (rest := total - sum(group.count for group in groups)) > 0:
            groups.append(Group("unknown", rest, []))
        return groups

    async def _another_type(self, present: list[str], tried: set[str]) -> str | None:
        """No command prints a type, so the names of entities that are not counted yet serve as hints."""
        names = await self._queries.displays(self._each("random", _SAMPLE, **_other_than(present)))
        for guess in ("minecraft:player", *_type_guesses(list(names.values()))) if names else ():
            if guess not in tried and len(",type=!".join([*present, guess])) < _MAX_EXCLUDED_BYTES:
                tried.add(guess)
                if await self._count(type=guess):
                    return guess
        return None

    async def _within(self, **filters: object) -> int:
        count = await self._count(**filters)
        if self.radius and self.radius > _WIDEST_BOX:  # a range with only a lower end needs no box
            count -= await self._count(**filters, distance=f"{self.radius:f}..")
        return max(count, 0)

    async def _count(self, **filters: object) -> int:
        command = f"execute in {self.dimension} if entity {self._selector(**filters)}"
        found = _COUNT.match(await self._queries.console.ask(command))
        return int(found[1]) if found else 0

    async def _group(self, kind: str, count: int) -> Group:
        command = f"{self._each('random', MAX_PLACES, type=kind)} run data get entity @s Pos"
        places = parse_places(await self._queries.console.ask(command))
        sampled = await self._count(type=kind) if len(places) == MAX_PLACES else 0
        weight = sampled / MAX_PLACES if sampled > MAX_PLACES else None
        return Group(kind, count, list(filter(self._reaches, places)), weight)


def _type_guesses(displays: list[str]) -> Iterator[str]:
    yield from ("minecraft:item", "minecraft:villager")
    yield from filter(None, map(_type_named, displays))
    yield from (f"minecraft:{name}" for name in _RENAMED.split())


def _type_named(display: str) -> str | None:
    """`Minecart with Chest` is a chest_minecart, and `Oak Boat with Chest` an oak_chest_boat."""
    name = re.sub(r"(\w+) with (.+)", r"\2 \1", display[:64].lower()).replace(" ", "_")
    return f"minecraft:{name}" if re.fullmatch(r"[a-z_]+", name) else None


def _other_than(kinds: list[str]) -> dict[str, list[str]]:
    return {"type": [f"!{kind}" for kind in kinds]} if kinds else {}
