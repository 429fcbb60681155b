"""The daemon's peak memory while it forks a small world and a large one.

    python benchmarks/fork_memory.py [MEGABYTES ...]        100 and 1000 by default

Each size gets a fresh daemon on the simulator, and needs twice that much room in the temporary folder.
"""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.processes import Machine

REGION_MEGABYTES = 4


def peak_megabytes(pid: int) -> float:
    """The system's high-water mark. macOS keeps none, and gives the present size."""
    if sys.platform == "linux":
        return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    memory = psutil.Process(pid).memory_info()
    return getattr(memory, "peak_wset", memory.rss) / 1e6


def measure(megabytes: int) -> str:
    with tempfile.TemporaryDirectory() as folder, Machine(folder) as machine:
        if shutil.disk_usage(folder).free < megabytes * 2.2e6:
            sys.exit(f"{tempfile.gettempdir()} has too little room for two copies of {megabytes} MB.")
        machine.start_game()
        pid = machine.start_daemon().popen.pid
        with machine.connect() as client:
            regions = Path(client.call("save")["worldDir"], "region")
            for number in range(megabytes // REGION_MEGABYTES):
                (regions / f"r.{number}.1.mca").write_bytes(os.urandom(REGION_MEGABYTES * 10**6))
            before, began = peak_megabytes(pid), time.perf_counter()
            manifest = client.call("fork")["manifest"]
            seconds = time.perf_counter() - began
        return (
            f"{manifest['bytes'] / 1e6:6.0f} MB in {manifest['files']:4} files, {seconds:4.1f} s: "
            f"peak memory {before:.1f} MB before, {peak_megabytes(pid):.1f} MB after"
        )


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (100, 1000)):
        print(measure(size), flush=True)
