"""Transports run as sibling tasks. At start-up all must come up; later, one that crashes is restarted."""

import logging
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

import trio

from toolkit._base.errors import SetupError, did_you_mean, explained, first_cause
from toolkit._base.tasks import Signal, backoff, contained
from toolkit._base.values import Json, to_plain
from toolkit._core.dispatch.dispatcher import Dispatcher, LocalClient
from toolkit._core.game.connection import GameConnection
from toolkit._core.plugins.registry import installed
from toolkit._core.policy.agents import Credential, hash_token
from toolkit._core.policy.permit import Connection
from toolkit._core.policy.secrets import ConsolePasses
from toolkit._interfaces.link import Link
from toolkit._interfaces.plugin import Host
from toolkit._settings.loading import TRANSPORTS_GROUP
from toolkit._settings.model import Config

log = logging.getLogger("toolkit.transports")

START_SECONDS = 30

Transport = Callable[..., Awaitable[None]]


def load_transports(names: Iterable[str]) -> tuple[type[Link] | None, dict[str, Transport]]:
    """The game link among those names, if there is one, and the rest."""
    entries = {entry.name: entry for entry in reversed(installed(TRANSPORTS_GROUP))}
    links: dict[str, type[Link]] = {}
    others: dict[str, Transport] = {}
    for name in names:
        if not (entry := entries.get(name) or entries.get(name.lower())):
            hint = did_you_mean(name, entries) or f" These are installed: {', '.join(sorted(entries))}."
            raise SetupError(f"There is no transport {name!r}.{hint}")
        try:
            loaded = entry.load()
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise SetupError(f"The transport {name} failed to load: {cause}") from None
        if isinstance(loaded, type) and issubclass(loaded, Link):
            if getattr(loaded, "name", None) != entry.name:
                raise SetupError(
                    f'The link {name} must have `name = "{entry.name}"`, as its entry point has.'
                )
            links[entry.name] = loaded
        else:
            others[entry.name] = loaded
    if len(links) > 1:
        raise SetupError(f"A daemon has one game link, but {' and '.join(links)} were both named.")
    return next(iter(links.values()), None), others


class TransportHost(Host):
    """`toolkit.serving` also uses what `Host` does not promise."""

    def __init__(
        self, name: str, dispatcher: Dispatcher, passes: ConsolePasses, stop: Callable[[], None]
    ) -> None:
        self.name = name
        self.dispatcher = dispatcher
        self.passes = passes
        self._surroundings = dispatcher.surroundings
        self.status: Json = {"state": "starting", "restarts": 0}
        self.connection = Connection(name)
        self._stop = stop

    @property
    def config(self) -> Config:
        return self._surroundings.link.config

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.config.transports.get(self.name, {})

    def report(self, **status: object) -> None:
        self.status |= to_plain(status)

    def authenticate(self, token: str, agent: str | None = None) -> LocalClient:
        credential = Credential(hash_token(token if isinstance(token, str) else ""), agent)
        self.dispatcher.admit(credential, self.name)
        return self.client(credential)

    def owner(self, agent: str | None = None) -> LocalClient:
        return self.client(self.dispatcher.authority.agents.owner_credential(agent))

    def client(self, credential: Credential) -> LocalClient:
        return LocalClient(self.dispatcher, self.connection, credential)

    def catalog(self) -> list[Json]:
        return [operation.describe() for operation in self._surroundings.registry.operations.values()]

    def stop(self) -> None:
        self._stop()


class Transports:
    def __init__(self) -> None:
        self.hosts: dict[str, TransportHost] = {}

    def address_of(self, name: str) -> str | None:
        """Where a program on this machine reaches a running transport."""
        host = self.hosts.get(name)
        if not (host and host.status["state"] == "running" and "address" in host.status):
            return None
        return str(host.status["address"]).replace("0.0.0.0:", "127.0.0.1:").replace("[::]:", "[::1]:")

    def status(self) -> Json:
        return {name: dict(host.status) for name, host in self.hosts.items()}

    async def run(
        self, host: TransportHost, transport: Transport, task_status: trio.TaskStatus[None]
    ) -> None:
        self.hosts[host.name] = host
        has_run, failures = False, 0
        while True:
            began = trio.current_time()
            try:
                with contained():
                    async with trio.open_nursery() as nursery:
                        with trio.fail_after(START_SECONDS):
                            await nursery.start(transport, host)
                        host.status["state"] = "running"
                        if not has_run:
                            has_run = True
                            task_status.started()
                host.status["state"] = "stopped"
                return
            except Exception as raised:
                cause = first_cause(raised)
                why = explained(cause)
                if not has_run:
                    log.debug("The transport %s did not start.", host.name, exc_info=cause)
                    prefix = (
                        "" if isinstance(cause, SetupError) else f"The transport {host.name} did not start: "
                    )
                    raise SetupError(prefix + why) from None
                log.error("The transport %s crashed and will be restarted.", host.name, exc_info=cause)
            finally:
                host.connection.is_open = False
                host.connection = Connection(host.name)
            failures = 1 if trio.current_time() - began > 60 else failures + 1
            host.status |= {"state": "restarting", "restarts": host.status["restarts"] + 1, "lastError": why}
            await trio.sleep(backoff(failures, 0.5, 30))


class Daemon:
    """The running Toolkit as a whole: its name, its addresses and its end."""

    nursery: trio.Nursery  # for a task that outlives the call which starts it

    def __init__(self, link: GameConnection, transports: Transports, changed: Signal) -> None:
        self.changed = changed  # the link, someone's rights or the set of operations
        self.started_at = trio.current_time()
        self.stop_requested = trio.Event()
        self._link = link
        self._transports = transports

    def server_name(self) -> str:
        settings = self._link.config
        folder = settings.server_dir and settings.server_dir.resolve().name
        usual = f"the server behind port {settings.api.port}"
        return settings.name or folder or ("the simulator" if self._link.driver.simulated else usual)

    def console_url(self) -> str | None:
        address = self._transports.address_of("console")
        return address and (self._link.config.console.public_url or f"http://{address}")
