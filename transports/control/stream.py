"""The game's numbered events. Each is journalled once, in order, together with the place to resume from."""

from collections import defaultdict, deque
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from toolkit._base.values import Json, Record, to_json
from toolkit._minecraft.classifier import spoken_text
from toolkit.links import LinkHost, may_be_echo

from .._shared.links import Gap

PATIENCE = 3  # connections in a row that brought nothing
_BUFFER_EVENTS = 1024
_BEYOND_ANY = 2**31 - 1
_KEY = "control.place.v1"
_MAX_HELD = 20_000
_ECHO_MILLIS = 1000  # on the game's clock, between a write's result and the events that it raised


class Place(Record, frozen=True):
    instance_id: str | None
    run_id: str | None
    last_seq: int


class Replay:
    """How much replay to ask for.

    The mod hangs up once 4 MiB are queued for a reader, so a large replay can end every connection that asks
    for it. After a few such connections the link asks for less and less, and reports the rest as a gap.
    """

    def __init__(self) -> None:
        self._failed_connections = 0
        self.newest: Place | None = None  # of the last event at the latest welcome
        self.is_probing = False  # this connection only learns `newest`

    def ask(self, place: Place | None) -> Json:
        """For the hello. A `lastSeq` without its `runId` skips a new run's events."""
        excess, self._failed_connections = self._failed_connections - PATIENCE, self._failed_connections + 1
        newest, self.newest = self.newest, None
        self.is_probing = excess >= 0 and newest is None
        if self.is_probing:
            return {"lastSeq": _BEYOND_ANY}
        if excess < 0 or newest is None:
            return {"runId": place.run_id, "lastSeq": place.last_seq} if place else {}
        reached = place.last_seq if place and place.run_id == newest.run_id else 0
        oldest = newest.last_seq - (_BUFFER_EVENTS >> (excess + 1) // 2)
        return {"runId": newest.run_id, "lastSeq": max(reached, oldest)}

    def made_progress(self) -> None:
        self._failed_connections = 0


class Stream:
    def __init__(self, host: LinkHost, is_our_write: Callable[[object], bool]) -> None:
        self._host = host
        self._is_our_write = is_our_write
        # Just after the last event received.
        self.place: Place | None = msgspec.convert(host.store.get(_KEY), Place | None)
        # An event that may be our own echo waits until that is known, and later ones wait behind it.
        self._held: deque[tuple[Json | None, int, Place]] = deque()
        self._is_first = False
        self._welcomed_at: object = None
        self.recalled: dict[tuple[str, str], list[int]] = defaultdict(list)
        self.is_recalling = False
        self.replay = Replay()

    @property
    def is_caught_up(self) -> bool:
        return not self._held

    def begin(self, welcome: Json) -> None:
        last, known = (welcome.get("replay") or {}).get("to") or 0, self.place
        newest = self.replay.newest = Place(welcome.get("instanceId"), welcome.get("runId"), last)
        self._is_first = not known or known.instance_id != newest.instance_id
        self._welcomed_at = welcome.get("serverTimeMillis")
        if not known or self._is_first:
            self._hold(None, known := newest)
        elif known.run_id != newest.run_id:
            message = "The game restarted. Any events from the end of its last run are lost."
            self._hold(to_json(Gap("error", message, None)), known := replace(newest, last_seq=0))
        if known.last_seq >= last or "read" not in (welcome.get("permissions") or ()):
            self.replay.made_progress()

    def take(self, frame: Json) -> None:
        seq, event, known = frame.get("seq"), frame.get("event"), self.place
        if not (known and isinstance(seq, int) and isinstance(event, dict) and seq > known.last_seq):
            return
        place = replace(known, last_seq=seq)
        self.replay.made_progress()
        if frame.get("replay") and self._is_first:
            self._hold(None, place)
            return
        if missed := seq - known.last_seq - 1:
            message = f"{missed:,} events are lost: the game could not send them again."
            self._hold(to_json(Gap("error", message, missed)), replace(known, last_seq=seq - 1))
        if frame.get("replay"):
            event["replay"] = True
            if isinstance(self._welcomed_at, int) and isinstance(event.get("millis"), int):
                event["ageMillis"] = max(self._welcomed_at - event["millis"], 0)
        self._hold(event, place)

    def recall(self, result: Json) -> None:
        """Learn the echoes of a write from before this connection."""
        kind, detail = result.get("type"), str(result.get("detail"))
        echoes = [("game", str(text)) for text in result.get("output") or ()]
        if kind == "mark_ack":
            echoes.append(("mark", detail))
        elif kind == "snapshot_ack":
            echoes.append(("snapshot", f"{detail} orderHash={result.get('orderHash')}"))
        elif spoken_text(detail):
            echoes.append(("chat", ""))  # any words: the game expands selectors in them
        for echo in echoes:
            self.recalled[echo].append(result.get("millis") or 0)

    def flush(self) -> None:
        events, place = [], None
        while self._held:
            event, ticket, after = self._held[0]
            if event is not None:
                if (judged := self._judge(event, ticket)) is None:
                    break
                events.append(judged)
            place = after
            self._held.popleft()
        if place:
            self._host.publish(events, {_KEY: place}, judged=True)

    def _hold(self, event: Json | None, place: Place) -> None:
        self.place = place
        self._held.append((event, self._host.commands_sent, place))

    def _judge(self, event: Json, ticket: int) -> Json | None:
        if event.get("type") == "write" and self._is_our_write(event.get("requestId")):
            return event | {"echo": True}
        if not may_be_echo(event):
            return event
        cannot_wait = len(self._held) > _MAX_HELD
        if self.is_recalling and not cannot_wait:
            return None
        judged = self._host.judge_echo(event, 0 if cannot_wait else ticket)
        echo = (event["type"], "" if event["type"] == "chat" else str(event.get("text")))
        moments = self.recalled.get(echo, ())
        if judged and any(abs(moment - (event.get("millis") or 0)) <= _ECHO_MILLIS for moment in moments):
            return judged | {"echo": True}
        return judged
