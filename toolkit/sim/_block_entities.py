"""The data that some blocks hold, with the types that the game gives it."""

from __future__ import annotations

import copy
import functools
import re
from typing import Any

from toolkit._minecraft.snbt import Byte

from ._entities import namespaced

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
_SLOTS = {
    **dict.fromkeys(("barrel", "chest", "shulker_box", "trapped_chest"), 27),
    **dict.fromkeys(("crafter", "dispenser", "dropper"), 9),
    **dict.fromkeys(("blast_furnace", "furnace", "shelf", "smoker"), 3),
    "brewing_stand": 5,
    "campfire": 4,
    "chiseled_bookshelf": 6,
    "hopper": 5,
}


@functools.lru_cache(maxsize=4096)
def kind_of(block: str) -> str | None:
    """The id of the block entity that this block has, if it has one."""
    found = _KINDS.fullmatch(block.partition("[")[0].removeprefix("minecraft:"))
    return f"minecraft:{found.lastgroup or found[0]}" if found else None


def loaded(kind: str, given: dict[str, Any]) -> dict[str, Any]:
    """What a block entity holds once it has read `given`. As in the game, what does not fit is dropped."""
    data = {key: copy.deepcopy(value) for key, value in given.items() if key not in ("x", "y", "z")}
    name = kind.removeprefix("minecraft:")
    if name in _SLOTS:
        items = data.pop("Items", None)
        if "LootTable" not in data:
            data["Items"] = _items(items, _SLOTS[name])
    elif name.endswith("sign"):
        data |= {side: _side(data.get(side)) for side in ("front_text", "back_text")}
        data["is_waxed"] = Byte(bool(data.get("is_waxed")))
    return data | {"id": kind}


def _items(given: Any, slots: int) -> list[dict[str, Any]]:
    stacks = {}
    for item in given if isinstance(given, list) else ():
        match {"Slot": 0, "count": 1} | item if isinstance(item, dict) else None:
            case {"Slot": int(slot), "id": str(name), "count": int(count)} if 0 <= slot < slots and count > 0:
                stacks[slot] = item | {"Slot": Byte(slot), "id": namespaced(name), "count": int(count)}
    return [stacks[slot] for slot in sorted(stacks)]


def _side(given: Any) -> dict[str, Any]:
    side: dict[str, Any] = {"has_glowing_text": Byte(0), "color": "black", "messages": [""] * 4}
    match given:
        case {"messages": [_, _, _, _]}:
            return side | dict(given)
    return side
