"""A world's folder: where its dimensions, its players and its own data are."""

import contextlib
import functools
import hashlib
import json
import math
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from attrs import frozen

from toolkit._base.errors import ToolkitError, clipped, did_you_mean
from toolkit._minecraft.server_folder import server_properties, world_container
from toolkit.gamedata import versions
from toolkit.worlds._creatures import Creature, Point
from toolkit.worlds._errors import WorldError, expecting
from toolkit.worlds._region import Cache, read_file
from toolkit.worlds.nbt import loads

if TYPE_CHECKING:
    from toolkit.worlds._chunk import Chunk
    from toolkit.worlds._dimension import Dimension
    from toolkit.worlds._past.past import Past
    from toolkit.worlds._past.trails import Trails

MAX_ABSENT = 1000

# Up to 1.21.11: the folder within the world, and what Paper adds to the world's name.
_OLD_PLACES = {
    "minecraft:overworld": ("", ""),
    "minecraft:the_nether": ("DIM-1", "_nether"),
    "minecraft:the_end": ("DIM1", "_the_end"),
}
_SHORT_NAMES = {"nether": "the_nether", "end": "the_end"}
_NUMBERED = {0: "minecraft:overworld", -1: "minecraft:the_nether", 1: "minecraft:the_end"}  # before 1.16
_UNHARMED = (1, 3)  # creative and spectator mode
_ID = re.compile(r"[a-z0-9_][a-z0-9_.-]*:[a-z0-9_][a-z0-9_.-]*(/[a-z0-9_][a-z0-9_.-]*)*")
MAX_OPENED = 16_384  # of the newest files, in a search for one name
_LISTS = ("banned-players.json", "whitelist.json", "ops.json")


class Saved(NamedTuple):
    """A file's typed NBT, and when it was written, in seconds since 1970."""

    nbt: dict[str, Any]
    saved_at: float


class _Summary(NamedTuple):
    """What is often needed of `level.dat`, as of the time when that was `modified`."""

    modified: float = -1
    saved_at: float = 0
    version: int | None = None
    is_bukkit: bool | None = None  # whether Paper or its kin saved it last. None if it does not say.


