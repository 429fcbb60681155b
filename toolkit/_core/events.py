"""The one road for events: journalled first, then read by cursors."""

import heapq
import itertools
import secrets
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from toolkit._errors import ToolkitError, did_you_mean
from toolkit._json import Json, encode
from toolkit._settings import CATEGORIES
from toolkit._tasks import Signal

if TYPE_CHECKING:
    from toolkit._core.core import Core

MAX_HELD = 10_000
MAX_PAGE_BYTES = 4 << 20
_PRUNE_STEP = 1000

Recorder = Callable[[Json, bytes], None]


class Page(NamedTuple):
    rows: list[tuple[int, str, bytes]]  # seq, category, JSON
    next: int
    dropped: bool


def category_of(kind: str) -> str:
    if kind in ("hello", "chat", "game", "mark"):
        return kind
    if kind.startswith("sample"):
        return "sample"
    return "error" if kind in ("error", "bridge_disconnected") or kind.endswith("_error") else "other"


def parse_categories(given: str | Iterable[str] | None) -> frozenset[str]:
    """From a list or comma-separated text. Nothing, or `*`, is everything."""
    words = given.split(",") if isinstance(given, str) else given or ()
    chosen = frozenset(word.strip().lower() for word in words) - {""}
    for word in chosen - CATEGORIES - {"*"}:
        hint = did_you_mean(word, CATEGORIES) or f" They are: {', '.join(sorted(CATEGORIES))}."
        raise ToolkitError("bad_request", f"There is no event category {word[:40]!r}.{hint}")
    return CATEGORIES if not chosen or "*" in chosen else chosen


class Events:
    def __init__(self, core: "Core") -> None:
        self._core = core
        self._journal = core.journal
        self._store = core.store("events")
        if not self._store.get("stream_id"):
            self._store.set("stream_id", secrets.token_hex(8))
        self.stream_id: str = self._store.get("stream_id")
        self._pruned: int = self._store.get("pruned_through", 0)
        newest = self._journal.read("SELECT seq, bytes_so_far FROM events ORDER BY seq DESC LIMIT 1")
        self.last_seq: int = newest[0][0] if newest else self._pruned
        self._bytes_so_far: int = newest[0][1] if newest else 0
        self.arrived = Signal()
        self.recorders: list[Recorder] = []  # they write in the event's own transaction
        self._held: list[Json] = []  # only while the journal refuses writes
        self._held_place: dict[str, Any] = {}
        self._lost = 0

    def publish(self, events: Iterable[Json], place: Mapping[str, Any] | None = None) -> None:
        """Journal events, and with them a link's `place` in its source (kept in the store "link")."""
        received_at = int(self._core.now() * 1000)
        for event in events:
            if len(self._held) < MAX_HELD:
                self._held.append({**event, "receivedAt": received_at})
            else:
                self._lost += 1
            if len(self._held) == MAX_HELD and not self._journal.error:
                self.flush()
        self._held_place.update(place or {})
        self.flush()

    def flush(self) -> None:
        if not (self._held or self._held_place):
            return
        seq, size, rows = self.last_seq, self._bytes_so_far, []
        try:
            with self._journal.transaction():
                for event in self._held:
                    seq += 1
                    body = encode(self._stamp(event, seq))
                    size += len(body)
                    rows.append((seq, event["receivedAt"] / 1000, event["category"], size, body))
                    for record in self.recorders:
                        record(event, body)
                self._journal.write_many("INSERT INTO events VALUES (?,?,?,?,?)", rows)
                for key, value in self._held_place.items():
                    self._core.store("link").set(key, value)
        except ToolkitError:
            return  # the journal has logged why; upkeep tries again
        self.last_seq, self._bytes_so_far = seq, size
        self._held, self._held_place = [], {}
        self.arrived.fire()
        if lost := self._lost:
            self._lost = 0
            message = f"{lost} events were lost while the journal could not be written."
            self.publish([{"type": "journal_error", "message": message, "dropped": lost}])

    def _stamp(self, event: Json, seq: int) -> Json:
        event.update(seq=seq, streamId=self.stream_id, eventId=f"{self.stream_id}:{seq}")
        if not (isinstance(event.get("category"), str) and event["category"] in CATEGORIES):
            event["category"] = category_of(str(event.get("type")))
        if "context_id" in event:
            event["contextId"] = event["context_id"]
        return event

    def after(self, since: int, categories: Collection[str], limit: int) -> Page:
        """The oldest events above `since`. `next` is safe to pass back."""
        if since > self.last_seq:  # a cursor into some other journal
            return self.after(0, categories, limit)._replace(dropped=True)
        rows = self._select(since, categories, limit, newest=False)
        sizes = itertools.accumulate(len(row[2]) for row in rows)
        fitting = rows[: sum(size <= MAX_PAGE_BYTES for size in sizes) or 1]
        caught_up = len(fitting) == len(rows) < limit
        reached = fitting[-1][0] if fitting else max(since, self._pruned)
        return Page(fitting, self.last_seq if caught_up else reached, since < self._pruned)

    def newest(self, categories: Collection[str], limit: int) -> Page:
        return Page(self._select(0, categories, limit, newest=True)[::-1], self.last_seq, dropped=False)

    def _select(self, since: int, categories: Collection[str], limit: int, *, newest: bool) -> list[Any]:
        select = "SELECT seq, category, body FROM events WHERE seq>?"
        order = f"ORDER BY seq {'DESC' if newest else ''} LIMIT ?"
        if categories == CATEGORIES:
            return self._journal.read(f"{select} {order}", since, limit)
        # One indexed query each, so a rare category costs the same however long the journal is.
        each = [
            self._journal.read(f"{select} AND category=? {order}", since, name, limit) for name in categories
        ]
        return list(itertools.islice(heapq.merge(*each, reverse=newest), limit))

    def prune(self) -> bool:
        """Remove some of the events that are past their age or the size limit. True if there may be more."""
        retention = self._core.settings.retention
        too_old = self._core.now() - retention.event_days * 86400
        too_far = self._bytes_so_far - retention.event_megabytes * 1e6
        oldest = self._journal.read(
            "SELECT seq, at, bytes_so_far FROM events ORDER BY seq LIMIT ?", _PRUNE_STEP
        )
        doomed = list(itertools.takewhile(lambda row: row[1] < too_old or row[2] <= too_far, oldest))
        if doomed:
            with self._journal.transaction():
                self._journal.write("DELETE FROM events WHERE seq<=?", doomed[-1][0])
                self._store.set("pruned_through", doomed[-1][0])
            self._pruned = doomed[-1][0]
        return len(doomed) == _PRUNE_STEP

    def status(self) -> Json:
        return {
            "buffered": self.last_seq - self._pruned,
            "lastSeq": self.last_seq,
            "streamId": self.stream_id,
            "unwritten": len(self._held),
        }
