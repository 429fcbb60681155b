"""Where a request waits before the link: for the disk, and in its agent's own queue, for fairness."""

from collections import Counter, deque

from toolkit._base.errors import ToolkitError
from toolkit._base.tasks import Signal
from toolkit._core.game.connection import GameConnection
from toolkit._core.gate.batch import Submit
from toolkit._core.storage.journal import Journal
from toolkit._interfaces.link import Op, Request
from toolkit._interfaces.plugin import Caller, Role

MAX_QUEUED = 4096
MAX_WAITS = 16


class AgentQueue:
    """As many of one kind are at the link as it can run together, and one of another kind.

    That one more is so that a long read of entities does not hold up the same agent's reply.
    """

    def __init__(self, link: GameConnection) -> None:
        self._link = link
        self._queued: deque[Request] = deque()
        self._sent: Counter[str] = Counter()
        self._waits = 0
        self._is_sending = False

    def submit(self, request: Request) -> Request:
        if request.op == Op.WAIT:  # it takes no turn at the game
            return self._submit_wait(request)
        if len(self._queued) >= MAX_QUEUED:
            self._queued = deque(each for each in self._queued if not each.abandoned)
        if len(self._queued) >= MAX_QUEUED:
            request.fail(
                ToolkitError("busy", f"{MAX_QUEUED} of this agent's requests already wait for the game.")
            )
        else:
            self._queued.append(request)
            self._send_what_fits()
        return request

    def _send_what_fits(self) -> None:
        if self._is_sending:  # a request can end as it is submitted
            return
        self._is_sending, window = True, self._link.driver.window
        try:
            while self._queued and self._sent.total() <= window and self._sent[self._queued[0].op] < window:
                request = self._queued.popleft()
                if not request.abandoned:
                    self._sent[request.op] += 1
                    request.on_done.append(self._ended)
                    self._link.submit(request)
        finally:
            self._is_sending = False

    def _ended(self, request: Request) -> None:
        self._sent[request.op] -= 1
        self._send_what_fits()

    def _submit_wait(self, request: Request) -> Request:
        if self._waits >= MAX_WAITS:
            request.fail(
                ToolkitError("busy", f"This agent already has {MAX_WAITS} waits. Try again when one ends.")
            )
            return request
        self._waits += 1
        request.on_done.append(self._wait_ended)
        return self._link.submit(request)

    def _wait_ended(self, _: Request) -> None:
        self._waits -= 1


class Syncing:
    """Holds a change back until what the journal says of it is on the disk, where no power cut takes it.

    A thread waits for the disk, once for all who wait together. Other callers' requests go past. What it
    holds is bounded by the callers' own budgets, since each waits for its request.
    """

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._held: list[tuple[Caller, Request, Submit]] = []
        self._callers: set[str] = set()
        self._arrived = Signal()

    def submit(self, caller: Caller, request: Request, submit: Submit) -> None:
        if caller.name in self._callers or (request.changes and self._journal.is_sync_due):
            self._held.append((caller, request, submit))
            self._callers.add(caller.name)
            self._arrived.fire()
        else:
            submit(request)

    async def run(self) -> None:
        while True:
            while not self._held:
                await self._arrived.wait()
            count, failure = len(self._held), None
            try:
                await self._journal.sync()
            except ToolkitError as error:
                failure = error
            ready, self._held = self._held[:count], self._held[count:]
            self._callers = {caller.name for caller, *_ in self._held}
            for caller, request, submit in ready:
                # A failing disk must not keep the owner from unfreezing the game.
                if failure and request.changes and caller.role != Role.OWNER:
                    request.fail(failure)
                else:
                    submit(request)
