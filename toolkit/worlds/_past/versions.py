"""The states that each followed chunk has had.

A chunk has one copy, which is the game's own bytes, and a row for each state that it is known to have had. A
row holds the step from its state to the next row's, and the last row's step leads to the copy. So the past is
read backwards from the copy, and any row can be put in or taken out by rewriting the one before it.
"""

import functools
import math
import zlib
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from attrs import frozen

from toolkit.gamedata import Box, Position
from toolkit.worlds._errors import WorldError
from toolkit.worlds._past.database import Database
from toolkit.worlds._past.steps import SOMEBODY, Ours, Step, step_between, undone
from toolkit.worlds._past.trails import SAVE_LAG, Trails
from toolkit.worlds._region import Record

if TYPE_CHECKING:
    from toolkit.worlds._chunk import Chunk

LIVE = 0  # the source of what was read from the server's own files. Any other is an import's id.

_ROWS = "SELECT id, source, at, seen, until, step FROM versions WHERE chunk=?"
_IN_ORDER = "ORDER BY at, seen, id"
_LATEST = "ORDER BY at DESC, seen DESC, id DESC LIMIT 1"


class Key(NamedTuple):
    dimension: str
    x: int
    z: int


EditsIn = Callable[[Key, float, float], Ours]  # what the Toolkit set in a chunk between two times


class Row(NamedTuple):
    id: int
    source: int
    at: float  # from when the chunk was in this state
    seen: float  # until when it surely still was
    until: float | None = None  # from when it was in the next
    step: bytes | None = None


