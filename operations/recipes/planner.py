"""What to make, in which order, from what a player has, and what is then still lacking."""

import math
from collections import Counter

from attrs import Factory, define

from .book import CRAFTING, Book, Ingredient, Recipe

MAX_DEPTH = 6
MAX_TRIES = 20_000  # after so many, an ingredient counts as lacking


@define
class Plan:
    stock: Counter[str]
    steps: Counter[Recipe] = Factory(Counter)  # how often each is made, in order
    short: Counter[Ingredient] = Factory(Counter)

    def copy(self) -> "Plan":
        return Plan(self.stock.copy(), self.steps.copy(), self.short.copy())


class Planner:
    def __init__(self, book: Book, stock: Counter[str]) -> None:
        self._book = book
        self._stock = stock
        self._tries = 0
        self._in_reach = set(stock)  # what could be made of it, if there were enough
        usable = [recipe for item in book.recipes for recipe in self._recipes(item)]
        for _ in range(MAX_DEPTH):
            self._in_reach |= {recipe.item for recipe in usable if all(self._reaches(recipe))}

    def plan(self, item: str, count: int) -> Plan:
        """By the recipe that gets furthest with the stock, or else by the usual one."""
        plans = []
        for recipe in self._recipes(item) or self._book.recipes[item]:
            plan = self._make(Plan(self._stock.copy()), recipe, count, (), may_lack=True)
            assert plan
            lack = plan.short.total() if self._stock - plan.stock else math.inf
            plans.append(((bool(plan.short), self._book.is_reversible(recipe), lack), plan))
        return min(plans, key=lambda each: each[0])[1]

    def _recipes(self, item: str) -> list[Recipe]:
        return [each for each in self._book.recipes.get(item, ()) if not each.is_salvage]

    def _reaches(self, recipe: Recipe) -> list[bool]:
        return [not self._in_reach.isdisjoint(ingredient.items) for ingredient, _ in recipe.needs]

    def _make(
        self, plan: Plan, recipe: Recipe, count: int, above: tuple[str, ...], *, may_lack: bool
    ) -> Plan | None:
        """The plan once that many have been made and used. What is left over joins the stock."""
        self._tries += 1
        times, made = -(-count // recipe.count), plan.copy()
        for ingredient, each in sorted(recipe.needs, key=lambda need: len(need[0].items)):
            made, lacking = self._supply(made, ingredient, each * times, (*above, recipe.item))
            if lacking and not may_lack:
                return None
            if lacking:
                made = self._do_without(made, ingredient, lacking, (*above, recipe.item))
        made.steps[recipe] += times
        made.stock[recipe.item] += times * recipe.count - count
        return made

    def _ways(self, ingredient: Ingredient, above: tuple[str, ...]) -> list[Recipe]:
        if len(above) > MAX_DEPTH or self._tries > MAX_TRIES:
            return []
        return [recipe for item in ingredient.items if item not in above for recipe in self._recipes(item)]

    def _supply(
        self, plan: Plan, ingredient: Ingredient, count: int, above: tuple[str, ...]
    ) -> tuple[Plan, int]:
        """Takes from the stock, and then makes as many as that allows. Returns how many still lack."""
        for item in ingredient.items:
            # The wanted item is not unpacked to make itself, but a smithing template is copied.
            if (item != above[0] or ingredient.items == above) and (taken := min(count, plan.stock[item])):
                plan.stock[item] -= taken
                count -= taken
        for recipe in self._ways(ingredient, above) if count else ():
            share = count if all(self._reaches(recipe)) else 0
            while share:
                if made := self._make(plan, recipe, share, above, may_lack=False):
                    plan, count = made, count - share
                    share = min(share, count)
                else:  # half as many whole batches
                    share = -(-share // recipe.count) // 2 * recipe.count
        return plan, count

    def _do_without(self, plan: Plan, ingredient: Ingredient, count: int, above: tuple[str, ...]) -> Plan:
        """Goes down only where the stock holds a part. Otherwise leather would be short as rabbit hide."""
        for recipe in self._ways(ingredient, above):
            if len(recipe.needs) > 1 and any(self._reaches(recipe)) and not self._book.is_reversible(recipe):
                made = self._make(plan, recipe, count, above, may_lack=True)
                if made and plan.stock - made.stock and recipe.station == CRAFTING:
                    return made
        plan.short[ingredient] += count
        return plan
