"""MCEdit's files, from the time when blocks had numbers."""

import numpy as np
import pytest
from toolkit._operations.building.schematics import for_version, read
from toolkit._operations.building.schematics.old_data import FIRST_ITEM, by_number
from toolkit._operations.building.states import brief, is_sure

from toolkit.formats import snbt
from toolkit.worlds import Block, nbt

NEWEST = 4903


def file(cells, held=(), **more):
    """`cells` gives a number, or a number and a data value, by position."""
    width, height, length = (np.max([*cells], axis=0) + 1).tolist()
    grid = np.zeros((height, length, width, 2), np.uint8)
    for (x, y, z), given in cells.items():
        grid[y, z, x] = given if isinstance(given, tuple) else (given, 0)
    blocks, data = (nbt.ByteArray(grid[..., n].view(np.int8).ravel().tolist()) for n in (0, 1))
    entities = [snbt.loads(text) | dict(zip("xyz", at, strict=True)) for at, text in dict(held).items()]
    size = {"Width": width, "Height": height, "Length": length}
    return nbt.dumps(
        size | {"Materials": "Alpha", "Blocks": blocks, "Data": data, "TileEntities": entities} | more
    )


def opened(cells, held=(), **more):
    schematic = for_version(read(file(cells, held, **more)), NEWEST)
    states = [brief(state).removeprefix("minecraft:") for state in schematic.palette] + [None]
    return [states[schematic.pieces[0].blocks[at]] for at in cells], schematic


def test_every_number_with_every_data_value_is_a_block_of_the_game():
    blocks = [block for number, block in by_number().items() if number < FIRST_ITEM]
    states = {
        Block(block.state(data)).for_version(1952, NEWEST).state for block in blocks for data in range(16)
    }
    assert (len(blocks), [state for state in states if not is_sure(state, NEWEST)]) == (253, [])


@pytest.mark.parametrize(
    ("cells", "states"),
    [
        (
            [(5, 1), (35, 14), (17, 6), (17, 13)],
            ["spruce_planks", "red_wool", "birch_log[axis=x]", "spruce_wood"],
        ),
        ([(44, 8), (43, 9), (31, 1)], ["smooth_stone_slab[type=top]", "smooth_sandstone", "short_grass"]),
        ([(50, 5), (50, 1), (18, 0)], ["torch", "wall_torch[facing=east]", "oak_leaves[persistent=true]"]),
        ([(54, 2), (54, 2), (146, 2)], ["chest[type=left]", "chest[type=right]", "trapped_chest"]),
        ([55, (93, 1)], ["redstone_wire[east=side,west=side]", "repeater[facing=west]"]),
        (
            [55, (93, 0)],
            ["redstone_wire[east=side,north=side,south=side,west=side]", "repeater[facing=south]"],
        ),
    ],
)
def test_a_row(cells, states):
    assert opened({(x, 0, 0): cell for x, cell in enumerate(cells)})[0] == states


@pytest.mark.parametrize(
    ("cells", "states"),
    [
        (
            [(64, 5), (64, 9)],
            [f"oak_door[facing=south,{half}hinge=right,open=true]" for half in ("", "half=upper,")],
        ),
        ([(175, 4), (175, 10)], ["rose_bush", "rose_bush[half=upper]"]),
        ([2, 78], ["grass_block[snowy=true]", "snow"]),
        ([12, 25], ["sand", "note_block[instrument=snare]"]),
    ],
)
def test_a_column(cells, states):
    assert opened({(0, y, 0): cell for y, cell in enumerate(cells)})[0] == states


def test_a_wire_climbs():
    states, _ = opened({(0, 0, 0): 55, (1, 0, 0): 1, (1, 1, 0): 55})
    assert states[::2] == ["redstone_wire[east=up,west=side]", "redstone_wire[east=side,west=side]"]


