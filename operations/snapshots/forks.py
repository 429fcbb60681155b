"""`snapshot`, `snapshots` and `fork`."""

import contextlib
import itertools
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import trio
from msgspec.structs import replace
from trio.from_thread import check_cancelled

from toolkit import Assessment, Call, Effect, Param, ToolkitError, operation
from toolkit._base.values import Json, Record
from toolkit._minecraft.players import listed_players
from toolkit._minecraft.text import check_snapshot_name
from toolkit.formats import is_failure

from .files import ELSEWHERE, SHOWS_ALL, folder_of, local_path, narrow, owners_folder, snapshot_root
from .hold import Hold, hold_world
from .verification import SCRATCH

WORLD, PARTIAL, REPLACED = "world", "world.partial-", "world.replaced-"
_SAVE = "save-all flush"
_FROM_ACK = ("orderHash", "entities", "tick", "dimension", "replaced", "radiusApplied", "note")
_BLOCK = 1 << 20
_REPORT_EVERY = 0.1
_SPARE_BYTES = 64 << 20  # the running game needs the disk too
# At the top only: a data pack has an `advancements` folder of its own.
_LEFT_OUT = frozenset({"session.lock", "playerdata", "players", "stats", "advancements", "logs"})

Radius = Annotated[float, Param(ge=0, description="Round the first player; 0 is all")]


class Manifest(Record, frozen=True):
    files: int
    bytes: int
    skipped: list[str]
    stripped: list[str]


class Fork(Record, frozen=True, tag="fork"):
    name: str
    snapshot_dir: str | None
    fork_dir: str | None
    world_dir: str | None
    manifest: Manifest
    order_hash: str | None
    entities: int | None
    tick: int | None
    dimension: str | None
    replaced: bool | None
    radius_applied: bool | None = None
    note: str | None = None
    warning: str | None = None


async def _assess(call: Call, name: str | None, **options: Any) -> Assessment:
    call.scope.require("see:others", SHOWS_ALL)
    commands = ["tick freeze"] * options.get("freeze", 0) + ["save-off", _SAVE] * options.get("regions", 0)
    overwrites = name is not None and _checked(name).lower() in await _taken_names(call)
    effect = Effect.DESTRUCTIVE if overwrites else Effect.WRITE
    return Assessment(effect, commands=commands)


@operation(effect=Effect.WRITE, requires=["snapshot"], assess=_assess, timeout=300)
async def snapshot(
    call: Call, name: str | None = None, radius: Radius = 0, dimension: str | None = None
) -> Json:
    """Record a dimension's entities, but not players. Reusing a name overwrites."""
    async with call.state.world:
        ack, _ = await _take(call, await _free_name(call, name), radius, dimension)
    return ack


@operation(effect=Effect.READ, requires=["snapshot"])
async def snapshots(call: Call) -> Json:
    """The snapshots. `forkDir` marks a whole fork."""
    reply, root = await call.game.request("snapshots"), snapshot_root(call)
    listed = [entry for entry in reply["snapshots"] if not entry["id"].startswith(SCRATCH)]
    for entry in listed:
        if root and (world := root / entry["id"] / WORLD).is_dir():
            entry["forkDir"] = str(world)
    return reply | {"snapshots": listed}


@operation(effect=Effect.WRITE, requires=["snapshot", "command"], assess=_assess, timeout=3600)
async def fork(
    call: Call,
    name: str | None = None,
    radius: Radius = 0,
    regions: Annotated[bool, Param(description="Copy the world's files too")] = True,
    world_dir: Annotated[str | None, Param(owner_only=True)] = None,
    freeze: bool = True,
    dimension: str | None = None,
) -> Fork:
    """Freeze the game, snapshot the entities and copy the world's files."""
    world = await _find_world(call, world_dir) if regions else None
    copy = None
    try:
        with _disk_errors():
            async with hold_world(call) as hold:
                name = await _free_name(call, name)
                await _bring_to_rest(call, hold, freeze=freeze, save=regions)
                ack, folder = await _take(call, name, radius, dimension)
                manifest = Manifest(0, 0, [], [])
                if world:
                    if folder is None:
                        raise _not_here(f"the snapshot's folder, {ack.get('dir')}")
                    copy = folder / f"{PARTIAL}{secrets.token_hex(4)}"
                    manifest = await _copy(call, world, copy)
                unpaid = await hold.let_go()
                if copy:
                    await trio.to_thread.run_sync(_publish, copy, copy.with_name(WORLD))
                    await _remove([*copy.parent.glob(f"{PARTIAL}*"), *copy.parent.glob(f"{REPLACED}*")])
    finally:
        if copy and copy.exists():
            with trio.move_on_after(0.2, shield=True):
                await _remove([copy])
    fork_dir, world_dir = str(copy.with_name(WORLD)) if copy else None, str(world) if world else None
    told: list[Any] = [ack.get(key) for key in _FROM_ACK]  # in the order of the fields
    result = Fork(name, ack.get("dir"), fork_dir, world_dir, manifest, *told)
    return replace(result, warning=f"The world may still be frozen. {unpaid}") if unpaid else result


async def _find_world(call: Call, world_dir: str | None) -> Path:
    if not call.link.shares_files:
        raise _not_here("the world")
    if world_dir:
        return owners_folder(world_dir)
    named = (await call.game.state()).get("worldDir")
    if found := local_path(call, named):
        return found
    raise _not_here(f"the world, {named}")


async def _bring_to_rest(call: Call, hold: Hold, *, freeze: bool, save: bool) -> None:
    if freeze:
        await hold.read_tick_state()
        await hold.set_frozen(True)
    if save:
        await hold.stop_saving()
        if is_failure(output := await call.game.command(_SAVE)):
            raise ToolkitError(
                "game_error", f"The game did not save, so nothing was copied: {' '.join(output)}"
            )


