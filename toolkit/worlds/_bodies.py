"""The room that an entity takes up. The sizes of mobs are from PrismarineJS/minecraft-data (MIT)."""

import fnmatch
import functools
from typing import Any

from toolkit._base.loose import as_int, as_list, dig
from toolkit.gamedata import Position

Point = tuple[float, float, float]
Body = tuple[Point, Point]  # its lowest and its highest corner

_PERSON = 0.6, 1.95  # also stands in for a mod's mob
_SIZES = {  # width and height, with the nearly equal taken together
    (0.25, 0.25): "item",
    (0.45, 0.35): "endermite silverfish tadpole cod salmon tropical_fish",
    (0.45, 0.65): "allay chicken rabbit vex frog",
    (0.5, 0.9): "bat parrot copper_golem",
    (0.5, 1.975): "armor_stand",
    (0.52, 0.52): "slime magma_cube",
    (0.6, 0.7): "cat fox ocelot",
    (0.6, 0.85): "wolf",
    (0.6, 1.7): "creeper",
    (0.7, 0.6): "armadillo axolotl bee cave_spider pufferfish",
    (0.7, 2.4): "wither_skeleton",
    (0.6, 2.9): "enderman",
    (0.9, 0.6): "dolphin phantom",
    (0.9, 0.9): "pig guardian *squid *nautilus",
    (0.9, 1.35): "cow goat mooshroom sheep",
    (0.9, 1.8): "*llama strider",
    (0.9, 2.9): "creaking warden wither",
    (0.98, 0.7): "*minecart",
    (1, 1): "shulker",
    (1.2, 0.4): "turtle",
    (1.375, 0.5625): "*boat *raft",
    (1.4, 0.9): "spider",
    (1.4, 1.4): "hoglin panda polar_bear zoglin",
    (1.4, 1.6): "*horse donkey mule",
    (1.4, 2.7): "iron_golem",
    (1.7, 2.375): "camel camel_husk",
    (2, 2): "elder_guardian end_crystal ravager sniffer",
    (4, 4): "*ghast",
    (16, 8): "ender_dragon",
}
_PAINTINGS = {  # the others are 1 by 1
    (2, 1): "courbet creebet pool sea sunset",
    (1, 2): "graham prairie_ride wanderer",
    (2, 2): "baroque bust earth fire humble match skull_and_roses stage void water wind wither",
    (4, 2): "changing fighters finding lowmist passage",
    (3, 3): "bouquet cavebird cotan dennis endboss fern owlemons sunflowers tides",
    (4, 3): "donkey_kong skeleton",
    (3, 4): "backyard pond",
    (4, 4): "burning_skull orb pigscene pointer unpacked",
}


def body_of(kind: str, at: Point, faces: Position | None, nbt: dict[str, Any]) -> Body | None:
    """None for what a player does not see, or looks past, such as an arrow."""
    if _is_invisible(nbt):
        return None
    if faces:
        variant = str(nbt.get("variant")).removeprefix("minecraft:")
        sizes = (size for size, names in _PAINTINGS.items() if variant in names.split())
        width, height = next(sizes, (1, 1)) if kind == "painting" else (0.75, 0.75)
        dx, dy, dz = (
            1 / 32 if way else side / 2 for way, side in zip(faces, (width, height, width), strict=True)
        )
        x, y, z = at
    elif size := _size(kind) or (_PERSON if "Health" in nbt and kind != "experience_orb" else None):
        scale = 0.5 if is_baby(kind, nbt) or nbt.get("Small") else 1
        scale *= min(max(as_int(nbt.get("Size")), 0), 16) + 1 if kind in ("slime", "magma_cube") else 1
        dx, dy, dz = size[0] * scale / 2, size[1] * scale / 2, size[0] * scale / 2
        x, y, z = at[0], at[1] + dy, at[2]
    else:
        return None
    return (x - dx, y - dy, z - dz), (x + dx, y + dy, z + dz)


def is_baby(kind: str, nbt: dict[str, Any]) -> bool:
    return kind != "item" and (as_int(nbt.get("Age")) < 0 or bool(nbt.get("IsBaby")))


@functools.lru_cache(1024)
def _size(kind: str) -> tuple[float, float] | None:
    listed = ((size, name) for size, names in _SIZES.items() for name in names.split())
    return next((size for size, name in listed if fnmatch.fnmatchcase(kind, name)), None)


def _is_invisible(nbt: dict[str, Any]) -> bool:
    """An invisible frame still shows its item."""
    effects = as_list(nbt.get("active_effects") or nbt.get("ActiveEffects"))
    has_potion = any(dig(each, "id") == "minecraft:invisibility" or dig(each, "Id") == 14 for each in effects)
    return has_potion or bool(nbt.get("Marker") or (nbt.get("Invisible") and "Item" not in nbt))
