"""Recipes in every version's form, as one kind of record. The game's own ids go without `minecraft:`."""

import contextlib
import functools
from collections import Counter, defaultdict
from typing import Any

from attrs import frozen

from toolkit._base.loose import as_list, dig
from toolkit._base.values import Json

from .packs import Packs, english

CRAFTING = "crafting"
_STATIONS = {
    CRAFTING: CRAFTING,
    "smithing": "smithing_table",
    "smelting": "furnace",
    "stonecutting": "stonecutter",
    "blasting": "blast_furnace",
    "smoking": "smoker",
    "campfire": "campfire",
}
_ROLES = ("template", "base", "addition", "ingredient", "input", "target", "source", "material", "dye")
_MOST_NAMED = 3
_MISSHAPEN = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)


@frozen
class Ingredient:
    items: tuple[str, ...]  # any of them will do
    label: str


@frozen
class Recipe:
    item: str
    count: int
    station: str
    needs: tuple[tuple[Ingredient, int], ...]
    grid: tuple[tuple[Ingredient | None, ...], ...] = ()

    @property
    def is_of_ore(self) -> bool:
        return all(item.endswith("_ore") for ingredient, _ in self.needs for item in ingredient.items)

    @property
    def is_salvage(self) -> bool:
        """Tools and armour that are melted down."""
        return self.item.endswith("_nugget") and self.station != CRAFTING

    def takes(self, item: str) -> bool:
        return any(item in ingredient.items for ingredient, _ in self.needs)


def short(name: str) -> str:
    return name.removeprefix("minecraft:")


class Book:
    def __init__(self, packs: Packs) -> None:
        found = packs.read("recipe", "tags/item")
        self._tags = {short(name): files for name, files in found["tags/item"].items()}
        self._members: dict[str, tuple[str, ...]] = {}
        self._namespaces = {"", *(key.partition(":")[0] for each in found.values() for key in each)}
        self.names: dict[str, str] = {}  # the id of each English name, in lower case
        for key, text in english(found).items():
            kind, *parts = key.split(".")
            if kind in ("item", "block") and len(parts) == 2:
                self.names.setdefault(text.lower(), short(":".join(parts)))
        self._recipes = defaultdict[str, list[Recipe]](list)
        for _, files in sorted(found["recipe"].items()):
            with contextlib.suppress(*_MISSHAPEN):
                recipe = self._recipe(files[-1])
                self._recipes[recipe.item].append(recipe)
        self.recipes = {
            item: sorted(dict.fromkeys(each), key=self._rank) for item, each in self._recipes.items()
        }

    def is_reversible(self, recipe: Recipe) -> bool:
        """As between a block and its ingots, or two colours of wool."""
        made_of = (item for ingredient, _ in recipe.needs for item in ingredient.items)
        return any(back.takes(recipe.item) for item in made_of for back in self._recipes.get(item, ()))

    def _rank(self, recipe: Recipe) -> tuple[object, ...]:
        """The usual way comes first."""
        stations = [*_STATIONS.values(), recipe.station]
        is_odd = recipe.is_salvage, self.is_reversible(recipe), recipe.is_of_ore
        return is_odd, stations.index(recipe.station), -recipe.count

    def _recipe(self, data: Json) -> Recipe:
        """Raises for one that is broken, is made by code, or needs a mod that is not here."""
        kind = short(data["type"])
        result = data.get("result") or data["results"][0]
        item = result if isinstance(result, str) else result.get("id") or result["item"]
        count = int(dig(result, "count") or data.get("count", 1))
        grid = tuple(
            tuple(None if mark == " " else self._ingredient(data["key"][mark]) for mark in row)
            for row in data.get("pattern", ())
            if kind != "smithing_trim"
        )
        listed = [*data.get("ingredients", ()), *filter(None, map(data.get, _ROLES))]
        listed += [data["material"]] * 7 if kind == "crafting_imbue" else []  # all round the source
        needs = Counter([*(each for row in grid for each in row if each), *map(self._ingredient, listed)])
        if not (needs and count > 0 and self._exists(short(item))):
            raise ValueError
        return Recipe(
            short(item), count, _STATIONS.get(kind.partition("_")[0], kind), tuple(needs.items()), grid
        )

    def _ingredient(self, data: Any) -> Ingredient:
        named = [
            each if isinstance(each, str) else each.get("item") or f"#{each['tag']}"
            for each in as_list(data) or [data]
        ]
        if not (items := self._expand(named)):
            raise ValueError
        if len(items) > _MOST_NAMED and len(named) == 1:
            return Ingredient(items, f"any {short(named[0][1:])}")
        return Ingredient(
            items, " or ".join(items[:_MOST_NAMED]) + " or the like" * (len(items) > _MOST_NAMED)
        )

    def _expand(self, named: list[str]) -> tuple[str, ...]:
        groups = (self._tagged(short(name[1:])) if name.startswith("#") else [short(name)] for name in named)
        return tuple(dict.fromkeys(item for group in groups for item in group if self._exists(item)))

    def _tagged(self, tag: str) -> tuple[str, ...]:
        if tag not in self._members:
            self._members[tag], named = (), list[str]()  # so that a tag which holds itself ends
            for file in self._tags.get(tag, ()):
                values = [str(dig(each, "id") or each) for each in as_list(file.get("values"))]
                named = values if file.get("replace") else named + values
            self._members[tag] = self._expand(named)
        return self._members[tag]

    def _exists(self, item: str) -> bool:
        return item.rpartition(":")[0] in self._namespaces


book_of = functools.lru_cache(1)(Book)
