"""Schematic files, against real ones and against nbtlib."""

import copy
import gzip
import io
import json
import random
import tracemalloc
from pathlib import Path

import nbtlib
import numpy as np
import pytest
from support.worlds import whole_state
from toolkit._operations.building.schematics import VOID, Piece, Schematic, for_version, formats, read, write

from toolkit import ToolkitError
from toolkit.formats import snbt
from toolkit.sim import World, run_command
from toolkit.worlds import AIR, Block, nbt

SAMPLES = Path(__file__).parents[3] / "shared" / "samples" / "worlds"
TRUTH = json.loads((SAMPLES / "truth.json").read_bytes())["schematics"] if SAMPLES.exists() else {}
each_sample = pytest.mark.parametrize("name", TRUTH)
STONE, DIRT, NEWEST = "minecraft:stone", "minecraft:dirt", 4903
ENTITIES = "Entities, such as item frames and minecarts, are not placed"
STRAY = "Data that belongs to no block is left out"


def sample(name):
    return read((SAMPLES / name).read_bytes())


def states(schematic):
    (piece,) = schematic.pieces
    return np.array([*schematic.palette, None], object)[piece.blocks]


def sponge(**changes):
    body = {"Version": 2, "DataVersion": 3700, "Width": 2, "Height": 1, "Length": 1}
    return body | {"Palette": {STONE: 0, "dirt": 1}, "BlockData": nbt.ByteArray([0, 1])} | changes


def structure(palette, **changes):
    blocks = [{"pos": [n, 0, 0], "state": n} for n in range(len(palette))]
    return {
        "size": [len(palette) + 1, 1, 1],
        "palette": palette,
        "blocks": blocks,
        "DataVersion": 3700,
    } | changes


def region(position, size, names, numbers, **more):
    bits = max(2, (len(names) - 1).bit_length())
    packed = sum(number << bits * n for n, number in enumerate(numbers)).to_bytes(800, "little")
    return {
        "Position": dict(zip("xyz", position, strict=True)),
        "Size": dict(zip("xyz", size, strict=True)),
        "BlockStatePalette": [{"Name": name} for name in names],
        "BlockStates": nbt.LongArray(np.frombuffer(packed, "<i8").tolist()),
    } | more


def litematica(*regions):
    return {"MinecraftDataVersion": 3700, "Regions": {str(n): each for n, each in enumerate(regions)}}


@each_sample
def test_a_real_file_reads_as_another_reader_read_it(name):
    truth, schematic = TRUTH[name], sample(name)
    grid, held = states(schematic), schematic.block_entities
    assert schematic.data_version == truth["data_version"]
    size = truth.get("size") or [abs(truth["regions"][0]["size"][axis]) for axis in "xyz"]
    assert list(grid.shape) == size
    for *cell, state in truth.get("blocks", ()):
        # prismarine-schematic counts a repeater's delay from 0, and so reads 1 as 2.
        assert grid[*cell] == whole_state(state.replace("repeater[delay=2", "repeater[delay=1"))
    if "total_blocks" in truth:
        assert (grid != AIR).sum() == truth["total_blocks"]
    if "listed_blocks" in truth:
        assert (sum(schematic.counts()), schematic.losses[ENTITIES]) == (
            truth["listed_blocks"],
            truth["entities"],
        )
    for container in truth["containers"]:
        data = held[*container["pos"]]
        items = [{"slot": each["Slot"], "id": each["id"], "count": each["Count"]} for each in data["Items"]]
        assert (data["id"], items) == (container["id"], container["items"])
    for sign in truth["signs"]:
        data = held[*sign["pos"]]
        lines = data["front_text"]["messages"] if "back" in sign else [data[f"Text{n}"] for n in range(1, 5)]
        assert lines == sign["front"]
    for cell, data in held.items():  # which shows the order of the axes where truth.json has no blocks
        assert data["id"].removeprefix("minecraft:").rpartition("_")[2] in grid[cell]
        assert not data.keys() & {"x", "y", "z", "Pos", "Id"}


