"""Reads Sponge, Litematica, MCEdit and structure files, told apart by what they hold. Writes Sponge."""

import functools
import gzip
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from operator import index
from typing import Any

import numpy as np
from attrs import evolve

from toolkit._base.errors import clipped
from toolkit.gamedata import AIR, BlockState, Box, Position, block_types, versions
from toolkit.worlds import WorldError, nbt

from . import mcedit
from .model import (
    AT_A_TIME,
    MAX_CELLS,
    NOTHING,
    VOID,
    Grid,
    Nbt,
    Piece,
    Schematic,
    checked_size,
    is_inside,
    locate,
    number_at,
    refusal,
    tally,
    upright,
)
from .old_data import by_name

_MAX_STATES = 65_536  # the game has about 30,000
_MAX_NUMBER = 1 << 20
_MAX_REGIONS = 1_000
_ID = r"(?:[a-z0-9_.-]{1,100}:)?[a-z0-9_./-]{1,200}"
_PROPERTY = r"[a-z0-9_]{1,100}=[a-z0-9_]{1,100}"
_STATE = re.compile(rf"{_ID}(?:\[(?:{_PROPERTY}(?:,{_PROPERTY}){{0,31}})?\])?")
_FORMATS = "Sponge (.schem), Litematica (.litematic), MCEdit (.schematic) or a structure file (.nbt)"
_BEDROCK = re.compile(rb"\x0a\0\0.{1,200}?\x0e\0format_version|\x16\0structure_world_origin", re.S)
_HOLDS_DATA = re.compile(  # it finds the same in a block as in the id of its block entity
    r"(?P<head>skull|(?<!piston)_head)|(?P<hive>beehive|bee_nest)|(?P<brushed>brushable|suspicious)"
    r"|(?P<items>chest|barrel|shulker|hopper|dispenser|dropper|crafter|furnace|smoker|brewing|campfire|shelf)"
    r"|(?P<piston>:(moving_)?piston$)|sign|banner|bed$|beacon|conduit|bell$|lectern|jukebox|spawner|vault"
    r"|command|structure|jigsaw|test_|comparator|daylight|enchanting|end_portal$|gateway|sculk_|decorated"
    r"|creaking|statue"
)

Held = Iterable[tuple[Position, Nbt]]
_LONGEST_SIDE = 0xFFFF
_MOST_BYTES = 4  # of one varint; 28 bits are more than any palette needs


