"""Arguments as a model sends them, made into what it meant. The schema says what that is, at any depth."""

import contextlib
import itertools
import re
from collections.abc import Collection
from typing import Any

import msgspec

from toolkit._base.values import Json

_NOTHING = frozenset({"", "null", "none", "undefined"})
_SCALARS: dict[str, type] = {"integer": int, "number": float, "boolean": bool}
_NUMBER_GAP = re.compile(r"\s*,\s*|\s+")


def is_blank(value: object, schema: Json, blanks: Collection[str]) -> bool:
    """Whether it stands for no value. Where any text would do, only those in `blanks` do."""
    if not isinstance(value, str):
        return value is None
    if "enum" in schema:
        return value.strip().lower() in _NOTHING and _choice(value, schema["enum"]) not in schema["enum"]
    if schema.get("type", "string") == "string":
        return value in blanks
    return value.strip().lower() in _NOTHING


def tidied(value: Any, schema: Json, blanks: Collection[str]) -> Any:
    """What has no one clear meaning is left as it is, for validation to refuse.

    A second pass changes nothing, so an ask that stores the result runs just what it showed.
    """
    kind = schema.get("type")
    if "enum" in schema:
        return _choice(value, schema["enum"])
    if kind == "string":
        return str(value) if type(value) is int and value.bit_length() <= 64 else value
    if kind == "array":
        rules = schema.get("prefixItems") or [schema.get("items") or {}]  # a tuple has one for each place
        if isinstance(value := _listed(value, rules[0]), list | tuple):
            return [tidied(item, rule, blanks) for item, rule in zip(value, itertools.cycle(rules))]
    elif kind == "object":
        if isinstance(value := _decoded(value, dict), dict):
            return _fields(value, schema, blanks)
    elif kind in _SCALARS and not (kind == "number" and isinstance(value, int)):
        with contextlib.suppress(ValueError, OverflowError):
            given = value.strip() if isinstance(value, str) else value
            return msgspec.convert(given, _SCALARS[kind], strict=False)
    return value


def _fields(given: Json, schema: Json, blanks: Collection[str]) -> Json:
    known, others = schema.get("properties", {}), schema.get("additionalProperties") or {}
    optional = known.keys() - schema.get("required", ())
    return {
        key: tidied(value, known.get(key, others), blanks)
        for key, value in given.items()
        if not (key in optional and is_blank(value, known[key], blanks))
    }


def _choice(value: object, choices: list[object]) -> object:
    if not isinstance(value, str) or value in choices:
        return value
    alike = [choice for choice in choices if str(choice).lower() == value.strip().lower()]
    return alike[0] if len(alike) == 1 else value


def _listed(value: object, items: Json) -> object:
    """From JSON, from `1, 2, 3`, or from the one record that it was to hold."""
    value, kind = _decoded(value, list), items.get("type")
    if kind == "object" and isinstance(record := _decoded(value, dict), dict):
        return [record]
    if kind in ("integer", "number") and isinstance(value, str):
        with contextlib.suppress(ValueError):
            return msgspec.convert(_NUMBER_GAP.split(value.strip("[]() ")), list[int | float], strict=False)
    return value


def _decoded(value: object, kind: type) -> object:
    if isinstance(value, str):
        with contextlib.suppress(ValueError, RecursionError):
            return msgspec.json.decode(value, type=kind)
    return value
