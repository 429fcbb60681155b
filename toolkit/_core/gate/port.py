"""The `Game` of one call."""

import contextlib
import functools
import math
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar, cast

import msgspec
from attrs import frozen

from toolkit._base.effect import Effect
from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json
from toolkit._core.calls.call import RunningCall
from toolkit._core.events.contexts import Contexts
from toolkit._core.game.world_files import CAPABILITY
from toolkit._core.gate.batch import CommandBatch, Submit
from toolkit._core.gate.gate import Gate
from toolkit._core.policy.keys import SEE_OTHERS
from toolkit._core.scope.view import Viewer, position_of
from toolkit._core.scope.woken import WokenScope
from toolkit._interfaces.game import Batch, Blueprint, Game, Reading, Revisable
from toolkit._interfaces.link import Op, Request
from toolkit._interfaces.plugin import Scope
from toolkit._minecraft.classifier import classify
from toolkit._minecraft.glances import Place
from toolkit._minecraft.players import Player, listed_players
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
class GamePort(Game):
    _gate: Gate
    _contexts: Contexts
    _call: RunningCall
    _is_guarded: bool

    @property
    def capabilities(self) -> frozenset[str]:
        return self._gate.link.capabilities

    async def command(self, command: str) -> list[str]:
        return list((await self.request(Op.COMMAND, command=command)).get("output", ()))

    async def state(self) -> Json:
        return await self.request(Op.STATE)

    async def player(self, who: str) -> Json:
        return await self.request(Op.PLAYER, player=who)

    async def online(self, who: str) -> Json | None:
        if "player" not in self.capabilities:
            wanted = who.strip().lower()
            for listed in (await self.state()).get("playerList", ()):
                is_theirs = wanted.replace("-", "") == listed["uuid"].replace("-", "")
                if is_theirs or wanted == listed["name"].lower():
                    return dict(listed)
            return None
        reply = await self.request(Op.PLAYER, player=who, brief=True)
        return reply["player"] if reply.get("found") else None

    def batch(self, commands: Iterable[str]) -> Batch:
        if isinstance(commands, str):
            raise TypeError("a batch takes a list of commands")
        requests = [self._gate.prepare(self._call, Op.COMMAND, {"command": text}) for text in commands]
        return CommandBatch(self._gate.link, requests, self._call.progress, self._sending)

    async def context(self, context_id: str) -> Json:
        self._call.check_running()
        if (known := self._contexts.find(context_id)) is None:
            return await self._context_from_game(context_id)
        if known["source"] == "event" and self._gate.link.connected:  # the whole bundle may be on its way
            with contextlib.suppress(ToolkitError):
                if (fresh := await self._context_from_game(context_id))["status"] == "ok":
                    return fresh
        return known

    async def request(self, op: str, /, **params: Any) -> Json:
        self._call.check_running()
        await self._gate.link.wait_connected()
        request = self._gate.prepare(self._call, op, params)
        async with self._sending([request]) as submit:
            return await submit(request).result()

    def _sending(self, requests: list[Request]) -> AbstractAsyncContextManager[Submit]:
        if self._is_guarded:
            return self._gate.blocks.sending(self._call, requests)
        return contextlib.nullcontext(functools.partial(self._gate.submit, self._call))

    async def read_world(self, reader: Callable[[SavedWorld], T], *, max_age: float = 15) -> Reading[T]:
        self._call.check_running()
        link = self._gate.link
        await link.wait_started()
        if not (world := link.files.world):
            raise link.unsupported("Reading the world", [CAPABILITY])
        asked = link.now()
        stale = await link.saves.refresh(world, max_age)
        may_have_changed = max_age < math.inf and "command" in link.capabilities
        age = max(0, asked - link.saves.saved_at) if may_have_changed and not stale else 0

        def read() -> Reading[T]:
            as_of = max(link.saves.saved_at, world.saved_at())
            return Reading(reader(world), int(as_of * 1000), stale, age)

        return await link.files.read(self._call.caller.name, read)

    async def check_edit(self, difference: Difference) -> bool:
        return await self._gate.blocks.check_edit(self._call, difference, None)

    async def edit(self, difference: Difference, label: str = "", blueprint: Blueprint | None = None) -> Json:
        self._call.permit.check_not_store_only()
        return await self._gate.blocks.edit(self._call, difference, label, blueprint)

    async def revisable(self, edit: int) -> Revisable:
        return await self._gate.blocks.revisable(self._call, edit)

    async def _context_from_game(self, context_id: str) -> Json:
        reply = await self.request(Op.CONTEXT, id=context_id)
        return {name: reply.get(name) for name in ("status", "context", "ageMillis")} | {"source": "game"}


@frozen
class ScopedPort(GamePort):
    """For an agent that a receiver names. A request that is not known here needs a yes."""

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
        players = listed_players(await self.state())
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
        is_seen = await self._scope.sees(msgspec.convert(player, Player), player.get("dimension"))
        return _only(player, _IN_SIGHT if is_seen else _IDENTITY)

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
            elif await self._scope.sees(msgspec.convert(entity, Player), centre.dimension):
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
