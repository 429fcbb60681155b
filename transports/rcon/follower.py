"""Follows the log, whether or not RCON is up, and publishes what it says."""

import calendar
import contextlib
import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import msgspec
import trio
from msgspec.structs import replace

from toolkit._base.values import Record, to_json
from toolkit.helpers import Json, Signal
from toolkit.links import LinkHost

from .._shared.links import Gap
from .chat_contexts import Capture, ChatContexts, Stopwatch
from .lines import Line, LineReader, read_player_events
from .log_events import Account, Chat, LogEvents, News, Roster
from .tail import Batch, Place, Tail

log = logging.getLogger("toolkit.link")

POLL_SECONDS = 0.05
_HISTORY_BYTES = 4 << 20  # read at the first start, only to learn who is online
_STALE_SECONDS = 60  # lines this old, in a log that was out of reach, are replayed
_CATCH_UP_SECONDS = 5
_START_SECONDS = 0.25
_MAX_HELD = 64  # batches of lines
_FORMAT = 2
_DAY, _QUARTER_HOUR = 86_400, 900

_Events = list[Chat | News | Gap]


class _State(Record, frozen=True, omit_defaults=False):
    format: int
    path: str
    place: Place
    zone: int | None = None
    version: str | None = None
    players: tuple[Account, ...] = ()


class _Held(NamedTuple):
    events: _Events
    captures: dict[str, Capture]
    written: Stopwatch
    state: _State  # to be stored with the events


