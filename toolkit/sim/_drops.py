"""Items on the ground: what a player leaves at death, and what becomes of it."""

import math
from collections.abc import Iterator
from typing import Any

from toolkit._minecraft.snbt import Short, uuid_to_ints

from ._block_entities import Nbt
from ._entities import Entity, Player

DESPAWN_TICKS = 6000
FRESH = {"Age": Short(0), "PickupDelay": Short(40), "Health": Short(5)}
_AGELESS, _NEVER = -32768, 32767


def left_by(player: Player, *, in_lava: bool) -> Iterator[Nbt]:
    """The stacks that outlast their death, which empties their inventory."""
    stacks = [*player.inventory.values(), *player.equipment.values()]
    player.inventory.clear()
    player.equipment.clear()
    for stack in stacks:
        if "vanishing_curse" not in str(stack):
            yield from _unburnt(player._as_saved(stack)) if in_lava else [player._as_saved(stack)]


def _unburnt(stack: Nbt) -> Iterator[Nbt]:
    """A shulker box that burns spills what it held."""
    if "netherite" in stack["id"] or stack["id"] == "minecraft:ancient_debris":
        yield stack
    for held in stack.get("components", {}).get("minecraft:container", ()):
        yield from _unburnt(held["item"])


def tick(item: Entity, players: list[Player]) -> bool:
    """Whether it is still there afterwards. What does not fit in an inventory stays."""
    data: dict[str, Any] = item.nbt
    if 0 < data["PickupDelay"] < _NEVER:
        data["PickupDelay"] = Short(data["PickupDelay"] - 1)
    if data.get("Age") != _AGELESS:
        data["Age"] = Short(data.get("Age", 0) + 1)
    stack = data["Item"]
    key = "Count" if "Count" in stack else "count"
    for player in players if not data["PickupDelay"] else ():
        is_theirs = data.get("Owner") in (None, uuid_to_ints(player.uuid))
        is_near = player.dimension == item.dimension and math.dist(player.position, item.position) < 1.5
        if is_theirs and is_near and not player._is_dead and player.game_mode != "spectator":
            left = player.give(stack["id"], stack.get(key, 1), stack.get("components") or stack.get("tag"))
            if not left:
                return False
            stack[key] = type(stack.get(key, 1))(left)
    return bool(data["Age"] < DESPAWN_TICKS)