@each_sample
def test_a_real_file_is_taken_whole_by_a_newer_game(name):
    schematic = for_version(sample(name), NEWEST)
    world = World()
    for state in schematic.palette:
        reply = run_command(world, f"setblock 0 100 0 {state} strict")[0]
        assert reply.startswith(("Changed", "Could not"))
        assert world.block_state(0, 100, 0) == state
    for container in TRUTH[name]["containers"]:
        cell = tuple(container["pos"])
        block = states(schematic)[cell] + snbt.dumps(schematic.block_entities[cell])
        run_command(world, f"setblock 0 100 0 {block}")
        items = [
            {key.lower(): each[key] for key in ("Slot", "id", "count")}
            for each in world.block_data(0, 100, 0)["Items"]
        ]
        assert items == container["items"]


def independently_read(data):
    """Written from the Sponge specification, on nbtlib."""
    file = nbtlib.File.parse(io.BytesIO(gzip.decompress(data)))
    body = file["Schematic"]
    assert (file.root_name, body["Version"].snbt(), type(body["Blocks"]["Data"])) == (
        "",
        "3",
        nbtlib.ByteArray,
    )
    assert {type(body[side]) for side in ("Width", "Height", "Length")} == {nbtlib.Short}
    width, height, length = (int(body[side]) & 0xFFFF for side in ("Width", "Height", "Length"))
    names = {int(number): state for state, number in body["Blocks"]["Palette"].items()}
    listed, number, shift = [], 0, 0
    for byte in body["Blocks"]["Data"].tobytes():
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte < 128:
            listed.append(names[number])
            number = shift = 0
    grid = np.empty((width, height, length), object)
    assert len(listed) == grid.size
    for x, y, z in np.ndindex(grid.shape):
        grid[x, y, z] = listed[x + z * width + y * width * length]
    return body, grid


@each_sample
def test_an_export_is_read_by_an_independent_reader_and_by_ours(name):
    schematic = sample(name)
    body, grid = independently_read(data := write(schematic))
    assert (grid == np.where(schematic.pieces[0].blocks < 0, VOID, states(schematic))).all()
    assert body["DataVersion"] == schematic.data_version
    held = {tuple(each["Pos"].tolist()): each for each in body["Blocks"]["BlockEntities"]}
    assert held.keys() == schematic.block_entities.keys()
    for cell, ours in schematic.block_entities.items():
        assert held[cell]["Id"] == ours["id"]
        assert snbt.dumps(snbt.loads(held[cell]["Data"].snbt())) == snbt.dumps(ours)
    assert (states(again := read(data)) == states(schematic)).all()
    assert again.block_entities == schematic.block_entities


def test_long_numbers_and_long_sides_survive_an_export():
    palette = [f"mod:block_{n}" for n in range(40_000)]
    data = write(
        Schematic(palette, [Piece((0, 0, 0), np.arange(40_000).reshape(-1, 1, 1))], data_version=NEWEST)
    )
    assert independently_read(data)[1].ravel().tolist() == states(read(data)).ravel().tolist() == palette


def test_regions_that_overlap_are_put_together_and_the_others_kept_apart():
    sign = {"x": 0, "y": 0, "z": 0, "Text1": '"a"'}
    schematic = read(
        nbt.dumps(
            litematica(
                region((-3, 5, 0), (-2, 1, 1), [AIR, "oak_sign", STONE], [1, 2], TileEntities=[sign]),
                region((0, 5, 0), (2, 1, 1), [AIR, DIRT], [1, 0], Entities=[{}, {}]),
                region((0, 5, 0), (1, 1, 1), [AIR], [0]),
            )
        )
    )
    assert {
        origin: [schematic.palette[n] for n in blocks.ravel()] for origin, blocks in schematic.pieces
    } == {
        (0, 0, 0): [whole_state("minecraft:oak_sign"), STONE],
        (4, 0, 0): [DIRT, AIR],
    }
    assert (list(schematic.block_entities), schematic.losses) == ([(0, 0, 0)], {ENTITIES: 2})


def test_numbers_are_unpacked_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(formats, "AT_A_TIME", 8)
    test_a_litematica_number_may_span_two_longs()


@pytest.mark.parametrize("stamp", [{"DataVersion": 1343}, {"DataVersion": 0}, {}, {"Version": 1}])
def test_the_blocks_tell_the_version_where_the_stamp_cannot(stamp):
    tree = {key: value for key, value in sponge().items() if "Version" not in key} | stamp
    tree["Palette"] = {"stone_slab": 0, "grass": 1}
    tree["TileEntities"] = [{"Id": "chest", "Pos": [5, 0, 0]}]
    schematic = for_version(read(nbt.dumps(tree)), NEWEST)
    assert schematic.palette == [whole_state("minecraft:stone_slab"), "minecraft:short_grass"]
    assert schematic.losses == {STRAY: 1}


