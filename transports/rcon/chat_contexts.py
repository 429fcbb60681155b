"""The context of a chat, captured by us as its line arrives."""

import contextlib
import uuid
from collections import Counter
from collections.abc import Callable
from typing import Any

import trio
from attrs import define, field
from msgspec.structs import replace

from toolkit import ToolkitError
from toolkit._minecraft.text import target_by_name
from toolkit.helpers import Json, Signal
from toolkit.links import LinkHost

from .log_events import Account, Chat, OnlinePlayers
from .queries import Queries, to_record

PATIENCE = 1.4  # from a line being written; with its journalling, no chat is held back over 1.5 s
_LATE = 2.0  # a line this old was not held back by us: the daemon itself stood still
_PATHS = ("Pos", "Rotation", "Dimension")
_TICK = "tick"
_PLACE = ("dimension", "x", "y", "z", "yaw", "pitch")
_MAX_KEPT = 4096  # the core fetches each at once and keeps it


class Stopwatch:
    """The steady clock stops while a machine sleeps, and the wall clock can be set back, so it reads both."""

    def __init__(self, now: Callable[[], float], seconds: float = 0) -> None:
        self._now = now
        self._wall = now() - seconds
        self._steady = trio.current_time() - seconds

    @property
    def seconds(self) -> float:
        return max(self._now() - self._wall, trio.current_time() - self._steady)


@define(eq=False)
class Capture:
    """One look at a speaker, for all of their lines that arrived together."""

    speaker: Account
    written: Stopwatch
    answers: dict[str, Any] = field(factory=dict)  # by path; None where the game has no such value
    delay: float = 0  # from the line to the position
    is_ambiguous: bool = False  # their display name does not pick them out among all players
    done: trio.Event = field(factory=trio.Event)

    @property
    def missing(self) -> list[str]:
        return [path for path in (*_PATHS, _TICK) if path not in self.answers]


class ChatContexts:
    def __init__(self, host: LinkHost, queries: Queries, online: OnlinePlayers) -> None:
        self._host = host
        self._queries = queries
        self.online = online
        self._wanted: list[Capture] = []  # none stays for longer than PATIENCE
        self._more = Signal()
        self._bundles: dict[str, Json] = {}
        self._count = 0

    async def count_players(self, written: Stopwatch) -> None:
        if (seconds := self._time_left(written)) <= 0:
            return
        with contextlib.suppress(ToolkitError), trio.move_on_after(seconds):
            while not (self._host.connected or self._host.last_error):  # the first connection is on its way
                await self._host.changed()
            with self._queries.console.going_first():
                await self.online.count_now()

    def begin(self, speaker: Account, written: Stopwatch) -> Capture:
        capture = Capture(speaker, written)
        if self._time_left(written) > 0:
            self._wanted.append(capture)
            self._more.fire()
        else:
            capture.done.set()
        return capture

    async def keep_capturing(self) -> None:
        """Each question serves all who wait for its answer, so a crowd takes no longer than one speaker."""
        self._wanted.clear()
        while True:
            while not self._wanted:
                await self._more.wait()
            with self._queries.console.going_first():
                while self._wanted:
                    try:
                        await self._ask_next()
                    except ToolkitError:
                        self._end(self._wanted)

    async def finish(self, captures: list[Capture], written: Stopwatch) -> None:
        """Waits for them for as long as their chats can be held back."""
        with trio.move_on_after(max(0, self._time_left(written))):
            for capture in captures:
                await capture.done.wait()
        self._end(captures)

    def with_context(self, chat: Chat, found: Capture | None, written: Stopwatch) -> Chat:
        is_read = found is not None and found.missing in ([], [_TICK])
        if not chat.sender:
            reason = "sender_unresolved"
        elif written.seconds > _LATE:
            reason = "late"
        elif found and is_read and "x" in (place := to_record(found.answers)):
            return self._keep(chat, place, found)
        else:
            is_silent = not self._host.connected or (found is not None and not is_read)
            reason = "game_unavailable" if is_silent else "sender_unavailable"
        return replace(chat, context={"available": False, "reason": reason})

    def find(self, context_id: str) -> Json:
        if not (bundle := self._bundles.get(context_id)):
            return {"context_id": context_id, "status": "not_found"}
        age = max(0, int(self._host.now() * 1000) - bundle["capturedAt"])
        return {"context_id": context_id, "status": "ok", "ageMillis": age, "context": bundle}

    def _time_left(self, written: Stopwatch) -> float:
        return PATIENCE - max(written.seconds, self._queries.console.silent_seconds)

    def _end(self, captures: list[Capture]) -> None:
        for capture in captures:
            capture.done.set()
        self._wanted = [capture for capture in self._wanted if not capture.done.is_set()]

    async def _ask_next(self) -> None:
        first = self._wanted[0]
        path = first.missing[0]
        asking = [capture for capture in self._wanted if path in capture.missing]
        crowd = [capture for capture in asking if not capture.is_ambiguous]
        answers: dict[Capture, Any] = {}
        if path == _TICK:
            answers = dict.fromkeys(asking, await self._queries.game_time())
        elif first in crowd and any(each.speaker.uuid != first.speaker.uuid for each in crowd):
            replies = await self._queries.value_of_all(path)
            shown, values = Counter(name for name, _ in replies), dict(replies)
            for capture in crowd:
                capture.is_ambiguous = shown[display := capture.speaker.display or capture.speaker.name] != 1
                answers |= {} if capture.is_ambiguous else {capture: values[display]}
        else:
            theirs = [capture for capture in asking if capture.speaker.uuid == first.speaker.uuid]
            answers = dict.fromkeys(
                theirs, await self._queries.value(target_by_name(first.speaker.name), path)
            )
        for capture, answer in answers.items():
            capture.answers[path] = answer
            if path == "Pos":
                capture.delay = capture.written.seconds
        self._end([capture for capture in answers if not capture.missing])

    def _keep(self, chat: Chat, place: Json, capture: Capture) -> Chat:
        tick = {} if capture.answers.get(_TICK) is None else {_TICK: capture.answers[_TICK]}
        seen = {"uuid": chat.uuid, "name": chat.sender, **place, **tick}
        self._count += 1
        context_id = f"ctx-{uuid.uuid4()}"
        missing = [name for name in ("tick", *_PLACE, "view") if name not in seen]
        timing = {"timing": "log", "delayMillis": int(capture.delay * 1000)}
        summary = {"schema": "player-context/1", **timing, **seen, "unavailable": missing}
        at = int((self._host.now() - capture.written.seconds + capture.delay) * 1000)
        self._bundles[context_id] = summary | {"context_id": context_id, "seq": self._count, "capturedAt": at}
        if len(self._bundles) > _MAX_KEPT:
            del self._bundles[next(iter(self._bundles))]
        return replace(chat, context_id=context_id, context=summary)
