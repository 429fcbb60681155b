"""One dimension of a saved world."""

import contextlib
import itertools
import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal
from uuid import UUID

from toolkit._base.errors import ToolkitError
from toolkit.gamedata import Box, Position, versions
from toolkit.worlds._chunk import Blocks, Chunk, assemble
from toolkit.worlds._creatures import Creature, sightings_in
from toolkit.worlds._decoder import decode_chunk
from toolkit.worlds._errors import WorldError, expecting
from toolkit.worlds._light import Light, light_of
from toolkit.worlds._past.past import History, Past
from toolkit.worlds._past.versions import Key
from toolkit.worlds._pets import owned_chunks
from toolkit.worlds._region import ATTEMPTS, Cache, Record, read_record, saved_chunks
from toolkit.worlds.nbt import typed

MAX_BOX_BLOCKS = 1 << 25  # 64 MiB as an array
MAX_BOX_CHUNKS = 4096
_KEPT_CHUNKS = 400

Part = Literal["region", "entities", "poi"]


class Dimension:
    """`x` and `z` count chunks here, except in a box. Every call sees the files as they are now."""

    def __init__(self, name: str, folder: Path, cache: Cache[Chunk], past: Past | None = None) -> None:
        self.name = name
        self._past = past
        self.folder = folder
        self._regions = folder / "region"
        self._cache = cache

    @property
    def is_nether(self) -> bool:
        """The Nether itself, or a plugin's world of that kind."""
        return self.name == "minecraft:the_nether" or self.folder.name == "DIM-1"

    def chunk(self, x: int, z: int) -> Chunk:
        """One that is missing, unfinished or unreadable is not `known`, and says why."""
        chunk, last = None, None
        for _ in range(ATTEMPTS):
            try:
                record = read_record(self._regions, x, z)
            except WorldError as error:
                chunk = Chunk(x, z, str(error))
                continue
            if record is None:
                return Chunk(x, z, "The game has not generated it, or has not saved it yet.")
            if record == last:  # so it is damaged, and was not caught in the middle of a write
                break
            chunk, last = self._decoded(record, x, z), record
            if chunk.data_version:
                break
        assert chunk is not None
        return chunk

    def blocks(self, box: Sequence[int]) -> Blocks:
        """Every block of `[x1, y1, z1, x2, y2, z2]`, both corners included."""
        box = Box.of(box)
        chunks = list(itertools.islice(box.chunks(), MAX_BOX_CHUNKS + 1))
        if box.volume > MAX_BOX_BLOCKS or len(chunks) > MAX_BOX_CHUNKS:
            limit = f"{MAX_BOX_BLOCKS:,} blocks in {MAX_BOX_CHUNKS:,} chunks"
            raise ToolkitError(
                "too_large", f"This box has {box.volume:,} blocks. One read takes at most {limit}."
            )
        return assemble(box, itertools.starmap(self.chunk, chunks))

    def as_of(self, moment: float) -> "Dimension":
        """Its blocks as they were saved at that time, in Unix seconds."""
        return _PastDimension(self, self._recorded(), moment)

    def history(self, box: Sequence[int], since: float = 0, until: float = math.inf) -> History:
        """What changed in a box, without what nature did."""
        return self._recorded().history(self.name, self._regions, Box.of(box), since, until)

    def placed(self, x: int, z: int) -> set[Position]:
        """The blocks of a chunk that appeared while a player was there."""
        return self._past.placed(Key(self.name, x, z), self._regions) if self._past else set()

    def saved_chunks(
        self, part: Part = "region", box: Sequence[int] | None = None
    ) -> Iterator[tuple[int, int]]:
        """The x and z of every chunk that this part of the files holds, or of those that touch `box`."""
        if box is None:
            return saved_chunks(self.folder / part, None)
        x1, _, z1, x2, _, z2 = Box.of(box)
        return saved_chunks(self.folder / part, (x1 >> 4, z1 >> 4, x2 >> 4, z2 >> 4))

    def nbt(self, x: int, z: int, part: Part = "region") -> dict[str, Any] | None:
        """All that is stored for a chunk, as typed NBT. Raises WorldError, as do those below."""
        record = read_record(self.folder / part, x, z)
        return typed(record.parse()) if record else None

    def entities(self, x: int, z: int) -> list[dict[str, Any]]:
        """The NBT of each entity. Riders are under their mount's `Passengers`, and players are elsewhere."""
        with expecting("a chunk's entities"):
            if (stored := self.nbt(x, z, "entities")) is not None:
                if list(stored["Position"]) != [x, z]:
                    raise WorldError("Its place in the region file holds another chunk.")
                return [dict(entity) for entity in stored["Entities"]]
            # Before 1.17 the chunk held them, and an upgraded one does until the game has loaded it.
            stored = record.parse() if (record := read_record(self._regions, x, z)) else {}
            held = stored.get("entities") or stored.get("Level", {}).get("Entities", [])
            return [dict(entity) for entity in typed(held)]

    def creatures(self, x: int, z: int) -> list[Creature]:
        """The same entities and their riders, in one form for every version."""
        if record := read_record(self.folder / "entities", x, z):
            return sightings_in(self, x, z, record.saved_at)
        is_old = ((chunk := self.chunk(x, z)).data_version or versions.V1_17) < versions.V1_17
        return sightings_in(self, x, z, chunk.saved_at or 0) if is_old else []

    def pets(self, owner: str) -> Iterator[list[Creature]]:
        """Those of the player with this UUID, a few at a time. A file is searched once until it changes."""
        for chunks in owned_chunks(self.folder / "entities", owner):
            found = []
            for x, z in chunks:
                with contextlib.suppress(WorldError):
                    found += [each for each in self.creatures(x, z) if each.owner == str(UUID(owner))]
            yield found

    def light(self, x: int, z: int, low: int, high: int) -> Light | None:
        """A chunk's saved light between two heights, if it has any that can be trusted."""
        stored = self.nbt(x, z) if self.chunk(x, z).known else None
        return light_of(stored, low, high) if stored else None

    def points_of_interest(self, x: int, z: int) -> dict[Position, str]:
        """Beds, bells, job sites, hives, portals and the like, each with its type."""
        with expecting("a chunk's points of interest"):
            sections = (self.nbt(x, z, "poi") or {"Sections": {}})["Sections"].values()
            points = [(*point["pos"], point["type"]) for each in sections for point in each["Records"]]
            return {(int(x), int(y), int(z)): str(kind) for x, y, z, kind in points}

    def _recorded(self) -> Past:
        if not self._past:
            raise ToolkitError("unsupported", "This world's past is not being recorded.")
        return self._past

    def _decoded(self, record: Record, x: int, z: int) -> Chunk:
        # The header's time counts whole seconds, so only the bytes can tell that a chunk is the same.
        key, stamp = (self._regions, x, z), hash(record)
        if (chunk := self._cache.get(key, stamp)) is None:
            try:
                chunk = decode_chunk(record.parse(), x, z, record.saved_at)
            except WorldError as error:
                chunk = Chunk(x, z, str(error))
            held = chunk.palette, chunk.biomes, chunk.block_entities, chunk.structures
            self._cache.put(key, stamp, chunk, 1000 + chunk.ids.nbytes + chunk.biome_ids.nbytes + _size(held))
        return chunk


