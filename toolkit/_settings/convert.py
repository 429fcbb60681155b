"""The one strict converter for settings. cattrs alone would read "false" as True and 1.9 as 1."""

import enum
import math
import types
import typing
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

import attrs
import cattrs

from toolkit._base.errors import SetupError, did_you_mean
from toolkit._base.files import typed_path
from toolkit._settings.home import normal_key

T = TypeVar("T")


class _WrongValueError(Exception):
    """Never quotes the value, which may be a secret."""

    def __init__(self, problem: str, *path: str) -> None:
        self.problem = problem
        self.path = path


def structure(data: object, kind: type[T], *, source: str, at: str = "", folder: Path | None = None) -> T:
    """Build `kind` from what a settings file holds. Relative paths start from `folder`."""
    try:
        return _converter(folder or Path.cwd()).structure(data, kind)
    except _WrongValueError as error:
        where = ".".join(filter(None, (at, *error.path))) or "the file"
        raise SetupError(f"{source}: {where} {error.problem}") from None


def _converter(folder: Path) -> cattrs.BaseConverter:
    converter = cattrs.BaseConverter(detailed_validation=False)

    def within(key: str, value: object, kind: Any) -> Any:
        try:
            return converter.structure(value, kind)
        except _WrongValueError as error:
            raise _WrongValueError(error.problem, key, *error.path) from None
        except cattrs.StructureHandlerNotFoundError:
            raise _WrongValueError(f"has the type {kind}, which a settings file cannot hold.", key) from None

    def record(value: object, kind: Any) -> Any:
        hints = typing.get_type_hints(kind)
        fields = {normal_key(field.name): field for field in attrs.fields(kind) if field.init}
        given: dict[str, Any] = {}
        for key, item in _table(value).items():
            if not (field := fields.get(normal_key(key))):
                hint = did_you_mean(key, fields) or f" The settings here are: {', '.join(fields)}."
                raise _WrongValueError(f"is not a setting.{hint}", key)
            if field.alias in given:
                raise _WrongValueError("is given twice.", key)
            given[field.alias] = within(key, item, hints.get(field.name, Any))
        for field in fields.values():
            if field.default is attrs.NOTHING and field.alias not in given:
                raise _WrongValueError("is missing.", field.name)
        try:
            return kind(**given)
        except (ValueError, TypeError) as error:
            raise _WrongValueError(f"is wrong: {str(error.args[0]).rstrip('.')}.") from None

    def sequence(value: object, kind: Any) -> Any:
        item_kind = typing.get_args(kind)[0]
        if isinstance(value, str):
            value = [word for word in map(str.strip, value.split(",")) if word]
        if not isinstance(value, list | tuple):
            raise _WrongValueError("must be a list.")
        return typing.get_origin(kind)(within(str(n), item, item_kind) for n, item in enumerate(value))

    def mapping(value: object, kind: Any) -> Any:
        return {key: within(key, item, typing.get_args(kind)[1]) for key, item in _table(value).items()}

    def optional(value: object, kind: Any) -> Any:
        if value is None and types.NoneType in typing.get_args(kind):
            return None
        *others, last = (option for option in typing.get_args(kind) if option is not types.NoneType)
        exact = [option for option in others if type(value) is option]
        return converter.structure(value, exact[0] if exact else last)

    def path(value: object, _: Any) -> Path:
        text = _text(value, str).strip()
        if any(character < " " for character in text):
            raise _WrongValueError("holds a control character. Put a Windows path in single quotes.")
        return folder / typed_path(text)

    def generic(*origins: object) -> Callable[[Any], bool]:
        return lambda kind: typing.get_origin(kind) in origins

    hooks: list[tuple[Any, Any]] = [
        (attrs.has, record),
        (generic(list, tuple, frozenset, set), sequence),
        (generic(dict, Mapping), mapping),
        (generic(typing.Union, types.UnionType), optional),
        (generic(Literal), _choice),
    ]
    for applies, hook in hooks:
        converter.register_structure_hook_func(applies, hook)
    for kind, hook in ((str, _text), (int, _number), (float, _number), (bool, _switch), (Path, path)):
        converter.register_structure_hook(kind, hook)
    for choices in (enum.Enum, enum.IntEnum, enum.StrEnum):
        converter.register_structure_hook(choices, _choice)
    return converter


def _table(value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise _WrongValueError("must be a table of settings.")
    return value


def _text(value: object, _: Any) -> str:
    if not isinstance(value, str | Path):
        raise _WrongValueError("must be text in quotes.")
    return str(value)


def _number(value: object, kind: Any) -> Any:
    """Also from text, since that is all a variable can hold."""
    try:
        number = kind(value)
        if not isinstance(value, bool) and math.isfinite(number) and number == float(value):  # type: ignore[arg-type]
            return number
    except (ValueError, TypeError, OverflowError):
        pass
    raise _WrongValueError("must be a whole number." if kind is int else "must be a number.")


def _switch(value: object, _: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "false"):
        raise _WrongValueError("must be true or false.")
    return word == "true"


def _choice(value: object, kind: Any) -> Any:
    choices = {str(choice).lower(): choice for choice in typing.get_args(kind)} or {
        (member.value if isinstance(member.value, str) else member.name).lower(): member for member in kind
    }
    word = str(value).strip().lower()
    if word not in choices:
        raise _WrongValueError(f"must be one of: {', '.join(choices)}.")
    return choices[word]
