"""Block states as a model writes them: checking them, turning them and filling in what is left out."""

import functools
import re
from collections.abc import Mapping

from toolkit import ToolkitError
from toolkit._base.errors import did_you_mean
from toolkit._base.printable import clipped
from toolkit.worlds import block_type, block_types, split_state

SIDES = {"north": (0, -1), "east": (1, 0), "south": (0, 1), "west": (-1, 0)}  # clockwise, with x and z
TABLE_VERSIONS = range(4786, 4800)  # those of 26.1, whose blocks `block_types` lists
_GAINS_PROPERTIES = 5119  # from 26.4, listed blocks have some that are not listed

_STATE = re.compile(r"([a-z0-9_.-]+:)?[a-z0-9_./-]+(\[(\w+=\w+,?)*\])?", re.A)
_RENAMED = frozenset({"grass", "grass_path", "chain"})  # which an older game still has
_POINTS = frozenset({"facing", "axis", "rotation", "hinge", "orientation"})
_RAILS = {
    frozenset(shape.split("_")): shape
    for shape in ["north_south", "east_west", "north_east", "north_west", "south_east", "south_west"]
}
_HANDS = {"left": "right", "right": "left"}


def joined(name: str, properties: Mapping[str, str]) -> str:
    listed = ",".join(f"{key}={value}" for key, value in sorted(properties.items()))
    return (name if ":" in name else f"minecraft:{name}") + (f"[{listed}]" if listed else "")


def choices_of(name: str) -> Mapping[str, tuple[str, ...]] | None:
    """Each property's values, the default first. None for a block of no family that we know."""
    known = block_type(joined(name, {}))
    return known.properties if known else None


def is_listed(name: str) -> bool:
    """Any other block may be missing from the server, or unlike its family."""
    return f"minecraft:{name}" in block_types()


def parsed(text: str, version: int) -> str:
    """A state with its namespace. It may still leave out properties that its neighbours decide."""
    tidy = re.sub(r"\s*([][,=])\s*", r"\1", text.strip().lower()).replace('"', "").replace(" ", "_")
    if not _STATE.fullmatch(tidy):
        hint = " A block takes no data here, but a sign takes `text`." if "{" in text else ""
        raise ToolkitError(
            "bad_request", f"{clipped(text, 80)!r} is not a block such as oak_stairs[facing=east].{hint}"
        )
    name, given = split_state(tidy)
    choices = choices_of(name) or {}
    may_exist = ":" in name or version >= TABLE_VERSIONS.stop
    if not (is_listed(name) or may_exist or (name in _RENAMED and version < TABLE_VERSIONS.start)):
        raise unknown_block(name)
    for key, value in given.items() if is_listed(name) else ():
        if key not in choices:
            if version >= _GAINS_PROPERTIES and not did_you_mean(key, choices):
                continue
            known = f" It has {', '.join(choices)}." if choices else " It has none."
            raise ToolkitError(
                "bad_request", f"{name} has no property {key!r}.{did_you_mean(key, choices)}{known}"
            )
        if value not in choices[key]:
            listed = f"{did_you_mean(value, choices[key])} It takes {', '.join(choices[key])}."
            raise ToolkitError("bad_request", f"{key} of {name} cannot be {value!r}.{listed}")
    usual = {
        key: values[0]
        for key, values in choices.items()
        if key in _POINTS or (key == "shape" and "rail" in name)
    }
    return joined(
        name, usual | ({"persistent": "true"} if "persistent" in choices else {}) | given
    )  # or leaves decay


def unknown_block(name: str) -> ToolkitError:
    others = (each.removeprefix("minecraft:") for each in block_types())
    hint = did_you_mean(name, (each for each in others if each != name))
    return ToolkitError("bad_request", f"This server has no block {clipped(name, 80)!r}.{hint}")


@functools.lru_cache(4096)
def brief(state: str) -> str:
    """Without its defaults, among which may be a property that an older game lacks."""
    name, given = split_state(state)
    choices = (is_listed(name) and choices_of(name)) or {}
    return joined(name, {key: value for key, value in given.items() if (value,) != choices.get(key, ())[:1]})


def is_sure(state: str, version: int) -> bool:
    """Whether that version of the game is known to take it."""
    name, given = split_state(state)
    choices = choices_of(name) or {}
    fits = is_listed(name) and all(value in choices.get(key, ()) for key, value in given.items())
    return fits and version >= TABLE_VERSIONS.start


def turned_side(side: str, turns: int) -> str:
    names = list(SIDES)
    return names[(names.index(side) + turns) % 4]


@functools.lru_cache(4096)
def turned(state: str, turns: int) -> str:
    """By quarters, clockwise as seen from above."""
    words = {side: turned_side(side, turns) for side in SIDES} | ({"x": "z", "z": "x"} if turns % 2 else {})
    return _reworded(state, words, 1, 4 * turns)


@functools.lru_cache(4096)
def mirrored(state: str, axis: str) -> str:
    one, other = ("east", "west") if axis == "x" else ("north", "south")
    return _reworded(state, {one: other, other: one} | _HANDS, -1, 0 if axis == "x" else 8)


def _reworded(state: str, words: Mapping[str, str], sign: int, sixteenths: int) -> str:
    name, given = split_state(state)
    properties = {}
    for key, value in given.items():
        parts = [words.get(part, part) for part in value.split("_")]
        if key == "rotation" and value.isdigit():
            parts = [str((sign * int(value) + sixteenths) % 16)]
        is_rail = key == "shape" and frozenset(parts) in _RAILS
        properties[words.get(key, key) if key in SIDES else key] = (
            _RAILS[frozenset(parts)] if is_rail else "_".join(parts)
        )
    return joined(name, properties)
