"""The world's folder: whose it is, where each file goes, and the small files."""

import contextlib
import copy
import gzip
import json
import math
import shutil
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol

from toolkit.worlds import SavedWorld, WorldError, nbt

from .._block_entities import Nbt
from .._blocks import Blocks, Chunk
from .._entities import DIMENSIONS, OVERWORLD, Entity, Player, Vector
from .._physics import Physics
from .chunks import DATA_VERSION, replace_file

# Our key in level.dat. The game drops what it does not know, so a world that it has played is not ours.
MARK = "ToolkitSimulator"
# Up to 1.21.11: the folder within the world, and what Paper adds to the world's name.
OLD_PLACES = {"minecraft:the_nether": ("DIM-1", "_nether"), "minecraft:the_end": ("DIM1", "_the_end")}
_DATA_VERSIONS = {
    "1.20": 3463, "1.20.2": 3578, "1.20.4": 3700, "1.20.5": 3837, "1.21": 3953, "1.21.2": 4080,
    "1.21.4": 4189, "1.21.5": 4325, "1.21.9": 4554, "1.21.11": 4671, "26.1": 4786,
    "26.2": 4903, "26.3": 5023, "26.4": 5131,
}  # fmt: skip
PARTS = ("region", "entities")


class Savable(Protocol):
    """As much of a world as its files need."""

    name: str
    version: str
    tick: int
    weather: str
    _blocks: Blocks
    _physics: dict[str, Physics]
    _entities: dict[str, Entity]
    _visitors: dict[str, Player]
    _forced: set[Chunk]
    _storage: dict[str, dict[str, Any]]
    _block_limit: int
    _without_feedback: set[str]
    _keeping_inventory: set[str]
    _spawn: Vector
    _game_time: int
    _day_time: int
    _saving: bool
    _is_paper: bool

    def _since(self, version: str) -> bool: ...

    def _add_dimension(self, name: str) -> None: ...

    def _views(self) -> list[tuple[Chunk, int]]: ...

    def _restore(self, data: dict[str, Any], dimension: str) -> None: ...


def data_version(world: Savable) -> int:
    return max(number for release, number in _DATA_VERSIONS.items() if world._since(release))


def read_level(path: Path) -> Nbt:
    """Empty unless the folder has a level.dat that can be read."""
    with contextlib.suppress(WorldError):
        if saved := SavedWorld(path).level():
            return saved.nbt
    return {}


def _is_beside(path: Path, main: Path) -> bool:
    """Whether we wrote it, as a further world of that one."""
    return bool(read_level(path).get(MARK, {}).get("beside") == main.name)


def remove(path: Path) -> None:
    for each in path.parent.glob("*/level.dat"):
        if _is_beside(each.parent, path):
            shutil.rmtree(each.parent)
    shutil.rmtree(path)
    for inner, suffix in OLD_PLACES.values():
        shutil.rmtree(path.with_name(path.name + suffix) / inner, ignore_errors=True)


