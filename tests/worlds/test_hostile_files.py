"""Damaged and oversized files. Whatever they hold, the answer is a chunk or a WorldError."""

import contextlib
import json
import random
import struct
import tracemalloc
import zlib

import pytest
from support.worlds import PACKERS, chunk_nbt, filled, packed_indexes, palette_entry, write_region
from toolkit._operations.sight import contents

from toolkit._base.values import to_json
from toolkit.gamedata import UNKNOWN
from toolkit.worlds import SavedWorld, WorldError, nbt

BOOK = {"id": "written_book", "components": {"minecraft:written_book_content": {"pages": [{"raw": "a"}]}}}
BOX = {"id": "shulker_box", "Slot": nbt.Byte(1), "components": {"minecraft:container": [{"item": BOOK}]}}
HELD = [
    {"x": 1, "y": 1, "z": 1, "Items": [BOOK, BOX], "CustomName": {"text": "a", "extra": ["b"]}},
    {"x": 2, "y": 1, "z": 1, "front_text": {"messages": ['{"text":"a"}', ""]}},
]
START = {"starts": {"minecraft:igloo": {"Children": [{"BB": nbt.IntArray(range(6))}]}}}
NEW = chunk_nbt(blocks=filled(0, 0, 0, 3, 3, 3, "oak_log[axis=y]"), entities=HELD, structures=START)
SECTION = {"Y": 0, "Palette": [palette_entry("air"), palette_entry("stone")]}
LEVEL = {"xPos": 0, "zPos": 0, "Status": "full", "Biomes": nbt.IntArray([1] * 32), "TileEntities": HELD}
LEVEL |= {"Sections": [SECTION | {"BlockStates": packed_indexes([1] * 4096, 4)}], "Entities": [{"id": "cow"}]}
OLD = {"DataVersion": 2586, "Level": LEVEL}
OTHER_PARTS = {"Position": nbt.IntArray([0, 0]), "Entities": [{"id": "cow"}]}
OTHER_PARTS |= {"Sections": {"0": {"Records": [{"pos": nbt.IntArray([1, 2, 3]), "type": "home"}]}}}
ODD = [
    0,
    -1,
    200,
    2**31 - 1,
    nbt.Long(-(2**63)),
    0.5,
    float("nan"),
    float("inf"),
    "",
    "x[",
    "\ud800",
    [],
    [[]],
    [1],
]
ODD += [{}, [{}], ["a"], nbt.LongArray([-1] * 256), nbt.ByteArray([1] * 256), nbt.IntArray([]), [0.5] * 256]


def read_everything(folder):
    dimension = SavedWorld(folder).dimension()
    chunk = dimension.chunk(0, 0)
    assert chunk.known == (dimension.blocks([0, -20, 0, 15, 20, 15]).state(0, 0, 0) != UNKNOWN)
    assert all(type(state) is str for state in (*chunk.palette, *chunk.biomes))
    held = [to_json(contents.describe(each, 4000)) for each in chunk.block_entities.values()]
    told = [chunk.why_unknown, chunk.palette, chunk.biome(0, 0, 0), chunk.structures, held]
    json.dumps(told, ensure_ascii=False, allow_nan=False).encode()
    for read in (dimension.entities, dimension.points_of_interest, dimension.nbt):
        with contextlib.suppress(WorldError):
            read(0, 0)
    return chunk.known


def damaged(data, chance):
    data = bytearray(data)
    at = chance.randrange(len(data))
    data[at : at + chance.choice([0, 1, 1, 4, len(data)])] = chance.choice(
        [b"", b"\xff" * 4, chance.randbytes(1)]
    )
    return bytes(data)


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if type(value) is list else ():
        yield value, key
        yield from places_in(value[key])


@pytest.mark.parametrize("method", PACKERS)
def test_damaged_bytes(tmp_path, method):
    chance, known = random.Random(method), []
    for _ in range(150):
        plain, stage = nbt.dumps(chance.choice([NEW, OLD])), chance.randrange(3)
        packed = PACKERS[method](damaged(plain, chance) if stage == 0 else plain)
        path = write_region(
            tmp_path / "region", {(0, 0): damaged(packed, chance) if stage == 1 else packed}, method
        )
        if stage == 2:
            data = path.read_bytes()
            path.write_bytes(
                damaged(data[:4], chance) + data[4:8192] + damaged(data[8192:8200], chance) + data[8200:]
            )
        known.append(read_everything(tmp_path))
    assert set(known) == {True, False}


@pytest.mark.parametrize("whole", [NEW, OLD, OTHER_PARTS], ids=["new", "old", "entities and poi"])
def test_any_value_may_be_missing_or_of_another_type(tmp_path, whole):
    chance, stored = random.Random(1), nbt.loads(nbt.dumps(whole))
    for holder, key in list(places_in(stored)):
        before = holder.copy()
        for odd in [None, *chance.sample(ODD, 4)]:
            holder.pop(key) if odd is None else holder.__setitem__(key, odd)
            for part in ("entities", "poi") if whole is OTHER_PARTS else ("region",):
                write_region(tmp_path / part, {(0, 0): stored})
            read_everything(tmp_path)
            holder.clear()
            holder.update(before) if isinstance(holder, dict) else holder.extend(before)


def listed(tag, count, body=b""):
    return b"\x0a\0\0\x09\0\0" + struct.pack(">bi", tag, count) + body + b"\0"


BOMBS = {
    "a zlib bomb": (2, lambda: zlib.compress(bytes(20 << 20))),
    "an LZ4 bomb": (4, lambda: struct.pack("<8sBIII", b"LZ4Block", 0x26, 1, 2**31, 0) + b"\0"),
    "a list of nothing": (3, lambda: listed(0, 2**31 - 1)),
    "many compounds": (2, lambda: zlib.compress(listed(10, 900_000, bytes(900_000)))),
    "many lists": (2, lambda: zlib.compress(listed(9, 900, (b"\x0a\0\0\x03\x84" + bytes(900)) * 900))),
    "a long array": (3, lambda: b"\x0a\0\0\x0c\0\0\x7f\xff\xff\xff"),
    "an array that leads back": (3, lambda: b"\x0a\0\0\x07\0\0\xff\xff\xff\xf9\0"),
    "deep nesting": (3, lambda: b"\x0a\0\0" * 5000),
}


@pytest.mark.parametrize("name", BOMBS)
def test_oversized_input_is_refused_in_bounded_memory(tmp_path, monkeypatch, name):
    monkeypatch.setattr(nbt, "MAX_BYTES", 1 << 20)  # smaller limits, for a quick test
    monkeypatch.setattr(nbt, "MAX_VALUES", 10_000)
    method, make = BOMBS[name]
    write_region(tmp_path / "region", {(0, 0): make()}, method)
    dimension = SavedWorld(tmp_path).dimension()
    tracemalloc.start()
    try:
        assert not dimension.chunk(0, 0).known
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()
