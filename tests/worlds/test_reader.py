import gzip
import json
import threading
import zlib

import pytest
from support.rig import refused
from support.worlds import chunk_nbt, packed_indexes, palette_entry, write_region, write_world

from toolkit.formats import snbt
from toolkit.gamedata import UNKNOWN
from toolkit.sim._disk.chunks import write_chunks
from toolkit.worlds import AIR, SavedWorld, WorldError, nbt

STONE = {(1, 2, 3): "stone"}
UUID = "00000000-0000-4000-8000-000000000007"


def chunk_in(folder, stored, method=2):
    write_region(folder / "region", {(0, 0): stored}, method)
    return SavedWorld(folder).dimension().chunk(0, 0)


def test_nbt_keeps_every_type():
    text = (
        '{b: 1b, s: 2s, i: 3, l: 4L, f: 0.5f, d: 0.25d, t: "é\\x00😀", ba: [B; -1b], ia: [I; 2], '
        'la: [L; 3L], none: [], mixed: ["a", {text: "b"}, 1], odd: [{"": 1}]}'
    )
    written = nbt.dumps(snbt.loads(text))
    assert b"\xc3\xa9\xc0\x80\xed\xa0\xbd\xed\xb8\x80" in written  # Java's UTF-8
    assert snbt.dumps(nbt.loads(written)) == snbt.dumps(nbt.loads(gzip.compress(written))) == text


@pytest.mark.parametrize("value", [None, 2**40, nbt.Byte(300), "x" * 70_000])
def test_what_nbt_cannot_hold_is_refused(value):
    with pytest.raises(ValueError, match="NBT"):
        nbt.dumps({"value": value})


@pytest.mark.parametrize("method", [1, 2, 3, 4])
def test_each_compression_is_read(tmp_path, method):
    assert chunk_in(tmp_path, chunk_nbt(blocks=STONE), method).state(1, 2, 3) == "minecraft:stone"


def test_an_external_chunk_is_read(tmp_path):
    write_region(tmp_path / "region", {(-33, 2): b""}, method=130)
    dimension = SavedWorld(tmp_path).dimension()
    assert "c.-33.2.mcc" in dimension.chunk(-33, 2).why_unknown
    stored = chunk_nbt(-33, 2, {(-520, 2, 40): "stone"})
    (tmp_path / "region" / "c.-33.2.mcc").write_bytes(zlib.compress(nbt.dumps(stored)))
    assert dimension.chunk(-33, 2).state(-520, 2, 40) == "minecraft:stone"


