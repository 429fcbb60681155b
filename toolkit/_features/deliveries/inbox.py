"""Which events a receiver wants, and who serves it now."""

import logging
import math
import re
from collections import deque
from collections.abc import Iterator
from typing import Protocol

from toolkit import Event
from toolkit._base.errors import did_you_mean
from toolkit._base.patterns import BoundedPattern
from toolkit._core.events.fields import category_of, served_in
from toolkit._features.deliveries.notices import Notices
from toolkit._settings.model import Filter

_BY_NAME = """hello chat game mark snapshot sample_start sample_progress sample_done auto_connect world_failed
    lan error bridge_disconnected bind_error portfile_error context_error task_error journal_error
    event_error"""
_CATEGORY_OF_TYPE = {
    **{kind: category_of(kind) for kind in _BY_NAME.split()},
    **dict.fromkeys(("join", "leave", "death", "advancement", "lag", "start", "stop"), "game"),
    "event_gap": "error",
    "approval_asked": "approval",
    "approval_answered": "approval",
    "tool_proposed": "approval",
}
log = logging.getLogger("toolkit.deliveries")

_RATE_SECONDS = 60
_NEWS_SECONDS = 3600  # for which `status` names a player whose chat was dropped
_MAX_NAMED = 10
_MAX_PLAYERS = 10_000


def filter_warning(wanted: Filter) -> str | None:
    """What in it can never match. That is no error: a newer mod or link may add event types."""
    return " ".join(_problems(wanted)) or None


def _problems(wanted: Filter) -> Iterator[str]:
    def takes(category: str) -> bool:
        return category in wanted.events or "*" in wanted.events

    for kind in wanted.types:
        category = "plugin" if "." in kind else _CATEGORY_OF_TYPE.get(kind)
        if category and not takes(category):
            yield f"The type {kind[:80]!r} is in the category {category}, which is not in `events`."
        elif not (category or kind == "schedule"):
            yield f"No known event has the type {kind[:80]!r}.{did_you_mean(kind, _CATEGORY_OF_TYPE)}"
    if (wanted.pattern or wanted.senders) and not (takes("chat") and "chat" in (wanted.types or ["chat"])):
        yield "`pattern` and `senders` apply only to chat, which `events` or `types` leaves out."
    for name in wanted.senders:
        if "," in name or not 0 < len(name.strip()) <= 32:
            yield f"{name[:80]!r} in `senders` is not one player's name."


class Holder(Protocol):
    """A forwarder's connection, a fleet's workers, or what starts a command receiver's runs."""

    @property
    def is_open(self) -> bool: ...


def woken_by(event: Event) -> str | None:
    """The receiver that an owner's yes wakes again."""
    return event.get("wakes", {}).get("receiver") if event.category == "approval" else None


def player_in(event: Event) -> str:
    return str(served_in(event).player or event.get("displayName") or event.get("player") or "").lower()


