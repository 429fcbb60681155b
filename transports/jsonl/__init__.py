"""The JSON-lines API over TCP: mc-bridge's, with tokens, concurrent requests and error codes."""

import json
import logging

import trio

from toolkit._core.agents import Credential
from toolkit._core.transports import TransportHost
from toolkit._errors import SetupError
from toolkit._files import write_private
from toolkit._home import DEFAULT_HOST, DEFAULT_PORT, is_loopback
from toolkit._net.listener import Visit, listen
from toolkit._net.session import Session
from toolkit._net.wire import Wire, open_wire

from .reader import Reader, Relief

log = logging.getLogger("toolkit.jsonl")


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

    relief = Relief()

    async def converse(stream: trio.SocketStream, visit: Visit) -> None:
        async with open_wire(stream) as wire:
            async with trio.open_nursery() as nursery:
                anonymous = Credential(None) if api.no_auth else None
                session = Session(host.core, host.name, visit, _Lines(wire), nursery, anonymous)
                if api.no_auth:
                    visit.admit()
                await Reader(wire, session, visit, nursery, relief).run()
            await wire.flushed()

    async with trio.open_nursery() as nursery:
        await nursery.start(lambda task_status: listen(host, api.host, api.port, converse, task_status))
        nursery.start_soon(relief.run)
        _leave_token(host)
        task_status.started()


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
