"""Whether the world's files are in reach, and turns at reading them."""

import contextlib
import math
import weakref
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

import trio
from attrs import frozen

from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json
from toolkit._interfaces.link import Link
from toolkit._interfaces.store import Store
from toolkit._settings.model import Config
from toolkit.worlds import SavedWorld
from toolkit.worlds._past.past import Past

MAX_NAMES = 50_000
_PREFIX = "name:v1:"
T = TypeVar("T")

CAPABILITY = "world_files"
READERS = 2
LOOK_EVERY = 2.0


class SeenNames:
    """The name that each player last had here. It outlasts the events, and the server's own memory."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.by_uuid: dict[str, str] = {key.removeprefix(_PREFIX): name for key, name in store.items(_PREFIX)}

    def note_events(self, events: Iterable[Json]) -> None:
        for event in events:
            self._note(event.get("sender") or event.get("player"), event.get("uuid"))
            self.note_players([event.get("context")])

    def note_players(self, records: object) -> None:
        for record in records if isinstance(records, list) else ():
            if isinstance(record, dict):
                self._note(record.get("name"), record.get("uuid"))

    def _note(self, name: object, uuid: object) -> None:
        if not (isinstance(name, str) and isinstance(uuid, str) and len(name) <= len(uuid) == 36):
            return
        known = self.by_uuid.get(uuid := uuid.lower())
        if name != known and (known or len(self.by_uuid) < MAX_NAMES) and (name + uuid).isprintable():
            self.by_uuid[uuid] = name
            with contextlib.suppress(ToolkitError):  # the journal has logged why
                self._store.set(_PREFIX + uuid, name)


class WorldFiles:
    def __init__(self, config: Config, names: Mapping[str, str]) -> None:
        self.world: SavedWorld | None = None
        self.why_not = ""
        self._config = config
        self.names = names
        self._past: Past | None = None
        self._named: Path | None = None  # by the game
        self._look_again_at = -math.inf
        self._readers = trio.CapacityLimiter(READERS)
        self._turns: weakref.WeakValueDictionary[str, _Turn] = weakref.WeakValueDictionary()

    def keep_past(self, past: Past | None) -> None:
        """Readers then find it on the world."""
        self._past = past
        if self.world:
            self.world.past = past

    def is_due(self) -> bool:
        """Whether to look again. A world can appear later, or be named only by the game."""
        return not self.world and trio.current_time() >= self._look_again_at

    def find(self, link: Link, state: Json | None = None) -> bool:
        """Look for the world's folder. True if that changed anything."""
        if state:
            self._look_again_at = trio.current_time() + LOOK_EVERY
            self._named = Path(named) if isinstance(named := state.get("worldDir"), str) else None
        before = self.world, self.why_not
        places = self._places(link)
        worlds = (SavedWorld(at, server_folder=self._config.server_dir, names=self.names) for at in places)
        found = next((world for world in worlds if world.exists()), None)
        if not (found and self.world and found.folder == self.world.folder):  # else its cache is kept
            self.world = found
            self.keep_past(self._past)
        where = f"There is no world at {places[0]}" if places else "The world's files are out of reach"
        advice = "Run the Toolkit on the server's machine, and give --server-dir or --world."
        self.why_not = "" if found else f"{where}. {advice}"
        return before != (self.world, self.why_not)

    async def read(self, caller: str, reader: Callable[[], T]) -> T:
        """A caller has one read at a time, so that another always finds a thread."""
        turn = self._turns.setdefault(caller, _Turn(trio.CapacityLimiter(1), self._readers))
        return await trio.to_thread.run_sync(reader, limiter=turn, abandon_on_cancel=True)  # type: ignore[arg-type]

    def _places(self, link: Link) -> list[Path]:
        config = self._config
        if config.world:
            return [config.world]
        if not link.shares_files or config.vantage != "server":
            return []
        places = [link.world_folder]
        if config.server_dir:
            places.append(SavedWorld.of_server(config.server_dir).folder)
        with contextlib.suppress(OSError, ValueError):  # a game in a container names a path of its own
            if self._named and self._named.is_absolute() and self._named.is_dir():
                places.insert(0, self._named)
        return [place for place in places if place]


@frozen(eq=False)
class _Turn:
    """Two limits as one. Trio releases it when the thread ends, even if the caller has long given up."""

    own: trio.CapacityLimiter
    shared: trio.CapacityLimiter

    async def acquire_on_behalf_of(self, borrower: object) -> None:
        await self.own.acquire_on_behalf_of(borrower)
        try:
            await self.shared.acquire_on_behalf_of(borrower)
        except BaseException:
            self.own.release_on_behalf_of(borrower)
            raise

    def release_on_behalf_of(self, borrower: object) -> None:
        self.shared.release_on_behalf_of(borrower)
        self.own.release_on_behalf_of(borrower)
