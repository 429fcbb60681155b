from typing import Any

from toolkit._call import Store
from toolkit._core.journal import Journal
from toolkit._errors import ToolkitError
from toolkit._json import encode, to_plain

MAX_VALUE_BYTES = 1 << 20
MAX_KEYS = 100_000


class JournalStore(Store):
    """One namespace of the journal's key-value table."""

    __slots__ = ("_journal", "_namespace")

    def __init__(self, journal: Journal, namespace: str) -> None:
        self._journal = journal
        self._namespace = namespace

    def get(self, key: str, default: Any = None) -> Any:
        found = self._journal.value(
            "SELECT value FROM store WHERE namespace=? AND key=?", self._namespace, key
        )
        return default if found is None else self._journal.decode(found)

    def set(self, key: str, value: object) -> None:
        data = encode(to_plain(value))
        if len(key) + len(data) > MAX_VALUE_BYTES:
            raise ToolkitError("too_large", f"A value in the store of {self._namespace} is limited to 1 MiB.")
        update = "UPDATE store SET value=? WHERE namespace=? AND key=?"
        if self._journal.write(update, data, self._namespace, key).rowcount:
            return
        if self._journal.value("SELECT count(*) FROM store WHERE namespace=?", self._namespace) >= MAX_KEYS:
            raise ToolkitError(
                "too_large", f"The store of {self._namespace} is limited to {MAX_KEYS:,} keys."
            )
        self._journal.write("INSERT INTO store VALUES (?,?,?)", self._namespace, key, data)

    def delete(self, key: str) -> None:
        self._journal.write("DELETE FROM store WHERE namespace=? AND key=?", self._namespace, key)

    def items(self) -> list[tuple[str, Any]]:
        rows = self._journal.read(
            "SELECT key, value FROM store WHERE namespace=? ORDER BY key", self._namespace
        )
        return [(key, self._journal.decode(value)) for key, value in rows]
