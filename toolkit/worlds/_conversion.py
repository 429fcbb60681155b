"""The game upgrades old files, but not what a command gives it. This converts, in either direction."""

import functools
from collections.abc import Mapping
from typing import Any

from attrs import evolve

from toolkit._minecraft.blocks import is_a_mods
from toolkit._minecraft.snbt import Byte
from toolkit.gamedata import BlockState, versions
from toolkit.worlds import _data_forms as known
from toolkit.worlds._forms import Conversion, Form, Nbt, split

_RENAMED = [  # blocks and items
    (versions.V1_14, "sign", "oak_sign"),
    (versions.V1_14, "wall_sign", "oak_wall_sign"),
    (versions.V1_14, "rose_red", "red_dye"),
    (versions.V1_14, "dandelion_yellow", "yellow_dye"),
    (versions.V1_14, "cactus_green", "green_dye"),
    (versions.V1_16, "zombie_pigman_spawn_egg", "zombified_piglin_spawn_egg"),
    (versions.V1_17, "grass_path", "dirt_path"),
    (versions.V1_20_3, "grass", "short_grass"),
    (versions.V1_20_5, "scute", "turtle_scute"),
    (versions.V1_21_9, "chain", "iron_chain"),
]
_OPPOSITE = {"north": "south", "south": "north", "east": "west", "west": "east"}
_LINES = [f"Text{number}" for number in "1234"]
_OF_ITEMS = {"Book", "RecordItem", "item", "minecraft:bundle_contents", "minecraft:charged_projectiles"}


@functools.lru_cache(4096)
def state_for_version(state: str, saved: int, wanted: int) -> str:
    """A block state that was saved by one data version, as another one calls it."""
    if not state.startswith("minecraft:"):
        return state
    old = BlockState.parse(state)
    name, has = _renamed(old.name, saved, wanted), dict(old.properties)
    if name.endswith("_wall"):
        sides = {"true": "low", "false": "none"}
        has |= {key: sides[has[key]] for key in _OPPOSITE if has.get(key) in sides}
    elif (
        name == "redstone_wire" and saved < versions.V1_16
    ):  # it ran on through a loose end, and a dot fed each side
        joined = [side for side in _OPPOSITE if has.get(side, "none") != "none"]
        has |= {_OPPOSITE[side]: "side" for side in joined or _OPPOSITE if len(joined) < 2}
    elif name == "cauldron" and wanted >= versions.V1_17 and (level := has.pop("level", "0")) != "0":
        name, has = "water_cauldron", {"level": level}
    elif name == "water_cauldron" and wanted < versions.V1_17:
        name = "cauldron"
    elif name == "jigsaw" and (facing := has.pop("facing", None)):
        has["orientation"] = {"up": "up_north", "down": "down_south"}.get(facing, f"{facing}_up")
    elif name == "creaking_heart" and wanted >= versions.V1_21_5 and (active := has.pop("active", None)):
        has["creaking_heart_state"] = "awake" if active == "true" else "uprooted"
    has = dict(BlockState(name, has).whole.properties)
    if name.endswith(("_head", "_skull")) and wanted < versions.V1_20_2:
        has.pop("powered", None)
    elif name == "barrier" and wanted < versions.V1_20_2:
        has.pop("waterlogged", None)
    elif name == "creaking_heart" and wanted < versions.V1_21_5:
        has.pop("creaking_heart_state", None)
    return BlockState(name, has).text


def _renamed(name: str, saved: int, wanted: int) -> str:
    if name == "stone_slab" and saved < versions.V1_14:  # the only name that came back, for another block
        return "smooth_stone_slab"
    for version, old, new in _RENAMED:
        if name in (old, new):
            return new if wanted >= version else old
    return name


def data_for_version(data: Nbt, conversion: Conversion) -> Nbt:
    """A block entity. Of a mod's, only the items are converted."""
    converted: Nbt = _with_items(_own_data(data, conversion), "", conversion)
    return converted


def _own_data(data: Nbt, conversion: Conversion) -> Nbt:
    if is_a_mods(data):
        return data
    data = _changed(data, known.BLOCK_ENTITY_CHANGES, conversion)
    if conversion.wanted >= versions.V1_20 and data.keys() & _LINES:
        blank = "" if conversion.wanted >= versions.V1_21_5 else '""'
        lines = [data.pop(key, blank) for key in _LINES]
        data["front_text"] = {"messages": lines} | data.get("front_text", {})
    elif conversion.wanted < versions.V1_20:
        data |= zip(_LINES, data.pop("front_text", {}).get("messages", ()), strict=False)
        if {*data.pop("back_text", {}).get("messages", ())} - {'""', '{"text":""}'}:
            conversion.lose("The back of a sign")
    if isinstance(components := data.get("components"), dict):
        del data["components"]
        if conversion.wanted >= versions.V1_20_5:
            data["components"] = _components(components, conversion)
        else:
            for key in components:
                conversion.lose(key)
    return data


