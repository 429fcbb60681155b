"""The mod's bounded cache of what each player saw when they spoke."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from ._frames import Frame, frame


class ContextCache:
    def __init__(self, capacity: int, ttl_seconds: float, clock: Callable[[], float]) -> None:
        self._capacity, self._ttl, self._clock = capacity, ttl_seconds, clock
        self._entries: dict[str, tuple[float, Frame]] = {}  # oldest first
        self._counts: Counter[str] = Counter()

    def put(self, bundle: Frame) -> None:
        now, entries = self._clock(), self._entries
        entries[bundle["context_id"]] = (now, bundle)
        while entries:
            oldest = next(iter(entries))
            stale = now - entries[oldest][0] > self._ttl
            if not stale and len(entries) <= self._capacity:
                break
            del entries[oldest]
            self._counts["expired" if stale else "evicted"] += 1

    def get(self, context_id: str) -> Frame:
        found: Frame = {"status": "not_found"}
        outcome = "misses"
        if context_id in self._entries:
            stored, bundle = self._entries[context_id]
            age = self._clock() - stored
            if age > self._ttl:
                del self._entries[context_id]
                found = {
                    "status": "expired",
                    "capturedAt": bundle["capturedAt"],
                    "ageMillis": int(age * 1000),
                }
                outcome = "expired"
            else:
                found, outcome = {"status": "ok", "ageMillis": int(age * 1000), "context": bundle}, "hits"
        self._counts[outcome] += 1
        return frame("context", context_id=context_id, **found, cache=self._size())

    def statistics(self) -> Frame:
        counts = {name: self._counts[name] for name in ("hits", "misses", "expired", "evicted")}
        return frame("context_stats", status="ok", cache=self._size() | counts)

    def _size(self) -> Frame:
        return {"capacity": self._capacity, "ttlMillis": int(self._ttl * 1000), "size": len(self._entries)}
