"""An operation's parameters: one set of annotations gives their schema and their validation."""

import copy
import functools
import inspect
import math
import operator
import re
import types
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal

import attrs
import msgspec

from toolkit._base.errors import ToolkitError, clipped, did_you_mean
from toolkit._base.values import LONE_SURROGATE, MAX_DEPTH, Json
from toolkit._core.plugins.leniency import is_blank, tidied
from toolkit._interfaces.operation import Handler, Param
from toolkit._minecraft.text import check_line

_LIMITS = ("description", "ge", "le", "min_length", "max_length", "pattern")
_UNIONS = (typing.Union, types.UnionType)
_BLANK_COMMAND = re.compile(r"[\x00-\x20/]*")


def hints_of(handler: Callable[..., Any], parameters: Iterable[inspect.Parameter]) -> dict[str, Any]:
    """For these parameters alone: `Call` and the result's type may be imported for type checkers only."""
    holder = types.SimpleNamespace(__annotations__={each.name: each.annotation for each in parameters})
    return typing.get_type_hints(holder, inspect.unwrap(handler).__globals__, include_extras=True)


def struct_of(name: str, fields: Iterable[tuple[str, Any, Any]], doc: str | None = None) -> type[Any]:
    """A record of (name, type, default)."""
    described = [(key, kind, _default(default)) for key, kind, default in fields]
    return msgspec.defstruct(name, described, kw_only=True, namespace={"__doc__": doc})


def checked(kind: Any, marks: list[Param], inside: tuple[type, ...] = ()) -> Any:
    """The same annotation with each `Param` as msgspec's `Meta`. Those found are added to `marks`.

    msgspec would pass over a `Param` in an attrs class, so a struct with the same fields stands in for it.
    """
    kind = getattr(kind, "__value__", kind)  # the `type` statement
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is Annotated:
        marks += [mark for mark in arguments[1:] if isinstance(mark, Param)]
        return functools.reduce(_limited, arguments[1:], checked(arguments[0], marks, inside))
    if origin in _UNIONS:
        return functools.reduce(operator.or_, (checked(option, marks, inside) for option in arguments))
    if origin and arguments and origin is not Literal:
        return origin[tuple(checked(argument, marks, inside) for argument in arguments)]
    if not isinstance(kind, type):
        return kind
    if attrs.has(kind):
        return _stand_in(kind, inside)
    if "Param(" in repr(getattr(kind, "__annotations__", None)):
        raise TypeError(f"{kind.__name__} has a Param, so it must be an attrs class")
    return kind


def _stand_in(kind: type, inside: tuple[type, ...]) -> type:
    if kind in inside:
        raise TypeError(f"{kind.__name__} contains itself, which a tool's schema cannot say")
    hints = typing.get_type_hints(kind, include_extras=True)
    marks: list[Param] = []
    fields = [
        (each.name, checked(hints.get(each.name, Any), marks, (*inside, kind)), each.default)
        for each in attrs.fields(kind)
    ]
    if any(mark.command or mark.owner_only for mark in marks):
        raise TypeError(f"a field of {kind.__name__} cannot be command or owner_only; only a parameter can")
    return struct_of(kind.__name__, fields, kind.__doc__)


def _default(value: Any) -> Any:
    if value is inspect.Parameter.empty or value is attrs.NOTHING:
        return msgspec.NODEFAULT
    if isinstance(value, Param):
        raise TypeError("a Param goes in the annotation, as in Annotated[int, Param(ge=1)]")
    if isinstance(value, typing.cast(Any, attrs.Factory)):
        return msgspec.field(default_factory=value.factory)
    if value and isinstance(value, list | dict | set):
        return msgspec.field(default_factory=lambda: copy.deepcopy(value))
    return value


def _limited(kind: Any, mark: object) -> Any:
    if not isinstance(mark, Param):
        return Annotated[kind, mark]
    options = typing.get_args(kind) if typing.get_origin(kind) in _UNIONS else [kind]
    meta = msgspec.Meta(**{name: getattr(mark, name) for name in _LIMITS})
    # msgspec puts no limit on a union, so each member gets it.
    limited = (option if option is types.NoneType else Annotated[option, meta] for option in options)
    return functools.reduce(operator.or_, limited)


def schema_of(struct: type) -> Json:
    """Self-contained and short: MCP clients choke on `$ref`, and a model pays for every byte."""
    (root,), definitions = msgspec.json.schema_components([struct], ref_template="{name}")

    def simplify(node: Any, inside: tuple[str, ...]) -> Any:
        if not isinstance(node, dict):
            return [simplify(item, inside) for item in node] if isinstance(node, list) else node
        node = dict(node)
        options = [option for option in node.pop("anyOf", ()) if option != {"type": "null"}]
        node |= options[0] if len(options) == 1 else {"anyOf": options} if options else {}
        if name := node.pop("$ref", None):
            if name in inside:
                raise TypeError(f"{name} contains itself, which a tool's schema cannot say")
            return simplify(definitions[name] | node, (*inside, name))
        node.pop("title", None)
        for key in ("items", "prefixItems", "anyOf", "additionalProperties"):
            if key in node:
                node[key] = simplify(node[key], inside)
        if "properties" in node:
            node["properties"] = {key: simplify(value, inside) for key, value in node["properties"].items()}
            node["additionalProperties"] = False
        if "enum" in node and all(isinstance(choice, str) for choice in node["enum"]):
            node["type"] = "string"
        return {
            key: value
            for key, value in node.items()
            if value is not None and (key, value) != ("required", [])
        }

    return dict(simplify(root, ()))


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
