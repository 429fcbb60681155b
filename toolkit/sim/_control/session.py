"""One control connection's framing and its bounded output."""

import json
import secrets

import trio

from .._frames import Frame, encode, millis
from .._server import Mailbox
from .ops import ControlError
from .state import Token

_BACKLOG_BYTES = 4 << 20


class Session:
    def __init__(self, stream: trio.abc.Stream, scope: trio.CancelScope, max_frame: int, idle: float) -> None:
        self.id = f"sess_{secrets.token_hex(8)}"
        self.token: Token | None = None
        self.pending = 0
        self.close = scope.cancel
        self._stream, self._max_frame, self._idle = stream, max_frame, idle
        self._input = bytearray()
        self._output: Mailbox[bytes] = Mailbox()
        self._backlog = 0

    async def receive(self) -> Frame:
        length = int.from_bytes(await self._exactly(4), "big")
        if not 1 <= length <= self._max_frame:
            code = "frame_too_large" if length else "bad_frame"
            raise ControlError(code, f"a frame must hold 1..{self._max_frame} bytes")
        try:
            message = json.loads((await self._exactly(length)).decode())
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict):
            raise ControlError("bad_frame", "a frame must hold one JSON object")
        return message

    async def _exactly(self, count: int) -> bytearray:
        while len(self._input) < count:
            chunk: bytes | bytearray = b""
            with trio.move_on_after(self._idle):
                chunk = await self._stream.receive_some()
            if not chunk:
                raise trio.BrokenResourceError("closed, or idle for too long")
            self._input += chunk
        taken = self._input[:count]
        del self._input[:count]
        return taken

    def send(self, message: Frame) -> None:
        """Queue a frame. A reader that falls behind is cut off, and so is one sent a single huge frame."""
        body = encode(message).encode(errors="replace")
        if len(body) > self._max_frame and message.get("ok"):
            self.reply(message["id"], ControlError("response_too_large", "the reply exceeds a frame").outcome)
        elif self._backlog + len(body) > _BACKLOG_BYTES:
            self.close()
        else:
            self._backlog += len(body) + 4
            self._output.post(len(body).to_bytes(4, "big") + body)

    def reply(self, request_id: str, outcome: Frame) -> None:
        stamp = {"serverTimeMillis": millis()} if "result" in outcome else {}
        self.send({"type": "reply", "ok": "result" in outcome, "id": request_id, **outcome, **stamp})

    def finish(self, last: Frame) -> None:
        """Send one more frame, then hang up."""
        self.token = None
        self.send(last)
        self._output.post(b"")

    async def write(self) -> None:
        while data := await self._output.take():
            await self._stream.send_all(data)
            self._backlog -= len(data)
        self.close()
