"""What one line of a server's log says. Players write part of it, so every form is matched whole."""

import re
from collections import Counter, deque
from collections.abc import Container, Iterator

from msgspec.structs import replace

from toolkit import SetupError
from toolkit._base.values import Record
from toolkit._minecraft.text import strip_colours
from toolkit.helpers import BoundedPattern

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

# Chat as plugins write it. Paper logs chat on a thread of its own, where `say` never appears.
_TAG = r"(?:\[[^\[\]]{1,64}\]|\([^()]{1,64}\))"
_TAGS = rf"(?:{_TAG} ?){{0,4}}"
# Only ranks may stand beside the name, so nothing that the player typed is ever taken for the sender.
_TAGGED = re.compile(rf"{_TAGS}<(?P<sender>.{{1,256}}?)> (?P<text>.*)", re.S)
_RANKED = re.compile(
    rf"(?P<sender>{_TAGS}[.*]?\w{{1,16}}(?: ?{_TAG}){{0,2}}) ?(?::|»|>>?|→) (?P<text>.*)", re.S
)
# On other threads any tag but these may be a plugin's name, before its notice about a player.
_PUBLIC_CHANNEL = re.compile(r"[\[(](?:G|(?:Global|General|Public)(?: ?Chat)?)[\])]", re.I)
_PRIVATE = r"Party|(?:Party|Staff|Admin|Team) ?Chat|(?:Social)?Spy|PM|Whisper"
_PRIVATE_CHANNEL = re.compile(rf"{_TAGS}[\[(](?:(?:{_PRIVATE})[\])]|[^\])]{{1,64}} (?:->|→) )", re.I)
_BRIDGE = re.compile(rf"{_TAGS}[\[(](?:Discord|Telegram|IRC|Web)", re.I)  # whose users choose their own names
# What a loose pattern would take for a sender: a command line, an address, `/me`, or our own words.
_NO_SENDER = re.compile(
    r" issued server command| lost connection|/[\d\[]|^ ?\* |^\[(?:Rcon|Server)\b|^\[[^\]]*$"
    r"|^(?:Kicked|Banned|Disconnecting) "
)

_WORD = re.compile(r"[.*]?\w+")
_SEPARATOR = re.compile(r" ?[^\w\s'\"\\\[\]()]{1,3} ")
_AFTER_NAME = re.compile(rf"(?: ?{_TAG}){{0,2}}(?![,.!?;])({_SEPARATOR.pattern})")
_RANKS = re.compile(r"(?:[^\s:]+ ){0,4}[^\s:]*")
_MAX_HEADING = 96
_LATEST = 30
_ENOUGH = 4  # among those, since plugins also log notices that look like chat


class Speech(Record, frozen=True):
    display: str
    text: str
    heading: str  # the line up to the end of the display name
    # On the chat thread, about a line's "tags" or its whole "form". Elsewhere, about the "source" of a line
    # that fits a pattern or names a public "channel".
    doubt: str | None


class Line(Record, frozen=True):
    # "chat", "private", one of `_FORMS`, "told" for what may be a player's event, "unread" for other lines
    # of the chat thread, "spoken" for what may be a `say` or a `me`, or "other"
    kind: str
    fields: dict[str, str]  # the groups of its form
    speech: Speech | None = None
    clock: int | None = None  # seconds since midnight, in the server's own time zone


class PlayerEvent(Record, frozen=True):
    kind: str
    display: str
    words: str  # after the display name
    frame: str | None  # these two are an advancement's
    title: str | None


_OTHER = Line("other", {})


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
            return _OTHER

    def _read(self, line: str) -> Line | None:
        line = _ANSI.sub("", line) if len(line) <= MAX_LINE else ""
        if not (header := (self._header or _HEADER).match(line)):
            return None
        thread = header.groupdict().get("thread") or ""
        read = self._message(strip_colours(line[header.end() :]), thread)
        time = _CLOCK.search(header[0])
        return replace(read, clock=int(time[1]) * 3600 + int(time[2]) * 60 + int(time[3])) if time else read

    def _message(self, message: str, thread: str) -> Line:
        is_chat_thread = _CHAT_THREAD in thread
        if message.startswith(_SYSTEM):
            message = message.removeprefix(_SYSTEM)
            chat = self._by_pattern(message, is_chat_thread) or _in_a_channel(message)
            return (
                Line("chat", {"message": message}, chat) if chat else Line("told", {"text": message.rstrip()})
            )
        if _TURNED_AWAY.match(message):
            return _OTHER
        if _COMMAND.match(message):  # before any pattern of the owner's, which may be loose enough to fit it
            asked = self._private and not is_chat_thread and self._private.fullmatch(message.rstrip())
            return Line("private", asked.groupdict()) if asked else _OTHER
        spoken = message.removeprefix(_UNSIGNED)
        if chat := self._by_pattern(spoken, is_chat_thread) or self._by_usual_forms(message, thread):
            return Line("chat", {"message": message.rstrip()}, chat)
        if is_chat_thread:
            return _OTHER if _PRIVATE_CHANNEL.match(spoken) else Line("unread", {"message": spoken})
        if spoken != message or message.startswith("* "):
            return Line("spoken", {"text": spoken})
        for kind, form in _FORMS.items():
            # A mob's name can make a death end like a login, of the player "Wren was slain by x".
            if (found := form.fullmatch(message.rstrip())) and not _tells_of_a_player(found):
                return Line(kind, found.groupdict())
        return Line("told", {"text": message.rstrip()})

    def _by_pattern(self, spoken: str, is_chat_thread: bool) -> Speech | None:
        chat = self._chat and _chat(self._chat, spoken, None if is_chat_thread else "source")
        if not chat or not chat.display or _NO_SENDER.search(chat.heading):
            return None
        if is_chat_thread:
            return chat
        # In `Wren was slain by x: hi`, whoever named the mob chose the words.
        is_news = any(len(each.display) < len(chat.heading) for each in read_player_events(spoken))
        return None if is_news or _BRIDGE.match(spoken) else chat

    def _by_usual_forms(self, message: str, thread: str) -> Speech | None:
        spoken = message.removeprefix(_UNSIGNED)
        if _CHAT_THREAD in thread:
            chat = _chat(_CHAT, spoken, None) or _chat(_TAGGED, spoken, "tags")
            return chat or (None if self._chat else _chat(_RANKED, spoken, "form"))
        # So begins the `say` of a command block or of RCON, and the name in its brackets can be a mob's.
        if thread and message.startswith(f"{_UNSIGNED}["):
            return None
        return _chat(_CHAT, spoken, None) or _in_a_channel(message)


