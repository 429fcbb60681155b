"""The game's numbered events. Each is journalled once, in order, together with the place to resume from."""

from collections import defaultdict, deque
from collections.abc import Callable

from toolkit._minecraft.classifier import spoken_text
from toolkit.helpers import Json
from toolkit.links import LinkHost, may_be_echo

from .replay import Replay

_KEY = "control.place.v1"
_MAX_HELD = 20_000
_ECHO_MILLIS = 1000  # on the game's clock, between a write's result and the events that it raised


class Stream:
    def __init__(self, host: LinkHost, is_our_write: Callable[[object], bool]) -> None:
        self._host = host
        self._is_our_write = is_our_write
        self.place: Json = host.store.get(_KEY, {})  # after the last event received
        # An event that may be our own echo waits until that is known, and later ones wait behind it.
        self._held: deque[tuple[Json | None, int, Json]] = deque()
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
        run = {name: welcome.get(name) for name in ("instanceId", "runId")}
        self._is_first = not known or known["instanceId"] != run["instanceId"]
        self._welcomed_at = welcome.get("serverTimeMillis")
        if self._is_first:
            self._hold(None, run | {"lastSeq": last})
        elif known["runId"] != run["runId"]:
            message = "The game restarted. Any events from the end of its last run are lost."
            self._hold(_gap(message, None), run | {"lastSeq": 0})
        self.replay.welcomed(run["runId"], last)
        if self.place["lastSeq"] >= last or "read" not in (welcome.get("permissions") or ()):
            self.replay.made_progress()

    def take(self, frame: Json) -> None:
        seq, event, last = frame.get("seq"), frame.get("event"), self.place["lastSeq"]
        if not (isinstance(seq, int) and isinstance(event, dict) and seq > last):
            return
        place = self.place | {"lastSeq": seq}
        self.replay.made_progress()
        if frame.get("replay") and self._is_first:
            self._hold(None, place)
            return
        if missed := seq - last - 1:
            message = f"{missed:,} events are lost: the game could not send them again."
            self._hold(_gap(message, missed), place | {"lastSeq": seq - 1})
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

    def _hold(self, event: Json | None, place: Json) -> None:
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


def _gap(message: str, dropped: int | None) -> Json:
    return {"type": "event_gap", "category": "error", "message": message, "dropped": dropped}
