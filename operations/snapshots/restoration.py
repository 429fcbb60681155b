"""`restore`: summon a recording's entities again, in their order."""

import functools
from typing import Annotated, Any, Literal

import trio
from attrs import evolve
from msgspec import UNSET, UnsetType
from msgspec.structs import asdict, replace

from toolkit import Assessment, Call, Effect, Param, ToolkitError, operation
from toolkit._base.errors import clipped
from toolkit._base.values import Record, to_json
from toolkit._minecraft.text import check_line
from toolkit.formats import snbt

from ..._minecraft.text import decimals
from .destination import Endpoint, make_room, prove
from .files import Recording, Row, unusable
from .hold import hold_world, within
from .verification import (
    ALIASES,
    SHOWN,
    Comparison,
    Directory,
    Keys,
    Label,
    Slack,
    Strict,
    Tolerance,
    check,
    load,
)

_DEADLINE = 300
_WORLD_EDGE = 30_000_000

Plan = list[tuple[Row, str]]


class Refusal(Record, frozen=True):
    uuid: str
    type: str
    output: list[str]


class Summons(Record, frozen=True, kw_only=True):
    issued: int | None = None
    not_attempted: int | None = None
    failed: list[Refusal] | None = None


class Tick(Record, frozen=True):
    was_frozen: bool | None
    preserved: bool
    error: str | None


class Restoration(Summons, frozen=True, tag="restore"):
    verdict: str
    ok: bool | None
    dry_run: bool
    directory: str
    target: str | None
    dimension: str
    endpoint: Endpoint
    count: int
    skipped: int
    commands: list[str] | None = None  # a dry run has these, and none of the rest
    replaced: int | None = None
    partial: bool | None = None
    verified: bool | None = None
    verification: Comparison | UnsetType | None = UNSET
    tick: Tick | None = None
    chunks_left_loaded: int | None = None


async def _assess(call: Call, directory: str, dry_run: bool, **options: Any) -> Assessment:
    if dry_run:
        return Assessment(Effect.READ)
    recording, plan = await _plan(call, directory)
    commands = [command for _, command in plan]
    commands += ["tick freeze"] * options.get("freeze", 1)
    commands += ["forceload add 0 0"] * options.get("forceload", 1)
    kills = {"command:kill": Effect.DESTRUCTIVE} if options["replace_existing"] else {}
    return Assessment(Effect.DESTRUCTIVE, commands=commands, keys=kills, binding=recording.digest)


_restores = functools.partial(
    operation,
    effect=Effect.DESTRUCTIVE,
    requires=["command"],
    vantage="server",
    aliases=ALIASES,
    assess=_assess,
    timeout=lambda arguments: arguments.get("freeze_timeout_seconds", _DEADLINE) or 86400,
)


