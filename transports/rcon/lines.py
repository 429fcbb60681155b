"""What one line of a server's log says. Players write part of it, so every form is matched whole."""

import re
from collections.abc import Iterator

from attrs import field, frozen

from toolkit import SetupError
from toolkit._minecraft.text import strip_colours
from toolkit.helpers import BoundedPattern, Json

from .chat_plugins import BRIDGE, NO_SENDER, PRIVATE_CHANNEL, PUBLIC_CHANNEL, RANKED, TAGGED

MAX_LINE = 8192  # longer lines are never the game's own messages
_MAX_DISPLAY = 256

_ANSI = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_CLOCK = re.compile(r"(?<!\d)(\d\d):(\d\d):(\d\d)")
_HEADER = re.compile(
    r"\[(?:[^\[\]]{1,32} )?\d\d:\d\d:\d\d(?:[.,]\d+)?"  # a date follows the server's locale
    r"(?: +[A-Z]+ *\]:?"  # Bukkit's console, and some hosts
    r"|\] \[(?P<thread>.{0,200}?)/[A-Z]+\](?::| \[[^\]]*\]:| \([^)]*\):?)) "
)
_CHAT_THREAD = "Chat Thread"
_SYSTEM = "System chat: "
_UNSIGNED = "[Not Secure] "
_CHAT = re.compile(r"(?:\[[\w-]+\])?<(?P<sender>.{1,256}?)> (?P<text>.*)", re.S)
_COMMAND = re.compile(r"[.*]?\w[\w ]{0,31} issued server command: ")
# A stranger chooses a name before any check, so this line can begin like chat: `<Wren> (/address) lost...`.
_TURNED_AWAY = re.compile(r"[!-~]{1,16} \((?:[^\s()]+|IP hidden|<ip address withheld>)\) lost connection: ")
_ADDRESS = re.compile(r"(?:/?\d{1,3}(?:\.\d{1,3}){3}|/\[?(?:[0-9a-f]{0,4}:){2,7}[\w%]*\]?)(?::\d+)?")

# The game takes only the first kind of name. Proxies and plugins let in spaces and other alphabets.
_NAME = r"(?P<player>[!-~]{1,16}?|[^\s:<\[\]][^:\[\]]{0,31}?)"
_FORMS = {
    kind: re.compile(form)
    for kind, form in {
        "uuid": rf"UUID of player {_NAME} is (?P<uuid>[0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}})",
        "login": rf"{_NAME}\[(?P<address>IP hidden|<ip address withheld>|[^\s\[\]]*(?:\[[^\s\[\]]*\]:\d+)?)\]"
        r" logged in with entity id (?P<id>\d{1,10}) at \(.*\)",
        "disconnect": rf"{_NAME} lost connection: (?P<reason>.*)",
        "lag": r"Can't keep up! [^<]{0,80}Running (?P<ms>\d{1,12})ms"
        r"(?: or| behind, skipping) (?P<ticks>\d{1,12}) tick.{0,20}",
        "starting": r"Starting minecraft server version (?P<version>.{1,80})",
        "ready": r"Done \((?P<seconds>\d{1,9}[.,]\d+)s\)! For help, type \"help\".{0,20}",
        "stopping": r"Stopping server",
    }.items()
}

# These follow a display name, which only the roster can tell from the words after it.
_PLAYER_EVENTS = {
    "join": re.compile(r"(?:\(formerly known as \S+\) )?joined the game"),
    "advancement": re.compile(
        r"has (?:made the (?P<task>advancement)|reached the (?P<goal>goal)"
        r"|completed the (?P<challenge>challenge)) \[(?P<title>.*)\]",
        re.S,
    ),
    "death": re.compile(
        r"(?:was (?:slain|shot|killed|blown up|burne?[dt] to a crisp|doomed to fall|fireballed|impaled"
        r"|frozen to death|obliterated|poked to death|pricked to death|pummeled|roasted|skewered|smashed"
        r"|speared|squashed|squished|struck by lightning|stung to death|knocked into the void)"
        r"|blew up|burned to death|died|discovered the floor was lava|didn't want to live|drowned"
        r"|experienced kinetic energy|fell (?:from|off|out of|too far|while)|froze to death"
        r"|hit the ground too hard|left the confines of this world|starved to death|suffocated in a wall"
        r"|tried to swim in lava|walked into|went (?:off with a bang|up in flames)|withered away)(?: .*)?",
        re.S,
    ),
}
_ANY_PLAYER_EVENT = re.compile(f" (?:{'|'.join(form.pattern for form in _PLAYER_EVENTS.values())})", re.S)


@frozen
class Line:
    # "chat", "private", one of `_FORMS`, "told" for what may be a player's event, "unread" for other lines
    # of the chat thread, "spoken" for what may be a `say` or a `me`, or "other"
    kind: str
    fields: Json = field(factory=dict)
    clock: int | None = None  # seconds since midnight, in the server's own time zone


@frozen
class PlayerEvent:
    kind: str
    display: str
    words: str  # after the display name
    fields: Json


