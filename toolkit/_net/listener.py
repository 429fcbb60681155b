"""What guards every listener. Loopback is not trust: whoever has shown no token waits in a small doorway."""

import logging
import math
import os
import socket
from collections.abc import Awaitable, Callable

import trio

from toolkit._core.transports import TransportHost
from toolkit._errors import SetupError, ToolkitError, first_cause
from toolkit._home import is_loopback

log = logging.getLogger("toolkit.listeners")

MAX_WAITING = 16
WAIT_SECONDS = 10.0
MAX_CONNECTIONS = 256
STRANGER_BYTES = 1 << 16

_HANG_UPS = (OSError, trio.BrokenResourceError, trio.ClosedResourceError)


class Visit:
    """One connection. It is closed unless it is admitted in time; once admitted, it is never evicted."""

    def __init__(self, doorway: "Doorway") -> None:
        self._doorway = doorway
        self.scope = trio.CancelScope(deadline=trio.current_time() + WAIT_SECONDS)
        self.is_admitted = False

    def admit(self) -> None:
        if not self.is_admitted:
            self._doorway.admit(self)
            self.is_admitted = True
            self.scope.deadline = math.inf


class Doorway:
    def __init__(self, report: Callable[..., None]) -> None:
        self._report = report
        self._waiting: dict[Visit, None] = {}
        self._inside: set[Visit] = set()

    def arrive(self) -> Visit:
        if len(self._waiting) >= MAX_WAITING:
            oldest = next(iter(self._waiting))
            del self._waiting[oldest]
            oldest.scope.cancel()
        visit = Visit(self)
        self._waiting[visit] = None
        return visit

    def admit(self, visit: Visit) -> None:
        if len(self._inside) >= MAX_CONNECTIONS:
            raise ToolkitError(
                "busy", f"This listener already has {MAX_CONNECTIONS} connections. Close some."
            )
        if visit.scope.cancel_called:
            raise ToolkitError("busy", "This connection was too slow to show its token. Connect again.")
        del self._waiting[visit]
        self._inside.add(visit)
        self._report(clients=len(self._inside))

    def leave(self, visit: Visit) -> None:
        self._waiting.pop(visit, None)
        self._inside.discard(visit)
        self._report(clients=len(self._inside))


Handler = Callable[[trio.SocketStream, Visit], Awaitable[None]]


async def listen(
    host: TransportHost, address: str, port: int, handler: Handler, task_status: trio.TaskStatus[None]
) -> None:
    """Serve a port for a transport. `handler` calls `visit.admit()` once it has seen a valid token."""
    doorway = Doorway(host.report)

    async def greet(stream: trio.SocketStream) -> None:
        visit = doorway.arrive()
        try:
            # Else a peer whose machine vanished would keep its place, and its receiver, for ever.
            stream.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            with visit.scope:
                await handler(stream, visit)
        except Exception as raised:
            if not isinstance(first_cause(raised), _HANG_UPS):
                log.exception("A connection to %s failed.", host.name)
        finally:
            doorway.leave(visit)

    listeners = await _bind(host, address, port)
    port = listeners[0].socket.getsockname()[1]
    host.report(address=_joined(address, port), port=port, clients=0)
    log.info("%s listens on %s.", host.name, host.status["address"])
    async with trio.open_nursery() as nursery:
        await nursery.start(trio.serve_listeners, greet, listeners)
        task_status.started()


def _joined(address: str, port: int) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


async def _bind(host: TransportHost, address: str, port: int) -> list[trio.SocketListener]:
    if not is_loopback(address):
        if not host.core.settings.network.expose_unencrypted_beyond_loopback:
            raise SetupError(
                f"{host.name} would listen on {address}, where tokens cross the network unencrypted. "
                "Use an SSH tunnel, or set `expose_unencrypted_beyond_loopback = true` under [network]."
            )
        log.warning("%s listens beyond loopback, with no encryption.", host.name)
    try:
        return await trio.open_tcp_listeners(port, host=address)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
        raise SetupError(
            f"{host.name} cannot listen on {address}:{port}: {cause}. Free that port, or choose another."
        ) from None
