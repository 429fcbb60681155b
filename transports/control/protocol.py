"""Frames, the mod's errors as ours, and the requests of one connection. No I/O."""

import itertools
from collections import Counter, deque
from collections.abc import Callable, Iterator

import msgspec
from msgspec.json import encode

from toolkit import ToolkitError
from toolkit.helpers import Json, Signal
from toolkit.links import LinkError, Request

from .._shared.mod_frames import decode_frame, in_our_shape

MAX_FRAME_BYTES = 64 << 20
WRITES = frozenset({"command", "mark", "snapshot"})

_CODES = {
    "bad_request": "bad_request",
    "forbidden": "forbidden",
    "capability_not_supported": "unsupported",
    "response_too_large": "too_large",
    "timeout": "timeout",
    "unauthorized": "not_connected",  # our token, not the caller's
}
# The longest that the mod allows. Callers have deadlines of their own, and a command that the mod timed
# out would be skipped while the next one ran.
_TIMEOUT_MILLIS = 300_000
_ENVELOPE_BYTES = 160
_LANES = {"ping": "network", "request_status": "network", "wait": "wait"}


def pack(frame: Json) -> bytes:
    body = encode(frame)
    return len(body).to_bytes(4, "big") + body


class Unpacker:
    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes | bytearray) -> Iterator[Json]:
        buffer = self._buffer
        buffer += data
        while len(buffer) >= 4:
            end = 4 + int.from_bytes(buffer[:4], "big")
            if end > 4 + MAX_FRAME_BYTES:
                raise LinkError(f"The server announced a frame of over {MAX_FRAME_BYTES >> 20} MiB.")
            if len(buffer) < end:
                return
            body = bytes(buffer[4:end])
            del buffer[:end]
            yield decode_frame(body, "The server does not speak the mod's control protocol.")


def is_undecided(outcome: Json) -> bool:
    """The write had started when the mod stopped waiting for it. Its ledger will have the result."""
    return bool((outcome.get("error") or {}).get("resultUnknown"))


def conclude(request: Request, outcome: Json) -> None:
    """`outcome` is a reply or a ledger entry: it has `result` or `error`."""
    result, error = outcome.get("result"), outcome.get("error") or {}
    if isinstance(result, dict) and result.get("type") != "error":
        request.resolve(in_our_shape(result))
    elif is_undecided(outcome):
        request.lose(f"The mod says: {error.get('message')}.")
    else:  # mod 0.8.0 passes some failures off as results
        code = _CODES.get(str(error.get("code")), "busy" if error.get("retryable") else "game_error")
        message = (result if isinstance(result, dict) else error).get("message")
        request.fail(ToolkitError(code, f"The game refused: {message}"))


class Exchange:
    """Keeps requests within the server's limit on how many may be pending.

    Each lane is first in, first out. Waits leave room for other requests, and both leave room to ping.
    """

    def __init__(self, limits: Json, name_write: Callable[[Request], str]) -> None:
        self.max_pending: int = limits.get("maxPendingRequests") or 32
        self.idle_seconds: float = limits.get("idleSeconds") or 300
        self._max_frame_bytes: int = limits.get("maxFrameBytes") or 8 << 20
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
        if len(encoded) + _ENVELOPE_BYTES > self._max_frame_bytes:
            limit = f"the server takes frames of at most {self._max_frame_bytes:,}"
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
        limit, taken = self.max_pending, self._taken
        if lane == "wait" and taken["wait"] >= max((limit - 1) // 2, 1):
            return False
        if lane != "network" and taken["game"] + taken["wait"] >= max(limit - 1, 1):
            return False
        return len(self.in_flight) < limit
