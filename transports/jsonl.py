"""The JSON-lines API over TCP: mc-bridge's, with tokens, concurrent requests and error codes."""

import contextlib
import logging
import re

import trio

from toolkit import Host, SetupError
from toolkit._base.addresses import is_loopback
from toolkit.helpers import LineFramer, Wire, open_wire
from toolkit.serving import MAX_REQUEST_BYTES, Peer, Session, listen

log = logging.getLogger("toolkit.jsonl")

# A web page can POST here, and its body would read as a request.
_HTTP = re.compile(rb"(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|CONNECT|TRACE|PRI) [/*h]|(?i:host): ")
_MAX_REFUSALS = 100  # before a token is shown


class _Lines:
    """A wire as a session's outlet."""

    def __init__(self, wire: Wire) -> None:
        self._wire = wire

    def send(self, messages: list[bytes], *, alone: bool) -> None:
        self._wire.send(b"\n".join(messages) + b"\n", alone=alone)

    @property
    def is_full(self) -> bool:
        return self._wire.is_full

    async def room(self) -> None:
        await self._wire.room()


async def serve(host: Host, *, task_status: trio.TaskStatus[None]) -> None:
    api = host.config.api
    if api.no_auth:
        if not is_loopback(api.host):
            raise SetupError(f"--no-auth is for loopback only, and the API would listen on {api.host}.")
        log.warning(
            "--no-auth: any program on this machine can run any game command through port %d.", api.port
        )

    async def converse(stream: trio.SocketStream, peer: Peer) -> None:
        async with open_wire(stream) as wire:
            async with trio.open_nursery() as nursery:
                session = Session(host, peer, _Lines(wire), nursery, no_auth=api.no_auth)
                with contextlib.closing(session):
                    await _read_requests(wire, session, peer)
            await wire.flushed()

    await listen(host, api.host, api.port, converse, task_status=task_status)


async def _read_requests(wire: Wire, session: Session, peer: Peer) -> None:
    framer, refusals, is_open = LineFramer(MAX_REQUEST_BYTES), 0, True
    peer.count_memory(lambda: framer.unfinished_bytes + wire.unsent_bytes)
    while is_open:
        is_open = bool(data := await wire.receive())
        await peer.turn()
        lines = framer.feed(data) if is_open else [framer.unfinished()]  # the last request needs no newline
        for line in lines:
            await wire.room()
            if line and _HTTP.match(line):
                return
            if line is None or line.strip():
                session.receive(line)
            refusals += not peer.is_admitted
            if refusals > _MAX_REFUSALS:
                return
