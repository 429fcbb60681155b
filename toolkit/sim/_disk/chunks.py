"""A chunk's blocks as the game stores them, and a region file as the game writes it."""

import functools
import os
import struct
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from toolkit._base import files
from toolkit.sim._blocks import split_state, whole_state
from toolkit.worlds import nbt

from .._block_entities import Nbt, upgraded
from .._blocks import AIR, AIRS, HEIGHTS, Blocks, Cell, Chunk, Column, Ground, index_of
from .._shapes import is_solid

if TYPE_CHECKING:
    from toolkit.worlds import Dimension

DATA_VERSION = 4671  # 1.21.11, the last with `region` at the top of the world's folder
_NEW_PALETTES, _NEW_KEYS = 5023, 5119  # 26.3 and 26.4
_BIOMES = {"minecraft:the_nether": "minecraft:nether_wastes", "minecraft:the_end": "minecraft:the_end"}
_EMPTY = [AIR] * 4096

_SECTOR = 4096
_HEADER_SECTORS = 2
_MOST_SECTORS = 255
_ZLIB, _EXTERNAL = 2, 128


class Stored(Ground):
    """A chunk in the world's files. One that is missing or unfinished there is empty, and has no height."""

    def __init__(self, dimension: "Dimension", x: int, z: int, blocks: Blocks) -> None:
        self._dimension, self._blocks = dimension, blocks
        self._chunk = chunk = dimension.chunk(x, z)
        self._sections: dict[int, Sequence[str]] = {}
        self.heights = range(chunk.min_y, chunk.max_y + 1)

    @functools.cached_property
    def tag(self) -> Nbt | None:
        """Read before the first save, which is the first thing that could change it."""
        return self._dimension.nbt(self._chunk.x, self._chunk.z) if self.heights else None

    def section(self, y: int) -> Sequence[str]:
        start = 16 * y - self._chunk.min_y
        if not 0 <= start < len(self._chunk.ids):
            return _EMPTY
        if y not in self._sections:
            states = [self._blocks.upgraded(state) for state in self._chunk.palette]
            self._sections[y] = [states[n] for n in self._chunk.ids[start : start + 16].ravel().tolist()]
        return self._sections[y]

    def block_entities(self) -> dict[Cell, Nbt]:
        return {cell: upgraded(data, self._blocks.since) for cell, data in self._chunk.block_entities.items()}


def encode(chunk: Chunk, column: Column | None, version: int = DATA_VERSION) -> bytes:
    """A zlib stream. A chunk from a real save keeps its own version, and all that was not changed."""
    dimension, x, z = chunk
    form = version if version >= _NEW_PALETTES else DATA_VERSION
    if column is None:
        return _untouched(chunk, form)
    ground = column.ground
    tag = ground.tag if isinstance(ground, Stored) else None
    own = {"xPos": x, "zPos": z, "DataVersion": min(version, form)}  # which says how signs are written
    tag = dict(tag or _generated(dimension, not isinstance(ground, Stored), form) | own)
    is_old, heights = "Level" in tag, ground.heights or HEIGHTS
    level = tag
    if is_old:
        level = tag["Level"] = dict(tag["Level"])

    changed: dict[int, list[str]] = {}
    placed, held = dict(column.placed), dict(column.data)  # a test on another thread may be building
    for cell, block in placed.items():
        if cell[1] in heights:
            if (y := cell[1] >> 4) not in changed:
                changed[y] = list(ground.section(y))
            changed[y][index_of(*cell)] = whole_state(block)
    if changed:  # light is not simulated, and a chunk without these is lit again by whatever loads it
        level.pop("isLightOn", None)
        level.pop("starlight.light_version", None)
    key = "Sections" if is_old else "sections"
    sections = {section["Y"]: section for section in level[key]}
    for y, states in changed.items():
        packed = _container(states, tag["DataVersion"], always_data=is_old)
        blocks = {"block_states": packed}
        fields = {"Palette": packed["palette"], "BlockStates": packed["data"]} if is_old else blocks
        sections[y] = sections.get(y, {"Y": nbt.Byte(y)}) | fields
    level[key] = [sections[y] for y in sorted(sections)]
    level["TileEntities" if is_old else "block_entities"] = [
        data | {"x": at[0], "y": at[1], "z": at[2], "keepPacked": nbt.Byte(0)}
        for at, data in held.items()
        if at[1] in heights
    ]
    spots = {index_of(at[0], 0, at[2]) for at in placed}
    level["Heightmaps"] = _heightmaps(
        level.get("Heightmaps", {}), spots, heights, lambda y: changed.get(y) or ground.section(y)
    )
    return zlib.compress(nbt.dumps(tag))


@functools.lru_cache(maxsize=2048)
def _untouched(chunk: Chunk, version: int) -> bytes:
    """Every new world has hundreds of these, so only their places are encoded afresh."""
    place = nbt.dumps({"xPos": chunk[1], "zPos": chunk[2]})
    return zlib.compress(_flat_nbt(chunk[0], version)[:-1] + place[3:], 1)  # two compounds as one


@functools.cache
def _flat_nbt(dimension: str, version: int) -> bytes:
    return nbt.dumps(_generated(dimension, True, version))


