"""Finds among items and entities. What is a player's own is found wherever it is."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import asdict, replace

from toolkit._base.loose import as_list
from toolkit._base.values import Json
from toolkit._minecraft.blocks import is_item
from toolkit.gamedata import Item, Position, items_inside
from toolkit.worlds import Creature, SavedWorld

from . import creatures
from .names import Name
from .results import EntityDetails, Find
from .viewpoint import Viewpoint

PETS_SECONDS = 3.0


def item_finds(name: Name, stacks: Iterable[Json], at: Position, container: str) -> Iterator[Find]:
    """One for each sort that matches, also within a shulker box or a bundle."""
    counts: Counter[str] = Counter()
    sorts: dict[str, Item] = {}
    for nbt in (each for stack in stacks for each in (stack, *items_inside(stack))):
        may_match = "components" in nbt or "tag" in nbt or name.is_id(nbt["id"])  # most are plain
        if may_match and name.is_item(item := Item.read(nbt)):
            sort = repr((item.id, item.name, item.enchantments, item.uses_left, item.potion))
            sorts[sort] = item
            counts[sort] += item.count
    for sort, item in sorts.items():
        told = {key: getattr(item, key) for key in ("name", "enchantments", "uses_left", "potion")}
        yield Find(item.id, list(at), count=counts[sort], container=container, **told)


def creature_find(name: Name, creature: Creature, details: EntityDetails, now: float) -> Find | None:
    """Of its trades and items it has only those that match, which keeps a list of villagers short."""
    sold = [trade for trade in details.trades or () if name.text != "*" and name.is_item(trade.gives)]
    if not (sold or name.is_creature(creature.id, details)):
        return None
    shown = replace(details, trades=sold or None, items=None if creature.is_living else details.items)
    age = max(0, int(now) - creature.saved_at) if creature.saved_at else None
    return Find(creature.id, list(creature.cell), age_seconds=age, **asdict(shown))


def own_finds(
    world: SavedWorld, viewpoint: Viewpoint, kind: str, names: list[Name], now: float
) -> tuple[list[list[Find]], str]:
    """Of the player whose viewpoint it is, in groups for `limit`, with a note if the search did not end."""
    if not viewpoint.uuid:
        return [], ""
    if kind == "item":
        places = _carried(saved.nbt if (saved := world.player(viewpoint.uuid)) else {}).items()
        return [
            [replace(find, distance=0) for find in item_finds(name, stacks, viewpoint.block, place)]
            for name in names
            for place, stacks in places
        ], ""
    pets, note = _pets(world, viewpoint.uuid, viewpoint.dimension)
    pets.sort(key=lambda pet: (pet[0] != viewpoint.dimension, math.dist(pet[1].at, viewpoint.position)))
    return [
        [
            replace(find, distance=round(math.dist(find.at, viewpoint.block)))
            if dimension == viewpoint.dimension
            else replace(find, dimension=dimension)
            for dimension, pet in pets
            if (find := creature_find(name, pet, creatures.describe(pet, world.name_of), now))
        ]
        for name in names
    ], note


def _carried(nbt: Json) -> dict[str, list[Json]]:
    worn = nbt["equipment"].values() if isinstance(nbt.get("equipment"), dict) else ()
    places = {
        "inventory": [*as_list(nbt.get("Inventory")), *worn],
        "ender_chest": as_list(nbt.get("EnderItems")),
    }
    return {place: list(filter(is_item, stacks)) for place, stacks in places.items()}


def _pets(world: SavedWorld, owner: str, first: str) -> tuple[list[tuple[str, Creature]], str]:
    found, deadline = [], time.monotonic() + PETS_SECONDS
    for dimension in sorted(world.dimensions(), key=lambda name: name != first):
        for some in world.dimension(dimension).pets(owner):
            found += [(dimension, each) for each in some]
            if time.monotonic() > deadline:
                return (
                    found,
                    "Not all the world was searched for the player's pets. Another call goes further.",
                )
    return found, ""
