"""Deliveries that workers on other machines carry out. Their order, tokens and outcomes stay here."""

import functools
import secrets

import trio
from attrs import Factory, define, frozen
from msgspec.structs import replace

from toolkit import SetupError, ToolkitError
from toolkit._base.delivery import Delivery
from toolkit._features.deliveries.backlog import Deliveries
from toolkit._features.runs.launch import Ending
from toolkit._features.runs.waker import Waker, Wakers
from toolkit._settings.model import Receiver

LEASE_SECONDS = 15  # a worker that is silent for so long is taken for dead


@frozen
class Outcome:
    """How a worker's program ended, or why it did not start."""

    code: int | None = None
    stdout: str = ""
    stderr: str = ""
    error: str | None = None


@define
class _Job:
    id: str = Factory(lambda: secrets.token_hex(16))
    lease: trio.CancelScope = Factory(trio.CancelScope)
    is_ready: trio.Event = Factory(trio.Event)
    handed: Delivery | None = None
    outcome: Outcome | None = None


@define
class _Workplace:
    waker: Waker
    starts_runs: bool
    heard_at: float

    @property
    def has_workers(self) -> bool:
        return trio.current_time() - self.heard_at < LEASE_SECONDS

    @property
    def is_open(self) -> bool:
        """Whoever took over during a job would start it a second time."""
        return self.has_workers or bool(self.waker.turns.busy)


class Jobs:
    def __init__(self, deliveries: Deliveries, wakers: Wakers) -> None:
        self._deliveries = deliveries
        self._wakers = wakers
        self._places: dict[str, _Workplace] = {}
        self._jobs: dict[str, _Job] = {}

    def enlist(self, name: str, receiver: Receiver, *, starts_runs: bool) -> None:
        """Workers hold a receiver for as long as one of them goes on calling this."""
        place = self._places.get(name) or _Workplace(self._wakers.make(name, receiver), starts_runs, 0)
        self._deliveries.hold(name, receiver.filter, place)
        place.waker.receiver, place.starts_runs, place.heard_at = receiver, starts_runs, trio.current_time()
        self._places[name] = place
        self._deliveries.queued.fire()

    def due(self) -> dict[str, int]:
        """For each receiver that has work, the `seq` of the first."""
        firsts = {name: self._first(name) for name in self._places}
        return {name: delivery.seq for name, delivery in firsts.items() if delivery}

    async def take(self, name: str, nursery: trio.Nursery) -> Delivery | None:
        """A delivery with its `job`, and for a run its `token`."""
        if not (delivery := self._first(name)):
            return None
        place, job = self._places[name], _Job()

        async def attempt(delivery: Delivery) -> None:
            try:
                if place.starts_runs:
                    await place.waker.attempt(delivery, functools.partial(self._run, job, delivery))
                else:
                    await self._hand_out(job, delivery)
            finally:
                job.is_ready.set()

        place.waker.turns.start(nursery, delivery, attempt)
        self._deliveries.queued.fire()
        with trio.move_on_after(1):  # one that cannot be handed out may go on to tell its speaker
            await job.is_ready.wait()
        return job.handed

    def report(self, job_id: str, outcome: Outcome | None) -> None:
        """With no outcome, its worker is still at it."""
        if not (job := self._jobs.get(job_id)):
            raise ToolkitError(
                "bad_request", "This job is over: its worker was silent, or the daemon restarted."
            )
        job.outcome = job.outcome or outcome
        job.lease.relative_deadline = 0 if job.outcome else LEASE_SECONDS

    def _first(self, name: str) -> Delivery | None:
        place = self._places.get(name)
        return next(place.waker.turns.due(), None) if place and place.has_workers else None

    async def _run(self, job: _Job, delivery: Delivery, token: str, ending: Ending) -> bool:
        if not (outcome := await self._hand_out(job, replace(delivery, token=token))):
            return False
        if outcome.error:
            raise SetupError(outcome.error)
        ending.code = outcome.code
        ending.stdout += outcome.stdout.encode()
        ending.stderr += outcome.stderr.encode()
        return True

    async def _hand_out(self, job: _Job, delivery: Delivery) -> Outcome | None:
        self._jobs[job.id], job.handed = job, replace(delivery, job=job.id)
        job.is_ready.set()
        with job.lease:
            job.lease.relative_deadline = LEASE_SECONDS
            await trio.sleep_forever()
        return self._jobs.pop(job.id).outcome
