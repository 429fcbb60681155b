import runpy
from pathlib import Path
from typing import Literal

import pytest

from toolkit._base.event import Event
from toolkit._base.values import Json, Record

GENERATOR = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "generate_operations.py"))


class Leaf(Record, frozen=True, tag="leaf"):
    at: tuple[int, int]
    data: Json


class Tree(Record, frozen=True):
    first_leaf: Leaf | None
    leaves: dict[str, Leaf]
    kind: Literal["oak", "birch"] = "oak"
    planted: Event | None = None


@pytest.mark.parametrize("page", GENERATOR["PAGES"], ids=lambda page: page.name)
def test_a_generated_page_matches_the_code(page):
    assert page.read_text("utf-8") == GENERATOR["PAGES"][page](), "Run `python docs/generate_operations.py`."


def test_a_result_is_shown_as_it_goes_over_the_wire():
    shapes = GENERATOR["Shapes"]()
    assert shapes.of(list[Tree] | Leaf) == "[Tree] | Leaf"
    assert shapes.records == {
        "Tree": 'firstLeaf: Leaf | null, leaves: {Leaf}, kind?: "birch" | "oak", planted?: Event',
        "Leaf": 'type: "leaf", at: [integer, integer], data: object',
    }
