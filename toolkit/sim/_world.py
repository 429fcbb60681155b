"""The simulated world: plain, synchronous state."""

from __future__ import annotations

import hashlib
import itertools
import math
import os
import re
import uuid as uuids
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import attrs

from toolkit._minecraft import snbt

from . import _disk
from ._entities import DIMENSIONS, OVERWORLD, Entity, Player, Vector, namespaced, title

SPAWN: Vector = (0.5, 70.0, 0.5)
AIR = "minecraft:air"
GAME_VERSION = "26.2"
_VIEW_CHUNKS = 10
_DEATH_TICKS = 20

Place = tuple[str, int, int, int]
Chunk = tuple[str, int, int]


@attrs.frozen
class Happening:
    """What the world tells the mod and the log about."""

    kind: str
    who: Entity | None = None
    text: str = ""
    line: str = ""  # as players see it


def chunk_at(dimension: str, x: float, z: float) -> Chunk:
    return dimension, math.floor(x) >> 4, math.floor(z) >> 4


class World:
    """A small flat world, simulated. The ground's surface is at y = 70, and nothing moves by itself.

    `directory` is a folder for the world's files. `carpet` adds Carpet's `/player` command.
    Chunks are loaded near a player, when forced, and within `spawn_chunks` of the origin.
    """

    def __init__(
        self,
        *,
        name: str = "simulated-world",
        directory: str | os.PathLike[str] | None = None,
        carpet: bool = False,
        spawn_chunks: int | None = 8,
    ) -> None:
        self.name = name
        self.directory = None if directory is None else Path(directory).absolute()
        self.tick = 0
        """Server ticks so far. They go on under `tick freeze`."""
        self.frozen = False
        self.weather = "clear"
        self.commands: list[str] = []
        """Every command received from any link, in order, less a leading slash."""
        self.on_message: list[Callable[[Player, str], object]] = []
        """Each is called with the player and the text when a player is shown a message."""

        self._carpet = carpet
        self._spawn_chunks = spawn_chunks
        self._entities: dict[str, Entity] = {}  # by UUID, in tick order
        self._players: dict[str, Player] = {}  # by lower-case name
        self._dying: list[Entity] = []
        self._ids = itertools.count(1)
        self._blocks: dict[Place, str] = {}
        self._block_data: dict[Place, dict[str, Any]] = {}
        self._forced: set[Chunk] = set()
        self._ops: set[str] = set()
        self._banned: set[str] = set()
        self._arriving: set[str] = set()
        self._game_time = self._day_time = self._steps = 0
        self._saving = True
        self._scripts: list[tuple[str | re.Pattern[str], list[str]]] = []
        self._due: dict[int, list[Callable[[], object]]] = {}
        self._listeners: list[Callable[[Happening], None]] = []
        self._thread: Any = None  # the game thread, once a server needs one
        if self.directory:
            _disk.load(self, self.directory)
            self._save()

    @property
    def players(self) -> list[Player]:
        """The players online, in the order they joined."""
        return list(self._players.values())

    @property
    def entities(self) -> list[Entity]:
        """The live entities in loaded chunks, players included, in tick order."""
        return [entity for entity in self._ticking() if not entity._dying]

    def player(self, name: str) -> Player:
        """The online player of that name."""
        if name.lower() not in self._players:
            raise LookupError(f"no player called {name!r} is online; call add_player first")
        return self._players[name.lower()]

    def add_player(
        self,
        name: str,
        position: Vector = SPAWN,
        yaw: float = 0.0,
        pitch: float = 0.0,
        dimension: str = OVERWORLD,
        *,
        uuid: str | None = None,
        game_mode: str = "survival",
        prefix: str = "",
    ) -> Player:
        """Let a player join. The UUID defaults to the one an offline-mode server gives that name."""
        if not re.fullmatch(r"[!-~]{1,16}", name):
            raise ValueError(f"{name!r} is not a player name: use 1 to 16 ASCII characters and no space")
        if name.lower() in self._players:
            raise ValueError(f"{name} is already online")
        return self._join(name, position, yaw, pitch, dimension, uuid, game_mode=game_mode, prefix=prefix)

    def remove_player(self, name: str, reason: str = "Disconnected") -> None:
        """Let a player leave."""
        player = self.player(name)
        del self._players[name.lower()]
        self._remove(player)
        self._tell("leave", player, reason, f"{player._display} left the game")

    def chat(self, name: str, text: str) -> None:
        """Let a player type `text` in chat."""
        player = self.player(name)
        self._tell("chat", player, text, f"<{player._display}> {text}")

    def kill(self, victim: Entity | str, how: str = "was killed") -> None:
        """Kill an entity, or a player by name. `how` ends a player's death message; they respawn at once."""
        entity = self.player(victim) if isinstance(victim, str) else victim
        if isinstance(entity, Player):
            self._tell("death", entity, line=f"{entity._display} {how}")
            entity.position, entity.dimension = SPAWN, OVERWORLD
            if entity._fake:
                self.remove_player(entity.name, "Killed")
        elif not entity._living or entity._kind == "armor_stand":
            self._remove(entity)
        elif not entity._dying:
            entity._dying = _DEATH_TICKS
            self._dying.append(entity)

    def award(self, name: str, advancement: str) -> None:
        """Let a player make an advancement, such as `Stone Age`."""
        player = self.player(name)
        self._tell("advancement", player, line=f"{player._display} has made the advancement [{advancement}]")

    def block(self, x: int, y: int, z: int, dimension: str = OVERWORLD) -> str:
        """The block there, with the properties it was placed with."""
        if placed := self._blocks.get((dimension, x, y, z)):
            return placed
        if not -64 <= y < 70:
            return AIR
        layer = "grass_block" if y == 69 else "dirt" if y > 65 else "stone" if y > -64 else "bedrock"
        return f"minecraft:{layer}"

    def set_block(self, x: int, y: int, z: int, block: str, dimension: str = OVERWORLD) -> None:
        """Place a block, such as `minecraft:barrel` or `oak_stairs[facing=east]`."""
        self._blocks[dimension, x, y, z] = namespaced(block)
        self._block_data.pop((dimension, x, y, z), None)

    def summon(
        self,
        type: str,  # noqa: A002
        position: Vector = SPAWN,
        nbt: str | dict[str, Any] | None = None,
        dimension: str = OVERWORLD,
    ) -> Entity:
        """Add an entity and its `Passengers`. `nbt` is SNBT text or a dict."""
        data = snbt.loads(nbt) if isinstance(nbt, str) else nbt or {}
        entity = self._create(namespaced(type), _vector(position), data, _dimension(dimension))
        if self._clashes(entity):
            raise ValueError("an entity with that UUID already exists")
        self._entities |= {each.uuid: each for each in entity._with_riders()}
        return entity

    def advance(self, ticks: int = 1) -> None:
        """Let server ticks pass."""
        for _ in range(ticks):
            self.tick += 1
            if self._steps or not self.frozen:
                self._steps = max(0, self._steps - 1)
                self._game_time += 1
                self._day_time += 1
                for entity in self._dying:
                    entity._dying -= 1
                    if not entity._dying:
                        self._remove(entity)
                self._dying = [entity for entity in self._dying if entity._dying]
            for action in self._due.pop(self.tick, ()):
                action()

    def script(self, command: str | re.Pattern[str], output: str | Iterable[str]) -> None:
        """Answer a command with these lines instead of running it. The newest script that fits wins.

        A string must equal the command, less its slash. A compiled pattern must match at its start.
        """
        wanted = command.removeprefix("/") if isinstance(command, str) else command
        self._scripts.insert(0, (wanted, [output] if isinstance(output, str) else list(output)))

    def _join(
        self,
        name: str,
        at: Vector,
        yaw: float,
        pitch: float,
        dimension: str,
        uuid: str | None = None,
        **more: Any,
    ) -> Player:
        digest = hashlib.md5(f"OfflinePlayer:{name}".encode(), usedforsecurity=False).digest()
        uuid = str(uuids.UUID(uuid) if uuid else uuids.UUID(bytes=digest, version=3))
        place: dict[str, Any] = {"position": _vector(at), "dimension": _dimension(dimension)}
        player = Player(id=next(self._ids), name=name, uuid=uuid, yaw=yaw, pitch=pitch, **place, **more)
        self._players[name.lower()] = self._entities[uuid] = player
        self._tell("join", player, line=f"{player._display} joined the game")
        return player

    def _save(self) -> None:
        if self.directory:
            _disk.save(self, self.directory)

    def _after(self, ticks: int, action: Callable[[], object]) -> None:
        self._due.setdefault(self.tick + ticks, []).append(action)

    def _tell(self, kind: str, who: Entity | None = None, text: str = "", line: str = "") -> None:
        for listener in list(self._listeners):
            listener(Happening(kind, who, text, line))

    def _show(self, player: Player, text: str) -> None:
        player.messages.append(text)
        for callback in list(self.on_message):
            callback(player, text)

    def _loaded(self, dimension: str, x: float, z: float) -> bool:
        chunk = chunk_at(dimension, x, z)

        def near(centre: Chunk, reach: int) -> bool:
            return (
                centre[0] == dimension and max(abs(centre[1] - chunk[1]), abs(centre[2] - chunk[2])) <= reach
            )

        return (
            chunk in self._forced
            or (self._spawn_chunks is not None and near((OVERWORLD, 0, 0), self._spawn_chunks))
            or any(near(chunk_at(p.dimension, *p.position[::2]), _VIEW_CHUNKS) for p in self.players)
        )

    def _ticking(self) -> list[Entity]:
        return [e for e in list(self._entities.values()) if self._loaded(e.dimension, *e.position[::2])]

    def _create(self, kind: str, position: Vector, data: dict[str, Any], dimension: str) -> Entity:
        match data.get("UUID"):
            case [int(), int(), int(), int()] as ints:
                uuid = str(snbt.uuid_from_ints(ints))
            case _:
                uuid = str(uuids.uuid4())
        entity = Entity(
            id=next(self._ids), type=kind, name=title(kind), uuid=uuid, position=position, dimension=dimension
        )
        entity._load(data | {"Pos": list(position)})
        riders = data.get("Passengers")
        for rider in riders if isinstance(riders, list) else ():
            if isinstance(rider, dict) and isinstance(rider.get("id"), str):
                passenger = self._create(namespaced(rider["id"]), position, rider, dimension)
                passenger._load({"Pos": rider.get("Pos")})
                passenger._vehicle = entity
                entity._passengers.append(passenger)
        return entity

    def _clashes(self, entity: Entity) -> bool:
        return any(each.uuid in self._entities for each in entity._with_riders())

    def _remove(self, entity: Entity) -> None:
        self._entities.pop(entity.uuid, None)
        if entity._vehicle:
            entity._vehicle._passengers.remove(entity)
        for passenger in entity._passengers:
            passenger._vehicle = None


def _vector(position: Vector) -> Vector:
    x, y, z = position
    return float(x), float(y), float(z)


def _dimension(name: str) -> str:
    if namespaced(name) not in DIMENSIONS:
        raise ValueError(f"unknown dimension {name!r}: use one of {', '.join(DIMENSIONS)}")
    return namespaced(name)
