"""Which events a receiver wants, and who serves it now."""

import logging
import re
from collections import deque
from collections.abc import Iterator
from typing import Protocol

from toolkit import Event
from toolkit._base.errors import did_you_mean
from toolkit._base.patterns import BoundedPattern
from toolkit._core.events.fields import category_of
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


class Inbox:
    def __init__(self, name: str, wanted: Filter) -> None:
        self.name = name
        self.want(wanted)
        self.holder: Holder | None = None
        self.delivered = 0
        self.rate_limited = 0
        self.last_error: str | None = None
        self.follow_ups = FollowUps()
        self._recent: dict[str, deque[float]] = {}

    def want(self, wanted: Filter) -> None:
        self.filter = wanted
        if warning := filter_warning(wanted):
            log.warning("The receiver %s may miss events. %s", self.name, warning)
        where = f"The pattern of the receiver {self.name}"
        self.pattern = BoundedPattern(where, wanted.pattern, re.IGNORECASE) if wanted.pattern else None

    def takes(self, event: Event) -> bool:
        wanted = self.filter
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
        if not (self._is_addressed(event, sender, at) and self._within_rate(sender, at, event.received_at)):
            return False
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
            self.rate_limited += 1
            return False
        recent.append(at)
        return True

    def forget_quiet_senders(self, now: float) -> None:
        self._recent = {
            who: recent for who, recent in self._recent.items() if 0 <= now - recent[-1] < _RATE_SECONDS
        }

    @property
    def served(self) -> bool:
        return self.holder is not None and self.holder.is_open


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
