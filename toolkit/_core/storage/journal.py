"""The SQLite file that holds all state.

Statements run on the Trio thread. In WAL mode a commit takes tens of microseconds and survives `kill -9`,
and "written before it is sent" then needs no hand-over between threads. What must also survive a power cut
is followed by `demand_sync`.
"""

import contextlib
import logging
import os
import sqlite3
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import trio

from toolkit._base.errors import SetupError, ToolkitError
from toolkit._base.files import make_private_folder
from toolkit._base.values import decode
from toolkit._core.storage.schema import APPLICATION_ID, MIGRATIONS
from toolkit._settings.home import JOURNAL_FILE, RESTORING

log = logging.getLogger("toolkit.journal")

_CORRUPT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class StateInUseError(SetupError):
    """Another process holds the state lock."""


class Journal:
    def __init__(self, path: Path, connection: sqlite3.Connection, clock: Callable[[], float]) -> None:
        self.path = path
        self.now = clock  # all that is kept here is dated by it
        self.error: str | None = None
        self._is_corrupt = False  # a write that misses the damage proves nothing
        self._connection = connection
        self._demanded = self._synced = 0
        # For searches: SQLite's own `lower` knows only ASCII.
        connection.create_function("casefold", 1, lambda text: text and text.casefold(), deterministic=True)

    def read(self, sql: str, *values: object) -> list[Any]:
        try:
            return self._connection.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._failed(error) from None

    def scan(self, sql: str, *values: object) -> Generator[Any]:
        """Rows as they are asked for. Close it before any await."""
        try:
            with contextlib.closing(self._connection.execute(sql, values)) as rows:
                yield from rows
        except sqlite3.DatabaseError as error:
            raise self._failed(error) from None

    def decode(self, stored: bytes) -> Any:
        """SQLite has no checksums, so damage inside a value shows only here."""
        try:
            return decode(stored)
        except (ValueError, TypeError):
            error = sqlite3.DatabaseError("a stored value is damaged")
            error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
            raise self._failed(error) from None

    def value(self, sql: str, *values: object) -> Any:
        rows = self.read(sql, *values)
        return rows[0][0] if rows else None

    def write(self, sql: str, *values: object) -> sqlite3.Cursor:
        try:
            cursor = self._connection.execute(sql, values)
        except sqlite3.DatabaseError as error:
            raise self._failed(error) from None
        if self.error and cursor.rowcount > 0 and not self._connection.in_transaction:
            self._recovered()
        return cursor

    def write_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        try:
            self._connection.executemany(sql, rows)
        except sqlite3.DatabaseError as error:
            raise self._failed(error) from None

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. The block must not await."""
        before = self._connection.total_changes
        self.write("BEGIN")
        try:
            yield
            self.write("COMMIT")
        finally:
            if self._connection.in_transaction:
                self._connection.rollback()
        if self.error and self._connection.total_changes > before:
            self._recovered()

    def demand_sync(self) -> int:
        """What has been written must outlast a power cut. Returns a mark for `sync_now`."""
        self._demanded += 1
        return self._demanded

    @property
    def is_sync_due(self) -> bool:
        return self._synced < self._demanded

    async def sync(self) -> None:
        """A thread waits for the disk."""
        if self.is_sync_due:
            await trio.to_thread.run_sync(self.sync_now, self._demanded, abandon_on_cancel=True)

    def sync_now(self, mark: int) -> None:
        """SQLite holds no lock on its log, so closing this handle releases none."""
        if self._synced < mark:
            try:
                with Path(f"{self.path}-wal").open("r+b", buffering=0) as file:
                    os.fsync(file.fileno())
            except OSError as error:
                raise ToolkitError(
                    "busy", f"Cannot write the journal {self.path}: {error.strerror}."
                ) from None
            self._synced = max(self._synced, mark)

    def _failed(self, error: sqlite3.DatabaseError) -> ToolkitError:
        message = _explain(self.path, error)
        if message != self.error and not self._is_corrupt:
            log.error("%s", message)
            self.error, self._is_corrupt = message, _code(error) in _CORRUPT
        return ToolkitError("busy" if isinstance(error, sqlite3.OperationalError) else "internal", message)

    def _recovered(self) -> None:
        if not self._is_corrupt:
            log.info("The journal takes writes again.")
            self.error = None


@contextlib.contextmanager
def open_journal(
    state: Path, clock: Callable[[], float] = time.time, tables: Iterable[Mapping[int, str]] = ()
) -> Iterator[Journal]:
    """Lock a state folder and open its journal. A file that we cannot use is left as it is."""
    path = state / JOURNAL_FILE
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(holding(state))
            if (state / RESTORING).exists():
                raise SetupError(f"A restore into {state} was cut short. Run `toolkit restore` again.")
            connection = stack.enter_context(_connect(path))
            _migrate(connection, path, _scripts(tables))
        except OSError as error:
            raise SetupError(f"Cannot keep state in {state}: {error.strerror}. Set MC_AGENT_HOME.") from None
        except sqlite3.DatabaseError as error:
            raise SetupError(_explain(path, error)) from None
        yield Journal(path, connection, clock)


@contextlib.contextmanager
def holding(state: Path) -> Iterator[None]:
    """No other Toolkit opens that folder meanwhile."""
    make_private_folder(state)
    with _connect(state / "lock") as connection:
        _lock(connection, state)
        yield


def _connect(path: Path) -> contextlib.closing[sqlite3.Connection]:
    if not path.exists():  # closing a file that this process has locked would release the lock
        path.touch(mode=0o600)
    return contextlib.closing(sqlite3.connect(path, isolation_level=None, timeout=0))


def _lock(connection: sqlite3.Connection, state: Path) -> None:
    """SQLite's own file lock works on every platform and dies with the process."""
    try:
        connection.execute("PRAGMA busy_timeout=1000")  # an administrative command holds it for a moment
        connection.execute("PRAGMA journal_mode=OFF")
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise StateInUseError(
            f"Another Toolkit is using {state}. `toolkit stop`, with that daemon's --api-port, ends it. "
            "A second daemon needs another --api-port, and another --server-dir or `--state NEW_NAME`."
        ) from None


