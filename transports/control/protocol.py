"""Frames, and the mod's errors as ours. No I/O."""

import contextlib
from collections.abc import Iterator

from attrs import frozen
from msgspec.json import encode

from toolkit import ToolkitError
from toolkit.helpers import Json
from toolkit.links import LinkError, Request

from .._shared.frames import decode_from_game
from .._shared.mod_versions import in_our_shape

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


@frozen
class Limits:
    frame_bytes: int
    pending: int
    idle_seconds: float

    @classmethod
    def of(cls, welcome: Json) -> "Limits":
        given = welcome.get("limits") or {}
        return cls(
            given.get("maxFrameBytes") or 8 << 20,
            given.get("maxPendingRequests") or 32,
            given.get("idleSeconds") or 300,
        )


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
            yield _frame(body)


def _frame(body: bytes) -> Json:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(frame := decode_from_game(body), dict):
            return frame
    raise LinkError("The server does not speak the mod's control protocol.")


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