async def _copy(call: Call, world: Path, copy: Path) -> Manifest:
    total = await trio.to_thread.run_sync(_check_room, world, copy.parent.parent)

    def report(done: int) -> None:
        call.check_caller()
        call.progress(done, max(done, total), "Copying the world")

    call.record(f"COPY {world} to {copy.with_name(WORLD)}")
    return await trio.to_thread.run_sync(
        _copy_world, world, copy, lambda done: trio.from_thread.run_sync(report, done)
    )


async def _take(call: Call, name: str, radius: float, dimension: str | None) -> tuple[Json, Path | None]:
    """The mod's ack, in the shape of 0.8.0, and the folder if it is on this machine."""
    players = listed_players(await call.game.state())
    dimension = dimension or (players[0].dimension if players else None)  # 0.9.0 follows nobody
    centre = next((each for each in players if each.dimension in (dimension, f"minecraft:{dimension}")), None)
    if radius and centre is None:
        raise ToolkitError(
            "game_error", "A radius needs a player in that dimension; use radius 0 for everything."
        )
    root = snapshot_root(call)
    aside = _set_world_aside(call, root and root / name)
    try:
        ack = await call.game.request("snapshot", radius=radius, name=name, dimension=dimension)
    except ToolkitError as error:
        if aside and error.code != "result_unknown":
            aside.rename(aside.with_name(WORLD))
        raise
    folder = folder_of(call, ack.get("dir"), name)
    if aside := _set_world_aside(call, folder) or aside:
        ack["oldForkDir"] = str(aside)
    if radius and "schema" in ack:
        ack["radiusApplied"] = folder is not None
        if folder and centre:
            with _disk_errors():
                ack |= await trio.to_thread.run_sync(narrow, folder, radius, centre)
        else:
            ack["note"] = f"{ELSEWHERE} and this mod takes no radius, so the whole dimension was recorded."
    return ack, folder


def _set_world_aside(call: Call, folder: Path | None) -> Path | None:
    """An older copy beside newer entities would look like a whole fork."""
    if folder is None or folder.is_symlink() or not (folder / WORLD).exists():
        return None
    aside = folder / f"{REPLACED}{secrets.token_hex(4)}"
    call.record(f"MOVE {folder / WORLD} to {aside}")
    with _disk_errors():
        return (folder / WORLD).rename(aside)


async def _free_name(call: Call, name: str | None) -> str:
    taken = await _taken_names(call)
    if name is None:
        usual = f"snap-{(await call.game.state()).get('tick')}"
        names = itertools.chain([usual], (f"{usual}-{number}" for number in itertools.count(2)))
        return next(name for name in names if name not in taken)
    may_overwrite = call.assessment.effect is Effect.DESTRUCTIVE or call.caller.role != "assistant"
    if _checked(name).lower() in taken and not may_overwrite:
        raise ToolkitError("busy", f"A snapshot called {name} was made meanwhile. Choose another name.")
    return name


async def _taken_names(call: Call) -> set[str]:
    """In lower case, as the disks of Windows and macOS compare them."""
    return {entry["id"].lower() for entry in (await call.game.request("snapshots"))["snapshots"]}


def _checked(name: str) -> str:
    if name.lower().startswith(SCRATCH):
        raise ToolkitError("bad_request", f"Names that start with {SCRATCH} are the Toolkit's own.")
    return check_snapshot_name(name)


async def _remove(folders: list[Path]) -> None:
    for folder in folders:
        await trio.to_thread.run_sync(shutil.rmtree, folder, True, abandon_on_cancel=True)


@contextlib.contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f" at {error.filename}" if error.filename else ""
        raise ToolkitError(
            "game_error",
            f"The server's disk failed{where}: {error.strerror}. Put that right, then try again.",
        ) from None


def _not_here(what: str) -> ToolkitError:
    return ToolkitError(
        "unsupported",
        f"{ELSEWHERE}, so a fork cannot reach {what}. Pass regions=false to record entities alone.",
    )


def _check_room(world: Path, destination: Path) -> int:
    """The size of the copy, provided that it fits."""
    size = sum(path.stat().st_size for path, fate in _walk(world, destination) if fate == "copied")
    needed, free = size + _SPARE_BYTES, shutil.disk_usage(destination).free
    if free < needed:
        raise ToolkitError(
            "too_large",
            f"The fork needs {needed >> 20:,} MiB, and {destination} has {free >> 20:,} MiB free.",
        )
    return size


def _copy_world(world: Path, copy: Path, report: Callable[[int], object]) -> Manifest:
    """In a worker thread and in constant memory. `report` is told now and then how many bytes are done."""
    left_out: dict[str, list[str]] = {"skipped": [], "stripped": []}
    block, files, done, reported = memoryview(bytearray(_BLOCK)), 0, 0, 0.0
    copy.mkdir()
    for path, fate in _walk(world, copy.parent.parent):
        relative = path.relative_to(world)
        if fate == "folder":
            (copy / relative).mkdir()
        elif fate != "copied":
            left_out[fate].append(relative.as_posix())
        else:
            files += 1
            with path.open("rb") as source, (copy / relative).open("xb") as target:
                while size := source.readinto(block):
                    check_cancelled()
                    done += target.write(block[:size])
                    if time.monotonic() - reported > _REPORT_EVERY:
                        report(done)
                        reported = time.monotonic()
    report(done)
    return Manifest(files, done, **left_out)


def _publish(copy: Path, final: Path) -> None:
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
            is_entities = folder.name == "entities" and path.suffix in (".mca", ".mcc")
            yield path, "stripped" if is_entities else "copied"