@_restores(tool=False)
async def restore(
    call: Call,
    directory: Directory,
    dry_run: bool = True,
    target: Label = None,
    expect_world_dir: str | None = None,
    expect_instance: str | None = None,
    expect_level: str | None = None,
    expect_dimension: str | None = None,
    allow_unproven_destination: bool = False,
    prior_tick_state: Literal["auto", "frozen", "running"] = "auto",
    freeze: bool = True,
    freeze_timeout_seconds: Annotated[
        float, Param(ge=0, le=86400, description="The call's deadline")
    ] = _DEADLINE,
    forceload: bool = True,
    release_forceload: bool = False,
    check_existing: bool = True,
    replace_existing: bool = False,
    collision_radius: Annotated[float, Param(ge=0, le=64)] = 0.75,
    keep_going: bool = False,
    verify: bool = True,
    strict: Strict = True,
    verify_radius: Slack = 0,
    pos_tolerance: Slack = 0.01,
    vel_tolerance: Slack = 0.01,
    ignore_nbt_keys: Keys = None,
) -> Restoration:
    """Summon a snapshot's entities again, then compare the world with it. By default a dry run."""
    recording, plan = await _plan(call, directory)
    if call.assessment.binding not in ("", recording.digest):
        raise ToolkitError("bad_request", "The snapshot changed after this call was approved. Call again.")
    if replace_existing and not check_existing:
        raise ToolkitError("bad_request", "replace_existing needs check_existing, to find what to replace.")
    if call.link.max_command_bytes:  # one that the link cannot carry is refused before any is sent
        call.game.batch(command for _, command in plan)
    expected = {"world_dir": expect_world_dir, "level": expect_level, "instance": expect_instance}
    endpoint = await prove(call, recording, expected | {"dimension": expect_dimension})
    folder, skipped = str(recording.folder), len(recording.rows) - len(plan)
    result = Restoration(
        "dry-run", None, dry_run, folder, target, recording.dimension, endpoint, len(plan), skipped
    )
    if dry_run:
        return replace(result, commands=[command for _, command in plan])
    if not (endpoint.proven or allow_unproven_destination):
        raise ToolkitError(
            "bad_request",
            "Say which world this is meant for, with expect_world_dir or expect_level (`save` shows both), "
            "or pass allow_unproven_destination. Nothing was sent.",
        )
    recording = evolve(recording, rows=[row for row in recording.rows if row.can_be_summoned])
    async with hold_world(call) as hold:
        if freeze:
            if prior_tick_state == "auto":
                await hold.read_tick_state()
            else:
                hold.was_frozen = prior_tick_state == "frozen"
            await hold.set_frozen(True)
        if forceload:
            chunks = {(int(row.pos[0] // 16), int(row.pos[2] // 16)) for row in recording.rows}
            await hold.load(recording.dimension, chunks)
        if check_existing:
            result = replace(
                result, replaced=await make_room(call, hold, recording, collision_radius, replace_existing)
            )
        summons = await _summon(call, plan, keep_going)
        comparison = None
        if verify and "snapshot" in call.game.capabilities:
            tolerance = Tolerance(strict, pos_tolerance, vel_tolerance, ignore_nbt_keys)
            comparison = await check(call, recording, tolerance, verify_radius)
        ok = False if summons.failed else comparison.ok if comparison else None
        if keeps_chunks := ok is not False and not release_forceload:
            hold.keep_chunks()
        unpaid = await hold.let_go()
    ok = False if unpaid else ok
    return replace(
        result,
        **asdict(summons),
        verdict={True: "ok", False: "failed", None: "unverified"}[ok],
        ok=ok,
        partial=bool(summons.failed),
        verified=bool(comparison and comparison.ok is not None),
        verification=comparison,
        tick=Tick(hold.was_frozen, not unpaid, unpaid),
        chunks_left_loaded=len(hold.forced) * keeps_chunks,
    )


async def _has_snapshots(call: Call) -> bool:
    return "snapshot" in call.link.capabilities


@_restores(stands_for="restore", listing=_has_snapshots)
async def restore_tool(
    call: Call,
    directory: Directory,
    dry_run: bool = True,
    expect_world_dir: Annotated[str | None, Param(description="worldDir, from save")] = None,
    replace_existing: Annotated[bool, Param(description="Kill what is in the way")] = False,
    strict: Strict = True,
) -> Restoration:
    """Summon a snapshot's entities again. Only verdict `ok` is success."""
    result = await restore(
        call,
        directory,
        dry_run=dry_run,
        expect_world_dir=expect_world_dir,
        replace_existing=replace_existing,
        strict=strict,
        release_forceload=True,
    )
    if result.commands:  # all of them could fill a model's context
        return replace(result, commands=[clipped(command, 300) for command in result.commands[:SHOWN]])
    return result


async def _plan(call: Call, directory: str) -> tuple[Recording, Plan]:
    recording = await load(call, directory)
    return recording, await trio.to_thread.run_sync(_commands, recording, abandon_on_cancel=True)


def _commands(recording: Recording) -> Plan:
    """Passengers come with their vehicle, in whose NBT they are."""
    for row in recording.rows:
        try:
            data = snbt.loads(check_line(row.nbt, "NBT"))
            if not isinstance(data, dict) or snbt.is_folded(data):
                raise ValueError("its NBT is not one whole compound")
            if not all(abs(part) < _WORLD_EDGE for part in row.pos):
                raise ValueError("its position is outside the world")
        except (ValueError, ToolkitError) as error:
            raise unusable(f"the entity {row.uuid} in {recording.folder}", str(error)) from None
    return [
        (row, within(recording.dimension, f"summon {row.type} {decimals(row.pos)} {row.nbt.strip()}"))
        for row in recording.rows
        if row.restorable and row.can_be_summoned and not row.vehicle
    ]


async def _summon(call: Call, plan: Plan, keep_going: bool) -> Summons:
    batch = call.game.batch(command for _, command in plan)

    def report() -> Summons:
        outcomes = batch.outcomes
        issued = sum(outcome.status != "not_run" for outcome in outcomes)
        pairs = zip(plan, outcomes, strict=True)
        failures = [Refusal(row.uuid, row.type, each.output) for (row, _), each in pairs if each.failed]
        return Summons(issued=issued, not_attempted=len(plan) - issued, failed=failures[:SHOWN])

    call.on_error(lambda: to_json(report()))
    await batch.run(stop_on_error=not keep_going, doing="Summoning")
    return report()
