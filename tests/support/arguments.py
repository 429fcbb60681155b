"""A reader for each type of argument that the game's command trees name."""

import math
import re

from support.game_syntax import (
    COLOURS,
    WORD,
    component,
    compound,
    json_or_nbt,
    nbt,
    nbt_path,
    require,
    string,
)

COMPONENTS = (1, 20, 5)
_ID = r"(?:[a-z0-9_.-]*:)?[a-z0-9_./-]+"
_INT = r"-?\d+(?![\d.])"
_REAL = r"-?(?:\d+\.?\d*|\.\d+)"
_UUID = r"[0-9a-fA-F]{1,8}(?:-[0-9a-fA-F]{1,4}){3}-[0-9a-fA-F]{1,12}"
_GAME_MODE = "survival|creative|adventure|spectator"


def _range(number):
    return rf"(?:{number})?\.\.{number}|{number}\.\.|{number}"


def _coordinates(count, number, *, local=True):
    world = " ".join([rf"(?:~(?:{_REAL})?|{number})"] * count)
    return world + ("|" + " ".join([rf"\^(?:{_REAL})?"] * count)) * local


_FLOAT_RANGE = _range(r"-?(?:\d+(?:\.\d+)?|\.\d+)")
_PATTERNS = {
    "bool": "true|false",
    "angle": _coordinates(1, _REAL, local=False),
    "block_pos": _coordinates(3, _INT),
    "column_pos": _coordinates(2, _INT, local=False),
    "vec3": _coordinates(3, _REAL),
    "entity_anchor": "eyes|feet",
    "float_range": _FLOAT_RANGE,
    "int_range": _range(r"-?\d+"),
    "gamemode": _GAME_MODE,
    "heightmap": "world_surface|motion_blocking_no_leaves|motion_blocking|ocean_floor",
    "hex_color": "[0-9a-fA-F]{6}|[0-9a-fA-F]{3}",
    "item_slot": r"[a-z]+(?:\.\w+)*",
    "operation": r"><|[-+*/%]?=|[<>]",
    "objective_criteria": r"[\w.:-]+",
    "resource_selector": r"[a-z0-9_.:/*?-]+",
    "swizzle": r"(?![xyz]*(?:x[yz]*x|y[xz]*y|z[xy]*z))[xyz]{1,3}",
    "template_mirror": "none|left_right|front_back",
    "template_rotation": "none|clockwise_90|180|counterclockwise_90",
    "uuid": _UUID,
    **dict.fromkeys(["color", "team_color"], f"{COLOURS}|reset"),
    **dict.fromkeys(["vec2", "rotation"], _coordinates(2, _REAL, local=False)),
    **dict.fromkeys(["item_slots", "slot_source"], r"[a-z]+(?:\.\w+)*(?:\.\*)?"),
    **dict.fromkeys(["objective", "team", "scoreboard_slot", "swing_animation"], WORD),
    **dict.fromkeys(["dimension", "resource", "resource_key", "resource_location"], _ID),
    **dict.fromkeys(["function", "resource_or_tag", "resource_or_tag_key"], f"#?{_ID}"),
}
_OPTIONS = {
    "limit": r"[1-9]\d*",
    "sort": "nearest|furthest|random|arbitrary",
    "distance": _range(r"(?:\d+(?:\.\d+)?|\.\d+)"),
    "level": _range(r"\d+"),
    "gamemode": rf"!?(?:{_GAME_MODE})",
    "type": rf"!?#?{_ID}",
    "predicate": rf"!?{_ID}",
    "scores": rf"\{{(?:\s*{WORD}\s*=\s*(?:{_PATTERNS['int_range']})\s*,?)*\}}",
    "advancements": r"\{(?:[^{}]|\{[^{}]*\})*\}",
    **dict.fromkeys(["tag", "team"], r"!?[\w.+-]*"),
    **dict.fromkeys(["x", "y", "z", "dx", "dy", "dz"], _REAL),
    **dict.fromkeys(["x_rotation", "y_rotation"], _FLOAT_RANGE),
}


def _selector(cursor):
    """Gives whether it may find several, and whether it may find what is no player."""
    kind = cursor.expect("@[parsen]" if cursor.version >= (1, 21) else "@[parse]", "a selector")[1]
    several, others, seen = kind in "ae", kind in "en", set()
    for _ in cursor.each(r"\]") if cursor.take(r"\[") else ():
        name = string(cursor)
        cursor.expect(r"\s*=\s*", "an equals sign")
        barred = {"s": ("limit", "sort"), "a": ("type",), "p": ("type",), "r": ("type",)}.get(kind, ())
        require(name not in seen and name not in barred, f"the option `{name}` does not apply here")
        if name not in ("tag", "nbt", "predicate") and not cursor.sees("[!#]"):
            seen.add(name)
        if name in ("name", "nbt"):
            cursor.take(r"!\s*")
            (string if name == "name" else compound)(cursor)
            continue
        require(name in _OPTIONS, f"the option `{name}` is not known")
        value = cursor.expect(_OPTIONS[name], f"a value for `{name}`")
        several = value != "1" if name == "limit" else several
        others = others and not (name == "type" and value in ("player", "minecraft:player"))
    return several, others


