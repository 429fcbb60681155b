"""Real files, against the values that an independent reader found in them."""

import io
import json
from collections import Counter

import nbtlib
import pytest
from support.worlds import SAMPLES, needs_samples, truth
from toolkit._operations.sight import contents

from toolkit._base.values import to_json
from toolkit.formats import snbt
from toolkit.gamedata import Item, Kind, kind_of
from toolkit.worlds import SavedWorld, nbt
from toolkit.worlds._decoder import decode_chunk
from toolkit.worlds._region import read_record

pytestmark = needs_samples


def dimension_of(file):
    return SavedWorld(SAMPLES / file.split("/")[0]).dimension("nether" if "nether" in file else "overworld")


def as_if_finished(dimension, x, z):
    stored = read_record(dimension.folder / "region", x, z).parse()
    return decode_chunk(stored | {"Status": "full"}, x, z, 0)


def words(line):
    return contents.plain_text(line, 0 if isinstance(line, str) and line[:1] in '"{' else 5000)


@pytest.mark.parametrize(("file", "wanted"), truth("regions").items(), ids=list(truth("regions")))
def test_a_region_matches(file, wanted):
    dimension = dimension_of(file)
    chunks = {place: dimension.chunk(*place) for place in dimension.saved_chunks()}
    assert len(chunks) == wanted["chunks"]
    assert sum(chunk.known for chunk in chunks.values()) == wanted["full_chunks"]
    assert Counter(str(chunk.data_version) for chunk in chunks.values()) == wanted["data_versions"]
    starts = [[name, *place] for place, chunk in chunks.items() for name in chunk.structures]
    assert sorted(starts) == sorted(wanted["structure_starts"])

    entities = {at: (each, c) for c in chunks.values() for at, each in c.block_entities.items()}
    unfinished = [dimension.nbt(*place) for place, chunk in chunks.items() if not chunk.known]
    others = [each for stored in unfinished for each in stored.get("block_entities", ())]
    ids = [each["id"] for each in [*(each for each, _ in entities.values()), *others]]
    assert Counter(ids) == wanted["block_entities"]
    held = {
        at: to_json(contents.describe(each, chunk.data_version)) for at, (each, chunk) in entities.items()
    }
    for container in wanted["containers"]:
        assert held[tuple(container["pos"])]["items"] == container["items"]
    for chest in wanted["loot_chests"]:
        assert held[tuple(chest["pos"])] == {"lootTable": chest["loot_table"]}
    for sign in wanted["signs"]:
        entity, read = entities[tuple(sign["pos"])][0], held[tuple(sign["pos"])]["sign"]
        for side in ("front", "back"):
            stored = [line.get("", line) if isinstance(line, dict) else line for line in sign[side]]
            assert snbt.plain(entity[f"{side}_text"]["messages"]) == stored
            assert read.get(side, [""] * 4) == list(map(words, stored))

    if not wanted["full_chunks"]:  # the LZ4 file, whose chunks we call unknown
        assert dimension.blocks([*wanted["blocks"][0][:3]] * 2).ids.item() == 0
        chunks = {place: as_if_finished(dimension, *place) for place in chunks}
    for x, y, z, state in wanted["blocks"]:
        assert chunks[x >> 4, z >> 4].state(x, y, z) == state
        if wanted["full_chunks"]:
            assert dimension.blocks([x - 3, y - 20, z + 17, x, y + 1, z - 1]).state(x, y, z) == state
    for x, y, z, biome in wanted["biomes"]:
        assert chunks[x >> 4, z >> 4].biome(x, y, z) == biome
    for x, z, y, state in wanted["surface"]:
        chunk = chunks[x >> 4, z >> 4]
        column = [(at, chunk.state(x, at, z)) for at in range(chunk.max_y, chunk.min_y - 1, -1)]
        assert next((each for each in column if kind_of(each[1]) is not Kind.AIR), (None, None)) == (y, state)


@pytest.mark.parametrize(("file", "wanted"), truth("entities").items(), ids=list(truth("entities")))
def test_entities_match(file, wanted):
    world = dimension_of(file)
    places = list(world.saved_chunks("entities"))
    found = [entity for place in places for entity in world.entities(*place)]
    assert Counter(str(world.nbt(*at, "entities")["DataVersion"]) for at in places) == wanted["data_versions"]
    assert Counter(entity["id"] for entity in found) == wanted["counts"]
    listed = [[entity["id"], *entity["Pos"]] for entity in found]
    assert all(each in listed for each in wanted["first"])


@pytest.mark.parametrize(("file", "wanted"), truth("poi").items(), ids=list(truth("poi")))
def test_points_of_interest_match(file, wanted):
    world = dimension_of(file)
    places = list(world.saved_chunks("poi"))
    found = {at: kind for place in places for at, kind in world.points_of_interest(*place).items()}
    assert Counter(str(world.nbt(*at, "poi")["DataVersion"]) for at in places) == wanted["data_versions"]
    assert Counter(found.values()) == wanted["counts"]
    assert all(found[x, y, z] == kind for kind, x, y, z in wanted["first"])


@pytest.mark.parametrize(("file", "wanted"), truth("dat").items(), ids=list(truth("dat")))
def test_a_players_or_a_levels_file_matches(file, wanted):
    world, name = SavedWorld(SAMPLES / file.split("/")[0]), (SAMPLES / file).stem
    if "playerdata" in file:
        assert list(world.players()) == [name]
        player = world.player(name).nbt
        items = [to_json(Item.read(item, slot=int(item["Slot"]))) for item in player["Inventory"]]
        found = {"data_version": player["DataVersion"], "pos": player["Pos"], "health": player["Health"]}
        found["dimension"] = player["Dimension"]
        found["inventory"] = [{key: item[key] for key in ("slot", "id", "count")} for item in items]
    elif name == "level":
        level = world.level().nbt
        spawn = level["spawn"]["pos"] if "spawn" in level else [level[f"Spawn{axis}"] for axis in "XYZ"]
        found = {"data_version": level["DataVersion"], "version": level["Version"]["Name"], "spawn": spawn}
        found["name"] = level["LevelName"]
    else:
        found = {"data_version": nbt.loads((SAMPLES / file).read_bytes())["DataVersion"]}
        if limit := world.data(name).nbt.get("minecraft:max_block_modifications"):
            found["max_block_modifications"] = limit
    assert json.loads(json.dumps(found)) == wanted


def test_old_biomes_have_their_names():
    """The independent reader has none for 1.16. This chunk's chest is of a taiga village."""
    assert dimension_of("1.16.5").chunk(4, -27).biome(72, 73, -421) in (
        "minecraft:taiga",
        "minecraft:taiga_hills",
    )


def test_real_nbt_is_written_back_as_nbtlib_reads_it():
    schematics = [path for path in (SAMPLES / "schematics").iterdir() if path.stat().st_size < 4000]
    for path in [*SAMPLES.rglob("*.dat"), *schematics]:
        written = nbtlib.File.parse(io.BytesIO(nbt.dumps(nbt.loads(path.read_bytes()))))
        assert written.snbt() == nbtlib.load(path).snbt(), path
