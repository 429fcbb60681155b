"""Reading real worlds, which are in ../shared/samples beside the checkout."""

import io
import json
import statistics
import struct
import subprocess
import sys
import time
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbtlib
import numpy as np
import psutil
from stage import HERE, Daemon, Result, Stage, dial, exchange, median_latency, paired, request, seconds

from toolkit.worlds import SavedWorld

SAMPLES = HERE.parents[1] / "shared" / "samples" / "worlds"
FOREST, ICE = SAMPLES / "1.18.1", SAMPLES / "1.21.11"
VIEWS = {FOREST: {"at": [96, 100, 170], "yaw": 180}, ICE: {"at": [1096, 90, 400], "yaw": 180}}
BYTES_TO_A_TOKEN = 2  # of compact JSON. Real tokenizers pack more.


def stored_chunks(region: Path) -> Iterator[tuple[int, bytes]]:
    """Each chunk's place in the header, and its NBT."""
    data = region.read_bytes()
    for place, entry in enumerate(struct.unpack_from(">1024I", data)):
        if start := (entry >> 8) * 4096:
            yield (
                place,
                zlib.decompress(data[start + 5 : start + 4 + int.from_bytes(data[start : start + 4])]),
            )


def stone_by_nbtlib(world: Path) -> int:
    """Makes an array of each section, and counts the stone so that the two readers can be compared."""
    stone = 0
    for _, data in stored_chunks(next(world.glob("region/*.mca"))):
        chunk = nbtlib.File.parse(io.BytesIO(data))
        for section in chunk["sections"] if chunk["Status"].endswith("full") else ():
            if states := section.get("block_states"):
                names, ids = [entry["Name"] for entry in states["palette"]], np.zeros(4096, np.uint16)
                if len(names) > 1:
                    bits = max(4, (len(names) - 1).bit_length())
                    spread = np.asarray(states["data"], np.int64)[:, None] >> np.arange(64 // bits) * bits
                    ids = (spread.ravel()[:4096] & (1 << bits) - 1).astype(np.uint16)
                if "minecraft:stone" in names:
                    stone += np.count_nonzero(ids == names.index("minecraft:stone"))
    return stone


def stone_by_toolkit(world: Path) -> int:
    dimension = SavedWorld(world).dimension()  # with an empty cache
    chunks = (dimension.chunk(x, z) for x, z in dimension.saved_chunks())
    stony = (chunk for chunk in chunks if "minecraft:stone" in chunk.palette)
    return sum(np.count_nonzero(chunk.ids == chunk.palette.index("minecraft:stone")) for chunk in stony)


def regions(_: Stage) -> Iterator[Result]:
    for world in (FOREST, ICE):
        assert stone_by_toolkit(world) == stone_by_nbtlib(world) > 0
        sides = (
            lambda read=read, world=world: seconds(lambda: read(world))
            for read in (stone_by_toolkit, stone_by_nbtlib)
        )
        ratio, ours, theirs = paired(*sides, 7)
        detail = f"{ours:.2f} and {theirs:.2f} s"
        yield Result(f"A region of {world.name}, times quicker", 1 / ratio, ">= 1.5", detail)


def reading(stage: Stage, world: Path) -> Daemon:
    return stage.daemon(None, "--transport", "files,jsonl", "--world", str(world))


def tokens(measure: str, result: dict, target: int) -> Result:
    size = len(json.dumps(result, separators=(",", ":")))
    return Result(f"Tokens of {measure}", size / BYTES_TO_A_TOKEN, f"<= {target}", f"{size:,} bytes")


def look(stage: Stage) -> Iterator[Result]:
    """Over the trees of a real forest at a block 100 away, on the simulator."""
    for link in ("rcon", "mod"):
        folder = str(stage.folder())
        options = ("--world", str(FOREST), "--server-dir", folder, "--serve", link, "--player", "Wren")
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        stage.spawn([sys.executable, "-m", "toolkit.sim", *options], **pipes).stdout.readline()
        daemon = stage.daemon(None, "--transport", f"{link},jsonl", "--server-dir", folder)
        daemon.call("command", command="tp Wren 96.5 120 40.5 0 0")
        daemon.call("command", command="setblock 96 121 140 oak_stairs")
        seen = daemon.call("look", player="Wren")
        assert seen["found"], seen
        assert seen["confirmed"], seen
        lines = request("look", daemon.token, player="Wren"), request("state", daemon.token)
        sides = (lambda line=line, port=daemon.port: median_latency(port, line, 20) for line in lines)
        ratio, ours, theirs = paired(*sides, 5)
        detail = f"{ours * 1e3:.1f} and {theirs * 1e3:.1f} ms"
        yield Result(f"`look` over {link}, times `state`", ratio, "<= 10", detail)
    yield tokens("`look`", seen, 200)
    yield tokens("`terrain`", daemon.call("terrain", at=[96, 70, 96], radius=32), 1500)


def picture(stage: Stage) -> Iterator[Result]:
    for world, view in VIEWS.items():
        times = []
        for _ in range(5):
            daemon = reading(stage, world)
            times.append(seconds(lambda daemon=daemon, view=view: daemon.call("picture", pitch=15, **view)))
            daemon.stop()
        detail = "a new daemon's first, with its imports"
        yield Result(f"An `eye` picture of {world.name}, s", statistics.median(times), "<= 1", detail)

    daemon, waits = reading(stage, ICE), []
    with ThreadPoolExecutor(1) as other, dial(daemon.port) as connection:
        turns = ({**VIEWS[ICE], "yaw": yaw} for yaw in range(0, 360, 20))
        drawing = other.submit(lambda: [daemon.call("picture", **view) for view in turns])
        while not drawing.done():
            waits.append(seconds(lambda: exchange(connection, request("ping", daemon.token))) * 1e3)
            time.sleep(0.005)
        drawing.result()
    detail = f"median {statistics.median(waits):.1f} ms, slowest {max(waits):.0f} ms"
    yield Result("`ping` during pictures, 99th, ms", statistics.quantiles(waits, n=100)[-1], "<= 50", detail)


def repeated(folder: Path, count: int) -> Path:
    """A world of `count` regions in a row, each a copy of the same real one."""
    (folder / "region").mkdir()
    chunks, key = list(stored_chunks(ICE / "region" / "r.2.0.mca")), b"\x03\x00\x04xPos"
    for region in range(count):
        header, body = bytearray(8192), bytearray()
        for place, data in chunks:
            was, now = (key + (32 * each + place % 32).to_bytes(4) for each in (2, region))
            packed = zlib.compress(data.replace(was, now), 1)
            record = struct.pack(">IB", len(packed) + 1, 2) + packed + bytes(-(len(packed) + 5) % 4096)
            struct.pack_into(">I", header, 4 * place, (2 + len(body) // 4096) << 8 | len(record) // 4096)
            body += record
        (folder / "region" / f"r.{region}.0.mca").write_bytes(header + body)
    return folder


def world_memory(stage: Stage) -> Iterator[Result]:
    game_port = stage.game(0)
    sighted, blind = stage.daemon(game_port, "--world", str(ICE)), stage.daemon(game_port)
    mapped = [each.path for each in psutil.Process(sighted.process.pid).memory_maps()]
    assert not any("numpy" in path or "PIL" in path for path in mapped)
    ours, theirs = sighted.megabytes(), blind.megabytes()
    yield Result(
        "Memory before a read, to no world", ours / theirs, "<= 1.02", f"{ours:.1f} and {theirs:.1f} MB"
    )

    def after_reading_all(count: int) -> float:
        daemon = reading(stage, repeated(stage.folder(), count))
        boxes = ([x, 30, z, x + 255, 30, z + 255] for x in range(0, 512 * count, 256) for z in (0, 256))
        stone = sum(daemon.call("blocks", box=box)["counts"].get("minecraft:stone", 0) for box in boxes)
        assert stone > 1000 * count
        return daemon.megabytes()

    large, small = after_reading_all(40), after_reading_all(4)  # four regions already fill the cache
    yield Result("Memory, 40 regions read to 4", large / small, "<= 1.02", f"{large:.1f} and {small:.1f} MB")


MEASURES = (regions, look, picture, world_memory) if SAMPLES.is_dir() else ()
