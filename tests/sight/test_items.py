"""Items in each version's form."""

import pytest
from toolkit._operations.sight import contents

from toolkit._base.values import to_json
from toolkit.formats import snbt
from toolkit.gamedata import Item

SWORD = {"name": "Biter", "enchantments": {"sharpness": 5}, "damage": 1550, "usesLeft": 11}
BOOK = {"enchantments": {"mending": 1}}


def shown(kind, details, version=0):
    item = to_json(Item.read(snbt.loads(f'{{id: "minecraft:{kind}", {details}}}'), version))
    assert (item.pop("id"), item.pop("count")) == (f"minecraft:{kind}", 1)
    return item


@pytest.mark.parametrize(
    ("kind", "details", "wanted"),
    [
        (
            "diamond_sword",
            """Count: 1b, tag: {Damage: 1550, display: {Name: '{"text":"Biter"}'},
            Enchantments: [{id: "minecraft:sharpness", lvl: 5s}]}""",
            SWORD,
        ),
        (
            "diamond_sword",
            """count: 1, components: {"minecraft:damage": 1550, "minecraft:custom_name": '"Biter"',
            "minecraft:enchantments": {levels: {"minecraft:sharpness": 5}}}""",
            SWORD,
        ),
        (
            "diamond_sword",
            """components: {"minecraft:damage": 1550, "minecraft:custom_name": {text: "Bi", extra: ["ter"]},
            "minecraft:enchantments": {"minecraft:sharpness": 5}}""",
            SWORD,
        ),
        ("enchanted_book", 'tag: {StoredEnchantments: [{id: "minecraft:mending", lvl: 1s}]}', BOOK),
        ("enchanted_book", 'components: {"minecraft:stored_enchantments": {"minecraft:mending": 1}}', BOOK),
        ("potion", 'tag: {Potion: "minecraft:healing"}', {"potion": "healing"}),
        ("potion", 'components: {"minecraft:potion_contents": {potion: "luck"}}', {"potion": "luck"}),
        ("bow", "tag: {Damage: 0}", {}),
        ("bow", "tag: {Damage: 9, Unbreakable: 1b}", {}),
        ("bow", 'components: {"minecraft:damage": 9, "minecraft:unbreakable": {}}', {}),
        (
            "bow",
            'components: {"minecraft:damage": 9, "minecraft:max_damage": 10}',
            {"damage": 9, "usesLeft": 1},
        ),
        ("stick", 'tag: {Damage: "x", Enchantments: [1, {id: 2}], Potion: 3, display: 4, pages: 5}', {}),
    ],
)
def test_an_item_reads_alike_in_every_form(kind, details, wanted):
    assert shown(kind, details) == wanted


def test_a_name_is_no_longer_json_from_1_21_5():
    assert shown("stick", """components: {"minecraft:custom_name": '"A"'}""", 4325) == {"name": '"A"'}


@pytest.mark.parametrize(
    "names",
    [
        ("BurnTime", "CookTime", "CookTimeTotal"),
        ("lit_time_remaining", "cooking_time_spent", "cooking_total_time"),
    ],
)
@pytest.mark.parametrize(
    ("timers", "slots", "wanted"),
    [
        ((1000, 100, 200), [("sand", 10), ("coal", 1)], {"left": 10, "seconds": 95}),
        ((700, 50, 100), [("raw_iron", 64), ("coal", 2)], {"left": 64, "seconds": 113, "stopsAfter": 23}),
        (
            (900, 0, 200),
            [("sand", 9), ("coal", 9), ("glass", 62)],
            {"left": 9, "seconds": 20, "stopsAfter": 2},
        ),
        ((0, 0, 200), [("sand", 10)], {"left": 10, "stopsAfter": 0}),
        ((500, 0, 200), [], None),
    ],
)
def test_a_furnace_says_how_long_it_needs(names, timers, slots, wanted):
    items = [
        {"Slot": slot, "id": f"minecraft:{kind}", "count": count} for slot, (kind, count) in enumerate(slots)
    ]
    furnace = {"id": "minecraft:furnace", "Items": items, **dict(zip(names, timers, strict=True))}
    assert to_json(contents.describe(furnace, 4000)).get("cooking") == wanted
