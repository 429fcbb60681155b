"""Readers of the game's answers: to `list`, `data get` and `tick query`, and its English texts for failure.

Each takes the whole reply as one string: RCON's, or the mod's messages joined.
"""

import re
from collections.abc import Sequence
from typing import Any, Literal

import attrs

from toolkit._base.errors import ToolkitError
from toolkit._minecraft import snbt
from toolkit._minecraft.grammar import GrammarError, unwrap
from toolkit._minecraft.text import strip_colours
from toolkit._minecraft.verbs import MESSAGES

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
_HERE = "<--[HERE]"  # ends the report of a syntax error
# What a command prints before it can fail. RCON glues the error on.
_PREAMBLE = re.compile(r"\A(?:Saving the game \(this may take a moment!\)|Reloading!)")
_UNKNOWN_COMMAND = re.compile(r"Unknown (or incomplete )?command\b")

# How an error begins. No report of success begins so, unless with a name.
_OPENINGS = """
    A (player|team) (is required|already exists)
    An? (bossbar|objective|stopwatch) .{0,80}already exists
    An (entity is required|unexpected error occurred|internal error occurred|error occurred)
    (Can't|Cannot|Couldn't|Could not|Unable to|Failed to|Expected|Invalid|Unknown|Incomplete) \\S
    (Integer|Long|Float|Double|(The t|T)ick count|Amount|Min) (must|cannot) (not )?be
    Incorrect argument for command
    Error( executing)?: \\S
    (Usage|Command Help): /
    Nothing changed\\b
    Test failed\\b
    No (entity|player) was found
    No (blocks|chunks|items|biome entries|new recipes|recipes) (were|could be) \\w+
    No (relevant score holders|targets accepted|schedules with|bossbar exists|advancement was|tests found)
    No (attribute|such|loot table|player specified|tick (sprint|step) in progress|waypoint)\\b
    Found no elements matching
    Only (one (entity|player)|players may|fake players)
    That position is (not loaded|out of this world|outside the allowed)
    That player (does not exist|cannot be found)
    Too many (blocks|chunks) in the specified (area|volume)
    Target (either already has|does not have|doesn't have|has no effects|is invulnerable)
    (Source|Target) position .{1,40} is not a container
    The (source|target) (does not have slot|block is not a block entity|and destination areas cannot overlap)
    The (difficulty did not change|range of the random value must|particle was not visible|sound is too far)
    The (tick|JFR|performance) profiler (is already|hasn't)
    The server is already published
    There is no (template|structure|feature|template pool|biome) with
    This argument accepts a single NBT value
    Tags aren't allowed here
    Selector not allowed
    Missing (arguments?|selector type)\\b
    Malformed \\S
    Unclosed quoted string
    Maximum number of contexts
    Command execution stopped due to limit
    Enable only works on trigger
    You (cannot|can only) trigger
    You must be on a team
    You (do not|don't) have (permission|access)
    I'm sorry, but you do not have permission
    World border cannot be
    Saving is already turned (on|off)
    Whitelist is already turned (on|off)
    Player is (already|not) whitelisted
    Pack .{1,200} (is already enabled|is not enabled|cannot be|already exists)
    Reload failed
    Block \\S+ (does not (have property|accept)|has no loot table)
    Scoreboard objective \\S+ is read-only
    Modifier \\S+ is already present
    Attribute .{1,200} has no modifier
    Entity .{1,200} has no (attribute|loot table|profile)
    Can only (manipulate|kill|shadow) existing players
    Non OP players can't control
    Player \\S+ (is already logged on|is currently logging on|is banned on this server|doesn't exist)
    Player \\S+ (is either banned by Mojang|cannot be placed outside of the world)
    Player name: .{1,200} is too long
    Whitelisted players can only be spawned by operators
    Player not found
    No permission\\b
    Property .{1,80} can only be set once
    Option .{1,80} isn't applicable here
    (Distance cannot|Level shouldn't) be negative
    Limit must be at least 1
    Chat message was too long
    (Unexpected trailing data|Trailing data found)
    (Element|Tag) .{1,200} has wrong type
    Item component .{1,200} was repeated
    Resulting NBT too deeply nested
    Only single slots allowed
    (Key cannot be empty|Non-finite numbers are not allowed|(Unquoted strings|Decimal numbers) can't start)
    No (matches for selector|force loaded chunks were found|living entities were found)
    Chunk at .{1,200} is not marked for force loading
    Selected entity is not a waypoint
    The advancement .{1,200} does not contain the criterion
    Tracing can't be used with return run
    Entity can't hold any items
    Multiplayer game is already hosted
    Players can't be ridden
    Can only set the world spawn for overworld
    Stopwatch .{1,200} (already exists|does not exist)
    Monsters cannot be summoned
    Found no test instances
    Test .{1,200} could not be found
    The structure size must be less than
    \\d+ required test\\(s\\) failed
    There is no default clock
    Time marker .{1,200} does not exist
    Timeline .{1,200} is not valid for clock
    Must specify at least one player
"""
# How an error ends, after the name of an entity or an item.
_ENDINGS = """
    is not (holding any item|riding any vehicle|in spectator mode|a valid entity for this command)
    is already riding .{1,200}
    couldn't start riding .{1,200}
    cannot (support that enchantment|be spectated)
    can only stack up to \\d+
    is higher than the maximum level of \\d+ supported by that enchantment
"""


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


