"""A plugin between calls: its `Plugin`, its lifespan hook and its listeners."""

import logging
import math
import re
from collections.abc import Callable
from typing import Any

import trio
from attrs import frozen

from toolkit._base.errors import ToolkitError, explained, first_cause
from toolkit._base.event import Event
from toolkit._base.tasks import contained
from toolkit._base.values import decode, encode, to_plain
from toolkit._clients.client import EventStream
from toolkit._core.dispatch.dispatcher import Dispatcher, owner_client
from toolkit._core.events.log import Events
from toolkit._core.game.connection import GameConnection
from toolkit._core.plugins.registry import LoadedPlugin
from toolkit._core.storage.journal import Journal
from toolkit._core.storage.store import JournalStore
from toolkit._interfaces.link import LinkStatus
from toolkit._interfaces.operation import Listener
from toolkit._interfaces.plugin import Plugin
from toolkit._interfaces.store import Store
from toolkit._settings.model import CATEGORIES, Config

log = logging.getLogger("toolkit.plugins")

MAX_EVENT_BYTES = 65_536
_EVENT_NAME = re.compile(r"[a-z][a-z0-9_]{0,63}")
_FORGEABLE = frozenset({"context_id", "contextId", "echo", "replay"})
START_SECONDS = 15.0
CLEAN_UP_SECONDS = 1.0
_PAGE = 100
_UNREADABLE_SECONDS = 5


@frozen
class PluginHandle(Plugin):
    loaded: LoadedPlugin
    _journal: Journal
    _link: GameConnection
    _events: Events
    _dispatcher: Dispatcher

    @property
    def settings(self) -> Any:
        return self.loaded.settings

    @property
    def state(self) -> Any:
        return self.loaded.state

    @property
    def config(self) -> Config:
        return self._link.config

    @property
    def link(self) -> LinkStatus:
        return self._link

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
        self._events.publish([event])

    def events(self, *categories: str, since: int | None = None) -> EventStream:
        return owner_client(self._dispatcher, "plugin").events(*categories, since=since)

    async def invoke(self, operation: str, /, **params: object) -> Any:
        if self.loaded.builtin:  # the Toolkit itself
            client = owner_client(self._dispatcher, "toolkit")
        else:
            agent = self._dispatcher.authority.agents.for_plugin(self.loaded.name)
            client = owner_client(self._dispatcher, "plugin", agent)
        return await client.request(operation, params)


async def run_lifespan(
    handle: PluginHandle, fail: Callable[[LoadedPlugin, str], None], task_status: trio.TaskStatus[None]
) -> None:
    """Cancelling this task lets the code after the hook's `yield` run, for a second at most."""
    plugin = handle.loaded
    ready, closing = trio.Event(), trio.Event()
    scope = trio.CancelScope(deadline=trio.current_time() + START_SECONDS, shield=True)

    async def hold() -> None:
        assert plugin.lifespan
        cause = None
        try:
            with scope, contained():
                async with plugin.lifespan(handle) as plugin.state:
                    if not closing.is_set():
                        scope.deadline = math.inf
                    ready.set()
                    await closing.wait()
            if not ready.is_set():
                cause = f"its lifespan hook did not start within {START_SECONDS:g} s"
        except Exception as raised:
            cause = f"its lifespan hook failed: {explained(first_cause(raised))}"
        if cause:
            fail(plugin, cause)
        ready.set()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(hold)
        try:
            await ready.wait()
            task_status.started()
            await trio.sleep_forever()
        finally:
            scope.deadline = trio.current_time() + CLEAN_UP_SECONDS
            closing.set()


class RunningListener:
    """Each has its own cursor, so a slow one holds up no other."""

    def __init__(self, listener: Listener, plugin: PluginHandle, events: Events) -> None:
        self._listener = listener
        self._plugin = plugin
        self._events = events
        self._name = f"The listener {listener.handler.__name__} of the plugin {plugin.loaded.name}"
        self._since = events.last_seq

    @property
    def is_timer(self) -> bool:
        return self._listener.period is not None

    @property
    def is_idle(self) -> bool:
        return self._since == self._events.last_seq or self.is_timer or bool(self._plugin.loaded.error)

    async def run(self) -> None:
        """Ends if its plugin fails."""
        while (period := self._listener.period) and not self._plugin.loaded.error:
            await trio.sleep(period)
            await self.ring()
        kinds = self._listener.kinds
        while not self._plugin.loaded.error:
            await trio.lowlevel.checkpoint()
            if self.is_idle:
                await self._events.arrived.wait()
            try:
                page = self._events.after(self._since, kinds if kinds <= CATEGORIES else CATEGORIES, _PAGE)
                events = [Event(decode(body)) for _, _, body in page.rows]
            except (ToolkitError, ValueError) as error:
                log.warning("%s cannot read events: %s", self._name, error)
                await trio.sleep(_UNREADABLE_SECONDS)
                continue
            if page.dropped:
                log.warning("%s fell so far behind that it missed some events.", self._name)
            for event in filter(self._is_wanted, events):
                await self._hand_over(f"event {event.seq} ({event.type})", event)
            self._since = page.next

    async def ring(self) -> None:
        if not self._plugin.loaded.error:
            await self._hand_over("its timer")

    def _is_wanted(self, event: Event) -> bool:
        """Never the echo of our own words, or a listener that answers chat would answer itself."""
        names = {"*", event.category, event.type.lower()}
        return not (names.isdisjoint(self._listener.kinds) or event.is_echo or self._plugin.loaded.error)

    async def _hand_over(self, which: str, *event: Event) -> None:
        try:
            with trio.move_on_after(self._listener.timeout) as deadline, contained():
                await trio.lowlevel.checkpoint()
                await self._listener.handler(self._plugin, *event)
        except Exception as raised:
            log.error("%s failed on %s.", self._name, which, exc_info=first_cause(raised))
        if deadline.cancelled_caught:
            log.error(
                "%s took over %g s on %s, and was cancelled.", self._name, self._listener.timeout, which
            )
