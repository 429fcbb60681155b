"""From a handler's annotations to what msgspec checks, and to a JSON schema."""

import copy
import functools
import inspect
import operator
import types
import typing
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal

import attrs
import msgspec

from toolkit._base.values import Json
from toolkit._interfaces.operation import Param

_LIMITS = ("description", "ge", "le", "min_length", "max_length", "pattern")
_UNIONS = (typing.Union, types.UnionType)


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
