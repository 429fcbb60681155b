"""Command templates. Whether a slot is safe depends on where it stands, so that is settled at load.

Names, ids and numbers hold no space, quote, bracket or `@`: they can only be misread, as a verb, a keyword
or a key. Text can hold anything, so it may stand only where we know how the game will read it.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, Literal

from attrs import frozen

from toolkit import Effect, ToolkitError
from toolkit._minecraft.classifier import changes_nothing, classify
from toolkit._minecraft.grammar import GrammarError, after_entity, unwrap
from toolkit._minecraft.harm import plants_command
from toolkit._minecraft.text import plain_decimal, resource_id, text_component
from toolkit._minecraft.verbs import USUAL

Kind = Literal["player", "choice", "integer", "number", "boolean", "id", "text"]
Writer = Callable[[Any], str]

MAX_LENGTH = 8192
MAX_SLOTS = 64
SLOT = re.compile(r"\{ *([A-Za-z_][\w-]*) *\}")  # never valid SNBT or JSON
NAME_FORM = r"[A-Za-z0-9_.]{1,16}"

_SAMPLES = {"player": "Sample", "integer": "1", "number": "1", "boolean": "true", "id": "a:b", "text": "x"}
_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029§]")
_KEYWORDS = ("as", "entity", "matches", "over", "run")
_MESSAGE_FIRST = frozenset({"me", "say", "teammsg"})
_MESSAGE_SECOND = frozenset({"ban", "kick", "msg"})
_TAKE_DATA = frozenset({"data", "fill", "give", "item", "setblock", "summon"})
_RUN_THEIR_DATA = frozenset({"datapack", "dialog", "function", "schedule", "script"})
_PLAYER_FIRST = frozenset(
    """attribute ban clear damage deop enchant give kick kill msg op pardon player ride rotate spawnpoint
    spectate stopsound swing tag tellraw title tp""".split()  # noqa: SIM905
)
_COMPONENT_AT = {"tellraw": 1, "title": 2}  # which argument is the text
_TEXT_KEY = re.compile(r"""[{,] *(["']?)text\1 *: *$""")


@frozen
class _Slot:
    name: str
    write: Writer


@frozen
class Template:
    parts: tuple[str | _Slot, ...]
    effect: Effect  # with harmless values
    changes_nothing: bool

    def __str__(self) -> str:
        return "".join(part if isinstance(part, str) else f"{{{part.name}}}" for part in self.parts)

    def fill(self, values: Mapping[str, Any]) -> str:
        return "".join(
            part if isinstance(part, str) else part.write(values[part.name]) for part in self.parts
        )


@frozen
class _Place:
    """Where some text leaves the game's parser."""

    argument: int  # how many arguments are complete
    word: str  # the current argument so far
    brackets: str  # those still open
    quote_at: int | None  # where in `word` the open string began


def parse(
    line: str, kinds: Mapping[str, Kind], choices: Mapping[str, str], overrides: Mapping[str, Effect]
) -> Template:
    """`choices` has the owner's text for the slots of that kind. Raises ValueError with the reason."""
    pieces = SLOT.split(line)
    literals, names = pieces[::2], pieces[1::2]
    sample, spans = literals[0], []
    for name, literal in zip(names, literals[1:], strict=True):
        value = choices[name] if name in choices else _SAMPLES[kinds[name]]
        spans.append((len(sample), len(sample) + len(value)))
        sample += value + literal
    if len(sample) > MAX_LENGTH or len(names) > MAX_SLOTS:
        raise ValueError(f"there are over {MAX_LENGTH:,} characters or {MAX_SLOTS} slots")
    if not sample.strip(" /") or re.search("[\0-\x1f]", sample):
        raise ValueError("each command must be one line that is not empty")
    try:
        reader = _Reader(sample.rstrip(" "))
    except GrammarError:
        raise ValueError(
            "the command cannot be followed: look for a typo, or a slot in place of a keyword"
        ) from None
    parts: list[str | _Slot] = [literals[0]]
    for name, (start, end), literal in zip(names, spans, literals[1:], strict=True):
        try:
            reader.check_not_verb(start, end)
            slot = choices[name] if name in choices else _Slot(name, reader.writer(kinds[name], start, end))
        except ValueError as error:
            raise ValueError(f"{{{name}}} {error}") from None
        parts += [slot, literal]
    return Template(
        tuple(parts),
        max(classify(sample, overrides, minds_harm=False).values()),
        changes_nothing(sample, overrides),
    )


class _Reader:
    """A command with a harmless sample in each slot."""

    def __init__(self, sample: str) -> None:
        self.sample = sample
        self.clauses, verb, self.arguments = unwrap(sample)
        self.verb = verb or ""
        self.arguments_at = len(sample) - len(self.arguments)
        self.message_at = len(sample) + 1
        if self.verb in _MESSAGE_FIRST:
            self.message_at = self.arguments_at
        elif self.verb in _MESSAGE_SECOND and self.arguments:
            self.message_at = len(sample) - len(after_entity(self.arguments))
        elif self.verb in _TAKE_DATA or self.verb in _COMPONENT_AT:
            end = _place(self.arguments)
            if end.brackets or end.quote_at is not None:
                raise ValueError("a quote or a bracket is left open")

    def check_not_verb(self, start: int, end: int) -> None:
        head = self.sample[: self.arguments_at].rstrip(" ")
        is_first_word = " " not in self.sample[:start].lstrip(" /")
        if is_first_word or (self.verb and start <= len(head) and end > head.rfind(" ")):
            raise ValueError("would be the command's verb. Write one tool for each verb")

    def writer(self, kind: Kind, start: int, end: int) -> Writer:
        before, after = self.sample[:start], self.sample[end:]
        if re.search(r"(@\w*|\\)$", before):
            raise ValueError("follows `@` or a backslash, which would change its meaning")
        if kind in ("integer", "number", "boolean"):
            return _number
        in_message = start >= self.message_at
        if not in_message and self._runs_its_data():
            raise ValueError(
                "would be part of a command or function that runs later. Only a choice or a number can"
            )
        if in_message:
            if "[" in before[self.message_at :].partition("@")[2]:
                raise ValueError("follows a selector with options in a message. Use tellraw")
            return {"text": _message, "player": _player, "id": _id}[kind]
        place = _place(before[self.arguments_at :] if start >= self.arguments_at else before)
        if kind == "text":
            return self._text_writer(place, after, in_clause=start < self.arguments_at)
        self._check_is_value(place, after)
        if kind == "id":
            if re.search(r"[\w.:/#-]$", before) or re.match(r"[\w.:/-]", after):
                raise ValueError("is an id, so it cannot be part of a word. Use a choice")
            if place.quote_at is None and place.brackets.endswith("{"):
                raise ValueError("is an id, which needs quotes in data")
            return _id
        if start < self.arguments_at:
            self._check_not_keyword(before, after)
        elif not (place.argument or place.word) and self.verb in USUAL.keys() - _PLAYER_FIRST:
            raise ValueError(f"would be a subcommand: `{self.verb}` takes no player there")
        return _player

    def _runs_its_data(self) -> bool:
        """Storage counts too, since a function's macros paste it into commands."""
        words = [word for clause in self.clauses for word in clause.arguments[:2]]
        in_storage = self.verb == "data" and self.arguments.split()[1:2] == ["storage"]
        planted = plants_command(self.arguments, self.verb) and self.message_at > len(self.sample)
        return self.verb in _RUN_THEIR_DATA or "function" in words or in_storage or planted

    def _check_is_value(self, place: _Place, after: str) -> None:
        if place.quote_at is None:
            openers = r"\[{," if place.word.startswith("@") else "{"
            is_key = re.match(r"[\w.+-]* *[:=]", after) or re.search(rf"[{openers}] *[\w.+-]*$", place.word)
        else:
            quote = place.word[place.quote_at]
            is_key = re.match(rf"(\\.|[^\\{quote}])*+{quote} *[:=]", after)
        if is_key and place.brackets:
            raise ValueError("would be a key or an option's name, not a value")

    def _check_not_keyword(self, before: str, after: str) -> None:
        """A player may be called `run`."""
        shape = [(clause.name, len(clause.arguments)) for clause in self.clauses]
        for keyword in _KEYWORDS:
            try:
                clauses, verb, _ = unwrap(before + keyword + after)
            except GrammarError:
                clauses, verb = [], None
            if (verb or "") != self.verb or [(c.name, len(c.arguments)) for c in clauses] != shape:
                raise ValueError(f"stands where a player called `{keyword}` would be read as a keyword")

    def _text_writer(self, place: _Place, after: str, *, in_clause: bool) -> Writer:
        is_component = not in_clause and place.argument == _COMPONENT_AT.get(self.verb)
        if place.word.startswith("@"):
            raise ValueError("is text, which cannot go in a selector")
        if place.quote_at is not None:
            # Other strings may be parsed again: as JSON, a selector, a path or a command.
            is_shown = place.brackets in ("", "[") or _TEXT_KEY.search(place.word[: place.quote_at])
            if not (is_component and is_shown):
                raise ValueError(
                    "is text in a string that the game may parse again. "
                    "Let it stand without quotes as a whole value, or use the `text` of tellraw or title"
                )
            return _escaped(place.word[place.quote_at])
        is_whole_value = re.search(r"[:=,\[] *$", place.word) and re.match(r" *[,\]}]", after)
        takes_data = is_component or (self.verb in _TAKE_DATA and not in_clause)
        if (is_component and not (place.word or after)) or (takes_data and place.brackets and is_whole_value):
            return lambda text: text_component(_plain(text))
        raise ValueError(
            "is text, which could spill into the next argument. "
            "Text goes in a message, in tellraw or title, or in data as a whole value; else use a choice"
        )


def _place(text: str) -> _Place:
    argument, word_at, brackets, quote_at, escaping = 0, 0, "", None, False
    for at, character in enumerate(text):
        if escaping:
            escaping = False
        elif quote_at is not None:
            escaping = character == "\\"
            quote_at = None if character == text[quote_at] else quote_at
        elif character in "\"'":
            quote_at = at
        elif character in "[{":
            brackets += character
        elif character in "]}":
            brackets = brackets[:-1]
        elif character == " " and not brackets:
            argument, word_at = argument + (at > word_at), at + 1
    return _Place(argument, text[word_at:], brackets, None if quote_at is None else quote_at - word_at)


def _number(value: float) -> str:
    return str(value).lower() if isinstance(value, bool) else plain_decimal(value)


def _player(name: str) -> str:
    if not re.fullmatch(NAME_FORM, name):
        raise ToolkitError(
            "bad_request",
            f"A tool cannot take the player {name[:40]!r}: only letters, digits, _ and . are safe.",
        )
    return name


def _id(text: str) -> str:
    """With its namespace, so that it can never be a keyword."""
    return resource_id(text if ":" in text else f"minecraft:{text}")


def _plain(text: str) -> str:
    if _CONTROL.search(text):
        raise ToolkitError("bad_request", "Text for a tool must be one line, with no control character or §.")
    return text


def _message(text: str) -> str:
    """The game expands selectors in a message."""
    return re.sub("@(?=[aenprs]|$)", "\N{FULLWIDTH COMMERCIAL AT}", _plain(text))


def _escaped(quote: str) -> Writer:
    return lambda text: _plain(text).replace("\\", "\\\\").replace(quote, f"\\{quote}")
