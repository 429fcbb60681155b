"""A long-lived command: its log, and running it until it is told to stop."""

import atexit
import contextlib
import json
import logging
import os
import queue
import re
import signal
import sys
import threading
import time
from collections.abc import Awaitable, Callable
from typing import TextIO

import trio

from toolkit._base.errors import printable
from toolkit._settings.model import Settings

HARD_EXIT_SECONDS = 1.7
_LONGEST_DELAY_SECONDS = 20
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]

exit_delays: list[Callable[[], bool]] = []  # while one of these is true, the hard exit waits
_MAX_QUEUED = 10_000
_SHORTEST_SECRET = 6  # hiding anything shorter would garble ordinary words
_secrets: list[str] = []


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


class _Formatter(logging.Formatter):
    """Readable or JSON, with no secret and no terminal escape."""

    def __init__(self, secrets: list[str], *, as_json: bool) -> None:
        super().__init__()
        self._secrets = secrets  # it may grow
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        secrets = re.compile("|".join([r"mct_[\w-]{43}", *map(re.escape, self._secrets)]))
        message = secrets.sub("<secret>", record.getMessage())
        trace = secrets.sub("<secret>", self.formatException(record.exc_info)) if record.exc_info else ""
        moment = time.localtime(record.created)
        if self._as_json:
            entry = {"time": time.strftime("%Y-%m-%dT%H:%M:%S%z", moment), "level": record.levelname.lower()}
            entry |= {"logger": record.name, "message": message} | ({"traceback": trace} if trace else {})
            return json.dumps(entry)
        head = f"{time.strftime('%Y-%m-%d %H:%M:%S', moment)} {record.levelname:<7} {printable(message)}"
        return "\n    ".join([head, *map(printable, trace.split("\n") if trace else ())])


class _Handler(logging.Handler):
    """Writes from a thread: a full pipe, or text selected in a Windows console, must not stop the daemon."""

    def __init__(self, news: TextIO) -> None:
        super().__init__()
        self._news = news
        self._lines: queue.Queue[tuple[TextIO, str] | None] = queue.Queue(_MAX_QUEUED)
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()
        atexit.register(self._finish)

    def emit(self, record: logging.LogRecord) -> None:
        stream = self._news if record.levelno < logging.WARNING else sys.stderr
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait((stream, self.format(record)))

    def _write(self) -> None:
        while entry := self._lines.get():
            with contextlib.suppress(OSError, ValueError):
                entry[0].write(entry[1] + "\n")
                entry[0].flush()

    def _finish(self) -> None:
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait(None)
        self._writer.join(0.3)


def hide_secrets(settings: Settings) -> None:
    """From the log. A reload may bring more."""
    given = [settings.owner_token, settings.rcon.password, settings.control.token]
    for secret in (*given, *(to.secret for to in settings.receivers.values())):
        if secret and len(secret) >= _SHORTEST_SECRET and secret not in _secrets:
            _secrets.append(secret)


def start_logging(
    settings: Settings, *, as_json: bool = False, news: TextIO | None = None, quiet: bool = False
) -> None:
    """Warnings go to standard error, and the rest to `news`, which is standard output unless given."""
    hide_secrets(settings)
    handler = _Handler(news or sys.stdout)
    handler.setFormatter(_Formatter(_secrets, as_json=as_json))
    # httpx logs whole URLs at INFO.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("toolkit").setLevel(logging.WARNING if quiet else logging.INFO)
