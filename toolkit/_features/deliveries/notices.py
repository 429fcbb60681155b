"""Tells a player that their request came to nothing, in our own name: the agent may be the trouble."""

import contextlib
import logging

import trio

from toolkit._base.errors import ToolkitError
from toolkit._core.dispatch.dispatcher import Dispatcher, owner_client
from toolkit._core.game.connection import GameConnection
from toolkit._interfaces.plugin import Served

log = logging.getLogger("toolkit.deliveries")

_MAX_WAITING = 100


class Notices:
    def __init__(self, dispatcher: Dispatcher, link: GameConnection) -> None:
        self._dispatcher = dispatcher
        self._link = link
        self._send, self._waiting = trio.open_memory_channel[tuple[Served, str]](_MAX_WAITING)

    async def tell(self, to: Served, phrase: str) -> None:
        if to.player:
            client, text = owner_client(self._dispatcher, "notice"), self._link.config.phrases.say(phrase)
            try:
                await client.call("reply", player=to.uuid or to.player, text=text)
            except ToolkitError as error:
                log.warning("%s could not be told that their request came to nothing. %s", to.player, error)

    def tell_soon(self, to: Served, phrase: str) -> None:
        with contextlib.suppress(trio.WouldBlock):  # the owner is still told
            self._send.send_nowait((to, phrase))

    async def run(self) -> None:
        last = None
        async for notice in self._waiting:
            if notice != last:  # two receivers may drop the same chat
                await self.tell(*notice)
            last = notice
