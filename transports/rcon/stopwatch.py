"""Time that has passed, whatever happens to the clocks."""

from collections.abc import Callable

import trio


class Stopwatch:
    """The steady clock stops while a machine sleeps, and the wall clock can be set back, so it reads both."""

    def __init__(self, now: Callable[[], float], seconds: float = 0) -> None:
        self._now = now
        self._wall = now() - seconds
        self._steady = trio.current_time() - seconds

    @property
    def seconds(self) -> float:
        return max(self._now() - self._wall, trio.current_time() - self._steady)
