"""The fleet, for whoever holds its key: which servers there are, and a client for each."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

import trio

from toolkit import Client, ToolkitError
from toolkit._base.errors import did_you_mean
from toolkit._base.event import Event
from toolkit.helpers import open_background

from . import streams
from .broker import KEPT_SECONDS, Broker, open_broker
from .calls import Caller, ServerClient
from .network import Network

T = TypeVar("T")

_SURVEY_SECONDS = 4
_RETRY_SECONDS = 1


async def enrol(broker: Broker, server: str) -> None:
    """A server stays listed while it is down, so that a command for all of them can name it."""
    roll = broker.seal.place("servers")
    entry = {broker.seal.place("server", server.lower()): broker.seal.close(roll, {"name": server})}
    with broker.exchange():
        await broker.redis.hset(roll, entry)
        await broker.redis.expire(roll, KEPT_SECONDS)


class Fleet:
    def __init__(self, broker: Broker, nursery: trio.Nursery) -> None:
        self._broker = broker
        self._caller = Caller(broker, nursery)
        self._roll = broker.seal.place("servers")

    def client(self, server: str, token: str | None = None, agent: str | None = None) -> Client:
        return ServerClient(self._caller, server, token, agent)

    def network(self, token: str | None, agent: str | None) -> Network:
        return Network(self, token, agent)

    async def servers(self) -> list[str]:
        """Each that has joined, up or not."""
        with self._broker.exchange():
            sealed = await self._broker.redis.hvals(self._roll)
            entries = filter(None, (self._broker.seal.open(self._roll, each) for each in sealed))
            names = sorted({entry["name"] for entry in entries}, key=str.lower)
        if not names:
            raise ToolkitError(
                "not_connected",
                f"No daemon has joined at {self._broker.address} with this MC_AGENT_FLEET_KEY. "
                "Start one with `toolkit serve --transport fleet`, or check the key.",
            )
        return names

    async def named(self, name: str) -> str:
        """That server's name as it joined."""
        known = {server.lower(): server for server in await self.servers()}
        if server := known.get(name.strip().lower()):
            return server
        hint = did_you_mean(name, known) or f" They are: {', '.join(known.values())}."
        raise ToolkitError("bad_request", f"There is no server {name[:80]!r} in the fleet.{hint}")

    async def forget(self, server: str) -> bool:
        with self._broker.exchange():
            field = self._broker.seal.place("server", server.lower())
            return bool(await self._broker.redis.hdel(self._roll, [field]))

    async def survey(self, read: Callable[[str], Awaitable[T]]) -> dict[str, T | ToolkitError]:
        """What each server answers, or its error. They are asked side by side."""
        found: dict[str, T | ToolkitError] = {
            server: ToolkitError("timeout", f"The server {server} did not answer in time.")
            for server in await self.servers()
        }

        async def ask(server: str) -> None:
            try:
                found[server] = await read(server)
            except ToolkitError as error:
                found[server] = error

        with trio.move_on_after(_SURVEY_SECONDS):
            async with trio.open_nursery() as nursery:
                for server in found:
                    nursery.start_soon(ask, server)
        return found

    async def next_offer(self, receiver: str) -> str | None:
        return await streams.next_offer(self._broker, receiver)

    async def follow(self, on_event: Callable[[Event], None]) -> None:
        """Every server's events from now on, each with its `server`. Those that join later count too."""
        followed: set[str] = set()
        servers = await self.servers()
        async with trio.open_nursery() as nursery:
            while True:
                for server in set(servers) - followed:
                    followed.add(server)
                    nursery.start_soon(self._follow, server, on_event)
                await trio.sleep(_SURVEY_SECONDS)
                with contextlib.suppress(ToolkitError):
                    servers = await self.servers()

    async def _follow(self, server: str, on_event: Callable[[Event], None]) -> None:
        journal, seq, events = "", 0, list[Event]()
        while True:
            try:
                if not events:  # where "now" is comes from the daemon, since the broker could say anything
                    now = await self.client(server).call("events", limit=1)
                    if now["streamId"] != journal:
                        journal, seq = now["streamId"], 0 if journal else now["next"]
                stream = streams.events_of(self._broker, server, journal)
                events = await streams.events_after(self._broker, stream, seq)
            except ToolkitError:
                events = []
                await trio.sleep(_RETRY_SECONDS)
            for event in events:
                if event.seq > seq + 1:
                    on_event(Event(type="events_dropped", category="error", dropped=True, server=server))
                seq = event.seq
                on_event(Event(event, server=server))


@contextlib.asynccontextmanager
async def open_fleet() -> AsyncIterator[Fleet]:
    async with open_broker() as broker, open_background() as nursery:
        yield Fleet(broker, nursery)
