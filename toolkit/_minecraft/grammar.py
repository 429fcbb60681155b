"""Just enough of the game's command grammar to find what `execute` and `return` will run.

`run` can be a player, an objective or part of a string, so each argument is stepped over as the game would.
"""

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from toolkit._minecraft.snbt import QUOTED
from toolkit._minecraft.verbs import USUAL, canonical_verb

MAX_CLAUSES = 1000

NUMBER = r"-?(?:\d{1,10}(?:\.\d*)?|\.\d+)"
_COORDINATE = re.compile(rf"([~^]?)({NUMBER})?", re.A)
_VERB = re.compile(r"[\x00- /]*+([^ ]*+) *+")
_WORD = re.compile(r"([^ ]++) *+")
_GAP = re.compile(r" ++|\Z")
_MARK = re.compile(r"""[ "'\[\]{}]""")

# Lower-case words stand for themselves. W is an argument that ends at the next space, E an entity,
# H a score holder and N one that may nest: a block, an item, slots, a predicate or an NBT path.
_CONDITIONS = """
    biome W W W W | block W W W N | blocks W W W W W W W W W W | data block W W W N | data entity E N
    | data storage W N | dimension W | entity E | function W | items block W W W N N | items entity E N N
    | loaded W W W | predicate N | score H W matches W | score H W W H W
    | slots block W W W N | slots entity E N | stopwatch W W
"""
_STORES = "block W W W N W W | bossbar W W | entity E N W W | score H W | storage W N W W"
_CLAUSES = {
    name: [form.split() for form in forms.split("|")]
    for name, forms in {
        "align": "W",
        "anchored": "W",
        "as": "E",
        "at": "E",
        "facing": "entity E W | W W W",
        "if": _CONDITIONS,
        "in": "W",
        "on": "W",
        "positioned": "as E | over W | W W W",
        "rotated": "as E | W W",
        "store": "|".join(f"W {form}" for form in _STORES.split("|")),
        "summon": "W",
        "unless": _CONDITIONS,
    }.items()
}
# Carpet's commands, and one that was Bukkit's long before the game had it.
_GAMES_OWN = USUAL.keys() - {"player", "script", "version"}


class GrammarError(ValueError):
    """The game would not read this as we do, if at all."""


class Clause(NamedTuple):
    """One step of an `execute`, such as `as @a`."""

    name: str
    arguments: list[str]

    @property
    def forks(self) -> bool:
        """Whether the rest runs once for each of any number of entities, or not at all."""
        if self.name in ("facing", "positioned", "rotated"):
            return self.arguments[0] in ("as", "entity")
        return self.name in ("as", "at", "if", "on", "unless")


def unwrap(command: str) -> tuple[list[Clause], str | None, str]:
    """The `execute` clauses, the innermost verb, and its arguments. An `execute` may end with no verb."""
    *before, last = steps(command)
    clauses = [step for step in before if isinstance(step, Clause)]
    if isinstance(last, Clause):
        return [*clauses, last], None, ""
    return clauses, canonical_verb(last[1]), command[last.end() :].rstrip(" ")


def steps(command: str) -> Iterator[Clause | re.Match[str]]:
    """Each clause and each verb, in order. A verb's word is its match's first group."""
    at = clauses = 0
    while True:
        match = _VERB.match(command, at)
        assert match is not None  # every part is optional
        yield match
        verb, at = canonical_verb(match[1]), match.end()
        if verb == "return" and command[at : at + 4].lower() == "run ":
            at += 4
        elif verb != "execute":
            return
        else:
            name, at = _word(command, at)
            while (name := name.lower()) != "run":
                if (clauses := clauses + 1) > MAX_CLAUSES:
                    raise GrammarError
                arguments, at = _clause(name, command, at)
                yield Clause(name, arguments)
                if at == len(command) and name in ("if", "unless"):
                    return
                name, at = _word(command, at)


def after_entity(arguments: str) -> str:
    """What follows a leading name, UUID or selector."""
    return arguments[_argument("E", arguments, 0)[1] :]


def _clause(name: str, text: str, start: int) -> tuple[list[str], int]:
    for form in _CLAUSES.get(name, ()):
        arguments, at = [], start
        for kind in form:
            # Between two spaces the game can read an argument, such as the coordinate 0, that we would miss.
            if text[at - 2 : at] == "  ":
                raise GrammarError
            argument, at = _argument(kind, text, at)
            if kind == "W" and _MARK.search(argument):  # it may go on past a space
                raise GrammarError
            if kind.islower() and argument.lower() != kind:
                break
            arguments.append(kind if kind.islower() else argument)
        else:
            return arguments, at
    raise GrammarError


def split_arguments(text: str) -> list[str]:
    """At the spaces outside brackets and strings."""
    arguments, at = [], 0
    while at < len(text):
        end = _nested_end(text, at)
        arguments.append(text[at:end])
        at = end + 1
    return arguments


def _word(text: str, at: int) -> tuple[str, int]:
    if match := _WORD.match(text, at):
        return match[1], match.end()
    raise GrammarError


def _argument(kind: str, text: str, at: int) -> tuple[str, int]:
    """The argument that begins at `at`, and where the next begins."""
    if kind == "E" and (quoted := QUOTED.match(text, at)):
        end = quoted.end()
    elif kind == "N" or (kind in ("E", "H") and text.startswith("@", at)):
        end = _nested_end(text, at)
    else:
        return _word(text, at)
    if end > at and (gap := _GAP.match(text, end)):
        return text[at:end], gap.end()
    raise GrammarError


def _nested_end(text: str, at: int) -> int:
    """The first space outside brackets and strings."""
    depth = 0
    while found := _MARK.search(text, at):
        mark, at = found[0], found.end()
        if mark == " " and depth == 0:
            return found.start()
        if mark in "\"'":
            string = QUOTED.match(text, found.start())
            # Versions differ on whether an apostrophe opens a string in a path.
            if string is None or (mark == "'" and depth == 0):
                raise GrammarError
            at = string.end()
        depth += (mark in "[{") - (mark in "]}")
    if depth != 0:
        raise GrammarError
    return len(text)


def coordinates(words: Sequence[str]) -> list[tuple[str, float]] | None:
    """For each, its `~` or `^` if it has one, and its number. None unless all are coordinates."""
    read = [found for word in words if word and (found := _COORDINATE.fullmatch(word))]
    return [(each[1], float(each[2] or 0)) for each in read] if len(read) == len(words) else None


def namespaced_command(command: str, *, after_run: bool = True) -> str:
    """`command` with `minecraft:` before each verb that `classify` takes for the game's.

    On Paper and Spigot a plugin can take a command's name, and the prefix reaches the game's own.
    Spigot, and Paper before 1.20.6, have only the game's commands `after_run`, and refuse the prefix there.
    """
    verbs = (step for step in steps(command) if isinstance(step, re.Match))
    parts, at = list[str](), 0
    with contextlib.suppress(GrammarError):  # the rest is judged as if it could be any command
        for verb in itertools.islice(verbs, None if after_run else 1):
            if canonical_verb(verb[1]) in _GAMES_OWN:
                parts += command[at : verb.start()], "minecraft:", verb[1].lower().removeprefix("minecraft:")
                at = verb.end(1)
    return "".join(parts) + command[at:]
