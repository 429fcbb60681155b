"""What enters the record from backups, and what leaves it with age or for room. Each job is a generator."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from toolkit._base.errors import ToolkitError
from toolkit._features.past.recorder import Recorder
from toolkit.worlds import SavedWorld
from toolkit.worlds._errors import WorldError
from toolkit.worlds._past.past import Past
from toolkit.worlds._past.trails import SAVE_LAG
from toolkit.worlds._past.versions import LIVE, Key, decoded
from toolkit.worlds._region import read_record, saved_chunks

DAY = 86400
_BATCH = 200


class Import(NamedTuple):
    id: int
    at: float  # when that copy of the world was saved
    folder: str
    chunks: int


class Keeper:
    def __init__(self, past: Past, recorder: Recorder, most_bytes: float) -> None:
        self._past = past
        self._database = past.database
        self._recorder = recorder
        self._most_bytes = most_bytes
        self._thinned_until = 0.0

    def imports(self) -> list[Import]:
        count = "SELECT count(*) FROM versions WHERE source=imports.id"
        return [
            Import(*row)
            for row in self._database.run(f"SELECT id, at, folder, ({count}) FROM imports ORDER BY at")
        ]

    def begin_import(self, backup: SavedWorld, live: SavedWorld | None = None) -> int:
        """The same copy again goes on where it was cut short."""
        at, value = backup.saved_at(), self._database.value
        self._database.check_room()
        seeds = {seed := _seed(backup), _seed(live) if live else None, value("SELECT max(seed) FROM imports")}
        if seed is not None and len(seeds - {None}) > 1:
            raise ToolkitError(
                "bad_request", f"{backup.folder} has another seed, so it is a different world."
            )
        known = value("SELECT id FROM imports WHERE at=?", at)
        return int(
            known
            or value("INSERT INTO imports VALUES (NULL,?,?,?) RETURNING id", at, str(backup.folder), seed)
        )

    def take(self, source: int, backup: SavedWorld, folders: Mapping[str, Path]) -> Iterator[None]:
        """Of these dimensions, each with its folder of regions."""
        at = backup.saved_at()
        yield from self._past.trails.count(backup.statistics_files(), at, source)
        for dimension, folder in folders.items():
            for count, (x, z) in enumerate(saved_chunks(folder, None)):
                if not count % _BATCH:
                    self._database.check_room()
                    yield from self.fit()
                    if not self._database.value("SELECT 1 FROM imports WHERE id=?", source):
                        raise ToolkitError("too_large", "It does not fit the record. Raise past.megabytes.")
                with contextlib.suppress(WorldError), self._database.transaction():
                    self._take_chunk(source, Key(dimension, x, z), folder, at)
                yield
        self._recorder.look_again()

    def remove(self, source: int) -> Iterator[None]:
        yield from self._drop("source=?", source)
        with self._database.transaction():
            self._database.run("DELETE FROM counts WHERE source=?", source)
            self._database.run("DELETE FROM imports WHERE id=?", source)

    def age(self, days: float) -> Iterator[None]:
        """After a day, saves between which only nature and machines were at work are joined."""
        run, now = self._database.run, self._past.now()
        yield from self._drop("source=? AND until<?", LIVE, now - days * DAY)
        self._past.trails.forget_before(now - days * DAY)
        select = "SELECT DISTINCT chunk FROM versions WHERE source=? AND is_made=0 AND until BETWEEN ? AND ?"
        for (number,) in run(select, LIVE, self._thinned_until, now - DAY):
            with self._database.transaction():
                select = """SELECT id, source=? AND NOT is_made AND until<? FROM versions
                    WHERE chunk=? ORDER BY at, seen, id"""
                pairs = itertools.pairwise(run(select, LIVE, now - DAY, number))
                self._past.versions.drop(number, [row for (_, one), (row, other) in pairs if one and other])
            yield
        self._thinned_until = now - DAY

    def fit(self) -> Iterator[None]:
        """Copies may take half of the room. Beyond that the least used go, and otherwise what is oldest."""
        run, value, now = self._database.run, self._database.value, self._past.now()
        while self._database.size() > self._most_bytes:
            before = self._database.size()
            if (excess := value("SELECT total(length(packed)) FROM copies") - self._most_bytes / 2) > 0:
                least = "SELECT id FROM chunks ORDER BY visited>?, has_story, inhabited, id LIMIT ?"
                count = min(1 + int(min(excess, before - self._most_bytes)) // 4000, 5 * _BATCH)
                run(f"DELETE FROM chunks WHERE id IN ({least})", now - 3600, count)
            elif source := value("SELECT id FROM imports ORDER BY at"):
                yield from self.remove(source)
            elif oldest := value(_OLDEST):
                until = oldest + max((now - oldest) / 20, 1)
                yield from self._drop("source=? AND until<=?", LIVE, until)
                self._past.trails.forget_before(until)
            elif not run("DELETE FROM chunks WHERE id=(SELECT min(id) FROM chunks) RETURNING id"):
                return
            yield

    def _take_chunk(self, source: int, key: Key, folder: Path, saved_at: float) -> None:
        database, number = self._database, self._past.versions.id_of(key)
        if database.value("SELECT 1 FROM versions WHERE chunk=? AND +source=?", number, source):
            return
        if not (record := read_record(folder, key.x, key.z)):
            return
        if (chunk := decoded(record, key)).known and (number or chunk.inhabited or self._recorder.is_roomy):
            # In the copy of a running server, a chunk can be a little newer than the whole.
            at = (
                saved_at
                if not record.saved_at or 0 < record.saved_at - saved_at < SAVE_LAG
                else record.saved_at
            )
            number = self._past.versions.add(key, record, at, max(at, saved_at), source)
            database.run("UPDATE chunks SET inhabited=max(inhabited, ?) WHERE id=?", chunk.inhabited, number)

    def _drop(self, condition: str, *values: object) -> Iterator[None]:
        run = self._database.run
        for (number,) in run(f"SELECT DISTINCT chunk FROM versions WHERE {condition}", *values):
            with self._database.transaction():
                select = f"SELECT id FROM versions INDEXED BY versions_by_chunk WHERE chunk=? AND {condition}"
                self._past.versions.drop(number, [row for (row,) in run(select, number, *values)])
            yield


def _seed(world: SavedWorld) -> int | None:
    level, apart = world.level(), world.data("world_gen_settings")
    settings = apart.nbt if apart else level.nbt.get("WorldGenSettings") if level else None
    return seed if isinstance(settings, dict) and isinstance(seed := settings.get("seed"), int) else None


_OLDEST = """SELECT min(at) FROM (
    SELECT min(until) AS at FROM versions UNION ALL SELECT min(since) FROM stays
)"""
