"""What guards every listener. Loopback is not trust: few may wait with no token, and not for long."""

import logging
import math
import socket
from collections.abc import Awaitable, Callable

import trio

from toolkit._base.addresses import is_loopback
from toolkit._base.errors import SetupError, ToolkitError, first_cause
from toolkit._clients.client import Client
from toolkit._core.dispatch.dispatcher import LocalClient
from toolkit._core.hosting.transports import TransportHost
from toolkit._core.policy.agents import Credential
from toolkit._core.policy.budgets import Budget
from toolkit._interfaces.plugin import Host

log = logging.getLogger("toolkit.listeners")

MAX_WAITING = 16
WAIT_SECONDS = 10.0
MAX_STRANGERS_BYTES = 9 << 20  # two requests of the largest size
MAX_CONNECTIONS = 256
MAX_AGENT_CONNECTIONS = 64
OWNERS_RESERVE = 16

_LITTLE_BYTES = 1 << 16
_HANG_UPS = (OSError, trio.BrokenResourceError, trio.ClosedResourceError)


def hosted(host: Host) -> TransportHost:
    if not isinstance(host, TransportHost):
        raise TypeError("toolkit.serving needs the host that the daemon handed to this transport")
    return host


class Peer:
    """One connection. It is closed unless it is admitted in time."""

    def __init__(self, admissions: "Admissions") -> None:
        self._admissions = admissions
        self._scope = trio.CancelScope(deadline=trio.current_time() + WAIT_SECONDS)
        self._budget: Budget | None = None
        self._buffers: list[Callable[[], int]] = []

    @property
    def is_admitted(self) -> bool:
        return self._budget is not None

    def admit(self, client: Client) -> None:
        """`client` is whom its token stands for. Raises `busy` if there is no room."""
        if self._budget is None:
            self._budget = self._admissions.admit(self, client)
            self._budget.buffers[self] = self._buffered
            self._scope.deadline = math.inf

    def count_memory(self, size: Callable[[], int]) -> None:
        """Count a buffer of this connection against its agent's budget."""
        self._buffers.append(size)

    async def turn(self) -> None:
        """Await this before you handle what was read. It paces an agent that takes too much time,
        and checks its memory."""
        self.check_memory()
        if self._budget:
            await self._budget.turn()

    def check_memory(self) -> None:
        """Close it if its agent holds too much, or all who have shown no token do."""
        if self._buffered() <= _LITTLE_BYTES:
            return
        if self._budget.is_overdrawn() if self._budget else self._admissions.strangers_hold_too_much():
            log.debug("Closed a connection that held too much unread or unfinished data.")
            self._buffers.clear()
            self._scope.cancel()

    def _buffered(self) -> int:
        return sum(size() for size in self._buffers)


class Admissions:
    def __init__(self, host: TransportHost) -> None:
        self._host = host
        self._waiting: dict[Peer, None] = {}
        self._inside: dict[Peer, Credential] = {}

    def arrive(self) -> Peer:
        if len(self._waiting) >= MAX_WAITING:
            oldest = next(iter(self._waiting))
            del self._waiting[oldest]
            oldest._scope.cancel()
        peer = Peer(self)
        self._waiting[peer] = None
        return peer

    def admit(self, peer: Peer, client: Client) -> Budget:
        if not isinstance(client, LocalClient):
            raise TypeError("a peer is admitted with a client that this transport's host made")
        budget = self._host.dispatcher.budget_of(client.credential)
        if (
            budget.is_limited
            and sum(each._budget is budget for each in self._inside) >= MAX_AGENT_CONNECTIONS
        ):
            raise ToolkitError(
                "busy", f"An agent may have {MAX_AGENT_CONNECTIONS} connections here. Close some."
            )
        room = MAX_CONNECTIONS - OWNERS_RESERVE * budget.is_limited
        if len(self._inside) >= room:
            self._close_revoked()
        if len(self._inside) >= room:
            raise ToolkitError(
                "busy", f"This listener already has {len(self._inside)} connections. Close some."
            )
        if peer._scope.cancel_called:
            raise ToolkitError("busy", "This connection was too slow to show its token. Connect again.")
        del self._waiting[peer]
        self._inside[peer] = client.credential
        self._host.report(clients=len(self._inside))
        return budget

    def strangers_hold_too_much(self) -> bool:
        return sum(peer._buffered() for peer in self._waiting) > MAX_STRANGERS_BYTES

    def leave(self, peer: Peer) -> None:
        self._waiting.pop(peer, None)
        self._inside.pop(peer, None)
        peer._buffers.clear()  # they form a cycle with it, and would else stay until a full collection
        if peer._budget:
            peer._budget.buffers.pop(peer, None)
        self._host.report(clients=len(self._inside))

    def _close_revoked(self) -> None:
        for peer, credential in list(self._inside.items()):
            try:
                self._host.dispatcher.authority.agents.identify(credential)
            except ToolkitError:
                peer._scope.cancel()
                self.leave(peer)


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
    admissions, name = Admissions(hosted(host)), hosted(host).name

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
        cause = error.strerror or str(error)  # `os.strerror` does not know WinSock's codes
        raise SetupError(
            f"{name} cannot listen on {address}:{port}: {cause}. Free that port, or choose another."
        ) from None
