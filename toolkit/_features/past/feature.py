"""What the record of the past adds to the daemon, and the owner's operations on it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import trio
from attrs import frozen
from msgspec.structs import replace

from toolkit import Effect, Param, ToolkitError
from toolkit._base.errors import clipped
from toolkit._base.values import Record
from toolkit._core.calls.call import RunningCall
from toolkit._core.features import Feature
from toolkit._core.game.connection import GameConnection
from toolkit._core.policy.people import UUID
from toolkit._features.past.keeper import Import
from toolkit._features.past.recording import Recording, work
from toolkit._interfaces.operation import Declaration
from toolkit.worlds import SavedWorld
from toolkit.worlds._region import saved_chunks

_HOURS = 12 * 3600
_KIN = ("_nether", "_the_end")  # what Paper adds to the name of a world
_USUAL = ("minecraft:overworld", "minecraft:the_nether", "minecraft:the_end")


@frozen
class PastRecord(Feature):
    recording: Recording
    link: GameConnection

    def register(self) -> None:
        if self.recording.settings.enabled:
            self.link.files.keep_past(self.recording.past)

    async def start(self, nursery: trio.Nursery) -> None:
        nursery.start_soon(self.recording.run)


class Imported(Record, frozen=True):
    id: int
    saved_at: int
    folder: str
    chunks: int


class PastStatus(Record, frozen=True):
    enabled: bool
    players: bool
    days: float
    most_megabytes: float
    megabytes: float
    chunks: int
    first_change_at: int | None
    imports: list[Imported]
    problems: list[str]


class Forgotten(Record, frozen=True):
    player: str
    uuid: str
    records: int


@Declaration(effect=Effect.READ, owner_only=True)
async def past(call: RunningCall) -> PastStatus:
    """How much of the world's past is on record, with the backups that were imported."""
    recording = PastRecord.of(call).recording
    settings, database = recording.settings, recording.past.database
    limits = settings.enabled, settings.players, settings.days, settings.megabytes

    def read() -> PastStatus:
        if not database.path.exists():
            return PastStatus(*limits, 0, 0, None, [], [*{*recording.problems.values()}])
        first = database.value("SELECT min(at) FROM versions WHERE step IS NOT NULL")
        return PastStatus(
            *limits,
            round(database.size() / 1e6, 1),
            database.value("SELECT count(*) FROM chunks"),
            first and int(first * 1000),
            [*map(_listed, recording.keeper.imports())],
            [*{*recording.problems.values()}],
        )

    return await trio.to_thread.run_sync(read, abandon_on_cancel=True)


@Declaration(effect=Effect.WRITE, owner_only=True, timeout=_HOURS)
async def past_import(call: RunningCall, folder: Annotated[str, Param(max_length=4096)]) -> Imported:
    """Take a copy of the world as its state at the time when that copy was saved."""
    recording = PastRecord.of(call).recording
    if not recording.settings.enabled:
        raise ToolkitError("unsupported", "The past is switched off: past.enabled is false in the settings.")
    keeper, live = recording.keeper, call.link.files.world

    backup = await trio.to_thread.run_sync(_backup_in, Path(folder), live, call.now(), abandon_on_cancel=True)

    def begin() -> tuple[Iterator[None], int, int]:
        folders, source = _own_dimensions(backup, live), keeper.begin_import(backup, live)
        total = sum(1 for regions in folders.values() for _ in saved_chunks(regions, None))
        return keeper.take(source, backup, folders), total, source

    taking, total, source = await trio.to_thread.run_sync(begin, abandon_on_cancel=True)
    await work(taking, rest=0.2, on_steps=lambda done: call.progress(min(done, total), total, "Importing"))
    return _listed(await _import(recording, source))


@Declaration(effect=Effect.WRITE, owner_only=True, timeout=_HOURS)
async def past_remove(call: RunningCall, id: Annotated[int, Param(ge=1, le=2**62)]) -> Imported:  # noqa: A002
    """Take an imported backup out of the record."""
    recording = PastRecord.of(call).recording
    removed = await _import(recording, id)
    await work(recording.keeper.remove(id), rest=0.2)
    return _listed(removed)


@Declaration(effect=Effect.WRITE, owner_only=True)
async def past_forget(call: RunningCall, player: Annotated[str, Param(max_length=64)]) -> Forgotten:
    """Erase where a player has been, what they have mined, and what they carried."""
    recording, world = PastRecord.of(call).recording, call.link.files.world

    def forget() -> Forgotten:
        names = {uuid: name or uuid for uuid, name in (world.players() if world else {}).items()}
        known = {**names, **call.link.files.names}
        wanted = player.strip().lower()
        accounts = [uuid for uuid, name in known.items() if wanted in (uuid, name.lower())]
        if not (accounts := accounts or [wanted] * bool(UUID.fullmatch(wanted))):
            raise ToolkitError("bad_request", f"No player {clipped(player, 40)!r} is known. Give their UUID.")
        records = sum(map(recording.past.trails.forget, accounts))
        return Forgotten(known.get(accounts[0], wanted), accounts[0], records)

    forgotten = await trio.to_thread.run_sync(forget, abandon_on_cancel=True)
    deaths = (await call.invoke("deaths_forget", player=forgotten.uuid))["deaths"]
    return replace(forgotten, records=forgotten.records + deaths)


async def _import(recording: Recording, number: int) -> Import:
    for each in await trio.to_thread.run_sync(recording.keeper.imports, abandon_on_cancel=True):
        if each.id == number:
            return each
    raise ToolkitError("bad_request", f"There is no import {number}. `toolkit past` lists them.")


def _listed(each: Import) -> Imported:
    return Imported(each.id, int(each.at * 1000), each.folder, each.chunks)


def _backup_in(folder: Path, live: SavedWorld | None, now: float) -> SavedWorld:
    """It may be the world's folder, or the server's."""
    if folder.is_file():
        raise ToolkitError("bad_request", f"{folder} is a file. Unpack the backup, and give its folder.")
    if not folder.is_dir():
        raise ToolkitError("bad_request", f"There is no folder {folder} on the daemon's machine.")
    named = [SavedWorld(folder / live.folder.name)] if live else []
    worlds = SavedWorld(folder), SavedWorld.of_server(folder), *named
    if not (backup := next((each for each in worlds if each.level()), None)):
        inside = (path for depth in (1, 2) for path in sorted(folder.glob("*/" * depth + "level.dat")))
        inner = next((path for path in inside if not path.parent.name.endswith(_KIN)), None)
        advice = f"Did you mean {inner.parent}?" if inner else "Give the folder that holds level.dat."
        raise ToolkitError("bad_request", f"{folder} is not a copy of a world. {advice}")
    if backup.folder.name.endswith(_KIN) and not (backup.folder / "region").is_dir():
        raise ToolkitError("bad_request", f"{backup.folder} is one dimension. Give the folder that holds it.")
    if not backup.region_folders():
        raise ToolkitError("bad_request", f"{backup.folder} has no region files.")
    backup.dimension()  # which refuses one that is too old
    if backup.saved_at() > now + 3600:
        raise ToolkitError("bad_request", f"{backup.folder} says that it was saved in the future.")
    return backup


def _own_dimensions(backup: SavedWorld, live: SavedWorld | None) -> dict[str, Path]:
    """The worlds beside it may be a plugin's, or just other backups."""
    known = live.region_folders() if live else {}
    return {
        name: folder
        for name, folder in backup.region_folders().items()
        if name in _USUAL or folder.is_relative_to(backup.folder) or known.get(name, folder) != folder
    }
