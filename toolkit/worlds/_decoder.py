"""From a chunk's NBT to arrays. Each chunk is read by its own version, since one file can hold several."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from toolkit._base.errors import clipped
from toolkit.gamedata import AIR, UNKNOWN, BlockState, Box, versions
from toolkit.worlds._chunk import Chunk
from toolkit.worlds._errors import WorldError, expecting
from toolkit.worlds.nbt import typed

_MAX_STATES = 16_384
_WAS_FINISHED = ("heightmaps", "spawn", "full")  # how each version marks a whole chunk from before 1.18
# Before 1.18 a chunk holds biomes by number.
_BIOME_RUNS = {
    0: """ocean plains desert mountains forest taiga swamp river nether_wastes the_end frozen_ocean
        frozen_river snowy_tundra snowy_mountains mushroom_fields mushroom_field_shore beach desert_hills
        wooded_hills taiga_hills mountain_edge jungle jungle_hills jungle_edge deep_ocean stone_shore
        snowy_beach birch_forest birch_forest_hills dark_forest snowy_taiga snowy_taiga_hills giant_tree_taiga
        giant_tree_taiga_hills wooded_mountains savanna savanna_plateau badlands wooded_badlands_plateau
        badlands_plateau small_end_islands end_midlands end_highlands end_barrens warm_ocean lukewarm_ocean
        cold_ocean deep_warm_ocean deep_lukewarm_ocean deep_cold_ocean deep_frozen_ocean""",
    127: "the_void",
    129: "sunflower_plains desert_lakes gravelly_mountains flower_forest taiga_mountains swamp_hills",
    140: "ice_spikes",
    149: "modified_jungle",
    151: "modified_jungle_edge",
    155: "tall_birch_forest tall_birch_hills dark_forest_hills snowy_taiga_mountains",
    160: """giant_spruce_taiga giant_spruce_taiga_hills modified_gravelly_mountains shattered_savanna
        shattered_savanna_plateau eroded_badlands modified_wooded_badlands_plateau modified_badlands_plateau
        bamboo_jungle bamboo_jungle_hills soul_sand_valley crimson_forest warped_forest basalt_deltas
        dripstone_caves lush_caves""",
}
_OLD_BIOMES = {
    number: f"minecraft:{name}"
    for first, run in _BIOME_RUNS.items()
    for number, name in enumerate(run.split(), first)
}

Nbt = dict[str, Any]


def decode_chunk(nbt: Nbt, x: int, z: int, saved_at: int) -> Chunk:
    version = nbt.get("DataVersion")
    if not isinstance(version, int) or version < versions.V1_16_SNAPSHOT:
        raise WorldError("It was last saved before 1.16. The game upgrades it when a player comes near.")
    try:
        with expecting("a chunk"):
            return _decode(
                nbt, Chunk(x, z, data_version=version, saved_at=saved_at), version < versions.V1_18_SNAPSHOT
            )
    except WorldError as error:
        if version <= versions.NEWEST:
            raise
        newer = f"Its format, data version {version}, is newer than 26.4, the last that this Toolkit knows."
        raise WorldError(f"{newer} {error}") from None


def _decode(nbt: Nbt, chunk: Chunk, is_old: bool) -> Chunk:
    level = nbt["Level"] if is_old else nbt
    if (level["xPos"], level["zPos"]) != (chunk.x, chunk.z):
        raise WorldError("Its place in the region file holds another chunk.")
    structures = level.get("Structures" if is_old else "structures", {})
    starts = structures.get("Starts" if is_old else "starts", {})
    boxes = {name: _extent(start) for name, start in starts.items() if start.get("Children")}
    status = (level.get("Status") or level["status"]).removeprefix("minecraft:")  # each is renamed in 26.4
    deepening = level.get("below_zero_retrogen") or level.get("retrogen", {})
    is_shallow = status != "full"
    if is_shallow and deepening.get("target_status", "").removeprefix("minecraft:") not in _WAS_FINISHED:
        why = f"The game has not finished generating it (its status is {clipped(status, 40)})."
        return evolve(chunk, why_unknown=why, structures=boxes)

    if is_old:
        blocks = {s["Y"]: (s["Palette"], s["BlockStates"]) for s in level["Sections"] if "Palette" in s}
        low, high = min([0, *blocks]), max([15, *blocks])
    else:
        # The sections past the world's ends hold only light.
        blocks = {s["Y"]: _container(s["block_states"]) for s in level["sections"] if "block_states" in s}
        low, high = 0 if is_shallow else min(level.get("yPos", 127), *blocks, 127), max(blocks)
    if not -128 <= low <= high <= 127:
        raise WorldError("Its sections lie outside any world's height.")
    palette, ids = _stack(blocks, low, _state_of, AIR, _block_indexes, side=16)
    if is_old:
        numbers, cells = np.unique(
            np.asarray(level.get("Biomes", ())[:16_384], np.int32), return_inverse=True
        )
        biomes = tuple(_OLD_BIOMES.get(number, f"biome {number}") for number in numbers.tolist())
        biome_ids = cells.astype(np.uint16).reshape(-1, 4, 4)
    else:
        stored = ((s["Y"], s.get("biomes") or s.get("noise_biomes")) for s in level["sections"])
        sections = {y: _container(each) for y, each in stored if each and y <= high}
        biomes, biome_ids = _stack(sections, low, _biome_of, UNKNOWN, _biome_indexes, side=4)
    entities = typed(level.get("TileEntities" if is_old else "block_entities", []))
    ids = ids.astype(np.uint8) if len(palette) <= 256 else ids
    ids.flags.writeable = biome_ids.flags.writeable = False
    return evolve(
        chunk,
        min_y=low * 16,
        max_y=high * 16 + 15,
        palette=palette,
        ids=ids,
        biomes=biomes,
        biome_ids=biome_ids,
        block_entities={(int(each["x"]), int(each["y"]), int(each["z"])): each for each in entities},
        structures=boxes,
        is_shallow=is_shallow,
        inhabited=int(level.get("InhabitedTime", 0)),
    )


def _container(stored: Nbt) -> tuple[list[Any], Any]:
    """A section's palette and its packed indexes."""
    return stored["palette"], stored.get("data")


