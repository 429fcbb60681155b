"""Each chat's context bundle, kept after the game has forgotten it."""

import contextlib
import re
from collections import deque
from typing import TYPE_CHECKING, Any

import trio

from toolkit._core.request import Request
from toolkit._errors import ToolkitError
from toolkit._json import Json, encode
from toolkit._tasks import Signal

if TYPE_CHECKING:
    from toolkit._core.core import Core

_GAME_KEEPS_SECONDS = 300
_MAX_WANTED = 4096
_ONE_WORD = re.compile(r"[!-~]{1,256}")  # anything else would garble the request for it


def spoken_at(event: Json) -> float:
    """When an event happened. Only a replayed one is older than its arrival."""
    arrived = float(event["receivedAt"])
    if event.get("replay"):
        # An age measured on the game's own clock is best: its machine's time may not be ours.
        if isinstance(age := event.get("ageMillis"), int | float):
            return (arrived - max(0, min(age, arrived))) / 1000
        if isinstance(millis := event.get("millis"), int | float):
            return max(0, min(millis, arrived)) / 1000
    return arrived / 1000


def _id_of(event: Json) -> str | None:
    context_id = event.get("context_id")
    return context_id if event["category"] == "chat" and isinstance(context_id, str) else None


class Contexts:
    def __init__(self, core: "Core") -> None:
        self._core = core
        self._journal = core.journal
        unfetched = "SELECT id, at FROM contexts WHERE at>? AND NOT whole ORDER BY at"
        self._wanted: deque[tuple[str, float]] = deque(
            self._journal.read(unfetched, core.now() - _GAME_KEEPS_SECONDS), _MAX_WANTED
        )
        self._more = Signal()

    def record(self, event: Json) -> None:
        """The chat's own summary is kept at once, so who spoke and where is known whatever happens next."""
        if context_id := _id_of(event):
            body = encode(event["context"]) if isinstance(event.get("context"), dict) else None
            self._journal.write(
                "INSERT OR IGNORE INTO contexts VALUES (?,?,0,?)", context_id, spoken_at(event), body
            )

    def want(self, event: Json) -> None:
        if context_id := _id_of(event):
            self._wanted.append((context_id, event["receivedAt"] / 1000))
            self._more.fire()

    async def fetch_as_they_arrive(self) -> None:
        link = self._core.link
        while True:
            while not self._wanted:
                await self._more.wait()
            while not link.connected:
                await self._core.changed.wait()
            batch = [self._wanted.popleft() for _ in range(min(link.window, len(self._wanted)))]
            if "context" not in link.capabilities:
                continue
            forgotten = self._core.now() - _GAME_KEEPS_SECONDS
            requests = {
                link.submit(Request("context", {"id": context_id})): at
                for context_id, at in batch
                if at > forgotten and _ONE_WORD.fullmatch(context_id)
            }
            with trio.move_on_after(_GAME_KEEPS_SECONDS):
                for request, at in requests.items():
                    try:
                        await request.result()
                    except ToolkitError as error:
                        if error.retryable:
                            self._wanted.append((request.params["id"], at))
            with contextlib.suppress(ToolkitError, RecursionError), self._journal.transaction():
                for request in requests:
                    self._keep(request.params["id"], request.reply or {})
            if any(request.reply is None for request in requests):
                await trio.sleep(0.1)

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
        age = {"ageMillis": max(0, int((self._core.now() - at) * 1000))}
        if at < self._expiry():
            return {"status": "expired", "context": None, "source": "journal", **age}
        if body is None:
            return None
        source = "journal" if whole else "event"
        return {"status": "ok", "context": self._journal.decode(body), "source": source, **age}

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