@functools.cache
def _generated(dimension: str, has_ground: bool, version: int) -> Nbt:
    def section(y: int) -> Sequence[str]:
        return Ground().section(y) if has_ground else _EMPTY

    biomes, ys = {"palette": [_BIOMES.get(dimension, "minecraft:plains")]}, range(-4, 20)
    return {
        "DataVersion": version,
        "status" if version >= _NEW_KEYS else "Status": "minecraft:full",
        "yPos": ys[0],
        "LastUpdate": nbt.Long(0),
        "InhabitedTime": nbt.Long(0),
        "sections": [
            {"Y": nbt.Byte(y), "block_states": _container(section(y), version), "biomes": biomes} for y in ys
        ],
        "Heightmaps": _heightmaps(dict.fromkeys(_STOPS, (0,) * 37), set(range(256)), HEIGHTS, section),
        "block_entities": [],
        "block_ticks": [],
        "fluid_ticks": [],
        "structures": {"References": {}, "starts": {}},
    }


def _container(states: Sequence[str], version: int, *, always_data: bool = False) -> Nbt:
    numbers = {state: number for number, state in enumerate(dict.fromkeys(states))}
    container: Nbt = {"palette": [_palette_entry(state, version) for state in numbers]}
    if len(numbers) > 1 or always_data:
        container["data"] = _pack(
            [numbers[state] for state in states], max(4, (len(numbers) - 1).bit_length())
        )
    return container


def _palette_entry(state: str, version: int) -> Nbt | str:
    block, properties = split_state(state)
    if version >= _NEW_PALETTES and state == whole_state(block):
        return block
    name_key, properties_key = ("id", "properties") if version >= _NEW_PALETTES else ("Name", "Properties")
    return {name_key: block} | ({properties_key: properties} if properties else {})


def _pack(numbers: list[int], bits: int) -> nbt.LongArray:
    """No number spans two longs."""
    each, longs = 64 // bits, nbt.LongArray()
    for start in range(0, len(numbers), each):
        long = 0
        for number in reversed(numbers[start : start + each]):
            long = long << bits | number
        longs.append(long - (long >> 63 << 64))
    return longs


def _heightmaps(old: Nbt, spots: set[int], heights: range, section: Callable[[int], Sequence[str]]) -> Nbt:
    """With the columns at `spots` measured again."""
    tops: defaultdict[str, dict[int, int]] = defaultdict(dict)
    for y in range(heights[-1] >> 4, (heights[0] >> 4) - 1, -1):
        states = section(y)
        if states[0] == AIR and states.count(AIR) == len(states):
            continue
        for name, stops in _STOPS.items():
            for spot in spots - tops[name].keys():
                for layer in range(15, -1, -1):
                    if stops(states[layer << 8 | spot]):
                        tops[name][spot] = 16 * y + layer + 1 - heights[0]
                        break
    bits, maps = len(heights).bit_length(), dict(old)
    for name in _STOPS.keys() & old.keys():
        values = [
            long >> shift & (1 << bits) - 1 for long in old[name] for shift in range(0, 65 - bits, bits)
        ]
        maps[name] = _pack([tops[name].get(n, 0) if n in spots else values[n] for n in range(256)], bits)
    return maps


@functools.lru_cache(maxsize=4096)
def _blocks_motion(state: str) -> bool:
    is_wet = state.startswith(("minecraft:water[", "minecraft:lava[")) or "waterlogged=true" in state
    return is_wet or is_solid(state)


_STOPS: dict[str, Callable[[str], bool]] = {
    "WORLD_SURFACE": lambda state: state not in AIRS,
    "OCEAN_FLOOR": is_solid,
    "MOTION_BLOCKING": _blocks_motion,
    "MOTION_BLOCKING_NO_LEAVES": lambda state: _blocks_motion(state) and "_leaves[" not in state,
}


def write_chunks(path: Path, chunks: Mapping[tuple[int, int], bytes | None]) -> None:
    """Store each chunk, given as a zlib stream. None deletes one.

    The data goes to free sectors and then the header changes. Only after that can the old sectors be used
    again, and they are. The last sector is left short, since the game pads it only on closing.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    with path.open("r+b", buffering=0) as file:
        header = bytearray(file.read(_HEADER_SECTORS * _SECTOR).ljust(_HEADER_SECTORS * _SECTOR, b"\0"))
        used = bytearray(b"\1" * _HEADER_SECTORS)
        for (entry,) in struct.iter_unpack(">I", header[:_SECTOR]):
            if entry:
                _mark(used, entry >> 8, entry & 255, b"\1")
        is_new = len(used) == _HEADER_SECTORS  # so nobody can be following its header yet
        for (x, z), packed in chunks.items():
            at, outside = 4 * (x % 32 + z % 32 * 32), path.with_name(f"c.{x}.{z}.mcc")
            (old,), entry, is_outside = struct.unpack_from(">I", header, at), 0, False
            if packed is not None:
                if is_outside := len(packed) + 5 > _MOST_SECTORS * _SECTOR:
                    replace_file(outside, packed)
                    packed = b""
                record = struct.pack(">IB", len(packed) + 1, _ZLIB + _EXTERNAL * is_outside) + packed
                count = -(-len(record) // _SECTOR)
                start = (used + bytes(count)).find(bytes(count))
                _mark(used, start, count, b"\1")
                file.seek(start * _SECTOR)
                file.write(record)
                entry = start << 8 | count
            struct.pack_into(">I", header, at, entry)
            struct.pack_into(">I", header, _SECTOR + at, int(time.time()))
            if not is_new:
                file.seek(0)
                file.write(header)
            if old:
                _mark(used, old >> 8, old & 255, b"\0")
                if not is_outside:
                    outside.unlink(missing_ok=True)
        if is_new:
            file.seek(0)
            file.write(header)


def replace_file(path: Path, content: bytes) -> None:
    """All of it or none of it, as the game writes a `.dat` file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    partial.write_bytes(content)
    files.replace_file(partial, path)


def _mark(used: bytearray, start: int, count: int, flag: bytes) -> None:
    used.extend(bytes(max(0, start + count - len(used))))
    used[start : start + count] = flag * count
