"""Takes in what the game writes. Each job is a generator, so that its caller can rest between its steps."""

import contextlib
import logging
import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from toolkit.gamedata import Box, Position
from toolkit.worlds import SavedWorld
from toolkit.worlds._errors import MISSHAPEN, WorldError
from toolkit.worlds._past.past import Past
from toolkit.worlds._past.versions import Key
from toolkit.worlds._region import read_record, regions_in, saved_times

log = logging.getLogger("toolkit.past")

AHEAD = 32  # blocks. A chunk must be copied before the player who comes to it can have changed it.
LIVED_IN = 5 * 60 * 20  # ticks

_MAX_VISITS = 20_000
_VISIT_SECONDS = 600


class Recorder:
    def __init__(self, past: Past, most_bytes: float) -> None:
        self._past = past
        self._database = past.database
        self._most_bytes = most_bytes
        self._followed: dict[Path, int] = {}  # a digest of each region's header, as it was last worked off
        self._surveyed: dict[Path, int] = {}
        self._visits: dict[Key, float] = {}

    @property
    def is_roomy(self) -> bool:
        return self._database.size() < self._most_bytes / 4

    def follow_changes(self, world: SavedWorld) -> Iterator[None]:
        """Of the chunks that are followed. Only the headers are read where nothing has changed."""
        run, folders = self._database.run, world.region_folders()
        for dimension, left, top in run("SELECT DISTINCT dimension, x & ~31, z & ~31 FROM chunks"):
            if not (folder := folders.get(dimension)):
                continue
            with _if_changed(folder / f"r.{left >> 5}.{top >> 5}.mca", self._followed) as times:
                select = """SELECT x, z, saved_at FROM chunks
                    WHERE dimension=?1 AND x BETWEEN ?2 AND ?2+31 AND z BETWEEN ?3 AND ?3+31"""
                for x, z, saved_at in run(select, dimension, left, top) if times else ():
                    if times.get((x, z), saved_at) != saved_at:
                        self._follow(Key(dimension, x, z), folder)
                        yield
            yield

    def follow_players(self, world: SavedWorld, places: Iterable[tuple[str, Position]]) -> Iterator[None]:
        now, folders = self._past.now(), dict[str, Path]()
        if len(self._visits) > _MAX_VISITS:
            self._visits.clear()
        for dimension, at in places:
            for key in (Key(dimension, *each) for each in Box(*at, *at).grown(AHEAD).chunks()):
                if now - self._visits.get(key, 0) < _VISIT_SECONDS:
                    continue
                folders = folders or world.region_folders()
                if dimension in folders and (number := self._follow(key, folders[dimension])):
                    self._database.run("UPDATE chunks SET visited=? WHERE id=?", now, number)
                    self._visits[key] = now
                yield

    def survey(self, world: SavedWorld) -> Iterator[None]:
        """Follows the chunks in which players have been while nobody saw where they went."""
        for dimension, folder in world.region_folders().items():
            for path, (x, z) in sorted(regions_in(folder).items(), key=lambda each: max(map(abs, each[1]))):
                with _if_changed(path, self._surveyed) as times:
                    if times:
                        yield from self._survey(dimension, folder, f"{dimension} {x} {z}", times)
                yield

    def look_again(self) -> None:
        """After chunks were added that the files may have in another state."""
        self._followed.clear()

    def _survey(
        self, dimension: str, folder: Path, region: str, times: dict[tuple[int, int], int]
    ) -> Iterator[None]:
        database, least = self._database, 1 if self.is_roomy else LIVED_IN
        until = database.value("SELECT until FROM surveys WHERE files=?", region) or 0
        for (x, z), saved_at in times.items():
            if saved_at >= until and not self._past.versions.id_of(key := Key(dimension, x, z)):
                if (ticks := _inhabited(folder, x, z)) >= least:
                    database.run("UPDATE chunks SET inhabited=? WHERE id=?", ticks, self._follow(key, folder))
                yield
        # A chunk may yet be saved within the present second.
        surveyed = min(max(times.values()) + 1, int(self._past.now()) - 1)
        database.run("REPLACE INTO surveys VALUES (?,?)", region, surveyed)

    def _follow(self, key: Key, folder: Path) -> int | None:
        try:
            return self._past.follow(key, folder)
        except MISSHAPEN as error:  # a mod may put anything in a block, and the other chunks must go on
            log.warning("The chunk %d, %d of %s cannot be recorded: %r", key.x, key.z, key.dimension, error)
            return None


@contextlib.contextmanager
def _if_changed(region: Path, digests: dict[Path, int]) -> Iterator[dict[tuple[int, int], int]]:
    """When each chunk was saved, or nothing if the file is as it was. Windows is slow to change its time."""
    try:
        with region.open("rb", buffering=0) as file:
            written, header = os.fstat(file.fileno()).st_mtime_ns, file.read(8192)
    except OSError:
        written, header = 0, b""
    digest = zlib.crc32(header) + written
    yield {} if digests.get(region) == digest else saved_times(region, header)
    digests[region] = digest


def _inhabited(folder: Path, x: int, z: int) -> int:
    with contextlib.suppress(WorldError, *MISSHAPEN):
        if record := read_record(folder, x, z):
            stored = record.parse()
            return int(stored.get("Level", stored).get("InhabitedTime", 0))
    return 0
