"""Block states in commands, and what in a block matters to a player, as against what the game changes."""

import contextlib
import functools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from toolkit._base.errors import ToolkitError, clipped
from toolkit._base.values import Json
from toolkit._minecraft import snbt
from toolkit.gamedata import BlockState, Position
from toolkit.gamedata._items import SINGLE_ITEMS as SINGLE_ITEMS
from toolkit.gamedata._items import count_of as count_of
from toolkit.gamedata._items import is_a_mods as is_a_mods
from toolkit.gamedata._items import is_item as is_item
from toolkit.gamedata._items import is_stack
from toolkit.gamedata._items import stacks_in as stacks_in

LONGEST_COMMAND = 30_000  # in bytes, where the link sets no limit

_PLAIN = re.compile(r"[a-z0-9_.-]+:[a-z0-9_./-]+(\[[a-z0-9_=,]{1,500}\])?")
# These follow from a block's neighbours, from time or from everyday use, such as opening a door.
_UNSTEADY = frozenset(
    """age attached berries distance down east enabled honey_level in_wall instrument level lit locked
    moisture north occupied open power powered shape signal_fire snowy south stage triggered up west
    """.split()  # noqa: SIM905
)
_GROWS_FROM = {"minecraft:grass_block": "minecraft:dirt", "minecraft:mycelium": "minecraft:dirt"}
OF_THE_PLACE = frozenset({"id", "x", "y", "z", "keepPacked"})
_ID = re.compile(r"[a-z0-9_.-]+:(?!(air|empty)$)[a-z0-9_./-]+")


def is_plain(state: str) -> bool:
    """Text from a file must never become more of a command."""
    return bool(_PLAIN.fullmatch(state))


def checked_state(state: str) -> str:
    if not is_plain(state):
        raise ToolkitError("bad_request", f"{clipped(state, 80)!r} is not a block state.")
    return state.removeprefix("minecraft:")


def block_tests(dimension: str, blocks: Iterable[tuple[Position, str]], most_bytes: int) -> list[str]:
    """Few commands, which all pass if the game has these blocks."""
    commands: list[str] = []
    for (x, y, z), state in blocks:
        test = f" if block {x} {y} {z} {checked_state(state)}"
        if not commands or len(commands[-1]) + len(test) > most_bytes:
            commands.append(f"execute in {dimension}")
        commands[-1] += test
    return commands


@functools.lru_cache(4096)
def steady(state: str) -> str:
    """The state without the properties that change by themselves."""
    return BlockState.parse(state).without(*_UNSTEADY).text


@functools.lru_cache(4096)
def is_still(state: str, placed: str) -> bool:
    """Whether a block in the world can be the one that was placed, which may leave out properties."""
    block, wanted = BlockState.parse(steady(state)), BlockState.parse(placed).whole
    is_same = _GROWS_FROM.get(block.id, block.id) == _GROWS_FROM.get(wanted.id, wanted.id)
    return is_same and all(wanted.properties.get(key, has) == has for key, has in block.properties.items())


def hides_items(data: Json) -> bool:
    """A mod may keep items in any form, so only a plain `Items`, or no data at all, is surely all."""
    if not is_a_mods(data) or "front_text" in data or "Text1" in data:
        return False
    own = {key: part for key, part in data.items() if key not in OF_THE_PLACE and part not in ({}, [], "")}
    return any(_unread(own)) or bool(own and "Items" not in data and not any(stacks_in(own)))


def without_stacks(data: Json) -> Json:
    """What is left of a block entity that has spilled its items."""
    if hides_items(data):
        return {key: part for key, part in data.items() if key in OF_THE_PLACE}
    spilled = {"Items", "LootTable", "LootTableSeed", *SINGLE_ITEMS}
    if is_a_mods(data):  # the game's own name other items too, such as what a spawner's mob wears
        spilled |= {key for key, part in data.items() if any(stacks_in(part, key))}
    return {key: part for key, part in data.items() if key not in spilled}


def _unread(value: Any, key: str = "") -> Iterator[str]:
    """Each id that is no stack's. In a mod's data it is likely an item or a fluid, in a form of its own."""
    if isinstance(value, dict) and not is_stack(value, key):
        for name, part in value.items():
            yield from _unread(name)
            yield from _unread(part, name)
    elif type(value) is list:
        for part in value:
            yield from _unread(part, key)
    elif isinstance(value, str) and _ID.fullmatch(value):
        yield value


def contents(data: Json | None) -> list[Any]:
    """Equal for two block entities that hold the same items and words, however those are written."""
    if not data:
        return []
    sides = (data.get(side) for side in ("front_text", "back_text"))
    lines = [side.get("messages") for side in sides if isinstance(side, dict)]
    words = "".join(_words([*lines, *(data.get(f"Text{number}") for number in "1234")]))
    stacks = [_stack(each) for part in data.items() for each in stacks_in(part[1], part[0])]
    unread = sorted(_unread(data | {"id": None})) if is_a_mods(data) else []
    others = filter(None, [words, data.get("LootTable"), *unread])
    return [*sorted(stacks, key=lambda stack: str(stack[:3])), *others]


def _stack(item: Json) -> list[Any]:
    name, details = item["id"].removeprefix("minecraft:"), item.get("components") or item.get("tag")
    return snbt.plain([item.get("Slot", 0), name, item.get("count", item.get("Count", 1)), details])  # type: ignore[no-any-return]


def _words(text: Any) -> Iterator[str]:
    if isinstance(text, str) and text[:1] in ('"', "{", "["):  # JSON, as before 1.21.5
        with contextlib.suppress(ValueError, RecursionError):
            text = json.loads(text)
    if isinstance(text, dict):
        text = [text.get("text"), text.get("extra")]
    if isinstance(text, list):
        for part in text:
            yield from _words(part)
    elif isinstance(text, str):
        yield text