class Folder:
    def __init__(self, path: Path, level: Nbt) -> None:
        self.path = path
        self.level = level
        self._is_new_layout = (path / "dimensions/minecraft/overworld/region").is_dir()
        self._written: dict[Path, Nbt] = {}

    def dimension(self, name: str, *, paper: bool) -> Path:
        newest = "dimensions/" + name.replace(":", "/")
        if self._is_new_layout or name == OVERWORLD:
            return self.path / (newest if self._is_new_layout else "")
        if name not in OLD_PLACES:
            if not _is_beside(beside := self._beside(name), self.path):
                return self.path / newest
            return beside if name.startswith("minecraft:") else beside / newest
        inner, suffix = OLD_PLACES[name]
        inside, beside = self.path / inner, self.path.with_name(self.path.name + suffix) / inner
        return beside if beside.is_dir() or (paper and not inside.is_dir()) else inside

    def _beside(self, name: str) -> Path:
        """Where Paper keeps a plugin's world, or a data pack's dimension."""
        namespace, _, path = name.partition(":")
        folder = path if namespace == "minecraft" else f"{self.path.name}_{namespace}_{path}"
        return self.path.parent / folder

    def prepare_dimension(self, name: str, *, paper: bool) -> None:
        is_new = not (self.dimension(name, paper=paper).exists() or self._beside(name).exists())
        if paper and is_new and not self._is_new_layout:
            self._write(self._beside(name) / "level.dat", {"Data": {MARK: {"beside": self.path.name}}})
        (self.dimension(name, paper=paper) / "region").mkdir(parents=True, exist_ok=True)

    def prepare(self) -> None:
        for folder in (self._players(), *(self.dimension(OVERWORLD, paper=False) / part for part in PARTS)):
            folder.mkdir(parents=True, exist_ok=True)
        (self.path / "session.lock").write_bytes("\N{SNOWMAN}".encode())

    def read_state(self, world: Savable) -> None:
        level, ours = self.level, self.level[MARK]
        world._forced = {(each["in"], each["x"], each["z"]) for each in ours.get("forced", ())}
        for name in ours.get("dimensions", ()):
            world._add_dimension(name)
        world._storage = ours.get("storage", {})
        world._block_limit = ours.get("block_limit", world._block_limit)
        world._without_feedback = set(ours.get("without_feedback", ()))
        world._keeping_inventory = set(ours.get("keeping_inventory", ()))
        world._game_time, world._day_time = int(level.get("Time", 0)), int(level.get("DayTime", 0))
        if level.get("raining"):
            world.weather = "thunder" if level.get("thundering") else "rain"

    def spawn(self) -> list[int]:
        old = [self.level.get(f"Spawn{axis}", 0) for axis in "XYZ"]
        return list(self.level["spawn"]["pos"]) if "spawn" in self.level else old

    def write_level(self, world: Savable) -> None:
        place = nbt.IntArray(map(math.floor, world._spawn))
        facing = {"yaw": nbt.Float(0), "pitch": nbt.Float(0)}
        number = data_version(world)
        version = {"Id": number, "Name": world.version, "Series": "main", "Snapshot": nbt.Byte(0)}
        data = self.level | {"Time": nbt.Long(world._game_time), "DataVersion": number, "Version": version}
        data[MARK] = self.level[MARK] | {  # the game has other files for these
            "forced": [{"in": name, "x": x, "z": z} for name, x, z in sorted(world._forced)],
            "storage": copy.deepcopy(world._storage),
            "block_limit": world._block_limit,
            "without_feedback": sorted(world._without_feedback),
            "keeping_inventory": sorted(world._keeping_inventory),
            "dimensions": sorted(world._physics.keys() - DIMENSIONS),
        }
        data["spawn"] = {"pos": place, "dimension": OVERWORLD, **facing}
        if not self._is_new_layout:  # which has files of their own for these
            data["DayTime"] = nbt.Long(world._day_time)
            data["raining"] = nbt.Byte(world.weather != "clear")
            data["thundering"] = nbt.Byte(world.weather == "thunder")
        data["LastPlayed"] = nbt.Long(time.time() * 1000)
        data |= {"Bukkit.Version": f"Paper/{world.version}"} if world._is_paper else {}
        self._write(self.path / "level.dat", {"Data": data})

    def write_player(self, uuid: str, data: Nbt) -> None:
        kept = {key: value for key, value in data.items() if key != "SelectedItem"}  # only `data get` has it
        if self._write(self._players() / f"{uuid}.dat", kept | {"DataVersion": DATA_VERSION}):
            for name in ("stats", "advancements"):
                if not (path := self._players().parent / name / f"{uuid}.json").exists():
                    replace_file(path, json.dumps({"DataVersion": DATA_VERSION}).encode())

    def _players(self) -> Path:
        return self.path / ("players/data" if self._is_new_layout else "playerdata")

    def _write(self, path: Path, content: Nbt) -> bool:
        if self._written.get(path) == content:
            return False
        replace_file(path, gzip.compress(nbt.dumps(content), 1))
        self._written[path] = content
        return True


def remember_names(server_dir: Path, players: Iterable[Player]) -> None:
    """Add to `usercache.json`, the newest first."""
    path, entries = server_dir / "usercache.json", dict[str, Any]()
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        entries = {entry["name"].lower(): entry for entry in reversed(json.loads(path.read_bytes()))}
    expiry = time.strftime("%Y-%m-%d %H:%M:%S +0000", time.gmtime(time.time() + 30 * 86400))
    for player in players:
        entries.pop(player.name.lower(), None)
        entries[player.name.lower()] = {"uuid": player.uuid, "name": player.name, "expiresOn": expiry}
    replace_file(path, json.dumps([*reversed(entries.values())][:1000]).encode())
