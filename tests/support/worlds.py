"""Small world files of our own in each of the game's forms, and the real samples."""

import gzip
import json
import struct
import zlib

import lz4.block
import pytest

from support.processes import SHARED
from toolkit.gamedata import BlockState
from toolkit.worlds import nbt

SAMPLES = SHARED / "samples" / "worlds"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample worlds are absent")


def truth(part):
    return json.loads((SAMPLES / "truth.json").read_text("utf-8"))[part] if SAMPLES.is_dir() else {}


def packed_indexes(indexes, bits):
    each = 64 // bits
    runs = (indexes[start : start + each] for start in range(0, len(indexes), each))
    longs = (sum(index << bits * place for place, index in enumerate(run)) for run in runs)
    return nbt.LongArray((number + 2**63) % 2**64 - 2**63 for number in longs)


def palette_entry(state):
    name, _, listed = state.rstrip("]").partition("[")
    properties = dict(pair.split("=") for pair in listed.split(",") if pair)
    return {"Name": name if ":" in name else f"minecraft:{name}"} | (
        {"Properties": properties} if listed else {}
    )


def chunk_nbt(x=0, z=0, blocks=None, *, version=4671, entities=(), entry=palette_entry, **fields):
    """A finished chunk from y 0 to 95. `blocks` maps world coordinates to states."""
    sections = []
    for y in range(6):
        palette, indexes = {"air": 0}, [0] * 4096
        for (bx, by, bz), state in (blocks or {}).items():
            if (bx >> 4, by >> 4, bz >> 4) == (x, y, z):
                indexes[by % 16 * 256 + bz % 16 * 16 + bx % 16] = palette.setdefault(state, len(palette))
        states = {"palette": list(map(entry, palette))}
        if len(palette) > 1:
            states["data"] = packed_indexes(indexes, max(4, (len(palette) - 1).bit_length()))
        sections.append(
            {"Y": nbt.Byte(y), "block_states": states, "biomes": {"palette": ["minecraft:plains"]}}
        )
    place = {"xPos": x, "yPos": 0, "zPos": z, "Status": "minecraft:full"}
    held = [each for each in entities if (each["x"] >> 4, each["z"] >> 4) == (x, z)]
    return {"DataVersion": version, **place, "sections": sections, "block_entities": held} | fields


def lz4_stream(data):
    """Alternate pieces are stored as they are, as lz4-java does with those that do not shrink."""
    stream = b""
    for number, start in enumerate(range(0, len(data), 500)):
        piece = data[start : start + 500]
        body, token = (piece, 0x16) if number % 2 else (lz4.block.compress(piece, store_size=False), 0x26)
        stream += struct.pack("<8sBIII", b"LZ4Block", token, len(body), len(piece), 0) + body
    return stream + struct.pack("<8sBIII", b"LZ4Block", 0x16, 0, 0, 0)


PACKERS = {1: gzip.compress, 2: zlib.compress, 3: bytes, 4: lz4_stream}


def write_region(folder, chunks, method=2):
    """`chunks` maps x and z, all in one region, to NBT or to bytes that are packed already."""
    header, body = bytearray(8192), b""
    for (x, z), chunk in chunks.items():
        packed = chunk if isinstance(chunk, bytes) else PACKERS[method](nbt.dumps(chunk))
        body += bytes(-len(body) % 4096)
        record = struct.pack(">IB", len(packed) + 1, method) + packed
        entry = (2 + len(body) // 4096) << 8 | -(-len(record) // 4096)
        struct.pack_into(">I", header, 4 * (x % 32 + z % 32 * 32), entry)
        body += record
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"r.{x >> 5}.{z >> 5}.mca"
    path.write_bytes(header + body)
    return path


def write_world(folder, blocks, entities=(), *, side=2, **options):
    """The chunks from 0, 0 up to `side`."""
    places = [(x, z) for x in range(side) for z in range(side)]
    write_region(
        folder / "region", {at: chunk_nbt(*at, blocks, entities=entities, **options) for at in places}
    )
    return folder


def filled(x1, y1, z1, x2, y2, z2, state):
    return {(x, y, z): state for x in range(x1, x2 + 1) for y in range(y1, y2 + 1) for z in range(z1, z2 + 1)}


def whole_state(text):
    return BlockState.parse(text).whole.text
