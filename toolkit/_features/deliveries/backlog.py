"""Each receiver's backlog and dead letters. A delivery is queued in its event's own transaction."""

import contextlib
import functools
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

import msgspec
from msgspec.structs import replace

from toolkit import Event
from toolkit._base.delivery import Delivery
from toolkit._base.errors import ToolkitError, did_you_mean
from toolkit._base.tasks import Signal
from toolkit._base.values import Json, encode
from toolkit._core.events.fields import parse_categories, public_part, served_in
from toolkit._core.events.log import Write
from toolkit._core.policy.permit import Authority
from toolkit._core.storage.journal import Journal
from toolkit._core.storage.store import JournalStore
from toolkit._features.deliveries.inbox import Holder, Inbox, filter_warning, player_in, woken_by
from toolkit._features.deliveries.notices import Notices
from toolkit._interfaces.plugin import Served
from toolkit._settings.model import Filter, Receiver, Settings

log = logging.getLogger("toolkit.deliveries")

MAX_BACKLOG = 100_000
MAX_DEAD_LETTERS = 100_000
STALE = "(repeated OR since<=?)"  # given `Inbox.stale_before`


class Deliveries:
    conversation: Callable[[Served, int], list[str]]  # a speaker's last lines, which another feature keeps

    def __init__(self, journal: Journal, settings: Settings, authority: Authority, notices: Notices) -> None:
        self._server = settings.name
        self._authority = authority
        self._configured: Collection[str] = ()
        self._configured_agents: frozenset[str] = frozenset()
        self._retention = settings.retention
        self._journal = journal
        self._notices = notices
        self.queued = Signal()
        self.watchers: list[Callable[[str, int, str | None], None]] = []  # of each try, and why it failed
        self.inboxes = {
            name: Inbox(name, msgspec.convert(self._journal.decode(stored), Filter), notices)
            for name, stored in self._journal.read("SELECT name, filter FROM receivers")
        }
        self.configure(settings.receivers)

    def configure(self, receivers: Mapping[str, Receiver]) -> None:
        """An agent stays named until a restart, since it may still be at work on a player's words."""
        self._configured_agents |= {each.agent.strip().lower() for each in receivers.values() if each.agent}
        self._name_agents()
        # A separate forwarder may have changed a filter by flags; only an edit of the settings replaces that.
        configured = JournalStore(self._journal, "configured_receivers")
        for name, receiver in receivers.items():
            wanted = receiver.filter
            if name not in self.inboxes or msgspec.convert(configured.get(name), Filter | None) != wanted:
                self.register(name, wanted)
                configured.set(name, wanted)
        for name, inbox in self.inboxes.items():
            inbox.is_removed = name not in receivers and (inbox.is_removed or name in self._configured)
        self._configured = set(receivers)
        self._forget_removed()

    def register(self, name: str, wanted: Filter) -> None:
        """A new receiver starts from now. A known one keeps its backlog."""
        parse_categories(wanted.events)
        if name not in self.inboxes or self.inboxes[name].filter != wanted:
            insert = "INSERT INTO receivers (name, filter) VALUES (?1,?2)"
            self._journal.write(f"{insert} ON CONFLICT (name) DO UPDATE SET filter=?2", name, encode(wanted))
            if name in self.inboxes:
                self.inboxes[name].want(wanted)
            else:
                self.inboxes[name] = Inbox(name, wanted, self._notices)
            self._name_agents()
        self.inboxes[name].is_removed = False

    def _name_agents(self) -> None:
        """Those that a receiver names."""
        named = (inbox.filter.agent for inbox in self.inboxes.values())
        self._authority.woken = self._configured_agents.union(each.strip().lower() for each in named if each)

    def queue(self, event: Event, body: bytes) -> Write | None:
        """Ask once for each event: it counts towards its sender's rate."""
        receivers = [inbox.name for inbox in self.inboxes.values() if inbox.takes(event)]
        return functools.partial(self._insert, event, body, receivers) if receivers else None

    def _insert(self, event: Event, body: bytes, receivers: Iterable[str]) -> None:
        for name in receivers:
            if inbox := self.inboxes.get(name):  # it may have been forgotten while the event was held
                if speaker := inbox.wakes_agent and event.category == "chat" and player_in(event):
                    repeat = "UPDATE deliveries SET repeated=1 WHERE receiver=? AND speaker=? AND repeated=0"
                    self._journal.write(repeat, name, speaker)
                insert = "INSERT INTO deliveries (receiver, seq, since, speaker, body) VALUES (?,?,?,?,?)"
                row = (name, event.seq, event.happened_at, speaker or None)
                self._journal.write(insert, *row, self._body_for(name, event) or body)
                self.queued.fire()

    def answered(self, player: str) -> None:
        """An agent has replied to that player."""
        for inbox in self.inboxes.values():
            inbox.follow_ups.answered(player.lower(), self._journal.now(), inbox.filter.max_age)

    def _body_for(self, name: str, event: Event) -> bytes | None:
        """With the speaker's conversation, if it is wanted. It is fixed now, so each retry has the same."""
        is_again = woken_by(event) == name
        if is_again and (request := self.event_at(event["wakes"]["request"])):
            fresh = {key: event[key] for key in ("seq", "eventId", "receivedAt")}
            event = Event(request | fresh | {"approved": event["wakes"]["approved"]})
        wanted = self.inboxes[name].filter
        if is_cut := bool(wanted.agent) and event.category == "game":  # its run serves nobody
            event = public_part(event)
        if not (limit := wanted.conversation):
            return encode(event) if is_again or is_cut else None
        speaker = served_in(event)
        lines = self.conversation(speaker, limit) if speaker.player else []
        return encode(event | {"conversation": lines})

    def hold(self, name: str, wanted: Filter | None, holder: Holder) -> None:
        """One forwarder at a time: the hold lasts as long as its connection."""
        known = self.inboxes.get(name)
        if known and known.served and known.holder is not holder:
            raise ToolkitError(
                "busy", f"Another forwarder is delivering to {name}. This one takes over when it stops."
            )
        if wanted:
            self.register(name, wanted)
        inbox = self.inbox(name)
        inbox.holder, inbox.problem = holder, None

    def release(self, name: str, holder: Holder, problem: str | None = None) -> None:
        """With nothing under way, so that another may take over."""
        if not (inbox := self.inboxes.get(name)):
            return
        inbox.problem = problem or inbox.problem
        if inbox.holder is holder:
            inbox.holder = None
            self.queued.fire()
            self._forget_removed()

    def addressed(self, name: str, delivery: Delivery) -> Delivery:
        """With the server's name and, unless a run's token stands for it, the ticket."""
        agent = not delivery.token and self.inbox(name).filter.agent
        ticket = self._authority.tickets.issue(name, agent, delivery.event) if agent else None
        return replace(delivery, ticket=ticket, server=self._server or None)

    def wakes_again(self, name: str, agent: str) -> bool:
        wanted = self.inboxes[name].filter if name in self.inboxes else Filter()
        return wanted.wake_after_yes and (wanted.agent or "").strip().lower() == agent

    def event_at(self, seq: int) -> Event | None:
        body = self._journal.value("SELECT body FROM events WHERE seq=?", seq)
        return self._readable(body) if body else None

    def first(self, name: str) -> Delivery | None:
        """The oldest delivery that is still worth making."""
        return next(self.waiting(name, 1), None)

    def waiting(self, name: str, limit: int) -> Iterator[Delivery]:
        """The oldest of those."""
        inbox, after = self.inbox(name), 0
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

    def spend(self, name: str, seq: int) -> None:
        """It is never delivered again, however this try ends."""
        self._journal.write("DELETE FROM deliveries WHERE receiver=? AND seq=?", name, seq)

    def settle(self, name: str, seq: int, reason: str | None, *, is_dead: bool = True) -> None:
        """How a try has ended: well, or else for that reason."""
        inbox = self.inbox(name)
        if reason is None:
            self.spend(name, seq)
            inbox.delivered += 1
        else:
            update = "UPDATE deliveries SET dead=max(dead, ?), reason=? WHERE receiver=? AND seq=?"
            self._journal.write(update, is_dead, reason, name, seq)
        update = "UPDATE receivers SET last_error=?1 WHERE name=?2 AND last_error IS NOT ?1"
        self._journal.write(update, reason, name)
        for watcher in self.watchers:
            watcher(name, seq, reason)

    def report(self, name: str, seq: int, outcome: str, reason: str | None) -> None:
        """A try that was not counted beforehand."""
        if outcome == "delivered":
            return self.settle(name, seq, None)
        self.attempt(name, seq)
        return self.settle(name, seq, reason or "it failed", is_dead=outcome == "dead")

    def forget(self, name: str) -> None:
        if self.inbox(name).served:
            raise ToolkitError(
                "busy", f"A forwarder is delivering to {name}. Take it out of the settings first."
            )
        self._journal.write("DELETE FROM receivers WHERE name=?", name)
        del self.inboxes[name]
        self._name_agents()

    def _forget_removed(self) -> None:
        """One that still has letters keeps them, for the owner to decide."""
        for name in [name for name, inbox in self.inboxes.items() if inbox.is_removed and not inbox.served]:
            if not self._journal.value("SELECT 1 FROM deliveries WHERE receiver=? LIMIT 1", name):
                self.forget(name)

    def prune(self) -> bool:
        self._forget_removed()
        now = self._journal.now()
        past = "SELECT seq FROM deliveries WHERE receiver=?1 AND dead={} ORDER BY seq DESC LIMIT 1 OFFSET ?2"
        # After the clock was set back, what waits would otherwise stay young for that much longer.
        self._journal.write("UPDATE deliveries SET since=?1 WHERE dead=0 AND since>?1", now)
        for inbox in self.inboxes.values():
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
        return {name: self._status_of(inbox) for name, inbox in self.inboxes.items()}

    def _status_of(self, inbox: Inbox) -> Json:
        name, now = inbox.name, self._journal.now()
        count = "SELECT count(*) FROM deliveries WHERE receiver=? AND"
        return {
            "served": inbox.served,
            **({} if inbox.served else {"advice": inbox.advice(is_configured=name in self._configured)}),
            "backlog": self._if_readable(f"{count} dead=0", name),
            "deadLetters": self._if_readable(f"{count} dead=1", name),
            "staleLetters": self._if_readable(f"{count} dead=1 AND {STALE}", name, inbox.stale_before(now)),
            "delivered": inbox.delivered,
            "rateLimited": inbox.rate_limited,
            "overRate": inbox.over_rate(now),
            "lastError": self._if_readable("SELECT last_error FROM receivers WHERE name=?", name),
            "patternError": inbox.pattern and inbox.pattern.error,
            "filterWarning": filter_warning(inbox.filter),
        }

    def _if_readable(self, select: str, *values: object) -> object:
        """`status` must answer with a journal that does not: it is where the owner learns of that."""
        with contextlib.suppress(ToolkitError):
            return self._journal.value(select, *values)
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

    def inbox(self, name: str) -> Inbox:
        if name not in self.inboxes:
            raise ToolkitError(
                "bad_request", f"There is no receiver {name[:80]!r}.{did_you_mean(name, self.inboxes)}"
            )
        return self.inboxes[name]
