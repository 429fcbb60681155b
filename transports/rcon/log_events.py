"""Turns the lines of a log into events, and keeps the roster up with them."""

import math
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import msgspec
import trio
from msgspec import UNSET, UnsetType, field
from msgspec.structs import astuple, replace

from toolkit._base.values import Json, Record
from toolkit.formats import ListedPlayer

from .lines import Line, Speech, UnreadChat, read_player_events, without_addresses, words_in_tags
from .queries import Queries

_NAME_LENGTH = 16
_MAX_KNOWN = 2000
_MAX_GUESSES = 200
_RECENT_SECONDS = 5.0
_TAG = re.compile(r"\[[^\[\]]*\]|\([^()]*\)")
_NOT_ONE_WORD = re.compile(r"[\[\]()<> ]")
_WORD = re.compile(r"[.*]?\w+", re.ASCII)
_UNSPACED = re.compile(r"[!-~]+")
_MAX_ARRIVING = 256
_MAX_EARLY = 32
_LOGIN_SECONDS = 10
_DEATH_SECONDS = 2  # nobody respawns and dies again so soon, unless a command kills them
_ANY_CAUSE = ("died", "was killed by")
_DAY = 86_400
_PLAIN_NAME = re.compile(r"\w+|[.*]\w+(?: \w+)*")


class Account(msgspec.Struct, frozen=True, array_like=True):
    name: str
    uuid: str | None = None
    display: str | None = None  # with the team's prefix and suffix
    entity_id: int | None = None  # these two are from the login line
    is_local: bool | None = None  # with no address, as Carpet's fake players are


class Roster:
    """Players are added by the log and by RCON, but removed by the log alone, which may be behind."""

    def __init__(self, stored: Iterable[Account] = ()) -> None:
        self.known = {account.name: account for account in stored}

    def add(self, account: Account) -> None:
        old = self.known.pop(account.name, account)
        merged = zip(astuple(account), astuple(old), strict=True)
        self.known[account.name] = Account(*(was if now is None else now for now, was in merged))
        if len(self.known) > _MAX_KNOWN:
            del self.known[next(iter(self.known))]

    def shown_as(self, display: str) -> list[Account]:
        return [account for account in self.known.values() if display in (account.name, account.display)]

    def speaker(self, display: str) -> Account | None:
        """The one account that is shown so, or whose name stands among ranks that only chat shows."""
        words = set(_TAG.sub(" ", display).replace("<", " ").replace(">", " ").split())
        # As in [x]Wren.
        words |= {name for name in self.known if _NOT_ONE_WORD.search(name) and name in display}
        fitting = self.shown_as(display) or [self.known[word] for word in words if word in self.known]
        return fitting[0] if len(fitting) == 1 else None


class OnlinePlayers:
    """Asks the game who is online."""

    def __init__(self, queries: Queries) -> None:
        self._queries = queries
        self.roster = Roster()  # where there is a log, its follower puts the stored one here
        self._names: dict[tuple[str, str], str | None] = {}  # by UUID and display name
        self._turn = trio.Lock()
        self._latest: list[Account] = []
        self._taken_at = -math.inf

    @property
    def recent(self) -> list[Account]:
        """Whom the last count found, if it was just now. The game saves every player to answer one."""
        return self._latest if trio.current_time() - self._taken_at < _RECENT_SECONDS else []

    async def count(self) -> tuple[int | None, list[Account]]:
        """How many are online, if that is known, and those whose account could be told."""
        async with self._turn:
            return await self.count_now()

    async def count_now(self) -> tuple[int | None, list[Account]]:
        """Without waiting for the counts of callers, whose questions may be far back in the queue."""
        listing = await self._queries.listing()
        online, players = (listing.online, listing.players) if listing else (None, ())
        accounts = await self._accounts(online, players) if online != 0 and self._queries.has_data else []
        for account in accounts:
            self.roster.add(account)
        self._latest, self._taken_at = accounts, trio.current_time()
        return online, accounts

    async def _accounts(self, online: int | None, players: Sequence[ListedPlayer]) -> list[Account]:
        """In the server's order, and then any that only a question by name finds."""
        listed = {player.uuid: player.name for player in players if player.uuid}
        displays = await self._queries.displays("execute as @a")
        self._names = {key: name for key, name in self._names.items() if key[0] in displays}
        found = {}
        for uuid in listed | displays:
            if name := listed.get(uuid) or await self._name(uuid, displays[uuid]):
                found[uuid] = Account(name, uuid, displays.get(uuid))
        names = dict.fromkeys([*reversed(self.roster.known), *(player.name for player in players)])
        for account in found.values():
            names.pop(account.name, None)
        for name in list(names)[:_MAX_GUESSES]:
            if len(found) == (len(displays) or online):
                break
            for uuid, display in (await self._queries.identify(name)).items():
                found.setdefault(uuid, Account(name, uuid, display))
        return list(found.values())

    async def _name(self, uuid: str, display: str) -> str | None:
        """Paper cuts `list uuids` short, but the game will say whether a guess is right."""
        if (known := self.roster.speaker(display)) and known.uuid == uuid:
            return known.name
        if (uuid, display) not in self._names:
            logged = [account.name for account in self.roster.known.values() if account.uuid == uuid]
            name = None
            for guess in list(dict.fromkeys([*logged, *_guesses(display)]))[:_MAX_GUESSES]:
                if uuid in await self._queries.identify(guess):
                    name = guess
                    break
            self._names[uuid, display] = name
        return self._names[uuid, display]


def _guesses(display: str) -> Iterator[str]:
    """Each part of a display name that could be the account's, the likeliest first."""
    display = display[:256]
    yield from (word for word in reversed(_WORD.findall(_TAG.sub(" ", display))) if len(word) <= _NAME_LENGTH)
    runs = _UNSPACED.findall(display)[::-1]
    sizes = range(_NAME_LENGTH, 0, -1)
    yield from (part for run in runs for size in sizes for part in (run[-size:], run[:size]))
    yield from (run[at : at + size] for size in sizes for run in runs for at in range(len(run) - size))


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
