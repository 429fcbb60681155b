"""Small Trio helpers."""

import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio


@asynccontextmanager
async def open_background() -> AsyncIterator[trio.Nursery]:
    """A nursery whose tasks end with the block. A lone exception leaves it as itself, not in a group."""
    try:
        async with trio.open_nursery() as nursery:
            yield nursery
            nursery.cancel_scope.cancel()
    except BaseExceptionGroup as group:
        if len(group.exceptions) > 1:
            raise
        lone = group.exceptions[0]
    else:
        return
    raise lone


class Signal:
    """Wakes whoever waits at the moment it fires."""

    __slots__ = ("_waiting",)

    def __init__(self) -> None:
        self._waiting = trio.lowlevel.ParkingLot()

    def fire(self) -> None:
        if self._waiting:
            self._waiting.unpark_all()

    async def wait(self) -> None:
        await self._waiting.park()


def backoff(failures: int, first: float, longest: float) -> float:
    """Seconds to wait after that many failures in a row: doubling, with jitter."""
    return min(first * 2.0 ** min(failures - 1, 40), longest) * random.uniform(0.5, 1)
