"""How a value's old and new forms match. Each match is stated once, and works in both directions."""

import contextlib
import json
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from attrs import evolve, frozen

from toolkit._base.errors import clipped
from toolkit._minecraft.snbt import Byte
from toolkit.gamedata import versions
from toolkit.worlds._errors import MISSHAPEN

Nbt = dict[str, Any]

_WORDS = ("text", "translate", "fallback", "keybind", "color", "font", "insertion")
_STYLES = ("bold", "italic", "underlined", "strikethrough", "obfuscated")
_CLICKS = {  # where each keeps what was its `value`
    "run_command": "command",
    "suggest_command": "command",
    "open_url": "url",
    "change_page": "page",
    "copy_to_clipboard": "value",
}
_DEEPEST = 16


@frozen
class Conversion:
    """From one data version to another. `losses` counts what does not arrive."""

    saved: int
    wanted: int
    losses: Counter[str]
    is_up: bool = True  # whether the change at hand is to be made, or taken back

    def at(self, version: int) -> "Conversion":
        return evolve(self, is_up=self.wanted >= version)

    def lose(self, key: str) -> None:
        self.losses[
            f"{clipped(key.removeprefix('minecraft:'), 40)} cannot be converted, and is left out"
        ] += 1


# It never alters its argument. It gives None for a value that means nothing, and raises for one that is lost.
Form = Callable[[Any, Conversion], Any]


def same(value: Any, _: Conversion) -> Any:
    return value


class Key(NamedTuple):
    """Its path in the old form and in the new, with `/` between the levels."""

    old: str
    new: str
    form: Form = same


def within(path: str, form: Form) -> Key:
    return Key(path, path, form)


def either(up: Callable[[Any], Any], down: Callable[[Any], Any]) -> Form:
    return lambda value, conversion: up(value) if conversion.is_up else down(value)


def each(form: Form) -> Form:
    def convert(values: Any, conversion: Conversion) -> Any:
        if not isinstance(values, list):
            raise TypeError
        return [form(value, conversion) for value in values] or None

    return convert


def named(names: Mapping[Any, str], kind: type = int) -> Form:
    """What had a number or a code has a name."""
    codes = {name.removeprefix("minecraft:"): code for code, name in names.items()}
    return either(names.__getitem__, lambda name: kind(codes[name.removeprefix("minecraft:")]))


def record(*keys: Key | tuple[str, str]) -> Form:
    """Other keys stay as they are."""

    def convert(value: Any, conversion: Conversion) -> Nbt:
        rest, made = split(value, keys, conversion)
        return _joined(rest, made)

    return convert


def split(value: Nbt, keys: tuple[Key | tuple[str, str], ...], conversion: Conversion) -> tuple[Nbt, Nbt]:
    """What these keys leave of the value, and what they make of the rest."""
    if not isinstance(value, dict):
        raise TypeError
    made: Nbt = {}
    for old, new, form in (Key(*key) for key in keys):
        source, target = (old, new) if conversion.is_up else (new, old)
        found, value = _taken(value, source)
        try:
            converted = None if found is None else form(found, conversion)
        except MISSHAPEN:
            conversion.lose(source.rpartition("/")[2])
            continue
        if converted is not None:
            for level in reversed(target.split("/")):
                converted = {level: converted}
            made = _joined(made, converted)
    return value, made


def _taken(value: Any, path: str) -> tuple[Any, Any]:
    """What is at the path, and the value without it."""
    key, _, deeper = path.partition("/")
    if not isinstance(value, dict) or key not in value:
        return None, value
    found, rest = _taken(value[key], deeper) if deeper else (value[key], None)
    if found is None:
        return None, value
    return found, value | {key: rest} if rest else {name: value[name] for name in value if name != key}


def _joined(one: Nbt, other: Nbt) -> Nbt:
    both = (key for key in one.keys() & other if isinstance(one[key], dict) and isinstance(other[key], dict))
    return one | other | {key: _joined(one[key], other[key]) for key in both}


def text(value: Any, conversion: Conversion) -> Any:
    """Text was JSON in a string, and is NBT from 1.21.5.

    What should be JSON and is not, as in the oldest files, is taken for plain words.
    """
    conversion, part = conversion.at(versions.V1_21_5), value
    if conversion.saved < versions.V1_21_5 and isinstance(value, str):
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(parsed := json.loads(value), str | list | dict):
                if not conversion.is_up:
                    return value
                part = parsed
            elif parsed is None:
                part = ""
    elif conversion.is_up:
        return value
    part = _part(part, conversion, 0)
    return part if conversion.is_up else json.dumps(part, ensure_ascii=False)


def _part(part: Any, conversion: Conversion, depth: int) -> Any:
    if isinstance(part, list):
        part = {"text": "", "extra": part}
    if not isinstance(part, dict):
        return _whole(part)
    rest, switch = dict(part), Byte if conversion.is_up else bool
    made: Nbt = {key: _whole(rest.pop(key)) for key in _WORDS if isinstance(rest.get(key), str)}
    made |= {key: switch(rest.pop(key) in (True, "true")) for key in _STYLES if key in rest}
    for key in ("extra", "with"):
        if isinstance(rest.get(key), list) and rest[key] and depth < _DEEPEST:
            made[key] = [_part(each, conversion, depth + 1) for each in rest.pop(key)]
    for old, new in (("clickEvent", "click_event"), ("hoverEvent", "hover_event")):
        source, target = (old, new) if conversion.is_up else (new, old)
        with contextlib.suppress(*MISSHAPEN):
            made[target] = _event(rest[source], conversion, depth)
            del rest[source]
    if any(value for key, value in rest.items() if key != "type"):
        conversion.lose("A special part of a text")
    if not made.keys() & {"text", "translate", "keybind"}:
        made["text"] = ""
    return made["text"] if made.keys() == {"text"} else made


def _event(event: Nbt, conversion: Conversion, depth: int) -> Nbt:
    action, is_up = event["action"], conversion.is_up
    if action == "show_text" and depth < _DEEPEST:
        shown = _part(event["contents" if "contents" in event else "value"], conversion, depth + 1)
        return {"action": action, "value" if is_up else "contents": shown}
    key = _CLICKS[action]
    value = _whole(event["value" if is_up else key])
    if key == "url" and not value.startswith(("http://", "https://")):  # the game would refuse the whole text
        raise ValueError
    return {"action": action, key if is_up else "value": int(value[:9]) if is_up and key == "page" else value}


def _whole(words: object) -> str:
    return str(words).encode(errors="replace").decode()  # JSON can spell half a character
