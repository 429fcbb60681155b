"""What the game has changed in the data of block entities and items, by version."""

import json
import re
from typing import Any

from toolkit._minecraft.snbt import Byte, Float, IntArray, Short, uuid_to_ints
from toolkit.gamedata import versions
from toolkit.worlds._forms import Conversion, Form, Key, Nbt, each, either, named, record, text, within

_DYES = """white orange magenta light_blue yellow lime pink gray light_gray cyan purple blue brown green red
    black"""
_EFFECTS = """speed slowness haste mining_fatigue strength instant_health instant_damage jump_boost nausea
    regeneration resistance fire_resistance water_breathing invisibility blindness night_vision hunger
    weakness poison wither health_boost absorption saturation glowing levitation luck unluck slow_falling
    conduit_power dolphins_grace bad_omen hero_of_the_village darkness"""
_PATTERNS = """b=base bl=square_bottom_left br=square_bottom_right tl=square_top_left tr=square_top_right
    bs=stripe_bottom ts=stripe_top ls=stripe_left rs=stripe_right cs=stripe_center ms=stripe_middle
    drs=stripe_downright dls=stripe_downleft ss=small_stripes cr=cross sc=straight_cross bt=triangle_bottom
    tt=triangle_top bts=triangles_bottom tts=triangles_top ld=diagonal_left rd=diagonal_up_right
    lud=diagonal_up_left rud=diagonal_right mc=circle mr=rhombus vh=half_vertical hh=half_horizontal
    vhr=half_vertical_right hhb=half_horizontal_bottom bo=border cbo=curly_border gra=gradient gru=gradient_up
    bri=bricks glb=globe cre=creeper sku=skull flo=flower moj=mojang pig=piglin"""
_POT_SIDES = ("back", "left", "right", "front")
_PLAYER = re.compile("[!-~]{1,16}")

_dye = named(dict(enumerate(_DYES.split())))
_effect = named({number: f"minecraft:{name}" for number, name in enumerate(_EFFECTS.split(), 1)})
_pattern = named({code: f"minecraft:{name}" for code, name in re.findall(r"(\w+)=(\w+)", _PATTERNS)}, str)
_position = either(
    lambda at: IntArray(at[axis] for axis in "XYZ"), lambda at: dict(zip("XYZ", at, strict=True))
)


def _unless(nothing: tuple[Any, ...], form: Form = lambda value, _: value) -> Form:
    return lambda value, conversion: None if value in nothing else form(value, conversion)


def _wrapped(key: str, version: int = 0) -> Form:
    """A bare value goes under `key`, which it leaves again from `version`."""

    def convert(value: Any, conversion: Conversion) -> Any:
        is_wrapped = isinstance(value, dict) and key in value
        if version and conversion.wanted >= version:
            return value[key] if is_wrapped else value
        return value if is_wrapped else {key: value}

    return convert


def _profile(owner: Any, conversion: Conversion) -> Nbt:
    if not conversion.is_up:
        owner = {"name": owner} if isinstance(owner, str) else owner
        made = {new: owner[key] for key, new in (("name", "Name"), ("id", "Id")) if key in owner}
        for part in owner.get("properties", ()):
            parts = made.setdefault("Properties", {}).setdefault(part["name"], [])
            parts.append({key.title(): part[key] for key in ("value", "signature") if key in part})
        if not made:
            raise ValueError
        return made
    owner = {"Name": owner} if isinstance(owner, str) else owner
    # Sites that offer heads put a title here, for which the game would now refuse the skin too.
    made = {"name": owner["Name"]} if _PLAYER.fullmatch(owner.get("Name", "")) else {}
    made |= {"id": _uuid(owner["Id"], conversion)} if "Id" in owner else {}
    properties = [
        {"name": name} | {key.lower(): part[key] for key in ("Value", "Signature") if key in part}
        for name, parts in owner.get("Properties", {}).items()
        for part in parts
    ]
    return made | ({"properties": properties} if properties else {})


def _uuid(value: Any, _: Conversion) -> Any:
    return uuid_to_ints(value) if isinstance(value, str) else value


def _lock(lock: Any, conversion: Conversion) -> Any:
    """It was the name of the item that opens it, and is now a test of that item."""
    if conversion.is_up:
        name = lock if conversion.wanted >= versions.V1_21_5 else json.dumps(lock, ensure_ascii=False)
        return {"components": {"minecraft:custom_name": name}}
    (name,) = lock["components"].values()
    if not isinstance(name := json.loads(name), str):
        raise TypeError
    return name


def _mob(mob: Nbt, conversion: Conversion) -> Nbt:
    if mob.keys() - {"id"} and conversion.saved != conversion.wanted:
        conversion.losses["A spawner's mob has data of another version, which the server may drop"] += 1
    is_renamed = mob.get("id") == "minecraft:zombie_pigman"
    return mob | {"id": "minecraft:zombified_piglin"} if is_renamed else mob