def _entity(cursor, properties):
    if cursor.sees("@"):
        several, others = _selector(cursor)
    else:
        name = string(cursor)
        several, others = False, bool(re.fullmatch(_UUID, name))
        require(others or 0 < len(name) <= 16, "not a name or a UUID")
    require(not several or properties["amount"] == "multiple", "only one entity is allowed")
    require(not others or properties["type"] == "entities", "only players are allowed")


def _holder(cursor, properties):
    if cursor.sees("@"):
        _entity(cursor, {"type": "entities", "amount": "multiple"} | properties)
    else:
        cursor.expect(r"[^ ]+", "a name")


def _block(cursor, prefix=""):
    cursor.expect(prefix + _ID, "a block")
    if cursor.take(r"\["):
        names = [cursor.expect(r"\w+\s*=\s*\w+", "a property").split("=")[0] for _ in cursor.each(r"\]")]
        require(len(names) == len(set(names)), "a property is set twice")
    if cursor.sees(r"\{"):
        compound(cursor)


def _item(cursor, *, test=False):
    new = cursor.version >= COMPONENTS
    cursor.expect((r"\*|" * new + "#?") * test + _ID, "an item")
    if not new and cursor.sees(r"\{"):
        compound(cursor)
    for _ in cursor.each(r"\]") if new and cursor.take(r"\[") else ():
        while True:
            removed = cursor.expect(f"!?{_ID}", "a component").startswith("!")
            if cursor.take(r"\s*[=~]\s*" if test else r"\s*=\s*"):
                nbt(cursor)
            else:
                require(test or removed, "a component without a value")
            if not (test and cursor.take(r"\s*\|\s*")):
                break


def _number(cursor, pattern, properties, widest=math.inf):
    number = float(cursor.expect(pattern, "a number"))
    require(properties.get("min", -widest) <= number <= properties.get("max", widest - 1), "out of range")


def _time(cursor, properties):
    ticks = float(cursor.expect(_REAL, "a time")) * {"d": 24000, "s": 20}.get(cursor.expect("[dst]?"), 1)
    require(round(ticks) >= properties["min"], "too short a time")


def _string(cursor, properties):
    if properties["type"] == "phrase":
        string(cursor)
    else:
        cursor.expect(WORD if properties["type"] == "word" else ".+", "text")


def _particle(cursor):
    cursor.expect(_ID, "a particle")
    if cursor.version >= COMPONENTS and cursor.sees(r"\{"):
        compound(cursor)


def _named_or_inline(cursor):
    nbt(cursor) if cursor.sees(r"[\[{]") else cursor.expect(_ID, "an id")


_WITH_PROPERTIES = {
    "integer": lambda cursor, properties: _number(cursor, _INT, properties, 2**31),
    "float": lambda cursor, properties: _number(cursor, _REAL, properties),
    "double": lambda cursor, properties: _number(cursor, _REAL, properties),
    "string": _string,
    "time": _time,
    "entity": _entity,
    "score_holder": _holder,
    "game_profile": _holder,
}
_READERS = {
    "block_state": _block,
    "block_predicate": lambda cursor: _block(cursor, "#?"),
    "item_stack": _item,
    "item_predicate": lambda cursor: _item(cursor, test=True),
    "component": component,
    "style": json_or_nbt,
    "message": lambda cursor: cursor.expect(r".{1,256}\Z", "a message of at most 256 characters"),
    "nbt_compound_tag": compound,
    "nbt_tag": nbt,
    "nbt_path": nbt_path,
    "particle": _particle,
    **dict.fromkeys(["dialog", "feature", "loot_modifier", "loot_predicate", "loot_table"], _named_or_inline),
    **dict.fromkeys(["context_float_provider", "context_int_provider"], _named_or_inline),
}


def read_argument(cursor, parser, properties):
    name = parser.partition(":")[2]
    if name in _WITH_PROPERTIES:
        _WITH_PROPERTIES[name](cursor, properties)
    elif name in _READERS:
        _READERS[name](cursor)
    else:
        cursor.expect(rf"(?:{_PATTERNS[name]})(?= |\Z)", f"a {name}")
