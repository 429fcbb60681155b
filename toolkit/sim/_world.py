"""The simulated world: plain, synchronous state."""

import copy
import hashlib
import itertools
import math
import os
import re
import uuid as uuids
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from toolkit._minecraft import snbt
from toolkit.sim._blocks import BlockType

from . import _drops, _physics
from ._blocks import Blocks, Cell, Chunk, chunk_at
from ._entities import DIMENSIONS, OVERWORLD, SPAWN, Entity, Objective, Player, Vector, namespaced, title
from ._physics import Physics

if TYPE_CHECKING:
    from ._disk.saving import Disk

GAME_VERSION = "26.2"
_VIEW_CHUNKS = 10
_DEATH_TICKS = 20
_LOADING_TICKS = 3
_LOADED_EACH_TICK = 16


@attrs.frozen
class Happening:
    """What the world tells the mod and the log about."""

    kind: str
    who: Entity | None = None
    text: str = ""
    line: str = ""  # as players see it


class World:
    """A small flat world, simulated. The ground's surface is at y = 70, and no entity moves by itself.

    `directory` is a folder for the world's files. With `copy_of` it starts as a copy of that real save.
    `version` is the game's, from 1.20. `carpet` adds Carpet's `/player` command.
    Chunks are loaded near a player, when forced, and within `spawn_chunks` of the origin.
    """

    def __init__(
        self,
        *,
        name: str = "simulated-world",
        directory: str | os.PathLike[str] | None = None,
        copy_of: str | os.PathLike[str] | None = None,
        version: str = GAME_VERSION,
        carpet: bool = False,
        spawn_chunks: int | None = 8,
    ) -> None:
        if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,3}){1,2}", version) or _numbers(version) < (1, 20):
            raise ValueError(f"{version!r} is not a game version from 1.20 on, such as 1.21.4")
        self.name = name
        self.version = version
        self.directory = None if directory is None else Path(directory).absolute()
        self.tick = 0
        """Server ticks so far. They go on under `tick freeze`."""
        self.frozen = False
        self.weather = "clear"
        self.commands: list[str] = []
        """Every command received from any link, in order, less a leading slash and Paper's `minecraft:`."""
        self.on_message: list[Callable[[Player, str], object]] = []
        """Each is called with the player and the text when a player is shown a message."""

        self._carpet = carpet
        self._spawn_chunks = spawn_chunks
        self._entities: dict[str, Entity] = {}  # by UUID, in tick order
        self._players: dict[str, Player] = {}  # by lower-case name
        self._visitors: dict[str, Player] = {}  # everyone who has been online, by UUID
        self._dying: list[Entity] = []
        self._boarding: list[tuple[Entity, Vector]] = []  # summoned riders, and the seats that they will take
        self._slow_tick = (0, 0)  # the latest: when it was, and its milliseconds
        self._ids = itertools.count(1)
        self._blocks = Blocks(self._since)
        self._physics: dict[str, Physics] = {}  # by dimension
        for each in DIMENSIONS:
            self._add_dimension(each)
        self._block_limit = 32768
        self._without_feedback: set[str] = set()  # dimensions whose rule for it is off
        self._keeping_inventory: set[str] = set()  # those whose rule for that is on
        self._storage: dict[str, dict[str, Any]] = {}
        self._loading: dict[Chunk, int] = {}  # forced chunks, each with the tick at which it is ready
        self._spawn = SPAWN
        self._forced: set[Chunk] = set()
        self._ops: set[str] = set()
        self._objectives: dict[str, Objective] = {}
        self._banned: set[str] = set()
        self._arriving: set[str] = set()
        self._game_time = self._day_time = self._steps = 0
        self._saving = True
        self._is_paper = False
        self._disk: Disk | None = None
        self._scripts: list[tuple[str | re.Pattern[str], list[str]]] = []
        self._due: dict[int, list[Callable[[], object]]] = {}
        self._listeners: list[Callable[[Happening], None]] = []
        self._thread: Any = None  # the game thread, once a server needs one
        if self.directory:
            from ._disk.opening import open_folder  # slow to import, and only a world with files needs it

            self._disk = open_folder(self, self.directory, None if copy_of is None else Path(copy_of))
        elif copy_of is not None:
            raise ValueError("copy_of needs a directory to put the copy in")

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
        position: Vector | None = None,
        yaw: float = 0.0,
        pitch: float = 0.0,
        dimension: str = OVERWORLD,
        *,
        uuid: str | None = None,
        game_mode: str = "survival",
        prefix: str = "",
    ) -> Player:
        """Let a player join, by default at the spawn and with the UUID of an offline-mode server."""
        if not re.fullmatch(r"[!-~]{1,16}|\.[ -~]{0,14}[!-~]", name):  # a Bedrock name may keep its spaces
            raise ValueError(f"{name!r} is not a player name: use 1 to 16 ASCII characters and no space")
        if name.lower() in self._players:
            raise ValueError(f"{name} is already online")
        at = self._spawn if position is None else position
        return self._join(name, at, dimension, uuid, yaw=yaw, pitch=pitch, game_mode=game_mode, prefix=prefix)

    def remove_player(self, name: str, reason: str = "Disconnected") -> None:
        """Let a player leave."""
        player = self.player(name)
        if self._disk:
            self._disk.note_leaving(player)
        del self._players[name.lower()]
        self._remove(player)
        self._tell("leave", player, reason, f"{player._display} left the game")

    def chat(self, name: str, text: str) -> None:
        """Let a player type `text` in chat."""
        player = self.player(name)
        self._tell("chat", player, text, f"<{player._display}> {text}")

    def kill(self, victim: Entity | str, how: str = "was killed", *, respawn: bool = True) -> None:
        """Kill an entity, or a player by name. `how` ends a player's death message.

        With `respawn=False` a player stays on the death screen, where after 20 ticks no UUID finds them.
        What a player carried falls there, unless the game rule keeps it. In lava only netherite is left.
        """
        entity = self.player(victim) if isinstance(victim, str) else victim
        if isinstance(entity, Player):
            self._tell("death", entity, line=f"{entity._display} {how}")
            place = snbt.IntArray(map(math.floor, entity.position))
            entity.nbt["LastDeathLocation"] = {"pos": place, "dimension": entity.dimension}
            if self._rules_of(entity.dimension) not in self._keeping_inventory:
                in_lava = self.block(place[0], place[1], place[2], entity.dimension).startswith(
                    "minecraft:lava"
                )
                for stack in _drops.left_by(entity, in_lava=in_lava):
                    self.summon("item", entity.position, {"Item": stack, **_drops.FRESH}, entity.dimension)
            if entity._fake or respawn:
                self.respawn(entity.name)
            else:
                entity._dying = _DEATH_TICKS
                self._dying.append(entity)
            if entity._fake:
                self.remove_player(entity.name, "Killed")
        elif not entity._living or entity._kind == "armor_stand":
            self._remove(entity)
        elif not entity._dying:
            entity._dying = _DEATH_TICKS
            self._dying.append(entity)

    def respawn(self, name: str) -> None:
        """Bring a player back to life, at their respawn point if its bed still stands, or else the spawn."""
        player = self.player(name)
        if player._is_dead and self._rules_of(player.dimension) not in self._keeping_inventory:
            player.inventory.clear()  # what they were given on the death screen
        player.position, player.dimension, player._dying = self._spawn, OVERWORLD, 0
        if player._respawn:
            dimension, (x, y, z), is_forced = player._respawn
            if is_forced or re.search("_bed|respawn_anchor", self.block(x, y, z, dimension)):
                player.position, player.dimension = (x + 0.5, y + (not is_forced) + 0.0, z + 0.5), dimension
            else:
                player._respawn = None
        player.nbt.pop("Health", None)
        self._dying = [entity for entity in self._dying if entity is not player]
        self._entities[player.uuid] = player

    def set_respawn(self, name: str, x: int, y: int, z: int, dimension: str = OVERWORLD) -> None:
        """Let a player use the bed or respawn anchor there."""
        self.player(name)._respawn = self._dimension(dimension), (x, y, z), False

    def award(self, name: str, advancement: str) -> None:
        """Let a player make an advancement, such as `Stone Age`."""
        player = self.player(name)
        self._tell("advancement", player, line=f"{player._display} has made the advancement [{advancement}]")

    def block(self, x: int, y: int, z: int, dimension: str = OVERWORLD) -> str:
        """The block there, with the properties it was placed with. A saved one has all but its defaults."""
        return self._blocks.as_placed(dimension, x, y, z)

    def block_state(self, x: int, y: int, z: int, dimension: str = OVERWORLD) -> str:
        """The block there, with every property, sorted."""
        return self._blocks.state(dimension, x, y, z)

    def block_data(self, x: int, y: int, z: int, dimension: str = OVERWORLD) -> dict[str, Any] | None:
        """A copy of what the block there holds, such as a chest's `Items`. None for a plain block."""
        return copy.deepcopy(self._blocks.data(dimension, x, y, z))

    def set_block(
        self,
        x: int,
        y: int,
        z: int,
        block: str,
        dimension: str = OVERWORLD,
        *,
        nbt: str | dict[str, Any] | None = None,
    ) -> None:
        """Place a block, such as `minecraft:barrel` or `oak_stairs[facing=east]`. `nbt` is what it holds."""
        self._blocks.place(dimension, (x, y, z), namespaced(block), _data(nbt))

    def place_block(
        self,
        x: int,
        y: int,
        z: int,
        block: str,
        dimension: str = OVERWORLD,
        *,
        nbt: str | dict[str, Any] | None = None,
    ) -> None:
        """Place a block as a player does: a door or a bed comes whole, and the neighbours respond."""
        self._physics[self._dimension(dimension)].build((x, y, z), namespaced(block), _data(nbt))

    def break_block(self, x: int, y: int, z: int, dimension: str = OVERWORLD) -> None:
        """Break a block as a player does: a container spills its items, and the neighbours respond."""
        self._physics[self._dimension(dimension)].destroy((x, y, z))

    def put_item(
        self, x: int, y: int, z: int, slot: int, item: str, count: int = 1, dimension: str = OVERWORLD
    ) -> None:
        """Fill a slot of the container there."""
        self._blocks.set_stack(dimension, (x, y, z), slot, self._blocks.new_stack(item, count, {}))

    def take_item(
        self, x: int, y: int, z: int, slot: int, dimension: str = OVERWORLD
    ) -> dict[str, Any] | None:
        """Empty a slot of the container there, and give the stack that it held."""
        stack = self._blocks.stack(dimension, (x, y, z), slot)
        self._blocks.set_stack(dimension, (x, y, z), slot, None)
        return stack

    def add_block_type(self, name: str, **properties: Iterable[str]) -> None:
        """Let commands take a mod's block. Each property lists its values, the default first."""
        values = {key: tuple(listed) for key, listed in properties.items()}
        self._blocks.added_types[namespaced(name)] = BlockType(True, values)

    def add_dimension(self, name: str) -> None:
        """Add a plugin's world, such as `creative`, or a data pack's `pack:moon`. Do so before serving."""
        if not re.fullmatch(r"\w+:\w+", name := namespaced(name.lower()), re.A):
            raise ValueError(f"{name!r} is not a dimension's name: use letters, digits and underscores")
        self._add_dimension(name)

    def summon(
        self,
        type: str,  # noqa: A002
        position: Vector = SPAWN,
        nbt: str | dict[str, Any] | None = None,
        dimension: str = OVERWORLD,
    ) -> Entity:
        """Add an entity and its `Passengers`. `nbt` is SNBT text or a dict."""
        entity = self._create(namespaced(type), _vector(position), _data(nbt), self._dimension(dimension))
        if self._clashes(entity):
            raise ValueError("an entity with that UUID already exists")
        self._entities |= {each.uuid: each for each in entity._with_riders()}
        return entity

    def advance(self, ticks: int = 1) -> None:
        """Let server ticks pass."""
        for _ in range(ticks):
            self.tick += 1
            self._loading = {chunk: ready for chunk, ready in self._loading.items() if ready > self.tick}
            if self._steps or not self.frozen:
                self._steps = max(0, self._steps - 1)
                self._game_time += 1
                self._day_time += 1
                for rider, seat in self._boarding:
                    rider.position = seat
                self._boarding.clear()
                for physics in self._physics.values():
                    physics.tick()
                self._tick_drops()
                if self._game_time % _physics.CHECK_TICKS == 0:
                    self._check_hanging()
                for entity in self._dying:
                    entity._dying -= 1
                    if not entity._dying:
                        entity.nbt["Health"] = 0.0
                        self._remove(entity)
                self._dying = [entity for entity in self._dying if entity._dying]
            if self._disk:
                self._disk.tick()
            for action in self._due.pop(self.tick, ()):
                action()

    def script(self, command: str | re.Pattern[str], output: str | Iterable[str]) -> None:
        """Answer a command with these lines instead of running it. The newest script that fits wins.

        A string must equal the command, less its slash. A compiled pattern must match at its start.
        """
        wanted = command.removeprefix("/") if isinstance(command, str) else command
        self._scripts.insert(0, (wanted, [output] if isinstance(output, str) else list(output)))

    def _since(self, version: str) -> bool:
        return _numbers(self.version) >= _numbers(version)

    def _rules_of(self, dimension: str) -> str:
        """The dimension whose game rules hold there. Only Paper keeps them for each."""
        return dimension if self._is_paper else OVERWORLD

    def _add_dimension(self, name: str) -> None:
        physics = Physics(self._blocks, name, partial(self._loaded, name), partial(self._drop, name))
        self._physics.setdefault(name, physics)

    def _dimension(self, name: str) -> str:
        if namespaced(name) not in self._physics:
            raise ValueError(f"unknown dimension {name!r}: use one of {', '.join(self._physics)}")
        return namespaced(name)

    def _join(self, name: str, at: Vector, dimension: str, uuid: str | None = None, **more: Any) -> Player:
        digest = hashlib.md5(f"OfflinePlayer:{name}".encode(), usedforsecurity=False).digest()
        uuid = str(uuids.UUID(uuid) if uuid else uuids.UUID(bytes=digest, version=3))
        at, dimension = _vector(at), self._dimension(dimension)
        more["since"] = self._since
        player = Player(id=next(self._ids), name=name, uuid=uuid, position=at, dimension=dimension, **more)
        self._players[name.lower()] = self._entities[uuid] = self._visitors[uuid] = player
        if self._disk:
            self._disk.note_joining(player)
        self._tell("join", player, line=f"{player._display} joined the game")
        return player

    def _move_into(self, server_dir: Path) -> None:
        """A server with a folder keeps its world there, unless the world has a directory of its own."""
        from ._disk.opening import serve_from

        self._disk = serve_from(self, self._disk, server_dir)
        self.directory = self._disk.folder.path if self._disk else self.directory

    def _reload(self) -> None:
        from ._disk.opening import open_folder

        if not (disk := self._disk):
            raise ValueError("a world with no files has nothing to start again from")
        self._blocks.columns.clear()
        self._blocks.unsaved.clear()
        self._entities = {each.uuid: each for each in self.players}
        self._saving, self._loading, self._dying = True, {}, []
        self._disk = open_folder(self, disk.folder.path, None)
        self._disk.server_dir = disk.server_dir

    def _start_loading(self, chunks: Iterable[Chunk]) -> None:
        """For chunks that are about to be forced."""
        waiting = [chunk for chunk in chunks if not self._loaded(chunk[0], 16 * chunk[1], 16 * chunk[2])]
        for turn, chunk in enumerate(waiting, len(self._loading)):
            self._loading[chunk] = self.tick + _LOADING_TICKS + turn // _LOADED_EACH_TICK

    def _catch_up(self) -> None:
        """End the work that the game does in the background."""
        self._loading.clear()
        if self._disk:
            self._disk.finish()

    def _drop(self, dimension: str, cell: Cell, stack: dict[str, Any]) -> None:
        self.summon("item", (cell[0] + 0.5, cell[1], cell[2] + 0.5), {"Item": stack}, dimension)

    def _tick_drops(self) -> None:
        """Only those with a `PickupDelay`, so that an item which a test has put down stays."""
        for item in [each for each in self._entities.values() if "PickupDelay" in each.nbt]:
            is_ticking = "Item" in item.nbt and self._loaded(item.dimension, *item.position[::2])
            if is_ticking and not _drops.tick(item, self.players):
                self._remove(item)

    def _check_hanging(self) -> None:
        for entity in self._ticking():
            if stacks := _physics.drops(entity, self._physics[entity.dimension].state):
                self._remove(entity)
                for stack in stacks:
                    self.summon("item", entity.position, {"Item": stack}, entity.dimension)

    def _after(self, ticks: int, action: Callable[[], object]) -> None:
        self._due.setdefault(self.tick + ticks, []).append(action)

    def _tell(self, kind: str, who: Entity | None = None, text: str = "", line: str = "") -> None:
        for listener in list(self._listeners):
            listener(Happening(kind, who, text, line))

    def _show(self, player: Player, text: str) -> None:
        player.messages.append(text)
        for callback in list(self.on_message):
            callback(player, text)

    def _views(self) -> list[tuple[Chunk, int]]:
        """The middle and the reach of each square of chunks that is loaded, other than by force."""
        views = [(chunk_at(p.dimension, *p.position[::2]), _VIEW_CHUNKS) for p in self._players.values()]
        return views if self._spawn_chunks is None else [((OVERWORLD, 0, 0), self._spawn_chunks), *views]

    def _loaded(self, dimension: str, x: float, z: float) -> bool:
        chunk = chunk_at(dimension, x, z)
        return (chunk in self._forced and chunk not in self._loading) or any(
            centre[0] == dimension and max(abs(centre[1] - chunk[1]), abs(centre[2] - chunk[2])) <= reach
            for centre, reach in self._views()
        )

    def _heights(self, dimension: str, x: float, z: float) -> range:
        """Where blocks can be in that column. It is empty unless the chunk is loaded."""
        if not self._loaded(dimension, x, z):
            return range(0)
        return self._blocks.heights(chunk_at(dimension, x, z))

    def _ticking(self) -> list[Entity]:
        if self._disk:
            self._disk.follow_players()
        return [e for e in list(self._entities.values()) if self._loaded(e.dimension, *e.position[::2])]

    def _restore(self, data: dict[str, Any], dimension: str) -> None:
        """Bring back a saved entity, unless one with its UUID is here already."""
        entity = self._create(data["id"], _vector(data["Pos"]), data, dimension)
        if not self._clashes(entity):
            self._entities |= {each.uuid: each for each in entity._with_riders()}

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


@cache
def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def _data(nbt: str | dict[str, Any] | None) -> dict[str, Any]:
    return snbt.loads(nbt) if isinstance(nbt, str) else nbt or {}


def _vector(position: Vector) -> Vector:
    x, y, z = position
    return float(x), float(y), float(z)
