"""The one road for events: journalled first, then read by cursors."""

import contextlib
import heapq
import itertools
import logging
import secrets
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

import trio

from toolkit._base.errors import ToolkitError
from toolkit._base.event import Event
from toolkit._base.tasks import Signal, backoff
from toolkit._base.values import MAX_DEPTH, Json, decode, encode
from toolkit._core.events.contexts import Contexts
from toolkit._core.events.fields import PUBLIC, Audience, category_of
from toolkit._core.storage.journal import Journal
from toolkit._core.storage.store import JournalStore
from toolkit._settings.model import CATEGORIES, Retention

log = logging.getLogger("toolkit.events")

MAX_HELD = 10_000
MAX_HELD_BYTES = 32 << 20
MAX_PAGE_BYTES = 4 << 20
_PRUNE_STEP = 1000


Write = Callable[[], None]
# Is shown each event and its JSON once, and returns what is to be written in the event's own transaction.
Recorder = Callable[[Event, bytes], Write | None]


class _Held(NamedTuple):
    """An event on its way into the journal. All is decided once, however often the write is tried."""

    event: Event
    body: bytes
    writes: list[Write]


class Page(NamedTuple):
    rows: list[tuple[int, str, bytes]]  # seq, category, JSON
    next: int
    dropped: bool


def _encoded(event: Event) -> bytes:
    """Raises ValueError or RecursionError for an event that would break whoever reads it."""
    body = encode(event)
    if body.count(b"[") + body.count(b"{") > MAX_DEPTH:
        level: list[Any] = [event]
        for _ in range(MAX_DEPTH):
            members = (each.values() if isinstance(each, dict) else each for each in level)
            level = [each for each in itertools.chain.from_iterable(members) if isinstance(each, dict | list)]
        if level:
            raise ValueError(f"it nests over {MAX_DEPTH} deep")
    return body


