"""What we make of a block from its name and its data, also if it is a mod's or newer than our list."""

import pytest
from support.rig import refused
from support.worlds import whole_state
from toolkit._operations.building import states
from toolkit._operations.sight import contents

from toolkit._base.values import to_json
from toolkit._minecraft import blocks
from toolkit._minecraft.places import spreads
from toolkit.formats import snbt
from toolkit.gamedata import Item, Kind, _states, block_types, kind_of, shape_of, traits
from toolkit.gamedata._shapes import CUBE
from toolkit.gamedata._states import block_type
from toolkit.worlds import Block


@pytest.mark.parametrize(
    ("kind", "names"),
    {
        Kind.AIR: "air cave_air",
        Kind.PLANT: """short_grass grass poppy vine tall_seagrass frost_grass mod:dune_grass mod:lavender
            mod:willow_vine mod:cattail[half=lower]""",
        Kind.LIQUID: "water[level=0] lava[level=2]",
        Kind.TREE: """oak_log[axis=y] birch_leaves[distance=1,persistent=false] cactus red_poplar_leaves
            mod:fir_log[axis=y] mod:fir_leaves mod:needles[distance=2,persistent=false]""",
        Kind.NATURAL: """stone grass_block[snowy=false] deepslate_diamond_ore sand icicle ice_crystal
            brittle_ice mod:stone mod:limestone mod:black_sand mod:origin_grass_block mod:tin_ore mod:peat""",
        Kind.BUILT: """oak_planks chest wheat stripped_oak_log oak_leaves[persistent=true] smooth_stone
            potted_fern suspicious_sand polished_calcite calcite_slab mod:fir_leaves[persistent=true]
            mod:stripped_fir_log mod:polished_marble mod:limestone_bricks mod:gravestone mod:potted_rose
            mod:ore_crusher mod:rich_soil mod:altar_stone[facing=north] mod:hot_air""",
    }.items(),
)
def test_kinds(kind, names):
    states = [name if ":" in name else f"minecraft:{name}" for name in names.split()]
    assert {state: kind_of(state) for state in states} == dict.fromkeys(states, kind)


def test_families_would_have_foreseen_the_listed_blocks(monkeypatch):
    """Each block is taken off the list in turn, as if it were new."""
    listed, foreseen, mistaken = dict(block_types()), 0, set()
    monkeypatch.setattr(_states, "block_types", lambda: listed)
    for name in [name for name in listed if name[10:] not in (*_states._FAMILIES, "flower_pot")]:
        real = listed.pop(name)
        if guess := block_type.__wrapped__(name):
            foreseen += 1
            mistaken |= {name[10:]} if guess != real else set()
        listed[name] = real
    assert foreseen > 500
    scales = {"light_weighted_pressure_plate", "heavy_weighted_pressure_plate"}
    assert mistaken == {"ender_chest", "pale_moss_carpet", "bamboo_sapling", *scales}


def test_only_the_games_own_blocks_take_their_familys_defaults():
    assert whole_state("minecraft:poplar_log") == "minecraft:poplar_log[axis=y]"
    assert whole_state("mod:fir_log") == "mod:fir_log"
    assert block_type("mod:fir_door") == block_type("minecraft:oak_door")
    assert block_type("mod:dog_bed") is None


def test_a_mods_flower_is_no_cube():
    assert shape_of("mod:wild_rose") == shape_of("poppy") != shape_of("mod:limestone") == CUBE


def test_the_tables_agree_on_every_listed_block():
    for state in map(whole_state, block_types()):
        if kind_of(state) <= Kind.LIQUID:
            assert not traits.is_cube(state), state
            assert not traits.is_wall(state), state
        if kind_of(state) is Kind.PLANT:
            assert shape_of(state) != CUBE, state
        if traits.gives_way(state):
            assert traits.is_passable(state), state
        if traits.falls(state) or traits.is_fluid(state):
            assert spreads(state), state


