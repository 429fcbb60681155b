"""The context of a chat, captured by us as its line arrives."""

import contextlib
import uuid
from collections import Counter
from typing import Any

import trio
from attrs import define, field

from toolkit import ToolkitError
from toolkit.helpers import Json, Signal
from toolkit.links import LinkHost

from .queries import Queries, named, to_record
from .roster import Account, OnlinePlayers
from .stopwatch import Stopwatch

PATIENCE = 1.4  # from a line being written; with its journalling, no chat is held back over 1.5 s
_LATE = 2.0  # a line this old was not held back by us: the daemon itself stood still
_PATHS = ("Pos", "Rotation", "Dimension")
_TICK = "tick"
_PLACE = ("dimension", "x", "y", "z", "yaw", "pitch")
_MAX_KEPT = 4096  # the core fetches each at once and keeps it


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
        self._online = online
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
                await self._online.count_now()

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

    async def add_contexts(self, chats: list[Json], captures: dict[str, Capture], written: Stopwatch) -> None:
        """Waits for the captures, by UUID, for as long as the chats can be held back."""
        with trio.move_on_after(max(0, self._time_left(written))):
            for capture in captures.values():
                await capture.done.wait()
        self._end(list(captures.values()))
        is_late = written.seconds > _LATE
        for chat in chats:
            found = captures.get(chat.get("uuid") or "")
            is_read = found is not None and found.missing in ([], [_TICK])
            if found and is_read and not is_late and "x" in (place := to_record(found.answers)):
                tick = {} if found.answers.get(_TICK) is None else {_TICK: found.answers[_TICK]}
                chat |= self._keep({"uuid": chat["uuid"], "name": chat["sender"], **place, **tick}, found)
            else:
                is_silent = not self._host.connected or (found is not None and not is_read)
                chat["context"] = {"available": False, "reason": _why_not(chat, is_late, is_silent)}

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
            answers = dict.fromkeys(theirs, await self._queries.value(named(first.speaker.name), path))
        for capture, answer in answers.items():
            capture.answers[path] = answer
            if path == "Pos":
                capture.delay = capture.written.seconds
        self._end([capture for capture in answers if not capture.missing])

    def _keep(self, seen: Json, capture: Capture) -> Json:
        self._count += 1
        context_id = f"ctx-{uuid.uuid4()}"
        missing = [name for name in ("tick", *_PLACE, "view") if name not in seen]
        timing = {"timing": "log", "delayMillis": int(capture.delay * 1000)}
        summary = {"schema": "player-context/1", **timing, **seen, "unavailable": missing}
        stamp = {
            "context_id": context_id,
            "seq": self._count,
            "capturedAt": int((self._host.now() - capture.written.seconds + capture.delay) * 1000),
        }
        self._bundles[context_id] = summary | stamp
        if len(self._bundles) > _MAX_KEPT:
            del self._bundles[next(iter(self._bundles))]
        return {"context_id": context_id, "context": summary}


def _why_not(chat: Json, is_late: bool, is_silent: bool) -> str:
    if not chat["sender"]:
        return "sender_unresolved"
    return "late" if is_late else "game_unavailable" if is_silent else "sender_unavailable"
