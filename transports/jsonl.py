"""The JSON-lines API over TCP: mc-bridge's, with tokens, concurrent requests and error codes."""

import contextlib
import json
import logging
import re

import trio

from toolkit._core.agents import Credential
from toolkit._core.transports import TransportHost
from toolkit._errors import SetupError
from toolkit._files import write_private
from toolkit._home import DEFAULT_HOST, DEFAULT_PORT, is_loopback
from toolkit._net.lines import LineFramer
from toolkit._net.listener import Visit, listen
from toolkit._net.requests import MAX_REQUEST_BYTES
from toolkit._net.session import Session
from toolkit._net.wire import Wire, open_wire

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


async def serve(host: TransportHost, *, task_status: trio.TaskStatus[None]) -> None:
    api = host.core.settings.api
    if api.no_auth:
        if not is_loopback(api.host):
            raise SetupError(f"--no-auth is for loopback only, and the API would listen on {api.host}.")
        log.warning(
            "--no-auth: any program on this machine can run any game command through port %d.", api.port
        )

    async def converse(stream: trio.SocketStream, visit: Visit) -> None:
        async with open_wire(stream) as wire:
            async with trio.open_nursery() as nursery:
                anonymous = Credential(None) if api.no_auth else None
                session = Session(host.core, host.name, visit, _Lines(wire), nursery, anonymous)
                if api.no_auth:
                    visit.admit()
                with contextlib.closing(session):
                    await _read_requests(wire, session, visit)
            await wire.flushed()

    async with trio.open_nursery() as nursery:
        await nursery.start(lambda task_status: listen(host, api.host, api.port, converse, task_status))
        _leave_token(host)
        task_status.started()


async def _read_requests(wire: Wire, session: Session, visit: Visit) -> None:
    framer, refusals, is_open = LineFramer(MAX_REQUEST_BYTES), 0, True
    while is_open:
        is_open = bool(data := await wire.receive())
        for line in (
            framer.feed(data) if is_open else [framer.unfinished()]
        ):  # the last request needs no newline
            await wire.room()
            if line is None:
                session.refuse_too_large()
            elif _HTTP.match(line):
                return
            elif line.strip():
                session.receive(line)
            refusals += not visit.is_admitted
            if refusals > _MAX_REFUSALS:
                return


def _leave_token(host: TransportHost) -> None:
    """So that a client of this user which knows only the port finds the owner's token."""
    settings = host.core.settings
    address = f"{settings.api.host}:{host.status['port']}"
    text = json.dumps({"version": 1, "address": address, "token": host.core.owner_token})
    folders = [settings.state] + [settings.home] * (
        address == f"{DEFAULT_HOST}:{DEFAULT_PORT}"
    )  # mc-bridge's place
    for folder in folders:
        try:
            write_private(folder / "daemon.json", text)
        except OSError as error:
            raise SetupError(f"Cannot write {folder / 'daemon.json'}: {error.strerror}.") from None
