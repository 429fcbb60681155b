"""Hands events to a plugin's `@on` listeners. Each has its own cursor, so a slow one holds up no other."""

import logging

import trio

from toolkit._base.errors import ToolkitError, first_cause
from toolkit._base.tasks import contained
from toolkit._base.values import Json, decode
from toolkit._core.events.log import Events
from toolkit._core.hosting.handle import PluginHandle
from toolkit._interfaces.listener import Listener
from toolkit._settings.model import CATEGORIES

log = logging.getLogger("toolkit.plugins")

_PAGE = 100
_UNREADABLE_SECONDS = 5


class RunningListener:
    def __init__(self, listener: Listener, plugin: PluginHandle, events: Events) -> None:
        self._listener = listener
        self._plugin = plugin
        self._events = events
        self._name = f"The listener {listener.handler.__name__} of the plugin {plugin.loaded.name}"
        self._since = events.last_seq

    @property
    def is_idle(self) -> bool:
        return self._since == self._events.last_seq or bool(self._plugin.loaded.error)

    async def run(self) -> None:
        """Ends if its plugin fails."""
        kinds = self._listener.kinds
        while not self._plugin.loaded.error:
            await trio.lowlevel.checkpoint()
            if self.is_idle:
                await self._events.arrived.wait()
            try:
                page = self._events.after(self._since, kinds if kinds <= CATEGORIES else CATEGORIES, _PAGE)
                events = [decode(body) for _, _, body in page.rows]
            except (ToolkitError, ValueError) as error:
                log.warning("%s cannot read events: %s", self._name, error)
                await trio.sleep(_UNREADABLE_SECONDS)
                continue
            if page.dropped:
                log.warning("%s fell so far behind that it missed some events.", self._name)
            for event in filter(self._is_wanted, events):
                await self._hand_over(event)
            self._since = page.next

    def _is_wanted(self, event: Json) -> bool:
        """Never the echo of our own words, or a listener that answers chat would answer itself."""
        names = {"*", event["category"], str(event.get("type")).lower()}
        return not (names.isdisjoint(self._listener.kinds) or event.get("echo") or self._plugin.loaded.error)

    async def _hand_over(self, event: Json) -> None:
        which = f"event {event['seq']} ({event.get('type')})"
        try:
            with trio.move_on_after(self._listener.timeout) as deadline, contained():
                await trio.lowlevel.checkpoint()
                await self._listener.handler(self._plugin, event)
        except Exception as raised:
            log.error("%s failed on %s.", self._name, which, exc_info=first_cause(raised))
        if deadline.cancelled_caught:
            log.error(
                "%s took over %g s on %s, and was cancelled.", self._name, self._listener.timeout, which
            )
