"""A world's folder: where its dimensions, its players and its own data are."""

import contextlib
import json
import re
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from toolkit._base.errors import ToolkitError, did_you_mean
from toolkit._base.printable import clipped
from toolkit.worlds import _nbt
from toolkit.worlds._cache import Cache
from toolkit.worlds._errors import WorldError, expecting
from toolkit.worlds._region import read_file

if TYPE_CHECKING:
    from toolkit.worlds._chunk import Chunk
    from toolkit.worlds._dimension import Dimension

# Up to 1.21.11: the folder within the world, and what Paper adds to the world's name.
_OLD_PLACES = {
    "minecraft:overworld": ("", ""),
    "minecraft:the_nether": ("DIM-1", "_nether"),
    "minecraft:the_end": ("DIM1", "_the_end"),
}
_SHORT_NAMES = {"nether": "the_nether", "end": "the_end"}
_ID = re.compile(r"[a-z0-9_][a-z0-9_.-]*:[a-z0-9_][a-z0-9_.-]*(/[a-z0-9_][a-z0-9_.-]*)*")


class Saved(NamedTuple):
    """A file's typed NBT, and when it was written, in seconds since 1970."""

    nbt: dict[str, Any]
    saved_at: float


class SavedWorld:
    """The folder that holds `level.dat`. Nothing is read until it is asked for, and nothing is written."""

    def __init__(self, folder: Path | str, *, cache_bytes: int = 32 << 20) -> None:
        self.folder = Path(folder).absolute()
        self._cache: Cache[Chunk] = Cache(cache_bytes)
        self._saved = (-1.0, 0.0)

    def exists(self) -> bool:
        with contextlib.suppress(OSError, ValueError):
            return any((self.folder / name).exists() for name in ("level.dat", "region", "dimensions"))
        return False

    def saved_at(self) -> float:
        """When the game last saved the whole world, in seconds since 1970. Chunks can be newer."""
        with contextlib.suppress(OSError, WorldError):
            modified = (self.folder / "level.dat").stat().st_mtime
            if self._saved[0] != modified:  # a copy of the folder has new times, but the same LastPlayed
                played = (level := self.level()) and level.nbt.get("LastPlayed")
                self._saved = modified, played / 1000 if isinstance(played, int) and played > 0 else modified
            return self._saved[1]
        return self.written_at()

    def written_at(self) -> float:
        """When a region file last changed."""
        folders = filter(None, map(self._folder_of, self.dimensions()))
        paths = (
            path for each in folders for part in ("region", "entities") for path in each.glob(f"{part}/r.*")
        )
        latest = 0.0
        for path in paths:
            with contextlib.suppress(OSError):
                latest = max(latest, path.stat().st_mtime)
        return latest

    def dimensions(self) -> list[str]:
        """Those that have chunks on disk."""
        root = self.folder / "dimensions"
        found = (
            path.parent.relative_to(root)
            for depth in (2, 3, 4)
            for path in root.glob("*/" * depth + "region")
        )
        names = {path.as_posix().replace("/", ":", 1) for path in found}
        return sorted(names | {name for name in _OLD_PLACES if self._folder_of(name)})

    def dimension(self, name: str = "minecraft:overworld") -> "Dimension":
        """The game's own three always exist, though perhaps with no known chunk."""
        from toolkit.worlds._dimension import Dimension  # which imports numpy

        name = name.strip().lower()
        name = name if ":" in name else f"minecraft:{_SHORT_NAMES.get(name, name)}"
        folder = self._folder_of(name) if len(name) < 200 and _ID.fullmatch(name) else None
        if not folder and name not in _OLD_PLACES:
            hint = did_you_mean(name, {*self.dimensions(), *_OLD_PLACES})
            raise ToolkitError("bad_request", f"This world has no dimension {clipped(name, 80)!r}.{hint}")
        return Dimension(name, folder or self.folder / _OLD_PLACES[name][0], self._cache)

    def level(self) -> Saved | None:
        """The `Data` of `level.dat`: name, version, spawn and, up to 1.21.11, time and weather."""
        return _first_saved([self.folder / "level.dat", self.folder / "level.dat_old"], "Data")

    def data_version(self) -> int:
        """That of the game which last saved the world, or 0. A chunk that it has not changed may be older."""
        return int(level.nbt.get("DataVersion", 0)) if (level := self.level()) else 0

    def data(self, name: str) -> Saved | None:
        """The `data` of a file such as `game_rules` or `weather`, which left `level.dat` in 26.1."""
        folders = ("data/minecraft", "dimensions/minecraft/overworld/data/minecraft", "data")
        return _first_saved([self.folder / folder / f"{name}.dat" for folder in folders], "data")

    def players(self) -> dict[str, str | None]:
        """The UUID of everyone who has a file, with the name that the server remembers for them."""
        names = {}
        with contextlib.suppress(WorldError, ValueError, RecursionError), expecting("a list of players"):
            for entry in json.loads(read_file(self.folder.parent / "usercache.json")):
                names[entry["uuid"].lower()] = str(entry["name"])
        stems = sorted(path.stem for path in self._players_folder().glob("*.dat"))
        return {stem: names.get(stem) for stem in stems if _as_uuid(stem) == stem}

    def player(self, who: str) -> Saved | None:
        """A player's file, by name or UUID."""
        who = who.strip().lower()
        named = (key for key, name in self.players().items() if name and name.lower() == who)
        if not (key := _as_uuid(who) or next(named, None)):
            return None
        return _first_saved([self._players_folder() / f"{key}.{ending}" for ending in ("dat", "dat_old")])

    def _players_folder(self) -> Path:
        new = self.folder / "players" / "data"
        return new if new.is_dir() else self.folder / "playerdata"

    def _folder_of(self, name: str) -> Path | None:
        """An upgraded or converted world can keep a stale folder, so the later layout wins."""
        places = [self.folder / "dimensions" / name.replace(":", "/")]
        if name in _OLD_PLACES:
            inner, suffix = _OLD_PLACES[name]
            places += self.folder.parent / (self.folder.name + suffix) / inner, self.folder / inner
        return next((place for place in places if (place / "region").is_dir()), None)


def _as_uuid(text: str) -> str | None:
    try:
        return str(uuid.UUID(text))
    except ValueError:
        return None


def _first_saved(paths: list[Path], key: str | None = None) -> Saved | None:
    """The game saves by renaming the old file away, so for a moment only the `_old` one is there."""
    for path in paths:
        try:
            saved_at = path.stat().st_mtime
        except OSError:
            continue
        try:
            with expecting("such a file"):
                nbt = _nbt.loads(read_file(path))
                return Saved(dict(nbt[key]) if key else nbt, saved_at)
        except WorldError as error:
            raise WorldError(f"The world's {path.name} cannot be used. {error}") from None
    return None