class Follower:
    def __init__(
        self, host: LinkHost, path: Path, contexts: ChatContexts, on_found: Callable[[], None]
    ) -> None:
        options = host.config.rcon
        self._host = host
        self._contexts = contexts
        self._on_found = on_found
        self._tail = Tail(path, options.log_encoding)
        self.reader = LineReader(options.log_header, options.chat_pattern, options.private_command)
        self._source, stored = str(path.resolve()), host.store.get("rcon", {})
        self._is_new = stored.get("format") not in (1, _FORMAT) or stored.get("path") != self._source
        if self._is_new:
            state = _State(_FORMAT, self._source, self._tail.near_end(_HISTORY_BYTES))
        else:
            state = msgspec.convert(stored, _State)
        self._place = self._published = state.place
        self._zone = time.localtime().tm_gmtoff if state.zone is None else state.zone
        self._seen: object = None
        self._at_end = Signal()
        self.roster = contexts.online.roster = Roster(state.players)
        self.log_events = LogEvents(self.roster, state.version)
        self.is_found = path.is_file()
        self._read_error: str | None = None
        self._has_headers: bool | None = None  # None until a line has been read

    @property
    def error(self) -> str | None:
        foreign = f"No line of {self._tail.path} has a known header. Set [rcon] log_header to match them."
        return self._read_error or (foreign if self._has_headers is False else None)

    async def run(self, task_status: trio.TaskStatus[None]) -> None:
        """Lines are read on while earlier chats wait for their context, and all are published in order."""
        self._place, self._seen, self._tail.stop_at = self._published, None, self._tail.size()
        contexts = self._contexts
        send, held = trio.open_memory_channel[_Held](_MAX_HELD)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(contexts.keep_capturing)
            nursery.start_soon(self._follow, send, caught_up := trio.Event())
            with trio.move_on_after(_START_SECONDS):  # a long backlog goes on behind a daemon that answers
                await caught_up.wait()
            task_status.started()
            async for events, captures, written, state in held:
                await contexts.finish(list(captures.values()), written)
                for index, event in enumerate(events):
                    if isinstance(event, Chat) and not event.context:
                        events[index] = contexts.with_context(event, captures.get(event.uuid or ""), written)
                self._publish(events, state)

    async def login_of(self, name: str) -> Json | None:
        """What the player's login line says, once the log has been read up to now."""
        with trio.move_on_after(_CATCH_UP_SECONDS):
            for _ in range(2):  # the first end may have been seen before this call
                await self._at_end.wait()
            if not self.error and (account := self.roster.known.get(name)) and account.entity_id is not None:
                return {"id": account.entity_id, "local": account.is_local}
        return None

    async def _catch_up(self) -> None:
        """Up to where the log ended as we started."""
        while found := await self._next():
            events = self._replay(*found)
            if self._is_new:
                self._learn_zone(*found)
            else:
                self._publish(events, self._state())
        self._publish([], self._state())
        self._is_new, self._seen, self._tail.stop_at = False, None, None

    async def _follow(self, held: trio.MemorySendChannel[_Held], caught_up: trio.Event) -> None:
        since_end = Stopwatch(self._host.now)  # whatever is read next was written within this time
        await self._catch_up()
        caught_up.set()
        was_cut_off = False
        while True:
            was_cut_off |= self._read_error is not None
            looked = Stopwatch(self._host.now)
            if found := await self._next():
                batch, lines = found
                self._learn_zone(batch, lines)
                written = self._age_of(batch, since_end)
                captures: dict[str, Capture] = {}
                stale_before = self._host.now() - _STALE_SECONDS
                was_away = was_cut_off or since_end.seconds > _STALE_SECONDS
                if was_away and lines and self._written_at(lines[0], batch) < stale_before:
                    events = self._replay(batch, lines)
                else:
                    events, captures = await self._live(batch, lines, written)
                await held.send(_Held(events, captures, written, self._state()))
            if found[0].is_last if found else not self._read_error:
                since_end, was_cut_off = looked, False
            if not found or found[0].is_last:
                self._at_end.fire()
            if not found:
                await trio.sleep(POLL_SECONDS)

    def _age_of(self, batch: Batch, since_end: Stopwatch) -> Stopwatch:
        """The longest that the lines can have waited. Only for a lone line does the file's time tell."""
        age = self._host.now() - batch.end.modified / 1e9
        is_told = batch.is_last and len(batch.lines) == 1 and 0 <= age < since_end.seconds
        return Stopwatch(self._host.now, age) if is_told else since_end

    async def _next(self) -> tuple[Batch, list[Line]] | None:
        try:
            if self._seen == (seen := self._tail.stamp()):
                return None
            found = await trio.to_thread.run_sync(self._read, abandon_on_cancel=True)
        except OSError as error:
            why = f"Cannot read {self._tail.path}: {error.strerror}. Without it there are no events."
            if why != self._read_error and not (self.is_found and isinstance(error, FileNotFoundError)):
                log.warning("%s", why)
            self._read_error, self._seen = why, None
            return None
        self._read_error = None
        if not self.is_found:
            self.is_found = True
            self._on_found()
        if found:
            self._place = found[0].end
            if found[0].lines and not self._has_headers:
                self._has_headers = bool(found[1])
        else:
            self._seen = seen
        return found

    def _read(self) -> tuple[Batch, list[Line]] | None:
        batch = self._tail.read(self._place)
        return (batch, [line for text in batch.lines if (line := self.reader.read(text))]) if batch else None

    def _state(self) -> _State:
        players = tuple(self.roster.known.values())
        return _State(_FORMAT, self._source, self._place, self._zone, self.log_events.version, players)

    def _publish(self, events: _Events, state: _State) -> None:
        self._host.publish(to_json(events), {"rcon": to_json(state)})
        self._published = state.place

    def _gaps(self, batch: Batch) -> _Events:
        if not batch.gap:
            return []
        log.warning("%s", message := f"Events may be missing. {batch.gap}")
        return [Gap("error", message, None)]

    async def _live(
        self, batch: Batch, lines: list[Line], written: Stopwatch
    ) -> tuple[_Events, dict[str, Capture]]:
        now, age = self._host.now(), written.seconds
        events, speakers, has_counted = self._gaps(batch), {}, False
        for line in lines:
            if not has_counted and self._needs_count(line):
                await self._contexts.count_players(written)
                has_counted = True
            for event in self.log_events.events(line):
                at = now if age < 1 else min(max(self._written_at(line, batch), now - age), now)
                events.append(replace(event, millis=int(at * 1000)))
                if isinstance(event, Chat) and event.uuid and event.sender:
                    speakers[event.uuid] = self.roster.known[event.sender]
            has_counted &= line.kind != "login"
        return events, {uuid: self._contexts.begin(speaker, written) for uuid, speaker in speakers.items()}

    def _needs_count(self, line: Line) -> bool:
        """Whether the line may name a player who has come, or changed teams, since we last asked."""
        if line.kind in ("chat", "private"):
            speaker = self.roster.speaker(line.speech.display if line.speech else line.fields["player"])
            counted = (each.name for each in self._contexts.online.recent)
            return not (speaker and speaker.uuid and speaker.name in counted)
        happened = next(read_player_events(line.fields["text"]), None) if line.kind == "told" else None
        return happened is not None and happened.kind != "join" and not self.roster.shown_as(happened.display)

    def _replay(self, batch: Batch, lines: list[Line]) -> _Events:
        events = self._gaps(batch)
        for line in lines:
            for event in self.log_events.events(line):
                if isinstance(event, Chat):  # the player has moved since
                    event = replace(event, context={"available": False, "reason": "replayed"})
                events.append(replace(event, replay=True, millis=int(self._written_at(line, batch) * 1000)))
        return events

    def _written_at(self, line: Line, batch: Batch) -> float:
        """A line has only a time of day, but a file holds one day: that of its name, or of its last write."""
        modified = batch.end.modified / 1e9
        midnight = modified - (modified + self._zone) % _DAY
        with contextlib.suppress(ValueError):
            midnight = calendar.timegm(time.strptime(batch.day or "", "%Y-%m-%d")) - self._zone
        moment = modified if line.clock is None else midnight + line.clock
        return moment - _DAY if moment > modified + _QUARTER_HOUR else moment

    def _learn_zone(self, batch: Batch, lines: list[Line]) -> None:
        """A server in a container often keeps another time zone than this machine."""
        if lines and lines[-1].clock is not None and not batch.day:
            shift = (lines[-1].clock - batch.end.modified / 1e9 - self._zone + _DAY / 2) % _DAY - _DAY / 2
            zones = round(shift / _QUARTER_HOUR) * _QUARTER_HOUR
            if abs(shift - zones) < 30:
                self._zone += zones
