"""The game upgrades old files, but not what a command gives it. This does the common cases."""

import functools
import json
from collections import Counter
from typing import Any

from attrs import frozen

from toolkit._minecraft.block_states import join_state, whole_state
from toolkit.worlds import _nbt as nbt
from toolkit.worlds._states import split_state

Nbt = dict[str, Any]

_V1_14, _V1_17, _V1_20, _V1_20_2, _V1_20_3 = 1952, 2724, 3463, 3578, 3698
_V1_20_5, _V1_21_2, _V1_21_5, _V1_21_9 = 3837, 4080, 4325, 4554

_RENAMED = [  # blocks and items
    (_V1_14, "sign", "oak_sign"),
    (_V1_14, "wall_sign", "oak_wall_sign"),
    (_V1_14, "stone_slab", "smooth_stone_slab"),
    (_V1_17, "grass_path", "dirt_path"),
    (_V1_20_3, "grass", "short_grass"),
    (_V1_20_5, "scute", "turtle_scute"),
    (_V1_21_9, "chain", "iron_chain"),
]
_DROPPED = {  # keys of block entities that took another form
    "Patterns": (_V1_20_5, "A banner's patterns are left out"),
    "SkullOwner": (_V1_20_5, "A head's skin is left out"),
    "Bees": (_V1_20_5, "A hive's bees are left out"),
    "Lock": (_V1_21_2, "A container's lock is left out"),
}
_TEXT_KEYS = ("text", "translate", "fallback", "keybind", "color", "font")
_STYLES = ("bold", "italic", "underlined", "strikethrough", "obfuscated")
_DEEPEST_TEXT = 16


@functools.lru_cache(4096)
def state_for_version(state: str, saved: int, wanted: int) -> str:
    """A block state that was saved by one data version, as another one calls it."""
    if not state.startswith("minecraft:"):
        return state
    name, has = split_state(state)
    name = _renamed(name, saved, wanted)
    if name.endswith("_wall"):
        sides = {"true": "low", "false": "none"}
        has |= {key: sides[has[key]] for key in ("north", "east", "south", "west") if has.get(key) in sides}
    elif name == "cauldron" and wanted >= _V1_17 and (level := has.pop("level", "0")) != "0":
        name, has = "water_cauldron", {"level": level}
    elif name == "jigsaw" and (facing := has.pop("facing", None)):
        has["orientation"] = {"up": "up_north", "down": "down_south"}.get(facing, f"{facing}_up")
    elif name == "creaking_heart" and wanted >= _V1_21_5 and (active := has.pop("active", None)):
        has["creaking_heart_state"] = "awake" if active == "true" else "uprooted"
    name, has = split_state(whole_state(join_state(f"minecraft:{name}", has)))
    if name.endswith(("_head", "_skull")) and wanted < _V1_20_2:
        has.pop("powered", None)
    elif name == "barrier" and wanted < _V1_20_2:
        has.pop("waterlogged", None)
    elif name == "creaking_heart" and wanted < _V1_21_5:
        has.pop("creaking_heart_state", None)
    return join_state(f"minecraft:{name}", has)


def _renamed(name: str, saved: int, wanted: int) -> str:
    for version, old, new in _RENAMED:
        if name == old and saved < version <= wanted:
            return new
        if name == new and wanted < version <= saved:
            return old
    return name


@frozen
class Upgrade:
    """Whatever is not laid out as expected is passed on as it is, for the game to ignore."""

    saved: int
    wanted: int
    losses: Counter[str]

    def passes(self, version: int) -> bool:
        return self.saved < version <= self.wanted

    def block_entity(self, old: Nbt) -> Nbt:
        data = dict(old)
        for key, (version, loss) in _DROPPED.items():
            if self.passes(version) and data.pop(key, None):
                self.losses[loss] += 1
        if "Text1" in data and self.wanted >= _V1_20:
            front = {"messages": [data.pop(f"Text{n}", '""') for n in range(1, 5)]}
            front |= {
                "color": data.pop("Color", "black"),
                "has_glowing_text": data.pop("GlowingText", nbt.Byte(0)),
            }
            data.setdefault("front_text", front)
        for key, value in data.items():
            match key, value:
                case "Items", list():
                    data[key] = [self.item(each) for each in value]
                case (("Book" | "RecordItem" | "item"), _):
                    data[key] = self.item(value)
                case (("CustomName" | "LastOutput"), _):
                    data[key] = self.text(value)
                case (("front_text" | "back_text"), {"messages": list(lines)}):
                    unfiltered = {name: each for name, each in value.items() if name != "filtered_messages"}
                    data[key] = unfiltered | {"messages": [self.text(line) for line in lines]}
        return data

    def item(self, old: Any) -> Any:
        if not isinstance(old, dict) or not isinstance(name := old.get("id"), str):
            return old
        item, short = dict(old), name.removeprefix("minecraft:")
        if (new := _renamed(short, self.saved, self.wanted)) != short:
            item["id"] = f"minecraft:{new}"
        if self.wanted >= _V1_20_5 and isinstance(item.get("Count"), int):
            item["count"] = int(item.pop("Count"))
            if item.pop("tag", None) not in (None, {}, {"Damage": 0}):
                self.losses["An item's name, enchantments, wear or contents are left out"] += 1
        if self.passes(_V1_21_5) and isinstance(item.get("components"), dict):
            item["components"] = {key: self.component(key, each) for key, each in item["components"].items()}
        return item

    def component(self, key: str, value: Any) -> Any:
        match key.removeprefix("minecraft:"), value:
            case (("custom_name" | "item_name"), _):
                return self.text(value)
            case "lore", list():
                return [self.text(line) for line in value]
            case (("enchantments" | "stored_enchantments"), {"levels": levels}):
                return levels
            case (("damage" | "repair_cost" | "potion_contents"), _):
                return value
        self.losses["An item has data in an older form, which the server may drop"] += 1
        return value

    def text(self, value: Any) -> Any:
        """Text was JSON in a string, and is NBT from 1.21.5."""
        if not (self.passes(_V1_21_5) and isinstance(value, str)):
            return value
        try:
            parsed = json.loads(value)
        except (ValueError, RecursionError):
            return value
        return self._from_json(parsed, 0) if isinstance(parsed, str | list | dict) else value

    def _from_json(self, part: Any, depth: int) -> Any:
        if isinstance(part, list):
            part = {"text": "", "extra": part}
        if not isinstance(part, dict):
            return str(part).encode(errors="replace").decode()  # JSON can spell half a character
        text = {
            key: self._from_json(part[key], depth) for key in _TEXT_KEYS if isinstance(part.get(key), str)
        }
        text |= {key: nbt.Byte(part[key] in (True, "true")) for key in _STYLES if key in part}
        for key in ("extra", "with"):
            if isinstance(part.get(key), list) and part[key] and depth < _DEEPEST_TEXT:
                text[key] = [self._from_json(each, depth + 1) for each in part[key]]
        if any(part[key] for key in part.keys() - text.keys() - {"type"}):
            self.losses["A text's click event or other special part is left out"] += 1
        if not text.keys() & {"text", "translate", "keybind"}:
            text["text"] = ""
        return text["text"] if text.keys() == {"text"} else text
