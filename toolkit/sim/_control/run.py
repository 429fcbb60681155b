"""What a restart of the game forgets: the event buffer and the write ledger."""

from __future__ import annotations

import itertools
import secrets
from collections import deque

import attrs
import trio

from .._frames import Frame, millis

_LEDGER_SECONDS = 30 * 60


@attrs.define(eq=False)
class Call:
    """One request for the game thread. A write's stays in the ledger."""

    token_id: str
    id: str
    op: str
    params: str  # canonical JSON, in which 1 and 1.0 differ
    began: float = attrs.Factory(trio.current_time)
    began_millis: int = attrs.Factory(millis)
    updated_millis: int = attrs.Factory(millis)
    started: bool = False
    cancelled: bool = False
    outcome: Frame | None = None  # holds `result` or `error`
    done: trio.Event = attrs.Factory(trio.Event)


class Run:
    def __init__(self, event_buffer: int, ledger_size: int) -> None:
        self.id, self.started_millis = f"run_{secrets.token_hex(8)}", millis()
        self.write_numbers = itertools.count(1)
        self._events: deque[Frame] = deque(maxlen=event_buffer)
        self._seq = 0
        self._ledger: dict[tuple[str, str], Call] = {}  # oldest first
        self._ledger_size = ledger_size

    def wrap(self, event: Frame) -> Frame:
        self._seq += 1
        about = {"seq": self._seq, "runId": self.id, "streamId": self.id, "serverTimeMillis": millis()}
        self._events.append({"type": "event", **about, "event": event})
        return self._events[-1]

    def replay(self, last_seq: int, run_id: object) -> tuple[Frame, list[Frame]]:
        cross_run = bool(run_id) and run_id != self.id
        since = 0 if cross_run else last_seq
        events = [event | {"replay": True} for event in self._events if event["seq"] > since]
        first = events[0]["seq"] if events else self._seq + 1
        return {
            "requestedSince": last_seq,
            "from": first,
            "to": self._seq,
            "lost": cross_run or first > since + 1,
            "bufferedEvents": len(events),
            "persistedAcrossRuns": False,
            "crossRun": cross_run,
        }, events

    def remember(self, call: Call) -> None:
        self._ledger[call.token_id, call.id] = call
        if len(self._ledger) > self._ledger_size:
            del self._ledger[next(iter(self._ledger))]

    def forget(self, call: Call) -> None:
        if self._ledger.get((call.token_id, call.id)) is call:
            del self._ledger[call.token_id, call.id]

    def recall(self, token_id: str, request_id: str) -> Call | None:
        call = self._ledger.get((token_id, request_id))
        if call and trio.current_time() - call.began > _LEDGER_SECONDS:
            self.forget(call)
            return None
        return call

    def status(self, token_id: str, request_id: str) -> Frame:
        if not (call := self.recall(token_id, request_id)):
            return {
                "requestId": request_id,
                "state": "unknown",
                "note": "this run has no record of the request",
            }
        outcome = call.outcome or {}
        state = "completed" if "result" in outcome else "failed" if outcome else "pending"
        times = {"beganAtMillis": call.began_millis, "updatedAtMillis": call.updated_millis}
        return {"requestId": request_id, "state": state, "operation": call.op, **times, **outcome}
