"""Running a long-lived command until it is told to stop."""

import os
import signal
import threading
import time
from collections.abc import Awaitable, Callable
from importlib.metadata import entry_points
from typing import Any

import trio

from toolkit._base.errors import SetupError

HARD_EXIT_SECONDS = 1.7
_LONGEST_DELAY_SECONDS = 20
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]

exit_delays: list[Callable[[], bool]] = []  # while one of these is true, the hard exit waits


def run_until_signalled(main: Callable[[], Awaitable[object]]) -> None:
    """SIGINT and SIGTERM cancel `main`. What will not end in time is cut off; the journal survives that."""

    async def guarded() -> None:
        token = trio.lowlevel.current_trio_token()
        with trio.CancelScope() as scope:

            def on_signal(*_: object) -> None:
                exit_soon()
                token.run_sync_soon(scope.cancel)

            for number in _SIGNALS:
                signal.signal(number, on_signal)
            try:
                await main()
            finally:
                for number in _SIGNALS:
                    signal.signal(number, lambda *_: exit_soon())

    trio.run(guarded)


def exit_soon() -> None:
    threading.Thread(target=_exit_when_due, daemon=True).start()


def _exit_when_due() -> None:
    time.sleep(HARD_EXIT_SECONDS)
    latest = time.monotonic() + _LONGEST_DELAY_SECONDS
    while any(delays() for delays in exit_delays) and time.monotonic() < latest:
        time.sleep(HARD_EXIT_SECONDS)
    os._exit(0)


def load_sidecar(name: str) -> Any:
    """The part of a built-in transport that runs outside the daemon. We import no transport by name."""
    for entry in entry_points(group="toolkit.sidecars", name=name):
        return entry.load()
    raise SetupError(
        f"Cannot load {name}: the package minecraft-toolkit is not installed. Install it with pip."
    )
