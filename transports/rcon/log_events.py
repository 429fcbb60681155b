"""Turns the lines of a log into events, and keeps the roster up with them."""

import re

from toolkit.helpers import Json

from .chat_plugins import UnreadChat, words_in_tags
from .lines import Line, read_player_events, without_addresses
from .roster import Account, Roster

_MAX_ARRIVING = 256
_PLAIN_NAME = re.compile(r"\w+|[.*]\w+(?: \w+)*")


class LogEvents:
    def __init__(self, roster: Roster, version: str | None = None) -> None:
        self.version = version
        self.unread_chat = UnreadChat()
        self._roster = roster
        self._uuids: dict[str, str] = {}  # of those who may yet be turned away
        self._newest = ""  # whose display name the next "joined the game" gives
        self._leaving = ""
        self._has_logged_lag = False

    @property
    def logs_lag(self) -> bool:
        """Whether this is known to be a Paper that still has the game's warning."""
        numbers = tuple(map(int, re.findall(r"\d{1,9}", self.version or "")[:3]))
        return self._has_logged_lag or () < numbers < (1, 21, 9)

    def event(self, line: Line) -> Json | None:
        known, fields = self._roster.known, line.fields
        match line.kind:
            case "chat":
                return self._chat(**fields)
            case "private":  # the line has the account's own name
                account = known.get(fields["player"]) or Account(fields["player"])
                identity = {
                    "sender": account.name,
                    "uuid": account.uuid,
                    "displayName": account.display or account.name,
                }
                return {"type": "chat", "text": fields["text"], **identity, "private": True}
            case "unread":
                self.unread_chat.missed(fields["message"], known)
            case "told":
                return self._player_event(fields["text"])
            case "uuid":
                self._uuids[fields["player"]] = fields["uuid"]
                if len(self._uuids) > _MAX_ARRIVING:
                    del self._uuids[next(iter(self._uuids))]
            case "login":
                name = self._newest = fields["player"]
                uuid, is_local = self._uuids.pop(name, None), fields["address"] == "local"
                self._roster.add(Account(name, uuid, entity_id=int(fields["id"]), is_local=is_local))
                return _game("join", f"{name} joined the game", known[name])
            case "disconnect" if (name := fields["player"]) in known or _PLAIN_NAME.fullmatch(name):
                reason = without_addresses(fields["reason"])
                return _game("leave", f"{name} left the game", known.pop(name, Account(name)), reason=reason)
            case "lag":
                self._has_logged_lag = True
                return lag_event(int(fields["ms"]), int(fields["ticks"]))
            case "starting":
                self.version, self._has_logged_lag = fields["version"], False
                known.clear()
            case "ready":
                return _game(
                    "start", "The server has started", seconds=float(fields["seconds"].replace(",", "."))
                )
            case "stopping":
                return _game("stop", "The server is stopping")
        return None

    def _chat(self, display: str, text: str, message: str, heading: str, doubt: str | None) -> Json | None:
        """`doubt` is about the `source` of a line off the chat thread, its `tags`, or its whole `form`."""
        # In offline mode a player can be called `<Wren>`, and every line about them then looks like chat.
        name, _, rest = message.partition(" ")
        if name in self._roster.known and name.endswith(">"):
            if rest.startswith("lost connection: "):
                self._leaving = name
                return self.event(Line("disconnect", {"player": name, "reason": rest.partition(": ")[2]}))
            return None
        if message == f"{self._leaving} left the game":
            self._leaving = ""
            return None
        account = self._roster.speaker(display)
        if doubt == "source" and (not account or self._is_a_say(heading, account)):
            return None
        if doubt == "form" and not account:
            self.unread_chat.missed(message, self._roster.known)
            return None
        if account and doubt in ("tags", "form"):  # in `[Moss] Wren: hi`, the tag may be the speaker
            account = None if words_in_tags(heading) & self._roster.known.keys() - {account.name} else account
        self.unread_chat.understood()
        identity: Json = {"sender": account.name, "uuid": account.uuid} if account else {"sender": None}
        if account and account.is_local:
            identity["senderDoubt"] = "body"
        elif account and (doubt or display not in (account.name, account.display)):
            identity["senderDoubt"] = "pattern"
        return {"type": "chat", "text": text, **identity, "displayName": display}

    def _is_a_say(self, heading: str, named: Account) -> bool:
        others = (each for each in self._roster.known.values() if each != named)
        return any(heading.startswith((f"[{each.name}] ", f"[{each.display}] ")) for each in others)

    def _player_event(self, text: str) -> Json | None:
        """Only the exact display name of an online player counts: `[Alex] Steve died` is Alex's `say`."""
        for happened in read_player_events(text):
            if happened.kind == "join":  # the login line was the event, since plugins rewrite this one
                if self._newest in self._roster.known and self._newest in happened.display:
                    self._roster.add(Account(self._newest, display=happened.display))
                    self._newest = ""
            elif len(accounts := self._roster.shown_as(happened.display)) == 1:
                return _game(happened.kind, text, accounts[0], **happened.fields)
        return None


def lag_event(millis: int, ticks: int) -> Json:
    return _game("lag", f"The server is {millis} ms behind", behindMillis=millis, ticks=ticks)


def _game(kind: str, text: str, account: Account | None = None, **fields: object) -> Json:
    player = {"player": account.name, "uuid": account.uuid} if account else {}
    return {"type": kind, "category": "game", "text": text, **player, **fields}