class SavedWorld:
    """The folder that holds `level.dat`. Nothing is read until it is asked for, and nothing is written.

    `names` has players' names by UUID, for those whom the server's own files no longer name.
    """

    def __init__(
        self,
        folder: Path | str,
        *,
        server_folder: Path | None = None,
        names: Mapping[str, str] | None = None,
        cache_bytes: int = 32 << 20,
    ) -> None:
        self.folder = Path(folder).absolute()
        self._server_folder = server_folder
        self._names = _PlayerNames({} if names is None else names)
        self._cache: Cache[Chunk] = Cache(cache_bytes)
        self._summary = _Summary()
        self.past: Past | None = None  # the daemon's record of it

    @classmethod
    def of_server(cls, folder: Path) -> "SavedWorld":
        """The world that the server in `folder` plays. An older one of its name may have been left behind."""
        name = server_properties(folder).get("level-name", "world")
        usual, moved = (cls(each / name, server_folder=folder) for each in (folder, world_container(folder)))
        top = usual._summarised()
        has_left_paper = top.is_bukkit is False and top.saved_at > moved._summarised().saved_at
        return usual if has_left_paper else moved

    @property
    def server_folder(self) -> Path:
        """Where the server keeps its lists and logs. The worlds may be in a folder of their own there."""
        with contextlib.suppress(OSError):
            above = (each for each in self.folder.parents[:3] if (each / "server.properties").exists())
            return self._server_folder or next(above, self.folder.parent)
        return self.folder.parent

    def exists(self) -> bool:
        with contextlib.suppress(OSError, ValueError):
            return any((self.folder / name).exists() for name in ("level.dat", "region", "dimensions"))
        return False

    def saved_at(self) -> float:
        """When the game last saved the whole world, in seconds since 1970. Chunks can be newer."""
        return self._summarised().saved_at or self.written_at()

    def written_at(self, *dimensions: str) -> float:
        """When a region file last changed, in these dimensions or else in any."""
        folders = filter(None, map(self._folder_of, dimensions or self.dimensions()))
        paths = (
            path for each in folders for part in ("region", "entities") for path in each.glob(f"{part}/r.*")
        )
        return max(map(_written_at, paths), default=0.0)

    def dimensions(self) -> list[str]:
        """Those that have chunks on disk."""
        names, container = set(_OLD_PLACES), self.folder.parent
        worlds = [*container.glob("*/level.dat"), *container.glob("*/*/level.dat")] if self._has_kin() else []
        for world in {self.folder, *(path.parent for path in worlds)}:
            names.add(f"minecraft:{_as_id(world.relative_to(container).as_posix())}")
            root = world / "dimensions"
            found = (path.parent for depth in (2, 3, 4) for path in root.glob("*/" * depth + "region"))
            names.update(path.relative_to(root).as_posix().replace("/", ":", 1) for path in found)
        return sorted(name for name in names if self._folder_of(name))

    def region_folders(self) -> dict[str, Path]:
        """Of each dimension that has chunks on disk."""
        return {name: folder / "region" for name in self.dimensions() if (folder := self._folder_of(name))}

    def bukkit_worlds(self) -> dict[str, str]:
        """Dimensions by the names that Bukkit's plugins know them by, in lower case."""
        level = saved.nbt if (saved := self.level()) else {}
        main = str(server_properties(self.server_folder).get("level-name") or level.get("LevelName", "world"))
        others = {each.replace(":", "_"): each for each in self.dimensions()}
        others |= {f"{main.lower()}_{name}": each for name, each in others.items()}
        return others | {main.lower() + ending: each for each, (_, ending) in _OLD_PLACES.items()}

    def dimension(self, name: str = "minecraft:overworld") -> "Dimension":
        """The game's own three always exist, though perhaps with no known chunk."""
        from toolkit.worlds._dimension import Dimension

        if (self._summarised().version or math.inf) < versions.V1_16_SNAPSHOT:
            raise WorldError(
                "This world was last saved before 1.16, which is too old to read. "
                "Open a copy in a newer game, and use Optimize World."
            )
        name = name.strip().lower()
        name = name if ":" in name else f"minecraft:{_SHORT_NAMES.get(name, name)}"
        if not (folder := self._folder_of(name)) and name not in _OLD_PLACES:
            hint = did_you_mean(name, {*self.dimensions(), *_OLD_PLACES})
            raise ToolkitError("bad_request", f"This world has no dimension {clipped(name, 80)!r}.{hint}")
        return Dimension(name, folder or self.folder / _OLD_PLACES[name][0], self._cache, self.past)

    def level(self) -> Saved | None:
        """The `Data` of `level.dat`: name, version, spawn and, up to 1.21.11, time and weather."""
        saved = _first_saved([self.folder / "level.dat", self.folder / "level.dat_old"], "Data")
        if saved and isinstance(player := saved.nbt.get("Player"), dict):
            _name_dimension(player)
        return saved

    def data_version(self) -> int:
        """That of the game which last saved the world, or 0. A chunk that it has not changed may be older."""
        return int(level.nbt.get("DataVersion", 0)) if (level := self.level()) else 0

    def data(self, name: str) -> Saved | None:
        """The `data` of a file such as `game_rules` or `weather`, which left `level.dat` in 26.1."""
        folders = ("data/minecraft", "dimensions/minecraft/overworld/data/minecraft", "data")
        return _first_saved([self.folder / folder / f"{name}.dat" for folder in folders], "data")

    def players(self) -> dict[str, str | None]:
        """The UUID of everyone who has a file, with their last known name."""
        return dict(sorted(self._names.of(self._player_files(), self.server_folder)))

    def name_of(self, uuid: str) -> str | None:
        """A player's last known name."""
        files = [self._players_folder() / f"{key}.dat"] if (key := _as_uuid(uuid)) else []
        return next((name for _, name in self._names.of(files, self.server_folder)), None)

    def player(self, who: str) -> Saved | None:
        """A player's file, by name or UUID."""
        who = who.strip()
        if not (key := _as_uuid(who) or self._names.find(who, self._player_files(), self.server_folder)):
            return None
        saved = _first_saved([self._players_folder() / f"{key}.{ending}" for ending in ("dat", "dat_old")])
        if saved:
            _name_dimension(saved.nbt)
        return saved

    def absent(self, dimension: str, online: Iterable[str]) -> list[Creature]:
        """The last to log out in that dimension, but for those whom no block can harm. `online` are UUIDs."""
        here = {uuid.lower() for uuid in online}
        files = sorted((each for each in self._player_files() if each.stem not in here), key=_written_at)
        places = filter(None, (_last_place(file, _written_at(file)) for file in files[-MAX_ABSENT:]))
        return [Creature("player", at, {}) for where, at in places if where == dimension]

    def last_look(self, moment: float) -> float | None:
        """The last time up to then of which the record has a whole view."""
        return self.past.trails.last_look(moment) if self.past else None

    def trails(self) -> "Trails":
        """What is on record about players, with the statistics as the files have them now."""
        if not self.past:
            raise ToolkitError("unsupported", "This world's past is not being recorded.")
        with contextlib.suppress(ToolkitError):  # as when the disk is full
            list(self.past.trails.count(self.statistics_files(), self.past.now()))
        return self.past.trails

    def statistics_files(self) -> list[Path]:
        """Each is named after its player's UUID."""
        folder = self._players_folder().with_name("stats")
        return [path for path in folder.glob("*.json") if _as_uuid(path.stem) == path.stem]

    def _players_folder(self) -> Path:
        new = self.folder / "players" / "data"
        return new if new.is_dir() else self.folder / "playerdata"

    def _player_files(self) -> list[Path]:
        return [path for path in self._players_folder().glob("*.dat") if _as_uuid(path.stem) == path.stem]

    def _summarised(self) -> _Summary:
        try:
            written = (self.folder / "level.dat").stat().st_mtime
            if self._summary.modified != written:
                level = saved.nbt if (saved := self.level()) else {}
                played, version = level.get("LastPlayed"), level.get("DataVersion")
                self._summary = _Summary(
                    written,  # a copy of the folder has new times, but the same LastPlayed
                    played / 1000 if isinstance(played, int) and played > 0 else written,
                    version if isinstance(version, int) else None,
                    "Bukkit.Version" in level or (False if "ServerBrands" in level else None),
                )
        except (OSError, ValueError, WorldError):  # as for a moment in each save
            pass
        return self._summary

    def _has_kin(self) -> bool:
        """Whether the worlds beside this one can be plugins'. Otherwise they are other saves."""
        summary = self._summarised()
        return summary.modified >= 0 and summary.is_bukkit is not False

    def _folder_of(self, name: str) -> Path | None:
        if len(name) >= 200 or not _ID.fullmatch(name):
            return None
        return next((place for place in self._places(name) if (place / "region").is_dir()), None)

    def _places(self, name: str) -> Iterator[Path]:
        """An upgraded or converted world can keep a stale folder, so the one in use comes first."""
        namespace, _, path = name.partition(":")
        main, newest = self.folder, Path("dimensions", namespace, path)
        inner, suffix = _OLD_PLACES.get(name, (newest, f"_{namespace}_{path}"))
        if name in _OLD_PLACES or (main / "dimensions/minecraft/overworld").is_dir():
            yield main / newest
        own, papers = main / inner, main.parent / (main.name + suffix) / inner
        yield from (own, papers) if self._summarised().is_bukkit is False else (papers, own)
        taken = {_as_id(main.name + suffix) for _, suffix in _OLD_PLACES.values()}
        if namespace == "minecraft" and name not in _OLD_PLACES and path not in taken and self._has_kin():
            for world in _named(main.parent, path):
                if (world / "level.dat").exists() or (world / "level.dat_old").exists():
                    yield from (world / inner for inner, _ in _OLD_PLACES.values())


