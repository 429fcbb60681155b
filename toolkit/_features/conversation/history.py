"""What was said and what befell players, with agents' replies, as lines that cost a model little.

They have a table of their own, so that a reply wakes nobody and a search decodes no JSON.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import trio

from toolkit import Event
from toolkit._base.errors import clipped
from toolkit._core.events.fields import Audience, served_in
from toolkit._core.events.log import Write
from toolkit._core.policy.people import Account
from toolkit._core.storage.journal import Journal
from toolkit._interfaces.plugin import Served
from toolkit._settings.model import Retention

MAX_LINES = 100_000
MAX_TEXT = 2000
CONVERSATION_SECONDS = 1800
_STEP = 2000  # lines looked at in one go
_COLUMNS = "at, kind, author, player, uuid, is_private, text"
_HAPPENINGS = ("join", "leave", "death", "advancement")
_UNITS = (("d", 86400, 2), ("h", 3600, 3), ("m", 60, 1))  # each from that many of it


class Line(NamedTuple):
    at: float
    kind: str  # "chat", "reply" or "game"
    author: str | None  # the agent that replied, or the name shown for chat of no known player
    player: str | None  # who spoke, was whispered to, or is told of
    uuid: str | None
    is_private: bool
    text: str

    def shown(self, now: float) -> str:
        """Whatever a player writes comes after the part that says who wrote it."""
        age = max(0, now - self.at)
        ago = next((f"{age // size:.0f}{unit}" for unit, size, least in _UNITS if age >= size * least), "now")
        if self.kind == "game":
            return f"{ago} * {self.text}"
        if self.kind == "reply":
            return f"{ago} {self.author} to {self.player or 'all'}: {self.text}"
        who = self.player or f"?{(self.author or '').replace(':', '')}"
        return f"{ago} {who}{' privately' * self.is_private}: {self.text}"


class History:
    def __init__(self, journal: Journal, retention: Retention) -> None:
        self._journal = journal
        self._retention = retention

    def recorder(self, event: Event, _: bytes) -> Write | None:
        if (text := event.text) is None:
            return None
        if event.category == "chat":
            who = served_in(event)
            shown = None if who.player else str(event.get("displayName", ""))
            line = Line(
                event.happened_at, "chat", shown, who.player or None, who.uuid, event.is_private, text
            )
        elif event.category == "game" and event.type in _HAPPENINGS:
            line = Line(event.happened_at, "game", None, event.player or "", None, False, text)
        else:
            return None
        return functools.partial(self._add, line)

    def record_reply(self, agent: str, to: Account | None, text: str) -> None:
        """With no `to` it was for everyone."""
        name, uuid = (to.name or to.uuid, to.uuid) if to else (None, None)
        self._add(Line(self._journal.now(), "reply", agent, name, uuid, to is not None, text))

    def conversation(self, speaker: Served, limit: int) -> list[str]:
        """A player's last lines, with what agents told them."""
        now, end = self._journal.now(), self._newest() + 1
        lines = self._below(end, Audience(speaker), speaker.player, now - CONVERSATION_SECONDS, math.inf)
        return [line.shown(now) for line in itertools.islice(lines, limit)][::-1]

    async def search(
        self, audience: Audience, player: str | None, since: float, until: float, contains: str, limit: int
    ) -> list[Line]:
        """The newest first. It goes in steps, with others' turns between."""
        found: list[Line] = []
        words, oldest = contains.casefold(), self._journal.value("SELECT min(id) FROM lines") or 1
        for end in range(self._newest() + 1, oldest, -_STEP):
            lines = self._below(end, audience, player, since, until)
            found += (line for line in lines if words in line.text.casefold())
            if len(found) >= limit:
                break
            await trio.lowlevel.checkpoint()
        return found[:limit]

    def replies(self, limit: int) -> list[Line]:
        """Those among the latest lines, the newest first."""
        rows = self._journal.read(
            f"SELECT {_COLUMNS} FROM lines WHERE id>? AND kind='reply' ORDER BY id DESC LIMIT ?",
            *(self._newest() - _STEP, limit),
        )
        return [Line(*row) for row in rows]

    def account_of(self, player: str) -> tuple[str, str] | None:
        """The UUID and name of whoever last spoke under that name or UUID."""
        select = "SELECT lower(uuid), player FROM lines WHERE kind='chat' AND uuid NOTNULL AND player NOTNULL"
        rows = self._journal.read(
            f"{select} AND (player=?1 OR uuid=?1) ORDER BY id DESC LIMIT 1", _tidy(player)
        )
        return rows[0] if rows else None

    def prune(self) -> bool:
        too_old = self._journal.now() - self._retention.event_days * 86400
        delete = (
            "DELETE FROM lines WHERE id IN (SELECT id FROM lines ORDER BY id LIMIT ?) AND (at<? OR id<=?)"
        )
        return self._journal.write(delete, _STEP, too_old, self._newest() - MAX_LINES).rowcount > 0

    def _newest(self) -> int:
        return self._journal.value("SELECT max(id) FROM lines") or 0

    def _below(
        self, end: int, audience: Audience, player: str | None, since: float, until: float
    ) -> Iterator[Line]:
        """One step's lines, the newest first. A reply to everyone is part of each player's conversation."""
        rows = self._journal.read(
            f"SELECT {_COLUMNS} FROM lines "
            "WHERE id<?1 AND id>=?1-?2 AND at>=?3 AND at<=?4 "
            "AND (?5 IS NULL OR player=?5 OR uuid=?5 OR (kind='reply' AND player IS NULL)) ORDER BY id DESC",
            *(end, _STEP, since, until, player and _tidy(player)),
        )
        lines = (Line(*row) for row in rows)
        return (line for line in lines if not line.is_private or audience.hears(line.player, line.uuid))

    def _add(self, line: Line) -> None:
        row = (_tidy(each) if isinstance(each, str) else each for each in line)
        self._journal.write("INSERT INTO lines VALUES (NULL,?,?,?,?,?,?,?)", *row)


def _tidy(text: str) -> str:
    """On one line, and with no lone surrogate, which SQLite refuses."""
    return clipped(" ".join(text.split()), MAX_TEXT).encode(errors="replace").decode()
