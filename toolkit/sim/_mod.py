"""The mod inside the game: its event stream, and the work behind its server-vantage requests."""

import contextlib
import math
import time
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Mapping
from pathlib import Path

import trio

from . import _commands
from ._commands.reader import Parser, Source
from ._entities import OVERWORLD, Entity, Player
from ._frames import (
    Frame,
    RefusedError,
    bundle_view,
    encode,
    entity_record,
    frame,
    look,
    millis,
    player_and_view,
    rotation,
    xyz,
)
from ._properties import name_level
from ._server import Mailbox
from ._world import Happening, World

VERSIONS = ("0.5.0", "0.6.0", "0.7.0", "0.8.0", "0.9.0")


class ContextCache:
    """What each player saw when they spoke."""

    def __init__(self, capacity: int, ttl_seconds: float, clock: Callable[[], float]) -> None:
        self._capacity, self._ttl, self._clock = capacity, ttl_seconds, clock
        self._entries: dict[str, tuple[float, Frame]] = {}  # oldest first
        self._counts: Counter[str] = Counter()

    def put(self, bundle: Frame) -> None:
        now, entries = self._clock(), self._entries
        entries[bundle["context_id"]] = (now, bundle)
        while entries:
            oldest = next(iter(entries))
            stale = now - entries[oldest][0] > self._ttl
            if not stale and len(entries) <= self._capacity:
                break
            del entries[oldest]
            self._counts["expired" if stale else "evicted"] += 1

    def get(self, context_id: str) -> Frame:
        found: Frame = {"status": "not_found"}
        outcome = "misses"
        if context_id in self._entries:
            stored, bundle = self._entries[context_id]
            age = self._clock() - stored
            if age > self._ttl:
                del self._entries[context_id]
                found = {
                    "status": "expired",
                    "capturedAt": bundle["capturedAt"],
                    "ageMillis": int(age * 1000),
                }
                outcome = "expired"
            else:
                found, outcome = {"status": "ok", "ageMillis": int(age * 1000), "context": bundle}, "hits"
        self._counts[outcome] += 1
        return frame("context", context_id=context_id, **found, cache=self._size())

    def statistics(self) -> Frame:
        counts = {name: self._counts[name] for name in ("hits", "misses", "expired", "evicted")}
        return frame("context_stats", status="ok", cache=self._size() | counts)

    def _size(self) -> Frame:
        return {"capacity": self._capacity, "ttlMillis": int(self._ttl * 1000), "size": len(self._entries)}


