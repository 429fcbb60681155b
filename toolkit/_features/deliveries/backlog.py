"""Each receiver's backlog and dead letters. A delivery is queued in its event's own transaction."""

import contextlib
import functools
import logging
from collections.abc import Callable, Iterable, Iterator

import msgspec
import trio
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from toolkit import Event
from toolkit._base.delivery import Delivery
from toolkit._base.errors import ToolkitError, did_you_mean
from toolkit._base.tasks import Signal
from toolkit._base.values import Json, Record, encode
from toolkit._core.events.fields import parse_categories, public_part, served_in
from toolkit._core.events.log import Write
from toolkit._core.policy.permit import Authority
from toolkit._core.storage.journal import Journal
from toolkit._core.storage.store import JournalStore
from toolkit._features.deliveries.inbox import Holder, Inbox, filter_warning, woken_by
from toolkit._interfaces.plugin import Served
from toolkit._settings.model import Filter, Settings

log = logging.getLogger("toolkit.deliveries")

MAX_BACKLOG = 100_000
MAX_DEAD_LETTERS = 100_000
_LOOK_SECONDS = 0.2


class Letter(Record, frozen=True):
    receiver: str
    seq: int
    state: str
    attempts: int
    reason: str | None
    event: Json


class Retried(Record, frozen=True):
    retried: int
    delivered: int | None = None  # this and the rest only after a wait
    failed: int | None = None
    waiting: int | None = None
    reason: str | UnsetType | None = UNSET


def _unserved(name: str, *, is_configured: bool) -> str:
    if is_configured:
        return "Restart `toolkit serve` with forwarder among its transports, or run `toolkit forward`."
    return (
        "It is not in the settings, but still collects events. Start its `toolkit forward`, "
        f"or if it was renamed or is no longer used, run `toolkit deliveries forget {name}`."
    )