def _any_line_of(table: str) -> str:
    return "|".join(line.strip() for line in table.strip().split("\n"))


_ERROR = re.compile(_any_line_of(_OPENINGS))
_ERROR_AFTER_NAME = re.compile(rf".{{1,200}} ({_any_line_of(_ENDINGS)})$")
# Output that holds words chosen by a player, who can call a pig "No entity was found".
_ECHO = re.compile(r"\[(Server|Rcon)\] |You whisper to |(Summoned new|Killed|Teleported) ")
_SPEAKER_OR_TEAM = re.compile(r"\[[^\]]++\] |<[^>]++> |\* ")
_ANSWER = re.compile(
    r" has (the following (entity data|block data|contents): |-?\d+ |no (tags|scores))"
    r"| (after scale factor of|started riding|stopped riding|rolled|was banned by) "
)


def is_failure(output: Sequence[str], command: str = "") -> bool:
    """Whether any message is one of the game's errors. Over RCON, all messages come glued into one."""
    return any(_is_error(message, command) for message in _messages(output))


def verdict_of(output: Sequence[str], command: str) -> dict[str, bool]:
    """Whichever of `failed`, `unconfirmed` and `truncated` holds, as the fields of a result."""
    if is_failure(output, command):
        return {"failed": True}
    if not any(output):
        return {"unconfirmed": True} if _hides_errors(command) else {}
    return {"truncated": True} if any(map(is_cut_short, output)) else {}


def _hides_errors(command: str) -> bool:
    """Once an `execute` has forked, the game keeps its failures to itself."""
    try:
        return any(clause.forks for clause in unwrap(command)[0])
    except GrammarError:
        return True


def is_unknown_command(output: Sequence[str]) -> bool:
    """Whether the server lacks the command, or found it incomplete: it has one text for both."""
    return any(_UNKNOWN_COMMAND.match(m) and _is_error(m, "") for m in _messages(output))


def _messages(output: Sequence[str]) -> list[str]:
    messages = [output] if isinstance(output, str) else output
    return [_PREAMBLE.sub("", strip_colours(message)).strip() for message in messages]


def _is_error(message: str, command: str) -> bool:
    if _ECHO.match(message):
        return False
    if _SPEAKER_OR_TEAM.match(message):
        is_error = bool(_ERROR_AFTER_NAME.match(message)) and _verb(command) not in MESSAGES
    elif message.endswith(_HERE):
        return _HERE not in command or bool(_ERROR.match(message))
    else:
        is_error = bool(_ERROR.match(message) or _ERROR_AFTER_NAME.match(message))
    return is_error and not _ANSWER.search(message) and not _is_help(message, command)


def _is_help(message: str, command: str) -> bool:
    return message.startswith("Command Help: /") and _verb(command) in ("ehelp", "essentials:help")


def _verb(command: str) -> str | None:
    try:
        return unwrap(command)[1]
    except GrammarError:
        return None