class Mod:
    """Shared by the line protocol and the control protocol."""

    instance = "server"

    def __init__(
        self, world: World, version: str, directory: Path | None, newline: str, cache: tuple[int, float]
    ) -> None:
        if version not in VERSIONS:
            raise ValueError(
                f"the simulator has no mod version {version!r}: use one of {', '.join(VERSIONS)}"
            )
        self.world, self.version, self.directory, self.newline = world, version, directory, newline
        self.outlets: list[Callable[[Frame], Awaitable[None]]] = []
        self.control = False
        self.port = 0
        self._cache = cache
        self._clock: Callable[[], float] = time.monotonic
        self._events: Mailbox[Frame] = Mailbox()
        self._turn = trio.Lock()
        self._servers = 0
        self.reset()

    def reset(self) -> None:
        """Forget what a restart of the game forgets."""
        self.contexts = ContextCache(*self._cache, lambda: self._clock())
        self._events.items.clear()
        self._chats = 0
        self._sink_alive = True

    def since(self, version: str) -> bool:
        return VERSIONS.index(self.version) >= VERSIONS.index(version)

    @property
    def capabilities(self) -> list[str]:
        if not self.since("0.6.0"):
            return ["state", "entities", "command", "wait", "mark", "snapshot", "events:game"]
        listed = (
            "state entities player player:view command context wait mark snapshot events:game events:chat"
        )
        if self.since("0.9.0"):  # whether the plain tokens stay is unknown, so nothing may rely on them
            listed = listed.replace("entities", "entities:nbt").replace("snapshot", "snapshot:entity-nbt")
        return listed.split()

    @contextlib.contextmanager
    def running(self, nursery: trio.Nursery) -> Iterator[None]:
        if not self._servers:
            self.reset()
            if self.directory and self.instance == "server":
                self.world._move_into(self.directory.parent)
                name_level(self.world, self.directory.parent)
            self._clock = trio.lowlevel.current_clock().current_time
            self.world._listeners.append(self.hear)
        self._servers += 1
        nursery.start_soon(self._sink)
        try:
            yield
        finally:
            self._servers -= 1
            if not self._servers:
                self.world._listeners.remove(self.hear)

    def emit(self, kind: str, /, **fields: object) -> None:
        self._events.post(frame(kind, **fields, event=True))

    async def _sink(self) -> None:
        """Write each event to the file, then to each connection in turn, however long that takes."""
        async with self._turn:
            while True:
                event = await self._events.take()
                try:
                    self.append("events.jsonl", event)
                except (OSError, UnicodeEncodeError):
                    self._sink_alive = False  # as in the mod, one failed write ends all events
                for outlet in list(self.outlets) if self._sink_alive else ():
                    await outlet(event)

    def append(self, name: str, record: Frame) -> None:
        line = (encode(record) + self.newline).encode()
        if self.directory and self._sink_alive:
            with (self.directory / name).open("ab") as file:
                file.write(line)

    def hear(self, happening: Happening) -> None:
        player = happening.who
        if happening.kind not in ("chat", "say") or not isinstance(player, Player) or not self.since("0.6.0"):
            return
        self._chats += 1
        context_id, view = f"ctx-{uuid.uuid4()}", bundle_view(look(self.world, player))
        context = {
            "schema": "player-context/1",
            "uuid": player.uuid,
            "name": player.name,
            "tick": self.world.tick,
            "timing": "receipt" if happening.kind == "chat" else "broadcast",
            "dimension": player.dimension,
            **xyz(player),
            **rotation(player),
            "view": {"type": view["type"]},
        }
        self.contexts.put(
            context | {"context_id": context_id, "seq": self._chats, "capturedAt": millis(), "view": view}
        )
        self.emit(
            "chat",
            seq=self._chats,
            text=happening.text,
            sender=player.name,
            context_id=context_id,
            context=context,
        )

    def reply(self, kind: str, **fields: object) -> Frame:
        about = {"instance": "server", "protocol": 1, "modVersion": self.version, "tick": self.world.tick}
        return frame(kind, **about, **fields)

    @property
    def world_dir(self) -> str:
        return f"{self.world.directory or Path('/simulated', self.world.name)}/."  # the game does not tidy it

    def state(self) -> Frame:
        world, entities = self.world, self.world.entities
        state = self.reply(
            "state",
            inWorld=True,
            levelName=world.name,
            worldDir=self.world_dir,
            players=len(world.players),
            serverVersion=self.world.version,
            playerList=[
                {"name": p.name, "uuid": p.uuid, **xyz(p), "dimension": p.dimension} for p in world.players
            ],
            levels=[
                {"dimension": d, "entities": sum(e.dimension == d for e in entities)} for d in world._physics
            ],
        )
        if self.since("0.7.0"):
            state["samePortSpike"] = {"enabled": False}
        if self.since("0.8.0"):
            state["control"] = {"enabled": self.control, "transport": "same-port-tls"}
        return state

    @property
    def default_dimension(self) -> str:
        players = self.world.players
        return players[0].dimension if players and not self.since("0.9.0") else OVERWORLD

    def around(self, dimension: str, radius: float, without_player: str) -> list[Entity]:
        """The entities of a dimension, within `radius` of its first player if that is above zero."""
        listed = self.world.entities if self.since("0.6.0") else self.world._ticking()
        found = [entity for entity in listed if entity.dimension == dimension]
        if not radius > 0:
            return found
        centre = next((player for player in self.world.players if player.dimension == dimension), None)
        if centre is None:
            raise RefusedError(without_player)
        return [entity for entity in found if math.dist(entity.position, centre.position) <= radius]

    def entities(self, radius: float) -> Frame:
        dimension = self.default_dimension
        found = self.around(
            dimension, radius, "a radius needs at least one player; use ENTITIES for everything"
        )
        about = {"instance": "server", "tick": self.world.tick, "radius": radius, "dimension": dimension}
        return frame("entities", **about, entities=[entity_record(entity) for entity in found])

    def player(self, query: str) -> Frame:
        digits = query.replace("-", "").lower()
        by_uuid = next((p for p in self.world.players if p.uuid.replace("-", "") == digits), None)
        if not (player := by_uuid or self.world._players.get(query.lower())):
            return self.reply("player", query=query, found=False, error=f"no online player matches {query}")
        matched = "uuid" if by_uuid else "name"
        return self.reply(
            "player", query=query, found=True, matchedBy=matched, **player_and_view(self.world, player)
        )

    def command(self, line: str, table: Mapping[str, Parser] | None = None) -> Frame:
        command = line.removeprefix("/")
        output = _commands.run(Source(self.world), command, table)
        for text in output:
            self.emit("game", text=text)
        return frame("cmd_ack", detail=command, output=output)

    def mark(self, text: str) -> Frame:
        self.emit("mark", text=text)
        return frame("mark_ack", detail=text)
