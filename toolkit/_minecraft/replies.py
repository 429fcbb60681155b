"""Readers of what the game answers to `list`, `data get` and `tick query`.

Each takes the whole reply as one string: RCON's, or the mod's messages joined.
"""

import re
from typing import Any, Literal

import attrs

from toolkit._base.errors import ToolkitError
from toolkit._minecraft import snbt
from toolkit._minecraft.text import strip_colours

TickStatus = Literal["running", "frozen", "sprinting", "lagging"]

_CUT = "..."  # what Paper puts in place of the rest of a long message
_LIST = re.compile(
    r"There (?:are|is) (\d{1,9})(?:/\d+(?= ))?(?: of a max(?: of)? | out of (?:a )?maximum (?:of )?|/)"
    r"(\d{1,10}) players? online[:.]?(.*)",
    re.S,
)
_WITH_UUID = re.compile(r"(.+) \(([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\)")
_DATA = re.compile(r" has the following (?:entity data|block data|contents): ")
_LISTING = re.compile(r"There (?:are|is) \d|\d+ force loaded chunks |.{1,200} has \d+ \w+(?:\(s\))?: ")
_PRINTED_NUMBER = re.compile(r"(?:-?\d++(?:\.\d++(?:E-?\d++)?)?|NaN|-?Infinity)[bsLfd]?")
_PRINTED_INT = re.compile(r"-?\d++(?!\.\d)")
_STATUSES: dict[str, TickStatus] = {
    "The game is running normally": "running",
    "The game runs normally": "running",  # 1.20.3 and 1.20.4
    "The game is frozen": "frozen",
    "The game is sprinting": "sprinting",
    "The game is running, but can't keep up": "lagging",
}


class ReplyError(ToolkitError):
    """The game answered something other than what was asked for."""

    def __init__(self, problem: str, reply: str) -> None:
        super().__init__("game_error", f"{problem}: {reply[:200]!r}")
        self.reply = reply


class Truncated(ReplyError):  # noqa: N818
    """The server cut its reply short, as Paper does with all but small values."""


@attrs.frozen
class ListedPlayer:
    name: str  # plain `list` gives display names, with any team prefix
    uuid: str | None = None


@attrs.frozen
class PlayerList:
    online: int
    max: int
    players: tuple[ListedPlayer, ...]

    @property
    def complete(self) -> bool:
        """Whether the names found match the stated count."""
        return len(self.players) == self.online


@attrs.frozen
class DataReply:
    name: str  # an entity's display name, a block's `x, y, z`, or `Storage <id>`
    value: Any


@attrs.frozen
class TickReport:
    status: TickStatus
    target_rate: float
    ms_per_tick: float
    p50: float | None = None
    p95: float | None = None
    p99: float | None = None
    samples: int | None = None


def parse_list(text: str) -> PlayerList:
    """Read `list` or `list uuids`. A name that Paper cut short is left out, so check `complete`."""
    match = _LIST.match(strip_colours(text).strip())
    if match is None:
        raise ReplyError("The server's answer is not a player list", text)
    names = match[3].strip()
    if ": " in names and "\n" in match[3]:  # a plugin's groups, with nicknames and marks of its own
        names = ""
    entries = names.removesuffix(_CUT).split(", ") if names else []
    if names.endswith(_CUT) and not _WITH_UUID.fullmatch(entries[-1]):
        entries.pop()
    players = (
        ListedPlayer(*found.groups()) if (found := _WITH_UUID.fullmatch(entry)) else ListedPlayer(entry)
        for entry in entries
    )
    return PlayerList(int(match[1]), int(match[2]), tuple(players))


def parse_data(text: str) -> list[DataReply]:
    """Read `data get`: one reply, several run together by `execute as`, or none if the text is empty.

    A suffixless integer that runs into a name beginning with a digit cannot be told from it. Ask for
    such values one entity at a time.
    """
    replies = []
    text, at = text.rstrip(), 0
    # In `20sam has`, is the `s` a suffix? The last value tells, since no name follows it.
    number_form = _PRINTED_INT if text[-1:].isdigit() else _PRINTED_NUMBER
    while at < len(text):
        header = _DATA.search(text, at)
        if header is None:
            raise _unreadable(text, at)
        try:
            value, end = _read_printed(text, header.end(), number_form)
        except snbt.SnbtError:
            raise _unreadable(text, at) from None
        # A string that was cut open swallows the next reply, up to its first quote.
        swallowed = end < len(text) and _DATA.search(text[header.end() : end].partition(_CUT)[2])
        if swallowed or text.startswith(_CUT, end):
            raise _unreadable(text, at)
        replies.append(DataReply(strip_colours(text[at : header.start()]).strip(), value))
        at = end
    return replies


def is_cut_short(text: str) -> bool:
    """Whether Paper, or the game itself, left part of some data or of a list out."""
    if _CUT not in text:
        return False
    if data := _DATA.search(text):
        return _CUT in snbt.QUOTED.sub("", text[data.end() :])
    return text.endswith(_CUT) and bool(_LISTING.match(text))


def tick_status(text: str) -> TickStatus | None:
    """The first message of `tick query`."""
    plain = strip_colours(text).strip()
    return next((status for opening, status in _STATUSES.items() if plain.startswith(opening)), None)


def parse_tick_query(text: str) -> TickReport:
    """Read `tick query`. Its numbers follow the server's locale."""
    plain = strip_colours(text).strip()

    def figure(label: str) -> float | None:
        match = re.search(rf"{label}: ?(\d{{1,9}}(?:[.,]\d+)?)", plain)
        return float(match[1].replace(",", ".")) if match else None

    status = tick_status(plain)
    rate, mean, samples = figure("Target tick rate"), figure("Average time per tick"), figure("[Ss]ample")
    if status is None or rate is None or mean is None:
        raise ReplyError("The server's answer is not a tick report", text)
    count = None if samples is None else int(samples)
    return TickReport(status, rate, mean, figure("P50"), figure("P95"), figure("P99"), count)


def _read_printed(text: str, at: int, number_form: re.Pattern[str]) -> tuple[Any, int]:
    # The next reply's name follows a number with nothing between, as in `20.0fAlex has`.
    if number := number_form.match(text, at) or _PRINTED_NUMBER.match(text, at):
        return snbt.loads(number[0]), number.end()
    if not text.startswith(("{", "[", '"', "'", snbt.FOLD), at):
        raise snbt.SnbtError("The game prints no bare strings.")
    return snbt.read(text, at)


def _unreadable(text: str, at: int) -> ReplyError:
    if _DATA.search(text) and _CUT in text[at:].replace(snbt.FOLD, ""):
        return Truncated("The server cut its reply short, as Paper does. Ask for a narrower path", text[at:])
    return ReplyError("The server's answer is not the data asked for", text[at:])