def test_a_palette_of_hundreds_is_read(tmp_path):
    blocks = {(n % 16, n // 256, n // 16 % 16): f"mod:block_{n}" for n in range(700)}
    chunk = chunk_in(tmp_path, chunk_nbt(blocks=blocks))
    assert {at: chunk.state(*at) for at in blocks} == blocks


def test_a_chunk_from_before_1_18_is_read(tmp_path):
    section = {"Y": 1, "Palette": [palette_entry("air"), palette_entry("stone")]}
    section["BlockStates"] = packed_indexes([0, 1] + [0] * 4094, 4)
    level = {"xPos": 0, "zPos": 0, "Status": "full", "Sections": [{"Y": -1}, section]}
    level |= {"Biomes": nbt.IntArray([2] * 1024), "Entities": [{"id": "minecraft:cow"}]}
    chunk = chunk_in(tmp_path, {"DataVersion": 2586, "Level": level})
    assert [chunk.state(x, 16, 0) for x in (0, 1)] == [AIR, "minecraft:stone"]
    assert (chunk.min_y, chunk.max_y, chunk.biome(0, 70, 0)) == (0, 255, "minecraft:desert")
    assert SavedWorld(tmp_path).dimension().entities(0, 0) == [{"id": "minecraft:cow"}]


def test_the_palettes_of_26_3_give_whole_states(tmp_path):
    def entry(state):
        old = palette_entry(state)
        return {"id": old["Name"], "properties": old["Properties"]} if "[" in state else old["Name"]

    blocks = {(0, 0, 0): "oak_log", (1, 0, 0): "oak_log[axis=x]", (0, 20, 0): "chest"}
    chunk = chunk_in(tmp_path, chunk_nbt(blocks=blocks, version=5023, entry=entry))
    assert [chunk.state(*at) for at in blocks] == [
        "minecraft:oak_log[axis=y]",
        "minecraft:oak_log[axis=x]",
        "minecraft:chest[facing=north,type=single,waterlogged=false]",
    ]


@pytest.mark.parametrize("keys", [["biomes"], ["noise_biomes"], ["biomes", "noise_biomes"]])
def test_a_chunk_of_26_4_is_read(tmp_path, keys):
    stored = chunk_nbt(blocks=STONE, version=5131)
    stored["status"] = stored.pop("Status")
    biomes = [{"palette": ["minecraft:plains", "minecraft:desert", "minecraft:taiga"]} for _ in keys]
    for key, container in zip(keys, biomes, strict=True):
        side = 16 if key == "biomes" else 4
        cells = [
            (x * 16 // side, y * 16 // side) for y in range(side) for _ in range(side) for x in range(side)
        ]
        container["data"] = packed_indexes([2 if y >= 12 else int(x >= 8) for x, y in cells], 2)
    del stored["sections"][0]["biomes"]
    stored["sections"][0] |= dict(zip(keys, biomes, strict=True))
    chunk = chunk_in(tmp_path, stored)
    assert chunk.state(1, 2, 3) == "minecraft:stone"
    found = [chunk.biome(x, y, 9) for x, y in [(7, 11), (8, 11), (8, 12), (8, 16)]]
    assert found == ["minecraft:plains", "minecraft:desert", "minecraft:taiga", "minecraft:plains"]


@pytest.mark.parametrize(
    ("key", "target"),
    [
        ("below_zero_retrogen", "heightmaps"),
        ("below_zero_retrogen", "minecraft:spawn"),
        ("retrogen", "spawn"),
    ],
)
def test_an_upgraded_chunk_is_known_from_y_0_until_the_game_deepens_it(tmp_path, key, target):
    cow = {"id": "minecraft:cow"}
    stored = chunk_nbt(blocks=STONE, Status="empty", yPos=-1, **{key: {"target_status": target}})
    stored["sections"].append({"Y": nbt.Byte(-1), "block_states": {"palette": [palette_entry("air")]}})
    chunk = chunk_in(tmp_path, stored | {"entities": [cow]})
    assert [chunk.state(1, y, 3) for y in (2, 0, -1)] == ["minecraft:stone", AIR, UNKNOWN]
    dimension = SavedWorld(tmp_path).dimension()
    deep = dimension.blocks([1, -1, 3, 1, 2, 3])
    assert [deep.state(1, y, 3) for y in (2, 0, -1)] == ["minecraft:stone", AIR, UNKNOWN]
    assert "below y 0" in deep.unknown[0, 0]
    assert not dimension.blocks([1, 0, 3, 1, 2, 3]).unknown
    assert dimension.entities(0, 0) == [cow]


@pytest.mark.parametrize(
    ("stored", "why"),
    [
        (chunk_nbt(Status="empty", below_zero_retrogen={"target_status": "noise"}), "not finished"),
        (chunk_nbt(Status="minecraft:features"), "not finished"),
        (chunk_nbt(version=1343), "before 1.16"),
        (chunk_nbt(version=6000, entry=lambda state: {"block": state}), "data version 6000, is newer"),
        (chunk_nbt(version=6000, sections=[{"Y": 0, "blocks": {}}]), "data version 6000, is newer"),
        (chunk_nbt(x=1), "another chunk"),
        (zlib.compress(b"\x0a\x00\x00\x01"), "cut short"),
        (zlib.compress(nbt.dumps(chunk_nbt()))[:-9], "cut short"),
    ],
    ids=range(8),
)
def test_a_chunk_that_cannot_be_read_is_unknown_and_never_air(tmp_path, stored, why):
    chunk = chunk_in(tmp_path, stored)
    assert why in chunk.why_unknown
    assert chunk.state(0, 0, 0) == chunk.state(0, 300, 0) == UNKNOWN


def test_a_newer_version_in_a_known_form_is_read(tmp_path):
    assert chunk_in(tmp_path, chunk_nbt(blocks=STONE, version=6000)).state(1, 2, 3) == "minecraft:stone"


def test_other_servers_formats_are_named(tmp_path):
    assert "method 127" in chunk_in(tmp_path, b"zstd", 127).why_unknown
    (tmp_path / "region" / "r.1.0.linear").touch()
    assert "Linear" in SavedWorld(tmp_path).dimension().chunk(32, 0).why_unknown
    (tmp_path / "region" / "r.2.0.mcr").touch()
    assert "before 1.2" in SavedWorld(tmp_path).dimension().chunk(64, 0).why_unknown


def test_a_box_tells_unknown_from_air(tmp_path):
    chest = {"id": "minecraft:chest", "x": 1, "y": 2, "z": 3, "seeds": nbt.LongArray([5])}
    dimension = SavedWorld(write_world(tmp_path, STONE, [chest], side=1)).dimension()
    blocks = dimension.blocks([1, 200, 3, -1, -5, 3])
    assert [blocks.state(*at) for at in [(1, 2, 3), (0, 2, 3), (0, -5, 3), (0, 200, 3), (-1, 2, 3)]] == [
        *("minecraft:stone", AIR, AIR, AIR, UNKNOWN)
    ]
    assert list(blocks.unknown) == [(-1, 0)]
    assert snbt.dumps(blocks.block_entities[1, 2, 3]) == snbt.dumps(chest)
    for box in ([0, 0, 0, 999, 99, 999], [0, 0, 0, 1_000_000, 0, 0]):
        with refused("too_large"):
            dimension.blocks(box)


@pytest.mark.parametrize(
    ("name", "folders"),
    [
        ("overworld", ["world", "world/dimensions/minecraft/overworld"]),
        ("nether", ["world/DIM-1", "world_nether/DIM-1", "world/dimensions/minecraft/the_nether"]),
        (" Minecraft:The_End", ["world/DIM1", "world_the_end/DIM1", "world/dimensions/minecraft/the_end"]),
        ("mod:deep/mine", ["world/dimensions/mod/deep/mine"]),
    ],
)
def test_each_layout_is_found_and_the_later_one_wins(tmp_path, name, folders):
    world = SavedWorld(tmp_path / "world")
    for number, folder in enumerate(folders):
        write_world(tmp_path / folder, {(0, 0, 0): f"mod:block_{number}"}, side=1)
        assert world.dimension(name).chunk(0, 0).state(0, 0, 0) == f"mod:block_{number}"
        assert world.dimensions() == [world.dimension(name).name]


@pytest.mark.parametrize("name", ["..:other", "a:../../../other", "x:\0", "moon", "C:\\other"])
def test_a_dimension_is_never_a_way_out_of_the_world(tmp_path, name):
    (tmp_path / "world" / "dimensions" / "a").mkdir(parents=True)
    write_world(tmp_path / "other", STONE, side=1)
    write_world(tmp_path / "world" / "other", STONE, side=1)
    with refused("bad_request", "no dimension"):
        SavedWorld(tmp_path / "world").dimension(name)


@pytest.mark.parametrize("folder", ["playerdata", "players/data"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_player_is_found_by_name_or_uuid(tmp_path, folder, encoding):
    (files := tmp_path / "world" / folder).mkdir(parents=True)
    (files / f"{UUID}.dat").write_bytes(gzip.compress(nbt.dumps({"XpLevel": 3})))
    (tmp_path / "usercache.json").write_text(json.dumps([{"name": "Wren", "uuid": UUID}]), encoding)
    world = SavedWorld(tmp_path / "world")
    assert world.players() == {UUID: "Wren"}
    assert world.player(" wren").nbt == world.player(UUID.replace("-", "")).nbt == {"XpLevel": 3}
    assert world.player("../level") is None
    (files / f"{UUID}.dat").write_bytes(b"junk")
    with pytest.raises(WorldError, match=f"{UUID}.dat cannot be used"):
        world.player(UUID)


def test_the_cache_is_bounded_and_never_stale(tmp_path):
    dimension = SavedWorld(write_world(tmp_path, STONE, side=4), cache_bytes=20_000).dimension()
    first = dimension.chunk(0, 0)
    assert dimension.chunk(0, 0) is first
    dimension.blocks([0, 0, 0, 63, 0, 63])
    assert dimension.chunk(0, 0) is not first
    write_world(tmp_path, {(1, 2, 3): "sand"}, side=4)  # in the same sectors, with the same time
    assert dimension.chunk(0, 0).state(1, 2, 3) == "minecraft:sand"


def test_a_reader_never_gets_a_wrong_chunk_while_the_game_writes(tmp_path):
    path, done = tmp_path / "region" / "r.0.0.mca", threading.Event()
    chunks = {(x, 0): chunk_nbt(x, 0, {(x * 16, 0, 0): f"mod:block_{x}"}) for x in range(4)}
    packed = {place: zlib.compress(nbt.dumps(chunk)) for place, chunk in chunks.items()}
    write_chunks(path, packed)

    def rewrite():
        while not done.is_set():
            write_chunks(path, packed)

    (writer := threading.Thread(target=rewrite)).start()
    try:
        dimension = SavedWorld(tmp_path).dimension()
        seen = [dimension.chunk(n % 4, 0).state(n % 4 * 16, 0, 0) for n in range(2000)]
    finally:
        done.set()
        writer.join()
    assert all(state in (f"mod:block_{n % 4}", UNKNOWN) for n, state in enumerate(seen))
    assert seen.count(UNKNOWN) < 20


def test_a_read_that_the_game_overtakes_is_made_again(tmp_path, monkeypatch):
    from toolkit.worlds import _dimension

    write_region(tmp_path / "region", {(0, 0): chunk_nbt(blocks=STONE), (1, 0): chunk_nbt(1)})
    records = [_dimension.read_record(tmp_path / "region", x, 0) for x in (0, 1)]
    monkeypatch.setattr(_dimension, "read_record", lambda *_: records.pop())
    assert SavedWorld(tmp_path).dimension().chunk(0, 0).state(1, 2, 3) == "minecraft:stone"
