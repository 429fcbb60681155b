"""The world's folder. It has the game's layout, but its files hold labelled JSON that no game can read."""

from __future__ import annotations

import json
from collections import defaultdict
from pathlib import Path
from typing import Any, Protocol

from toolkit._minecraft import snbt

from ._entities import DIMENSIONS, Entity, Player

_LABEL = b"minecraft-toolkit simulator, format 1\n"
_FOLDERS = dict(zip(DIMENSIONS, (".", "DIM1", "DIM-1"), strict=True))


class World(Protocol):
    """As much of a world as is saved."""

    name: str
    _blocks: dict[tuple[str, int, int, int], str]
    _block_data: dict[tuple[str, int, int, int], dict[str, Any]]
    _entities: dict[str, Entity]

    def set_block(self, x: int, y: int, z: int, block: str, dimension: str) -> None: ...

    def summon(self, kind: str, position: Any, data: Any, dimension: str, /) -> Entity: ...


def _read(path: Path) -> Any:
    """What the simulator stored there, or None for anyone else's file."""
    with path.open("rb") as file:
        return json.load(file) if file.read(len(_LABEL)) == _LABEL else None


def _write(path: Path, content: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_LABEL + json.dumps(content).encode())


def _region_files(directory: Path, kind: str) -> dict[Path, str]:
    return {
        path: dimension
        for dimension, folder in _FOLDERS.items()
        for path in sorted((directory / folder / kind).glob("*.mca"))
    }


def load(world: World, directory: Path) -> None:
    level = directory / "level.dat"
    if level.exists() and _read(level) is None:
        raise ValueError(f"{directory} holds a world that this simulator did not write; give it a new folder")
    for path, dimension in _region_files(directory, "region").items():
        for x, y, z, block, data in _read(path) or ():
            world.set_block(x, y, z, block, dimension)
            world._block_data[dimension, x, y, z] = snbt.loads(data)
    for path, dimension in _region_files(directory, "entities").items():
        for kind, position, data in _read(path) or ():
            world.summon(kind, position, data, dimension)


def save(world: World, directory: Path) -> None:
    def region(kind: str, dimension: str, x: float, z: float) -> Path:
        return directory / _FOLDERS[dimension] / kind / f"r.{int(x // 512)}.{int(z // 512)}.mca"

    files: defaultdict[Path, list[Any]] = defaultdict(list)
    for kind in ("region", "entities"):
        files[region(kind, DIMENSIONS[0], 0, 0)] = []
        files |= {path: [] for path in _region_files(directory, kind) if _read(path) is not None}
    for (dimension, x, y, z), block in world._blocks.items():
        data = snbt.dumps(world._block_data.get((dimension, x, y, z), {}))
        files[region("region", dimension, x, z)].append([x, y, z, block, data])
    for entity in world._entities.values():
        record = [entity.type, entity.position, snbt.dumps(entity._save())]
        if isinstance(entity, Player):
            files[directory / "playerdata" / f"{entity.uuid}.dat"] = record
            files |= {directory / folder / f"{entity.uuid}.json": [] for folder in ("stats", "advancements")}
        elif not entity._vehicle and not entity._dying:
            files[region("entities", entity.dimension, *entity.position[::2])].append(record)
    for path, content in files.items():
        _write(path, content)
    _write(directory / "level.dat", {"LevelName": world.name})
    (directory / "playerdata").mkdir(exist_ok=True)
    (directory / "session.lock").write_bytes("\N{SNOWMAN}".encode())