class Events:
    def __init__(self, journal: Journal, retention: Retention, contexts: Contexts) -> None:
        self.now = journal.now
        self._retention = retention
        self._contexts = contexts
        self.recorders: list[Recorder] = []
        self._journal = journal
        self._store = JournalStore(journal, "events")
        self.link_store = JournalStore(journal, "link")
        if not self._store.get("stream_id"):
            self._store.set("stream_id", secrets.token_hex(8))
        self.stream_id: str = self._store.get("stream_id")
        self._pruned: int = self._store.get("pruned_through", 0)
        newest = self._journal.read("SELECT seq, bytes_so_far FROM events ORDER BY seq DESC LIMIT 1")
        self.last_seq: int = newest[0][0] if newest else self._pruned
        self._bytes_so_far: int = newest[0][1] if newest else 0
        self.arrived = Signal()
        self._held: list[_Held] = []  # for more than a moment only while the journal refuses writes
        self._held_bytes = 0
        self._held_place: dict[str, Any] = {}
        self._lost = 0
        self._is_stuck = False
        self._got_stuck = Signal()

    def publish(self, events: Iterable[Json], place: Mapping[str, Any] | None = None) -> None:
        """Journal events, and with them a link's `place` in its source (kept in `link_store`)."""
        received_at = int(self._journal.now() * 1000)
        for event in events:
            if self._is_full() and not self._is_stuck:
                self.flush()
            if self._is_full():
                self._lost += 1
            else:
                self._hold({**event, "receivedAt": received_at})
        self._held_place.update(place or {})
        if not self._is_stuck:
            self.flush()

    def flush(self) -> None:
        if not (self._held or self._held_place):
            return
        size, rows = self._bytes_so_far, []
        try:
            with self._journal.transaction():
                for event, body, writes in self._held:
                    size += len(body)
                    rows.append((event.seq, event.received_at, event.category, size, body))
                    self._contexts.record(event)
                    for write in writes:
                        write()
                self._journal.write_many("INSERT INTO events VALUES (?,?,?,?,?)", rows)
                for key, value in self._held_place.items():
                    self.link_store.set(key, value)
        except ToolkitError:  # the journal has logged why
            self._is_stuck = True
            self._got_stuck.fire()
            return
        for held in self._held:
            self._contexts.want(held.event)
        self.last_seq, self._bytes_so_far = self.last_seq + len(rows), size
        self._held, self._held_bytes, self._held_place, self._is_stuck = [], 0, {}, False
        self.arrived.fire()
        if lost := self._lost:
            self._lost = 0
            message = f"{lost} events were lost while the journal could not be written."
            self.publish([{"type": "journal_error", "message": message, "dropped": lost}])

    async def flush_when_able(self) -> None:
        """Each try costs as much as all that is held, so a new event does not cause one."""
        while True:
            failures = 0
            while self._is_stuck:
                failures += 1
                await trio.sleep(backoff(failures, 0.1, 5))
                self.flush()
            await self._got_stuck.wait()

    def close(self) -> None:
        self.flush()
        if lost := len(self._held) + self._lost:
            log.error("%d events are lost: the journal could not be written before the daemon ended.", lost)

    def _is_full(self) -> bool:
        return len(self._held) >= MAX_HELD or self._held_bytes >= MAX_HELD_BYTES

    def _hold(self, event: Json) -> None:
        try:
            body = _encoded(stamped := self._stamp(event, self.last_seq + len(self._held) + 1))
        except (ValueError, RecursionError) as error:
            message = f"An event could not be kept: {error}."
            self._hold({"type": "event_error", "message": message, "receivedAt": event["receivedAt"]})
        else:
            writes = [write for recorder in self.recorders if (write := recorder(stamped, body))]
            self._held.append(_Held(stamped, body, writes))
            self._held_bytes += len(body)

    def _stamp(self, event: Json, seq: int) -> Event:
        event.update(seq=seq, streamId=self.stream_id, eventId=f"{self.stream_id}:{seq}")
        if not (isinstance(event.get("category"), str) and event["category"] in CATEGORIES):
            event["category"] = category_of(str(event.get("type")))
        if event.get("replay"):
            event["happenedAt"] = round(Event(event).happened_at * 1000)
        if "context_id" in event:
            event["contextId"] = event["context_id"]
        return Event(event)

    def after(self, since: int, categories: Collection[str], limit: int, audience: Audience = PUBLIC) -> Page:
        """The oldest events above `since`. `next` is safe to pass back."""
        if since > self.last_seq:  # a cursor into some other journal
            return self.after(0, categories, limit, audience)._replace(dropped=True)
        rows, is_all = self._select(since, categories, limit, audience, newest=False)
        return Page(rows, self.last_seq if is_all else rows[-1][0], since < self._pruned)

    async def wait_for(self, since: int, categories: Collection[str], fits: Callable[[Event], bool]) -> None:
        """Until a public event above `since` fits."""
        while not any(fits(Event(decode(body))) for _, _, body in self.after(since, categories, 1000).rows):
            since = self.last_seq
            await self.arrived.wait()

    def newest(self, categories: Collection[str], limit: int, audience: Audience = PUBLIC) -> Page:
        rows, _ = self._select(0, categories, limit, audience, newest=True)
        return Page(rows[::-1], self.last_seq, dropped=False)

    def _select(
        self, since: int, categories: Collection[str], limit: int, audience: Audience, *, newest: bool
    ) -> tuple[list[Any], bool]:
        """A page of rows, and whether there are no more. Little else is read."""
        select = "SELECT seq, category, body FROM events WHERE seq>?"
        order = f"ORDER BY seq {'DESC' if newest else ''}"
        if categories == CATEGORIES:
            scans = [self._journal.scan(f"{select} {order}", since)]
        else:  # one indexed query each, so a rare category costs the same however long the journal is
            scans = [
                self._journal.scan(f"{select} AND category=? {order}", since, name) for name in categories
            ]
        rows: list[Any] = []
        size = 0
        with contextlib.ExitStack() as stack:
            opened = [stack.enter_context(contextlib.closing(scan)) for scan in scans]
            for seq, category, stored in heapq.merge(*opened, reverse=newest):
                if not (body := audience.shown(stored)):
                    continue
                size += len(body)
                if rows and (len(rows) >= limit or size > MAX_PAGE_BYTES):
                    return rows, False
                rows.append((seq, category, body))
        return rows, True

    def prune(self) -> bool:
        """Remove some of the events that are past their age or the size limit. True if there may be more."""
        retention = self._retention
        too_old = self._journal.now() - retention.event_days * 86400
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
