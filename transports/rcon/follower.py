"""Follows the log, whether or not RCON is up, and publishes what it says."""

import calendar
import contextlib
import logging
import time
from pathlib import Path
from typing import TYPE_CHECKING

import trio
from attrs import asdict

from toolkit._json import Json
from transports.rcon.chronicle import Chronicle
from transports.rcon.lines import Line, LineReader, read_deed
from transports.rcon.roster import Roster
from transports.rcon.tail import Batch, Place, Tail

if TYPE_CHECKING:
    from transports.rcon.link import RconLink

log = logging.getLogger("toolkit.link")

POLL_SECONDS = 0.05
_HISTORY_BYTES = 4 << 20  # read at the first start, only to learn who is online
_FORMAT = 1
_DAY, _QUARTER_HOUR = 86_400, 900


class Follower:
    def __init__(self, link: "RconLink", path: Path) -> None:
        options = link.settings.rcon
        self._link = link
        self._tail = Tail(path, options.log_encoding)
        self._reader = LineReader(options.log_header, options.chat_pattern)
        stored = link.core.store("link").get("rcon", {})
        if (stored.get("format"), stored.get("path")) != (_FORMAT, str(path.resolve())):
            stored = {}
        self._source = {"format": _FORMAT, "path": str(path.resolve())}
        self._is_new = not stored
        self._place = Place(**stored["place"]) if stored else self._tail.near_end(_HISTORY_BYTES)
        self._zone: int = stored.get("zone", time.localtime().tm_gmtoff)
        self._seen: object = None
        self.roster = Roster(stored.get("players", ()))
        self.chronicle = Chronicle(self.roster, stored.get("version"))
        self.is_found = path.is_file()
        self.error: str | None = None

    async def run(self, task_status: trio.TaskStatus[None]) -> None:
        while found := await self._next():
            batch, lines = found
            events = [self._replayed(line, batch) for line in lines]
            if self._is_new:
                self._learn_zone(batch, lines)
            else:
                self._publish([event for event in events if event])
        self._publish([])
        task_status.started()
        while True:
            while found := await self._next():
                self._learn_zone(*found)
                self._publish(await self._live(found[1]))
            await trio.sleep(POLL_SECONDS)

    async def _next(self) -> tuple[Batch, list[Line]] | None:
        try:
            status = self._tail.path.stat()
            if self._seen == (seen := (status.st_ino, status.st_size, status.st_mtime_ns)):
                return None
            found = await trio.to_thread.run_sync(self._read)
        except OSError as error:
            why = f"Cannot read {self._tail.path}: {error.strerror}. Without it there are no events."
            if why != self.error and not (self.is_found and isinstance(error, FileNotFoundError)):
                log.warning("%s", why)
            self.error = why
            return None
        self.error = None
        if not self.is_found:
            self.is_found = True
            self._link.advertise()
        if found:
            self._place = found[0].end
        else:
            self._seen = seen
        return found

    def _read(self) -> tuple[Batch, list[Line]] | None:
        batch = self._tail.read(self._place)
        return (batch, [line for text in batch.lines if (line := self._reader.read(text))]) if batch else None

    def _publish(self, events: list[Json]) -> None:
        state = {"place": asdict(self._place), "zone": self._zone, "version": self.chronicle.version}
        self._link.publish(events, {"rcon": self._source | state | {"players": self.roster.to_store()}})

    async def _live(self, lines: list[Line]) -> list[Json]:
        now = {"millis": int(self._link.core.now() * 1000)}
        witness = self._link.witness
        if any(line.kind == "chat" or self._names_a_stranger(line) for line in lines):
            await witness.count_heads()
        events = [event | now for line in lines if (event := self.chronicle.event(line))]
        await witness.add_contexts([event for event in events if event["type"] == "chat"])
        return events

    def _names_a_stranger(self, line: Line) -> bool:
        """Whether this may be the deed of a player whose team has changed since we last asked."""
        words = line.fields["text"].split(" ") if line.kind == "told" else []
        starts = range(1, min(len(words), 8))
        at = next((at for at in starts if read_deed(" ".join(words[at:]))), None)
        return at is not None and not self.roster.shown_as(" ".join(words[:at]))

    def _replayed(self, line: Line, batch: Batch) -> Json | None:
        if not (event := self.chronicle.event(line)):
            return None
        event |= {"replay": True, "millis": int(self._written_at(line, batch) * 1000)}
        no_context = {"context": {"available": False, "reason": "replayed"}}
        return event | no_context if event["type"] == "chat" else event

    def _written_at(self, line: Line, batch: Batch) -> float:
        """A line has only a time of day. It is the last such moment before its file was finished."""
        latest = batch.end.modified / 1e9 + 1
        with contextlib.suppress(ValueError):
            midnight = calendar.timegm(time.strptime(batch.day or "", "%Y-%m-%d")) - self._zone
            latest = min(latest, midnight + _DAY - 1)
        return latest - 1 if line.clock is None else latest - (latest + self._zone - line.clock) % _DAY

    def _learn_zone(self, batch: Batch, lines: list[Line]) -> None:
        """A server in a container often keeps another time zone than this machine."""
        if lines and lines[-1].clock is not None and not batch.day:
            shift = (lines[-1].clock - batch.end.modified / 1e9 - self._zone + _DAY / 2) % _DAY - _DAY / 2
            zones = round(shift / _QUARTER_HOUR) * _QUARTER_HOUR
            if abs(shift - zones) < 30:
                self._zone += zones
