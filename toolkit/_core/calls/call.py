"""What stands behind the public `Call`."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import trio
from attrs import frozen

from toolkit._base.errors import ToolkitError
from toolkit._base.tasks import contained
from toolkit._base.values import Json, Record, decode, encode, to_json, to_plain
from toolkit._clients.client import Client, EventStream
from toolkit._core.calls.execution import Execution
from toolkit._core.events.contexts import Contexts
from toolkit._core.gate.gate import Gate
from toolkit._core.gate.scoped_port import ScopedPort
from toolkit._core.plugins.registry import LoadedPlugin, Operation, Registry
from toolkit._core.policy.access import Access, check_owner_only
from toolkit._core.policy.keys import CANNOT_UNDO, NO_UNDO, REMOVE_ITEMS
from toolkit._core.policy.origins import speaker_key
from toolkit._core.scope.woken import WokenScope
from toolkit._features.edits.author import Tally
from toolkit._features.edits.editor import Editor
from toolkit._features.edits.port import GuardedPort
from toolkit._features.edits.raw_command_guard import Net
from toolkit._interfaces.image import Image
from toolkit._interfaces.link import LinkStatus
from toolkit._interfaces.operation import Assessment
from toolkit._interfaces.plugin import Call, Caller, Plugin, Role
from toolkit._interfaces.scope import Scope
from toolkit._interfaces.store import Store
from toolkit._minecraft.classifier import PREFIX
from toolkit._settings.model import Config

MAX_INVOKE_DEPTH = 16
_WHOLE = Scope()


@frozen
class Reach:
    """What a running operation can reach."""

    registry: Registry
    access: Access
    gate: Gate
    contexts: Contexts
    editor: Editor
    net: Net
    handle_of: Callable[[LoadedPlugin], Plugin]
    last_seq: Callable[[], int]


@frozen
class _Invoking(Client):
    """Lets a stream of events poll as the call itself."""

    _call: Call

    async def request(self, operation: str, params: Mapping[str, object] | None = None, **_: object) -> Any:
        return await self._call.invoke(operation, **params or {})


class RunningCall(Call):
    def __init__(
        self, reach: Reach, execution: Execution, operation: Operation, outer: "RunningCall | None" = None
    ) -> None:
        self.execution = execution
        self.operation = operation
        self._reach = reach
        self._outer = outer
        self._depth: int = outer._depth + 1 if outer else 0
        self._has_ended = False
        self.woken: WokenScope | None = outer.woken if outer else None
        if execution.is_woken and not outer:
            self.woken = WokenScope(execution, self.unscoped_game, reach.gate.link)

    @property
    def settings(self) -> Any:
        return self.operation.plugin.settings

    @property
    def state(self) -> Any:
        return self.operation.plugin.state

    @property
    def config(self) -> Config:
        return self._reach.gate.link.config

    @property
    def link(self) -> LinkStatus:
        return self._reach.gate.link

    @property
    def caller(self) -> Caller:
        agent, origin = self.execution.agent, self.execution.origin
        is_sure = bool(origin and origin.sure_uuid)
        return Caller(agent.name, agent.role.value, agent.player, self.execution.serves, is_sure)

    @property
    def scope(self) -> Scope:
        self.check_running()
        return self.woken or _WHOLE

    @property
    def assessment(self) -> Assessment:
        return self.execution.assessment

    @property
    def game(self) -> GuardedPort:
        whole, reach = self.unscoped_game, self._reach
        if not self.woken:
            return whole
        return ScopedPort(reach.gate, reach.contexts, self, reach.editor, reach.net, self.woken, whole)

    @property
    def unscoped_game(self) -> GuardedPort:
        self.check_running()
        reach = self._reach
        return GuardedPort(reach.gate, reach.contexts, self, reach.editor, reach.net)

    @property
    def is_owner(self) -> bool:
        is_direct = self._outer.is_owner if self._outer else self.execution.agent.role is Role.OWNER
        return is_direct and self.operation.plugin.builtin

    @property
    def name(self) -> str:
        return self.execution.operation.name

    @property
    def served(self) -> str | None:
        origin = self.execution.origin
        return (speaker_key(origin) or f"event:{origin.serves.seq}") if origin else None

    @property
    def acts_for(self) -> str | None:
        if origin := self.execution.origin:
            return origin.sure_uuid
        return None if self.scope.is_woken else self.execution.agent.player

    @property
    def tally(self) -> Tally:
        return self.execution.tally

    def confirm_unknown_place(self) -> None:
        self.execution.confirm_unknown_place()

    def confirm_no_undo(self, why: str) -> None:
        if self.execution.agent.role is Role.ASSISTANT:
            self.execution.require(NO_UNDO, f"{why} {CANNOT_UNDO}")

    def confirm_removing_items(self, verb: str, losses: str) -> None:
        if self.execution.agent.role is Role.ASSISTANT and PREFIX + verb in (self.execution.authorised or ()):
            self.execution.require(REMOVE_ITEMS, losses)

    @property
    def store(self) -> Store:
        return self._plugin().store

    def now(self) -> float:
        return self._reach.gate.link.now()

    def emit(self, name: str, /, **fields: object) -> None:
        self._plugin().emit(name, **fields)

    def events(self, *categories: str, since: int | None = None) -> EventStream:
        if self.woken:
            return _Invoking(self).events(
                *categories, since=self._reach.last_seq() if since is None else since
            )
        return self._plugin().events(*categories, since=since)

    def progress(self, done: float, total: float | None = None, message: str = "") -> None:
        self.check_running()
        amounts = (done, 0 if total is None else total)
        if not all(type(amount) in (int, float) and math.isfinite(amount) for amount in amounts):
            raise TypeError("progress takes finite numbers, and then a message")
        if on_progress := self.execution.request.on_progress:
            on_progress(done, total, to_plain(str(message)))

    def on_error(self, details: Callable[[], Mapping[str, Any]]) -> None:
        self.execution.report = details

    @property
    def reads(self) -> Mapping[str, bool]:
        return self.execution.reads

    @property
    def signature(self) -> str | None:
        """A plugin or an owner's tool words its own lines, unless players steer its caller."""
        execution, agent = self.execution, self.execution.agent
        is_plugins = agent.name.startswith("plugin:") or not execution.operation.plugin.builtin
        is_signed = agent.role is Role.ASSISTANT and (execution.is_woken or not is_plugins)
        return agent.name if is_signed else None

    def check_running(self) -> None:
        """Its caller's authority ends with the operation, and with each that invoked it."""
        if self._has_ended:
            raise ToolkitError(
                "forbidden",
                f"{self.operation.label} has returned, so its Call can no longer be used. "
                "Between calls, use the Plugin that a listener or the lifespan hook is handed.",
            )
        if self._outer:
            self._outer.check_running()

    def check_caller(self) -> None:
        self.check_running()
        self.execution.check_caller()

    def bind(self) -> None:
        if self.execution.entry is None and (self.execution.claim or self.execution.run):
            self.check_caller()
            self._check_authorised()
            self.execution.bind()

    def record(self, change: str) -> None:
        self.check_caller()
        self._check_authorised()
        self.execution.record(change)

    async def invoke(self, operation: str, /, **params: object) -> Any:
        if self._depth == MAX_INVOKE_DEPTH:
            raise RecursionError(f"operations may invoke one another at most {MAX_INVOKE_DEPTH} deep")
        await (
            trio.lowlevel.checkpoint()
        )  # or a loop round an operation that never waits would have no deadline
        self.check_running()
        registry = self._reach.registry
        found = registry.find(operation, registry.operations.keys)
        cleaned = found.signature.clean(params)
        check_owner_only(self.execution.agent, found, cleaned)
        arguments = found.signature.bind(cleaned)
        with RunningCall(self._reach, self.execution, found, self) as inner:
            await inner.wait_for_game()
            result = await inner.run(arguments)
        if found.declared.effect and not found.declared.requires:  # a change that never passes the gate
            self.execution.record(found.name)
        return result

    def __enter__(self) -> "RunningCall":
        return self

    def __exit__(self, *_: object) -> None:
        self._has_ended, self.woken = True, None  # the scope leads back here

    async def wait_for_game(self) -> None:
        if self.operation.needs_game:
            link = self._reach.gate.link
            await link.wait_connected()
            if missing := self._reach.access.missing(self.operation):
                raise link.unsupported(self.operation.name, missing)
        elif "world_files" in self.operation.declared.requires:
            await self._reach.gate.link.wait_started()

    async def run(self, arguments: Json) -> Any:
        operation = self.operation
        self.check_running()
        if (
            operation.declared.effect and not operation.declared.requires
        ):  # it changes things out of our sight
            self._check_authorised()
            self.execution.begin()
        with contained():
            result = await operation.handler(self, **arguments)
        if isinstance(result, Image):
            result = {"image": result}
        elif isinstance(result, Record | list):
            result = to_json(result)
        if operation.plugin.builtin:  # their tests show that they return JSON, and some results are large
            return (
                result | {"edit": edit}
                if (edit := self.tally.raw_edit) and isinstance(result, dict)
                else result
            )
        try:
            return decode(encode(to_plain(result)))  # the same in-process as over a wire
        except ValueError as error:
            raise ToolkitError(
                "internal", f"{operation.label} returned what JSON cannot hold: {error}."
            ) from None

    def _check_authorised(self) -> None:
        execution = self.execution
        if execution.operation.declared.assess and execution.authorised is None:
            raise ToolkitError(
                "forbidden", f"{execution.operation.label} may only read while it assesses a call."
            )

    def _plugin(self) -> Plugin:
        self.check_running()
        return self._reach.handle_of(self.operation.plugin)