def read(data: bytes) -> Schematic:
    """Raises a ToolkitError that names the cause."""
    if data.startswith((b"PK\3\4", b"Rar!", b"7z\xbc\xaf")):
        raise refusal("The file is a zip archive or the like. Unpack the schematic from it first.")
    if data.startswith(b"\x0a\0\0") and _BEDROCK.search(data):
        raise refusal(
            "The file is a Bedrock Edition .mcstructure. Convert it to Java Edition's .schem first."
        )
    try:
        return _by_content(nbt.loads(data, raw_arrays=True))
    except WorldError as error:
        raise refusal(f"The file cannot be read as {_FORMATS}. {error.message}") from None
    except KeyError as error:
        cause = f"it has no {error}"
    except (IndexError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = str(error)
    raise refusal(f"The schematic is damaged: {clipped(cause, 120)}.")


def _by_content(root: Nbt) -> Schematic:
    root = root.get("Schematic", root)
    if "Regions" in root:
        return _litematica(root)
    if "Width" in root:
        size = checked_size([root[side] & 0xFFFF for side in ("Width", "Height", "Length")])
        return (_mcedit if "Data" in root and "Blocks" in root else _sponge)(root, size)
    if "blocks" in root and "size" in root:
        return _structure(root)
    raise refusal(f"The file is NBT, but it is not {_FORMATS}.")


def _sponge(root: Nbt, size: Position) -> Schematic:
    if (version := index(root.get("Version", 1))) > 3:
        raise refusal(f"The file is a Sponge {version} schematic, and only versions 1 to 3 can be read.")
    body = root["Blocks"] if version == 3 else root
    blocks = upright(from_varints(body["Data" if version == 3 else "BlockData"], math.prod(size)), size)
    held = [
        (_cell(each["Pos"]), _sponge_data(each, is_nested=version == 3))
        for each in body.get("BlockEntities") or body.get("TileEntities", ())
    ]
    palette = {index(number): state for state, number in body["Palette"].items()}
    return _assemble(palette, [Piece((0, 0, 0), blocks)], held, root.get("DataVersion"), _not_placed(root))


def _sponge_data(entry: Nbt, *, is_nested: bool) -> Nbt:
    inline = {key: value for key, value in entry.items() if key not in ("Id", "Pos", "ContentVersion")}
    data: Nbt = entry.get("Data", {}) if is_nested else inline
    return data | {"id": entry["Id"]} if "Id" in entry else data


def _mcedit(root: Nbt, size: Position) -> Schematic:
    held, losses = {_xyz(each): each for each in nbt.typed(root.get("TileEntities", []))}, _not_placed(root)
    palette, blocks, held = mcedit.converted(root, size, held, losses)
    pieces = [Piece((0, 0, 0), blocks)]
    return evolve(_assemble(palette, pieces, held.items(), versions.V1_14, losses), has_joins=False)


def _structure(root: Nbt) -> Schematic:
    blocks, held = np.full(checked_size(_cell(root["size"])), NOTHING, np.int32), []
    for each in root["blocks"]:
        if (number := index(each["state"])) < 0:
            raise ValueError(f"block number {number} is not in its palette")
        if not is_inside(cell := _cell(each["pos"]), blocks):
            raise ValueError(f"it has a block at {list(cell)}, which is outside it")
        blocks[cell] = number
        if "nbt" in each:
            held.append((cell, each["nbt"]))
    palette = root["palettes"][0] if "palettes" in root else root["palette"]  # the game picks any one
    pieces = [Piece((0, 0, 0), blocks)]
    return _assemble(dict(enumerate(palette)), pieces, held, root.get("DataVersion"), _not_placed(root))


def _litematica(root: Nbt) -> Schematic:
    regions = list(root["Regions"].values())
    if not 0 < len(regions) <= _MAX_REGIONS:
        raise refusal(f"The schematic has {len(regions):,} regions, and must have 1 to {_MAX_REGIONS:,}.")
    starts, sizes = (
        np.array([_xyz(each[key]) for each in regions], np.int32).astype(np.int64)
        for key in ("Position", "Size")
    )
    starts, sizes = starts + np.minimum(sizes + 1, 0), abs(sizes)  # a negative size runs backwards
    starts -= starts.min(axis=0)
    boxes = _apart([Box(*each) for each in np.hstack([starts, starts + sizes - 1]).tolist()])
    sides = [checked_size(box.size) for box in boxes]
    if max(sum(map(math.prod, each)) for each in (sides, sizes.tolist())) > MAX_CELLS:
        raise refusal(f"The schematic's regions have more than {MAX_CELLS:,} blocks.")
    pieces = [
        Piece(box[:3], np.full(size, NOTHING, np.int32)) for box, size in zip(boxes, sides, strict=True)
    ]
    palette: list[Any] = []
    held: list[tuple[Position, Nbt]] = []
    losses = Counter[str]()
    for region, start, lengths in zip(regions, starts.tolist(), sizes.tolist(), strict=True):
        size, states = checked_size(lengths), region["BlockStatePalette"]
        bits = max(2, (len(states) - 1).bit_length())
        given = upright(from_bits(region["BlockStates"], math.prod(size), bits), size)
        if given.max() >= len(states):
            raise ValueError(f"block number {given.max()} is not in its palette")
        blocks, (x, y, z) = next(locate(pieces, start))
        part = blocks[x : x + size[0], y : y + size[1], z : z + size[2]]
        np.add(given, len(palette), out=part, where=(given > 0) | (part == NOTHING))  # 0 is always air
        palette += states
        held += ((_cell(np.add(start, _xyz(each))), each) for each in region.get("TileEntities", ()))
        losses += _not_placed(region)
    return _assemble(dict(enumerate(palette)), pieces, held, root.get("MinecraftDataVersion"), losses)


def _apart(boxes: list[Box]) -> list[Box]:
    """Those that overlap become one, so the space between far regions costs nothing."""
    done: list[Box] = []
    while boxes:
        box = boxes.pop()
        if other := next(filter(box.overlaps, done), None):
            done.remove(other)
            boxes.append(box.union(other))
        else:
            done.append(box)
    return sorted(done)


def _not_placed(root: Nbt) -> Counter[str]:
    entities = root.get("Entities") or root.get("entities") or ()
    return +Counter(
        {
            "Entities, such as item frames and minecarts, are not placed": len(entities),
            "Biomes are not placed": int("Biomes" in root or "BiomeData" in root),
            "Updates that were due, as in a running clock, are left out": len(
                root.get("PendingBlockTicks", ())
            ),
        }
    )


def _assemble(
    palette: Mapping[int, Any], pieces: list[Piece], held: Held, version: Any, losses: Counter[str]
) -> Schematic:
    if (last := max(int(each.blocks.max()) for each in pieces)) >= _MAX_NUMBER:
        raise ValueError(f"block number {last} is not in its palette")
    (used,) = np.nonzero(functools.reduce(np.add, (tally(each.blocks, last + 1) for each in pieces)))
    if len(used) > _MAX_STATES:
        raise refusal(f"The schematic has more than {_MAX_STATES:,} different blocks.")
    if missing := set(used.tolist()) - palette.keys():
        raise ValueError(f"block number {min(missing)} is not in its palette")
    table, numbered = np.full(last + 2, NOTHING, np.int32), dict[str, int]()
    for number in used.tolist():
        if (state := _state(palette[number])) != VOID:
            table[number] = numbered.setdefault(state, len(numbered))
    states, pieces = list(numbered), [Piece(origin, table[blocks]) for origin, blocks in pieces]
    if version is None or (version := int(index(version))) < versions.V1_13:
        version = None  # libraries stamp today's blocks with any number, so only the blocks can tell
        if any(map(_is_from_before_names, states)):
            raise refusal(
                "The file is from before Minecraft 1.13. Load it in a newer game, and save it again."
            )
    block_entities = {}
    for cell, data in held:
        number = number_at(pieces, cell)
        if number != NOTHING and (kind := _kind(data, states[number])):
            block_entities[cell] = {key: data[key] for key in data if key not in ("x", "y", "z")} | {
                "id": kind
            }
        else:
            losses["Data that belongs to no block is left out"] += 1
    return Schematic(states, pieces, nbt.typed(block_entities), version, losses)


def _kind(data: Nbt, state: str) -> str | None:
    """The block entity's id, or None if the block can have no such data."""
    block = BlockState.parse(state).id
    # Some versions of Litematica leave the id out. The game goes by the block in any case.
    kind = BlockState.parse(_state(data.get("id") or block)).id
    if not (block in block_types() and kind.startswith("minecraft:")):
        return None if block == AIR else kind
    families = [_HOLDS_DATA.search(each) for each in (kind, block)]
    return (
        kind if all(families) and len({each.lastgroup or each[0] for each in families if each}) == 1 else None
    )


def _is_from_before_names(state: str) -> bool:
    block = BlockState.parse(state)
    name, has = block.name, block.properties
    if name in ("grass", "grass_path", "wall_sign", "sign") and "snowy" not in has:  # renamed only later
        return False
    is_gone = name in by_name() and not block.is_listed
    return state.startswith("minecraft:") and (is_gone or "variant" in has)


def _state(entry: Any) -> str:
    """It will be part of a command, so it may hold nothing but a block's name and properties."""
    if not isinstance(entry, str):  # from 26.3 the keys are the second ones
        properties = entry.get("Properties") or entry.get("properties") or {}
        listed = ",".join(key + "=" + value for key, value in properties.items())
        entry = (entry.get("Name") or entry["id"]) + f"[{listed}]"
    if not _STATE.fullmatch(tidy := entry.lower().replace(", ", ",")):
        raise ValueError(f"{entry[:60]!r} is not a block")
    return BlockState.parse(tidy).whole.text


def _cell(parts: Iterable[int]) -> Position:
    x, y, z = (int(index(part)) for part in parts)
    return x, y, z


def _xyz(compound: Nbt) -> Position:
    return _cell(compound[axis] for axis in "xyz")


def write(schematic: Schematic) -> bytes:
    """Sponge 3, which WorldEdit reads from 7.3. It has no gaps, so structure void stands for those."""
    (piece,) = schematic.pieces
    size = checked_size(piece.blocks.shape)
    if max(size) > _LONGEST_SIDE:
        raise refusal(f"A side of a schematic can be at most {_LONGEST_SIDE:,} blocks long.")
    if schematic.data_version is None:
        raise refusal("A schematic cannot be written without the game's data version.")
    in_order = piece.blocks.transpose(1, 2, 0).ravel()
    used = np.unique(in_order)
    palette: dict[str, int] = {}
    states = (VOID if number == NOTHING else schematic.palette[number] for number in used.tolist())
    table = np.array([palette.setdefault(state, len(palette)) for state in states], np.int32)
    held = [
        {"Pos": nbt.IntArray(map(int, cell)), "Id": data["id"], "Data": data}
        for cell, data in schematic.block_entities.items()
    ]
    width, height, length = (nbt.Short(side - (side >> 15 << 16)) for side in size)  # read as unsigned
    body = {
        "Version": 3,
        "DataVersion": schematic.data_version,
        "Width": width,
        "Height": height,
        "Length": length,
        "Offset": nbt.IntArray([0, 0, 0]),
        "Blocks": {
            "Palette": palette,
            "Data": nbt.ByteArray(to_varints(table[np.searchsorted(used, in_order)])),
            "BlockEntities": held,
        },
    }
    return gzip.compress(nbt.dumps({"Schematic": body}), 6, mtime=0)


def from_varints(signed_bytes: Sequence[int], count: int) -> Grid:
    data = np.asarray(signed_bytes, np.int8)
    numbers = data[is_end := data >= 0].astype(np.int32)
    if len(numbers) != count or data[-1] < 0:
        raise ValueError(f"it lists {len(numbers):,} blocks where its size calls for {count:,}")
    goes_back = is_end.copy()  # of the last byte of each number
    for back in range(1, _MOST_BYTES + 1):
        goes_back[:back] = False
        goes_back[back:] &= ~is_end[:-back]
        if not goes_back.any():
            return numbers
        longer = goes_back[is_end]
        numbers[longer] = numbers[longer] << 7 | data[:-back][goes_back[back:]] & 0x7F
    raise ValueError("a block's number is too long")


def to_varints(numbers: Grid) -> list[int]:
    """As signed bytes."""
    rests = numbers[:, None] >> np.arange(0, max(1, int(numbers.max()).bit_length()), 7, dtype=np.int32)
    is_written = rests > 0
    is_written[:, 0] = True
    data: list[int] = ((rests & 0x7F) - 0x80 * (rests > 0x7F))[is_written].tolist()
    return data


def from_bits(signed_longs: Sequence[int], count: int, bits: int) -> Grid:
    """Unlike in a chunk, a number may span two longs."""
    if len(signed_longs) * 64 < count * bits:
        raise ValueError(f"it lists fewer than the {count:,} blocks that its size calls for")
    data, numbers = np.asarray(signed_longs, "<i8").view(np.uint8), np.zeros(count, np.int32)
    for start in range(0, count, AT_A_TIME):
        some = numbers[start : start + AT_A_TIME]
        rows = np.unpackbits(data[start * bits // 8 :], count=len(some) * bits, bitorder="little")
        for bit in range(bits):
            some |= rows[bit::bits].astype(np.int32) << bit
    return numbers
