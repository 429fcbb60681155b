"""The fleet, for whoever holds its key: which servers there are, and a client for each."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any, TypeVar

import trio

from toolkit import Client, Event, ToolkitError
from toolkit._base.errors import did_you_mean
from toolkit._base.values import NO_TICKET
from toolkit._minecraft.players import listed_players
from toolkit.helpers import Json, open_background

from . import streams
from .broker import KEPT_SECONDS, Broker, open_broker
from .calls import Caller, OnProgress, ServerClient

T = TypeVar("T")

_SURVEY_SECONDS = 4
_RETRY_SECONDS = 1
_LOOK_AGAIN_SECONDS = 10
_SERVERS: Json = {
    "name": "servers",
    "tool": "mc_servers",
    "description": "The network's servers: which are up, and who plays on each. Every other tool takes one "
    "as `server`. Leave that out beside a context_id, a player or a ticket, which find their own.",
    "effect": "read",
    "requires": [],
    "schema": {"type": "object", "properties": {}},
    "ownerOnlyParams": [],
}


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

    def network(self, token: str | None, agent: str | None) -> "Network":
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


class Network(Client):
    """Every server as one client, for an agent: each operation takes `server`, or finds its own."""

    def __init__(self, fleet: Fleet, token: str | None, agent: str | None) -> None:
        self._fleet = fleet
        self._credentials = token, agent
        self._offered: dict[str, list[Json]] = {}  # kept while a server is down, so the list holds still

    @staticmethod
    def widened(entries: list[Json]) -> list[Json]:
        """One that has a `server` parameter of its own could not be sent anywhere."""

        def with_server(schema: Json) -> Json:
            return schema | {"properties": schema["properties"] | {"server": {"type": "string"}}}

        usable = (entry for entry in entries if "server" not in entry["schema"]["properties"])
        return [_SERVERS, *(entry | {"schema": with_server(entry["schema"])} for entry in usable)]

    async def operations(self, *, changed_from: list[Json] | None = None, fitted: bool = False) -> list[Json]:
        """Whatever some server offers."""
        while True:
            found = await self._fleet.survey(lambda server: self._client(server).operations(fitted=fitted))
            for server, offered in found.items():
                if not isinstance(offered, ToolkitError):
                    self._offered[server] = offered
                elif not offered.retryable:
                    self._offered.pop(server, None)
            if not (listings := [self._offered[server] for server in found if server in self._offered]):
                raise next(error for error in found.values() if isinstance(error, ToolkitError))
            merged: dict[str, Json] = {}
            for entry in (entry for listing in listings for entry in listing):
                if not merged.setdefault(entry["name"], entry).get("listed", True):
                    merged[entry["name"]] = entry
            takes_tickets = {"ticket": True} if self._is_woken() else {}
            if (entries := self.widened([each | takes_tickets for each in merged.values()])) != changed_from:
                return entries
            await trio.sleep(_LOOK_AGAIN_SECONDS)

    async def request(
        self,
        operation: str,
        params: Mapping[str, object] | None = None,
        *,
        key: str | None = None,
        timeout: float | None = None,
        on_progress: OnProgress | None = None,
        ticket: str | None = None,
    ) -> Any:
        if operation == _SERVERS["name"]:
            return await self._overview()
        params = dict(params or {})
        if named := params.pop("server", None):
            server = await self._fleet.named(str(named))
        else:
            server, speaker = await self._find(params, ticket)
            may_follow = operation == "reply" and not params.get("player")  # with both, it is refused
            if may_follow and speaker and (now_on := await self._moved_to(server, speaker)):
                # The context and the ticket mean nothing there.
                server, params, ticket = now_on, params | {"context_id": None, "player": speaker}, None
        ticket = ticket or (NO_TICKET if self._is_woken() else None)
        try:
            result = await self._client(server).request(
                operation, params, key=key, timeout=timeout, on_progress=on_progress, ticket=ticket
            )
        except ToolkitError as error:
            raise ToolkitError(error.code, error.message, error.details | {"server": server}) from None
        return {"server": server} | result if isinstance(result, dict) else result

    def _is_woken(self) -> bool:
        """If one server's players give the agent orders, it must not see everything on another."""
        return any(entry.get("ticket") for listing in self._offered.values() for entry in listing)

    def _client(self, server: str) -> Client:
        return self._fleet.client(server, *self._credentials)

    async def _overview(self) -> Json:
        async def look(server: str) -> Json:
            await self._fleet.client(server).call("ping")  # one that refuses this agent is up all the same
            try:
                state = await self._client(server).request("state", timeout=2)
            except ToolkitError as error:
                return {"up": error.code != "not_connected", "error": error.message}
            return {"up": True, "players": [player.name for player in listed_players(state)]}

        return {
            "servers": [
                {"name": name}
                | ({"up": False, "error": seen.message} if isinstance(seen, ToolkitError) else seen)
                for name, seen in (await self._fleet.survey(look)).items()
            ]
        }

    async def _find(self, params: Json, ticket: str | None) -> tuple[str, str | None]:
        """The server, and for a context who spoke. It never guesses: one that is down may be meant."""
        if len(servers := await self._fleet.servers()) == 1:
            return servers[0], None
        why, found = "", {}
        if context_id := params.get("context_id"):
            why, found = "No server that is up knows that context_id. ", await self._speakers_in(context_id)
        elif player := params.get("player"):
            found = dict.fromkeys(await self._servers_of(str(player)))
            why = f"{str(player)[:80]!r} is online on {' and '.join(found) or 'no server that is up'}. "
        elif ticket:
            asked = await self._fleet.survey(lambda each: self._client(each).request("ping", ticket=ticket))
            why, found = "No server that is up knows that ticket. ", dict.fromkeys(_answers(asked))
        if len(found) == 1:
            return next(iter(found.items()))
        raise ToolkitError("bad_request", f"{why}Nothing was run. Give server, one of: {', '.join(servers)}.")

    async def _speakers_in(self, context_id: object) -> dict[str, str | None]:
        """Only the way is found with the key's own rights. The call itself is judged as the agent's."""
        asked = await self._fleet.survey(
            lambda server: self._fleet.client(server).request("context_speaker", {"context_id": context_id})
        )
        return {server: known["player"] for server, known in _answers(asked).items() if known["known"]}

    async def _servers_of(self, player: str) -> list[str]:
        asked = await self._fleet.survey(lambda server: self._is_on(server, player))
        return [server for server, is_on in _answers(asked).items() if is_on]

    async def _moved_to(self, server: str, player: str) -> str | None:
        try:
            if await self._is_on(server, player):
                return None
        except ToolkitError:
            pass  # a game that is down has no players
        return next(iter(await self._servers_of(player)), None)

    async def _is_on(self, server: str, player: str) -> bool:
        state = await self._fleet.client(server).request("state", timeout=2)
        known_as = (str(who) for each in listed_players(state) for who in (each.name, each.uuid))
        return player.strip().lower() in map(str.lower, known_as)


def _answers(asked: dict[str, T | ToolkitError]) -> dict[str, T]:
    return {server: answer for server, answer in asked.items() if not isinstance(answer, ToolkitError)}
