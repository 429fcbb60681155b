"""Transports run as sibling tasks. At start-up all must come up; later, one that crashes is restarted."""

import logging
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import trio

from toolkit._call import Host
from toolkit._core.agents import Credential, hash_token
from toolkit._core.link import Link
from toolkit._core.local import Connection, LocalClient
from toolkit._core.registry import installed, load_entry
from toolkit._core.shadowing import explain_shadowing
from toolkit._errors import SetupError, did_you_mean, explained, first_cause
from toolkit._json import Json, to_plain
from toolkit._tasks import backoff

if TYPE_CHECKING:
    from toolkit._core.core import Core

log = logging.getLogger("toolkit.transports")

TRANSPORTS_GROUP = "toolkit.transports"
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
            loaded = load_entry(entry)
        except Exception as error:
            cause = explain_shadowing(entry) or f"{type(error).__name__}: {error}"
            raise SetupError(f"The transport {name} failed to load: {cause}") from None
        if isinstance(loaded, type) and issubclass(loaded, Link):
            links[entry.name] = loaded
        else:
            others[entry.name] = loaded
    if len(links) > 1:
        raise SetupError(f"A daemon has one game link, but {' and '.join(links)} were both named.")
    return next(iter(links.values()), None), others


class TransportHost(Host):
    """Built-in transports may use `core` and `owner` too."""

    def __init__(self, core: "Core", name: str) -> None:
        self.core = core
        self.name = name
        self.status: Json = {"state": "starting", "restarts": 0}
        self.connection = Connection(name)

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.core.settings.transports.get(self.name, {})

    def report(self, **status: object) -> None:
        self.status |= to_plain(status)

    def authenticate(self, token: str) -> LocalClient:
        credential = Credential(hash_token(token if isinstance(token, str) else ""))
        self.core.agents.identify(credential)
        return LocalClient(self.core, self.connection, credential)

    def owner(self, acting_as: str | None = None) -> LocalClient:
        return LocalClient(self.core, self.connection, self.core.agents.owner_credential(acting_as))


class Transports:
    def __init__(self, core: "Core") -> None:
        self._core = core
        self.hosts: dict[str, TransportHost] = {}

    async def start(self, name: str, transport: Transport) -> None:
        host = self.hosts[name] = TransportHost(self._core, name)
        await self._core.nursery.start(self._supervise, host, transport)

    def address_of(self, name: str) -> str | None:
        """Where a program on this machine reaches a running transport."""
        host = self.hosts.get(name)
        if not (host and host.status["state"] == "running" and "address" in host.status):
            return None
        return str(host.status["address"]).replace("0.0.0.0:", "127.0.0.1:").replace("[::]:", "[::1]:")

    def status(self) -> Json:
        return {name: dict(host.status) for name, host in self.hosts.items()}

    async def _supervise(
        self, host: TransportHost, transport: Transport, task_status: trio.TaskStatus[None]
    ) -> None:
        has_run, failures = False, 0
        while True:
            began = trio.current_time()
            try:
                async with trio.open_nursery() as nursery:
                    with trio.fail_after(START_SECONDS):
                        await nursery.start(transport, host)
                    host.status["state"] = "running"
                    if not has_run:
                        has_run = True
                        task_status.started()
                host.status["state"] = "stopped"
                return
            except (Exception, SystemExit) as raised:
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
