"""Recording the world's past, and reading it. The real saves are in ../shared/samples beside the checkout."""

import contextlib
import itertools
import random
import shutil
import sqlite3
import statistics
import struct
import subprocess
import sys
import time
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import psutil
from sight import ICE, SAMPLES, repeated, tokens
from stage import Daemon, Result, Stage, dial, exchange, request, seconds

from toolkit._features.past.recorder import Recorder
from toolkit._features.past.recording import FILE
from toolkit.sim import World
from toolkit.worlds import SavedWorld, nbt
from toolkit.worlds._past.past import Past
from toolkit.worlds._region import read_record, saved_chunks

SAVES = SAMPLES.with_name("saves")
OVERWORLD = "minecraft:overworld"
PLAY_SECONDS = 45


def look(world: SavedWorld, past: Past, *, surveys: bool = True) -> None:
    recorder = Recorder(past, 1e9)
    counts = past.trails.count(world.statistics_files(), past.now())
    for _ in itertools.chain(
        recorder.survey(world) if surveys else (), recorder.follow_changes(world), counts
    ):
        pass


def finished_chunks(world: SavedWorld) -> dict[tuple, bytes]:
    return {
        (name, *at): read_record(folder, *at).packed
        for name, folder in world.region_folders().items()
        for at in saved_chunks(folder, None)
        if world.dimension(name).chunk(*at).known
    }


def past_growth(stage: Stage) -> Iterator[Result]:
    """Each history is followed save by save, in the chunks that its first save has."""
    grown = rewritten = 0
    for history in ("spigot-1.21.7", "vanilla-1.19", "vanilla-1.21.3"):
        first, *later = (SavedWorld(each / "world") for each in sorted((SAVES / history).iterdir()))
        look(first, past := Past(stage.folder() / FILE))
        grown -= past.database.size()
        followed = set(past.database.run("SELECT dimension, x, z FROM chunks"))
        last = finished_chunks(first)
        for world in later:
            look(world, past, surveys=False)
            now = finished_chunks(world)
            rewritten += sum(len(now[at]) for at in followed & now.keys() if now[at] != last.get(at))
            last |= now
        grown += past.database.size()
        past.database.close()
    detail = f"{grown / 1e3:.0f} and {rewritten / 1e3:,.0f} kB"
    yield Result("The record's growth, times smaller", rewritten / grown, ">= 20", detail)


def past_idle(stage: Stage) -> Iterator[Result]:
    """Each region has 16 followed chunks. The recorder is new, as after a restart."""
    (folder := stage.folder() / "region").mkdir()
    packed = zlib.compress(nbt.dumps({"InhabitedTime": nbt.Long(9000)}))
    header = (struct.pack(">I", 2 << 8 | 1) * 16).ljust(4096, b"\0") + struct.pack(">I", 1_700_000_000) * 1024
    for x, z in itertools.product(range(50), range(40)):
        (folder / f"r.{x}.{z}.mca").write_bytes(header + struct.pack(">IB", len(packed) + 1, 2) + packed)
    look(world := SavedWorld(folder.parent), past := Past(stage.folder() / FILE))
    assert past.database.value("SELECT count(*) FROM chunks") == 32_000
    with mock.patch.object(nbt, "parse", wraps=nbt.parse) as parse:
        began = time.process_time()
        look(world, past, surveys=False)
        took = time.process_time() - began
    past.database.close()
    yield Result("A pass over 2,000 unchanged regions, s", took, "<= 1")
    yield Result("Chunks decoded in it", parse.call_count, "<= 0")


def wait_for_survey(daemon: Daemon, regions: int) -> None:
    """A world is surveyed once, when the daemon first meets it."""
    for _ in range(120):
        time.sleep(1)
        for record in daemon.home.rglob(FILE):
            with contextlib.closing(sqlite3.connect(record)) as stored, contextlib.suppress(sqlite3.Error):
                if stored.execute("SELECT count(*) FROM surveys").fetchone()[0] >= regions:
                    return
    raise TimeoutError("The first survey did not end.")