class LineReader:
    def __init__(
        self, header: str | None = None, chat: str | None = None, private: str | None = None
    ) -> None:
        command = re.escape((private or "").strip().removeprefix("/"))
        # No other command is read: they hold passwords. The name is plain, or `/say` could forge the line.
        form = rf"(?P<player>[.*]?\w{{1,16}}) issued server command: /(?i:{command}) +(?P<text>\S.*)"
        self._private = re.compile(form, re.S) if private else None
        self._header = BoundedPattern("rcon.log_header", header) if header else None
        self._chat = BoundedPattern("rcon.chat_pattern", chat, re.S) if chat else None
        if self._chat and not {"sender", "text"} <= self._chat.groups:
            raise SetupError(
                "rcon.chat_pattern needs the groups (?P<sender>...) and (?P<text>...), "
                r"as in '(?P<sender>\w+): (?P<text>.*)'."
            )

    @property
    def pattern_error(self) -> str | None:
        return " ".join(each.error for each in (self._header, self._chat) if each and each.error) or None

    def read(self, line: str) -> Line | None:
        """None for a line with no header, which continues the message before it."""
        try:
            return self._read(line)
        except TimeoutError:  # it may be chat, so it must not be read as anything else
            return Line("other")

    def _read(self, line: str) -> Line | None:
        line = _ANSI.sub("", line) if len(line) <= MAX_LINE else ""
        if not (header := (self._header or _HEADER).match(line)):
            return None
        thread = header.groupdict().get("thread") or ""
        kind, fields = self._message(strip_colours(line[header.end() :]), thread)
        time = _CLOCK.search(header[0])
        return Line(kind, fields, int(time[1]) * 3600 + int(time[2]) * 60 + int(time[3]) if time else None)

    def _message(self, message: str, thread: str) -> tuple[str, Json]:
        is_chat_thread = _CHAT_THREAD in thread
        if message.startswith(_SYSTEM):
            message = message.removeprefix(_SYSTEM)
            chat = self._by_pattern(message, is_chat_thread) or _in_a_channel(message)
            return ("chat", chat | {"message": message}) if chat else ("told", {"text": message.rstrip()})
        if _TURNED_AWAY.match(message):
            return "other", {}
        if _COMMAND.match(message):  # before any pattern of the owner's, which may be loose enough to fit it
            asked = self._private and not is_chat_thread and self._private.fullmatch(message.rstrip())
            return ("private", asked.groupdict()) if asked else ("other", {})
        spoken = message.removeprefix(_UNSIGNED)
        if chat := self._by_pattern(spoken, is_chat_thread) or self._by_usual_forms(message, thread):
            return "chat", chat | {"message": message.rstrip()}
        if is_chat_thread:
            return ("other", {}) if PRIVATE_CHANNEL.match(spoken) else ("unread", {"message": spoken})
        if spoken != message or message.startswith("* "):
            return "spoken", {"text": spoken}
        for kind, form in _FORMS.items():
            # A mob's name can make a death end like a login, of the player "Wren was slain by x".
            if (found := form.fullmatch(message.rstrip())) and not _tells_of_a_player(found):
                return kind, found.groupdict()
        return "told", {"text": message.rstrip()}

    def _by_pattern(self, spoken: str, is_chat_thread: bool) -> Json | None:
        chat = self._chat and _chat(self._chat, spoken, None if is_chat_thread else "source")
        if not chat or not chat["display"] or NO_SENDER.search(chat["heading"]):
            return None
        if is_chat_thread:
            return chat
        # In `Wren was slain by x: hi`, whoever named the mob chose the words.
        is_news = any(len(each.display) < len(chat["heading"]) for each in read_player_events(spoken))
        return None if is_news or BRIDGE.match(spoken) else chat

    def _by_usual_forms(self, message: str, thread: str) -> Json | None:
        spoken = message.removeprefix(_UNSIGNED)
        if _CHAT_THREAD in thread:
            chat = _chat(_CHAT, spoken, None) or _chat(TAGGED, spoken, "tags")
            return chat or (None if self._chat else _chat(RANKED, spoken, "form"))
        # So begins the `say` of a command block or of RCON, and the name in its brackets can be a mob's.
        if thread and message.startswith(f"{_UNSIGNED}["):
            return None
        return _chat(_CHAT, spoken, None) or _in_a_channel(message)


def _in_a_channel(spoken: str) -> Json | None:
    if not PUBLIC_CHANNEL.match(spoken) or BRIDGE.match(spoken):
        return None
    return _chat(TAGGED, spoken, "channel") or _chat(RANKED, spoken, "channel")


def _chat(form: re.Pattern[str] | BoundedPattern, spoken: str, doubt: str | None) -> Json | None:
    if not (chat := form.fullmatch(spoken)) or PRIVATE_CHANNEL.match(spoken):
        return None
    said = {"display": chat["sender"], "text": (chat["text"] or "").rstrip(" ")}
    return said | {"heading": spoken[: chat.end("sender")], "doubt": doubt}


def _tells_of_a_player(found: re.Match[str]) -> bool:
    return any(read_player_events(found.groupdict().get("player", "")))


def read_player_events(text: str) -> Iterator[PlayerEvent]:
    """Each way to read a message as a display name and what that player did."""
    if not _ANY_PLAYER_EVENT.search(text):  # most of a long log is other news
        return
    for space in re.finditer(" ", text[:_MAX_DISPLAY]):
        for kind, form in _PLAYER_EVENTS.items():
            if found := form.fullmatch(text, space.end()):
                frame = next((name for name, words in found.groupdict().items() if words), None)
                fields = {"frame": frame, "title": found["title"]} if frame else {}
                yield PlayerEvent(kind, text[: space.start()], found[0], fields)


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("(address)", text)
