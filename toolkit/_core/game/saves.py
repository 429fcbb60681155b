"""Keeps the world's files fresh enough to read, with one `save-all` that all readers share."""

import contextlib
import math
import re
import time
from pathlib import Path
from typing import NamedTuple

import trio

from toolkit._base.errors import ToolkitError
from toolkit._base.patterns import BoundedPattern
from toolkit._core.game.echoes import Echoes
from toolkit._interfaces.link import LinkHost, Op, Request
from toolkit._minecraft.places import OVERWORLD, changed_areas
from toolkit._minecraft.replies import is_failure, is_unknown_command
from toolkit.worlds import SavedWorld

_MAX_BYTES = 8 << 20  # of a longer log only the end is read
_HEADER = re.compile(r"\[[^\]]{8,40}\](?: \[[^\]]*\]){0,2}(?: \([^)]*\))?:? ")
_HINT = re.compile(rb"(?:Automatic saving is now|Starting minecraft server version).*")
# It is matched whole, since players write part of the log.
_MESSAGE = re.compile(
    r"(?:System chat: )?(\[[\w@]+: )?Automatic saving is now (?P<state>dis|en)abled(?(1)\])"
    r"|Starting minecraft server version .*"
)
LEAST_GAP = 3.0  # between two saves. It is also the longest that a reader waits for its turn.
SHARE_OF_TIME = 20  # after a slow save the gap is this many times what it took
ANSWER_SECONDS = 5.0
FLUSH_SECONDS = 120.0
FLUSH_REST, MAX_FLUSH_REST = 9, 10.0  # the game then runs for so many times as long, or for so many seconds
QUIET_SECONDS, MAX_QUIET_ROUNDS = 0.2, 8

_SWITCH = re.compile(r"(?:^/?| run )(?:minecraft:)?save-(on|off)$")
_MAY_SET_BLOCKS = re.compile(r"\bblock\b|\bplace\b")
REFUSED = "This link may not make the game save, so the files may be old."
_IS_OFF = "Saving is off, as during a backup, so the files were not refreshed."
_CANNOT_RECORD = "so the blocks there cannot be read exactly. Nothing was changed. Try again later."


class _Known(NamedTuple):
    is_off: bool = False
    first_line: bytes = b""  # which tells one log from the next
    offset: int = 0


class SavingLog:
    """Whether automatic saving is off, as during a backup. The server's log says, and our own commands."""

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


