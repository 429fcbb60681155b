"""One connection to the mod. It is read at all times: the game freezes on a client that stops reading."""

import contextlib
import socket
import struct
import sys
from collections.abc import AsyncIterator, Callable

import trio

from toolkit import ToolkitError
from toolkit.helpers import Json, LineFramer, Wire, open_wire
from toolkit.links import LinkError, Request

from .._shared.links import connect
from .._shared.mod_frames import decode_frame, offered
from .protocol import Matcher, is_greeting, is_reply, line_for, with_plain_sender

MAX_LINE_BYTES = 64 << 20
GREETING_SECONDS = 5.0

_RESET_ON_CLOSE = struct.pack("hh" if sys.platform == "win32" else "ii", 1, 0)
QUICKACK = getattr(socket, "TCP_QUICKACK", None) if sys.platform == "linux" else None


class _ClosedError(LinkError):
    pass


class Lane:
    """Every connection gets every event; only the lane with `on_events` keeps them."""

    def __init__(self, wire: Wire, on_events: Callable[[list[Json]], None] | None) -> None:
        self._wire = wire
        self._on_events = on_events
        self._framer = LineFramer(MAX_LINE_BYTES)
        self._matcher = Matcher()
        self.greeting: Json | None = None
        self.capabilities: frozenset[str] = frozenset()

    def send(self, request: Request) -> None:
        line = line_for(request, self.capabilities)
        if request.claim():
            self._matcher.in_flight.append(request)
            self._wire.send(line, alone=len(self._matcher.in_flight) == 1)

    def send_fenced(self, request: Request) -> None:
        """A client gives no reply to work that throws. The barrier's reply, coming first, shows that."""
        self.send(request)
        if not request.done:
            self.send(Request("barrier", {}))

    async def read_forever(self) -> None:
        while True:
            await self.read()

    async def read(self) -> None:
        if not (data := await self._wire.receive()):
            raise _ClosedError("The game closed the connection.")
        events: list[Json] = []
        try:
            for line in self._framer.feed(data):
                self._take(line, events)
        finally:
            if events and self._on_events:
                self._on_events(events)
        if self._matcher.in_flight:
            self._acknowledge()

    def _acknowledge(self) -> None:
        """The mod holds its next reply back until then, and the system would wait for up to 200 ms."""
        if QUICKACK:
            self._wire.socket.setsockopt(socket.IPPROTO_TCP, QUICKACK, 1)
        else:  # any data carries an acknowledgement, and the mod skips an empty line
            self._wire.send(b"\n")

    def _take(self, line: bytes | None, events: list[Json]) -> None:
        in_flight = self._matcher.in_flight
        if line is None:
            if len(in_flight) == 1 and not in_flight[0].changes:
                in_flight[0].fail(
                    ToolkitError("too_large", f"The game's reply is over {MAX_LINE_BYTES >> 20} MiB.")
                )
            raise LinkError(f"The mod sent a line of over {MAX_LINE_BYTES >> 20} MiB.")
        if not line or (not self._on_events and line.endswith(b'"event":true}')):
            return
        frame = decode_frame(line, "What answers on the mod's port does not speak its protocol.")
        if is_reply(frame):
            self._matcher.take(frame)
        elif is_greeting(frame):
            self.greeting, self.capabilities = frame, offered(frame.get("capabilities") or ())
        else:
            events.append(with_plain_sender(frame))


@contextlib.asynccontextmanager
async def open_lane(
    host: str, port: int, on_events: Callable[[list[Json]], None] | None = None
) -> AsyncIterator[Lane]:
    where = f"{host}:{port}"
    stream = await connect(
        host, port, GREETING_SECONDS, f"The mod does not answer at {where}. Is the game running?"
    )
    # The mod runs an unterminated last line. A reset keeps it from running half a command if we die.
    stream.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
    async with open_wire(stream) as wire:
        lane = Lane(wire, on_events)
        with trio.move_on_after(GREETING_SECONDS), contextlib.suppress(_ClosedError):
            while not lane.greeting:
                await lane.read()
        if not lane.greeting:
            raise LinkError(
                f"What listens at {where} sent no greeting. It may be the game's own port (server-port) or "
                "its RCON port: the mod has another, in its port.txt. That file may also be stale."
            )
        yield lane