def _as_id(folder: str) -> str:
    """The path in the id of a plugin's world."""
    return folder.lower().replace(" ", "_")


def _named(container: Path, path: str) -> Iterator[Path]:
    first, _, rest = path.partition("/")
    for each in sorted(container.glob("*")):
        if _as_id(each.name) == first:
            yield from _named(each, rest) if rest else [each]


@functools.lru_cache(2 * MAX_ABSENT)
def _last_place(file: Path, _modified: float) -> tuple[str, Point] | None:
    with contextlib.suppress(WorldError), expecting("a player"):
        _name_dimension(player := loads(read_file(file)))
        x, y, z = map(float, player["Pos"])
        if player.get("playerGameType") not in _UNHARMED and math.isfinite(x + y + z):
            return str(player["Dimension"]), (x, y, z)
    return None


def _name_dimension(player: dict[str, Any]) -> None:
    if isinstance(number := player.get("Dimension"), int):
        player["Dimension"] = _NUMBERED.get(number, number)


def _first_saved(paths: list[Path], key: str | None = None) -> Saved | None:
    """The game saves by renaming the old file away, so for a moment only the `_old` one is there."""
    for path in paths:
        try:
            saved_at = path.stat().st_mtime
        except OSError:
            continue
        try:
            with expecting("such a file"):
                nbt = loads(read_file(path))
                return Saved(dict(nbt[key]) if key else nbt, saved_at)
        except WorldError as error:
            raise WorldError(f"The world's {path.name} cannot be used. {error}") from None
    return None


