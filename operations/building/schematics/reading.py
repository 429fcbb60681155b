"""Sponge 2 and 3, Litematica and structure files, told apart by what they hold."""

import math
import re
from collections.abc import Iterable, Mapping
from operator import index
from typing import Any

import numpy as np

from toolkit.helpers import clipped
from toolkit.worlds import AIR, WorldError, nbt, whole_state

from .model import MAX_CELLS, NOTHING, Cell, Grid, Nbt, Schematic, checked_size, merged, refusal
from .packing import from_bits, from_varints

_MAX_STATES = 65_536  # the game has about 30,000
_MAX_REGIONS = 1_000
_NAMED_BLOCKS = 1519  # the data version of 1.13
_ID = r"(?:[a-z0-9_.-]{1,100}:)?[a-z0-9_./-]{1,200}"
_PROPERTY = r"[a-z0-9_]{1,100}=[a-z0-9_]{1,100}"
_STATE = re.compile(rf"{_ID}(?:\[(?:{_PROPERTY}(?:,{_PROPERTY}){{0,31}})?\])?")
_FORMATS = "Sponge 2 or 3 (.schem), Litematica (.litematic) or a structure file (.nbt)"


def read(data: bytes) -> Schematic:
    """Raises a ToolkitError that names the cause."""
    if data.startswith(b"PK\3\4"):
        raise refusal("The file is a zip archive. Unpack the schematic from it first.")
    try:
        root = nbt.loads(data)
    except WorldError as error:
        raise refusal(f"The file cannot be read as {_FORMATS}. {error.message}") from None
    try:
        return _by_content(root)
    except KeyError as error:
        cause = f"it has no {error}"
    except (IndexError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = str(error)
    raise refusal(f"The schematic is damaged: {clipped(cause, 120)}.")


def _by_content(root: Nbt) -> Schematic:
    root = root.get("Schematic", root)
    if "Regions" in root:
        return _litematica(root)
    if "Materials" in root or isinstance(root.get("Blocks"), list):
        raise _too_old("a legacy MCEdit schematic")
    if "Width" in root:
        return _sponge(root)
    if "blocks" in root and "size" in root:
        return _structure(root)
    raise refusal(f"The file is NBT, but it is not {_FORMATS}.")


def _too_old(what: str) -> Exception:
    return refusal(f"The file is {what}, which cannot be read. Load it in WorldEdit and save it as .schem.")


def _sponge(root: Nbt) -> Schematic:
    if (version := index(root["Version"])) < 2:
        raise _too_old(f"a Sponge {version} schematic")
    if version > 3:
        raise refusal(f"The file is a Sponge {version} schematic, and only versions 2 and 3 can be read.")
    size = checked_size([root[side] & 0xFFFF for side in ("Width", "Height", "Length")])
    body = root["Blocks"] if version == 3 else root
    numbers = from_varints(body["Data" if version == 3 else "BlockData"], math.prod(size))
    held = [
        (_cell(each["Pos"]), _sponge_data(each, is_nested=version == 3))
        for each in body.get("BlockEntities", ())
    ]
    palette = {index(number): state for state, number in body["Palette"].items()}
    entities = len(root.get("Entities", ()))
    return _assemble(palette, _upright(numbers, size), held, root.get("DataVersion"), entities)


def _sponge_data(entry: Nbt, *, is_nested: bool) -> Nbt:
    inline = {key: value for key, value in entry.items() if key not in ("Id", "Pos")}
    data: Nbt = entry.get("Data", {}) if is_nested else inline
    return data | {"id": entry["Id"]} if "Id" in entry else data


def _structure(root: Nbt) -> Schematic:
    blocks, held = np.full(checked_size(_cell(root["size"])), NOTHING, np.int32), []
    for each in root["blocks"]:
        if (number := index(each["state"])) < 0:
            raise ValueError(f"block number {number} is not in its palette")
        blocks[_inside(cell := _cell(each["pos"]), blocks)] = number
        if "nbt" in each:
            held.append((cell, each["nbt"]))
    palette = root["palettes"][0] if "palettes" in root else root["palette"]  # the game picks any one
    entities = len(root.get("entities", ()))
    return _assemble(dict(enumerate(palette)), blocks, held, root.get("DataVersion"), entities)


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
    blocks = np.full(checked_size((starts + sizes).max(axis=0).tolist()), NOTHING, np.int32)
    if sizes.prod(axis=1).sum() > 4 * MAX_CELLS:
        raise refusal(f"The schematic's regions overlap, and list more than {4 * MAX_CELLS:,} blocks.")
    palette: list[Any] = []
    held: list[tuple[Cell, Nbt]] = []
    for region, (x, y, z), sides in zip(regions, starts.tolist(), sizes.tolist(), strict=True):
        size, states = checked_size(sides), region["BlockStatePalette"]
        bits = max(2, (len(states) - 1).bit_length())
        numbers = _upright(from_bits(region["BlockStates"], math.prod(size), bits), size)
        if numbers.max() >= len(states):
            raise ValueError(f"block number {numbers.max()} is not in its palette")
        part = blocks[x : x + size[0], y : y + size[1], z : z + size[2]]
        np.copyto(part, numbers + len(palette), where=(numbers > 0) | (part == NOTHING))  # 0 is always air
        palette += states
        for each in region.get("TileEntities", ()):
            east, up, south = _inside(_xyz(each), numbers)
            held.append(((x + east, y + up, z + south), each))
    entities = sum(len(each.get("Entities", ())) for each in regions)
    return _assemble(dict(enumerate(palette)), blocks, held, root.get("MinecraftDataVersion"), entities)


def _assemble(
    palette: Mapping[int, Any], blocks: Grid, held: Iterable[tuple[Cell, Nbt]], version: Any, entities: int
) -> Schematic:
    if version is not None and (version := int(index(version))) < _NAMED_BLOCKS:
        raise _too_old("from before Minecraft 1.13")
    is_listed = blocks != NOTHING
    used = np.unique(blocks[is_listed])
    if len(used) > _MAX_STATES:
        raise refusal(f"The schematic has more than {_MAX_STATES:,} different blocks.")
    if missing := set(used.tolist()) - palette.keys():
        raise ValueError(f"block number {min(missing)} is not in its palette")
    renumbered = np.where(is_listed, np.searchsorted(used, blocks), NOTHING)
    states, blocks = merged([_state(palette[number]) for number in used.tolist()], renumbered)
    block_entities = {}
    for cell, data in held:
        if (number := blocks[_inside(cell, blocks)]) != NOTHING and states[number] != AIR:
            # Some versions of Litematica leave the id out. The game goes by the block in any case.
            kind = _state(data.get("id") or states[number]).partition("[")[0]
            block_entities[cell] = {key: data[key] for key in data if key not in ("x", "y", "z")} | {
                "id": kind
            }
    return Schematic(states, blocks, block_entities, version, entities)


def _state(entry: Any) -> str:
    """It will be part of a command, so it may hold nothing but a block's name and properties."""
    if not isinstance(entry, str):  # from 26.3 the keys are the second ones
        properties = entry.get("Properties") or entry.get("properties") or {}
        listed = ",".join(key + "=" + value for key, value in properties.items())
        entry = (entry.get("Name") or entry["id"]) + f"[{listed}]"
    if not _STATE.fullmatch(entry):
        raise ValueError(f"{entry[:60]!r} is not a block")
    return whole_state(entry if ":" in entry else f"minecraft:{entry}")


def _upright(numbers: Grid, size: Cell) -> Grid:
    """From the files' order, which is y, z, x."""
    return numbers.reshape(size[1], size[2], size[0]).transpose(2, 0, 1)


def _cell(numbers: Iterable[int]) -> Cell:
    x, y, z = (int(index(number)) for number in numbers)
    return x, y, z


def _xyz(compound: Nbt) -> Cell:
    return _cell(compound[axis] for axis in "xyz")


def _inside(cell: Cell, blocks: Grid) -> Cell:
    if not all(0 <= part < side for part, side in zip(cell, blocks.shape, strict=True)):
        raise ValueError(f"it has a block at {list(cell)}, which is outside it")
    return cell
