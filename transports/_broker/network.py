"""Every server as one client, for an agent: each operation takes `server`, or finds its own."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Protocol, TypeVar

import trio

from toolkit import Client, ToolkitError
from toolkit._base.envelope import NO_TICKET
from toolkit.helpers import Json

from .calls import OnProgress

T = TypeVar("T")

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


class Servers(Protocol):
    def client(self, server: str, token: str | None = None, agent: str | None = None) -> Client: ...

    async def servers(self) -> list[str]: ...

    async def named(self, name: str) -> str: ...

    async def survey(self, read: Callable[[str], Awaitable[T]]) -> dict[str, T | ToolkitError]: ...


class Network(Client):
    def __init__(self, fleet: Servers, token: str | None, agent: str | None) -> None:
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
            return {"up": True, "players": [player["name"] for player in state.get("playerList") or ()]}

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
        known_as = (
            str(each.get(field)) for each in state.get("playerList") or () for field in ("name", "uuid")
        )
        return player.strip().lower() in map(str.lower, known_as)


def _answers(asked: dict[str, T | ToolkitError]) -> dict[str, T]:
    return {server: answer for server, answer in asked.items() if not isinstance(answer, ToolkitError)}
