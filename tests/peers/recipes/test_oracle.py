"""Crafting against npm's minecraft-data. MINECRAFT_DATA names a folder in which npm has installed it."""

import json
import os
import random
from collections import Counter
from pathlib import Path

import pytest
from players.test_recipes import packs_of
from support.jars import CRAFTING, game_files, write_jar
from toolkit._operations.recipes.book import Book
from toolkit._operations.recipes.planner import Planner

VERSIONS = ["1.20.1", "1.20.5", "1.21.1", "1.21.4", "26.1"]


def oracle(version):
    """Each recipe as its result, its count, its grid if it has one, and its ingredients. It has no tags."""
    data = Path(os.environ["MINECRAFT_DATA"], "node_modules/minecraft-data/minecraft-data/data")
    paths = json.loads((data / "dataPaths.json").read_bytes())["pc"][version]
    items, recipes = (
        json.loads((data / paths[kind] / f"{kind}.json").read_bytes()) for kind in ("items", "recipes")
    )
    names = {each["id"]: each["name"] for each in items} | {None: None}
    for each in (each for listed in recipes.values() for each in listed):
        grid = [[names[cell] for cell in row] for row in each.get("inShape", ())]
        listed = [cell for row in grid for cell in row if cell] or [
            names[cell] for cell in each["ingredients"]
        ]
        if each["result"]["count"]:
            yield names[each["result"]["id"]], each["result"]["count"], grid, listed


def book_of(folder, version, recipes):
    write_jar(folder / f"versions/{version}/server-{version}.jar", game_files(version, recipes))
    return Book(packs_of(folder, version))


def whole_book(folder, version):
    def written(item, count, grid, listed):
        kinds = list(dict.fromkeys(listed))
        pattern = ["".join("abcdefghi"[kinds.index(cell)] if cell else " " for cell in row) for row in grid]
        return (item, count, pattern, *kinds) if grid else (item, count, "crafting_shapeless", *listed)

    return book_of(folder, version, [written(*each) for each in oracle(version)])


def agrees(recipe, item, count, grid, listed):
    needs = [ingredient for ingredient, times in recipe.needs for _ in range(times)]
    if (recipe.item, recipe.count, list(map(len, recipe.grid)), len(needs)) != (
        item,
        count,
        list(map(len, grid)),
        len(listed),
    ):
        return False
    cells = zip(
        (cell for row in recipe.grid for cell in row), (cell for row in grid for cell in row), strict=True
    )
    pairs = cells if grid else zip(sorted(needs, key=lambda each: each.items), sorted(listed), strict=True)
    return all(theirs in ours.items if ours else not theirs for ours, theirs in pairs)


@pytest.mark.parametrize("version", VERSIONS)
def test_the_recipes_of_our_jars_are_the_games(tmp_path, version):
    known = list(oracle(version))
    for recipes in book_of(tmp_path, version, CRAFTING).recipes.values():
        for recipe in recipes:
            assert any(agrees(recipe, *each) for each in known), recipe


@pytest.mark.parametrize("version", VERSIONS)
def test_every_recipe_of_the_game_is_read_back_from_a_jar(tmp_path, version):
    book, known = whole_book(tmp_path, version), list(oracle(version))
    assert len(book.recipes) == len({each[0] for each in known}) > 700
    for each in known:
        assert any(agrees(recipe, *each) for recipe in book.recipes[each[0]]), each


def test_a_plan_for_any_item_adds_up(tmp_path):
    book, draw = whole_book(tmp_path, "26.1"), random.Random(1)
    ingredients = [name for *_, listed in oracle("26.1") for name in listed]
    for item in book.recipes:
        stock = Counter({name: draw.randint(1, 64) for name in draw.sample(ingredients, 80) if name != item})
        plan = Planner(book, stock).plan(item, count := draw.choice([1, 7, 64, 500]))
        held = stock.copy()
        held.update({each.items[0]: number for each, number in plan.short.items()})
        for recipe, times in plan.steps.items():
            held.subtract({each.items[0]: number * times for each, number in recipe.needs})
            held[recipe.item] += recipe.count * times
        held[item] -= count
        assert min(held.values()) >= 0, item
        assert +held == +plan.stock, item
        assert not any(held[each.items[0]] for each in plan.short if each.items != (item,)), item
