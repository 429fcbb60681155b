"""The SQLite file that holds the past. Any thread may use it, and each waits for its turn."""

import contextlib
import shutil
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from toolkit._base.errors import ToolkitError

FORMAT = 1
SPARE_BYTES = 256 << 20  # with less free on the disk, nothing is added
PAUSED = "The disk is nearly full, so the past is not being recorded."

_APPLICATION_ID = int.from_bytes(b"MTpa")
_TABLES = """
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY, dimension TEXT NOT NULL, x INTEGER NOT NULL, z INTEGER NOT NULL,
    saved_at INTEGER, digest INTEGER, inhabited INTEGER NOT NULL DEFAULT 0, visited REAL NOT NULL DEFAULT 0,
    has_story INTEGER NOT NULL DEFAULT 0, placed BLOB, UNIQUE (dimension, x, z)
);
CREATE TABLE copies (
    chunk INTEGER PRIMARY KEY REFERENCES chunks ON DELETE CASCADE,
    method INTEGER NOT NULL, packed BLOB NOT NULL
);
CREATE TABLE versions (
    id INTEGER PRIMARY KEY, chunk INTEGER NOT NULL REFERENCES chunks ON DELETE CASCADE,
    source INTEGER NOT NULL, at REAL NOT NULL, seen REAL NOT NULL, until REAL,
    is_made INTEGER NOT NULL DEFAULT 0, step BLOB
);
CREATE INDEX versions_by_chunk ON versions (chunk, at, seen);
CREATE INDEX versions_by_age ON versions (source, is_made, until);
CREATE TABLE imports (
    id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, folder TEXT NOT NULL, seed INTEGER
);
CREATE TABLE surveys (files TEXT PRIMARY KEY, until INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE watches (since REAL PRIMARY KEY, until REAL NOT NULL, of_players INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE stays (
    dimension TEXT, x INTEGER, z INTEGER, since REAL, player TEXT, until REAL NOT NULL,
    x1 INTEGER, y1 INTEGER, z1 INTEGER, x2 INTEGER, y2 INTEGER, z2 INTEGER,
    PRIMARY KEY (dimension, x, z, since, player)
) WITHOUT ROWID;
CREATE TABLE counts (player TEXT NOT NULL, at REAL NOT NULL, source INTEGER NOT NULL, totals BLOB NOT NULL);
CREATE INDEX counts_by_player ON counts (player, at);
"""


class Database:
    """It is opened at its first use, so a daemon that sees no world makes no file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()
        self._is_closed = False

    def close(self, *, waits: bool = True) -> bool:
        """False if it is in use, and would have to wait."""
        self._is_closed = True
        if is_free := self._lock.acquire(blocking=waits):
            if self._connection:
                self._connection.close()
            self._lock.release()
        return is_free

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing. One within another joins it."""
        with self._lock:
            if self._is_closed:
                raise ToolkitError("busy", "The Toolkit is stopping.")
            try:
                connection = self._connection = self._connection or self._open()
                if connection.in_transaction:
                    yield connection
                else:
                    with connection:
                        connection.execute("BEGIN")
                        yield connection
            except sqlite3.OperationalError as error:
                raise ToolkitError("busy", f"Cannot use {self.path}: {error}.") from None
            except (sqlite3.DatabaseError, zlib.error, msgspec.DecodeError) as error:
                advice = "With the daemon stopped, move it away, and the record begins afresh."
                raise ToolkitError("internal", f"{self.path} is damaged ({error}). {advice}") from None

    def run(self, sql: str, *values: object) -> list[Any]:
        with self.transaction() as connection:
            return connection.execute(sql, values).fetchall()

    def value(self, sql: str, *values: object) -> Any:
        return rows[0][0] if (rows := self.run(sql, *values)) else None

    def size(self) -> int:
        return int(self.value("PRAGMA page_count") * self.value("PRAGMA page_size"))

    def has_room(self) -> bool:
        return shutil.disk_usage(self.path.parent).free >= SPARE_BYTES

    def check_room(self) -> None:
        if not self.has_room():
            raise ToolkitError("busy", PAUSED)

    def wipe_log(self) -> None:
        """What was deleted stays in the write-ahead log until this."""
        with self._lock:
            if self._connection and not self._is_closed:
                self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _open(self) -> sqlite3.Connection:
        if not self.path.exists():
            self.path.touch(mode=0o600)
        with contextlib.ExitStack() as failing:
            connection = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
            failing.callback(connection.close)
            stamp = [
                connection.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version")
            ]
            if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                connection.executescript(
                    f"PRAGMA page_size=1024; PRAGMA auto_vacuum=FULL; BEGIN; {_TABLES} "
                    f"PRAGMA application_id={_APPLICATION_ID}; PRAGMA user_version={FORMAT}; COMMIT"
                )
            elif stamp != [_APPLICATION_ID, FORMAT]:
                maker = "a newer Toolkit" if stamp[0] == _APPLICATION_ID else "some other program"
                raise ToolkitError(
                    "unsupported", f"{self.path} was written by {maker}, and is left as it is."
                )
            connection.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON; "
                f"PRAGMA secure_delete=ON; PRAGMA cache_size=-512; PRAGMA journal_size_limit={4 << 20}"
            )
            failing.pop_all()
        return connection