def _scripts(tables: Iterable[Mapping[int, str]]) -> list[str]:
    """For each version, the kernel's share and then the features'."""
    shares = [dict(enumerate(MIGRATIONS, start=1)), *tables]
    latest = max(version for share in shares for version in share)
    return [";".join(share.get(version, "") for share in shares) for version in range(1, latest + 1)]


def _migrate(connection: sqlite3.Connection, path: Path, scripts: Sequence[str]) -> None:
    def ask(sql: str) -> Any:
        return connection.execute(sql).fetchone()[0]

    version = ask("PRAGMA user_version")
    if ask("SELECT count(*) FROM sqlite_master") and ask("PRAGMA application_id") != APPLICATION_ID:
        raise SetupError(f"{path} is some other program's database. Move it away.")
    if version > len(scripts):
        raise SetupError(
            f"{path} has format {version}, from a newer Toolkit; this one reads up to {len(scripts)}. "
            "Upgrade the Toolkit. The file was not changed."
        )
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA cache_size=-512")  # KiB; the system caches the file anyway
    connection.execute(f"PRAGMA journal_size_limit={16 << 20}")  # else the log keeps its largest size
    if 0 < version < len(scripts):
        _keep_copy(connection, path.with_name(f"{path.stem}-format{version}{path.suffix}"))
    if pending := ";".join(scripts[version:]):  # in one step, so that a crash leaves the format of the copy
        connection.executescript(f"BEGIN; {pending}; PRAGMA user_version={len(scripts)}; COMMIT")


def _keep_copy(connection: sqlite3.Connection, path: Path) -> None:
    """The Toolkit that wrote a journal cannot read it once it is migrated."""
    path.unlink(missing_ok=True)  # of an earlier try
    try:
        with _connect(path) as copy:
            connection.backup(copy)
    except sqlite3.OperationalError as error:
        path.unlink()
        problem = f"Cannot copy the journal to {path} before it is migrated ({error})."
        raise SetupError(f"{problem} Free as much space as the journal takes.") from None
    log.warning("The journal is migrated to a newer format. %s is a copy of the old one.", path)


def _code(error: sqlite3.DatabaseError) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _explain(path: Path, error: sqlite3.DatabaseError) -> str:
    code = _code(error)
    if code in _CORRUPT:
        return (
            f"The journal {path} is corrupt ({error}). It was left as it is. With the daemon stopped, "
            "restore a backup, recover it with `sqlite3 .recover`, or move it away to start afresh."
        )
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return f"Cannot write the journal {path}: the disk is full or failing ({error}). Free some space."
    return f"Cannot use the journal {path}: {error}."