@frozen
class _PlayerNames:
    """Players' files go by UUID, and `usercache.json` forgets the names of those who stay away."""

    _seen: Mapping[str, str]

    def of(self, files: Iterable[Path], server: Path) -> Iterator[tuple[str, str | None]]:
        """Each file's UUID and name. A name can change, so the sources go from the freshest to the oldest."""
        cached = _listed(server / "usercache.json")
        others = {key: name for file in _LISTS for key, name in _listed(server / file).items()}
        for file in files:
            key = file.stem
            name = cached.get(key) or _last_known(file, _written_at(file))
            yield key, name or self._seen.get(key) or others.get(key)

    def find(self, name: str, files: list[Path], server: Path) -> str | None:
        """A name can pass to another account, so of several it is the one that played last."""
        wanted, cached = name.lower(), _listed(server / "usercache.json")
        likely = [file for file in files if cached.get(file.stem, "").lower() == wanted]
        newest = sorted(likely or files, key=_written_at, reverse=True)[:MAX_OPENED]
        found = (key for key, known in self.of(newest, server) if known and known.lower() == wanted)
        return next(found, None) or _offline_uuid(name)


def _as_uuid(text: str) -> str | None:
    try:
        return str(uuid.UUID(text))
    except ValueError:
        return None


def _offline_uuid(name: str) -> str:
    """The one that a server in offline mode gives that name."""
    digest = hashlib.md5(f"OfflinePlayer:{name}".encode(errors="replace"), usedforsecurity=False).digest()
    return str(uuid.UUID(bytes=digest, version=3))


def _listed(path: Path) -> dict[str, str]:
    """By UUID. The server writes the newest entry first."""
    names: dict[str, str] = {}
    with contextlib.suppress(WorldError, RecursionError), expecting("a list of players"):
        for entry in json.loads(read_file(path)):
            if "uuid" in entry and "name" in entry:
                names.setdefault(entry["uuid"].lower(), str(entry["name"]))
    return names


def _written_at(file: Path) -> float:
    with contextlib.suppress(OSError):
        return file.stat().st_mtime
    return 0


@functools.lru_cache(MAX_OPENED)
def _last_known(file: Path, _modified: float) -> str | None:
    """Paper and its kin keep it in the player's file."""
    with contextlib.suppress(WorldError), expecting("a player"):
        return str(loads(read_file(file))["bukkit"]["lastKnownName"])
    return None
