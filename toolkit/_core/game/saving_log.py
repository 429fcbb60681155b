"""Whether automatic saving is off, as it is during a backup. The server's log says, and our own commands."""

import contextlib
import re
from pathlib import Path
from typing import NamedTuple

import trio

from toolkit._base.patterns import BoundedPattern

_MAX_BYTES = 8 << 20  # of a longer log only the end is read
_HEADER = re.compile(r"\[[^\]]{8,40}\](?: \[[^\]]*\]){0,2}(?: \([^)]*\))?:? ")
_HINT = re.compile(rb"(?:Automatic saving is now|Starting minecraft server version).*")
# It is matched whole, since players write part of the log.
_MESSAGE = re.compile(
    r"(?:System chat: )?(\[[\w@]+: )?Automatic saving is now (?P<state>dis|en)abled(?(1)\])"
    r"|Starting minecraft server version .*"
)


class _Known(NamedTuple):
    is_off: bool = False
    first_line: bytes = b""  # which tells one log from the next
    offset: int = 0


class SavingLog:
    def __init__(self, header: str | None) -> None:
        self._header = BoundedPattern("rcon.log_header", header) if header else _HEADER
        self._known = _Known()

    @property
    def is_off(self) -> bool:
        return self._known.is_off

    def switched(self, path: Path | None, *, is_off: bool) -> None:
        """By a command of ours, which may not be logged. It outdates all that the log has said so far."""
        self._known = _Known(is_off)
        with contextlib.suppress(OSError):
            if path:
                with path.open("rb") as file:
                    self._known = _Known(is_off, file.readline(200), file.seek(0, 2))

    async def catch_up(self, path: Path) -> None:
        before = self._known
        with contextlib.suppress(OSError):
            after = await trio.to_thread.run_sync(self._read, path, before, abandon_on_cancel=True)
            if self._known is before:
                self._known = after

    def _read(self, path: Path, known: _Known) -> _Known:
        with path.open("rb") as file:
            first_line, size = file.readline(200), file.seek(0, 2)
            is_same = first_line == known.first_line and size >= known.offset
            start = file.seek(max(known.offset if is_same else 0, size - _MAX_BYTES))
            text = file.read(_MAX_BYTES)
        is_off, end = known.is_off, text.rfind(b"\n") + 1
        for hint in _HINT.finditer(text, 0, end):
            line = text[text.rfind(b"\n", 0, hint.start()) + 1 : hint.end()][:500].decode(errors="replace")
            with contextlib.suppress(TimeoutError):
                header = self._header.match(line)
                if header and (said := _MESSAGE.fullmatch(line.rstrip(), header.end())):
                    is_off = said["state"] == "dis"
        return _Known(is_off, first_line, start + end)
