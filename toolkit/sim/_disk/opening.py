"""Giving a world its files: new ones, those that the simulator left, or a copy of a real save."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from toolkit._minecraft import snbt
from toolkit.worlds import SavedWorld, WorldError, nbt

from .._block_entities import Nbt
from .._blocks import AIRS, Chunk, Ground
from .._entities import DIMENSIONS, OVERWORLD, Vector
from .chunks import Stored
from .folder import MARK, OLD_PLACES, Folder, Savable, read_level, remember_names, remove
from .saving import Disk

_FORMAT = 2
_LABEL = b"minecraft-toolkit simulator, format 1\n"
_FOLDERS = dict(zip(DIMENSIONS, (".", "DIM1", "DIM-1"), strict=True))
_ASIDE = ".format1"


def _is_labelled(path: Path) -> bool:
    """The first simulator wrote the game's file names, with labelled JSON in them."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_LABEL)) == _LABEL


def _convert(world: Savable, folder: Folder) -> None:
    """The old files make way for real ones. Until `level.dat` is replaced, this can start again from them."""
    directory = folder.path
    for path in filter(_is_labelled, _files(directory, "")):
        path.replace(path.with_name(path.name + _ASIDE))
    for path in directory.glob(f"playerdata/*.dat{_ASIDE}"):
        folder.write_player(path.name.partition(".")[0], snbt.loads(_read(path)[2]))
    for dimension, (x, y, z, block, data) in _records(directory, "region"):
        world._blocks.place(dimension, (x, y, z), block, snbt.loads(data))
    for dimension, (kind, position, data) in _records(directory, "entities"):
        world._restore(snbt.loads(data) | {"id": kind, "Pos": position}, dimension)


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


def _has_world(path: Path) -> bool:
    return (path / "level.dat").exists() or any(
        next(path.glob(pattern), None) for pattern in ("region/*.mca", "dimensions/**/*.mca")
    )


def _copy_save(original: Path, path: Path) -> None:
    """Only contents are copied, so that a read-only backup gives a copy that can be written."""
    if not _has_world(original):
        raise ValueError(f"{original} is not a world: it has neither a level.dat nor region files")
    if path.resolve().is_relative_to(original.resolve()):
        raise ValueError(f"{path} is inside {original}, which must not be written to; use another folder")
    if _has_world(path):
        raise ValueError(f"{path} holds a world already; give the copy a new folder")
    original = original.resolve()
    sources = {original: path}
    for inner, suffix in OLD_PLACES.values():
        sources[original.with_name(original.name + suffix) / inner] = path / inner
    for source, target in sources.items():
        for file in source.rglob("*"):
            if file.is_file() and file.name != "session.lock":  # which Windows will not let us read
                (twin := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, twin)


def _new_disk(world: Savable, path: Path, level: Nbt, mark: Nbt, *, is_flat: bool) -> Disk:
    level = level or {"version": 19133, "LevelName": world.name, "GameType": 0, "initialized": nbt.Byte(1)}
    ours = {"format": _FORMAT, "flat": nbt.Byte(is_flat)}
    return Disk(world, Folder(path, level | {MARK: mark | ours}), generates=is_flat)


def open_folder(world: Savable, path: Path, original: Path | None) -> Disk:
    is_format1 = not original and _is_labelled(path / "level.dat")
    if original:
        _copy_save(original, path)
    level = read_level(path)
    mark = level.get(MARK, {})
    if not (mark or original or is_format1) and _has_world(path):
        raise ValueError(f"{path} holds a world that this simulator did not write; give it a new folder")
    if mark.get("format", _FORMAT) > _FORMAT:
        raise ValueError(f"{path} was written by a newer simulator; upgrade the Toolkit to open it")
    is_flat = bool(mark.get("flat", not original))
    kept = {key: value for key, value in mark.items() if key != "scratch"}
    disk = _new_disk(world, path, level, kept, is_flat=is_flat)
    if is_format1:
        _convert(world, disk.folder)
    elif mark or original:
        try:
            _load(world, disk, is_flat)
        except WorldError as error:
            raise ValueError(f"{original or path} cannot be opened: {error.message}") from None
    disk.start()
    if is_format1:
        for old in _files(path, _ASIDE):
            old.unlink()
    return disk


def serve_from(world: Savable, disk: Disk | None, server_dir: Path) -> Disk | None:
    """A world with no directory of its own lives in memory, and the server's folder gets a copy of it."""
    if disk is None or ("scratch" in disk.folder.level[MARK] and not disk.folder.path.is_dir()):
        path = server_dir / world.name
        if "scratch" in read_level(path).get(MARK, {}):
            remove(path)
        if path.parent != server_dir or path.name == ".." or _has_world(path):
            return None
        disk = _new_disk(world, path, {}, {"scratch": nbt.Byte(1)}, is_flat=True)
        world._blocks.unsaved = {chunk: None for chunk, each in world._blocks.columns.items() if each.placed}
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
            return Ground()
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