class Saves:
    flush_cost = 512  # as much as asking the game about so many blocks

    def __init__(self, link: LinkHost, echoes: Echoes) -> None:
        self.saved_at = 0.0  # by the wall clock, when the last save that worked was sent
        self.is_refused = False  # the link's commands run below the console's level
        self._link = link
        self._echoes = echoes
        self._log = SavingLog(link.config.rcon.log_header)
        self._turn = trio.Lock()
        self._good_from = self._next_at = self._changed_at = -math.inf
        self._flushed_at = self._next_flush_at = -math.inf
        self._failure: str | None = None

    def notice(self, request: Request, world: SavedWorld | None) -> None:
        """A request that has ended."""
        if request.op != Op.COMMAND or not request.changes or request.sent_at is None:
            return
        command = request.params["command"]
        if switch := _SWITCH.search(command):
            if switch[1] == "off" or request.reply is not None:
                self._log.switched(self._log_path(world) if world else None, is_off=switch[1] == "off")
        elif world and self._may_outdate(command):
            self._changed_at = trio.current_time()

    def _may_outdate(self, command: str) -> bool:
        if self._changed_at >= self._good_from and not self._turn.locked():  # a save is due anyway
            return False
        return bool(_MAY_SET_BLOCKS.search(command) or changed_areas(command, OVERWORLD))

    async def refresh(self, world: SavedWorld, max_age: float) -> str | None:
        """Returns why the files may be older than `max_age`, if so."""
        wanted = max(trio.current_time() - max_age, self._changed_at)
        if max_age == math.inf or self._good_from > wanted or "command" not in self._link.capabilities:
            return None
        if self.is_refused:
            return REFUSED
        if not self._link.config.refresh_world:
            return "The owner has set refresh_world = false."
        async with self._turn:
            if self._good_from > wanted:
                return None
            if not self._link.connected:
                return "The game is not connected, so the files were not refreshed."
            wait = self._next_at - trio.current_time()
            if wait > 0 and (self._failure or wait > LEAST_GAP):
                return self._failure or "Saving is slow on this server, so it is not asked again yet."
            await trio.sleep_until(self._next_at)
            await self._log.catch_up(self._log_path(world))
            return _IS_OFF if self._log.is_off else await self._save(world)

    async def flush(self, world: SavedWorld) -> float:
        """Make the files exact as of now. That stalls the game, and it returns for how many seconds."""
        asked = trio.current_time()
        await trio.sleep_until(self._next_flush_at)
        async with self._turn:
            if self._flushed_at > asked:  # for another caller, who waited as we did
                return 0
            await trio.sleep_until(self._next_flush_at)
            await self._log.catch_up(self._log_path(world))
            began, began_at, output = trio.current_time(), self._link.now(), None
            try:
                with trio.move_on_after(FLUSH_SECONDS):
                    request = Request(Op.COMMAND, {"command": "save-all flush"}, before_send=self._flushing)
                    output = (await self._link.submit(request).result()).get("output", [])
            finally:
                took = trio.current_time() - began
                self._next_flush_at = began + took + min(FLUSH_REST * took, MAX_FLUSH_REST)
            if output is None or self._why_not_saved(output):
                if self.is_refused:
                    raise ToolkitError("unsupported", REFUSED)
                raise ToolkitError("busy", f"The game did not save, {_CANNOT_RECORD}")
            self._flushed_at = self._good_from = began
            self.saved_at = began_at
            return took

    def end_rest(self) -> None:
        """For a flush that follows its caller's own, and so has little to write."""
        self._next_flush_at = -math.inf

    def _why_not_saved(self, output: list[str]) -> str | None:
        self.is_refused = is_unknown_command(output)
        return REFUSED if self.is_refused else "The game could not save." if _has_failed(output) else None

    def _flushing(self, request: Request) -> None:
        if self._log.is_off:
            raise ToolkitError("busy", f"Saving is off, as during a backup, {_CANNOT_RECORD}")
        self._echoes.sending(request)

    def _log_path(self, world: SavedWorld) -> Path:
        return self._link.config.rcon.log_file or world.server_folder / "logs" / "latest.log"

    async def _save(self, world: SavedWorld) -> str | None:
        began, began_at = trio.current_time(), self._link.now()
        self._failure = "The game did not answer `save-all`, so the files may be old."
        try:
            with trio.move_on_after(ANSWER_SECONDS), contextlib.suppress(ToolkitError):
                request = Request(Op.COMMAND, {"command": "save-all"}, before_send=self._sending)
                output = (await self._link.submit(request).result()).get("output", [])
                self._failure = self._why_not_saved(output)
        finally:
            ended = trio.current_time()
            self._next_at = ended + max(LEAST_GAP, min(SHARE_OF_TIME * (ended - began), 300))
        if not self._failure:
            await _until_quiet(world)
            self._failure = await trio.to_thread.run_sync(_why_untouched, world, abandon_on_cancel=True)
        if not self._failure:
            self._good_from, self.saved_at = began, began_at
        return self._failure

    def _sending(self, request: Request) -> None:
        if self._log.is_off:
            raise ToolkitError("busy", _IS_OFF)
        self._echoes.sending(request)


def _has_failed(output: list[str]) -> bool:
    return is_failure(output) or any("Unable to save" in line for line in output)


def _why_untouched(world: SavedWorld) -> str | None:
    """A flag such as `--universe` moves the worlds, and no file tells of it."""
    long_ago = time.time() - 600  # which allows for the clock of a file server
    if world.saved_at() > long_ago or world.written_at(OVERWORLD) > long_ago:
        return None
    return "The game saved, but not into these files, so they may be an old copy. The owner can give --world."


async def _until_quiet(world: SavedWorld) -> None:
    """The game answers before its writes end. Only a flush would wait for them, and that stalls the game."""
    last = None
    for _ in range(MAX_QUIET_ROUNDS):
        if last == (last := await trio.to_thread.run_sync(world.written_at, abandon_on_cancel=True)):
            return
        await trio.sleep(QUIET_SECONDS)
