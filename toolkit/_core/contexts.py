"""Each chat's context bundle, kept after the game has forgotten it."""

import contextlib
from collections import deque
from typing import TYPE_CHECKING, Any

import trio

from toolkit._core.link import Request
from toolkit._errors import ToolkitError
from toolkit._json import Json, decode, encode
from toolkit._tasks import Signal

if TYPE_CHECKING:
    from toolkit._core.core import Core

_GAME_KEEPS_SECONDS = 300
_MAX_WANTED = 4096


def spoken_at(event: Json) -> float:
    """When an event happened. Only a replayed one is older than its arrival."""
    arrived = float(event["receivedAt"])
    if event.get("replay"):
        # An age measured on the game's own clock is best: its machine's time may not be ours.
        if isinstance(age := event.get("ageMillis"), int | float):
            return (arrived - max(age, 0)) / 1000
        if isinstance(millis := event.get("millis"), int | float):
            return min(millis, arrived) / 1000
    return arrived / 1000


class Contexts:
    def __init__(self, core: "Core") -> None:
        self._core = core
        self._journal = core.journal
        unfetched = "SELECT id FROM contexts WHERE at>? AND NOT whole ORDER BY at"
        rows = self._journal.read(unfetched, core.now() - _GAME_KEEPS_SECONDS)
        self._wanted: deque[str] = deque((row[0] for row in rows), _MAX_WANTED)
        self._more = Signal()

    def record(self, event: Json, _: bytes) -> None:
        """The chat's own summary is kept at once, so who spoke and where is known whatever happens next."""
        context_id, summary = event.get("context_id"), event.get("context")
        if event["category"] == "chat" and isinstance(context_id, str):
            body = encode(summary) if isinstance(summary, dict) else None
            self._journal.write(
                "INSERT OR IGNORE INTO contexts VALUES (?,?,0,?)", context_id, spoken_at(event), body
            )
            self._wanted.append(context_id)
            self._more.fire()

    async def fetch_as_they_arrive(self) -> None:
        link = self._core.link
        while True:
            while not self._wanted:
                await self._more.wait()
            while not link.connected:
                await self._core.changed.wait()
            ids = [self._wanted.popleft() for _ in range(min(link.window, len(self._wanted)))]
            if "context" not in link.capabilities:
                continue
            requests = [link.submit(Request("context", {"id": context_id})) for context_id in ids]
            replies = []
            with trio.move_on_after(_GAME_KEEPS_SECONDS):
                for request in requests:
                    try:
                        replies.append(await request.result())
                    except ToolkitError as error:
                        if error.retryable:
                            self._wanted.append(request.params["id"])
            with contextlib.suppress(ToolkitError), self._journal.transaction():
                for reply in replies:
                    self.keep(reply)
            if len(replies) < len(requests):
                await trio.sleep(0.1)

    def keep(self, reply: Json) -> None:
        if reply.get("status") == "ok" and isinstance(reply.get("context"), dict):
            self._journal.write(
                "INSERT INTO contexts VALUES (?,?,1,?) "
                "ON CONFLICT (id) DO UPDATE SET whole=1, body=excluded.body",
                reply.get("context_id"),
                self._core.now() - (reply.get("ageMillis") or 0) / 1000,
                encode(reply["context"]),
            )

    def find(self, context_id: str) -> dict[str, Any] | None:
        """`status`, `context`, `ageMillis` and `source` for an id that we have seen."""
        rows = self._journal.read("SELECT at, whole, body FROM contexts WHERE id=?", context_id)
        if not rows:
            return None
        at, whole, body = rows[0]
        age = {"ageMillis": max(0, int((self._core.now() - at) * 1000))}
        if at < self._expiry():
            return {"status": "expired", "context": None, "source": "journal", **age}
        if body is None:
            return None
        return {"status": "ok", "context": decode(body), "source": "journal" if whole else "event", **age}

    def prune(self) -> bool:
        """An id outlives its bundle, so that a late caller hears `expired` and not `not_found`."""
        expiry = self._expiry()
        store = self._core.store("contexts")
        emptied = store.get("emptied_through", 0)
        empty = "UPDATE contexts SET body=NULL WHERE at>=? AND at<? AND body IS NOT NULL"
        if self._journal.write(empty, emptied, expiry).rowcount:
            store.set("emptied_through", expiry)
        forgotten = expiry - self._core.settings.retention.event_days * 86400
        forget = "DELETE FROM contexts WHERE rowid IN (SELECT rowid FROM contexts WHERE at<? LIMIT 1000)"
        return self._journal.write(forget, forgotten).rowcount > 0

    def _expiry(self) -> float:
        return self._core.now() - self._core.settings.retention.context_hours * 3600
