"""The `Game` of a call by an agent that a receiver names. A request that is not known here needs a yes."""

import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Any, TypeVar, cast

from attrs import frozen

from toolkit._base.effect import Effect
from toolkit._base.values import Json
from toolkit._core.calls.call import RunningCall
from toolkit._core.events.contexts import Contexts
from toolkit._core.gate.batch import Submit
from toolkit._core.gate.gate import Gate
from toolkit._core.gate.port import GamePort
from toolkit._core.policy.keys import SEE_OTHERS
from toolkit._core.scope.view import Viewer, position_of
from toolkit._core.scope.woken import WokenScope
from toolkit._interfaces.game import Game, Reading
from toolkit._interfaces.request import Op, Request
from toolkit._interfaces.scope import Scope
from toolkit._minecraft.classifier import classify
from toolkit._minecraft.glances import Place
from toolkit.worlds import Difference, SavedWorld

T = TypeVar("T")

_BLIND = frozenset({Op.COMMAND, Op.CHAT, Op.MARK, Op.WAIT})  # the first two are judged as they are sent
_PUBLIC_STATE = frozenset(
    """type millis instance protocol modVersion serverVersion tick inWorld levelName players
    unavailable""".split()  # noqa: SIM905
)
_IDENTITY = ("name", "uuid", "type")
_IN_SIGHT = (*_IDENTITY, "dimension", "x", "y", "z")
_PLAYER = "minecraft:player"


@frozen
class ScopedPort(GamePort):
    _scope: WokenScope
    _whole: Game

    async def request(self, op: str, /, **params: Any) -> Json:
        if op in _BLIND or self._scope.is_whole:
            return await GamePort.request(self, op, **params)
        if op == Op.STATE:
            return await self._state()
        if op == Op.PLAYER:
            return await self._player(params)
        if op == Op.ENTITIES:
            return await self._entities(params)
        self._gate.prepare(self._call, op, params)  # a request that cannot be made is not worth an ask
        self._scope.require(SEE_OTHERS, f"The game's answer to {op} may tell of any player or place.")
        return await self._whole.request(op, **params)

    async def context(self, context_id: str) -> Json:
        known = await self._whole.context(context_id)
        if known["context"]:
            self._scope.open_context(context_id, known["context"])
        return known

    async def read_world(self, reader: Callable[[SavedWorld], T], *, max_age: float = 15) -> Reading[T]:
        from toolkit._core.scope.fence import FencedWorld, OutOfSightError  # which imports numpy

        scope = self._scope
        if not scope.is_whole:
            viewers = await scope.viewers()

            def fenced(world: SavedWorld) -> T:
                return reader(cast(SavedWorld, FencedWorld(world, viewers, scope.is_served)))

            try:
                return await self._whole.read_world(fenced, max_age=max_age)
            except OutOfSightError as error:
                scope.require(SEE_OTHERS, str(error))
        return await self._whole.read_world(reader, max_age=max_age)

    async def check_edit(self, difference: Difference) -> bool:
        """Trying boxes would find a hidden player, so one stops only the edit itself."""
        players = (await self.state()).get("playerList", [])
        return await self._gate.blocks.check_edit(self._call, difference, players)

    @contextlib.asynccontextmanager
    async def _sending(self, requests: list[Request]) -> AsyncIterator[Submit]:
        """An agent's own commands were judged with its call. A yes to an operation covers its changes."""
        unjudged = {}
        for request in requests:
            command = self._gate.change(self._call, request).command
            if command and command not in self._call.permit.reads:
                effect = max(classify(command, self._call.config.policy.commands).values())
                if not ((changes := request.changes and effect >= Effect.WRITE) and self._scope.has_a_yes):
                    unjudged[command] = changes
        await self._scope.check_commands(unjudged)
        async with GamePort._sending(self, requests) as submit:
            yield submit

    async def _state(self) -> Json:
        state = await self._whole.state()
        public = {key: value for key, value in state.items() if key in _PUBLIC_STATE}
        if "playerList" in state:
            public["playerList"] = [await self._listed(each) for each in state["playerList"]]
        return public

    async def _listed(self, player: Json) -> Json:
        return _only(
            player, _IN_SIGHT if await self._scope.sees(player, player.get("dimension")) else _IDENTITY
        )

    async def _player(self, params: Json) -> Json:
        reply = await self._whole.request(Op.PLAYER, **params)
        if not reply.get("found"):
            return reply
        if params.get("brief"):
            return _only(reply, ("type", "query", "found")) | {"player": await self._listed(reply["player"])}
        if not self._scope.is_served(reply["player"].get("uuid") or ""):
            self._scope.check_player(reply["player"].get("name") or params["player"])
        return reply

    async def _entities(self, params: Json) -> Json:
        """Only a census round a standpoint itself counts nothing that is out of sight."""
        viewers, around = await self._scope.viewers(), params.get("around")
        centre = Viewer.of(around) if around else next(iter(viewers), None)
        if not (centre and await self._scope.reaches(Place(centre.dimension, (centre.position,)))):
            self._scope.require(SEE_OTHERS, "It would list entities that are not round its player.")
            return await self._whole.request(Op.ENTITIES, **params)
        radius = min(params.get("radius") or Scope.REACH, Scope.REACH)
        is_census = params.get("census") and await self._scope.reaches(
            Place(centre.dimension, (centre.position,), radius - 2)  # they may have taken a step meanwhile
        )
        around = {"dimension": centre.dimension, **dict(zip("xyz", centre.position, strict=True))}
        reply = await self._whole.request(Op.ENTITIES, radius=radius, around=around, census=is_census)
        if reply.get("dimension") != centre.dimension:  # the mod's, which is where its first player is
            return {"type": "entities", "dimension": "another one", "entities": []}
        shown = []
        for entity in reply["entities"]:
            at = position_of(entity)
            if not (at and "type" in entity and await self._scope.reaches(Place(centre.dimension, (at,)))):
                continue
            if entity["type"] != _PLAYER:
                shown.append(entity)
            elif await self._scope.sees(entity, centre.dimension):
                shown.append(_only(entity, _IN_SIGHT))
        if "census" in reply:
            reply["census"] = [
                group for group in reply["census"] if group["type"] not in (_PLAYER, "unknown")
            ]
        return reply | {"entities": shown}


def port_for(
    gate: Gate, contexts: Contexts, call: RunningCall, scope: WokenScope | None, *, is_guarded: bool = True
) -> Game:
    whole = GamePort(gate, contexts, call, is_guarded)
    return ScopedPort(gate, contexts, call, is_guarded, scope, whole) if scope else whole


def _only(record: Json, keys: tuple[str, ...]) -> Json:
    return {key: value for key, value in record.items() if key in keys}
