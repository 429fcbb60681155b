"""A folder that the first simulator wrote: the game's file names, with labelled JSON in them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from toolkit._minecraft import snbt

from .._entities import DIMENSIONS
from .folder import Folder
from .savable import Savable

_LABEL = b"minecraft-toolkit simulator, format 1\n"
_FOLDERS = dict(zip(DIMENSIONS, (".", "DIM1", "DIM-1"), strict=True))
_ASIDE = ".format1"


def is_labelled(path: Path) -> bool:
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
