"""What `[tools.NAME]` may hold."""

import itertools
import keyword
import math
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

import msgspec
from attrs import field, frozen

from toolkit import Effect, Param
from toolkit._base.errors import SetupError, did_you_mean
from toolkit._base.moments import parse_span
from toolkit._base.values import Json
from toolkit._core.plugins.signature import checked
from toolkit._features.owner_tools.template import MAX_LENGTH, NAME_FORM, SLOT, Kind, Template, parse
from toolkit._settings.convert import structure
from toolkit._settings.home import normal_key

MAX_TEMPLATES = 2000  # in one tool, with its choices spelled out
NAME = re.compile(r"[a-z][a-z0-9]*(_[a-z0-9]+)*")
_LARGEST = 2**31 - 1  # the game's integers
_OPTIONS = {
    "choices": ("choice",),
    "min": ("integer", "number"),
    "max": ("integer", "number"),
    "max_length": ("text",),
    "from_context": ("player",),
    "offline": ("player",),
}


def _choice_table(given: Any) -> dict[str, tuple[str, ...]] | None:
    """Each choice with the owner's text for it. Several texts repeat the command."""
    if given is None:
        return None
    if isinstance(given, list) and all(isinstance(choice, str) for choice in given):
        given = {choice: choice for choice in given}
    if isinstance(given, dict):
        table = {name: [texts] if isinstance(texts, str) else texts for name, texts in given.items()}
        if all(
            isinstance(texts, list) and all(isinstance(t, str) for t in texts) for texts in table.values()
        ):
            return {name: tuple(texts) for name, texts in table.items()}
    raise ValueError("choices must be a list of texts, or a table that gives each choice a text or a list")


@frozen
class Parameter:
    type: Kind
    description: str | None = None
    default: Any = None
    choices: Any = field(default=None, converter=_choice_table)
    min: float | None = None
    max: float | None = None
    max_length: int | None = None
    from_context: bool | None = None
    offline: bool | None = None

    def __attrs_post_init__(self) -> None:
        for option, kinds in _OPTIONS.items():
            if getattr(self, option) is not None and self.type not in kinds:
                raise ValueError(f"{option} is for the type {' or '.join(kinds)}")
        if self.type == "choice" and not self.choices:
            raise ValueError("a choice needs choices")
        if any(SLOT.search(text) for texts in (self.choices or {}).values() for text in texts):
            raise ValueError("a choice's text cannot hold a slot")
        if not -_LARGEST <= self.bounds[0] <= self.bounds[1] <= _LARGEST:
            raise ValueError(f"min and max must lie within {_LARGEST:,} of zero, in that order")
        if self.max_length is not None and not 0 < self.max_length <= MAX_LENGTH:
            raise ValueError(f"max_length must be from 1 to {MAX_LENGTH:,}")
        if self.default is not None:
            try:
                msgspec.convert(self.default, checked(self.annotation, []))
            except msgspec.ValidationError as error:
                raise ValueError(f"its default does not fit ({error})") from None

    @property
    def bounds(self) -> tuple[float, float]:
        return -_LARGEST if self.min is None else self.min, _LARGEST if self.max is None else self.max

    @property
    def annotation(self) -> Any:
        least, most = self.bounds
        forms: dict[str, tuple[Any, Json]] = {
            "player": (str, {"max_length": 256} if self.from_context else {"pattern": f"^{NAME_FORM}$"}),
            "choice": (Literal[tuple(self.choices or ("",))], {}),
            "integer": (int, {"ge": math.ceil(least), "le": math.floor(most)}),
            "number": (float, {"ge": least, "le": most}),
            "boolean": (bool, {}),
            "id": (str, {"max_length": 256}),
            "text": (str, {"min_length": 1, "max_length": self.max_length or 256}),
        }
        kind, limits = forms[self.type]
        usual = "From the chat event of the player that this is for" if self.from_context else None
        return Annotated[kind, Param(description=self.description or usual, **limits)]


@frozen
class _Table:
    description: str
    commands: Any
    effect: Effect = Effect.DESTRUCTIVE
    cooldown: Any = 0
    params: dict[str, Parameter] = field(factory=dict)


