"""Edits: listing, undoing and finishing them. Also the owner's zones, and players' claims."""

import contextlib
from typing import Annotated

import trio
from msgspec.structs import replace

from toolkit import Effect, ToolkitError
from toolkit._base.errors import clipped
from toolkit._core.calls.call import RunningCall
from toolkit._features.edits.allowance import served_by
from toolkit._features.edits.feature import Edits
from toolkit._features.edits.neighbours import neighbours_at
from toolkit._features.edits.occupants import naming_only_the_seen
from toolkit._features.edits.records import Edit, as_differences
from toolkit._features.edits.restoration import Traces
from toolkit._features.edits.results import (
    ClaimList,
    EditList,
    EditPicture,
    Finished,
    Kept,
    ListedClaim,
    Undone,
)
from toolkit._features.edits.undo import finish, take_back, traces_of
from toolkit._features.edits.zones import Zone, ZoneKind
from toolkit._interfaces.operation import Assessment, Declaration, Param
from toolkit._interfaces.plugin import Role
from toolkit._minecraft.classifier import classify
from toolkit._minecraft.glances import Place
from toolkit._minecraft.places import OVERWORLD
from toolkit.gamedata import Box
from toolkit.worlds import SavedWorld, Swap

SECONDS = 900
_NEEDS = ("command", "world_files")

EditId = Annotated[int, Param(ge=1, le=2**62)]
Name = Annotated[str, Param(min_length=1, max_length=64)]
Coordinate = Annotated[int, Param(ge=-30_000_000, le=30_000_000)]


@Declaration(effect=Effect.READ, requires=_NEEDS, offline=True)
async def edits(
    call: RunningCall,
    limit: Annotated[int, Param(ge=1, le=500)] = 5,
    before: Annotated[int | None, Param(ge=1, le=2**62, owner_only=True)] = None,
    agent: Annotated[str | None, Param(max_length=128, owner_only=True)] = None,
    player: Annotated[str | None, Param(max_length=64, owner_only=True)] = None,
) -> EditList:
    """Your latest builds and block commands, newest first."""
    editor = Edits.of(call).editor
    with contextlib.suppress(ToolkitError):  # as during a backup. The list is then as good as it can be.
        await editor.recovery.catch_up()
    whose = (agent and agent.strip().lower()) if call.caller.role == Role.OWNER else call.agent.name
    served = None if call.scope.is_whole else served_by(call) or ""
    found = editor.records.newest(whose, served, player and player.strip(), before, limit)
    return EditList([*map(editor.records.describe, found)])


@Declaration(effect=Effect.READ, owner_only=True)
async def edit_picture(call: RunningCall, edit: EditId) -> EditPicture:
    """A build as it was planned."""
    records = Edits.of(call).editor.records
    return EditPicture(records.picture(records.get(edit).id))


async def _assess_undo(call: RunningCall, edit: int) -> Assessment:
    editor = Edits.of(call).editor
    await editor.recovery.notice_restart()
    found = editor.records.get(edit)
    if call.caller.role != Role.ASSISTANT:
        return Assessment(Effect.WRITE)
    traces, first = await traces_of(editor.records, found), editor.records.get(found.family)
    makers = {trace.edit.id: trace.edit for trace in traces.values()}.values() or [found]
    others = sorted({_maker(each) for each in makers if not each.is_of(call)})

    def is_in_free_zones() -> bool:
        differences = as_differences((at, Swap(new[0], old)) for at, (*_, old, new) in traces.items())
        for difference in differences:
            editor.zones.check_difference(difference)
        return all(map(editor.zones.is_free, differences))

    approvals = call.permit.authority.approvals
    building = {"build", *(classify(first.label) if first.is_raw else [first.operation])}
    refused = {
        key: Effect.WRITE
        for key in building
        if not approvals.may_waive(call.agent, key, Effect.WRITE, call.origin)
    }
    is_free = await trio.to_thread.run_sync(is_in_free_zones) and not refused
    summary = (
        f"It would undo edit {found.id} by {' and '.join(others or [_maker(found)])} ({found.label}): "
        f"up to {len(traces):,} blocks in {list(found.box or ())} of {found.dimension}."
    )
    residents = await _neighbours(call, traces) if call.scope.is_woken and not is_free else ""
    summary = "It CHANGES blocks at ANOTHER PLAYER'S home. " * bool(residents) + summary
    return Assessment(
        Effect.DESTRUCTIVE if residents else Effect.WRITE,
        keys=refused if found.is_undo else {},  # a redo builds
        binding=str(editor.records.family(found)[-1].id),
        summary=summary + f" It is at the place of {residents}." * bool(residents),
        open_summary=summary,
        is_free=is_free or not (others or residents),
    )