def _in_a_channel(spoken: str) -> Speech | None:
    if not _PUBLIC_CHANNEL.match(spoken) or _BRIDGE.match(spoken):
        return None
    return _chat(_TAGGED, spoken, "channel") or _chat(_RANKED, spoken, "channel")


def _chat(form: re.Pattern[str] | BoundedPattern, spoken: str, doubt: str | None) -> Speech | None:
    if not (chat := form.fullmatch(spoken)) or _PRIVATE_CHANNEL.match(spoken):
        return None
    return Speech(chat["sender"], (chat["text"] or "").rstrip(" "), spoken[: chat.end("sender")], doubt)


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
                yield PlayerEvent(kind, text[: space.start()], found[0], frame, frame and found["title"])


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("(address)", text)


def words_in_tags(heading: str) -> set[str]:
    return {word for tag in re.findall(_TAG, heading) for word in _WORD.findall(tag)}


class _Miss(Record, frozen=True):
    separator: str | None
    spaces: int  # before the separator
    form: str | None = None  # of a line off the chat thread, which may not be chat
    opening: str | None = None  # its first word. A notice repeats that, and chat does not.


class UnreadChat:
    """Notices that chat goes by unread, and works out a pattern for it."""

    def __init__(self) -> None:
        self._latest: deque[_Miss | None] = deque(maxlen=_LATEST)  # None for chat that was read

    @property
    def error(self) -> str | None:
        misses = [each for each in self._latest if each]
        certain = sum(each.form is None for each in misses)
        likely = len({each.opening for each in misses if each.opening})
        if certain + likely < _ENOUGH and not (certain and None not in self._latest):
            return None
        what = "The log has chat whose sender cannot be told, so it raises no event."
        if not (separators := Counter(each.separator for each in misses if each.separator)):
            return f"{what} Set chat_pattern under [rcon] to match it."
        separator = separators.most_common(1)[0][0]
        widest = max((each for each in misses if each.separator == separator), key=lambda each: each.spaces)
        if widest.form:
            what = f"Lines such as `{widest.form}...` raise no event. They may be a plugin's public chat."
        literal = re.escape(separator).replace("\\ ", " ")
        pattern = rf"(?P<sender>(?:\S+ ){{0,{widest.spaces}}}?\S+?){literal}(?P<text>.*)"
        return f"{what} To hear it, try this under [rcon]: chat_pattern = '{pattern}'"

    def understood(self) -> None:
        self._latest.append(None)

    def missed(self, message: str, names: Container[str]) -> None:
        """A line on the chat thread."""
        name = _first_name(message, names)
        found = _SEPARATOR.search(message, name.end() if name else 0, 256)
        self._latest.append(_Miss(found and found[0], message.count(" ", 0, found.start() if found else 0)))

    def consider(self, message: str, names: Container[str]) -> None:
        """Any other line. It looks like chat if ranks, an online player's name and a separator begin it."""
        if not ((name := _first_name(message, names)) and (found := _AFTER_NAME.match(message, name.end()))):
            return
        ranks, heading = message[: name.start()], message[: found.start(1)]
        is_aside = _PRIVATE_CHANNEL.match(message) or _BRIDGE.match(message) or _NO_SENDER.search(heading)
        if _RANKS.fullmatch(ranks) and not is_aside:
            opening = re.sub(r"\d", "", message[found.end() :].partition(" ")[0])
            self._latest.append(_Miss(found[1], heading.count(" "), f"{ranks}NAME{found[0]}", opening))


def _first_name(message: str, names: Container[str]) -> re.Match[str] | None:
    return next((word for word in _WORD.finditer(message, 0, _MAX_HEADING) if word[0] in names), None)
