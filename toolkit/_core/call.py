"""What stands behind the public `Plugin` and `Call`. Built-ins may use the rest of it."""

import math
import re
from collections.abc import Awaitable
from typing import TYPE_CHECKING, Any

import trio

from toolkit._call import Call, Caller, Plugin, Store
from toolkit._client import EventStream
from toolkit._core.access import check_owner_only
from toolkit._core.execution import Execution
from toolkit._core.game import GamePort, unsupported
from toolkit._core.registry import LoadedPlugin, Operation
from toolkit._errors import ToolkitError
from toolkit._json import Json, decode, encode, to_plain

if TYPE_CHECKING:
    from toolkit._core.core import Core

MAX_EVENT_BYTES = 65_536
MAX_INVOKE_DEPTH = 16
_EVENT_NAME = re.compile(r"[a-z][a-z0-9_]{0,63}")
_FORGEABLE = frozenset({"context_id", "contextId", "echo", "replay"})


class RunningPlugin(Plugin):
    def __init__(self, core: "Core", plugin: LoadedPlugin) -> None:
        self.core = core
        self._plugin = plugin

    @property
    def settings(self) -> Any:
        return self._plugin.settings

    @property
    def store(self) -> Store:
        return self.core.store(f"{'builtin' if self._plugin.builtin else 'plugin'}:{self._plugin.name}")

    def emit(self, name: str, /, **fields: object) -> None:
        if not _EVENT_NAME.fullmatch(name):
            raise ValueError(f"name an event with lower-case letters, digits and _, not {name!r}")
        if reserved := _FORGEABLE & set(fields):
            raise ValueError(f"an event cannot set {', '.join(sorted(reserved))}")
        event = to_plain(fields) | {"type": f"{self._plugin.name}.{name}", "category": "plugin"}
        if len(encode(event)) > MAX_EVENT_BYTES:
            raise ValueError(f"an event holds at most {MAX_EVENT_BYTES:,} bytes")
        self.core.events.publish([event])

    def events(self, *categories: str, since: int | None = None) -> EventStream:
        return self.core.client("plugin").events(*categories, since=since)


class RunningCall(RunningPlugin, Call):
    def __init__(self, execution: Execution, operation: Operation, depth: int = 0) -> None:
        self._depth = depth
        self.core = execution.core
        self._plugin = operation.plugin
        self.execution = execution
        self.operation = operation

    @property
    def game(self) -> GamePort:
        return GamePort(self.execution)

    @property
    def caller(self) -> Caller:
        agent = self.execution.agent
        return Caller(agent.name, agent.role, agent.player)

    @property
    def state(self) -> Any:
        return self._plugin.state

    def progress(self, done: float, total: float | None = None, message: str = "") -> None:
        amounts = (done, 0 if total is None else total)
        if not all(type(amount) in (int, float) and math.isfinite(amount) for amount in amounts):
            raise TypeError("progress takes finite numbers, and then a message")
        if self.execution.on_progress:
            self.execution.on_progress(done, total, to_plain(str(message)))

    async def invoke(self, operation: str, /, **params: object) -> Any:
        if self._depth == MAX_INVOKE_DEPTH:
            raise RecursionError(f"operations may invoke one another at most {MAX_INVOKE_DEPTH} deep")
        # Else a loop round an operation that never waits would outlast its deadline.
        if not self._plugin.builtin:
            await trio.lowlevel.checkpoint()
        registry = self.core.registry
        found = registry.find(operation, registry.operations.keys)
        cleaned = found.signature.clean(params)
        check_owner_only(self.execution.agent, found, cleaned)
        arguments = found.signature.bind(cleaned)
        inner = RunningCall(self.execution, found, self._depth + 1)
        if found.needs_game:
            await self.core.link.wait_connected()
            inner.check_capabilities()
        result = await inner.run(arguments)
        if found.declared.effect and not found.declared.requires:  # a change that never passes the game port
            self.execution.record(found.name)
        return result

    def check_capabilities(self) -> None:
        if missing := self.core.access.missing(self.operation):
            raise unsupported(self.operation.name, missing, self.core.link)

    def run(self, arguments: Json) -> Awaitable[Any]:
        declared = self.operation.declared
        if declared.effect and not declared.requires:  # what it changes, it changes out of our sight
            self.execution.begin()
        if self._plugin.builtin:
            return self.operation.handler(self, **arguments)
        return self._run_third_party(arguments)

    async def _run_third_party(self, arguments: Json) -> Any:
        try:
            result = await self.operation.handler(self, **arguments)
        except (Exception, BaseExceptionGroup, KeyboardInterrupt, GeneratorExit, trio.Cancelled):
            raise
        except BaseException as error:  # asyncio's CancelledError, say, which would end the daemon
            raise RuntimeError(repr(error)) from error
        try:
            return decode(encode(to_plain(result)))  # the same in-process as over a wire
        except ValueError as error:
            raise ToolkitError(
                "internal", f"{self.operation.label} returned what JSON cannot hold: {error}."
            ) from None
