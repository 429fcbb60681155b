"""The requests of one connection, kept within the server's limit on how many may be pending. No I/O."""

import itertools
from collections import Counter, deque
from collections.abc import Callable

import msgspec
from msgspec.json import encode

from toolkit import ToolkitError
from toolkit.helpers import Json, Signal
from toolkit.links import Request

from .protocol import WRITES, Limits, pack

# The longest that the mod allows. Callers have deadlines of their own, and a command that the mod timed
# out would be skipped while the next one ran.
_TIMEOUT_MILLIS = 300_000
_ENVELOPE_BYTES = 160
_LANES = {"ping": "network", "request_status": "network", "wait": "wait"}


class Exchange:
    """Each lane is first in, first out. Waits leave room for other requests, and both leave room to ping."""

    def __init__(self, limits: Limits, name_write: Callable[[Request], str]) -> None:
        self.limits = limits
        self.in_flight: dict[str, tuple[Request, str]] = {}
        self.moved = Signal()
        self._name_write = name_write
        self._numbers = itertools.count(1)
        self._queues: dict[str, deque[tuple[Request, str, bytes]]] = {
            lane: deque() for lane in ("network", "wait", "game")
        }
        self._taken: Counter[str] = Counter()

    def add(self, request: Request, op: str, params: Json) -> Request:
        encoded = encode(params)
        if len(encoded) + _ENVELOPE_BYTES > self.limits.frame_bytes:
            limit = f"the server takes frames of at most {self.limits.frame_bytes:,}"
            raise ToolkitError("too_large", f"This {op} has {len(encoded):,} bytes; {limit}.")
        self._queues[_LANES.get(op, "game")].append((request, op, encoded))
        self.moved.fire()
        return request

    def claim_frames(self) -> bytes:
        """As many requests as may leave now. The caller must send them at once."""
        frames = []
        for lane, queue in self._queues.items():
            while queue and self._has_room(lane):
                request, op, params = queue.popleft()
                if request.claim():
                    name = self._name_write(request) if op in WRITES else str(next(self._numbers))
                    self.in_flight[name] = request, lane
                    self._taken[lane] += 1
                    about = {"type": "request", "id": name, "op": op, "timeoutMillis": _TIMEOUT_MILLIS}
                    frames.append(pack(about | {"params": msgspec.Raw(params)}))
        return b"".join(frames)

    def release(self, name: str) -> Request | None:
        """The request of that id, which the server no longer counts as pending."""
        if name not in self.in_flight:
            return None
        request, lane = self.in_flight.pop(name)
        self._taken[lane] -= 1
        self.moved.fire()
        return request

    def _has_room(self, lane: str) -> bool:
        limit, taken = self.limits.pending, self._taken
        if lane == "wait" and taken["wait"] >= max((limit - 1) // 2, 1):
            return False
        if lane != "network" and taken["game"] + taken["wait"] >= max(limit - 1, 1):
            return False
        return len(self.in_flight) < limit
