"""A command receiver: it starts runs as they fall due, and decides what becomes of each delivery."""

import contextlib
import importlib
import itertools
import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping

import trio
from attrs import Factory, define

from toolkit import Event, ToolkitError
from toolkit._base.delivery import Delivery
from toolkit._base.tasks import backoff
from toolkit._base.values import Json
from toolkit._core.events.fields import served_in
from toolkit._core.game.connection import GameConnection
from toolkit._features.deliveries.backlog import Deliveries
from toolkit._features.deliveries.inbox import player_in
from toolkit._features.deliveries.notices import Notices
from toolkit._features.runs.records import Runs
from toolkit._features.runs.runner import WORKER_LOST, Elsewhere, Runner
from toolkit._settings.model import Receiver

log = logging.getLogger("toolkit.runs")

JOURNAL_PAUSE = 5
_LOOK_AHEAD = 500

Attempt = Callable[[Delivery], Awaitable[None]]
MAX_INTERRUPTIONS = 3  # the run may be what brings the daemon down


@define
class Turns:
    """One player's deliveries go in order, and different players' side by side."""

    _name: str
    _deliveries: Deliveries
    _can_answer: Callable[[], bool]
    busy: set[str] = Factory(set)

    def due(self) -> Iterator[Delivery]:
        """Chat waits for the game, since a run that cannot answer would only cost money."""
        passed = set(self.busy)
        for delivery in self._deliveries.waiting(self._name, _LOOK_AHEAD):
            player = player_in(event := delivery.event)
            if player not in passed and (event.category != "chat" or self._can_answer()):
                yield delivery
            passed.add(player)

    def start(self, nursery: trio.Nursery, delivery: Delivery, attempt: Attempt) -> None:
        self.busy.add(player_in(delivery.event))
        nursery.start_soon(self._take, delivery, attempt)

    async def _take(self, delivery: Delivery, attempt: Attempt) -> None:
        try:
            await attempt(delivery)
        except ToolkitError:  # the journal has logged why
            await trio.sleep(JOURNAL_PAUSE)
        except Exception:  # one event must not end the daemon
            log.exception("A run of %s went wrong inside the Toolkit.", self._name)
            with contextlib.suppress(ToolkitError):
                self._deliveries.settle(self._name, delivery.seq, "the daemon's log has the cause")
        finally:
            self.busy.remove(player_in(delivery.event))
            self._deliveries.queued.fire()


