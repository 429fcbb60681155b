"""Copying a world's files, in a worker thread and in constant memory."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from trio.from_thread import check_cancelled

from toolkit import ToolkitError
from toolkit.helpers import Json

_BLOCK = 1 << 20
_REPORT_EVERY = 0.1
_SPARE_BYTES = 64 << 20  # the running game needs the disk too
# At the top only: a data pack has an `advancements` folder of its own.
_LEFT_OUT = frozenset({"session.lock", "playerdata", "players", "stats", "advancements", "logs"})


def check_room(world: Path, destination: Path) -> int:
    """The size of the copy, provided that it fits."""
    size = sum(path.stat().st_size for path, fate in _walk(world, destination) if fate == "copied")
    needed, free = size + _SPARE_BYTES, shutil.disk_usage(destination).free
    if free < needed:
        raise ToolkitError(
            "too_large",
            f"The fork needs {needed >> 20:,} MiB, and {destination} has {free >> 20:,} MiB free.",
        )
    return size


def copy_world(world: Path, copy: Path, report: Callable[[int], object]) -> Json:
    """Returns the manifest. `report` is told now and then how many bytes are done."""
    manifest: Json = {"files": 0, "bytes": 0, "skipped": [], "stripped": []}
    block, reported = memoryview(bytearray(_BLOCK)), 0.0
    copy.mkdir()
    for path, fate in _walk(world, copy.parent.parent):
        relative = path.relative_to(world)
        if fate == "folder":
            (copy / relative).mkdir()
        elif fate != "copied":
            manifest[fate].append(relative.as_posix())
        else:
            with path.open("rb") as source, (copy / relative).open("xb") as target:
                while size := source.readinto(block):
                    check_cancelled()
                    manifest["bytes"] += target.write(block[:size])
                    if time.monotonic() - reported > _REPORT_EVERY:
                        report(manifest["bytes"])
                        reported = time.monotonic()
            manifest["files"] += 1
    report(manifest["bytes"])
    return manifest


def publish(copy: Path, final: Path) -> None:
    """Give a finished copy its name, once all of it is on the disk."""
    for path in filter(Path.is_file, copy.rglob("*")):
        check_cancelled()
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    copy.rename(final)


def _walk(folder: Path, snapshots: Path, depth: int = 0) -> Iterator[tuple[Path, str]]:
    """Each path with its fate: folder, copied, skipped or stripped."""
    for path in sorted(folder.iterdir()):
        check_cancelled()
        # Unlike `is_symlink`, this sees a Windows junction too.
        is_link = path.resolve().parent != folder.resolve() or path.is_symlink()
        if is_link or (depth == 0 and path.name in _LEFT_OUT):
            yield path, "skipped"
        elif path.is_dir() and not path.samefile(snapshots):
            yield path, "folder"
            yield from _walk(path, snapshots, depth + 1)
        elif not path.is_file():
            yield path, "skipped"
        else:
            yield (
                path,
                "stripped" if folder.name == "entities" and path.suffix in (".mca", ".mcc") else "copied",
            )