@frozen
class Versions:
    _database: Database
    _trails: Trails
    _edits_in: EditsIn

    def id_of(self, key: Key) -> int | None:
        number: int | None = self._database.value(
            "SELECT id FROM chunks WHERE (dimension, x, z)=(?,?,?)", *key
        )
        return number

    def add(self, key: Key, record: Record, at: float, seen: float, source: int) -> int:
        """Takes a chunk's state at any time. Returns the chunk's id."""
        run = self._database.run
        with self._database.transaction():
            if number := self.id_of(key):
                if not (new := decoded(record, key)).known:
                    return number
                if (copy := self._copy(number, key)).known:
                    run("UPDATE chunks SET inhabited=max(inhabited, ?) WHERE id=?", new.inhabited, number)
                    self._insert(number, key, copy, new, record, Row(0, source, at, seen))
                    return number
                run("DELETE FROM chunks WHERE id=?", number)  # it was unfinished when it was copied
            # Most chunks are never changed, so a first copy is not even unpacked.
            ((number,),) = run("INSERT INTO chunks (dimension, x, z) VALUES (?,?,?) RETURNING id", *key)
            run("INSERT INTO copies VALUES (?,?,?)", number, record.method, record.packed)
            self._add_row(number, source, at, seen)
            return int(number)

    def at(self, number: int, key: Key, moment: float) -> "Chunk | None":
        """None if the record begins later."""
        with self._database.transaction():
            row, later = self._around(number, moment)
            if not row:
                return None
            copy = self._copy(number, key)
        return undone(copy, (_step(each, key) for each in (row, *later)))

    def last_sure(self, row: Row) -> float:
        """The game rewrites only what has changed, so `seen` can lie long before the change."""
        if row.until and self._trails.has_watched(row.seen, row.until):
            return min(max(row.seen, row.until - SAVE_LAG), row.until)
        return min(row.seen, row.until or row.seen)

    def first_at(self, number: int) -> float | None:
        first: float | None = self._database.value("SELECT min(at) FROM versions WHERE chunk=?", number)
        return first

    def made(self, number: int, since: float, until: float) -> list[Row]:
        """The rows whose steps hold more than nature, and were saved in that time."""
        select = f"{_ROWS} AND is_made AND until>? AND until<=? {_IN_ORDER}"
        return [Row(*row) for row in self._database.run(select, number, since, until)]

    def placed(self, number: int) -> set[Position]:
        packed = self._database.value("SELECT placed FROM chunks WHERE id=?", number)
        return msgspec.msgpack.decode(zlib.decompress(packed), type=set[Position]) if packed else set()

    def drop(self, number: int, ids: Iterable[int]) -> None:
        """Forgets these states. The others read as before."""
        run = self._database.run
        if not (dropped := set(ids)):
            return
        with self._database.transaction():
            key = Key(*run("SELECT dimension, x, z FROM chunks WHERE id=?", number)[0])
            runs: list[list[Row]] = [[]]  # each is a row that stays, with those after it that go
            for row in (Row(*row) for row in run(f"{_ROWS} {_IN_ORDER}", number)):
                runs[-1].append(row) if row.id in dropped else runs.append([row])
            for rows in runs[1:]:
                if len(rows) > 1:
                    joined = functools.reduce(Step.then, (_step(row, key) for row in rows))
                    self._set_step(rows[0].id, joined, rows[-1].until)
            for each in dropped:
                run("DELETE FROM versions WHERE id=?", each)
            if len(runs) == 1:
                run("DELETE FROM chunks WHERE id=?", number)

    def _insert(self, number: int, key: Key, copy: "Chunk", new: "Chunk", record: Record, row: Row) -> None:
        run, (previous, later) = self._database.run, self._around(number, row.at, row.seen)
        following = undone(copy, (_step(each, key) for each in later))
        if previous:
            old = undone(following, [_step(previous, key)])
            step = step_between(old, new, lambda: self._edits_in(key, previous.seen, row.at))
            if not (step.changes or previous.step or later) and previous.source == row.source:
                run("UPDATE versions SET seen=? WHERE id=?", row.seen, previous.id)
                return
            self._set_step(previous.id, step, row.at)
            if not later:
                self._note_placed(number, key, step, self.last_sure(previous._replace(until=row.at)), row.at)
        added = self._add_row(number, row.source, row.at, row.seen)
        if later:
            step = step_between(new, following, lambda: self._edits_in(key, row.seen, later[0].at))
            self._set_step(added, step, later[0].at)
        else:
            run("UPDATE copies SET method=?, packed=? WHERE chunk=?", record.method, record.packed, number)

    def _note_placed(self, number: int, key: Key, step: Step, since: float, until: float) -> None:
        """This outlasts the step, and names nobody."""
        if step.is_made:
            made = {at: change for at, change in step.changes.items() if change.cause}
            came = [at for at, change in made.items() if change.cause == SOMEBODY and change.has_come]
            is_by_hand = came and self._trails.near(key.dimension, Box.around(came), since, until)
            placed = self.placed(number) - made.keys() | set(came if is_by_hand else ())
            packed = zlib.compress(msgspec.msgpack.encode(sorted(placed))) if placed else None
            self._database.run("UPDATE chunks SET placed=? WHERE id=?", packed, number)

    def _add_row(self, number: int, source: int, at: float, seen: float) -> int:
        insert = "INSERT INTO versions (chunk, source, at, seen) VALUES (?,?,?,?) RETURNING id"
        return int(self._database.value(insert, number, source, at, seen))

    def _set_step(self, row: int, step: Step, until: float | None) -> None:
        update = "UPDATE versions SET step=?, is_made=?, until=? WHERE id=?"
        number = self._database.value(
            f"{update} RETURNING chunk", step.packed(), is_made := step.is_made, until, row
        )
        self._database.run("UPDATE chunks SET has_story=1 WHERE id=? AND ?", number, is_made)

    def _around(self, number: int, at: float, seen: float = math.inf) -> tuple[Row | None, list[Row]]:
        """The row before that place in their order, and all after it. Two backups can share an `at`."""
        before = self._database.run(f"{_ROWS} AND (at, seen)<=(?,?) {_LATEST}", number, at, seen)
        after = self._database.run(f"{_ROWS} AND (at, seen)>(?,?) {_IN_ORDER}", number, at, seen)
        return Row(*before[0]) if before else None, [Row(*row) for row in after]

    def _copy(self, number: int, key: Key) -> "Chunk":
        (row,) = self._database.run("SELECT method, packed, 0 FROM copies WHERE chunk=?", number)
        return decoded(Record._make(row), key)


def _step(row: Row, key: Key) -> Step:
    return Step.unpacked(row.step, key.x, key.z)


def decoded(record: Record, key: Key) -> "Chunk":
    from toolkit.worlds._chunk import Chunk  # which imports numpy
    from toolkit.worlds._decoder import decode_chunk

    try:
        return decode_chunk(record.parse(), key.x, key.z, record.saved_at)
    except WorldError as error:
        return Chunk(key.x, key.z, str(error))
