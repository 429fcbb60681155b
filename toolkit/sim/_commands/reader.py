"""Reading a command as the game does: all of it is parsed before any of it runs."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

import attrs

from toolkit._minecraft import snbt

from .._block_entities import has_mixed_list
from .._entities import OVERWORLD, SPAWN, Entity, Vector, namespaced
from .._physics import Physics
from .._world import World

UNKNOWN = "Unknown or incomplete command. See below for error"
INCORRECT = "Incorrect argument for command"
UNQUOTED = r"[0-9A-Za-z_.+-]*"
NUMBER = r"-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)"


class CommandError(Exception):
    """The game refuses; each argument is one message."""


class Pieces(str):
    """A message that remembers the text pieces it was built from, since Paper counts them."""

    pieces: list[str]

    @classmethod
    def of(cls, pieces: list[str]) -> "Pieces":
        message = cls("".join(pieces))
        message.pieces = pieces
        return message


@attrs.frozen
class Source:
    """Who runs a command, and where."""

    world: World
    name: str = "Server"
    entity: Entity | None = None
    position: Vector = (math.floor(SPAWN[0]), SPAWN[1], math.floor(SPAWN[2]))
    dimension: str = OVERWORLD
    output: list[str] = attrs.Factory(list)
    stores: tuple[tuple[str, Callable[[int], None]], ...] = ()  # `success` or `result`, and where it goes
    typist: Entity | None = None  # the player who gave the command, whatever `execute as` has made of it

    @property
    def rules(self) -> str:
        return self.world._rules_of(self.dimension)

    @property
    def physics(self) -> Physics:
        return self.world._physics[self.dimension]

    def too_many(self, what: str, most: int, given: int) -> CommandError:
        but = "but " if self.world._since("1.21.9") else ""
        return CommandError(f"Too many {what} in the specified area (maximum {most}, {but}specified {given})")

    def say(self, *messages: str) -> None:
        self.output.extend(messages)

    def report(self, message: str) -> None:
        """Give feedback of the kind that operators and the log see too."""
        self.say(message)
        world, line = self.world, f"[{self.name}: {message}]"
        world._tell("feedback", None, self.name, line)
        for player in world.players if self.rules not in world._without_feedback else ():
            if player.name.lower() in world._ops and player is not self.typist:
                world._show(player, line)

    def loaded(self, position: Vector) -> tuple[int, int, int]:
        x, y, z = map(math.floor, position)
        if not (heights := self.world._heights(self.dimension, x, z)):
            raise CommandError("That position is not loaded")
        if y not in heights:
            raise CommandError("That position is out of this world!")
        return x, y, z


Action = Callable[[Source], int | None]  # gives its result; None stands for 1
Parser = Callable[["Reader"], Action]
Where = Callable[[Source], Vector]


@attrs.define
class Reader:
    """A cursor over one command. Each argument method takes the space after the argument too."""

    text: str
    commands: Mapping[str, Parser]
    world: World
    at: int = 0

    @property
    def more(self) -> bool:
        return self.at < len(self.text)

    def error(self, message: str, at: int | None = None) -> CommandError:
        at = self.at if at is None else at
        return CommandError(message, f"{'...' if at > 10 else ''}{self.text[max(0, at - 10) :]}<--[HERE]")

    def sees(self, pattern: str) -> bool:
        return re.compile(pattern).match(self.text, self.at) is not None

    def take(self, pattern: str) -> str:
        found = re.compile(pattern, re.DOTALL).match(self.text, self.at)
        self.at = found.end() if found else self.at
        return found[0] if found else ""

    def need(self, pattern: str, otherwise: str) -> str:
        if not self.more:
            raise self.error(UNKNOWN)
        if not (found := self.take(pattern)):
            raise self.error(otherwise)
        return found

    def gap(self) -> None:
        if self.more and not self.take(" (?=.)"):
            trailing = "Expected whitespace to end one argument, but found trailing data"
            raise self.error(INCORRECT if self.sees(" ") else trailing)

    def command(self) -> Action:
        start = self.at
        parse = self.commands.get(self.take("[^ ]*"))
        if parse is None:
            raise self.error(INCORRECT if start else UNKNOWN, start)
        self.gap()
        action = parse(self)
        if self.more:
            raise self.error(INCORRECT)
        return action

    def option(self, *words: str) -> str:
        """The next word if it is one of these, else nothing."""
        if word := self.take(f"(?:{'|'.join(words)})(?= |$)"):
            self.gap()
        return word

    def choice(self, *words: str) -> str:
        if word := self.option(*words):
            return word
        raise self.error(INCORRECT if self.more else UNKNOWN)

    def word(self, pattern: str = "[^ ]+", otherwise: str = INCORRECT) -> str:
        word = self.need(pattern, otherwise)
        self.gap()
        return word

    def rest(self) -> str:
        return self.need(".+", UNKNOWN)

    def integer(self, least: int = -(2**31), most: int = 2**31 - 1) -> int:
        start = self.at
        value = int(self.word("-?[0-9]{1,18}", "Expected integer"))
        if not least <= value <= most:
            bound = f"less than {least}" if value < least else f"more than {most}"
            raise self.error(f"Integer must not be {bound}: found {value}", start)
        return value

    def ticks(self) -> int:
        amount = self.word(rf"(?!-){NUMBER}[dst]?", "Expected float")
        return round(float(amount.rstrip("dst")) * {"d": 24000, "s": 20}.get(amount[-1], 1))

    def string(self) -> str:
        """A quoted or bare string, without the space after it."""
        if not self.sees("[\"']"):
            return self.take(UNQUOTED)
        quoted = self.need(r""""(?:[^"\\]|\\["\\])*"|'(?:[^'\\]|\\['\\])*'""", "Unclosed quoted string")
        return re.sub(r"\\(.)", r"\1", quoted[1:-1])

    def identifier(self, unknown: str) -> str:
        """A registry id, without the space after it. Any id in the game's own namespace counts as known."""
        start = self.at
        name = namespaced(self.need("[a-z0-9_.:/-]+", unknown.format("minecraft:")))
        if not re.fullmatch("minecraft:[a-z0-9_]+", name):
            raise self.error(unknown.format(name), start)
        return name

    def dimension(self) -> str:
        if (name := namespaced(self.word("[a-z0-9_.:/-]+"))) not in self.world._physics:
            raise CommandError(f"Unknown dimension '{name}'")
        return name

    def nbt(self) -> Any:
        """One SNBT value, without the space after it."""
        if not self.more:
            raise self.error(UNKNOWN)
        start = self.at
        try:
            value, self.at = snbt.read(self.text, start)
        except snbt.SnbtError:
            raise self.error("Expected value") from None
        if not self.world._since("1.21.5"):
            for quoted in snbt.QUOTED.findall(self.text, start, self.at):
                if escapes := set(re.findall(r"\\(.)", quoted)) - {"\\", quoted[0]}:
                    raise self.error(f"Invalid escape sequence '\\{min(escapes)}' in quoted string", start)
            if has_mixed_list(value):
                raise self.error("Can't insert a value into list of another type", start)
        return value

    def compound(self) -> dict[str, Any]:
        if self.more and not self.sees(r"\{"):
            raise self.error("Expected compound tag")
        return dict(self.nbt())

    def coordinate(self, *, whole: bool = False, centre: bool = False) -> Callable[[float], float]:
        absolute = "-?[0-9]+" if whole else NUMBER
        text = self.word(f"~(?:{NUMBER})?|{absolute}", "Expected integer" if whole else "Expected double")
        if text.startswith("~"):
            return lambda origin: origin + float(text[1:] or 0)
        return lambda origin: float(text) + (0.5 if centre and "." not in text else 0)

    def position(self, *, whole: bool = False) -> Where:
        start, parts = self.at, []
        for axis in range(3):
            if axis and not self.more:
                raise self.error("Incomplete (expected 3 coordinates)", start)
            parts.append(self.coordinate(whole=whole, centre=not whole and axis != 1))
        x, y, z = parts
        return lambda source: (x(source.position[0]), y(source.position[1]), z(source.position[2]))
