"""How items are made on this server."""

import contextlib
import math
from collections import Counter
from typing import Annotated

import msgspec
from msgspec.structs import replace

from toolkit import Call, Effect, Param, ToolkitError, operation
from toolkit._base.errors import did_you_mean
from toolkit._base.loose import as_list
from toolkit._base.values import Record
from toolkit._minecraft.players import Player
from toolkit.gamedata import Box, Item
from toolkit.worlds import SavedWorld

from ..inventory import Inventory
from ..players import find_online
from .book import Book, Recipe, book_of, short
from .packs import Packs
from .planner import Planner

NEARBY = 16  # blocks, which is within what a woken run may look into
MAX_WAYS, MAX_PARTS = 4, 8


class Way(Record, frozen=True):
    at: str
    makes: int
    needs: dict[str, int]
    grid: list[str] | None = None


class Recipes(Record, frozen=True, kw_only=True):
    item: str
    ways: list[Way]
    more_ways: int = 0
    short: dict[str, int] | None = None
    carried: dict[str, int] | None = None  # what the steps use up, from the inventory
    nearby: dict[str, int] | None = None  # and from containers
    steps: list[str] | None = None
    parts: list[str] | None = None  # how ingredients are made in their turn
    note: str | None = None


async def _listing(call: Call) -> bool:
    with contextlib.suppress(ToolkitError):
        return bool((await call.unscoped_game.read_world(Packs.of, max_age=math.inf)).value)
    return False


@operation(effect=Effect.READ, requires=["world_files"], listing=_listing, timeout=120)
async def recipe(
    call: Call,
    item: Annotated[str, Param(max_length=128)],
    count: Annotated[int, Param(ge=1, le=100_000)] = 1,
) -> Recipes:
    """Recipes, and what the speaker lacks."""
    game = call.unscoped_game  # recipes are no secret, and the rest is the speaker's own or round them
    book = (await game.read_world(_book, max_age=math.inf)).value
    if (wanted := _id_of(book, item)) not in book.recipes:
        return Recipes(item=wanted, ways=[], note=_why_none(book, wanted))
    player, carried = await _speaker(call)

    def answer(world: SavedWorld) -> Recipes:
        ways = book.recipes[wanted]
        result = Recipes(item=wanted, ways=list(map(_way, ways[:MAX_WAYS])), more_ways=len(ways[MAX_WAYS:]))
        stock = carried + _kept_near(world, player) if player else Counter()
        plan = Planner(book, stock).plan(wanted, count)
        parts = _parts(book, [each.items[0] for each in plan.short], wanted)
        steps = [_step(each, times) for each, times in plan.steps.items()]
        result = replace(result, parts=parts or None, steps=steps if len(steps) > 1 or count > 1 else None)
        if not player:
            return result
        used, lacking = stock - plan.stock, {each.label: number for each, number in plan.short.items()}
        return replace(
            result, short=lacking, carried=dict(used & carried) or None, nearby=dict(used - carried) or None
        )

    return (await game.read_world(answer, max_age=15 if player else math.inf)).value


def _book(world: SavedWorld) -> Book:
    if not (packs := Packs.of(world)):
        raise ToolkitError(
            "unsupported", "Recipes come from the server's jar, and its folder has none for this version."
        )
    return book_of(packs)


def _id_of(book: Book, text: str) -> str:
    """From an id or an English name, also in the plural or without a mod's namespace."""
    words = short(" ".join(text.lower().split()))
    bare = {item.rpartition(":")[2]: item for item in book.recipes}
    for name in (words, words.removesuffix("s"), words.removesuffix("es")):
        if (key := name.replace(" ", "_")) in book.recipes:
            return key
        if found := book.names.get(name) or bare.get(key):
            return found
    return words.replace(" ", "_")


def _why_none(book: Book, item: str) -> str:
    if item in book.names.values():
        return "No recipe file makes it. Brewing, and what a plugin or a mod adds by code, cannot be read."
    kinds = [each for each in book.recipes if each.endswith(f"_{item}")][:4]
    return "No recipe makes that." + (
        f" Try {', '.join(kinds)}." if kinds else did_you_mean(item, book.recipes)
    )


async def _speaker(call: Call) -> tuple[Player | None, Counter[str]]:
    """The player whom the call is for, if they are online, and what they carry."""
    name = call.caller.user if call.caller.serves or not call.scope.is_woken else None
    if name and call.link.connected and {"command", "state"} <= call.link.capabilities:
        with contextlib.suppress(ToolkitError):
            held = msgspec.convert(await call.invoke("inventory", player=name), Inventory)
            hands = [each for place, each in (held.equipment or {}).items() if place == "offhand"]
            return await find_online(call.game, name), _count([*(held.items or ()), *hands])
    return None, Counter()


def _kept_near(world: SavedWorld, player: Player) -> Counter[str]:
    if not (player.position and player.dimension):
        return Counter()
    land, feet = world.dimension(player.dimension), [*map(math.floor, player.position)]
    chunks = Box.of(feet * 2).grown(NEARBY).chunks()
    blocks = (each for chunk in chunks for each in land.chunk(*chunk).block_entities.items())
    near = (data for at, data in blocks if player.distance_to(at) <= NEARBY)
    return _count(
        [Item.read(stack) for data in near for stack in as_list(data.get("Items")) if isinstance(stack, dict)]
    )


def _count(items: list[Item]) -> Counter[str]:
    """With what boxes hold, and without what someone would miss: a named, enchanted or filled item."""
    counts = Counter[str]()
    for item in items:
        spare = {} if item.name or item.enchantments else {item.id: item.count}
        counts.update({short(name): count for name, count in (item.holds or spare).items()})
    return counts


def _way(recipe: Recipe) -> Way:
    grid = [", ".join(each.label if each else "-" for each in row) for row in recipe.grid]
    return Way(
        recipe.station, recipe.count, {each.label: count for each, count in recipe.needs}, grid or None
    )


def _step(recipe: Recipe, times: int = 1) -> str:
    needs = " + ".join(f"{count * times} {each.label}" for each, count in recipe.needs)
    return f"{recipe.station}: {needs} -> {recipe.count * times} {recipe.item}"


def _parts(book: Book, items: list[str], top: str) -> list[str]:
    """The usual recipe of each, and of its ingredients in turn, down to what is mined or found."""
    seen, parts = {top}, []
    for item in items:  # which grows
        usual = next(iter(book.recipes.get(item, ())), None)
        is_packed = usual and usual.count == 1 and usual.grid  # a block of iron, but not iron from a block
        if usual and item not in seen and (is_packed or not (book.is_reversible(usual) or usual.is_of_ore)):
            parts.append(_step(usual))
            items += [each.items[0] for each, _ in usual.needs]
        seen.add(item)
    return parts[:MAX_PARTS]
