"""Entity arguments: names, UUIDs and selectors."""

import math
import random
import re
import uuid
from collections.abc import Callable

import attrs

from .._entities import Entity, Player, namespaced
from .reader import NUMBER, UNKNOWN, CommandError, Reader, Source

_SORTS = ("nearest", "furthest", "random", "arbitrary")
_STALLS_PAPER = 1_000_000  # it visits every 512-block region in the box
_UUID = "-".join(f"[0-9a-fA-F]{{{digits}}}" for digits in (8, 4, 4, 4, 12))
_FILTERS: dict[str, Callable[[Entity, str], bool]] = {
    "type": lambda entity, value: entity.type == namespaced(value),
    "name": lambda entity, value: entity.name == value,
    "tag": lambda entity, value: value in entity.nbt.get("Tags", ()) if value else not entity.nbt.get("Tags"),
    "gamemode": lambda entity, value: isinstance(entity, Player) and entity.game_mode == value,
}


@attrs.define
class Selector:
    pool: Callable[[Source], list[Entity]]
    players_only: bool
    limit: int | None = None
    sort: str = "arbitrary"
    filters: list[tuple[str, str, bool]] = attrs.Factory(list)
    origin: dict[str, float] = attrs.Factory(dict)
    distance: tuple[float, float] | None = None

    def find(self, source: Source) -> list[Entity]:
        origin = [self.origin.get(axis, here) for axis, here in zip("xyz", source.position, strict=True)]
        found = [
            entity
            for entity in self.pool(source)
            if all(_FILTERS[key](entity, value) != negated for key, value, negated in self.filters)
        ]
        if self.distance or self.origin:  # either one ties the selector to a dimension
            near, far = self.distance or (0, math.inf)
            world = source.world
            if world._is_paper and world._thread and not self.players_only and _STALLS_PAPER < far < math.inf:
                world._thread.stalled = True
            found = [e for e in found if e.dimension == source.dimension]
            found = [e for e in found if near <= math.dist(e.position, origin) <= far]
        if self.sort == "random":
            random.shuffle(found)
        elif self.sort != "arbitrary":
            found.sort(key=lambda entity: math.dist(entity.position, origin), reverse=self.sort == "furthest")
        return found[: self.limit]

    def entities(self, source: Source) -> list[Entity]:
        if found := self.find(source):
            return found
        raise CommandError("No entity was found")

    def players(self, source: Source) -> list[Player]:
        if found := [entity for entity in self.find(source) if isinstance(entity, Player)]:
            return found
        raise CommandError("No player was found")


def target(reader: Reader, *, players: bool = False, one: bool = False) -> Selector:
    """Read an entity argument."""
    start = reader.at
    if not reader.more:
        raise reader.error(UNKNOWN)
    found = selector(reader) if reader.sees("@") else _named(reader)
    if one and found.limit != 1:
        kind = "player" if players else "entity"
        raise reader.error(
            f"Only one {kind} is allowed, but the provided selector allows more than one", start
        )
    if players and not found.players_only:
        raise reader.error(
            "Only players may be affected by this command, but the provided selector includes entities", start
        )
    reader.gap()
    return found


def _named(reader: Reader) -> Selector:
    start, name = reader.at, reader.string()
    if re.fullmatch(_UUID, name):
        wanted = str(uuid.UUID(name))
        return Selector(lambda source: [e for e in source.world._ticking() if e.uuid == wanted], False, 1)
    if not 1 <= len(name) <= 16:
        raise reader.error("Invalid name or UUID", start)
    return Selector(
        lambda source: [p for p in source.world.players if p.name.lower() == name.lower()], True, 1
    )


def selector(reader: Reader) -> Selector:
    """Read `@x[...]`, without the space after it."""
    kind = reader.take("@.?")
    if kind == "@s":
        found = Selector(lambda source: [source.entity] if source.entity else [], players_only=True, limit=1)
    elif kind in ("@a", "@p", "@r"):
        found = Selector(lambda source: list(source.world.players), players_only=True)
    elif kind in ("@e", "@n"):
        found = Selector(lambda source: source.world.entities, players_only=False)
    else:
        raise reader.error(f"Unknown selector type '{kind}'", reader.at - len(kind))
    if kind in ("@p", "@n", "@r"):
        found.limit, found.sort = 1, "random" if kind == "@r" else "nearest"
    if reader.take(r"\[ *"):
        while not reader.take(r"\]"):
            _option(reader, found)
            if not reader.take(" *, *| *(?=])") and not reader.sees("]"):
                raise reader.error("Expected end of options")
    return found


def _option(reader: Reader, found: Selector) -> None:
    start, key = reader.at, reader.string()
    if key not in (*_FILTERS, "x", "y", "z", "distance", "limit", "sort"):
        raise reader.error(f"Unknown option '{key}'", start)
    reader.need(" *= *", f"Expected value for option '{key}'")
    if key in _FILTERS:
        negated = bool(reader.take("! *"))
        value = reader.identifier("Invalid or unknown entity type '{}'") if key == "type" else reader.string()
        found.filters.append((key, value, negated))
        found.players_only |= value == "minecraft:player" and key == "type" and not negated
    elif key == "limit":
        found.limit = int(reader.need("[1-9][0-9]{0,8}", "Limit must be at least 1"))
    elif key == "sort":
        found.sort = reader.need("|".join(_SORTS), "Invalid or unknown sort type")
    elif key == "distance":
        size = r"[0-9]*\.?[0-9]+"
        text = reader.need(rf"(?:{size})?\.\.{size}|{size}(?:\.\.)?", "Expected value or range of values")
        near, dots, far = text.partition("..")
        found.distance = (float(near or 0), float(far or math.inf) if dots else float(near))
    else:
        found.origin[key] = float(reader.need(NUMBER, "Expected double"))


def counted(targets: list[Entity] | list[Player], plural: str) -> str:
    """One target's name, or how many there are."""
    return targets[0]._display if len(targets) == 1 else f"{len(targets)} {plural}"
