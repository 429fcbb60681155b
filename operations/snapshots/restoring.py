"""`restore`: summon a recording's entities again, in their order."""

from typing import Annotated, Any, Literal

import trio
from attrs import evolve

from toolkit import Assessment, Call, Effect, Param, ToolkitError, operation
from toolkit._base.printable import clipped
from toolkit._minecraft.text import check_line
from toolkit.formats import snbt
from toolkit.helpers import Json

from .._coordinates import decimals
from .._listings import with_snapshots
from .checking import (
    ALIASES,
    Directory,
    Keys,
    Label,
    Slack,
    Strict,
    check,
    key_list,
    load,
)
from .comparison import SHOWN, Tolerance, brief
from .destination import make_room, prove
from .hold import hold_world
from .recording import Recording, Row, unusable
from .sending import within

_DEADLINE = 300
_WORLD_EDGE = 30_000_000

Plan = list[tuple[Row, str]]


async def _assess(call: Call, directory: str, dry_run: bool, **options: Any) -> Assessment:
    if dry_run:
        return Assessment(Effect.READ)
    recording, plan = await _plan(call, directory)
    commands = [command for _, command in plan]
    commands += ["tick freeze"] * options.get("freeze", 1) + ["forceload add 0 0"] * options.get(
        "forceload", 1
    )
    kills = {"command:kill": Effect.DESTRUCTIVE} if options["replace_existing"] else {}
    return Assessment(Effect.DESTRUCTIVE, commands=commands, keys=kills, binding=recording.digest)


_RESTORES: dict[str, Any] = {
    "requires": ["command"],
    "vantage": "server",
    "aliases": ALIASES,
    "assess": _assess,
    "timeout": lambda arguments: arguments.get("freeze_timeout_seconds", _DEADLINE) or 86400,
}


@operation(effect=Effect.DESTRUCTIVE, tool=False, **_RESTORES)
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
) -> Json:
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
    result: Json = {
        "type": "restore",
        "dryRun": dry_run,
        "directory": str(recording.folder),
        "target": target,
        "dimension": recording.dimension,
        "endpoint": endpoint,
        "count": len(plan),
        "skipped": len(recording.rows) - len(plan),
    }
    if dry_run:
        return result | {"verdict": "dry-run", "ok": None, "commands": [command for _, command in plan]}
    if not (endpoint["proven"] or allow_unproven_destination):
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
            await hold.load(recording.dimension, {_chunk(row) for row in recording.rows})
        if check_existing:
            result["replaced"] = await make_room(call, hold, recording, collision_radius, replace_existing)
        result |= await _summon(call, plan, keep_going)
        comparison = None
        if verify and "snapshot" in call.game.capabilities:
            tolerance = Tolerance(strict, pos_tolerance, vel_tolerance, key_list(ignore_nbt_keys))
            comparison = await check(call, recording, tolerance, verify_radius)
        ok = False if result["partial"] else comparison["ok"] if comparison else None
        if keeps_chunks := ok is not False and not release_forceload:
            hold.keep_chunks()
        unpaid = await hold.let_go()
    ok = False if unpaid else ok
    return result | {
        "verdict": {True: "ok", False: "failed", None: "unverified"}[ok],
        "ok": ok,
        "verified": bool(comparison and comparison["ok"] is not None),
        "verification": comparison,
        "tick": {"wasFrozen": hold.was_frozen, "preserved": not unpaid, "error": unpaid},
        "chunksLeftLoaded": len(hold.forced) * keeps_chunks,
    }


@operation(effect=Effect.DESTRUCTIVE, stands_for="restore", listing=with_snapshots, **_RESTORES)
async def restore_tool(
    call: Call,
    directory: Directory,
    dry_run: bool = True,
    expect_world_dir: Annotated[str | None, Param(description="worldDir, from save")] = None,
    replace_existing: Annotated[bool, Param(description="Kill what is in the way")] = False,
    strict: Strict = True,
) -> Any:
    """Summon a snapshot's entities again and verify them. Only verdict `ok` is success."""
    result = await call.invoke(
        "restore",
        directory=directory,
        dry_run=dry_run,
        expect_world_dir=expect_world_dir,
        replace_existing=replace_existing,
        strict=strict,
        release_forceload=True,
    )
    if dry_run:  # all of them could fill a model's context
        result["commands"] = [clipped(command, 300) for command in result["commands"][:SHOWN]]
    return result


async def _plan(call: Call, directory: str) -> tuple[Recording, Plan]:
    recording = await load(call, directory)
    return recording, await trio.to_thread.run_sync(_summons, recording, abandon_on_cancel=True)


def _summons(recording: Recording) -> Plan:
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


def _chunk(row: Row) -> tuple[int, int]:
    return int(row.pos[0] // 16), int(row.pos[2] // 16)


async def _summon(call: Call, plan: Plan, keep_going: bool) -> Json:
    batch = call.game.batch(command for _, command in plan)

    def report() -> Json:
        outcomes = batch.outcomes
        issued = sum(outcome.status != "not_run" for outcome in outcomes)
        pairs = zip(plan, outcomes, strict=True)
        failures = [brief(row) | {"output": outcome.output} for (row, _), outcome in pairs if outcome.failed]
        return {"issued": issued, "notAttempted": len(plan) - issued, "failed": failures[:SHOWN]}

    call.on_error(report)
    outcomes = await batch.run(stop_on_error=not keep_going, doing="Summoning")
    return report() | {"partial": any(outcome.failed for outcome in outcomes)}