def _state_of(entry: Any) -> str:
    # From 26.3 the keys are others, and a block in its default state is written without its properties.
    if isinstance(entry, str):
        return BlockState.parse(entry).whole.text
    if "Name" in entry:
        return _text_of(entry["Name"], *(entry.get("Properties") or {}).items())
    return BlockState.parse(_text_of(entry["id"], *(entry.get("properties") or {}).items())).whole.text


@functools.lru_cache(4096)
def _text_of(name: str, *properties: tuple[str, str]) -> str:
    """Chunks share it, which saves both time and memory."""
    return BlockState(name, dict(properties)).text


def _biome_of(entry: Any) -> str:
    name: str = entry if isinstance(entry, str) else entry["id"]
    return name if ":" in name else "minecraft:" + name


def _stack(
    sections: dict[int, tuple[list[Any], Any]],
    low: int,
    name_of: Callable[[Any], str],
    filler: str,
    indexes_of: Callable[[Sequence[int], int], NDArray[np.int64]],
    *,
    side: int,
) -> tuple[tuple[str, ...], NDArray[np.uint16]]:
    """One palette and one array for all sections, up to the last that holds more than `filler`."""
    numbers = {filler: 0}
    tables = {
        y: [numbers.setdefault(name_of(entry), len(numbers)) for entry in palette]
        for y, (palette, _) in sections.items()
        if y >= low
    }
    if len(numbers) > _MAX_STATES:
        raise WorldError(f"It has more than {_MAX_STATES:,} different blocks.")
    tables = {y: table for y, table in tables.items() if table != [0]}
    ids = np.zeros((max(tables, default=low - 1) + 1 - low, side**3), np.uint16)
    for y, table in tables.items():
        if len(table) == 1:
            ids[y - low] = table[0]
        else:
            indexes = indexes_of(sections[y][1], (len(table) - 1).bit_length())
            ids[y - low] = np.array(table, np.uint16).take(indexes)
    return tuple(numbers), ids.reshape(-1, side, side)


def _block_indexes(longs: Sequence[int], bits: int) -> NDArray[np.int64]:
    return _indexes(longs, max(bits, 4), 4096)


def _biome_indexes(longs: Sequence[int], bits: int) -> NDArray[np.int64]:
    """From 26.4 a section may have a biome for each block. A cell then takes that of its middle."""
    if len(longs) < 64:
        return _indexes(longs, bits, 64)
    return _indexes(longs, bits, 4096).reshape(16, 16, 16)[2::4, 2::4, 2::4].ravel()


def _indexes(longs: Sequence[int], bits: int, count: int) -> NDArray[np.int64]:
    """From 1.16 no index spans two longs."""
    each = 64 // bits
    if len(longs) != -(-count // each):
        raise WorldError("A section's data does not fit its palette.")
    spread = np.asarray(longs, np.int64)[:, None] >> np.arange(0, each * bits, bits)
    return spread.ravel()[:count] & (1 << bits) - 1


def _extent(start: Nbt) -> Box:
    x1, y1, z1, x2, y2, z2 = zip(*(map(int, piece["BB"][:6]) for piece in start["Children"]), strict=True)
    return Box(min(x1), min(y1), min(z1), max(x2), max(y2), max(z2))