def test_a_golden_dandelion_is_a_flower_like_any_other():
    judges = kind_of, shape_of, traits.is_cube, traits.is_wall, traits.is_fragile, traits.washes_away
    for judge in judges:
        assert judge("minecraft:golden_dandelion") == judge("minecraft:dandelion")


def test_what_is_water_or_stands_in_it():
    wet = "water[level=3] bubble_column kelp_plant tall_seagrass oak_slab[waterlogged=true]"
    dry = "lava[level=0] water_cauldron dried_kelp_block oak_slab[waterlogged=false]"
    assert all(traits.is_water(f"minecraft:{state}") for state in wet.split())
    assert not any(traits.is_water(f"minecraft:{state}") for state in dry.split())


def test_a_property_that_26_4_may_have_added_is_left_to_the_server():
    assert not states.is_sure(states.parsed("jukebox[novel=true]", 5131), 5131)
    for text, version in (("jukebox[novel=true]", 4903), ("jukebox[has_recrod=true]", 5131)):
        with refused("bad_request", "has no property"):
            states.parsed(text, version)


def machine(fields):
    return snbt.loads(f'{{id: "mod:machine", x: 1, y: 2, z: 3, {fields}}}')


@pytest.mark.parametrize(
    "fields",
    [
        'ItemInv: [{Slot: 0b, id: "minecraft:diamond", Count: 70b}], Energy: 5',
        'inventory: {Items: [{id: "minecraft:air", Count: 0b}, {id: "minecraft:diamond", count: 70}]}',
        'Items: [], Drawers: [{Item: {id: "minecraft:diamond", Count: 1b}, Count: 70}]',
    ],
)
def test_a_mods_stacks_are_read_under_any_key(fields):
    data = machine(fields)
    assert to_json(contents.describe(data, 3465)) == {
        "items": [{"slot": 0, "id": "minecraft:diamond", "count": 70}]
    }
    assert contents.is_container(data)
    assert Block("mod:machine", data).may_hold_items
    assert not Block("mod:machine", blocks.without_stacks(data)).stacks


@pytest.mark.parametrize(
    "fields",
    [
        'slots: [{variant: {item: "minecraft:diamond"}, amount: 70L}]',
        'Items: [], stored: {"minecraft:diamond": 70}',
        "packed: [B; 1b, 2b]",
        "Network: 7",
    ],
)
def test_a_mods_block_that_cannot_be_read_never_looks_empty(fields):
    data = machine(fields)
    assert to_json(contents.describe(data, 3465)) == {"unread": contents.UNREAD}
    assert not Block("mod:machine", blocks.without_stacks(data)).may_hold_items
    assert contents.is_container(data)
    assert Block("mod:machine", data).may_hold_items


def test_what_is_plainly_empty_is_safe_to_replace():
    furnace = snbt.loads('{id: "minecraft:furnace", Items: [], RecipesUsed: {"minecraft:glass": 1}}')
    for data in (None, furnace, machine("ForgeCaps: {}"), machine("Items: [], Energy: 5")):
        assert not Block("mod:machine", data).may_hold_items
    assert to_json(contents.describe(machine("Items: [], Energy: 5"), 3465)) == {"items": []}


def test_an_undo_can_tell_that_a_machine_was_filled_from_its_merely_running():
    def held(item, energy):
        return blocks.contents(machine(f'slots: [{{variant: {{item: "{item}"}}}}], Energy: {energy}'))

    assert blocks.contents(None) == held("minecraft:air", 5) == held("minecraft:air", 9)
    assert held("minecraft:diamond", 5) == held("minecraft:diamond", 9) != held("minecraft:air", 5)


def test_a_broken_spawner_spills_nothing():
    spawner = snbt.loads('{id: "minecraft:mob_spawner", SpawnData: {HandItems: [{id: "bow", count: 1}]}}')
    assert blocks.without_stacks(spawner) == spawner


def test_a_mods_backpack_shows_what_it_holds():
    bag = snbt.loads('{id: "mod:bag", Count: 1b, tag: {Inv: [{id: "minecraft:diamond", Count: 3b}]}}')
    assert to_json(Item.read(bag))["holds"] == {"minecraft:diamond": 3}
