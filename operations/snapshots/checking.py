"""`verify` and `order`: the world now, against a recording."""

import shutil
from typing import Annotated, Any

import trio

from toolkit import Call, Effect, Param, operation
from toolkit.helpers import Json

from .comparison import Tolerance, compare, in_scope
from .folder import ELSEWHERE, folder_of, locate
from .recording import Recording, Row, order_hash, read_recording

SCRATCH = "toolkit-check"  # the gate knows a snapshot whose name starts so as a read
ALIASES = {"dir": "directory", "name": "directory"}

Directory = Annotated[str, Param(description="Snapshot name")]
Label = Annotated[str | None, Param(max_length=256, description="Only a label")]
Slack = Annotated[float, Param(ge=0)]
Strict = Annotated[bool, Param(description="Extra entities fail it")]
Keys = Annotated[list[str] | str | None, Param(description="Top-level keys that may differ")]

_READS_SNAPSHOTS: dict[str, Any] = {"requires": ["snapshot"], "aliases": ALIASES, "timeout": 300}


@operation(effect=Effect.READ, tool=False, **_READS_SNAPSHOTS)
async def verify(
    call: Call,
    directory: Directory,
    target: Label = None,
    strict: Strict = True,
    snapshot_radius: Slack = 0,
    pos_tolerance: Slack = 0.01,
    vel_tolerance: Slack = 0.01,
    ignore_nbt_keys: Keys = None,
) -> Json:
    """Compare the world with a snapshot: order, counts, positions, velocities and NBT."""
    recording = await load(call, directory)
    tolerance = Tolerance(strict, pos_tolerance, vel_tolerance, key_list(ignore_nbt_keys))
    about = {"type": "verify", "directory": str(recording.folder), "target": target}
    return about | await check(call, recording, tolerance, snapshot_radius)


@operation(effect=Effect.READ, stands_for="verify", **_READS_SNAPSHOTS)
async def verify_tool(call: Call, directory: Directory, strict: Strict = True) -> Any:
    """Compare the world's entities with a snapshot: order, position and NBT."""
    return await call.invoke("verify", directory=directory, strict=strict)


@operation(effect=Effect.READ, **_READS_SNAPSHOTS)
async def order(call: Call, directory: Directory, target: str | None = None) -> Json:
    """Compare only the entities' tick order with a snapshot's."""
    recording = await load(call, directory)
    ack, rows = await look(call, recording.dimension)
    if rows is None:
        expected, actual, count = recording.meta["orderHash"], ack.get("orderHash"), ack.get("entities")
    else:
        uuids = [row.uuid for row in in_scope(recording, rows)]
        expected, actual, count = (
            order_hash(row.uuid for row in recording.rows),
            order_hash(uuids),
            len(uuids),
        )
    found = {"match": expected == actual, "expected": expected, "actual": actual, "entities": count}
    return {"type": "order", **found, "target": target}


async def load(call: Call, directory: str) -> Recording:
    return await trio.to_thread.run_sync(read_recording, locate(call, directory), abandon_on_cancel=True)


async def check(call: Call, recording: Recording, tolerance: Tolerance, radius: float) -> Json:
    ack, rows = await look(call, recording.dimension, radius)
    if rows is not None:
        return await trio.to_thread.run_sync(compare, recording, rows, tolerance, abandon_on_cancel=True)
    expected, actual = recording.meta["orderHash"], ack.get("orderHash")
    return {
        "ok": None,
        "verdict": "unverified",
        "orderHash": {"expected": expected, "actual": actual, "match": expected == actual},
        "note": f"{ELSEWHERE}, so only the order could be compared.",
    }


async def look(call: Call, dimension: str, radius: float = 0) -> tuple[Json, list[Row] | None]:
    """A passing snapshot: its ack, and its rows where we can read them."""
    name = f"{SCRATCH}-{call.config.api.port}"  # two daemons may share one game
    async with call.state.scratch:
        ack = await call.game.request("snapshot", radius=radius, name=name, dimension=dimension)
        if (folder := folder_of(call, ack, name)) is None:
            return ack, None
        try:
            return ack, (await trio.to_thread.run_sync(read_recording, folder, abandon_on_cancel=True)).rows
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def key_list(keys: list[str] | str | None) -> list[str]:
    return [key.strip() for key in (keys.split(",") if isinstance(keys, str) else keys or ())]