@pytest.mark.parametrize(
    ("block", "old", "state", "new"),
    [
        ((26, 8), '{id: "minecraft:bed", color: 11}', "blue_bed[facing=south,part=head]", None),
        (140, '{id: "FlowerPot", Item: "minecraft:red_flower", Data: 2}', "potted_allium", None),
        (140, '{id: "FlowerPot", Item: 31, Data: 2}', "potted_fern", None),
        (25, '{id: "Music", note: 7b}', "note_block[note=7]", None),
        ((144, 1), '{id: "Skull", SkullType: 4b, Rot: 6b}', "creeper_head[rotation=6]", "{}"),
        (
            (144, 3),
            '{SkullType: 3b, ExtraType: "Wren"}',
            "player_wall_head[facing=south]",
            '{profile: {name: "Wren"}}',
        ),
        (
            176,
            '{id: "Banner", Base: 1, Patterns: [{Pattern: "cre", Color: 0}]}',
            "red_banner[rotation=0]",
            '{patterns: [{pattern: "minecraft:creeper", color: "black"}]}',
        ),
        (
            52,
            '{id: "MobSpawner", EntityId: "PigZombie"}',
            "spawner",
            '{SpawnData: {entity: {id: "minecraft:zombified_piglin"}}}',
        ),
        (
            63,
            '{id: "Sign", Text1: "Inn", Text2: "12"}',
            "oak_sign[rotation=0]",
            '{front_text: {messages: ["Inn", "12", "", ""]}}',
        ),
    ],
)
def test_data_completes_the_state(block, old, state, new):
    states, schematic = opened({(0, 0, 0): block}, {(0, 0, 0): old})
    held = [{key: data[key] for key in data if key != "id"} for data in schematic.block_entities.values()]
    assert (states, held, schematic.losses) == ([state], [snbt.loads(new)] if new else [], {})


def test_items_take_their_names_and_the_rest_is_counted():
    stacks = [
        'id: 276s, Damage: 9s, tag: {ench: [{id: 16s, lvl: 5s}, {id: 200s}], display: {Name: "[1]"}}',
        'id: "minecraft:dye", Damage: 4s',
        'id: "minecraft:anvil", Damage: 1s',
        'id: "minecraft:spawn_egg", tag: {EntityTag: {id: "MushroomCow"}}',
        'id: "mod:ruby"',
    ]
    items = ", ".join(f"{{Slot: {slot}b, Count: 1b, {stack}}}" for slot, stack in enumerate(stacks))
    _, schematic = opened({(0, 0, 0): 54}, {(0, 0, 0): f'{{id: "Chest", Items: [{items}]}}'})
    items = schematic.block_entities[0, 0, 0]["Items"]
    names = ["diamond_sword", "lapis_lazuli", "chipped_anvil", "mooshroom_spawn_egg"]
    assert [item["id"].removeprefix("minecraft:") for item in items] == names
    assert [item.get("components") for item in items[1:]] == [None] * 3
    assert items[0]["components"] == {
        "minecraft:damage": 9,
        "minecraft:custom_name": "[1]",
        "minecraft:enchantments": {"minecraft:sharpness": 5},
    }
    assert list(schematic.losses.values()) == [1, 1]


@pytest.mark.parametrize(("writer", "states"), [({"WEOffsetX": 0}, [None, "dirt"]), ({}, ["stone", None])])
def test_a_mods_number_is_not_taken_for_the_games(writer, states):
    found, schematic = opened({(0, 0, 0): 1, (1, 0, 0): 3}, AddBlocks=nbt.ByteArray([0x02]), **writer)
    assert (found, schematic.losses.total()) == (states, 1)


def test_one_odd_block_entity_does_not_spoil_the_file():
    states, schematic = opened({(0, 0, 0): 54}, {(0, 0, 0): "{Items: 3}", (0, 9, 0): "{Items: []}"})
    assert (states, schematic.block_entities, list(schematic.losses.values())) == (["chest"], {}, [1, 1])


async def test_fences_and_stairs_join_though_the_file_does_not_say(live, tmp_path):
    (tmp_path / "schematics").mkdir()
    cells = {(0, 0, 0): 85, (1, 0, 0): 85, (0, 0, 2): (53, 0), (1, 0, 2): (53, 2)}
    (tmp_path / "schematics" / "pen.schematic").write_bytes(file(cells))
    async with live() as rig:
        await rig.call("build", at=[0, 80, 0], steps=[{"shape": "schematic", "name": "pen"}])
        assert [brief(rig.world.block_state(0, 80, z)) for z in (0, 2)] == [
            "minecraft:oak_fence[east=true]",
            "minecraft:oak_stairs[facing=east,shape=outer_right]",
        ]
