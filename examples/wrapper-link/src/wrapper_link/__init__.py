"""A game link for a server wrapper that takes a command on each line, and answers each with a JSON list."""

import json
from collections import deque

import attrs
import trio

from toolkit.helpers import LineFramer, Wire, open_wire
from toolkit.links import Link, LinkError, Op, Request

MAX_ANSWER_BYTES = 1 << 20
CONNECT_SECONDS = 10


@attrs.frozen
class WrapperSettings:
    port: int  # [transports.wrapper] in toolkit.toml
    host: str = "127.0.0.1"


class WrapperLink(Link):
    name = "wrapper"
    Settings = WrapperSettings
    window = 32  # it answers in order, so several commands may be in flight

    _wire: Wire
    _in_flight: deque[Request]

    async def converse(self) -> None:
        where = self.host.settings
        try:
            with trio.fail_after(CONNECT_SECONDS):
                stream = await trio.open_tcp_stream(where.host, where.port)
        except (OSError, trio.TooSlowError):
            raise LinkError(f"No wrapper answers at {where.host}:{where.port}. Start it.") from None
        async with open_wire(stream) as self._wire:
            self._in_flight, framer = deque(), LineFramer(MAX_ANSWER_BYTES)
            self.host.came_up({"instance": "server"}, ["command"])
            while data := await self._wire.receive():
                for line in framer.feed(data):
                    if line is None or not self._in_flight:
                        raise LinkError("The wrapper sent something that answers no command.")
                    output = json.loads(line)
                    self._in_flight.popleft().resolve({"type": "cmd_ack", "output": output})

    def send(self, request: Request) -> None:
        command = request.params["command"] if request.op == Op.COMMAND else "list"  # else it is a probe
        if request.claim():
            self._in_flight.append(request)
            self._wire.send(f"{command}\n".encode())
