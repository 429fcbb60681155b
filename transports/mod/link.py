"""The `mod` link. The mod's replies overtake one another, so each kind of request has its own connection."""

import trio

from toolkit._base.errors import first_cause
from toolkit.helpers import Json
from toolkit.links import Link, LinkError, LinkHost, Op, Request

from .._shared.links import Waits, own_frame
from .discovery import Discovery, discover
from .lane import Lane, open_lane

TICK_SECONDS = 0.05


class ModLink(Link):
    name = "mod"
    window = 256

    _game: Lane  # requests for the game thread, pipelined
    _now: Lane  # marks, which the mod answers at once; and events
    _nursery: trio.Nursery

    def __init__(self, host: LinkHost) -> None:
        super().__init__(host)
        self._found = self.discover()
        self._waits = Waits()
        self._is_client = self.host.config.vantage == "client"

    def discover(self) -> Discovery:
        return discover(self.host.config)

    def details(self) -> Json:
        address = {
            "host": self.host.config.mod.host,
            "port": self._found.port,
            "portSource": self._found.source,
        }
        return {"mod": address, "discovery": self._found.describe()}

    async def converse(self) -> None:
        self._found = self.discover()
        host, port = self.host.config.mod.host, self._found.port
        if port is None:
            raise LinkError(str(self._found.error))
        early: list[Json] = []  # until we know that this is the right game

        def on_events(events: list[Json]) -> None:
            self.host.publish(events) if self.host.connected else early.extend(events)

        async with open_lane(host, port, on_events) as self._now, trio.open_nursery() as self._nursery:
            greeting = self._now.greeting or {}
            self._check_vantage(greeting.get("instance") or "client", port)
            self.simulated = bool(greeting.get("simulator"))
            self._nursery.start_soon(self._now.read_forever)
            async with open_lane(host, port) as self._game:
                self.host.came_up(greeting, self._now.capabilities)
                self.host.publish(early)
                await self._game.read_forever()

    def send(self, request: Request) -> None:
        if request.op == Op.MARK:
            self._now.send(request)
        elif request.op == Op.WAIT:
            self._waits.start(self._nursery, self._count_ticks if self._is_client else self._wait, request)
        elif self._is_client:
            self._game.send_fenced(request)
        else:
            self._game.send(request)

    async def _wait(self, request: Request) -> None:
        """A wait's reply does not say which wait it ends, so each has a connection to itself."""
        try:
            async with open_lane(self.host.config.mod.host, self._found.port or 0) as lane:
                lane.send(request)
                while not (request.done or request.abandoned):
                    with trio.move_on_after(1):
                        await lane.read()
        except* (LinkError, OSError) as group:
            request.lose(str(first_cause(group)))

    async def _count_ticks(self, request: Request) -> None:
        """The client answers WAIT in the same tick, so its clock is watched instead."""
        state = await self.host.submit(Request(Op.STATE, {})).result()
        end = state["tick"] + request.params["ticks"]
        while state["tick"] < end and not request.abandoned:
            await trio.sleep(min((end - state["tick"]) * TICK_SECONDS, 1))
            state = await self.host.submit(Request(Op.STATE, {})).result()
        request.resolve(own_frame(self.host, "wait_ack", millis=state.get("millis"), detail="ticks=0"))

    def _check_vantage(self, found: str, port: int) -> None:
        if found != (wanted := self.host.config.vantage):
            raise LinkError(
                f"Port {port} is the mod's {found} vantage, and this daemon wants the {wanted} vantage. "
                f"Check the port file, or use --vantage {found}."
            )
