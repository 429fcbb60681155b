"""How long a furnace, a blast furnace or a smoker still needs."""

import math
import re

from toolkit._base.loose import as_int
from toolkit._base.values import Json
from toolkit._minecraft.blocks import count_of

from .results import Cooking

_INPUT, _FUEL, _OUTPUT = range(3)
_FUELS = {  # how many items each cooks, in any of the three
    "lava_bucket": 100,
    "coal_block": 80,
    "dried_kelp_block": 20,
    "blaze_rod": 12,
    "(char)?coal": 8,
    r"(?!crimson|warped)\w+_(log|wood|planks)": 1.5,
    r"stick|\w+_sapling": 0.5,
    "bamboo": 0.25,
}


def cooking(entity: Json, slots: dict[int, Json]) -> Cooking | None:
    """Its timers were renamed in 1.21.4. A fuel that is not listed is taken to be enough."""
    burns, spent, each = (
        entity.get(new, entity.get(old))
        for new, old in (
            ("lit_time_remaining", "BurnTime"),
            ("cooking_time_spent", "CookTime"),
            ("cooking_total_time", "CookTimeTotal"),
        )
    )
    if each is None or _INPUT not in slots:
        return None
    left, burns, spent, each = count_of(slots[_INPUT]), as_int(burns), as_int(spent), as_int(each)
    if burns <= 0 or each <= 0:
        return Cooking(left, stops_after=0)
    room = 64 - count_of(slots[_OUTPUT]) if _OUTPUT in slots else 64
    done = max(int(min(left, room, (burns + spent) / each + _cooks(slots.get(_FUEL)))), 0)
    return Cooking(left, math.ceil(max(done * each - spent, 0) / 20), done if done < left else None)


def _cooks(fuel: Json | None) -> float:
    if fuel is None or fuel["id"] == "minecraft:bucket":
        return 0
    known = (items for pattern, items in _FUELS.items() if re.fullmatch(f"minecraft:({pattern})", fuel["id"]))
    return count_of(fuel) * next(known, 64)
