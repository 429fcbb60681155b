"""The game's data as this server has it: its own jar, then its mods, then its data packs. This all blocks."""

import contextlib
import functools
import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from attrs import frozen

from toolkit._base.loose import as_int, as_list, dig
from toolkit._base.values import Json
from toolkit.worlds import SavedWorld

Files = dict[str, Callable[[], bytes]]  # of one pack, by their paths in it

MAX_FILE_BYTES, MAX_JAR_BYTES = 4 << 20, 128 << 20
_SINGULAR_FROM = 3946  # the data version at which `recipes` became `recipe`
_JARS = (
    "versions/*/*.jar",
    "bundler/versions/*.jar",  # Spigot
    "libraries/net/minecraft/server/*/*-extra.jar",
    "libraries/net/neoforged/minecraft-server-patched/*/*.jar",
    "cache/mojang_*.jar",
    "*.jar",
)
_NESTED = re.compile(r"META-INF/(?:jars|jarjar|versions)/.+\.jar")
_UNREADABLE = (OSError, ValueError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error)


class Source(NamedTuple):
    path: Path
    stamp: float  # it changes when the files do
    inner: str = ""  # the folder of a pack that is built into the game's jar


@frozen
class Packs:
    """Equal for as long as none of the files has changed, so it can be the key of a cache."""

    sources: tuple[Source, ...]  # a later one wins
    data_version: int

    @classmethod
    def of(cls, world: SavedWorld) -> "Packs | None":
        """None without the jar of the version that the world is played in."""
        level = saved.nbt if (saved := world.level()) else {}
        server, folder, version = world.server_folder, world.folder / "datapacks", world.data_version()
        jars = (path for pattern in _JARS for path in sorted(server.glob(pattern)))
        name = str(dig(level, "Version", "Name"))
        if not (jar := next((each for each in jars if _is_the_game(_source(each), name, version)), None)):
            return None
        sources = [_source(path) for path in (jar, *sorted(server.glob("mods/*.jar")))]
        everything = [f"file/{path.name}" for path in sorted(folder.glob("*"))]
        for pack in map(str, as_list(dig(level, "DataPacks", "Enabled")) or everything):
            if pack in everything:
                sources.append(_source(folder / pack.removeprefix("file/")))
            elif pack != "vanilla":
                sources.append(sources[0]._replace(inner=f"data/minecraft/datapacks/{pack}/"))
        return cls(tuple(sources), version)

    def read(self, *kinds: str) -> dict[str, dict[str, list[Json]]]:
        """For each folder such as `recipe` or `tags/item`, every pack's file for an id. `lang` is English."""
        plural = "s" * (self.data_version < _SINGULAR_FROM)
        wanted = re.compile(
            rf"data/([^/]+)/({'|'.join(kinds)}){plural}/(.+)\.json|assets/([^/]+)/lang/en_us\.json"
        )
        found: dict[str, dict[str, list[Json]]] = {kind: {} for kind in (*kinds, "lang")}
        pack_format = 0
        for files in (each for source in self.sources for each in _opened(source)):
            pack_format = pack_format or _format_of(_json(files, "version.json").get("pack_version"))
            about = _json(files, "pack.mcmeta")
            for rule in as_list(dig(about, "filter", "block")):
                for kind in kinds:
                    found[kind] = {
                        k: v for k, v in found[kind].items() if not _blocks(rule, kind + plural, k)
                    }
            for path, name in _overlaid(files, about, pack_format).items():
                if parts := wanted.fullmatch(path):
                    key = parts[4] or f"{parts[1]}:{parts[3]}"
                    found[parts[2] or "lang"].setdefault(key, []).append(_json(files, name))
        return found


def english(found: dict[str, dict[str, list[Json]]]) -> dict[str, str]:
    return {
        key: str(text) for files in found["lang"].values() for file in files for key, text in file.items()
    }


def _source(path: Path) -> Source:
    with contextlib.suppress(OSError):
        return Source(path, max(each.stat().st_mtime for each in (path, *path.rglob("*"))))
    return Source(path, 0)


@functools.lru_cache(64)
def _is_the_game(jar: Source, name: str, version: int) -> bool:
    """The jars of older versions stay beside the new one."""
    is_named = re.search(rf"(?<![\d.]){re.escape(name)}(?!\.?\d)", jar.path.name)
    for files in _opened(jar):
        stated = _json(files, "version.json").get("world_version")
        if not (stated == version if stated else is_named):
            return False
        if any(path.startswith("data/minecraft/recipe") for path in files):
            return True
    return False


def _opened(source: Source) -> Iterator[Files]:
    """A jar comes before those that it wraps. One that cannot be read is passed over."""
    with contextlib.suppress(*_UNREADABLE):
        if source.path.is_dir():
            paths = (each for each in source.path.rglob("*") if each.stat().st_size <= MAX_FILE_BYTES)
            yield {each.relative_to(source.path).as_posix(): each.read_bytes for each in paths}
        else:
            yield from _unzipped(source.path, source.inner, 2)


def _unzipped(file: Path | io.BytesIO, inner: str, depth: int) -> Iterator[Files]:
    with zipfile.ZipFile(file) as jar:
        entries = jar.infolist()
        small = (
            each for each in entries if each.file_size <= MAX_FILE_BYTES and each.filename.startswith(inner)
        )
        yield {each.filename.removeprefix(inner): functools.partial(jar.read, each) for each in small}
        for each in entries if depth else ():
            if _NESTED.fullmatch(each.filename) and each.file_size <= MAX_JAR_BYTES:
                yield from _unzipped(io.BytesIO(jar.read(each)), inner, depth - 1)


def _json(files: Files, name: str) -> Json:
    """Empty if it is broken, which is also how a pack takes a recipe away."""
    with contextlib.suppress(KeyError, *_UNREADABLE):
        if isinstance(value := json.loads(files[name](), strict=False), dict):
            return value
    return {}


def _format_of(value: Any) -> int:
    """A number, a major and a minor one, or the game's own record of its formats."""
    return as_int(dig(value, "data") or dig(value, "data_major") or next(iter(as_list(value)), value))


def _overlaid(files: Files, about: Json, pack_format: int) -> dict[str, str]:
    """The file that stands for each path. A pack can keep other versions' files in folders of their own."""
    names = {name: name for name in files}
    for entry in as_list(dig(about, "overlays", "entries")):
        span = dig(entry, "formats")
        ends = as_list(span) or [dig(span, end) or span for end in ("min_inclusive", "max_inclusive")]
        low, high = dig(entry, "min_format") or ends[0], dig(entry, "max_format") or ends[-1]
        if _format_of(low) <= pack_format <= _format_of(high):
            folder = f"{dig(entry, 'directory')}/"
            names |= {name.removeprefix(folder): name for name in files if name.startswith(folder)}
    return names


def _blocks(rule: Any, folder: str, key: str) -> bool:
    """Whether a pack's filter hides that file of the packs before it."""
    namespace, _, path = key.partition(":")
    parts = {"namespace": namespace, "path": f"{folder}/{path}.json"}
    with contextlib.suppress(re.error, TypeError):
        return all(re.search(dig(rule, name) or "", text) for name, text in parts.items())
    return False
