"""The `mod` link. The mod's replies overtake one another, so each kind of request has its own connection.

Each is read at all times: the game freezes on a client that stops reading.
"""

import contextlib
import socket
import struct
import sys
from collections.abc import AsyncIterator, Callable

import trio

from toolkit import ToolkitError
from toolkit._base.errors import first_cause
from toolkit.helpers import Json, LineFramer, Wire, open_wire
from toolkit.links import Link, LinkError, LinkHost, Op, Request

from .._shared.links import Waits, connect, own_frame
from .._shared.mod_frames import decode_frame, offered
from .discovery import Discovery, discover
from .protocol import Matcher, is_greeting, is_reply, line_for, with_plain_sender

MAX_LINE_BYTES = 64 << 20
GREETING_SECONDS = 5.0

_RESET_ON_CLOSE = struct.pack("hh" if sys.platform == "win32" else "ii", 1, 0)
QUICKACK = getattr(socket, "TCP_QUICKACK", None) if sys.platform == "linux" else None
TICK_SECONDS = 0.05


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


class ModLink(Link):
    name = "mod"
    window = 256

    _game: Lane  # requests for the game thread, pipelined
    _now: Lane  # marks, which the mod answers at once; and events
    _nursery: trio.Nursery

    def __init__(self, host: LinkHost) -> None:
        super().__init__(host)
        self._found = self.discover()
        self._waits = Waits()
        self._is_client = self.host.config.vantage == "client"

    def discover(self) -> Discovery:
        return discover(self.host.config)

    def details(self) -> Json:
        address = {
            "host": self.host.config.mod.host,
            "port": self._found.port,
            "portSource": self._found.source,
        }
        return {"mod": address, "discovery": self._found.describe()}

    async def converse(self) -> None:
        self._found = self.discover()
        host, port = self.host.config.mod.host, self._found.port
        if port is None:
            raise LinkError(str(self._found.error))
        early: list[Json] = []  # until we know that this is the right game

        def on_events(events: list[Json]) -> None:
            self.host.publish(events) if self.host.connected else early.extend(events)

        async with open_lane(host, port, on_events) as self._now, trio.open_nursery() as self._nursery:
            greeting = self._now.greeting or {}
            self._check_vantage(greeting.get("instance") or "client", port)
            self.simulated = bool(greeting.get("simulator"))
            self._nursery.start_soon(self._now.read_forever)
            async with open_lane(host, port) as self._game:
                self.host.came_up(greeting, self._now.capabilities)
                self.host.publish(early)
                await self._game.read_forever()

    def send(self, request: Request) -> None:
        if request.op == Op.MARK:
            self._now.send(request)
        elif request.op == Op.WAIT:
            self._waits.start(self._nursery, self._count_ticks if self._is_client else self._wait, request)
        elif self._is_client:
            self._game.send_fenced(request)
        else:
            self._game.send(request)

    async def _wait(self, request: Request) -> None:
        """A wait's reply does not say which wait it ends, so each has a connection to itself."""
        try:
            async with open_lane(self.host.config.mod.host, self._found.port or 0) as lane:
                lane.send(request)
                while not (request.done or request.abandoned):
                    with trio.move_on_after(1):
                        await lane.read()
        except* (LinkError, OSError) as group:
            request.lose(str(first_cause(group)))

    async def _count_ticks(self, request: Request) -> None:
        """The client answers WAIT in the same tick, so its clock is watched instead."""
        state = await self.host.submit(Request(Op.STATE, {})).result()
        end = state["tick"] + request.params["ticks"]
        while state["tick"] < end and not request.abandoned:
            await trio.sleep(min((end - state["tick"]) * TICK_SECONDS, 1))
            state = await self.host.submit(Request(Op.STATE, {})).result()
        request.resolve(own_frame(self.host, "wait_ack", millis=state.get("millis"), detail="ticks=0"))

    def _check_vantage(self, found: str, port: int) -> None:
        if found != (wanted := self.host.config.vantage):
            raise LinkError(
                f"Port {port} is the mod's {found} vantage, and this daemon wants the {wanted} vantage. "
                f"Check the port file, or use --vantage {found}."
            )