class Deliveries:
    conversation: Callable[[Served, int], list[str]]  # a speaker's last lines, which another feature keeps

    def __init__(self, journal: Journal, settings: Settings, authority: Authority) -> None:
        receivers = settings.receivers
        self._server = settings.name
        self._authority = authority
        self._configured = frozenset(receivers)
        self._configured_agents = frozenset(
            each.agent.strip().lower() for each in receivers.values() if each.agent
        )
        self._retention = settings.retention
        self._journal = journal
        self.queued = Signal()
        self._inboxes = {
            name: Inbox(name, msgspec.convert(self._journal.decode(stored), Filter))
            for name, stored in self._journal.read("SELECT name, filter FROM receivers")
        }
        self._name_agents()
        # A separate forwarder may have changed a filter by flags; only an edit of the settings replaces that.
        configured = JournalStore(journal, "configured_receivers")
        for name, receiver in receivers.items():
            wanted = receiver.filter
            if name not in self._inboxes or msgspec.convert(configured.get(name), Filter | None) != wanted:
                self.register(name, wanted)
                configured.set(name, wanted)

    def register(self, name: str, wanted: Filter) -> None:
        """A new receiver starts from now. A known one keeps its backlog."""
        parse_categories(wanted.events)
        if name not in self._inboxes or self._inboxes[name].filter != wanted:
            upsert = (
                "INSERT INTO receivers VALUES (?,?) ON CONFLICT (name) DO UPDATE SET filter=excluded.filter"
            )
            self._journal.write(upsert, name, encode(wanted))
            if name in self._inboxes:
                self._inboxes[name].want(wanted)
            else:
                self._inboxes[name] = Inbox(name, wanted)
            self._name_agents()

    def _name_agents(self) -> None:
        """Those that a receiver names."""
        named = (inbox.filter.agent for inbox in self._inboxes.values())
        self._authority.woken = self._configured_agents.union(each.strip().lower() for each in named if each)

    def queue(self, event: Event, body: bytes) -> Write | None:
        """Ask once for each event: it counts towards its sender's rate."""
        receivers = [inbox.name for inbox in self._inboxes.values() if inbox.takes(event)]
        return functools.partial(self._insert, event, body, receivers) if receivers else None

    def _insert(self, event: Event, body: bytes, receivers: Iterable[str]) -> None:
        for name in receivers:
            if name in self._inboxes:  # it may have been forgotten while the event was held
                insert = "INSERT INTO deliveries (receiver, seq, since, body) VALUES (?,?,?,?)"
                self._journal.write(
                    insert, name, event.seq, event.happened_at, self._body_for(name, event) or body
                )
                self.queued.fire()

    def answered(self, player: str) -> None:
        """An agent has replied to that player."""
        for inbox in self._inboxes.values():
            inbox.follow_ups.answered(player.lower(), self._journal.now(), inbox.filter.max_age)

    def _body_for(self, name: str, event: Event) -> bytes | None:
        """With the speaker's conversation, if it is wanted. It is fixed now, so each retry has the same."""
        is_again = woken_by(event) == name
        if is_again and (request := self.event_at(event["wakes"]["request"])):
            fresh = {key: event[key] for key in ("seq", "eventId", "receivedAt")}
            event = Event(request | fresh | {"approved": event["wakes"]["approved"]})
        wanted = self._inboxes[name].filter
        if is_cut := bool(wanted.agent) and event.category == "game":  # its run serves nobody
            event = public_part(event)
        if not (limit := wanted.conversation):
            return encode(event) if is_again or is_cut else None
        speaker = served_in(event)
        lines = self.conversation(speaker, limit) if speaker.player else []
        return encode(event | {"conversation": lines})

    def hold(self, name: str, wanted: Filter | None, holder: Holder) -> None:
        """One forwarder at a time: the hold lasts as long as its connection."""
        known = self._inboxes.get(name)
        if known and known.served and known.holder is not holder:
            raise ToolkitError(
                "busy", f"Another forwarder is delivering to {name}. This one takes over when it stops."
            )
        if wanted:
            self.register(name, wanted)
        self._inbox(name).holder = holder

    def addressed(self, name: str, delivery: Delivery) -> Delivery:
        """With the server's name and, unless a run's token stands for it, the ticket."""
        agent = not delivery.token and self._inbox(name).filter.agent
        ticket = self._authority.tickets.issue(name, agent, delivery.event) if agent else None
        return replace(delivery, ticket=ticket, server=self._server or None)

    def wakes_again(self, name: str, agent: str) -> bool:
        wanted = self._inboxes[name].filter if name in self._inboxes else Filter()
        return wanted.wake_after_yes and (wanted.agent or "").strip().lower() == agent

    def event_at(self, seq: int) -> Event | None:
        body = self._journal.value("SELECT body FROM events WHERE seq=?", seq)
        return self._readable(body) if body else None

    def first(self, name: str) -> Delivery | None:
        """The oldest delivery that is still worth making."""
        return next(self.waiting(name, 1), None)

    def waiting(self, name: str, limit: int) -> Iterator[Delivery]:
        """The oldest of those."""
        inbox, after = self._inbox(name), 0
        select = "SELECT seq, since, attempts, body FROM deliveries WHERE receiver=? AND dead=0 AND seq>?"
        while limit and (rows := self._journal.read(f"{select} ORDER BY seq LIMIT 1", name, after)):
            after, since, attempts, body = rows[0]
            if (left := since + inbox.filter.max_age - self._journal.now()) <= 0:
                self._bury_old(inbox, self._journal.now())
            elif event := self._readable(body):
                limit -= 1
                yield Delivery(after, attempts, left, event)
            else:
                self.report(name, after, "dead", "it is damaged in the journal")

    def attempt(self, name: str, seq: int) -> None:
        """Count a run before it starts, so that one which takes the daemon with it counts too."""
        self._journal.write("UPDATE deliveries SET attempts=attempts+1 WHERE receiver=? AND seq=?", name, seq)

    def settle(self, name: str, seq: int, reason: str, *, is_dead: bool = True) -> None:
        """A run came to nothing."""
        self._inbox(name).last_error = reason
        update = "UPDATE deliveries SET dead=max(dead, ?), reason=? WHERE receiver=? AND seq=?"
        self._journal.write(update, is_dead, reason, name, seq)

    def report(self, name: str, seq: int, outcome: str, reason: str | None) -> None:
        inbox = self._inbox(name)
        inbox.last_error = reason
        if outcome == "delivered":
            inbox.delivered += self._journal.write(
                "DELETE FROM deliveries WHERE receiver=? AND seq=?", name, seq
            ).rowcount
        else:
            update = "UPDATE deliveries SET attempts=attempts+1, dead=max(dead, ?), reason=?"
            self._journal.write(f"{update} WHERE receiver=? AND seq=?", outcome == "dead", reason, name, seq)

    def list(self, name: str | None, dead: bool | None, limit: int) -> list[Letter]:
        rows = self._journal.read(
            "SELECT receiver, seq, dead, attempts, reason, body FROM deliveries "
            "WHERE receiver=coalesce(?, receiver) AND dead=coalesce(?, dead) ORDER BY seq DESC LIMIT ?",
            name and self._inbox(name).name,
            dead,
            limit,
        )
        return [
            Letter(
                receiver, seq, "dead" if is_dead else "waiting", attempts, reason, self._journal.decode(body)
            )
            for receiver, seq, is_dead, attempts, reason, body in reversed(rows)
        ]

    async def retry(self, name: str | None, seq: int | None, wait: float) -> Retried:
        """Dead letters wait again, with a fresh age and the same id and body. `wait` is for the outcome."""
        since = self._journal.now()
        retried = self._journal.write(
            "UPDATE deliveries SET dead=0, attempts=0, reason=NULL, since=? "
            "WHERE dead AND receiver=coalesce(?, receiver) AND seq=coalesce(?, seq)",
            since,
            name and self._inbox(name).name,
            seq,
        ).rowcount
        self.queued.fire()
        if not wait:
            return Retried(retried)
        select, deadline = (
            "SELECT count(*), count(reason), max(reason) FROM deliveries",
            trio.current_time() + wait,
        )
        while True:
            ((left, failed, reason),) = self._journal.read(f"{select} WHERE since=?", since)
            if left == failed or trio.current_time() >= deadline:
                return Retried(retried, max(retried - left, 0), failed, left - failed, reason)
            await trio.sleep(_LOOK_SECONDS)

    def forget(self, name: str) -> None:
        if self._inbox(name).served:
            raise ToolkitError(
                "busy", f"A forwarder is delivering to {name}. Take it out of the settings first."
            )
        self._journal.write("DELETE FROM receivers WHERE name=?", name)
        del self._inboxes[name]
        self._name_agents()

    def prune(self) -> bool:
        now = self._journal.now()
        past = "SELECT seq FROM deliveries WHERE receiver=?1 AND dead={} ORDER BY seq DESC LIMIT 1 OFFSET ?2"
        # After the clock was set back, what waits would otherwise stay young for that much longer.
        self._journal.write("UPDATE deliveries SET since=?1 WHERE dead=0 AND since>?1", now)
        for inbox in self._inboxes.values():
            inbox.forget_quiet_senders(now)
            self._bury_old(inbox, now)
            self._journal.write(
                f"UPDATE deliveries SET dead=1, reason='the backlog was full' "
                f"WHERE receiver=?1 AND dead=0 AND seq<=({past.format(0)})",
                inbox.name,
                MAX_BACKLOG,
            )
            self._journal.write(
                f"DELETE FROM deliveries WHERE receiver=?1 AND dead=1 "
                f"AND (since<?3 OR seq<=({past.format(1)}))",
                inbox.name,
                MAX_DEAD_LETTERS,
                now - inbox.filter.max_age - self._retention.event_days * 86400,
            )
        return False

    def status(self) -> Json:
        return {
            name: {
                "served": inbox.served,
                **(
                    {}
                    if inbox.served
                    else {"advice": _unserved(name, is_configured=name in self._configured)}
                ),
                "backlog": self._count(name, dead=False),
                "deadLetters": self._count(name, dead=True),
                "delivered": inbox.delivered,
                "rateLimited": inbox.rate_limited,
                "lastError": inbox.last_error,
                "patternError": inbox.pattern and inbox.pattern.error,
                "filterWarning": filter_warning(inbox.filter),
            }
            for name, inbox in self._inboxes.items()
        }

    def _count(self, name: str, *, dead: bool) -> int | None:
        """`status` must answer with a journal that does not: it is where the owner learns of that."""
        with contextlib.suppress(ToolkitError):
            count = "SELECT count(*) FROM deliveries WHERE receiver=? AND dead=?"
            return int(self._journal.value(count, name, dead))
        return None

    def _readable(self, body: bytes) -> Event | None:
        with contextlib.suppress(ToolkitError):
            return Event(self._journal.decode(body))
        return None

    def _bury_old(self, inbox: Inbox, now: float) -> None:
        buried = self._journal.write(
            "UPDATE deliveries SET dead=1, reason='too old to act on' || coalesce('; ' || reason, '') "
            "WHERE receiver=? AND dead=0 AND since+?<=?",
            inbox.name,
            inbox.filter.max_age,
            now,
        ).rowcount
        if buried:
            log.warning(
                "%d events for %s grew too old to act on. See `toolkit deliveries list`.", buried, inbox.name
            )

    def _inbox(self, name: str) -> Inbox:
        if name not in self._inboxes:
            raise ToolkitError(
                "bad_request", f"There is no receiver {name[:80]!r}.{did_you_mean(name, self._inboxes)}"
            )
        return self._inboxes[name]