class Inbox:
    def __init__(self, name: str, wanted: Filter, notices: Notices) -> None:
        self.name = name
        self._notices = notices
        self.want(wanted)
        self.holder: Holder | None = None
        self.is_removed = False  # from the settings, since the daemon started
        self.problem: str | None = None  # why the forwarder cannot serve it
        self.delivered = 0
        self.rate_limited = 0
        self.follow_ups = FollowUps()
        self._recent: dict[str, deque[float]] = {}
        self._told: set[str] = set()  # of a dropped chat, with none let through since
        self._dropped_at: dict[str, float] = {}  # by the name as it is shown

    def want(self, wanted: Filter) -> None:
        self.filter = wanted
        if warning := filter_warning(wanted):
            log.warning("The receiver %s may miss events. %s", self.name, warning)
        where = f"The pattern of the receiver {self.name}"
        self.pattern = BoundedPattern(where, wanted.pattern, re.IGNORECASE) if wanted.pattern else None

    def takes(self, event: Event) -> bool:
        wanted = self.filter
        if self.is_removed:
            return False
        if event.category == "schedule":
            return event.get("receiver") == self.name
        if woken_by(event) == self.name:
            return True
        if event.get("private") and not wanted.hears_private:
            return False
        if event.category not in wanted.events and "*" not in wanted.events:
            return False
        if (event.is_echo and not wanted.echoes) or (wanted.types and event.type not in wanted.types):
            return False
        if wanted.agent and event.type == "game" and not wanted.types:
            return False  # it is the output of somebody's command
        if event.category != "chat":
            return True
        sender = str(event.get("sender") or "").lower()
        if wanted.senders and sender not in (name.strip().lower() for name in wanted.senders):
            return False
        at = event.happened_at
        if not self._is_addressed(event, sender, at):
            return False
        if not self._within_rate(sender, at, event.received_at):
            self._drop(event, sender)
            return False
        self._told.discard(sender)
        if wanted.follow_up and sender:
            self.follow_ups.asked(sender, at)
        return True

    def _is_addressed(self, chat: Event, sender: str, at: float) -> bool:
        if (
            not self.pattern
            or chat.get("private")
            or self.follow_ups.is_open(sender, at, self.filter.follow_up)
        ):
            return True
        try:
            return bool(self.pattern.search(chat.text or ""))
        except TimeoutError:
            return False

    def _within_rate(self, sender: str, at: float, now: float) -> bool:
        if not self.filter.sender_rate:
            return True
        recent = self._recent.setdefault(sender, deque())
        while recent and recent[-1] > now:  # the clock was set back
            recent.pop()
        while recent and at - recent[0] >= _RATE_SECONDS:
            recent.popleft()
        if len(recent) >= self.filter.sender_rate:
            return False
        recent.append(at)
        return True

    def _drop(self, chat: Event, sender: str) -> None:
        self.rate_limited += 1
        self._dropped_at[shown := chat.player or chat.display_name or "somebody"] = chat.received_at
        if sender not in self._told:
            self._told.add(sender)
            log.warning("Chat of %s to %s is dropped: it is over sender_rate.", shown, self.name)
            if self.wakes_agent:
                self._notices.tell_soon(served_in(chat), "too_fast")

    def over_rate(self, now: float) -> list[str]:
        """Some of those whose chat was dropped lately."""
        return [who for who, at in self._dropped_at.items() if now - at < _NEWS_SECONDS][-_MAX_NAMED:]

    def forget_quiet_senders(self, now: float) -> None:
        self._recent = {
            who: recent for who, recent in self._recent.items() if 0 <= now - recent[-1] < _RATE_SECONDS
        }
        self._told &= self._recent.keys()
        self._dropped_at = {who: at for who, at in self._dropped_at.items() if now - at < _NEWS_SECONDS}

    @property
    def wakes_agent(self) -> bool:
        """Any other may be a relay, for which chat is no request."""
        return bool(self.filter.agent or self.filter.pattern)

    def stale_before(self, now: float) -> float:
        return now - self.filter.max_age if self.wakes_agent else -math.inf

    @property
    def served(self) -> bool:
        return self.holder is not None and self.holder.is_open

    def advice(self, *, is_configured: bool) -> str:
        """For one that nothing serves."""
        forget = f"run `toolkit deliveries forget {self.name}`."
        if is_configured:
            restart = "Restart `toolkit serve` with forwarder among its transports, or run `toolkit forward`."
            return self.problem or restart
        if self.is_removed:
            return f"It was taken out of the settings with events undelivered. Put it back, or {forget}"
        return (
            "It is not in the settings, but still collects events. Start its `toolkit forward`, "
            f"or if it was renamed or is no longer used, {forget}"
        )


class FollowUps:
    """Who may go on without calling the agent by name.

    Each reply lets one message through, so a player's talk with others does not keep waking the agent.
    """

    def __init__(self) -> None:
        self._asked_at: dict[str, float] = {}  # by name in lower case, the oldest first
        self._answered_at: dict[str, float] = {}

    def asked(self, player: str, at: float) -> None:
        self._forget(player)
        self._asked_at[player] = at
        if len(self._asked_at) > _MAX_PLAYERS:
            self._forget(next(iter(self._asked_at)))

    def answered(self, player: str, at: float, patience: float) -> None:
        """It counts only for a player who woke this receiver within `patience` seconds."""
        if player in self._asked_at and at - self._asked_at[player] <= patience:
            self._answered_at[player] = at

    def is_open(self, player: str, at: float, seconds: float) -> bool:
        # A chat's time is cut to the millisecond, so it can seem to come just before the reply.
        return player in self._answered_at and -0.001 <= at - self._answered_at[player] < seconds - 0.001

    def _forget(self, player: str) -> None:
        self._asked_at.pop(player, None)
        self._answered_at.pop(player, None)