class _PastDimension(Dimension):
    """It has no creatures, which are not recorded."""

    def __init__(self, now: Dimension, past: Past, moment: float) -> None:
        super().__init__(now.name, now.folder, now._cache, past)
        self._moment = moment
        self._chunks: dict[tuple[int, int], Chunk] = {}

    def chunk(self, x: int, z: int) -> Chunk:
        if (x, z) not in self._chunks:
            if len(self._chunks) >= _KEPT_CHUNKS:
                self._chunks.clear()
            self._chunks[x, z] = self._then(x, z)
        return self._chunks[x, z]

    def nbt(self, x: int, z: int, part: Part = "region") -> None:
        return None

    def entities(self, x: int, z: int) -> list[dict[str, Any]]:
        return []

    def _then(self, x: int, z: int) -> Chunk:
        if found := self._recorded().chunk_at(Key(self.name, x, z), self._regions, self._moment):
            return found
        chunk = super().chunk(x, z)
        if chunk.known and not 0 < (chunk.saved_at or 0) <= self._moment - 1:  # else it has lain untouched
            return Chunk(x, z, "There is no record of it from that time.")
        return chunk


def _size(value: Any) -> int:
    if isinstance(value, dict):
        return sys.getsizeof(value) + sum(map(_size, value)) + sum(map(_size, value.values()))
    return sys.getsizeof(value) + (sum(map(_size, value)) if isinstance(value, list | tuple) else 0)
