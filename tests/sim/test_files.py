"""The simulator's world files, read with nbtlib, which shares no code with ours."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import nbtlib
import pytest

from toolkit.sim import ModServer, RconServer, World, run_command
from toolkit.sim._commands import run
from toolkit.sim._commands.reader import Source
from toolkit.testing import open_sandbox
from toolkit.worlds import SavedWorld, nbt

SAMPLES = Path(__file__).parents[3] / "shared" / "samples" / "worlds"
CHEST = "minecraft:chest[facing=south,type=single,waterlogged=false]"
GOLD = "minecraft:gold_block"


def sector_of(folder, x, z):
    path = folder / f"r.{x >> 5}.{z >> 5}.mca"
    at = 4 * (x % 32 + z % 32 * 32)
    return int.from_bytes(path.read_bytes()[at : at + 3]) if path.exists() else 0


def record_at(path, sector):
    data = path.read_bytes()[sector * 4096 :]
    return data[4], data[5 : 4 + int.from_bytes(data[:4])]


def stored(folder, x, z):
    if not (sector := sector_of(folder, x, z)):
        return None
    method, packed = record_at(folder / f"r.{x >> 5}.{z >> 5}.mca", sector)
    packed = (folder / f"c.{x}.{z}.mcc").read_bytes() if method == 130 else packed
    return nbtlib.File.parse(io.BytesIO(zlib.decompress(packed)))


def unpacked(longs, bits, index):
    return int(longs[index // (64 // bits)]) >> index % (64 // bits) * bits & (1 << bits) - 1


def on_disk(world, x, y, z):
    if (chunk := stored(world.directory / "region", x >> 4, z >> 4)) is None:
        return None
    (states,) = (section["block_states"] for section in chunk["sections"] if section["Y"] == y >> 4)
    palette, index = states["palette"], y % 16 * 256 + z % 16 * 16 + x % 16
    bits = max(4, (len(palette) - 1).bit_length())
    entry = palette[unpacked(states["data"], bits, index) if len(palette) > 1 else 0].unpack()
    listed = ",".join(f"{key}={value}" for key, value in sorted(entry.get("Properties", {}).items()))
    return entry["Name"] + (f"[{listed}]" if listed else "")


def command(world, line):
    """As a server runs it, so that writes are left to the ticks that follow."""
    return run(Source(world), line)


@pytest.fixture
def world(tmp_path):
    return World(directory=tmp_path / "world", spawn_chunks=1)


@pytest.fixture
def paper(world):
    RconServer(world, paper=True)
    return world


def test_blocks_are_saved_with_whole_states_and_typed_data(world):
    command(world, 'setblock -3 70 5 chest[facing=south]{Items:[{Slot:3,id:"diamond",count:5b},{Slot:99b}]}')
    world.set_block(-4, 70, 5, "oak_sign", nbt='{front_text:{messages:["Mill","","","é"]}}')
    for power in range(16):  # more states than four bits hold
        world.set_block(-16 + power, 71, 0, f"redstone_wire[power={power}]")
    world.set_block(-1, 75, 1, "oak_leaves")
    command(world, "save-all flush")

    assert on_disk(world, -3, 70, 5) == world.block_state(-3, 70, 5) == CHEST
    assert on_disk(world, -3, 69, 5) == "minecraft:grass_block[snowy=false]"
    assert all(f"power={n}," in on_disk(world, -16 + n, 71, 0) for n in range(16))
    chunk = stored(world.directory / "region", -1, 0)
    assert (chunk["xPos"], chunk["zPos"], chunk["Status"]) == (-1, 0, "minecraft:full")
    chest, sign = chunk["block_entities"]
    assert chest["Items"].snbt() == '[{Slot: 3b, id: "minecraft:diamond", count: 5}]'
    assert (sign["id"], sign["x"], sign["front_text"]["messages"]) == (
        "minecraft:sign",
        -4,
        ["Mill", "", "", "é"],
    )
    tops = {name: unpacked(longs, 9, 16 + 15) - 65 for name, longs in chunk["Heightmaps"].items()}
    assert tops == {
        "WORLD_SURFACE": 75,
        "OCEAN_FLOOR": 75,
        "MOTION_BLOCKING": 75,
        "MOTION_BLOCKING_NO_LEAVES": 69,
    }


@pytest.mark.parametrize(
    ("line", "answer"),
    [
        ("execute if block 1 70 1 chest[type=single]", "Test passed"),
        (f"execute if block 1 70 1 {CHEST}", "Test passed"),
        ("execute if block 1 70 1 chest[facing=north]", "Test failed"),
        ('execute if block 1 70 1 chest{Items:[{id:"minecraft:apple"}]}', "Test passed"),
        ('execute if block 1 70 1 chest{Items:[{id:"minecraft:egg"}]}', "Test failed"),
        ("execute if block 1 71 1 #minecraft:air", "Test passed"),
        ("execute if block 1 70 1 chest[axis=y]", "Block minecraft:chest does not have property 'axis'"),
        (
            "setblock 1 70 1 chest[facing=up]",
            "Block minecraft:chest does not accept 'up' for facing property",
        ),
        (f"setblock 1 70 1 {CHEST}", "Could not set the block"),
        ("fill 0 69 0 3 69 3 grass_block", "No blocks were filled"),
        ("fill 0 70 0 3 70 3 stone replace chest[type=single] strict", "Successfully filled 1 block(s)"),
    ],
)
def test_commands_go_by_whole_states(line, answer):
    world = World()
    world.set_block(1, 70, 1, "chest[facing=south]", nbt={"Items": [{"id": "apple"}]})
    assert run_command(world, line)[0] == answer


@pytest.mark.parametrize(
    ("blocks", "is_kept"), [(["chest[facing=east]"], True), (["chest{}"], False), (["stone", "chest"], False)]
)
def test_items_last_as_long_as_their_container(blocks, is_kept):
    world = World()
    world.set_block(1, 70, 1, "chest", nbt={"Items": [{"id": "apple"}]})
    for block in blocks:
        run_command(world, f"setblock 1 70 1 {block}")
    assert bool(world.block_data(1, 70, 1)["Items"]) == is_kept


def test_only_generated_chunks_are_on_disk(world):
    assert [on_disk(world, x, 0, 0) for x in (31, 32)] == ["minecraft:stone", None]
    command(world, "forceload add 600 0")
    world.advance(5)
    assert [on_disk(world, x, 0, 0) for x in (600, 616)] == ["minecraft:stone", None]


def test_vanilla_saves_early_but_a_chunk_only_once_in_ten_seconds(world):
    world.set_block(1, 70, 1, GOLD)
    assert on_disk(world, 1, 70, 1) == "minecraft:air"
    world.advance(5)
    world.set_block(1, 70, 1, "stone")
    world.advance(190)
    assert on_disk(world, 1, 70, 1) == GOLD
    world.advance(10)
    assert on_disk(world, 1, 70, 1) == "minecraft:stone"


def test_paper_waits_for_the_autosave_or_for_unloading(paper):
    command(paper, "forceload add 600 0")
    for x in (1, 600):
        paper.set_block(x, 70, 1, GOLD)
    paper.advance(10)
    command(paper, "forceload remove all")
    paper.advance(5980)
    assert [on_disk(paper, x, 70, 1) for x in (1, 600)] == ["minecraft:air", GOLD]
    paper.advance(15)
    assert on_disk(paper, 1, 70, 1) == GOLD


def test_save_all_answers_before_it_writes_and_works_with_saving_off(world):
    command(world, "save-off")
    world.set_block(1, 70, 1, GOLD)
    world.advance(6010)
    assert command(world, "save-all")[-1] == "Saved the game"
    assert on_disk(world, 1, 70, 1) == "minecraft:air"
    world.set_block(2, 70, 1, GOLD)  # after the chunk was copied
    world.advance(2)
    assert [on_disk(world, x, 70, 1) for x in (1, 2)] == [GOLD, "minecraft:air"]


def test_a_command_run_by_hand_needs_no_ticks_to_save(paper):
    paper.set_block(1, 70, 1, GOLD)
    run_command(paper, "save-all")
    assert on_disk(paper, 1, 70, 1) == GOLD


def test_an_old_header_can_lead_to_another_chunk(world):
    regions = world.directory / "region"
    old = sector_of(regions, 0, 0)
    world.set_block(1, 70, 1, GOLD)
    world.set_block(17, 70, 1, GOLD)
    command(world, "save-all flush")
    assert sector_of(regions, 0, 0) != old
    there = nbtlib.File.parse(io.BytesIO(zlib.decompress(record_at(regions / "r.0.0.mca", old)[1])))
    assert there["xPos"] == 1
    assert (regions / "r.0.0.mca").stat().st_size % 4096


def test_a_huge_chunk_goes_to_a_file_of_its_own_and_comes_back(world):
    noise = nbt.LongArray(int.from_bytes(os.urandom(8), signed=True) for _ in range(140_000))
    world.set_block(1, 70, 1, "chest", nbt={"noise": noise})
    command(world, "save-all flush")
    assert (world.directory / "region" / "c.0.0.mcc").exists()
    assert stored(world.directory / "region", 0, 0)["block_entities"][0]["noise"][-1] == noise[-1]
    world.set_block(1, 70, 1, GOLD)
    command(world, "save-all flush")
    assert (on_disk(world, 1, 70, 1), list(world.directory.glob("region/*.mcc"))) == (GOLD, [])


def test_entities_players_and_the_level_are_saved(world):
    wren = world.add_player("Wren", position=(3.5, 70, 4.5))
    wren.give("apple", 3)
    cow = world.summon("cow", (-5.5, 70, 2.5), '{Passengers:[{id:"chicken"}]}')
    for line in ("weather thunder", "time set noon", "save-all flush"):
        command(world, line)
    (saved,) = stored(world.directory / "entities", -1, 0)["Entities"]
    assert (saved["id"], saved["Passengers"][0]["id"]) == ("minecraft:cow", "minecraft:chicken")
    level = nbtlib.load(world.directory / "level.dat")["Data"]
    assert (level["DayTime"].snbt(), level["thundering"].snbt()) == ("6000L", "1b")

    command(world, "gamerule keep_inventory true")
    world.kill("Wren")
    world.remove_player("Wren")
    player = nbtlib.load(world.directory / "playerdata" / f"{wren.uuid}.dat")
    assert player["Inventory"].snbt() == '[{id: "minecraft:apple", count: 3, Slot: 0b}]'
    assert player["LastDeathLocation"]["pos"].snbt() == "[I; 3, 70, 4]"

    cow.position = (5.5, 70, 2.5)
    command(world, "save-all flush")
    assert stored(world.directory / "entities", -1, 0) is None
    assert World(directory=world.directory).weather == "thunder"


def test_entities_that_were_never_loaded_survive_a_newcomer(world):
    world.summon("cow", (900, 70, 0))
    command(world, "save-all flush")
    again = World(directory=world.directory)
    again.summon("pig", (901, 70, 0))
    command(again, "save-all flush")
    assert len(stored(world.directory / "entities", 56, 0)["Entities"]) == 2


async def test_a_server_keeps_its_world_in_its_folder(tmp_path, nursery):
    world = World()
    world.set_block(1, 70, 1, GOLD)
    world.set_block(1, 70, 1, GOLD, "minecraft:the_nether")
    moss = world.add_player("Moss")
    world.remove_player("Moss")
    await nursery.start(RconServer(world, server_dir=tmp_path, paper=True).serve)
    world.add_player("Wren")
    assert (world.directory, on_disk(world, 1, 70, 1)) == (tmp_path / "simulated-world", GOLD)
    assert (tmp_path / "simulated-world_nether/DIM-1/region/r.0.0.mca").exists()
    assert (world.directory / "playerdata" / f"{moss.uuid}.dat").exists()
    assert [each["name"] for each in json.loads((tmp_path / "usercache.json").read_bytes())] == [
        "Wren",
        "Moss",
    ]
    run(Source(world, "Rcon"), "save-off")
    assert (tmp_path / "logs/latest.log").read_text().endswith("[Rcon: Automatic saving is now disabled]\n")


async def test_a_server_does_not_replace_a_world_that_is_in_its_folder(tmp_path, world, nursery):
    world.set_block(1, 70, 1, GOLD)
    command(world, "save-all flush")
    other = World(name="world")
    await nursery.start(ModServer(other, server_dir=tmp_path).serve)
    assert (other.directory, on_disk(world, 1, 70, 1)) == (None, GOLD)


@pytest.mark.parametrize("link", ["mod", "rcon"])
async def test_a_sandbox_call_finds_the_files_up_to_date(link):
    world = World()
    for x in (1, 2):  # the second sandbox has a new folder
        async with open_sandbox({"link": link}, world=world) as sandbox:
            world.set_block(x, 70, 1, GOLD)
            assert Path((await sandbox.call("save"))["worldDir"]) == world.directory
            assert on_disk(world, 1, 70, 1) == on_disk(world, x, 70, 1) == GOLD


def test_flat_ground_needs_no_numpy(tmp_path):
    script = f"""
