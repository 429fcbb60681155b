"""Blocks and items before 1.13: their numbers and names, and what they held, in the forms of 1.14."""

import functools
import json
import re
from collections import Counter
from importlib import resources
from typing import Any, NamedTuple

from toolkit._minecraft.places import namespaced
from toolkit.gamedata import BlockState
from toolkit.worlds import nbt

from .model import Nbt

_WOOL, _ANVIL, _MAP = 35, 145, 358
_HEADS = (
    "skeleton_skull",
    "wither_skeleton_skull",
    "zombie_head",
    "player_head",
    "creeper_head",
    "dragon_head",
)
_ENCHANTMENTS = {
    first + step: f"minecraft:{name}"
    for first, names in {
        0: "protection fire_protection feather_falling blast_protection projectile_protection respiration "
        "aqua_affinity thorns depth_strider frost_walker binding_curse",
        16: "sharpness smite bane_of_arthropods knockback fire_aspect looting sweeping",
        32: "efficiency silk_touch unbreaking fortune",
        48: "power punch flame infinity",
        61: "luck_of_the_sea lure",
        70: "mending vanishing_curse",
    }.items()
    for step, name in enumerate(names.split())
}
_MOBS = {
    "pig_zombie": "zombie_pigman",
    "lava_slime": "magma_cube",
    "mushroom_cow": "mooshroom",
    "ozelot": "ocelot",
    "entity_horse": "horse",
    "villager_golem": "iron_golem",
    "snow_man": "snow_golem",
    "snowman": "snow_golem",
    "wither_boss": "wither",
    "evocation_illager": "evoker",
    "vindication_illager": "vindicator",
    "illusion_illager": "illusioner",
}
FIRST_ITEM = 256

_ENTRY = re.compile(r"(?:(\d+):)?([a-z0-9_]+)(=?)(.*)")
_CHOICE = re.compile(r"\{(\??)([\d,]+)(?::([^{}]*))?\}")


def block(state: str, old: Nbt, losses: Counter[str]) -> tuple[str, Nbt]:
    """The state with what the data said of it, and the data that is left."""
    given, data = BlockState.parse(state), _held(old, losses)
    name, has = given.name, dict(given.properties)
    if name == "note_block":
        return given.replace(note=str(min(max(int(data.get("note", 0)), 0), 24))).text, {}
    if name == "flower_pot":
        is_empty = data.get("Item") in (None, 0, "", "minecraft:air")
        plant = None if is_empty else _item({"id": data["Item"], "Damage": data.get("Data", 0)}, losses)
        return plant["id"].replace(":", ":potted_") if plant else state, {}
    if name == "red_bed":
        return BlockState(f"{_colour(data.get('color', 14))}_bed", has).text, {}
    if name.endswith("banner"):
        name = name.replace("white", _colour(15 - data.pop("Base", 0)))
    elif name.endswith("skull"):
        kind, _, part = _HEADS[data.pop("SkullType", 0) % len(_HEADS)].rpartition("_")
        rotation = {"rotation": str(data.pop("Rot", 0) % 16)}
        name, has = (f"{kind}_wall_{part}", has) if "wall" in name else (f"{kind}_{part}", rotation)
    elif name.endswith("command_block") and data.get("Command"):
        losses["Commands from before 1.13 are placed as they are, and may not run"] += 1
    elif name == "spawner":
        mob = data.get("SpawnData", {}) | ({"id": data.pop("EntityId")} if "EntityId" in data else {})
        data["SpawnData"] = _mob(mob)
        data["SpawnPotentials"] = [
            {"Weight": each.get("Weight", 1), "Entity": _mob(each.get("Entity") or {"id": each["Type"]})}
            for each in data.get("SpawnPotentials", ())
        ]
    return BlockState(name, has).text, data | {"id": BlockState(name).id}  # which had another name


def _held(old: Nbt, losses: Counter[str]) -> Nbt:
    data = dict(old)
    if "Items" in data:
        data["Items"] = list(filter(None, (_item(each, losses) for each in data["Items"])))
    if "RecordItem" in data:
        data["RecordItem"] = _item(data["RecordItem"], losses) or {}
    if "Patterns" in data:  # which counted colours as dyes did
        data["Patterns"] = [each | {"Color": 15 - each.get("Color", 0) % 16} for each in data["Patterns"]]
    return data


