"""When the files are written. The game's writing thread is stood in for by ticks, so a test can step it."""

import contextlib
import itertools
import logging
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from toolkit.worlds import WorldError, nbt

from .._block_entities import Nbt
from .._blocks import Chunk, chunk_at
from .._entities import DIMENSIONS, Player
from .chunks import DATA_VERSION, encode, write_chunks
from .folder import Folder, Savable, data_version, remember_names

if TYPE_CHECKING:
    from toolkit.worlds import Dimension

_AUTOSAVE_TICKS = 6000
_EARLY_EACH_TICK = 20
_EARLY_COOLDOWN_TICKS = 200
_WRITES_EACH_TICK = 64
_WRITE_DELAY_TICKS = 2

_log = logging.getLogger(__name__)


class Disk:
    def __init__(self, world: Savable, folder: Folder, *, generates: bool) -> None:
        self.folder = folder
        self.server_dir: Path | None = None
        self.generated: set[Chunk] = set()
        self.unread: dict[Chunk, Dimension] = {}  # chunks whose entities are still only in the files
        self._world = world
        self._generates = generates
        self._loaded_for: object = None
        self._loaded: set[Chunk] = set()
        self._left: set[Chunk] = set()  # unloaded since the last tick
        self._saved_entities: dict[Chunk, list[Nbt]] = {}
        self._rests_until: dict[Chunk, int] = {}
        self._queue: dict[tuple[str, Chunk], bytes | None] = {}
        self._writes_from = 0

    def start(self) -> None:
        self.folder.prepare()
        self.save_all(flush=True)

    def follow_players(self) -> None:
        """Generate the chunks that have come to be loaded, and bring in their entities."""
        world = self._world
        if (views := world._views(), world._forced) == self._loaded_for:
            return
        self._loaded_for = views, set(world._forced)
        loaded = world._forced | {
            (dimension, x + east, z + south)
            for (dimension, x, z), reach in views
            for east, south in itertools.product(range(-reach, reach + 1), repeat=2)
        }
        self._left, self._loaded = (self._left | self._loaded) - loaded, loaded
        if self._generates:
            world._blocks.unsaved |= dict.fromkeys(sorted(loaded - self.generated))
            self.generated |= loaded
        self._read_entities(loaded)

    def save_all(self, *, flush: bool) -> None:
        """Players are written now. Chunks are copied now and written later, unless this is a flush."""
        world = self._world
        self.follow_players()
        for name in world._physics.keys() - DIMENSIONS:
            self.folder.prepare_dimension(name, paper=world._is_paper)
        for player in list(world._visitors.values()):
            self._save_player(player)
        self._queue_chunks(world._blocks.unsaved)
        self._queue_entities(None)
        if flush:
            self._write(len(self._queue))
        self.folder.write_level(world)

    def tick(self) -> None:
        world = self._world
        self.follow_players()
        with _in_background():
            if world._saving and world.tick % _AUTOSAVE_TICKS == 0:
                self.save_all(flush=False)
            elif world._saving:
                self._save_early()
            if self._queue and world.tick >= self._writes_from:
                self._write(_WRITES_EACH_TICK)

    def finish(self) -> None:
        """End the writes that have been started."""
        with _in_background():
            self._write(len(self._queue))

    def note_joining(self, player: Player) -> None:
        if self.server_dir:
            with _in_background():
                remember_names(self.server_dir, [player])

    def note_leaving(self, player: Player) -> None:
        with _in_background():
            self._save_player(player)

    def _save_early(self) -> None:
        """Any server saves a chunk as it unloads. Vanilla also saves loaded ones, in spare time."""
        world, unsaved = self._world, self._world._blocks.unsaved
        if self._left:
            self._queue_entities(self._left)
            self._left = set()
        self._queue_chunks(unsaved.keys() - self._loaded)
        if not world._is_paper:
            rested = (chunk for chunk in list(unsaved) if self._rests_until.get(chunk, 0) <= world.tick)
            early = list(itertools.islice(rested, _EARLY_EACH_TICK))
            self._rests_until |= dict.fromkeys(early, world.tick + _EARLY_COOLDOWN_TICKS)
            self._queue_chunks(early)

    def _save_player(self, player: Player) -> None:
        with _skipping(f"the player {player.name}"):
            self.folder.write_player(player.uuid, player._save())

    def _queue_chunks(self, chunks: Iterable[Chunk]) -> None:
        blocks = self._world._blocks
        for chunk in list(chunks):
            del blocks.unsaved[chunk]
            self.generated.add(chunk)
            column = blocks.columns.get(chunk)
            with _skipping(f"the chunk {chunk}"):
                changed = column if column and column.placed else None
                self._enqueue("region", chunk, encode(chunk, changed, data_version(self._world)))

    def _entities_by_chunk(self) -> dict[Chunk, list[Nbt]]:
        found = defaultdict(list)
        for entity in list(self._world._entities.values()):
            if not (isinstance(entity, Player) or entity._vehicle or entity._dying):
                with _skipping(f"the entity {entity.uuid}"):
                    chunk = chunk_at(entity.dimension, *entity.position[::2])
                    found[chunk].append({"id": entity.type, **entity._save()})
        return found

    def _read_entities(self, chunks: Iterable[Chunk]) -> None:
        if not (wanted := sorted(self.unread.keys() & chunks)):
            return
        had_others = self._entities_by_chunk().keys()
        for chunk in wanted:
            with contextlib.suppress(WorldError, KeyError, ValueError):  # the game skips them too
                for data in self.unread.pop(chunk).entities(*chunk[1:]):
                    self._world._restore(data, chunk[0])
        now = self._entities_by_chunk()
        self._saved_entities |= {chunk: now.get(chunk, []) for chunk in wanted if chunk not in had_others}

    def _queue_entities(self, only: set[Chunk] | None) -> None:
        if self.unread:  # or a newcomer would take the place of those in the file
            self._read_entities(self._entities_by_chunk())
        now = self._entities_by_chunk()
        for chunk in now.keys() | self._saved_entities.keys():
            listed = now.get(chunk, [])
            if (only is None or chunk in only) and listed != self._saved_entities.get(chunk, []):
                self._saved_entities[chunk] = listed
                tag = {"DataVersion": DATA_VERSION, "Position": nbt.IntArray(chunk[1:]), "Entities": listed}
                with _skipping(f"the entities of the chunk {chunk}"):
                    self._enqueue("entities", chunk, zlib.compress(nbt.dumps(tag)) if listed else None)
                if self._generates and chunk not in self.generated:
                    self.generated.add(chunk)
                    self._enqueue("region", chunk, encode(chunk, None, data_version(self._world)))

    def _enqueue(self, part: str, chunk: Chunk, packed: bytes | None) -> None:
        if not self._queue:
            self._writes_from = self._world.tick + _WRITE_DELAY_TICKS
        self._queue[part, chunk] = packed

    def _write(self, count: int) -> None:
        files = defaultdict(list)
        for part, (dimension, x, z) in itertools.islice(self._queue, count):
            files[part, dimension, x >> 5, z >> 5].append((x, z))
        for (part, dimension, x, z), places in files.items():
            path = self.folder.dimension(dimension, paper=self._world._is_paper) / part / f"r.{x}.{z}.mca"
            write_chunks(path, {place: self._queue[part, (dimension, *place)] for place in places})
            for place in places:
                del self._queue[part, (dimension, *place)]


def _in_background() -> contextlib.AbstractContextManager[None]:
    """A write that fails stays in the queue, and only `save-all flush` reports it."""
    return contextlib.suppress(OSError)


@contextlib.contextmanager
def _skipping(what: str) -> Iterator[None]:
    """A test can put anything in a world. As in the game, what cannot be saved does not stop the rest."""
    try:
        yield
    except (ValueError, OverflowError) as error:
        _log.warning("The simulator cannot save %s: %s", what, error)
