"""What stands behind the public `Plugin`."""

import re
from typing import Any

from attrs import frozen

from toolkit._base.values import encode, to_plain
from toolkit._clients.client import EventStream
from toolkit._core.calls.client import owner_client
from toolkit._core.calls.dispatch import Dispatcher
from toolkit._core.plugins.registry import LoadedPlugin
from toolkit._core.storage.journal import Journal
from toolkit._core.storage.store import JournalStore
from toolkit._interfaces.link import LinkStatus
from toolkit._interfaces.plugin import Plugin
from toolkit._interfaces.store import Store
from toolkit._settings.model import Config

MAX_EVENT_BYTES = 65_536
_EVENT_NAME = re.compile(r"[a-z][a-z0-9_]{0,63}")
_FORGEABLE = frozenset({"context_id", "contextId", "echo", "replay"})


@frozen
class PluginHandle(Plugin):
    loaded: LoadedPlugin
    _journal: Journal
    _dispatcher: Dispatcher

    @property
    def settings(self) -> Any:
        return self.loaded.settings

    @property
    def state(self) -> Any:
        return self.loaded.state

    @property
    def config(self) -> Config:
        return self._dispatcher.reach.gate.link.config

    @property
    def link(self) -> LinkStatus:
        return self._dispatcher.reach.gate.link

    @property
    def store(self) -> Store:
        return JournalStore(
            self._journal, f"{'builtin' if self.loaded.builtin else 'plugin'}:{self.loaded.name}"
        )

    def now(self) -> float:
        return self._journal.now()

    def emit(self, name: str, /, **fields: object) -> None:
        if not _EVENT_NAME.fullmatch(name):
            raise ValueError(f"name an event with lower-case letters, digits and _, not {name!r}")
        if reserved := _FORGEABLE & set(fields):
            raise ValueError(f"an event cannot set {', '.join(sorted(reserved))}")
        event = to_plain(fields) | {"type": f"{self.loaded.name}.{name}", "category": "plugin"}
        if len(encode(event)) > MAX_EVENT_BYTES:
            raise ValueError(f"an event holds at most {MAX_EVENT_BYTES:,} bytes")
        self._dispatcher.events.publish([event])

    def events(self, *categories: str, since: int | None = None) -> EventStream:
        return owner_client(self._dispatcher, "plugin").events(*categories, since=since)

    async def invoke(self, operation: str, /, **params: object) -> Any:
        if self.loaded.builtin:  # the Toolkit itself
            client = owner_client(self._dispatcher, "toolkit")
        else:
            agent = self._dispatcher.authority.agents.for_plugin(self.loaded.name)
            client = owner_client(self._dispatcher, "plugin", agent)
        return await client.request(operation, params)