def past_busy(stage: Stage) -> Iterator[Result]:
    """On real terrain, ten players walk straight on and ten place two blocks a second. Snow falls."""
    world, folder, chance = repeated(stage.folder(), 10), str(stage.folder()), random.Random(1)
    shutil.copy(ICE / "level.dat", world)
    chunks = [
        at
        for at in SavedWorld(ICE).dimension().saved_chunks()
        if SavedWorld(ICE).dimension().chunk(*at).known
    ]
    middle = [16 * int(statistics.median(at[axis] % 32 for at in chunks)) for axis in (0, 1)]
    options = ["--world", str(world), "--server-dir", folder, "--serve", "rcon"]
    options += [word for number in range(20) for word in ("--player", f"P{number}")]
    game = stage.spawn(
        [sys.executable, "-m", "toolkit.sim", *options],
        stdin=subprocess.PIPE,
        stdout=(log := (stage.folder() / "log").open("wb")),
    )
    daemon = stage.daemon(None, "--transport", "rcon,jsonl", "--server-dir", folder)

    def play(second: int) -> None:
        for number in range(20):
            is_walking = number < 10
            x = 512 * (number % 10) + middle[0] + (round(4.3 * second) - 130 if is_walking else 0)
            z = middle[1] + (-48 if is_walking else 48)
            lines = [f"/tp P{number} {x} 120 {z}"]
            for block, reach in [("snow", 32)] * (second % 2) + [("bricks", 6)] * 2 * (not is_walking):
                place = (
                    x + chance.randint(-reach, reach),
                    chance.randint(110, 120),
                    z + chance.randint(-reach, reach),
                )
                lines.append("/setblock {} {} {} ".format(*place) + block)
            game.stdin.write("".join(f"{line}\n" for line in lines).encode())
        game.stdin.flush()

    wait_for_survey(daemon, regions=10)
    process, waits = psutil.Process(daemon.process.pid), []
    with dial(daemon.port) as connection, log:
        for second in range(PLAY_SECONDS + 20):
            if second == 20:  # numpy has been imported
                began, used, waits = time.monotonic(), sum(process.cpu_times()[:2]), []
            play(second)
            for _ in range(10):
                waits.append(seconds(lambda: exchange(connection, request("ping", daemon.token))) * 1e3)
                time.sleep(0.1)
    share = 100 * (sum(process.cpu_times()[:2]) - used) / (time.monotonic() - began)
    built = daemon.call("changes", player="P19", limit=50)["blocks"]
    assert built > PLAY_SECONDS, built
    detail = f"the whole daemon; {daemon.call('past')['chunks']:,} chunks on record"
    yield Result("20 players, % of a core", share, "<= 5", detail)
    yield Result("`ping` meanwhile, 99th, ms", statistics.quantiles(waits, n=100)[-1], "<= 50")


def month_of_play(folder: Path) -> Path:
    """Three players build in 64 by 64 blocks for two hours a day. The game saves every five minutes."""
    world, chance = World(directory=folder / "world", spawn_chunks=4), random.Random(1)
    now, players = time.time() - 29.9 * 86400, [str(uuid.UUID(int=number)) for number in range(3)]
    saved = SavedWorld(folder / "world")
    saved.past = past = Past(folder / FILE, lambda: now)
    world.set_block(30, 70, 30, "chest")
    for save in range(30 * 24 + 1):
        if not save % 24:
            now += 22 * 3600 * bool(save)
            sites = [(chance.randrange(6, 58), 72, chance.randrange(6, 58)) for _ in players]
        for _ in range(60):
            now += 5
            past.trails.note([(who, OVERWORLD, at) for who, at in zip(players, sites, strict=True)], now)
        for (x, y, z), _ in itertools.product(sites, range(20)):
            at = x + chance.randint(-5, 5), y + chance.randint(-2, 5), z + chance.randint(-5, 5)
            if at != (30, 70, 30):
                world.set_block(*at, chance.choice(("oak_planks", "bricks", "glass", "air")))
        world.put_item(30, 70, 30, chance.randrange(27), "diamond", chance.randint(1, 64))
        world._disk.save_all(flush=True)
        saved.dimension().history((0, 0, 0, 63, 0, 63), now)
    past.database.close()
    return folder / FILE


def tenfold(record: Path) -> None:
    """The same history in nine more places."""
    with contextlib.closing(sqlite3.connect(record)) as stored, stored:
        for copy in range(1000, 10_000, 1000):
            stored.executescript(f"""
                INSERT INTO chunks (id, dimension, x, z)
                    SELECT id+{copy}, dimension, x+{copy}, z FROM chunks WHERE id<1000;
                INSERT INTO copies SELECT chunk+{copy}, method, packed FROM copies WHERE chunk<1000;
                INSERT INTO versions SELECT NULL, chunk+{copy}, source, at, seen, until, is_made, step
                    FROM versions WHERE chunk<1000;
                INSERT INTO stays SELECT dimension, x+{copy}, z, since, player, until, x1, y1, z1, x2, y2, z2
                    FROM stays WHERE x<500;
            """)


def past_month(stage: Stage) -> Iterator[Result]:
    record, megabytes = month_of_play(folder := stage.folder()), []
    for size in ("", ", world x10"):
        if size:
            tenfold(record)
        daemon = stage.daemon(None, "--transport", "files,jsonl", "--world", str(folder / "world"))
        daemon.stop()
        shutil.copy(record, next(daemon.home.rglob("journal.sqlite3")).with_name(FILE))
        daemon.start()
        line = request("changes", daemon.token, box=[0, 0, 0, 63, 255, 63], since="30d")
        with dial(daemon.port) as connection:
            took = statistics.median(
                seconds(lambda c=connection, line=line: exchange(c, line)) for _ in range(7)
            )
        told = daemon.call("changes", box=[0, 0, 0, 63, 255, 63], since="30d")
        detail = (
            f"{told['more'] + len(told['episodes'])} episodes; {record.stat().st_size / 1e6:.1f} MB on record"
        )
        yield Result(f"`changes` over 30 days{size}, s", took, "<= 1", detail)
        yield tokens(f"`changes`{size}", told, 800)
        megabytes.append(daemon.megabytes())
    detail = "{1:.1f} and {0:.1f} MB".format(*megabytes)
    yield Result("Memory, ten times the history", megabytes[1] / megabytes[0], "<= 1.02", detail)


MEASURES = (past_idle, past_month, *((past_growth, past_busy) if SAVES.is_dir() else ()))