@define
class Waker:
    name: str
    receiver: Receiver
    _deliveries: Deliveries
    _runs: Runs
    _runner: Runner
    _notices: Notices
    _link: GameConnection
    turns: Turns
    is_configured: bool = True
    is_open: bool = True  # it holds the receiver, as a forwarder's connection would

    async def serve(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        if obstacle := self._runner.obstacle(self.receiver):
            log.warning("The receiver %s cannot start runs. %s", self.name, obstacle)
        await trio.to_thread.run_sync(importlib.import_module, "psutil")  # so that no run waits for it
        task_status.started()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._watch_link)
            while True:
                try:
                    self._start_due(nursery)
                except ToolkitError:  # the journal has logged why, or another still holds the receiver
                    with trio.move_on_after(JOURNAL_PAUSE):
                        await self._deliveries.queued.wait()
                else:
                    await self._deliveries.queued.wait()

    def status(self) -> Json:
        receiver, in_a_day = self.receiver, None
        with contextlib.suppress(ToolkitError):  # `status` must answer with a journal that does not
            in_a_day = self._runs.in_a_day(self.name)
        return {
            "agent": receiver.agent,
            "running": len(self.turns.busy),
            "inADay": in_a_day,
            "dailyRuns": receiver.daily_runs,
            "problem": self._runner.obstacle(receiver),
            "unset": sorted(set(receiver.env) - set(self._runner.variables(receiver))),
        }

    async def probe(self, event: Event) -> int:
        """A run that no delivery stands behind."""
        run = self._runs.begin(self.name, self.receiver.agent or "", event)
        await self._runner.run(run, self.receiver, event)
        return run.id

    async def _watch_link(self) -> None:
        """It looks before it waits, since the game may have connected before this task began."""
        while True:
            if self._link.connected:
                self._deliveries.queued.fire()
            await self._link.changed()

    def _start_due(self, nursery: trio.Nursery) -> None:
        """Runs that are under way end as they began, whatever the settings have become."""
        if not self.is_configured:
            if not self.turns.busy:
                self._deliveries.release(self.name, self)
            return
        self._deliveries.hold(self.name, None, self)
        free = max(self.receiver.parallel_runs - len(self.turns.busy), 0)
        for delivery in itertools.islice(self.turns.due(), free):
            self.turns.start(nursery, delivery, self.attempt)

    async def attempt(self, delivery: Delivery, elsewhere: Elsewhere | None = None) -> None:
        receiver, event, seq = self.receiver, delivery.event, delivery.seq
        speaker, attempt, most = served_in(event), delivery.attempts + 1, receiver.max_attempts or 1
        if attempt >= most + MAX_INTERRUPTIONS:
            self._give_up(
                seq, f"{MAX_INTERRUPTIONS} of its runs were cut short when the daemon or a worker stopped"
            )
            return await self._runner.apologise(speaker, has_acted=False)
        if self._runs.in_a_day(self.name) >= receiver.daily_runs:
            self._give_up(seq, f"daily_runs allows {receiver.daily_runs} runs in 24 hours")
            return await self._notices.tell(speaker, "daily_limit")
        share, player = receiver.daily_runs_per_player, speaker.player or event.display_name
        if player and self._runs.in_a_day(self.name, player) >= share:
            self._give_up(seq, f"daily_runs_per_player allows {share} runs in 24 hours")
            return await self._notices.tell(speaker, "share_used")

        self._deliveries.attempt(self.name, seq)
        run = self._runs.begin(self.name, receiver.agent or "", event)
        if not (error := await self._runner.run(run, receiver, event, elsewhere)):
            log.info("Run %d of %s has ended.", run.id, self.name)
            return self._deliveries.settle(self.name, seq, None)
        reason = f"{error} See `toolkit runs {run.id}`"
        log.warning("Run %d of %s: %s.", run.id, self.name, reason)
        if not (has_acted := run.has_acted) and (attempt < most or error == WORKER_LOST):
            self._deliveries.settle(self.name, seq, reason, is_dead=False)
            pause = backoff(attempt, receiver.backoff, receiver.max_backoff)
            return await trio.sleep(min(pause, delivery.seconds_left))
        self._deliveries.settle(self.name, seq, reason)  # one that has acted has no delivery left to keep
        return await self._runner.apologise(speaker, has_acted=has_acted)

    def _give_up(self, seq: int, reason: str) -> None:
        log.warning("%s starts no run for event %d: %s.", self.name, seq, reason)
        self._deliveries.settle(self.name, seq, reason)


class Wakers:
    def __init__(
        self, deliveries: Deliveries, runs: Runs, runner: Runner, notices: Notices, link: GameConnection
    ) -> None:
        self._notices = notices
        self._deliveries, self._runs, self._runner, self._link = deliveries, runs, runner, link
        self._made: dict[str, Waker] = {}  # one for each name, so that its runs keep their turns
        self._nursery: trio.Nursery | None = None
        self.configure(link.config.receivers)

    @property
    def configured(self) -> dict[str, Waker]:
        return {name: waker for name, waker in self._made.items() if waker.is_configured}

    async def start(self, nursery: trio.Nursery) -> None:
        self._nursery = nursery
        for waker in list(self._made.values()):
            await nursery.start(waker.serve)

    def configure(self, receivers: Mapping[str, Receiver]) -> None:
        commands = {name: receiver for name, receiver in receivers.items() if receiver.command}
        for name, waker in self._made.items():
            waker.receiver, waker.is_configured = commands.get(name, waker.receiver), name in commands
        for name, receiver in commands.items():
            if name not in self._made:
                self._made[name] = self.make(name, receiver)
                if self._nursery:
                    self._nursery.start_soon(self._made[name].serve)
        self._deliveries.queued.fire()

    def make(self, name: str, receiver: Receiver) -> Waker:
        turns = Turns(name, self._deliveries, lambda: self._link.connected)
        return Waker(
            name, receiver, self._deliveries, self._runs, self._runner, self._notices, self._link, turns
        )