def _spawn_data(data: Nbt, conversion: Conversion) -> Nbt:
    mob = _mob(data.get("entity", data), conversion)
    return mob if not conversion.is_up else (data if "entity" in data else {}) | {"entity": mob}


def _sherds(sherds: Any, conversion: Conversion) -> Any:
    if conversion.is_up and isinstance(sherds, list):
        return {side: {"id": name} for side, name in zip(_POT_SIDES, sherds, strict=False)}
    if not conversion.is_up and isinstance(sherds, dict):
        sides = (sherds.get(side, "minecraft:brick") for side in _POT_SIDES)
        return [side if isinstance(side, str) else side["id"] for side in sides]
    return sherds


_bee = record(
    ("EntityData", "entity_data"),
    ("TicksInHive", "ticks_in_hive"),
    ("MinOccupationTicks", "min_ticks_in_hive"),
)
_side = record(within("messages", each(text)), within("filtered_messages", lambda *_: None))

# A change is made for a game that has it, and taken back for one that has not. It leaves alone what already
# has the right form, so a file's version stamp may be wrong.
BLOCK_ENTITY_CHANGES: dict[int, Form] = {
    0: record(
        *(within(key, text) for key in ("CustomName", "custom_name", "LastOutput")),
        *(within(f"Text{number}", text) for number in "1234"),
        within("front_text", _side),
        within("back_text", _side),
        within("lock/components/minecraft:custom_name", text),
        ("Owner", "SkullOwner"),
        ("ExtraType", "SkullOwner"),
    ),
    versions.V1_16: record(within("SkullOwner/Id", _uuid)),
    versions.V1_18: record(
        within("SpawnData", _spawn_data),
        within("SpawnPotentials", each(record(Key("Entity", "data/entity", _mob), ("Weight", "weight")))),
    ),
    versions.V1_20: record(("Color", "front_text/color"), ("GlowingText", "front_text/has_glowing_text")),
    versions.V1_20_2: record(
        Key("Primary", "primary_effect", _unless((0, -1), _effect)),
        Key("Secondary", "secondary_effect", _unless((0, -1), _effect)),
    ),
    versions.V1_20_5: record(
        Key(
            "Patterns",
            "patterns",
            each(record(Key("Pattern", "pattern", _pattern), Key("Color", "color", _dye))),
        ),
        Key("SkullOwner", "profile", _profile),
        Key("Bees", "bees", each(_bee)),
        Key("FlowerPos", "flower_pos", _position),
        Key("ExitPortal", "exit_portal", _position),
    ),
    versions.V1_21_2: record(Key("Lock", "lock", _unless(("",), _lock))),
    versions.V1_21_4: record(
        ("BurnTime", "lit_time_remaining"),
        ("CookTime", "cooking_time_spent"),
        ("CookTimeTotal", "cooking_total_time"),
    ),
    versions.V26_3: record(within("sherds", _sherds)),
}

_potion_effect = record(
    Key("Id", "id", _effect),
    ("Amplifier", "amplifier"),
    ("Duration", "duration"),
    ("Ambient", "ambient"),
    ("ShowParticles", "show_particles"),
    ("ShowIcon", "show_icon"),
)
TAG_CHANGES: dict[int, Form] = {
    versions.V1_16: record(within("SkullOwner/Id", _uuid)),
    versions.V1_20_2: record(
        Key("CustomPotionEffects", "custom_potion_effects", each(_potion_effect)),
        Key(
            "Effects", "effects", each(record(Key("EffectId", "id", _effect), ("EffectDuration", "duration")))
        ),
    ),
}


def _levels(enchantments: Any, conversion: Conversion) -> Any:
    if conversion.is_up:
        levels = {_enchantment(each["id"], "sweeping", "sweeping_edge"): each["lvl"] for each in enchantments}
        return {name: min(int(level), 255) for name, level in levels.items() if level > 0} or None
    return [
        {"id": _enchantment(name, "sweeping_edge", "sweeping"), "lvl": Short(level)}
        for name, level in enchantments.items()
    ]


def _enchantment(name: str, was: str, now: str) -> str:
    name = name if ":" in name else f"minecraft:{name}"
    return f"minecraft:{now}" if name == f"minecraft:{was}" else name


def _slot(stack: Nbt, conversion: Conversion) -> Nbt:
    if conversion.is_up:
        return {
            "slot": int(stack.get("Slot", 0)),
            "item": {key: stack[key] for key in stack if key != "Slot"},
        }
    return {"Slot": Byte(stack["slot"]), **stack["item"]}


_raw = either(lambda page: {"raw": page}, lambda page: page["raw"])
_explosion = record(
    Key(
        "Type",
        "shape",
        named(dict(enumerate(("small_ball", "large_ball", "star", "creeper", "burst"))), Byte),
    ),
    ("Colors", "colors"),
    ("FadeColors", "fade_colors"),
    ("Trail", "has_trail"),
    ("Flicker", "has_twinkle"),
)


