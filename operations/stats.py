"""Players' records, from the statistics and advancements that the game saves for each."""

import contextlib
import datetime
import functools
import heapq
import statistics
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated, Any

import msgspec
from attrs import frozen
from msgspec.structs import replace

from toolkit import Call, Effect, Param, ToolkitError, operation
from toolkit._base.loose import as_int, dig
from toolkit._base.values import Json, Record
from toolkit.formats import snbt
from toolkit.gamedata import plain_text, versions
from toolkit.worlds import SavedWorld, WorldError

from .recipes.book import short
from .recipes.packs import MAX_FILE_BYTES, Packs, english

MAX_PLAYERS = 1000  # in the summary: those who played last
TOP, MAX_MISSING = 5, 15
_ORES = {  # the blocks that are sought, and the rock that an honest search goes through
    "diamond": (
        ("diamond_ore", "deepslate_diamond_ore"),
        ("stone", "deepslate", "tuff", "granite", "diorite", "andesite"),
    ),
    "ancient_debris": (("ancient_debris",), ("netherrack", "basalt", "blackstone")),
}
_FEWEST_ORES = 10  # a vein or two say nothing
_LEAST_ROCK = 500  # who has dug so much is a miner, whatever they found
_NO_PROOF = "Much ore for little rock is a hint of x-ray and no proof: caves, TNT and luck do the same."


class Advancements(Record, frozen=True):
    done: int
    of: int | None = None  # this and the next need the server's jar
    missing: list[str] | None = None  # the next in reach come first


class Miner(Record, frozen=True):
    player: str
    ore: int
    rock: int
    per_thousand: float


class Ore(Record, frozen=True):
    median_per_thousand: float
    highest: list[Miner]


class Stats(Record, frozen=True, kw_only=True):
    """Of one player, or with `players` of the server."""

    found: bool = True
    name: str | None = None
    players: int | None = None
    play_hours: float | None = None
    first_seen: str | None = None
    last_seen: str | None = None
    deaths: int | None = None
    mob_kills: int | None = None
    player_kills: int | None = None
    kilometres: float | None = None
    blocks_mined: int | None = None
    mined: dict[str, int] | None = None  # this and the next two have the greatest counts
    killed: dict[str, int] | None = None
    killed_by: dict[str, int] | None = None
    advancements: Advancements | None = None
    newest: dict[str, str] | None = None  # with when they were first seen
    most_hours: dict[str, float] | None = None
    ores: dict[str, Ore] | None = None
    note: str | None = None
    as_of: int | None = None
    stale: str | None = None


@operation(effect=Effect.READ, requires=["world_files"], timeout=120)
async def stats(call: Call, player: Annotated[str | None, Param(max_length=256)] = None) -> Stats:
    """A player's or the server's stats."""
    serves = call.caller.serves
    if player:
        call.scope.check_player(player)
    if not call.scope.is_whole and serves and serves.player:
        player = serves.uuid or serves.player  # a name can change hands
    if not player:
        call.scope.require("see:others", "It would sum up every player's statistics.")
    reader = functools.partial(_of_player, who=player) if player else _of_server
    reading = await call.unscoped_game.read_world(reader, max_age=60)
    return replace(reading.value, as_of=reading.as_of, stale=reading.stale)


@frozen(slots=False)
class _Files:
    """What is saved of one player. Each file is read when it is first needed."""

    world: SavedWorld
    uuid: str

    def path(self, kind: str) -> Path:
        new = self.world.folder / "players" / kind  # from 26.1
        return (new if new.is_dir() else self.world.folder / kind) / f"{self.uuid}.json"

    @functools.cached_property
    def _stats(self) -> Any:
        return _read(self.path("stats")).get("stats")

    @functools.cached_property
    def progress(self) -> Json:
        return _read(self.path("advancements"))

    def counts(self, category: str) -> Counter[str]:
        counts = dig(self._stats, f"minecraft:{category}")
        return Counter({short(k): as_int(v) for k, v in counts.items()} if isinstance(counts, dict) else ())

    @property
    def hours(self) -> float:
        custom = self.counts("custom")
        return (custom["play_time"] or custom["play_one_minute"]) / 72_000  # both count ticks

    @property
    def saved_at(self) -> float:
        with contextlib.suppress(OSError):
            return self.path("stats").stat().st_mtime
        return 0

    @property
    def first_seen(self) -> str | None:
        """Paper notes it. Elsewhere the first recipe is unlocked as a player joins."""
        saved = self.world.player(self.uuid)
        if (millis := as_int(dig(saved and saved.nbt, "bukkit", "firstPlayed"))) > 0:
            return _moment(millis / 1000)
        criteria = (dig(each, "criteria") for each in self.progress.values())
        with contextlib.suppress(ValueError):
            times = {str(at) for each in criteria if isinstance(each, dict) for at in each.values()}
            return _moment(min(datetime.datetime.fromisoformat(at).timestamp() for at in times))
        return None


