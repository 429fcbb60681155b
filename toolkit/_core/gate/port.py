"""The `Game` of one call."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar

from attrs import frozen

from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json
from toolkit._core.calls.call import RunningCall
from toolkit._core.events.contexts import Contexts
from toolkit._core.game.world_files import CAPABILITY
from toolkit._core.gate.batch import CommandBatch, Submit
from toolkit._core.gate.gate import Gate
from toolkit._interfaces.game import Batch, Game, Reading
from toolkit._interfaces.request import Op, Request
from toolkit.worlds import Difference, SavedWorld

T = TypeVar("T")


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

    async def edit(self, difference: Difference, label: str = "") -> Json:
        return await self._gate.blocks.edit(self._call, difference, label)

    async def _context_from_game(self, context_id: str) -> Json:
        reply = await self.request(Op.CONTEXT, id=context_id)
        return {name: reply.get(name) for name in ("status", "context", "ageMillis")} | {"source": "game"}