def _item(old: Nbt, losses: Counter[str]) -> Nbt | None:
    given, wear, tag = old.get("id", 0), int(old.get("Damage", 0)), dict(old.get("tag", {}))
    number = by_name().get(given.removeprefix("minecraft:")) if isinstance(given, str) else given
    if not (known := by_number().get(-1 if number is None else number)):
        losses["Items that a mod added are left out"] += 1
        return None
    name = BlockState.parse(known.state(wear << 2 if number == _ANVIL else wear)).name
    if name == "spawn_egg":
        if not (mob := tag.pop("EntityTag", {}).get("id")):
            losses["Spawn eggs from before 1.9 are left out"] += 1
            return None
        name = _mob({"id": mob})["id"].removeprefix("minecraft:") + "_spawn_egg"
    elif name == "potion" and "Potion" not in tag:
        tag["Potion"] = "minecraft:water"
        losses["Potions from before 1.9 become water"] += bool(wear)
    elif number == _MAP or (wear and "{" not in known.template):
        tag["map" if number == _MAP else "Damage"] = wear
    for key, new in (("ench", "Enchantments"), ("StoredEnchantments", "StoredEnchantments")):
        if key in tag:
            listed = tag.pop(key)
            tag[new] = [
                each | {"id": _ENCHANTMENTS[each["id"]]} for each in listed if each["id"] in _ENCHANTMENTS
            ]
            losses["Enchantments that a mod added are left out"] += len(listed) - len(tag[new])
    if "display" in tag:  # its words were not JSON
        tag["display"] = {key: _as_json(key, value) for key, value in tag["display"].items()}
    if "BlockEntityTag" in tag:
        inner = tag["BlockEntityTag"] = _held(tag["BlockEntityTag"], losses)
        base = inner.pop("Base", None)
        inner |= {"Base": 15 - base % 16} if name == "shield" and base is not None else {}
    stack = {"Slot": old["Slot"]} if "Slot" in old else {}
    return (
        stack
        | {"id": BlockState(name).id, "Count": old.get("Count", nbt.Byte(1))}
        | ({"tag": tag} if tag else {})
    )


def _as_json(key: str, value: Any) -> Any:
    if key == "Lore":
        return [_as_json("Name", line) for line in value]
    return json.dumps({"text": value}, ensure_ascii=False) if key == "Name" else value


def _mob(old: Nbt) -> Nbt:
    name = re.sub("(?<=[a-z])(?=[A-Z])", "_", old.get("id", "Pig")).lower().removeprefix("minecraft:")
    return old | {"id": namespaced(_MOBS.get(name, name))}


def _colour(number: int) -> str:
    return BlockState.parse(by_number()[_WOOL].state(number)).name.removesuffix("_wool")


class Numbered(NamedTuple):
    old_name: str
    template: str

    def state(self, data: int) -> str:
        def choose(match: re.Match[str]) -> str:
            is_test, numbers, choices = match[1], match[2], (match[3] or "false|true").split("|")
            if is_test:
                return choices[str(data) in numbers.split(",")]
            index = (data & (mask := int(numbers))) // (mask & -mask)
            return choices[index if index < len(choices) else 0] if match[3] else str(index)

        state = self.template
        while "{" in state:  # the innermost first
            state = _CHOICE.sub(choose, state)
        return f"minecraft:{state}"


@functools.cache
def by_number() -> dict[int, Numbered]:
    lines = resources.files(__package__).joinpath("numbers.txt").read_text("utf-8").splitlines()
    table, words, number = {}, dict[str, str](), 0
    for entry in (entry for line in lines if not line.startswith("#") for entry in line.split()):
        word, is_defined, meaning = entry.partition("=") if entry[0].isupper() else ("", "", entry)
        meaning = re.sub("[A-Z]+", lambda found: words[found[0]], meaning)
        if is_defined:
            words[word] = meaning
        elif found := _ENTRY.fullmatch(meaning):
            number = int(found[1] or number + 1)
            table[number] = Numbered(found[2], found[4] if found[3] else found[2] + found[4])
    return table


@functools.cache
def by_name() -> dict[str, int]:
    """Where a block and an item share a name, the item's number."""
    return {each.old_name: number for number, each in by_number().items()}
