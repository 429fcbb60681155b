"""The data that some blocks hold, with the game's types, compared and merged as it does: 1b is not 1."""

import copy
import functools
import json
import re
from collections.abc import Callable
from typing import Any

from toolkit._minecraft.snbt import Byte

from ._entities import namespaced

Nbt = dict[str, Any]
Since = Callable[[str], bool]  # whether the game is of that version or a later one

# The group that matches a block's name is its block entity's id.
_KINDS = re.compile(
    r"(?P<trapped_chest>trapped_chest)|(?P<ender_chest>ender_chest)|(?P<chest>.*chest)"
    r"|(?P<hanging_sign>.*_hanging_sign)|(?P<sign>.*_sign)|(?P<shulker_box>.*shulker_box)|(?P<shelf>.*_shelf)"
    r"|(?P<banner>.*_banner)|(?P<bed>.*_bed)|(?P<skull>(?!piston).*_(?:skull|head))|(?P<campfire>.*campfire)"
    r"|(?P<command_block>.*command_block)|(?P<mob_spawner>spawner)|(?P<beehive>bee_nest|beehive)"
    r"|(?P<brushable_block>suspicious_.*)|barrel|beacon|bell|blast_furnace|brewing_stand|chiseled_bookshelf"
    r"|comparator|conduit|crafter|daylight_detector|decorated_pot|dispenser|dropper|enchanting_table|furnace"
    r"|hopper|jigsaw|jukebox|lectern|smoker|structure_block|trial_spawner|vault"
)
_NAMELESS = re.compile("shelf|campfire|lectern|jukebox|decorated_pot|brushable_block|sign")
_SLOTS = {
    **dict.fromkeys(("barrel", "chest", "shulker_box", "trapped_chest"), 27),
    **dict.fromkeys(("crafter", "dispenser", "dropper"), 9),
    **dict.fromkeys(("blast_furnace", "furnace", "shelf", "smoker"), 3),
    "brewing_stand": 5,
    "campfire": 4,
    "chiseled_bookshelf": 6,
    "hopper": 5,
}


def same(one: Any, other: Any) -> bool:
    if type(one) is not type(other):
        return False
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if type(one) is list:
        return len(one) == len(other) and all(map(same, one, other))
    return bool(one == other)


def matches(value: Any, pattern: Any) -> bool:
    """What the pattern leaves out may be anything, but an empty list matches only an empty list."""
    if isinstance(pattern, dict):
        return isinstance(value, dict) and all(matches(value.get(key), pattern[key]) for key in pattern)
    if type(pattern) is list and type(value) is list and pattern:
        found = (any(matches(item, wanted) for item in value) for wanted in pattern)
        return len(value) >= len(pattern) and all(found)
    return same(value, pattern)


def merge(target: Nbt, changes: Nbt) -> bool:
    """Whether `target` changed. Compounds are merged, and a list is replaced whole."""
    changed = False
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(target.get(key), dict):
            changed |= merge(target[key], value)
        elif not same(target.get(key), value):
            target[key], changed = copy.deepcopy(value), True
    return changed


def has_mixed_list(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(has_mixed_list, value.values()))
    return type(value) is list and (len(set(map(type, value))) > 1 or any(map(has_mixed_list, value)))


@functools.lru_cache(maxsize=4096)
def kind_of(block: str) -> str | None:
    """The id of the block entity that this block has, if it has one."""
    found = _KINDS.fullmatch(block.partition("[")[0].removeprefix("minecraft:"))
    return f"minecraft:{found.lastgroup or found[0]}" if found else None


def slots_of(data: Nbt | None) -> int:
    return _SLOTS.get((data or {}).get("id", "").removeprefix("minecraft:"), 0)


def items_of(data: Nbt | None) -> list[Nbt]:
    return list(data.get("Items", ())) if data and slots_of(data) else []


def amount(count: int, since: Since) -> Nbt:
    return {"count": int(count)} if since("1.20.5") else {"Count": Byte(count)}


def loaded(kind: str, given: Nbt, since: Since) -> Nbt:
    """What a block entity holds once it has read `given`. As in the game, what does not fit is dropped."""
    data = _without_place(given) | {"id": kind}
    if not since("1.20.5"):
        data.pop("components", None)
    if _NAMELESS.search(kind):
        data.pop("CustomName", None)
    if slots := slots_of(data):
        items = data.pop("Items", None)
        if "LootTable" not in data:
            data["Items"] = _items(items, slots, since)
    elif kind.endswith("sign"):
        data = {key: value for key, value in data.items() if not re.fullmatch("Text.|Color|GlowingText", key)}
        data |= {side: _side(data.get(side), since) for side in ("front_text", "back_text")}
        data["is_waxed"] = Byte(bool(data.get("is_waxed")))
    return data


def upgraded(saved: Nbt, since: Since) -> Nbt:
    """A block entity from an older chunk. Of all that the game brings up to date, only counts are."""
    data = _without_place(saved)
    for stack in items_of(data):
        if "Count" in stack:
            stack |= amount(stack.pop("Count"), since)
    return data


def _without_place(data: Nbt) -> Nbt:
    return {key: copy.deepcopy(data[key]) for key in data if key not in ("x", "y", "z", "keepPacked")}


def _items(given: Any, slots: int, since: Since) -> list[Nbt]:
    """The keys of another version are ignored: a stack is then one item, or before 1.20.5 none."""
    count_key, count, extra = ("count", 1, "components") if since("1.20.5") else ("Count", 0, "tag")
    stacks = {}
    for item in given if isinstance(given, list) else ():
        if not isinstance(item, dict) or item.get("id") in ("air", "minecraft:air"):
            continue
        match item.get("Slot", 0), item.get("id"), item.get(count_key, count):
            case int(slot), str(name), int(number) if 0 <= slot < slots and 0 < number < 128:
                stack = {"Slot": Byte(slot), "id": namespaced(name)} | amount(number, since)
                stacks[slot] = stack | ({extra: item[extra]} if item.get(extra) else {})
    return [stacks[slot] for slot in sorted(stacks)]


def _side(given: Any, since: Since) -> Nbt:
    """Before 1.21.5 each line is JSON in a string, and one line that is not loses them all."""
    blank = "" if since("1.21.5") else '""' if since("1.20.3") else '{"text":""}'
    side: Nbt = {"has_glowing_text": Byte(0), "color": "black", "messages": [blank] * 4}
    match given:
        case {"messages": [_, _, _, _] as lines} if since("1.21.5") or all(map(_is_json, lines)):
            return side | dict(given)
    return side


def _is_json(line: Any) -> bool:
    try:
        return isinstance(json.loads(line), str | dict | list)
    except (TypeError, ValueError):
        return False
