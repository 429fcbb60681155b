"""An operation's parameters: one set of annotations gives their schema and their validation."""

import inspect
import math
import re
from collections.abc import Iterator, Mapping

import msgspec

from toolkit._base.errors import ToolkitError, did_you_mean
from toolkit._base.printable import clipped
from toolkit._base.values import LONE_SURROGATE, Json
from toolkit._core.plugins.annotations import checked, hints_of, schema_of, struct_of
from toolkit._core.plugins.leniency import is_blank, tidied
from toolkit._interfaces.operation import Handler, Param
from toolkit._minecraft.text import check_line

MAX_DEPTH = 64
_BLANK_COMMAND = re.compile(r"[\x00-\x20/]*")


class Signature:
    """Raises TypeError for a function that cannot be an operation.

    `lenient` is for mc-bridge's clients, which send null or "" for whatever they do not use. Models send the
    text `null`. No model calls what is `owner_only`, so there it is a name like any other.
    """

    def __init__(
        self, name: str, handler: Handler, aliases: Mapping[str, str], *, lenient: bool, owner_only: bool
    ) -> None:
        if not inspect.iscoroutinefunction(handler):
            raise TypeError("it must be an `async def`")
        parameters = list(inspect.signature(handler).parameters.values())
        if not any(first.name == "call" or "Call" in str(first.annotation) for first in parameters[:1]):
            raise TypeError("its first parameter must be `call: Call`")
        named = parameters[1:]
        for parameter in named:
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"its parameter {parameter} must be an ordinary named one")
            if parameter.annotation is parameter.empty:
                raise TypeError(f"its parameter {parameter.name} has no type annotation")
        self._name, self._aliases, self._lenient = name, aliases, lenient
        self._blanks = [""] * lenient + ["null"] * (not owner_only)
        hints = hints_of(handler, named)
        self._marks: dict[str, list[Param]] = {key: [] for key in hints}
        self._optional = {each.name for each in named if each.default is not each.empty}
        self._struct = struct_of(
            "Parameters",
            ((each.name, checked(hints[each.name], self._marks[each.name]), each.default) for each in named),
        )
        self.schema = schema_of(self._struct)
        # Records are checked as stand-ins, and then built as the handler's own classes.
        self._records = {
            key: hints[key] for key, kind in self.schema["properties"].items() if "'properties'" in repr(kind)
        }
        self.commands = [key for key, marks in self._marks.items() if any(mark.command for mark in marks)]
        self.owner_only = [
            key for key, marks in self._marks.items() if any(mark.owner_only for mark in marks)
        ]
        for key in self.commands:
            described = self.schema["properties"][key]
            if described.get("items", described).get("type") != "string":
                raise TypeError(f"its parameter {key} holds commands, so it must be str or list[str]")

    def clean(self, params: Mapping[str, object]) -> Json:
        """The parameters in use, under their own names and as they were meant. This is judged, and runs."""
        cleaned: Json = {}
        for given, value in params.items():
            name = self._aliases.get(given, given)
            if self._lenient and value in (None, ""):
                continue
            if name not in self._marks:
                takes = f" It takes: {', '.join(self._marks)}." if self._marks else " It takes none."
                hint = did_you_mean(str(name), self._marks) or takes
                raise self._wrong(f"there is no parameter {clipped(str(name))!r}.{hint}")
            schema = self.schema["properties"][name]
            if not (name in self._optional and is_blank(value, schema, self._blanks)):
                cleaned.setdefault(name, tidied(value, schema, self._blanks))
        return cleaned

    def bind(self, cleaned: Json) -> Json:
        """The handler's keyword arguments, defaults included."""
        if not self._marks:
            return {}
        for name, value in cleaned.items():
            self._check(name, value, self.schema["properties"][name], MAX_DEPTH)
        try:
            arguments = msgspec.structs.asdict(msgspec.convert(cleaned, self._struct))
        except (msgspec.ValidationError, OverflowError) as error:
            raise self._wrong(self._explained(str(error))) from None
        for name in self._records.keys() & cleaned.keys():
            try:
                arguments[name] = msgspec.convert(cleaned[name], self._records[name])
            except Exception as error:  # the class's own validators may raise anything
                raise self._wrong(f"{name} is wrong: {clipped(str(error), 200).rstrip('.')}.") from None
        for name, value in arguments.items():
            if isinstance(value, float) and not math.isfinite(value):
                raise self._wrong(f"{name} must be a finite number.")
        for command in self.commands_in(arguments):
            if _BLANK_COMMAND.fullmatch(check_line(command)):
                raise self._wrong("a command is empty.")
        return arguments

    def commands_in(self, arguments: Json) -> Iterator[str]:
        for name in self.commands:
            value = arguments[name]
            yield from [value] if isinstance(value, str) else value or ()

    def _check(self, path: str, value: object, schema: Json, depth: int) -> None:
        """What msgspec lets through: NaN, broken text, endless nesting, extra keys for an attrs class."""
        if isinstance(value, str):
            if not value.isascii() and LONE_SURROGATE.search(value):
                raise self._wrong(f"{path} holds half of a surrogate pair.")
        elif isinstance(value, float) and not math.isfinite(value):
            raise self._wrong(f"{path} must be a finite number.")
        elif depth == 0:
            raise ToolkitError("too_large", f"{self._name}: parameters may nest at most {MAX_DEPTH} deep.")
        elif isinstance(value, list | tuple):
            if len(value) > schema.get("maxItems", math.inf):
                raise ToolkitError(
                    "too_large", f"{self._name}: {path} holds at most {schema['maxItems']:,} items."
                )
            for item in value:
                self._check(path, item, schema.get("items") or {}, depth - 1)
        elif isinstance(value, dict):
            known, others = schema.get("properties", {}), schema.get("additionalProperties", {})
            for key, item in value.items():
                if others is False and key not in known:
                    raise self._wrong(
                        f"{path} has no field {clipped(str(key))!r}.{did_you_mean(str(key), known)}"
                    )
                self._check(path, key, {}, depth)
                self._check(clipped(f"{path}.{key}"), item, known.get(key) or others or {}, depth - 1)

    def _explained(self, message: str) -> str:
        problem, _, path = message.partition(" - at `$.")
        path = path.rstrip("`")
        if missing := re.fullmatch(r"Object missing required field `(.+)`", problem):
            return f"the parameter {'.'.join(filter(None, (path, missing[1])))} is missing."
        if re.fullmatch(r"Expected `(array|object).*`, got `str`", problem):
            problem += ", which is not its JSON"
        if choices := self.schema["properties"].get(path, {}).get("enum"):
            return f"{path} must be one of: {', '.join(map(str, choices))}."
        return f"{path or 'a parameter'} is wrong: {clipped(problem[0].lower() + problem[1:], 200)}.".replace(
            "`", ""
        )

    def _wrong(self, problem: str) -> ToolkitError:
        return ToolkitError("bad_request", f"{self._name}: {problem}")
