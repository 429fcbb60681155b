"""What a fleet's workers, and the agents' way through it, ask of each daemon."""

from typing import Annotated

import trio
from attrs import asdict, frozen

from toolkit import Effect, ToolkitError
from toolkit._base.delivery import Delivery
from toolkit._base.values import Record
from toolkit._core.calls.call import RunningCall
from toolkit._core.events.contexts import Contexts
from toolkit._core.features import MAX_POLL, Feature
from toolkit._core.hosting.transports import Daemon
from toolkit._features.deliveries.backlog import Deliveries
from toolkit._features.deliveries.feature import Name
from toolkit._features.fleet.jobs import Jobs, Outcome
from toolkit._interfaces.operation import Declaration, Param
from toolkit._settings.model import Filter, Receiver


@frozen
class Fleet(Feature):
    jobs: Jobs
    deliveries: Deliveries
    contexts: Contexts
    daemon: Daemon


class Heard(Record, frozen=True):
    known: bool
    player: str | None


@frozen
class RunLimits:
    daily_runs: int
    timeout: float
    backoff: float
    max_backoff: float
    max_attempts: int | None = None


@Declaration(effect=Effect.READ, owner_only=True, always=True)
async def worker_enlist(
    call: RunningCall, receiver: Name, wanted: Filter, runs: RunLimits | None = None
) -> None:
    """For a worker, every few seconds: it serves this receiver. With `runs` it starts a program."""
    if receiver in call.config.receivers:  # else its backlog would go to the worker's address
        raise ToolkitError(
            "bad_request",
            f"This server has its own receiver {receiver}. Rename one of the two, or remove one.",
        )
    try:
        described = Receiver(**asdict(wanted), **(asdict(runs) if runs else {}))
    except ValueError as error:
        raise ToolkitError("bad_request", f"worker_enlist: {error}.") from None
    Fleet.of(call).jobs.enlist(receiver, described, starts_runs=runs is not None)


@Declaration(
    effect=Effect.READ, owner_only=True, always=True, timeout=lambda arguments: arguments["wait"] + 10
)
async def jobs_due(
    call: RunningCall,
    known: dict[str, int] | None = None,
    wait: Annotated[float, Param(ge=0, le=MAX_POLL)] = 0,
) -> dict[str, int]:
    """The receivers that have work for a worker. It waits for that to differ from `known`."""
    parts = Fleet.of(call)
    with trio.move_on_after(wait):
        while parts.jobs.due() == known:
            await parts.deliveries.queued.wait()
    return parts.jobs.due()


@Declaration(effect=Effect.READ, owner_only=True, always=True, secret=True)
async def job_take(call: RunningCall, receiver: Name) -> Delivery | None:
    """For a worker: the next delivery whose player has none under way."""
    parts = Fleet.of(call)
    delivery = await parts.jobs.take(receiver, parts.daemon.nursery)
    return delivery and parts.deliveries.addressed(receiver, delivery)


@Declaration(effect=Effect.READ, owner_only=True, always=True)
async def job_report(call: RunningCall, job: str, outcome: Outcome | None = None) -> None:
    """For a worker: how a job ended, or with no outcome that it goes on."""
    Fleet.of(call).jobs.report(job, outcome)


@Declaration(effect=Effect.READ, owner_only=True, always=True)
async def context_speaker(call: RunningCall, context_id: Annotated[str, Param(max_length=256)]) -> Heard:
    """Whether that chat was heard on this server, and from whom."""
    found = Fleet.of(call).contexts.find(context_id)
    context = (found and found["context"]) or {}
    return Heard(found is not None, context.get("uuid") or context.get("name"))