@frozen
class Command:
    """One of a tool's commands, for the calls that made these choices."""

    choices: Mapping[str, str]
    template: Template


@frozen
class Tool:
    name: str
    description: str
    effect: Effect
    cooldown: float
    params: Mapping[str, Parameter]
    commands: tuple[Command, ...]


def read_tools(tables: Mapping[str, Json], source: str, overrides: Mapping[str, Effect]) -> list[Tool]:
    tools = []
    for name, given in tables.items():
        table = structure(given, _Table, source=source, at=f"tools.{name}")
        try:
            tools.append(_tool(normal_key(name), table, overrides))
        except ValueError as error:
            raise SetupError(f"{source}: tools.{name}: {error}.") from None
    return tools


def _tool(name: str, table: _Table, overrides: Mapping[str, Effect]) -> Tool:
    params = {normal_key(key): parameter for key, parameter in table.params.items()}
    for word in (name, *params):
        if not NAME.fullmatch(word):
            raise ValueError(f"{word!r} cannot be a name: use letters, digits and single underscores")
        if word in params and (keyword.iskeyword(word) or word in ("call", "context_id")):
            raise ValueError(f"{word!r} cannot be a name: it is reserved")
    if len(params) < len(table.params):
        raise ValueError("a parameter is given twice")
    if sum(bool(parameter.from_context) for parameter in params.values()) > 1:
        raise ValueError("only one player can come from the context")
    lines = [table.commands] if isinstance(table.commands, str) else table.commands
    if not (lines and isinstance(lines, list) and all(isinstance(line, str) for line in lines)):
        raise ValueError("commands must be a list of commands in quotes")
    sizes = {key: sum(map(len, each.choices.values())) for key, each in params.items() if each.choices}
    slots = [set(map(normal_key, SLOT.findall(line))) for line in lines]
    if sum(math.prod(sizes.get(slot, 1) for slot in each) for each in slots) > MAX_TEMPLATES:
        raise ValueError(f"its choices make over {MAX_TEMPLATES:,} different commands")
    commands = tuple(command for line in lines for command in _spell_out(line, params, overrides))
    if table.effect is Effect.STORE:
        raise ValueError("its effect is store, but only a plugin has a store")
    if table.effect < Effect.SPEAK and not all(command.template.changes_nothing for command in commands):
        raise ValueError(f"its effect is {table.effect}, but its commands do more than read")
    used = set().union(*slots)
    if unused := [key for key in params if key not in used and params[key].type != "player"]:
        raise ValueError(f"no command has the slot {{{unused[0]}}}")
    return Tool(name, table.description.strip(), table.effect, _seconds(table.cooldown), params, commands)


def _spell_out(
    line: str, params: Mapping[str, Parameter], overrides: Mapping[str, Effect]
) -> Iterator[Command]:
    """Every command that the choices can make of `line`, so that each is checked before any is run."""
    line = SLOT.sub(lambda slot: f"{{{normal_key(slot[1])}}}", line.strip())
    slots = list(dict.fromkeys(SLOT.findall(line)))
    if unknown := [slot for slot in slots if slot not in params]:
        raise ValueError(
            f"{{{unknown[0]}}} is not among its params.{did_you_mean(unknown[0], params)}".rstrip(".")
        )
    kinds = {slot: params[slot].type for slot in slots}
    chosen = [slot for slot in slots if kinds[slot] == "choice"]
    options = (
        [(key, text) for key, texts in params[slot].choices.items() for text in texts] for slot in chosen
    )
    for picks in itertools.product(*options):
        texts = {slot: text for slot, (_, text) in zip(chosen, picks, strict=True)}
        try:
            template = parse(line, kinds, texts, overrides)
        except ValueError as error:
            raise ValueError(f"in `{line}`, {error}") from None
        yield Command({slot: key for slot, (key, _) in zip(chosen, picks, strict=True)}, template)


def _seconds(cooldown: object) -> float:
    text = str(cooldown).strip()
    if (seconds := parse_span(text if text[-1:].isalpha() else f"{text}s")) is None:
        raise ValueError('cooldown must be seconds, or a time such as "90s", "30m", "24h" or "7d"')
    return seconds
