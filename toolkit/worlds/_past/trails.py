"""What is known of players in the past: where they stayed, and how their counts of blocks rose."""

import contextlib
import json
import math
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from toolkit.gamedata import Box, Position
from toolkit.worlds._errors import WorldError, expecting
from toolkit.worlds._past.database import Database
from toolkit.worlds._region import read_file

SAMPLE_SECONDS = 5
NEAR, NEAR_IN_HEIGHT = 16, 8  # a player reaches five blocks, and walks twenty between two samples
SAVE_LAG = 900  # within so many seconds the game has saved a change. Its default is 300.

_GAP = 3 * SAMPLE_SECONDS  # a longer one between two samples ends a watch and a stay
_LONGEST_STAY = 600  # which bounds a search by time


class Rise(NamedTuple):
    """Of a player's statistics, by the id of the block or item."""

    mined: Counter[str]
    used: Counter[str]


class _Stay(NamedTuple):
    dimension: str
    x: int  # of the chunk
    z: int
    since: float
    until: float
    box: Box


class _Totals(NamedTuple):
    seconds: float  # played
    mined: dict[str, int]
    used: dict[str, int]


class Trails:
    """Players go by their UUIDs. Unless it `is_kept`, it notes only when it was watching."""

    def __init__(self, database: Database, *, is_kept: bool) -> None:
        self._database = database
        self._is_kept = is_kept
        self._counted: dict[Path, int] = {}  # when each file of statistics was written
        self._watch = -math.inf, -math.inf
        self._stays: dict[str, _Stay] = {}

    def note(self, players: Iterable[tuple[str, str, Position]], now: float) -> None:
        """Takes a sample of everyone who is online, each with their dimension and position."""
        self._database.check_room()
        with self._database.transaction():
            if not 0 <= now - self._watch[1] <= _GAP:
                self._watch, self._stays = (now, now), {}
            self._watch, last, self._stays = (self._watch[0], now), self._stays, {}
            self._database.run("REPLACE INTO watches VALUES (?,?,?)", *self._watch, self._is_kept)
            for player, dimension, at in players if self._is_kept else ():
                stay, old = (
                    _Stay(dimension, at[0] >> 4, at[2] >> 4, now, now, Box(*at, *at)),
                    last.get(player),
                )
                if old and old[:3] == stay[:3] and now - old.since <= _LONGEST_STAY:
                    stay = old._replace(until=now, box=old.box.union(stay.box))
                self._stays[player] = stay
                row = (*stay[:4], player, now, *stay.box)
                self._database.run("REPLACE INTO stays VALUES (?,?,?,?,?,?,?,?,?,?,?,?)", *row)

    def near(self, dimension: str, box: Box, since: float, until: float) -> Counter[str]:
        """Who was near the box in that time, and for about how many seconds."""
        reach = box.grown(NEAR)._replace(y1=box.y1 - NEAR_IN_HEIGHT, y2=box.y2 + NEAR_IN_HEIGHT)
        seconds = Counter[str]()
        select = """SELECT player, min(until, ?2) - max(since, ?1), x1, y1, z1, x2, y2, z2 FROM stays
            WHERE (dimension, x, z)=(?4, ?5, ?6) AND since BETWEEN ?3 AND ?2 AND until>=?1"""
        times = since - SAMPLE_SECONDS, until + SAMPLE_SECONDS, since - SAMPLE_SECONDS - _LONGEST_STAY
        with self._database.transaction() as connection:
            for chunk in reach.chunks():
                for player, length, *corners in connection.execute(select, (*times, dimension, *chunk)):
                    if reach.overlaps(Box(*corners)):
                        seconds[player] += round(length) + SAMPLE_SECONDS
        return seconds

    def has_watched(self, since: float, until: float) -> bool:
        """Whether players were sampled whenever a change that was saved at `until` can have been made."""
        select = "SELECT until FROM watches WHERE since<=? AND of_players ORDER BY since DESC LIMIT 1"
        end = self._database.value(select, max(since, until - SAVE_LAG) + _GAP)
        return end is not None and end + _GAP * (end == self._watch[1]) >= until

    def last_look(self, moment: float) -> float | None:
        """The last time up to then at which the daemon was watching, or of which a backup was imported."""
        select = """SELECT max(at) FROM (
            SELECT min(until, ?1) AS at FROM watches WHERE since<=?1 UNION SELECT at FROM imports WHERE at<=?1
        )"""
        last: float | None = self._database.value(select, moment)
        return last

    def count(self, files: Iterable[Path], at: float, source: int = 0) -> Iterator[None]:
        """Takes in the statistics of those who have played since last time, and yields after each file."""
        if not (self._is_kept and self._database.has_room()):
            return
        newest = taken_until = self._database.value("SELECT until FROM surveys WHERE files='stats'") or 0
        for file in files:
            with contextlib.suppress(OSError):
                written = file.stat().st_mtime_ns
                # One who comes back has their first counts taken before the game rewrites them.
                is_due = written > taken_until or file.stem in self._stays or self._counted.get(file) == 0
                if source:
                    self._note_counts(file, at, source)
                elif is_due and written != self._counted.get(file):
                    is_read = self._note_counts(file, at, source)
                    self._counted[file], newest = written * is_read, max(newest, written * is_read)
            yield
        if newest > taken_until:
            self._database.run("REPLACE INTO surveys VALUES ('stats', ?)", newest)

    def _note_counts(self, file: Path, at: float, source: int) -> bool:
        """False if it cannot be read, as while the game rewrites it."""
        with contextlib.suppress(WorldError, RecursionError), expecting("statistics"):
            stats = json.loads(read_file(file)).get("stats", {})
            mined, used, custom = (stats.get(f"minecraft:{kind}", {}) for kind in ("mined", "used", "custom"))
            ticks = custom.get("minecraft:play_time", custom.get("minecraft:play_one_minute", 0))
            totals = msgspec.convert((ticks / 20, mined, used), _Totals)
            last = self._totals(file.stem, "AND at<=? ORDER BY at DESC", at)
            if not last or (last[0] != at if source else last[1][1:] != totals[1:]):
                packed = zlib.compress(msgspec.msgpack.encode(totals))
                self._database.run("INSERT INTO counts VALUES (?,?,?,?)", file.stem, at, source, packed)
            return True
        return False

    def rises(self, since: float, until: float) -> dict[str, Rise]:
        """What each player mined and used in a span that holds that time. It may be much longer."""
        run, rises = self._database.run, {}
        latest = until + SAVE_LAG if self.has_watched(since, until) else math.inf
        for (player,) in run("SELECT DISTINCT player FROM counts WHERE at>? AND at<=?", since, latest):
            end = self._totals(player, "AND at BETWEEN ? AND ? ORDER BY at", until, latest)
            at, after = (
                end or self._totals(player, "AND at<=? ORDER BY at DESC", until) or (0, _Totals(0, {}, {}))
            )
            if start := self._totals(player, "AND at<=? ORDER BY at DESC", since):
                before = start[1]
            elif after.seconds <= at - since + SAVE_LAG:  # they are new
                before = _Totals(0, {}, {})
            else:
                before = (self._totals(player, "ORDER BY at") or (at, after))[1]
            rises[player] = Rise(
                *(Counter(new) - Counter(old) for old, new in zip(before[1:], after[1:], strict=True))
            )
        return rises

    def forget(self, player: str | None) -> int:
        """With None it forgets everyone. Returns how many rows there were."""
        with self._database.transaction() as connection:
            self._stays = {key: stay for key, stay in self._stays.items() if player not in (key, None)}
            connection.execute("UPDATE watches SET of_players=0 WHERE ? IS NULL", (player,))
            deletes = (
                f"DELETE FROM {table} WHERE player=coalesce(?, player)" for table in ("stays", "counts")
            )
            count = sum(connection.execute(delete, (player,)).rowcount for delete in deletes)
        self._database.wipe_log()
        return count

    def forget_before(self, moment: float) -> None:
        run = self._database.run
        run("DELETE FROM stays WHERE since<?", moment)
        run("DELETE FROM watches WHERE until<?", moment)
        run("DELETE FROM counts WHERE NOT source AND at<?", moment)
        self._counted = {}

    def _totals(self, player: str, condition: str, *values: float) -> tuple[float, _Totals] | None:
        select = f"SELECT at, totals FROM counts WHERE player=? {condition} LIMIT 1"
        with self._database.transaction():
            for at, packed in self._database.run(select, player, *values):
                return at, msgspec.msgpack.decode(zlib.decompress(packed), type=_Totals)
        return None