async def _neighbours(call: RunningCall, traces: Traces) -> str:
    uuid, names = (call.caller.serves and call.caller.serves.uuid) or "nobody", set[str]()
    for dimension in {dimension for dimension, _ in traces}:
        cells = [at for where, at in traces if where == dimension]
        names.update(await neighbours_at(call, uuid, dimension, cells))
    return clipped(" and ".join(sorted(names)), 200)


def _maker(edit: Edit) -> str:
    return f"{edit.agent} for {edit.player}" if edit.player else edit.agent


@Declaration(effect=Effect.WRITE, requires=_NEEDS, assess=_assess_undo, timeout=SECONDS)
async def undo(call: RunningCall, edit: EditId) -> Undone:
    """Put back what an edit replaced, but keep what players have changed since."""
    editor = Edits.of(call).editor
    found = editor.records.get(edit)
    # In a plugin's call, the binding is that plugin's.
    binding = call.assessment.binding if call.permit.operation.name == "undo" else ""
    if binding not in ("", str(editor.records.family(found)[-1].id)):
        raise ToolkitError("busy", "Somebody has just undone or redone that edit. Look at `edits` first.")
    async with naming_only_the_seen(call):
        undone = await take_back(editor, call, found)
    if not (undone.kept_at and (scope := call.woken) and not scope.is_whole):
        return undone
    shown = [
        kept if kept.at and await scope.reaches(Place(found.dimension, (tuple(kept.at),))) else Kept(kept.why)
        for kept in undone.kept_at
    ]
    return replace(undone, kept_at=shown)


@Declaration(effect=Effect.WRITE, requires=_NEEDS, owner_only=True, timeout=SECONDS)
async def edit_finish(call: RunningCall, edit: EditId) -> Finished:
    """Finish a build or an undo that was cut short."""
    return await finish(Edits.of(call).editor, call, edit)


@Declaration(effect=Effect.READ, owner_only=True)
async def zones(call: RunningCall) -> list[Zone]:
    """Every zone."""
    return Edits.of(call).editor.zones.describe()


@Declaration(effect=Effect.READ, owner_only=True)
async def claims(call: RunningCall) -> ClaimList:
    """What players have claimed through other plugins, and under `faults` the systems that cannot be read."""
    reader = Edits.of(call).editor.zones.claims
    register = await reader.current()
    names = await trio.to_thread.run_sync(reader.names) if register else {}
    listed = [
        ListedClaim(
            system, each.name, each.world, [*each.box], sorted(names.get(who, who) for who in each.members)
        )
        for system, found in register.claims.items()
        for each in found
    ]
    return ClaimList(listed, dict(register.faults))


@Declaration(effect=Effect.WRITE, owner_only=True)
async def zone_add(
    call: RunningCall,
    name: Name,
    kind: ZoneKind,
    box: Annotated[list[Coordinate], Param(min_length=6, max_length=6, description="[x1,y1,z1,x2,y2,z2]")],
    dimension: Annotated[str, Param(max_length=200)] = OVERWORLD,
) -> Zone:
    """No agent or plugin changes a block in a `protect` zone. In a `free` one, build and undo need no yes."""
    if not (name := _normal(name)) or not name.isprintable():
        raise ToolkitError("bad_request", "A zone needs a name of printable characters.")
    zone = Zone(name, kind, _dimension(call, dimension), list(Box.of(box)))
    Edits.of(call).editor.zones.add(zone)
    return zone


@Declaration(effect=Effect.WRITE, owner_only=True)
async def zone_remove(call: RunningCall, name: Name) -> Zone:
    """Remove a zone."""
    return Edits.of(call).editor.zones.remove(_normal(name))


def _normal(name: str) -> str:
    return name.strip().lower()


def _dimension(call: RunningCall, name: str) -> str:
    """A misspelt one would protect nothing. With no files to look at, a mod's or a data pack's is trusted."""
    world, name = call.link.files.world, name.strip().lower()
    if not world and ":" in name and not name.startswith("minecraft:"):
        return name
    return (world or SavedWorld(call.link.config.state)).dimension(name).name
