"""The runs of command receivers."""

from typing import Annotated, Literal

from toolkit._base.effect import Effect
from toolkit._base.errors import ToolkitError, did_you_mean
from toolkit._base.values import Json
from toolkit._core.calls.call import RunningCall
from toolkit._features.common import core_of
from toolkit._features.deliveries.operations import Name, Seq
from toolkit._interfaces.operation import Declaration, Param

Outcome = Literal[
    "running",
    "answered",
    "done",
    "silent",
    "undelivered",
    "failed",
    "timed_out",
    "interrupted",
    "not_started",
]
Text = Annotated[str | None, Param(max_length=256)]

_TEST = "This is the owner's test, and no player spoke. Call the whoami tool once, and then answer: ok."


@Declaration(effect=Effect.READ, owner_only=True)
async def runs(
    call: RunningCall,
    id: Seq | None = None,  # noqa: A002
    receiver: Name | None = None,
    player: Text = None,
    outcome: Outcome | None = None,
    contains: Text = None,
    before: Annotated[int | None, Param(ge=1, le=2**62, description="Only runs older than this id")] = None,
    limit: Annotated[int, Param(ge=1, le=200)] = 20,
) -> list[Json]:
    """The newest runs of command receivers: who asked, the calls, the answer, errors and time."""
    wanted = {"id": id, "receiver": receiver, "player": player, "outcome": outcome, "contains": contains}
    return core_of(call).runs.list(wanted | {"before": before}, limit)


@Declaration(effect=Effect.WRITE, owner_only=True, timeout=3600)
async def run_test(call: RunningCall, receiver: Name) -> Json:
    """Start one run with a test event that has no speaker, and return its record."""
    core = core_of(call)
    if not (waker := core.wakers.get(receiver)) or not core.transports.hosts:
        hint = did_you_mean(receiver, core.wakers)
        raise ToolkitError("bad_request", f"No running daemon has a command receiver {receiver!r}.{hint}")
    stream = core.events.stream_id
    event = {"type": "toolkit_doctor", "category": "other", "text": _TEST, "seq": 0, "streamId": stream}
    run = await waker.probe(event | {"eventId": f"{stream}:0", "receivedAt": int(core.now() * 1000)})
    return core.runs.list({"id": run}, 1)[0]
