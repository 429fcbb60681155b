"""An operation's parameters: one set of annotations gives their schema and their validation."""

import functools
import inspect
import math
import operator
import re
import types
import typing
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import attrs
import msgspec

from toolkit._errors import ToolkitError, did_you_mean
from toolkit._json import Json
from toolkit._minecraft.text import check_line
from toolkit._operation import Handler, Param
from toolkit._printable import clipped

MAX_DEPTH = 64
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_BLANK_COMMAND = re.compile(r"[\x00-\x20/]*")
_LIMITS = ("description", "ge", "le", "min_length", "max_length", "pattern")


class Signature:
    """Raises TypeError for a function that cannot be an operation.

    `lenient` is for mc-bridge's clients, which send null or "" for what they do not use, and numbers as text.
    """

    def __init__(self, name: str, handler: Handler, aliases: Mapping[str, str], *, lenient: bool) -> None:
        if not inspect.iscoroutinefunction(handler):
            raise TypeError("it must be an `async def`")
        parameters = list(inspect.signature(handler).parameters.values())
        hints = typing.get_type_hints(handler, include_extras=True)
        if not parameters or (
            parameters[0].name != "call" and "Call" not in str(hints.get(parameters[0].name))
        ):
            raise TypeError("its first parameter must be `call: Call`")
        self._name, self._aliases, self._lenient = name, aliases, lenient
        self._marks: dict[str, list[Param]] = {}
        fields: list[Any] = []
        for parameter in parameters[1:]:
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"its parameter {parameter} must be an ordinary named one")
            if parameter.name not in hints:
                raise TypeError(f"its parameter {parameter.name} has no type annotation")
            kind = _translated(hints[parameter.name], self._marks.setdefault(parameter.name, []))
            has_default = parameter.default is not parameter.empty
            fields.append(
                (parameter.name, kind, parameter.default) if has_default else (parameter.name, kind)
            )
        self._struct = msgspec.defstruct("Parameters", fields, kw_only=True)
        self._optional = {field[0] for field in fields if len(field) == 3}
        self.commands = [key for key, marks in self._marks.items() if any(mark.command for mark in marks)]
        self.owner_only = [
            key for key, marks in self._marks.items() if any(mark.owner_only for mark in marks)
        ]
        self.schema = _schema(self._struct)
        for key in self.commands:
            described = self.schema["properties"][key]
            if described.get("items", described).get("type") != "string":
                raise TypeError(f"its parameter {key} holds commands, so it must be str or list[str]")

    def clean(self, params: Mapping[str, object]) -> Json:
        """The parameters under their own names, less those that are not in use."""
        cleaned: Json = {}
        for given, value in params.items():
            name = self._aliases.get(given, given)
            is_blank = value is None or (self._lenient and value == "")
            if is_blank and (self._lenient or name in self._optional):
                continue
            if name not in self._marks:
                takes = f" It takes: {', '.join(self._marks)}." if self._marks else " It takes none."
                hint = did_you_mean(str(name), self._marks) or takes
                raise self._wrong(f"there is no parameter {clipped(str(name))!r}.{hint}")
            cleaned.setdefault(name, value)
        return cleaned

    def bind(self, cleaned: Json) -> Json:
        """The handler's keyword arguments, defaults included."""
        if not self._marks:
            return {}
        for name, value in cleaned.items():
            self._check(name, value, self.schema["properties"][name], MAX_DEPTH)
        try:
            arguments = msgspec.structs.asdict(
                msgspec.convert(cleaned, self._struct, strict=not self._lenient)
            )
        except (msgspec.ValidationError, OverflowError) as error:
            raise self._wrong(self._explained(str(error))) from None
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
            if not value.isascii() and _LONE_SURROGATE.search(value):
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
        if choices := self.schema["properties"].get(path, {}).get("enum"):
            return f"{path} must be one of: {', '.join(map(str, choices))}."
        return f"{path or 'a parameter'} is wrong: {clipped(problem[0].lower() + problem[1:], 200)}.".replace(
            "`", ""
        )

    def _wrong(self, problem: str) -> ToolkitError:
        return ToolkitError("bad_request", f"{self._name}: {problem}")


def _translated(kind: Any, marks: list[Param]) -> Any:
    """The same annotation with each `Param` as msgspec's `Meta`."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is Annotated:
        inner = _translated(arguments[0], marks)
        for mark in arguments[1:]:
            marks += [mark] if isinstance(mark, Param) else []
            inner = _limited(inner, mark)
        return inner
    if origin in (typing.Union, types.UnionType):
        return functools.reduce(operator.or_, (_translated(option, marks) for option in arguments))
    if origin in (list, dict, tuple):
        return origin[tuple(_translated(argument, marks) for argument in arguments)]
    return _translated_class(kind) if isinstance(kind, type) and attrs.has(kind) else kind


def _limited(kind: Any, mark: object) -> Any:
    if not isinstance(mark, Param):
        return Annotated[kind, mark]
    options = typing.get_args(kind) if typing.get_origin(kind) in (typing.Union, types.UnionType) else [kind]
    meta = msgspec.Meta(**{name: getattr(mark, name) for name in _LIMITS})
    # msgspec puts no limit on a union, so each member gets it.
    limited = (option if option is types.NoneType else Annotated[option, meta] for option in options)
    return functools.reduce(operator.or_, limited)


def _translated_class(kind: type) -> type:
    """msgspec reads an attrs class's annotations itself, and would pass over a `Param` there in silence."""
    for name, hint in typing.get_type_hints(kind, include_extras=True).items():
        if "Param(" in repr(hint):
            marks: list[Param] = []
            kind.__annotations__[name] = _translated(hint, marks)
            if any(mark.command or mark.owner_only for mark in marks):
                kind.__annotations__[name] = hint
                raise TypeError(
                    f"{kind.__name__}.{name}: only a parameter itself can be command or owner_only"
                )
    return kind


def _schema(struct: type) -> Json:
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