def _read(path: Path) -> Json:
    """The game rewrites these in place, so one can be caught half written."""
    for _ in range(3):
        with contextlib.suppress(OSError, ValueError, RecursionError):
            if not path.exists():
                return {}
            with path.open("rb") as file:
                return msgspec.json.decode(file.read(MAX_FILE_BYTES), type=Json)
        time.sleep(0.03)
    raise WorldError(f"This player's file in {path.parent.name} is damaged, or over 4 MiB.")


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%MZ", time.gmtime(min(seconds, 2**32)))


def _of_player(world: SavedWorld, who: str) -> Stats:
    if not (saved := world.player(who)):
        return Stats(found=False, note="The world has no file of this player.")
    files = _Files(world, snbt.uuid_from_ints(saved.nbt.get("UUID", ())))
    custom, mined = files.counts("custom"), files.counts("mined")
    travelled = sum(cm for name, cm in custom.items() if name.endswith("_one_cm") and name != "fall_one_cm")
    return Stats(
        name=world.name_of(files.uuid),
        play_hours=round(files.hours, 1),
        first_seen=files.first_seen,
        last_seen=_last_seen(saved.nbt, saved.saved_at),
        deaths=custom["deaths"],
        mob_kills=custom["mob_kills"],
        player_kills=custom["player_kills"],
        kilometres=round(travelled / 100_000, 1),
        blocks_mined=mined.total(),
        mined=dict(mined.most_common(TOP)) or None,
        killed=dict(files.counts("killed").most_common(TOP)) or None,
        killed_by=dict(files.counts("killed_by").most_common(TOP)) or None,
        advancements=_advancements(files.progress, Packs.of(world)),
    )


def _last_seen(data: Json, saved_at: float) -> str:
    return _moment(as_int(dig(data, "bukkit", "lastPlayed")) / 1000 or saved_at)


def _advancements(progress: Json, packs: Packs | None) -> Advancements:
    done = {name for name, each in progress.items() if dig(each, "done") and ":recipes/" not in name}
    if not (packs and (shown := _shown(packs))):
        return Advancements(len(done))
    missing = [name for name, each in shown.items() if name not in done and not each.is_hidden]
    missing.sort(key=lambda name: shown[name].parent in shown and shown[name].parent not in done)
    return Advancements(
        len(done & shown.keys()), len(shown), [shown[name].title for name in missing[:MAX_MISSING]]
    )


@frozen
class _Advancement:
    title: str
    parent: str
    is_hidden: bool


@functools.lru_cache(1)
def _shown(packs: Packs) -> dict[str, _Advancement]:
    """Those that the game's screen has. The rest only unlock recipes or run functions."""
    found, shown = packs.read("advancement"), {}
    texts = english(found)
    for name, (*_, data) in found["advancement"].items():
        if title := plain_text(dig(data, "display", "title"), versions.V1_21_5):
            parent = str(data.get("parent"))
            parent = parent if ":" in parent else f"minecraft:{parent}"
            shown[name] = _Advancement(texts.get(title, title), parent, bool(dig(data, "display", "hidden")))
    return shown


def _of_server(world: SavedWorld) -> Stats:
    names = world.players()
    recent = sorted(names, key=lambda uuid: _Files(world, uuid).saved_at, reverse=True)[:MAX_PLAYERS]
    hours, firsts, deaths, counted = defaultdict[str, float](float), {}, 0, 0
    miners: dict[str, list[Miner]] = {ore: [] for ore in _ORES}
    for uuid in recent:
        files, name = _Files(world, uuid), names[uuid] or uuid
        with contextlib.suppress(ToolkitError):  # one damaged file must not hide the others
            firsts[name], mined = files.first_seen or "", files.counts("mined")
            natural = mined - files.counts("used")  # ore can be set down and mined again
            hours[name] += files.hours
            deaths, counted = deaths + files.counts("custom")["deaths"], counted + 1
            for ore, (sought, rocks) in _ORES.items():
                found, rock = sum(natural[each] for each in sought), sum(mined[each] for each in rocks)
                if found >= _FEWEST_ORES or rock >= _LEAST_ROCK:
                    miners[ore].append(Miner(name, found, rock, round(1000 * found / max(rock, 1), 1)))
    ores = {ore: ranked for ore, each in miners.items() if (ranked := _ranked(each))}
    notes = [_NO_PROOF] * bool(ores) + [f"The files of {counted:,} players were read."] * (
        counted < len(names)
    )
    return Stats(
        players=len(names),
        play_hours=round(sum(hours.values()), 1),
        deaths=deaths,
        newest={
            name: firsts[name] for name in heapq.nlargest(TOP, firsts, firsts.__getitem__) if firsts[name]
        },
        most_hours={name: round(hours[name], 1) for name in heapq.nlargest(TOP, hours, hours.__getitem__)},
        ores=ores or None,
        note=" ".join(notes) or None,
    )


def _ranked(miners: list[Miner]) -> Ore | None:
    """The lower median, so that of two miners the cheat does not raise their own baseline."""
    lucky = (each for each in miners if each.ore >= _FEWEST_ORES)
    if not (highest := heapq.nlargest(TOP, lucky, lambda each: each.per_thousand)):
        return None
    return Ore(statistics.median_low(each.per_thousand for each in miners), highest)
