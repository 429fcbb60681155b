"""How many entities of each type there are, and where, when there are too many to read one by one."""

import re

import trio

from toolkit import selector
from toolkit.helpers import Json

from .entities import WIDEST_BOX, EntityScan, type_guesses
from .queries import Queries

MAX_PLACES = 2000  # of each type. For each one the game builds the entity's whole data.
SECONDS = 20.0
_SAMPLE = 64
_MAX_EXCLUDED_BYTES = 1100  # a command has room for 1,446

_COUNT = re.compile(r"Test passed[.,] [Cc]ount: (\d{1,10})")
_NUMBER = r"(-?\d{1,20}\.\d{1,30}(?:E-?\d)?)d"
_PLACE = re.compile(rf" has the following entity data: \[{_NUMBER}, {_NUMBER}, {_NUMBER}\]")


class Census:
    """Its cost in commands grows with the number of types, and not with the number of entities."""

    def __init__(self, queries: Queries, scan: EntityScan) -> None:
        self._queries = queries
        self._scan = scan

    async def take(self) -> list[Json]:
        """Each `type` with its `count`, and its `places`: all, or a sample in which each has a `weight`."""
        groups: list[Json] = []
        total = await self._within()
        with trio.move_on_after(SECONDS):
            present: list[str] = []
            tried: set[str] = set()
            while kind := await self._another_type(present, tried):
                present.append(kind)
                if count := await self._within(type=kind):
                    groups.append({"type": kind, "count": count, **await self._places(kind)})
            total = await self._within(**_other_than(present)) + sum(group["count"] for group in groups)
        if (rest := total - sum(group["count"] for group in groups)) > 0:
            groups.append({"type": "unknown", "count": rest, "places": []})
        return groups

    async def _another_type(self, present: list[str], tried: set[str]) -> str | None:
        """No command prints a type, so the names of entities that are not counted yet serve as hints."""
        others = self._selector(**_other_than(present), sort="random", limit=_SAMPLE)
        names = await self._queries.displays(f"execute in {self._scan.dimension} as {others}")
        for guess in ("minecraft:player", *type_guesses(list(names.values()))) if names else ():
            if guess not in tried and len(",type=!".join([*present, guess])) < _MAX_EXCLUDED_BYTES:
                tried.add(guess)
                if await self._count(type=guess):
                    return guess
        return None

    async def _within(self, **filters: object) -> int:
        radius, count = self._scan.radius, await self._count(**filters)
        if radius and radius > WIDEST_BOX:  # a range with only a lower end needs no box
            count -= await self._count(**filters, distance=f"{radius:f}..")
        return max(count, 0)

    async def _count(self, **filters: object) -> int:
        command = f"execute in {self._scan.dimension} if entity {self._selector(**filters)}"
        found = _COUNT.match(await self._queries.console.ask(command))
        return int(found[1]) if found else 0

    async def _places(self, kind: str) -> Json:
        chosen = self._selector(type=kind, sort="random", limit=MAX_PLACES)
        command = f"execute in {self._scan.dimension} as {chosen} run data get entity @s Pos"
        places = [list(map(float, each)) for each in _PLACE.findall(await self._queries.console.ask(command))]
        found: Json = {"places": [place for place in places if self._scan.reaches(place)]}
        if len(places) == MAX_PLACES and (count := await self._count(type=kind)) > MAX_PLACES:
            found["weight"] = count / MAX_PLACES
        return found

    def _selector(self, **filters: object) -> str:
        return selector("@e", **self._scan.filters | filters)


def _other_than(kinds: list[str]) -> Json:
    return {"type": [f"!{kind}" for kind in kinds]} if kinds else {}
