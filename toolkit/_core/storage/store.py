"""The journal's key-value table."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

from attrs import Factory, define, frozen

from toolkit._base.errors import ToolkitError
from toolkit._base.values import encode, to_plain
from toolkit._core.storage.journal import Journal
from toolkit._interfaces.store import Store

MAX_VALUE_BYTES = 1 << 20
MAX_KEYS = 100_000


class _Value(NamedTuple):
    data: bytes
    is_bytes: bool


@define
class _Draft:
    """A transaction's writes, where None is a deletion. All tasks share one SQLite connection, so the writes
    wait here: the block may then await."""

    writes: dict[str, _Value | None] = Factory(dict)
    is_open: bool = True


_drafts: ContextVar[dict["JournalStore", _Draft]] = ContextVar("drafts")


@frozen
class JournalStore(Store):
    """One namespace."""

    _journal: Journal
    _namespace: str

    def get(self, key: str, default: Any = None) -> Any:
        if (draft := self._draft()) and key in draft.writes:
            found = draft.writes[key]
        else:
            select = "SELECT value, is_bytes FROM store WHERE namespace=? AND key=?"
            found = next(iter(self._journal.read(select, self._namespace, key)), None)
        return default if found is None else self._decoded(*found)

    def set(self, key: str, value: object) -> None:
        is_bytes = isinstance(value, bytes | bytearray | memoryview)
        data = bytes(value) if is_bytes else encode(to_plain(value))  # type: ignore[call-overload]
        if len(key) + len(data) > MAX_VALUE_BYTES:
            raise ToolkitError("too_large", f"A value in the store of {self._namespace} is limited to 1 MiB.")
        self._write(key, _Value(data, is_bytes))

    def delete(self, key: str) -> None:
        self._write(key, None)

    def items(self, prefix: str = "") -> list[tuple[str, Any]]:
        rows = self._journal.read(  # no UTF-8 text holds the byte F5, so that bounds the scan
            "SELECT key, value, is_bytes FROM store WHERE namespace=?1 AND key>=?2 AND key<(?2 || x'F5')",
            self._namespace,
            prefix,
        )
        found: dict[str, _Value | None] = {key: _Value(*value) for key, *value in rows}
        if draft := self._draft():
            found |= {key: value for key, value in draft.writes.items() if key.startswith(prefix)}
        return [(key, self._decoded(*value)) for key, value in sorted(found.items()) if value]

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Store]:
        outer = self._draft()
        draft = _Draft(dict(outer.writes) if outer else {})
        token = _drafts.set(_drafts.get({}) | {self: draft})
        try:
            yield self
        finally:
            draft.is_open = False  # a task that was started in the block still has it
            _drafts.reset(token)
        with self._journal.transaction():
            for key, value in draft.writes.items():
                self._write(key, value)

    def _draft(self) -> _Draft | None:
        draft = _drafts.get({}).get(self)
        return draft if draft and draft.is_open else None

    def _write(self, key: str, value: _Value | None) -> None:
        journal, row = self._journal, (self._namespace, key)
        if draft := self._draft():
            draft.writes[key] = value
        elif value is None:
            journal.write("DELETE FROM store WHERE namespace=? AND key=?", *row)
        elif not journal.write(
            "UPDATE store SET value=?, is_bytes=? WHERE namespace=? AND key=?", *value, *row
        ).rowcount:
            if (
                journal.value("SELECT keys FROM store_sizes WHERE namespace=?", self._namespace) or 0
            ) >= MAX_KEYS:
                raise ToolkitError(
                    "too_large", f"The store of {self._namespace} is limited to {MAX_KEYS:,} keys."
                )
            journal.write("INSERT INTO store VALUES (?,?,?,?)", *row, *value)

    def _decoded(self, data: bytes, is_bytes: bool) -> Any:
        return data if is_bytes else self._journal.decode(data)