def _burst(explosion: Nbt, conversion: Conversion) -> Any:
    return _explosion({"Type": 0} | explosion if conversion.is_up else explosion, conversion)


# From an item's `tag` to its components, as they were in 1.20.5. BlockEntityTag is then in its newer form.
_TAG_ROWS: list[tuple[Any, ...]] = [
    ("Damage", "damage", _unless((0,), lambda wear, _: int(wear))),
    ("RepairCost", "repair_cost", _unless((0,))),
    ("Unbreakable", "unbreakable", either(lambda is_so: {} if is_so else None, lambda _: Byte(1))),
    ("CustomModelData", "custom_model_data"),
    ("display/Name", "custom_name"),
    ("display/Lore", "lore"),
    ("display/color", "dyed_color/rgb"),
    ("display/MapColor", "map_color"),
    ("map", "map_id"),
    ("Enchantments", "enchantments/levels", _levels),
    ("StoredEnchantments", "stored_enchantments/levels", _levels),
    ("Potion", "potion_contents/potion", _unless(("minecraft:empty", "empty"))),
    ("CustomPotionColor", "potion_contents/custom_color"),
    ("custom_potion_effects", "potion_contents/custom_effects"),
    ("effects", "suspicious_stew_effects"),
    ("Trim", "trim"),
    ("instrument", "instrument"),
    ("SkullOwner", "profile", _profile),
    ("Fireworks/Flight", "fireworks/flight_duration"),
    ("Fireworks/Explosions", "fireworks/explosions", each(_burst)),
    ("Explosion", "firework_explosion", _burst),
    ("Items", "bundle_contents"),
    ("ChargedProjectiles", "charged_projectiles"),
    ("BlockStateTag", "block_state", lambda state, _: {key: str(value) for key, value in state.items()}),
    ("BlockEntityTag/Items", "container", each(_slot)),
    ("BlockEntityTag/LootTable", "container_loot/loot_table"),
    ("BlockEntityTag/LootTableSeed", "container_loot/seed"),
    ("BlockEntityTag/patterns", "banner_patterns"),
    ("BlockEntityTag/Base", "base_color", _dye),
    ("BlockEntityTag/bees", "bees"),
    ("BlockEntityTag/sherds", "pot_decorations"),
    ("BlockEntityTag", "block_entity_data", lambda data, _: data if data.keys() - {"id"} else None),
]
TAG_KEYS = tuple(Key(old, f"minecraft:{new}", *form) for old, new, *form in _TAG_ROWS)
BOOK_KEYS = {
    "writable_book": (Key("pages", "minecraft:writable_book_content/pages", each(_raw)),),
    "written_book": (
        Key("pages", "minecraft:written_book_content/pages", each(_raw)),
        Key("title", "minecraft:written_book_content/title", _raw),
        *(Key(key, f"minecraft:written_book_content/{key}") for key in ("author", "generation", "resolved")),
    ),
}
# The game read these. Any other key of a tag is a plugin's, and becomes `custom_data`.
UNMATCHED_TAG = re.compile(
    "AttributeModifiers|CanDestroy|CanPlaceOn|HideFlags|EntityTag|Decorations|Lodestone.*|BucketVariantTag"
    "|Variant|DebugProperty|Recipes"
)


def _model(data: Any, conversion: Conversion) -> Any:
    if conversion.wanted >= versions.V1_21_4:
        return data if isinstance(data, dict) else {"floats": [Float(data)]}
    return int(data["floats"][0]) if isinstance(data, dict) else data


def _page(page: Any, conversion: Conversion) -> Nbt:
    return {"raw": text(_wrapped("raw")(page, conversion)["raw"], conversion)}


# The components that we know in every version from 1.20.5.
COMPONENT_KEYS = tuple(
    within(f"minecraft:{name}", form)
    for name, form in {
        "custom_name": text,
        "item_name": text,
        "lore": each(text),
        "enchantments": _wrapped("levels", versions.V1_21_5),
        "stored_enchantments": _wrapped("levels", versions.V1_21_5),
        "dyed_color": _wrapped("rgb", versions.V1_21_5),
        "custom_model_data": _model,
        "potion_contents": lambda potion, _: {"potion": potion} if isinstance(potion, str) else potion,
        "pot_decorations": lambda sherds, conversion: _sherds(sherds, conversion.at(versions.V26_3)),
        "writable_book_content": record(within("pages", each(_wrapped("raw")))),
        "written_book_content": record(within("pages", each(_page)), within("title", _wrapped("raw"))),
    }.items()
)
STEADY_COMPONENTS = {key.new.partition("/")[0] for key in TAG_KEYS} | {
    f"minecraft:{name}"
    for name in """custom_data max_damage max_stack_size rarity enchantment_glint_override lodestone_tracker
    map_decorations bucket_entity_data note_block_sound recipes debug_stick_state
    ominous_bottle_amplifier""".split()  # noqa: SIM905
}