import sys
from toolkit.sim import World
World().set_block(1, 70, 1, "chest")
assert "toolkit.worlds" not in sys.modules
World(directory={str(tmp_path)!r})
assert "numpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_folder_of_labelled_json_opens_whole(tmp_path):
    uuid = "00000000-0000-4000-8000-000000000001"
    items = '{Items: [{Slot: 0b, id: "minecraft:apple", count: 2}]}'
    files = {
        "level.dat": {"LevelName": "simulated-world"},
        "region/r.0.0.mca": [],
        "region/r.-2.0.mca": [[-600, 70, 2, "minecraft:chest[facing=south]", items]],
        "DIM-1/region/r.0.0.mca": [[1, 70, 1, GOLD, "{}"]],
        "entities/r.0.0.mca": [["minecraft:cow", [1.5, 70.0, 2.5], '{CustomName: "Bess"}']],
        f"playerdata/{uuid}.dat": ["minecraft:player", [0.5, 70.0, 0.5], "{XpLevel: 7}"],
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(
            b"minecraft-toolkit simulator, format 1\n" + json.dumps(content).encode()
        )
    for _ in ("converted", "opened again"):
        world = World(directory=tmp_path)
        assert world.block(-600, 70, 2) == "minecraft:chest[facing=south]"
        assert world.block_data(-600, 70, 2)["Items"] == [{"Slot": 0, "id": "minecraft:apple", "count": 2}]
        assert world.block(1, 70, 1, "minecraft:the_nether") == GOLD
        assert [entity.name for entity in world.entities] == ["Bess"]
    assert on_disk(world, -600, 70, 2) == CHEST
    assert nbtlib.load(tmp_path / "playerdata" / f"{uuid}.dat")["XpLevel"] == 7
    assert not list(tmp_path.rglob("*.format1"))


def digests(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample worlds are absent")
@pytest.mark.parametrize("version", ["1.16.0", "1.18.1", "1.21.11", "26.1.2"])
def test_a_copy_of_a_real_save_changes_only_where_it_is_built_on(tmp_path, version):
    original = shutil.copytree(SAMPLES / version, tmp_path / "original")
    before = digests(original)
    world = World(directory=tmp_path / "world", copy_of=original)
    x, y, z = (int(part // 1) for part in world.add_player("Wren").position)
    old = SavedWorld(original).dimension()
    assert run_command(
        world, f"execute if block {x} {y - 1} {z} {old.chunk(x >> 4, z >> 4).state(x, y - 1, z)}"
    ) == ["Test passed"]
    assert len(world._blocks.columns) < 30
    assert run_command(world, f"setblock {x} 250 {z} {CHEST}")[0].startswith("Changed")
    run_command(world, "forceload add 90000 0")
    assert run_command(world, "setblock 90000 70 0 stone") == ["That position is not loaded"]
    run_command(world, "save-all flush")

    new = SavedWorld(world.directory).dimension()
    box = (x & -16, -64, z & -16, x | 15, 319, z | 15)
    assert (old.blocks(box).map(str, object) != new.blocks(box).map(str, object)).sum() == 1
    assert World(directory=world.directory).block_state(x, 250, z) == CHEST
    assert set(new.saved_chunks()) == set(old.saved_chunks())
    was, now = (stored(each.folder / "region", x >> 4, z >> 4) for each in (old, new))
    was, now = was.get("Level", was), now.get("Level", now)
    differing = {key.lower() for key in now if now[key].snbt() != was[key].snbt()}
    assert differing - {"block_entities", "tileentities"} == {"sections", "heightmaps"}
    assert digests(original) == before


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample worlds are absent")
def test_a_copy_has_the_saves_entities_and_rewrites_none(tmp_path):
    world = World(directory=tmp_path, copy_of=SAMPLES / "1.18.1", spawn_chunks=32)
    assert sum(entity.type == "minecraft:chicken" for entity in world.entities) == 10
    name = "entities/r.0.0.mca"
    assert (tmp_path / name).read_bytes() == (SAMPLES / "1.18.1" / name).read_bytes()


def test_a_copy_is_refused_where_it_would_do_harm(tmp_path, world):
    with pytest.raises(ValueError, match="is not a world"):
        World(directory=tmp_path / "copy", copy_of=tmp_path / "nothing")
    with pytest.raises(ValueError, match="must not be written to"):
        World(directory=world.directory / "copy", copy_of=world.directory)
    World(directory=tmp_path / "copy", copy_of=world.directory)
    with pytest.raises(ValueError, match="holds a world already"):
        World(directory=tmp_path / "copy", copy_of=world.directory)
    (world.directory / "level.dat").unlink()
    with pytest.raises(ValueError, match="did not write"):
        World(directory=world.directory)