def test_data_is_kept_only_by_a_block_that_can_hold_it():
    held = {
        ("barrel", "chest"): True,
        ("zombie_wall_head", "skull"): True,
        ("bee_nest", "beehive"): True,
        ("spawner", "mob_spawner"): True,
        ("chest", None): True,
        ("mod:crate", "mod:storage"): True,
        ("stone", None): False,
        ("air", "chest"): False,
        ("chest", "sign"): False,
        ("piston_head", "skull"): False,
    }
    blocks = [
        {"pos": [n, 0, 0], "state": n, "nbt": {"id": kind} if kind else {}}
        for n, (_, kind) in enumerate(held)
    ]
    schematic = read(nbt.dumps(structure([block for block, _ in held], blocks=blocks)))
    assert [(n, 0, 0) in schematic.block_entities for n in range(len(held))] == list(held.values())
    assert schematic.losses == {STRAY: 4}


def test_a_litematica_number_may_span_two_longs():
    names = [AIR, *(f"mod:block_{n}" for n in range(30))]
    schematic = read(nbt.dumps(litematica(region((0, 0, 0), (31, 1, 1), names, range(31)))))
    assert states(schematic).ravel().tolist() == names


def test_the_palettes_of_26_3_leave_out_defaults():
    palette = ["minecraft:oak_log", {"id": "oak_log", "properties": {"axis": "x"}}, {"id": "structure_void"}]
    found = states(read(nbt.dumps(structure(palette, DataVersion=5023)))).ravel().tolist()
    assert found == ["minecraft:oak_log[axis=y]", "minecraft:oak_log[axis=x]", None, None]


TOO_MANY = litematica(*(region((n, 0, 0), (250, 250, 250), [AIR], [0]) for n in (0, 999)))
REFUSED = {
    "not NBT": b"",
    "zip archive": b"PK\3\4",
    "cut short": gzip.compress(nbt.dumps(sponge()))[:-12],
    "Bedrock Edition .mcstructure": b"\x0a\0\0\3\x0e\0format_version\1\0\0\0\x09\4\0size",
    "for Pocket": sponge(Materials="Pocket", Blocks=nbt.ByteArray([1, 1]), Data=nbt.ByteArray([0, 0])),
    "is NBT, but": {"Data": {}},
    "Sponge 4": {"Schematic": sponge(Version=4)},
    "before Minecraft 1.13": structure(
        [{"Name": STONE, "Properties": {"variant": "granite"}}], DataVersion=1343
    ),
    "from before": structure(["minecraft:grass[snowy=false]"], DataVersion=1343),
    "has no 'Blocks'": {"Schematic": sponge(Version=3)},
    "is empty": sponge(Height=0),
    "65535 x 65535 x 1, which is more than 16,000,000": sponge(Width=-1, Height=-1),
    "regions have more than 16,000,000": TOO_MANY,
    "lists 2 blocks where": sponge(Width=3),
    "number 5 is not in its palette": sponge(BlockData=nbt.ByteArray([0, 5])),
    "outside it": structure([STONE], blocks=[{"pos": [-1, 0, 0], "state": 0}]),
    "is not a block": structure(["command_block{Command:'op Wren'}"]),
    "destroy.* is not a block": structure([{"Name": STONE, "Properties": {"a": "b] destroy"}}]),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause(cause):
    with pytest.raises(ToolkitError, match=cause):
        read(given if isinstance(given := REFUSED[cause], bytes) else nbt.dumps(given))


def test_a_gzip_bomb_is_refused_in_bounded_memory():
    packed = io.BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=1) as file:
        for _ in range(128):
            file.write(bytes(1 << 20))
    tracemalloc.start()
    try:
        with pytest.raises(ToolkitError, match="more than 32 MiB"):
            read(packed.getvalue())
        assert tracemalloc.get_traced_memory()[1] < 100 << 20
    finally:
        tracemalloc.stop()


ODD_VALUES = [
    0,
    -1,
    2**31 - 1,
    nbt.Long(-(2**63)),
    0.5,
    float("nan"),
    "",
    "[{",
    [],
    [[]],
    {},
    {"id": 1},
    [1, 2, 3],
]


