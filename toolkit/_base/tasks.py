"""Small Trio helpers."""

import random
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import asynccontextmanager, contextmanager

import trio
from trio.lowlevel import Abort, Task, current_task, reschedule, wait_task_rescheduled

from toolkit._base.errors import first_cause, ungrouped


@asynccontextmanager
async def open_background() -> AsyncIterator[trio.Nursery]:
    """A nursery whose tasks end with the block. A lone exception leaves it as itself, not in a group."""
    with ungrouped():
        async with trio.open_nursery() as nursery:
            yield nursery
            nursery.cancel_scope.cancel()


class Signal:
    """Wakes whoever waits at the moment it fires. Lighter than a ParkingLot: every game request has one."""

    __slots__ = ("_waiting",)

    def __init__(self) -> None:
        self._waiting: dict[Task, None] = {}

    def fire(self) -> None:
        if self._waiting:
            for task in self._waiting:
                reschedule(task)
            self._waiting.clear()

    def wait(self) -> Awaitable[None]:
        """Await it at once."""
        task = current_task()
        self._waiting[task] = None

        def abort(_: object) -> Abort:
            del self._waiting[task]
            return Abort.SUCCEEDED

        return wait_task_rescheduled(abort)  # noqa: ASYNC105


@contextmanager
def contained() -> Iterator[None]:
    """Round a plugin's code. What would end the daemon, such as `sys.exit()`, leaves as an ordinary error."""
    try:
        yield
    except BaseException as raised:
        expected = (Exception, KeyboardInterrupt, GeneratorExit, trio.Cancelled)
        if fatal := BaseExceptionGroup("", [raised]).split(
            lambda each: not isinstance(each, (*expected, BaseExceptionGroup))
        )[0]:
            raise RuntimeError(repr(first_cause(fatal))) from raised
        raise


def backoff(failures: int, first: float, longest: float) -> float:
    """Seconds to wait after that many failures in a row: doubling, with jitter."""
    return min(first * 2.0 ** min(failures - 1, 40), longest) * random.uniform(0.5, 1)
