"""What there is to tell of an entity, and which one a player looks at."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import trio
from attrs import frozen
from msgspec.structs import asdict, replace

from toolkit import Call, ToolkitError, resource_id, selector
from toolkit._base.loose import as_int, as_list, dig
from toolkit._base.values import Json
from toolkit._minecraft.blocks import is_item
from toolkit._minecraft.entity_places import parse_places
from toolkit._minecraft.players import Player
from toolkit.gamedata import Item, cells_along, plain_text, ray_enters
from toolkit.worlds import WorldError

from .results import EntityDetails, SeenEntity, Trade
from .viewpoint import Vector, Viewpoint

if TYPE_CHECKING:
    from toolkit.worlds import Creature, Dimension

RANGE = 48  # a server sends its players few mobs that are farther
_MOST_ITEMS, _MOST_TRADES = 32, 24
_MOST_ASKED = 500
_ASK_SECONDS = 2
# Half the width, the bottom and the top. The second has room for most types, and for what hangs.
_PLAYER, _ANY_MOB = (0.3, 0, 1.8), (0.7, -0.5, 2.7)


def describe(creature: Creature, name_of: Callable[[str], str | None]) -> EntityDetails:
    nbt, owner = creature.nbt, creature.owner
    job = plain_text(dig(nbt, "VillagerData", "profession")).removeprefix("minecraft:")
    offers = as_list(dig(nbt, "Offers", "Recipes"))[:_MOST_TRADES]
    return EntityDetails(
        name=plain_text(nbt.get("CustomName")) or None,
        owner=owner and (name_of(owner) or owner),
        baby=creature.is_baby,
        profession=job or None,
        level=as_int(dig(nbt, "VillagerData", "level"), 1) if job not in ("", "none", "nitwit") else None,
        trades=[_trade(each) for each in offers if is_item(dig(each, "sell"))] or None,
        items=[Item.read(each) for each in stacks(creature)[:_MOST_ITEMS]] or None,
    )


def on_show(creature: Creature) -> EntityDetails:
    """What a seller shows to anyone who walks up to it."""
    if "Offers" not in creature.nbt:
        return EntityDetails()
    return replace(describe(creature, lambda _: None), name=None, owner=None, items=None)


def stacks(creature: Creature) -> list[Json]:
    """What it is, shows, wears or carries."""
    nbt = creature.nbt
    worn = nbt.get("equipment")
    held = [nbt.get(key) for key in ("Item", "item", "Trident", "SaddleItem", "ArmorItem", "body_armor_item")]
    held += worn.values() if isinstance(worn, dict) else ()
    held += [each for key in ("HandItems", "ArmorItems", "Items") for each in as_list(nbt.get(key))]
    return [each for each in held if each and is_item(each)]


def _trade(offer: Json) -> Trade:
    """Demand changes only the first price. A player's own discount exists only while they trade."""
    costs: dict[str, int] = {}
    for key in ("buy", "buyB"):
        if is_item(offer.get(key)):
            count = (item := Item.read(offer[key])).count
            if key == "buy":
                rate = offer.get("priceMultiplier")
                rise = count * as_int(offer.get("demand")) * rate if isinstance(rate, float) else 0
                count += (int(min(rise, 64)) if rise > 0 else 0) + as_int(offer.get("specialPrice"))
            costs[item.id] = costs.get(item.id, 0) + min(max(count, 1), 64)
    return Trade(
        costs, Item.read(offer["sell"]), as_int(offer.get("uses")) >= as_int(offer.get("maxUses"), 4)
    )


@frozen
class Gaze:
    """A player's line of sight up to the first block that hides things, and the entities round it."""

    viewpoint: Viewpoint
    reach: float
    creatures: list[Creature]
    players: Sequence[Player]

    @classmethod
    def of(cls, land: Dimension, viewpoint: Viewpoint, reach: float, players: Sequence[Player]) -> Gaze:
        reach, found = min(reach, RANGE), []
        cells = cells_along(viewpoint.eye, viewpoint.direction, reach)
        for at in sorted(
            {(x + dx >> 4, z + dz >> 4) for x, _, z in cells for dx in (-3, 3) for dz in (-3, 3)}
        ):
            with contextlib.suppress(WorldError):  # then the game's own answer will not agree
                found += land.creatures(*at)
        return cls(viewpoint, reach, found, players)

    def entity(self, name_of: Callable[[str], str | None]) -> SeenEntity | None:
        """The mod says what was in reach as the player spoke, which beats where things are now."""
        if (target := self.viewpoint.target) and target.get("type") == "entity":
            told = target["entity"]
            saved = (describe(each, name_of) for each in self.creatures if each.uuid == told.get("uuid"))
            details = next(saved, EntityDetails())
            details = replace(details, name=details.name or told.get("name"))
            return SeenEntity(
                told.get("type"), told.get("uuid"), round(target["distance"], 2), **asdict(details)
            )
        found = []
        if met := self.met():
            found.append(
                SeenEntity(met[1].id, met[1].uuid, round(met[0], 2), **asdict(describe(met[1], name_of)))
            )
        for each in self.players:
            is_other = each.dimension == self.viewpoint.dimension and each.uuid != self.viewpoint.uuid
            if is_other and each.position and (far := self._distance_to_mob(each.position, *_PLAYER)):
                found.append(SeenEntity("minecraft:player", each.uuid, round(far, 2), name=each.name))
        return min(found, key=lambda each: each.distance, default=None)

    def met(self) -> tuple[float, Creature] | None:
        """The nearest on the line, with its distance."""
        bodies = ((self._distance_to(*each.body), each) for each in self.creatures if each.body)
        return min(((far, each) for far, each in bodies if far), key=lambda pair: pair[0], default=None)

    def agrees_with(self, places: Iterable[Sequence[float]], slack: float) -> bool:
        """Whether the files have what the game has near the line, and the game has the one that is met."""
        places, saved = list(places), [each.at for each in self.creatures]
        near = [at for at in places if self._distance_to_mob(at, *_ANY_MOB) is not None]
        pairs = [(at, saved) for at in near] + ([(met[1].at, places)] if (met := self.met()) else [])
        return all(any(math.dist(at, other) <= slack for other in others) for at, others in pairs)

    async def ask_game(self, call: Call) -> list[list[float]] | None:
        """Where the entities round the line are now, in one command. None if the game cannot say."""
        if "command" not in call.game.capabilities or not call.link.connected:
            return None
        x, y, z = (round(part, 2) for part in self.viewpoint.ahead(self.reach / 2))
        around = {"x": x, "y": y, "z": z, "distance": f"..{self.reach / 2 + 4:.1f}"}
        each = selector("@e", **around, type="!player", sort="nearest", limit=_MOST_ASKED)
        command = f"execute in {resource_id(self.viewpoint.dimension)} as {each} run data get entity @s Pos"
        with trio.move_on_after(_ASK_SECONDS), contextlib.suppress(ToolkitError):
            return parse_places("".join(await call.unscoped_game.command(command)))
        return None

    def _distance_to_mob(self, feet: Sequence[float], half: float, low: float, high: float) -> float | None:
        x, y, z = feet
        return self._distance_to((x - half, y + low, z - half), (x + half, y + high, z + half))

    def _distance_to(self, low: Vector, high: Vector) -> float | None:
        """It is 0 for one that the eye is in."""
        entry = ray_enters(self.viewpoint.eye, self.viewpoint.direction, low, high)
        return entry[0] if entry and entry[0] <= self.reach else None
