"""Turns the lines of a log into events, and keeps the roster up with them."""

import math
import re
from collections import deque
from collections.abc import Sequence

from msgspec import UNSET, UnsetType, field
from msgspec.structs import replace

from toolkit._base.values import Json, Record

from .lines import Line, Speech, UnreadChat, read_player_events, without_addresses, words_in_tags
from .roster import Account, Roster

_MAX_ARRIVING = 256
_MAX_EARLY = 32
_LOGIN_SECONDS = 10
_DEATH_SECONDS = 2  # nobody respawns and dies again so soon, unless a command kills them
_ANY_CAUSE = ("died", "was killed by")
_DAY = 86_400
_PLAIN_NAME = re.compile(r"\w+|[.*]\w+(?: \w+)*")


class _Logged(Record, frozen=True, kw_only=True):
    uuid: str | UnsetType | None = UNSET
    millis: int | None = None
    replay: bool = False


class Chat(_Logged, frozen=True, tag="chat"):
    text: str
    sender: str | None
    display_name: str
    sender_doubt: str | None = None
    private: bool = False
    context_id: str | None = field(default=None, name="context_id")
    context: Json | None = None


class News(_Logged, frozen=True):
    type: str
    category: str
    text: str
    player: str | None = None
    reason: str | None = None
    frame: str | None = None
    title: str | None = None
    seconds: float | None = None
    behind_millis: int | None = None
    ticks: int | None = None


