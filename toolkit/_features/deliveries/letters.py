"""What the owner does with deliveries: lists them, and sends or discards the dead ones.

A request to an agent is stale once it is old, or its player has asked again. Who got no answer asks again, so
sending all of them would do one thing several times.
"""

import trio
from attrs import frozen
from msgspec import UNSET, UnsetType

from toolkit._base.tasks import Signal
from toolkit._base.values import Json, Record
from toolkit._core.storage.journal import Journal
from toolkit._features.deliveries.backlog import STALE, Deliveries

Key = tuple[str, int]  # a receiver and a seq


class Letter(Record, frozen=True):
    receiver: str
    seq: int
    state: str
    attempts: int
    reason: str | None
    event: Json
    stale: str | None = None  # why


class Retried(Record, frozen=True):
    retried: int
    stale: int = 0  # left as they were
    delivered: int | None = None  # this and the rest only after a wait
    failed: int | None = None
    waiting: int | None = None
    reason: str | UnsetType | None = UNSET


@frozen
class Letters:
    _journal: Journal
    _deliveries: Deliveries

    def staleness(self, name: str, seq: int) -> str | None:
        if not (inbox := self._deliveries.inboxes.get(name)):
            return None
        select = f"SELECT repeated FROM deliveries WHERE receiver=? AND seq=? AND dead AND {STALE}"
        is_repeated = self._journal.value(select, name, seq, inbox.stale_before(self._journal.now()))
        return {1: "Its player has asked again since.", 0: "It is older than max_age."}.get(is_repeated)

    async def retry(self, name: str | None, seq: int | None, wait: float) -> Retried:
        """With a fresh age and the same id and body. A stale one goes only when it is named alone."""
        dead = self._dead(name, seq)
        chosen = [key for key, is_stale in dead.items() if not is_stale or (seq and len(dead) == 1)]
        update = "UPDATE deliveries SET dead=0, attempts=0, reason=NULL, since=? WHERE receiver=? AND seq=?"
        with self._journal.transaction():
            self._journal.write_many(update, ((self._journal.now(), *key) for key in chosen))
        self._deliveries.queued.fire()
        retried, stale = len(chosen), len(dead) - len(chosen)
        if not wait:
            return Retried(retried, stale)
        ended = await self._outcomes(set(chosen), wait)
        reasons = [reason for reason in ended.values() if reason]
        counts = len(ended) - len(reasons), len(reasons), retried - len(ended)
        return Retried(retried, stale, *counts, max(reasons, default=None))

    def discard(self, name: str | None, seq: int | None, *, only_stale: bool) -> int:
        chosen = [key for key, is_stale in self._dead(name, seq).items() if is_stale or not only_stale]
        with self._journal.transaction():
            self._journal.write_many("DELETE FROM deliveries WHERE receiver=? AND seq=?", chosen)
        return len(chosen)

    def _dead(self, name: str | None, seq: int | None) -> dict[Key, bool]:
        """Whether each is stale."""
        select = f"SELECT seq, {STALE} FROM deliveries WHERE receiver=? AND dead=1 AND seq=coalesce(?, seq)"
        now = self._journal.now()
        return {
            (inbox.name, found): bool(is_stale)
            for inbox in ([self._deliveries.inbox(name)] if name else self._deliveries.inboxes.values())
            for found, is_stale in self._journal.read(select, inbox.stale_before(now), inbox.name, seq)
        }

    async def _outcomes(self, awaited: set[Key], seconds: float) -> dict[Key, str | None]:
        """The rows cannot tell: a run's is gone as soon as it acts, and it may yet fail."""
        ended: dict[Key, str | None] = {}
        news = Signal()

        def watch(name: str, seq: int, reason: str | None) -> None:
            if (name, seq) in awaited:
                ended[name, seq] = reason
                news.fire()

        self._deliveries.watchers.append(watch)
        try:
            with trio.move_on_after(seconds):
                while len(ended) < len(awaited):
                    await news.wait()
        finally:
            self._deliveries.watchers.remove(watch)
        return ended

    def list(self, name: str | None, dead: bool | None, limit: int) -> list[Letter]:
        rows = self._journal.read(
            "SELECT receiver, seq, dead, attempts, reason, body FROM deliveries "
            "WHERE receiver=coalesce(?, receiver) AND dead=coalesce(?, dead) ORDER BY seq DESC LIMIT ?",
            name and self._deliveries.inbox(name).name,
            dead,
            limit,
        )
        return [self._letter(*row) for row in reversed(rows)]

    def _letter(
        self, name: str, seq: int, dead: int, attempts: int, reason: str | None, body: bytes
    ) -> Letter:
        state, event = "dead" if dead else "waiting", self._journal.decode(body)
        return Letter(name, seq, state, attempts, reason, event, self.staleness(name, seq))
