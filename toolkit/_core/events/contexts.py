"""Each chat's context bundle, kept after the game has forgotten it."""

import contextlib
import re
from collections import deque
from collections.abc import Mapping
from typing import Any

from toolkit._base.errors import ToolkitError
from toolkit._base.event import Event
from toolkit._base.tasks import Signal
from toolkit._base.values import Json, encode
from toolkit._core.storage.journal import Journal
from toolkit._core.storage.store import JournalStore
from toolkit._settings.model import Retention

GAME_KEEPS_SECONDS = 300
_MAX_WANTED = 4096
_ONE_WORD = re.compile(r"[!-~]{1,256}")  # anything else would garble the request for it


def _id_of(event: Event) -> str | None:
    return event.context_id if event.category == "chat" else None


class Contexts:
    def __init__(self, journal: Journal, retention: Retention) -> None:
        self._retention = retention
        self._journal = journal
        unfetched = "SELECT id, at FROM contexts WHERE at>? AND NOT whole ORDER BY at"
        self._wanted: deque[tuple[str, float]] = deque(
            self._journal.read(unfetched, journal.now() - GAME_KEEPS_SECONDS), _MAX_WANTED
        )
        self._more = Signal()

    def record(self, event: Event) -> None:
        """The chat's own summary is kept at once, so who spoke and where is known whatever happens next."""
        if context_id := _id_of(event):
            body = None if event.context is None else encode(event.context)
            self._journal.write(
                "INSERT OR IGNORE INTO contexts VALUES (?,?,0,?)", context_id, event.happened_at, body
            )

    def want(self, event: Event) -> None:
        if context_id := _id_of(event):
            self._wanted.append((context_id, event.received_at))
            self._more.fire()

    async def next_wanted(self, limit: int) -> dict[str, float]:
        """The ids, with their times, of some bundles that the game should still have."""
        while not self._wanted:
            await self._more.wait()
        taken = [self._wanted.popleft() for _ in range(min(limit, len(self._wanted)))]
        forgotten = self._journal.now() - GAME_KEEPS_SECONDS
        return {
            context_id: at for context_id, at in taken if at > forgotten and _ONE_WORD.fullmatch(context_id)
        }

    def want_again(self, context_id: str, at: float) -> None:
        self._wanted.append((context_id, at))

    def keep(self, replies: Mapping[str, Json]) -> None:
        with contextlib.suppress(ToolkitError, RecursionError), self._journal.transaction():
            for context_id, reply in replies.items():
                self._keep(context_id, reply)

    def _keep(self, context_id: str, reply: Json) -> None:
        if reply.get("status") == "ok" and isinstance(reply.get("context"), dict):
            self._journal.write(
                "UPDATE contexts SET whole=1, body=? WHERE id=?", encode(reply["context"]), context_id
            )

    def find(self, context_id: str) -> dict[str, Any] | None:
        """`status`, `context`, `ageMillis` and `source` for an id that we have seen."""
        rows = self._journal.read("SELECT at, whole, body FROM contexts WHERE id=?", context_id)
        if not rows:
            return None
        at, whole, body = rows[0]
        age = {"ageMillis": max(0, int((self._journal.now() - at) * 1000))}
        if at < self._expiry():
            return {"status": "expired", "context": None, "source": "journal", **age}
        if body is None:
            return None
        source = "journal" if whole else "event"
        return {"status": "ok", "context": self._journal.decode(body), "source": source, **age}

    def prune(self) -> bool:
        """An id outlives its bundle, so that a late caller hears `expired` and not `not_found`."""
        expiry = self._expiry()
        store = JournalStore(self._journal, "contexts")
        emptied = store.get("emptied_through", 0)
        empty = "UPDATE contexts SET body=NULL WHERE at>=? AND at<? AND body IS NOT NULL"
        if self._journal.write(empty, emptied, expiry).rowcount:
            store.set("emptied_through", expiry)
        forgotten = expiry - self._retention.event_days * 86400
        forget = "DELETE FROM contexts WHERE rowid IN (SELECT rowid FROM contexts WHERE at<? LIMIT 1000)"
        return self._journal.write(forget, forgotten).rowcount > 0

    def _expiry(self) -> float:
        return self._journal.now() - self._retention.context_hours * 3600