class LogEvents:
    def __init__(self, roster: Roster, version: str | None = None) -> None:
        self.version = version
        self.unread_chat = UnreadChat()
        self._roster = roster
        self._uuids: dict[str, str] = {}  # of those who may yet be turned away
        self._newest = ""  # whose display name the next "joined the game" gives
        self._early: deque[Line] = deque(maxlen=_MAX_EARLY)  # about someone who may yet log in
        self._deaths: dict[str, tuple[str, int | None]] = {}  # the words and time of each player's latest
        self._leaving = ""
        self._has_logged_lag = False

    @property
    def logs_lag(self) -> bool:
        """Whether this is known to be a Paper that still has the game's warning."""
        numbers = tuple(map(int, re.findall(r"\d{1,9}", self.version or "")[:3]))
        return self._has_logged_lag or () < numbers < (1, 21, 9)

    def events(self, line: Line) -> Sequence[Chat | News]:
        if line.kind == "login":
            return self._login(line)
        return [event] if (event := self._event(line)) else []

    def _event(self, line: Line) -> Chat | News | None:
        known, fields = self._roster.known, line.fields
        match line.kind:
            case "chat" if line.speech:
                return self._chat(line.speech, fields["message"])
            case "private":  # the line has the account's own name
                account = known.get(fields["player"]) or Account(fields["player"])
                display = account.display or account.name
                return Chat(fields["text"], account.name, display, private=True, uuid=account.uuid)
            case "unread":
                self.unread_chat.missed(fields["message"], known)
            case "spoken":
                self.unread_chat.consider(fields["text"], known)
            case "told":
                return self._player_event(line)
            case "uuid":
                self._uuids[fields["player"]] = fields["uuid"]
                if len(self._uuids) > _MAX_ARRIVING:
                    del self._uuids[next(iter(self._uuids))]
            case "disconnect" if (name := fields["player"]) in known or _PLAIN_NAME.fullmatch(name):
                self._deaths.pop(name, None)
                left = _about(known.pop(name, Account(name)), "leave", f"{name} left the game")
                return replace(left, reason=without_addresses(fields["reason"]))
            case "lag":
                self._has_logged_lag = True
                return lag_event(int(fields["ms"]), int(fields["ticks"]))
            case "starting":
                self.version, self._has_logged_lag = fields["version"], False
                known.clear()
                self._deaths.clear()
            case "ready":
                seconds = float(fields["seconds"].replace(",", "."))
                return News("start", "game", "The server has started", seconds=seconds)
            case "stopping":
                return News("stop", "game", "The server is stopping")
        return None

    def _chat(self, speech: Speech, message: str) -> Chat | News | None:
        display, heading, doubt = speech.display, speech.heading, speech.doubt
        # In offline mode a player can be called `<Wren>`, and every line about them then looks like chat.
        name, _, rest = message.partition(" ")
        if name in self._roster.known and name.endswith(">"):
            if rest.startswith("lost connection: "):
                self._leaving = name
                return self._event(Line("disconnect", {"player": name, "reason": rest.partition(": ")[2]}))
            return None
        if message == f"{self._leaving} left the game":
            self._leaving = ""
            return None
        account = self._roster.speaker(display)
        if doubt in ("source", "channel") and (not account or self._is_a_say(heading, account)):
            return None
        if doubt == "form" and not account:
            self.unread_chat.missed(message, self._roster.known)
            return None
        if account and doubt in ("tags", "form", "channel"):  # in `[Moss] Wren: hi`, the tag may be speaking
            account = None if words_in_tags(heading) & self._roster.known.keys() - {account.name} else account
        self.unread_chat.understood()
        if not account:
            return Chat(speech.text, None, display)
        is_inexact = doubt or display not in (account.name, account.display)
        sender_doubt = "body" if account.is_local else "pattern" if is_inexact else None
        return Chat(speech.text, account.name, display, sender_doubt, uuid=account.uuid)

    def _is_a_say(self, heading: str, named: Account) -> bool:
        others = (each for each in self._roster.known.values() if each != named)
        return any(heading.startswith((f"[{each.name}] ", f"[{each.display}] ")) for each in others)

    def _login(self, line: Line) -> list[News]:
        """Paper logs "joined the game", and any advancement for joining, before this line."""
        name = self._newest = line.fields["player"]
        uuid, is_local = self._uuids.pop(name, None), line.fields["address"] == "local"
        self._roster.add(Account(name, uuid, entity_id=int(line.fields["id"]), is_local=is_local))
        early = [each for each in self._early if _seconds_between(each.clock, line.clock) <= _LOGIN_SECONDS]
        self._early.clear()
        events = [_about(self._roster.known[name], "join", f"{name} joined the game")]
        return events + [event for each in early if (event := self._player_event(each))]

    def _player_event(self, line: Line) -> News | None:
        """Only the exact display name of an online player counts: `[Alex] Steve died` is Alex's `say`."""
        text, is_early = line.fields["text"], False
        for happened in read_player_events(text):
            if happened.kind == "join":  # the login line is the event, since plugins rewrite this one
                if self._is_newest(happened.display):
                    self._roster.add(Account(self._newest, display=happened.display))
                    self._newest = ""
                    return None
            elif len(accounts := self._roster.shown_as(happened.display)) == 1:
                if happened.kind == "death" and self._is_told_again(accounts[0], happened.words, line.clock):
                    return None
                return replace(
                    _about(accounts[0], happened.kind, text), frame=happened.frame, title=happened.title
                )
            is_early |= happened.kind != "death"
        if is_early:
            self._early.append(line)
        self.unread_chat.consider(text, self._roster.known)
        return None

    def _is_newest(self, display: str) -> bool:
        """A team's prefix has no delimiter, so `Wren42` is Wren unless there is a Wren42."""
        name, known = self._newest, self._roster.known
        if name not in known or name not in display:
            return False
        return not any(
            other != name and name in other and other in display for other in (*known, *self._uuids)
        )

    def _is_told_again(self, account: Account, words: str, clock: int | None) -> bool:
        """A mod's line about a death either has words that fit any cause, or adds to the game's."""
        earlier, then = self._deaths.get(account.name, ("", None))
        self._deaths[account.name] = words, clock
        if words == earlier or _seconds_between(then, clock) > _DEATH_SECONDS:
            return False
        return any(a.startswith((*_ANY_CAUSE, b)) for a, b in ((words, earlier), (earlier, words)))


def _seconds_between(earlier: int | None, later: int | None) -> float:
    return math.inf if earlier is None or later is None else (later - earlier) % _DAY


def lag_event(millis: int, ticks: int) -> News:
    return News("lag", "game", f"The server is {millis} ms behind", behind_millis=millis, ticks=ticks)


def _about(account: Account, kind: str, text: str) -> News:
    return News(kind, "game", text, account.name, uuid=account.uuid)
