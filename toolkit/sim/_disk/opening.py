"""Giving a world its files: new ones, those that the simulator left, or a copy of a real save."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from toolkit._minecraft import snbt
from toolkit.worlds import SavedWorld, WorldError, nbt

from .._blocks import AIRS, Chunk, Flat, Ground
from .._entities import DIMENSIONS, OVERWORLD, Vector
from .chunks import Stored
from .folder import (
    FORMAT,
    MARK,
    Folder,
    Savable,
    copy_save,
    has_world,
    new_level,
    read_level,
    remember_names,
    remove,
)
from .saving import Disk

_LABEL = b"minecraft-toolkit simulator, format 1\n"
_FOLDERS = dict(zip(DIMENSIONS, (".", "DIM1", "DIM-1"), strict=True))
_ASIDE = ".format1"


def is_labelled(path: Path) -> bool:
    """The first simulator wrote the game's file names, with labelled JSON in them."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_LABEL)) == _LABEL


def load(world: Savable, folder: Folder) -> None:
    """The old files make way for real ones. Until `level.dat` is replaced, this can start again from them."""
    directory = folder.path
    for path in filter(is_labelled, _files(directory, "")):
        path.replace(path.with_name(path.name + _ASIDE))
    for path in directory.glob(f"playerdata/*.dat{_ASIDE}"):
        folder.write_player(path.name.partition(".")[0], snbt.loads(_read(path)[2]))
    for dimension, (x, y, z, block, data) in _records(directory, "region"):
        world._blocks.place(dimension, (x, y, z), block, snbt.loads(data))
    for dimension, (kind, position, data) in _records(directory, "entities"):
        world._restore(snbt.loads(data) | {"id": kind, "Pos": position}, dimension)


def tidy(directory: Path) -> None:
    for path in _files(directory, _ASIDE):
        path.unlink()


def _files(directory: Path, ending: str) -> list[Path]:
    patterns = [f"{folder}/{kind}/*.mca" for folder in _FOLDERS.values() for kind in ("region", "entities")]
    patterns += ["playerdata/*.dat", "stats/*.json", "advancements/*.json"]
    return [path for pattern in patterns for path in directory.glob(pattern + ending)]


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes().removeprefix(_LABEL))


def _records(directory: Path, kind: str) -> Iterator[tuple[str, Any]]:
    for dimension, folder in _FOLDERS.items():
        for path in sorted((directory / folder / kind).glob(f"*.mca{_ASIDE}")):
            for record in _read(path):
                yield dimension, record


def open_folder(world: Savable, path: Path, original: Path | None) -> Disk:
    is_format1 = not original and is_labelled(path / "level.dat")
    if original:
        copy_save(original, path)
    level = read_level(path)
    mark = level.get(MARK, {})
    if not (mark or original or is_format1) and has_world(path):
        raise ValueError(f"{path} holds a world that this simulator did not write; give it a new folder")
    if mark.get("format", FORMAT) > FORMAT:
        raise ValueError(f"{path} was written by a newer simulator; upgrade the Toolkit to open it")
    is_flat = bool(mark.get("flat", not original))
    kept = {key: value for key, value in mark.items() if key != "scratch"}
    level = (level or new_level(world.name)) | {MARK: kept | {"format": FORMAT, "flat": nbt.Byte(is_flat)}}
    disk = Disk(world, Folder(path, level), generates=is_flat)
    if is_format1:
        load(world, disk.folder)
    elif mark or original:
        try:
            _load(world, disk, is_flat)
        except WorldError as error:
            raise ValueError(f"{original or path} cannot be opened: {error.message}") from None
    disk.start()
    if is_format1:
        tidy(path)
    return disk


def serve_from(world: Savable, disk: Disk | None, server_dir: Path) -> Disk | None:
    """A world with no directory of its own lives in memory, and the server's folder gets a copy of it."""
    if disk is None or ("scratch" in disk.folder.level[MARK] and not disk.folder.path.is_dir()):
        path = server_dir / world.name
        if "scratch" in read_level(path).get(MARK, {}):
            remove(path)
        if path.parent != server_dir or path.name == ".." or has_world(path):
            return None
        mark = {"format": FORMAT, "flat": nbt.Byte(1), "scratch": nbt.Byte(1)}
        disk = Disk(world, Folder(path, new_level(world.name) | {MARK: mark}), generates=True)
        world._blocks.unsaved = {chunk: None for chunk, each in world._blocks.columns.items() if each.placed}
        disk.start()
    else:
        disk.start()  # which saves, as the game did when it last stopped
    disk.server_dir = server_dir
    remember_names(server_dir, world._visitors.values())
    return disk


def _load(world: Savable, disk: Disk, is_flat: bool) -> None:
    """Only the regions' headers are read now."""
    saved = SavedWorld(disk.folder.path)
    dimensions = {name: saved.dimension(name) for name in {OVERWORLD, *saved.dimensions()}}
    for name, each in dimensions.items():
        if each.folder.is_relative_to(saved.folder):
            world._add_dimension(name)
    stored = {(name, x, z) for name, each in dimensions.items() for x, z in each.saved_chunks()}

    def ground_of(chunk: Chunk) -> Ground:
        if is_flat and chunk not in stored:
            return Flat()
        return Stored(dimensions.get(chunk[0]) or saved.dimension(chunk[0]), *chunk[1:], world._blocks)

    world._blocks.ground_of = ground_of
    disk.generated |= stored
    disk.unread = {
        (name, x, z): each for name, each in dimensions.items() for x, z in each.saved_chunks("entities")
    }
    disk.folder.read_state(world)
    if not is_flat:
        world._spawn = _standing_place(world, disk.folder.spawn(), stored) or world._spawn


def _standing_place(world: Savable, spawn: list[int], stored: set[Chunk]) -> Vector | None:
    """The save's spawn, or, in a save that is only part of a world, the nearest ground that it has."""
    x, y, z = spawn
    nearest = sorted(
        (abs(16 * cx - x) + abs(16 * cz - z), cx, cz) for name, cx, cz in stored if name == OVERWORLD
    )
    if world._blocks.column((OVERWORLD, x >> 4, z >> 4)).ground.heights:
        return x + 0.5, float(y), z + 0.5
    for _, cx, cz in nearest:
        x, z, column = 16 * cx + 8, 16 * cz + 8, world._blocks.column((OVERWORLD, cx, cz))
        for y in reversed(column.ground.heights):
            if column.state(x, y, z) not in AIRS:
                return x + 0.5, y + 1.0, z + 0.5
    return None
