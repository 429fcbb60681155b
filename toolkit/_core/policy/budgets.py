"""What each agent may use of the daemon, so that none can starve the rest. The owner has no budget."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextvars import ContextVar

import trio

from toolkit._base.errors import ToolkitError
from toolkit._core.policy.agents import Agent
from toolkit._interfaces.plugin import Role

MAX_CALL_BYTES = 16 << 20  # of its calls in flight
CALL_OVERHEAD = 16 << 10  # a task, and the objects round it
MAX_BUFFERED_BYTES = 8 << 20  # half read or not yet sent, on all its connections
MAX_SPEECH_BYTES = 16 << 20
SPEECH_BYTES_A_SECOND = 2000

_BYTES_FOR_A_VALUE = 50  # once it is parsed
_SLICE_SECONDS = 0.01  # of each turn of the event loop
_PAUSE_FACTOR = 4
_LONGEST_PAUSE = 1.0

_spender: ContextVar["Budget | None"] = ContextVar("spender", default=None)


def parsed_size(message: bytes) -> int:
    """About how much memory this JSON takes as objects."""
    return len(message) + _BYTES_FOR_A_VALUE * message.count(b",")


class Budget:
    def __init__(self, clock: "LoopClock | None") -> None:
        """With no clock it is the owner's, and refuses nothing."""
        self.is_limited = clock is not None
        self.buffers: dict[object, Callable[[], int]] = {}  # what each connection holds
        self.paused_until = 0.0
        self._clock = clock
        self._pausing = trio.Lock()  # so that the end of a pause wakes one task, and not all
        self._call_bytes = 0
        self._speech = 0.0
        self._spoke_at = trio.current_time()

    @contextlib.contextmanager
    def holding(self, size: int) -> Iterator[None]:
        """Room for a call of that size. However large, it leaves room for small ones."""
        size = min(size + CALL_OVERHEAD, MAX_CALL_BYTES // 2)
        if self.is_limited and self._call_bytes + size > MAX_CALL_BYTES:
            raise ToolkitError(
                "busy", "This agent has as much work in flight as it may. Wait for some calls."
            )
        self._call_bytes += size
        try:
            yield
        finally:
            self._call_bytes -= size

    def is_overdrawn(self) -> bool:
        """One long answer is no reason, so the fullest connection has three times that room again."""
        sizes = [size() for size in self.buffers.values()] if self.is_limited else []
        return sum(sizes) - min(max(sizes, default=0), 3 * MAX_BUFFERED_BYTES) > MAX_BUFFERED_BYTES

    def speak(self, size: int) -> None:
        """Speech needs no yes, and it fills the journal with its echoes."""
        now = trio.current_time()
        self._speech = max(0.0, self._speech - (now - self._spoke_at) * SPEECH_BYTES_A_SECOND)
        self._spoke_at = now
        if self.is_limited and self._speech + size > MAX_SPEECH_BYTES:
            seconds = 1 + int((self._speech + size - MAX_SPEECH_BYTES) / SPEECH_BYTES_A_SECOND)
            message = (
                f"Nothing was run: this agent has stored or said too much of late. Try again in {seconds} s."
            )
            raise ToolkitError("busy", message, {"retryAfterSeconds": seconds})
        self._speech += size

    @property
    def is_paused(self) -> bool:
        return self.paused_until > time.perf_counter()

    async def turn(self) -> None:
        """Wait out any pause. What this task does from here on counts as the agent's time.

        It is no checkpoint unless it waits, so calls keep their order.
        """
        _spender.set(self if self._clock else None)
        if self._clock:
            if self.is_paused:
                async with self._pausing:
                    while self.is_paused:  # noqa: ASYNC110
                        await trio.sleep(max(0, self.paused_until - time.perf_counter()))
            self._clock.start(self)


class LoopClock(trio.abc.Instrument):
    """Times the steps of agents' tasks. One that takes more than its slice then pauses, to let the rest run.

    Many quick calls cost nothing here: Trio already runs each task in turn.
    """

    def __init__(self) -> None:
        self._spent: defaultdict[Budget, float] = defaultdict(float)
        self._spender: Budget | None = None
        self._since = 0.0

    def start(self, spender: Budget | None) -> None:
        if spender is not self._spender:
            self._spender, self._since = spender, time.perf_counter()

    def before_task_step(self, task: trio.lowlevel.Task) -> None:
        self.start(task.context.get(_spender))

    def after_task_step(self, task: trio.lowlevel.Task) -> None:
        if spender := self._spender:
            self._spender, now = None, time.perf_counter()
            self._spent[spender] += now - self._since
            if (spent := self._spent[spender]) > _SLICE_SECONDS:
                spender.paused_until = now + min(spent * _PAUSE_FACTOR, _LONGEST_PAUSE)

    def before_io_wait(self, timeout: float) -> None:
        self._spent.clear()


class Budgets:
    def __init__(self) -> None:
        self._clock = LoopClock()
        self._owners = Budget(None)
        self._agents: defaultdict[str, Budget] = defaultdict(lambda: Budget(self._clock))

    def of(self, agent: Agent | None) -> Budget:
        return self._agents[agent.name] if agent and agent.role is not Role.OWNER else self._owners

    def reset(self, name: str) -> None:
        self._agents.pop(name, None)

    @contextlib.contextmanager
    def timing(self) -> Iterator[None]:
        trio.lowlevel.add_instrument(self._clock)
        try:
            yield
        finally:
            trio.lowlevel.remove_instrument(self._clock)


@contextlib.contextmanager
def borrowed_task() -> Iterator[None]:
    """For a task that is not the agent's own: after the block, its time is no longer counted."""
    token = _spender.set(None)
    try:
        yield
    finally:
        _spender.reset(token)
