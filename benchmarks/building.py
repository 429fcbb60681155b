"""Building on the simulator, over RCON."""

import itertools
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import trio
from sight import SAMPLES
from stage import Daemon, Result, Stage, dial, exchange, paired, request, seconds

from toolkit.testing import open_sandbox

AT = [16, 70, 16]


def building_site(stage: Stage) -> Daemon:
    folder = str(stage.folder())
    options = ("--server-dir", folder, "--serve", "rcon", "--player", "Wren")
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    stage.spawn([sys.executable, "-m", "toolkit.sim", *options], **pipes).stdout.readline()
    return stage.daemon(None, "--transport", "rcon,jsonl", "--server-dir", folder)


def tower(floors: int) -> list[dict]:
    """10,000 blocks to a floor, in stripes that each take a command."""
    stripes = {"shape": "box", "box": [0, 0, 0, 49, 0, 0], "block": "stone", "repeat": [25, 0, 0, 2]}
    others = stripes | {"box": [0, 0, 1, 49, 0, 1], "block": "bricks"}
    steps = []
    for y, step in itertools.product(range(4 * floors), (stripes, others)):
        x1, _, z1, x2, _, z2 = step["box"]
        steps.append(step | {"box": [x1, y, z1 + y % 2, x2, y, z2 + y % 2]})
    return steps


def schematic(_: Stage) -> Iterator[Result]:
    async def place() -> Result:
        """Counts all that the game receives, also the save and the loading of chunks."""
        async with open_sandbox({"link": "rcon", "schematics": str(SAMPLES / "schematics")}) as box:
            before = len(box.world.commands)
            built = await box.call(
                "build", at=AT, steps=[{"shape": "schematic", "name": "smallhouse1.schem"}]
            )
            assert built["skipped"] == 0
            sent = len(box.world.commands) - before
        return Result("Commands for smallhouse1.schem", sent, "<= 1400", f"{built['changed']:,} blocks")

    yield trio.run(place)


def planning(stage: Stage) -> Iterator[Result]:
    daemon = building_site(stage)

    def until_stored(floors: int) -> float:
        """From the call to the moment that its edit is in the journal. It is then built, and undone."""
        time.sleep(3)  # or it would wait for its turn to save
        before = daemon.call("edits", limit=1)["edits"]
        with ThreadPoolExecutor(1) as other:
            began, built = time.perf_counter(), other.submit(daemon.call, "build", at=AT, steps=tower(floors))
            while daemon.call("edits", limit=1)["edits"] == before:
                time.sleep(0.01)
            took = time.perf_counter() - began
        assert built.result()["changed"] == 10_000 * floors
        daemon.call("undo", edit=built.result()["edit"])
        return took

    ratio, large, small = paired(lambda: until_stored(10), lambda: until_stored(1), 3)
    yield Result("Planning 100,000 blocks, to 10,000", ratio, "<= 12", f"{large:.2f} and {small:.2f} s")


def chat_while_building(stage: Stage) -> Iterator[Result]:
    daemon, waits = building_site(stage), []
    line = request("reply", daemon.token, player="Wren", text="On my way.")
    with ThreadPoolExecutor(1) as other, dial(daemon.port) as connection:
        building = other.submit(daemon.call, "build", at=AT, steps=tower(10))
        while not building.done():
            waits.append(seconds(lambda: exchange(connection, line)) * 1e3)
            time.sleep(0.05)
        assert building.result()["changed"] == 100_000
    detail = f"median {statistics.median(waits):.0f} ms, of {len(waits)}"
    yield Result("Slowest `reply` during a build, ms", max(waits), "<= 1000", detail)


MEASURES = (*[schematic] * SAMPLES.is_dir(), planning, chat_while_building)