def spoil(tree, dice):
    """Replace or remove one value, at any depth."""
    key = dice.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
    if type(tree[key]) in (dict, list) and tree[key] and dice.random() < 0.8:
        spoil(tree[key], dice)
    elif dice.random() < 0.2:
        del tree[key]
    else:
        tree[key] = copy.deepcopy(dice.choice(ODD_VALUES))


def test_a_spoilt_file_is_refused_or_can_be_used():
    item = {
        "id": "grass",
        "Count": nbt.Byte(1),
        "components": {"lore": ['"a"'], "enchantments": {"levels": {}}},
    }
    tag = {
        "display": {"Lore": ["a"]},
        "ench": [{"id": 0, "lvl": 1}],
        "SkullOwner": {"Name": "a"},
        "pages": ["a"],
    }
    book = {"id": "written_book", "Slot": 1, "Count": 1, "tag": tag | {"BlockEntityTag": {"Items": [item]}}}
    data = {"Patterns": [{"Pattern": "b", "Color": 1}], "SpawnData": {"id": "Pig"}, "Lock": "a", "Primary": 1}
    data |= {
        "id": "sign",
        "Items": [item, book],
        "Text1": '{"extra":["a"]}',
        "back_text": {"messages": ['""']},
    }
    entry = {"Id": "sign", "Pos": [0, 0, 0], "Data": data}
    inner = {"Palette": {"oak_sign": 0}, "Data": nbt.ByteArray([0, 0]), "BlockEntities": [entry]}
    seeds = [
        sponge(BlockEntities=[entry | data], Palette={"oak_sign": 0, DIRT: 1}),
        sponge(
            Blocks=nbt.ByteArray([52, 55]),
            Data=nbt.ByteArray([0, 0]),
            TileEntities=[data | dict.fromkeys("xyz", 0)],
        ),
        {"Schematic": sponge(Version=3, Blocks=inner)},
        structure(
            [{"Name": "mod:wall", "Properties": {"up": "true"}}],
            blocks=[{"pos": [0, 0, 0], "state": 0, "nbt": data}],
        ),
        litematica(
            region(
                (0, 0, 0),
                (-2, 1, 1),
                [AIR, "oak_sign"],
                [1, 0],
                TileEntities=[data | dict.fromkeys("xyz", 0)],
            )
        ),
    ]
    dice, outcomes = random.Random(14), []
    for _ in range(3000):
        tree = copy.deepcopy(dice.choice(seeds))
        spoil(tree, dice)
        spoilt = bytearray(nbt.dumps(tree))
        if dice.random() < 0.3:
            spoilt[dice.randrange(len(spoilt))] = dice.randrange(256)
        try:
            schematic = read(bytes(spoilt))
        except ToolkitError as error:
            outcomes.append(error.code)
            continue
        for version in NEWEST, dice.choice([2586, 3700, 3955]):
            schematic = for_version(schematic, version)
            assert states(read(write(schematic))).shape == states(schematic).shape
        outcomes.append("read")
    assert min(outcomes.count("read"), outcomes.count("bad_request")) > 300


@pytest.mark.parametrize(
    ("old", "saved", "wanted", "new"),
    [
        ("grass", 3465, 3578, "grass"),
        ("grass", 3465, 3700, "short_grass"),
        ("short_grass", 3700, 3465, "grass"),
        ("water_cauldron[level=2]", NEWEST, 2586, "cauldron[level=2]"),
        (
            "redstone_wire[east=up]",
            2230,
            NEWEST,
            "redstone_wire[east=up,north=none,power=0,south=none,west=side]",
        ),
        ("grass_path", 2586, NEWEST, "dirt_path"),
        ("chain[waterlogged=true]", 2566, NEWEST, "iron_chain[axis=y,waterlogged=true]"),
        ("cauldron[level=0]", 2586, NEWEST, "cauldron"),
        ("cauldron[level=2]", 2586, NEWEST, "water_cauldron[level=2]"),
        ("stone_slab[type=top]", 1631, NEWEST, "smooth_stone_slab[type=top,waterlogged=false]"),
        ("zombie_head[powered=false,rotation=3]", 2586, 3465, "zombie_head[rotation=3]"),
        (
            "brick_wall[east=true,north=false,up=true]",
            2230,
            NEWEST,
            "brick_wall[east=low,north=none,south=none,up=true,waterlogged=false,west=none]",
        ),
    ],
)
def test_states_take_the_names_of_the_version(old, saved, wanted, new):
    assert Block(f"minecraft:{old}").for_version(saved, wanted).state == f"minecraft:{new}"
