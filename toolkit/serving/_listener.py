"""What guards every listener. Loopback is not trust: few may wait with no token, and not for long."""

import logging
import math
import os
import socket
from collections.abc import Awaitable, Callable

import trio

from toolkit._base.errors import SetupError, ToolkitError, first_cause
from toolkit._clients.client import Client
from toolkit._interfaces.host import Host
from toolkit._settings.home import is_loopback
from toolkit.serving._hosted import hosted

log = logging.getLogger("toolkit.listeners")

MAX_WAITING = 16
WAIT_SECONDS = 10.0
MAX_CONNECTIONS = 256

_HANG_UPS = (OSError, trio.BrokenResourceError, trio.ClosedResourceError)


class Peer:
    """One connection. It is closed unless it is admitted in time; once admitted, it is never evicted."""

    def __init__(self, admissions: "Admissions") -> None:
        self._admissions = admissions
        self._scope = trio.CancelScope(deadline=trio.current_time() + WAIT_SECONDS)
        self.is_admitted = False

    def admit(self, client: Client) -> None:
        """`client` is whom its token stands for. Raises `busy` if there is no room."""
        if not self.is_admitted:
            self._admissions.admit(self)
            self.is_admitted = True
            self._scope.deadline = math.inf


class Admissions:
    def __init__(self, report: Callable[..., None]) -> None:
        self._report = report
        self._waiting: dict[Peer, None] = {}
        self._inside: set[Peer] = set()

    def arrive(self) -> Peer:
        if len(self._waiting) >= MAX_WAITING:
            oldest = next(iter(self._waiting))
            del self._waiting[oldest]
            oldest._scope.cancel()
        peer = Peer(self)
        self._waiting[peer] = None
        return peer

    def admit(self, peer: Peer) -> None:
        if len(self._inside) >= MAX_CONNECTIONS:
            raise ToolkitError(
                "busy", f"This listener already has {MAX_CONNECTIONS} connections. Close some."
            )
        if peer._scope.cancel_called:
            raise ToolkitError("busy", "This connection was too slow to show its token. Connect again.")
        del self._waiting[peer]
        self._inside.add(peer)
        self._report(clients=len(self._inside))

    def leave(self, peer: Peer) -> None:
        self._waiting.pop(peer, None)
        self._inside.discard(peer)
        self._report(clients=len(self._inside))


Handler = Callable[[trio.SocketStream, Peer], Awaitable[None]]


async def listen(
    host: Host,
    address: str,
    port: int,
    handler: Handler,
    *,
    task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Serve a port. `handler(stream, peer)` calls `peer.admit(client)` once it has seen a valid token."""
    admissions, name = Admissions(host.report), hosted(host).name

    async def greet(stream: trio.SocketStream) -> None:
        peer = admissions.arrive()
        try:
            # Else a peer whose machine vanished would keep its place, and its receiver, for ever.
            stream.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            with peer._scope:
                await handler(stream, peer)
        except Exception as raised:
            if not isinstance(first_cause(raised), _HANG_UPS):
                log.exception("A connection to %s failed.", name)
        finally:
            admissions.leave(peer)

    listeners = await _bind(host, address, port)
    port = listeners[0].socket.getsockname()[1]
    host.report(address=_joined(address, port), port=port, clients=0)
    log.info("%s listens on %s.", name, _joined(address, port))
    async with trio.open_nursery() as nursery:
        await nursery.start(trio.serve_listeners, greet, listeners)
        task_status.started()


def _joined(address: str, port: int) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


async def _bind(host: Host, address: str, port: int) -> list[trio.SocketListener]:
    name = hosted(host).name
    if not is_loopback(address):
        if not host.config.network.expose_unencrypted_beyond_loopback:
            raise SetupError(
                f"{name} would listen on {address}, where tokens cross the network unencrypted. "
                "Use an SSH tunnel, or set `expose_unencrypted_beyond_loopback = true` under [network]."
            )
        log.warning("%s listens beyond loopback, with no encryption.", name)
    try:
        return await trio.open_tcp_listeners(port, host=address)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
        raise SetupError(
            f"{name} cannot listen on {address}:{port}: {cause}. Free that port, or choose another."
        ) from None