def _changed(data: Nbt, changes: Mapping[int, Form], conversion: Conversion) -> Nbt:
    made = [version for version in changes if version <= conversion.wanted]
    taken_back = [version for version in reversed([*changes]) if version > conversion.wanted]
    for version in made + taken_back:
        data = changes[version](data, conversion.at(version))
    return data


def _with_items(value: Any, key: str, conversion: Conversion) -> Any:
    if type(value) is list:
        return [_with_items(part, key, conversion) for part in value]
    if not isinstance(value, dict) or key == "minecraft:custom_data":
        return value
    if isinstance(value.get("id"), str) and (key in _OF_ITEMS or value.keys() & {"Slot", "count", "Count"}):
        value = _item(value, conversion)
    return {name: _with_items(part, name, conversion) for name, part in value.items()}


def _item(old: Nbt, conversion: Conversion) -> Nbt:
    """Not those inside it."""
    item, name = dict(old), old["id"].removeprefix("minecraft:")
    if (new := _renamed(name, conversion.saved, conversion.wanted)) != name:
        item["id"] = f"minecraft:{new}"
    keys, conversion = (*known.BOOK_KEYS.get(name, ()), *known.TAG_KEYS), conversion.at(versions.V1_20_5)
    tag, components = _popped(item, "tag"), _popped(item, "components")
    components = _with_own_data(components, "minecraft:block_entity_data", conversion)
    if conversion.is_up:
        if isinstance(item.get("Count"), int):
            item["count"] = int(item.pop("Count"))
        rest, made = split(_tag(tag, conversion), keys, conversion)
        components = _components(_without_unmatched(made, rest, conversion) | components, conversion)
        return item | ({"components": components} if components else {})
    if (
        "Count" not in item
        and conversion.saved >= versions.V1_20_5
        and isinstance(count := item.pop("count", 1), int)
    ):
        item["Count"] = Byte(count) if 0 <= count < 128 else count
    rest, made = split(_components(components, conversion), keys, conversion)
    plugins = rest.pop("minecraft:custom_data", {})
    for key in rest:
        conversion.lose(key)
    tag = _tag((plugins if isinstance(plugins, dict) else {}) | made | tag, conversion)
    return item | ({"tag": tag} if tag else {})


def _popped(item: Nbt, key: str) -> Nbt:
    return item.pop(key) if isinstance(item.get(key), dict) else {}


def _tag(tag: Nbt, conversion: Conversion) -> Nbt:
    return tag and _changed(_with_own_data(tag, "BlockEntityTag", conversion), known.TAG_CHANGES, conversion)


def _with_own_data(details: Nbt, key: str, conversion: Conversion) -> Nbt:
    data = details.get(key)
    return details | {key: _own_data(data, conversion)} if isinstance(data, dict) else details


def _without_unmatched(components: Nbt, rest: Nbt, conversion: Conversion) -> Nbt:
    """The components of a tag, with what is left of it as `custom_data`."""
    lost = [key for key in rest if known.UNMATCHED_TAG.fullmatch(key)]
    if "id" not in components.get("minecraft:block_entity_data", ["id"]):  # which the game now requires
        lost += components.pop("minecraft:block_entity_data")
    for key in lost:
        conversion.lose(key)
    plugins = {key: value for key, value in rest.items() if key not in (*lost, "Charged")}
    return components | ({"minecraft:custom_data": plugins} if plugins else {})


def _components(given: Nbt, conversion: Conversion) -> Nbt:
    if not given:
        return given
    given = {key if ":" in key else f"minecraft:{key}": value for key, value in given.items()}
    rest, made = split(given, known.COMPONENT_KEYS, evolve(conversion, is_up=True))
    if min(conversion.saved, conversion.wanted) < versions.V1_21_5:  # since then they have hardly changed
        for key in sorted(rest.keys() - known.STEADY_COMPONENTS):
            if conversion.wanted < conversion.saved:  # a game refuses the whole item for one that it lacks
                conversion.lose(key)
                del rest[key]
            elif conversion.wanted > conversion.saved:
                conversion.losses["An item has data in an older form, which the server may drop"] += 1
    return made | rest
