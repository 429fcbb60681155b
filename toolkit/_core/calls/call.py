"""The one object that stands for a call: operations, the gate and features are all handed it."""

import contextlib
import math
from collections.abc import Callable, Mapping
from typing import Any, Protocol, Self, TypeVar, cast

import trio
from attrs import frozen

from toolkit._base.effect import Effect
from toolkit._base.errors import ToolkitError
from toolkit._base.tasks import contained
from toolkit._base.values import Json, Record, decode, encode, to_json, to_plain
from toolkit._clients.client import Client, EventStream
from toolkit._core.calls.ledger import Attachment, Ledger
from toolkit._core.events.fields import PUBLIC, Audience
from toolkit._core.events.log import Events
from toolkit._core.game.connection import GameConnection
from toolkit._core.plugins.registry import LoadedPlugin, Operation, Registry
from toolkit._core.policy.access import check_owner_only
from toolkit._core.policy.permit import Permit
from toolkit._core.scope.woken import WokenScope
from toolkit._interfaces.game import Game
from toolkit._interfaces.operation import Assessment, Image
from toolkit._interfaces.plugin import Call, Caller, Plugin, Role, Scope
from toolkit._interfaces.store import Store
from toolkit._settings.model import Config

MAX_INVOKE_DEPTH = 16
_WHOLE = Scope()

T = TypeVar("T")
A = TypeVar("A", bound=Attachment)


class Ports(Protocol):
    def __call__(self, call: "RunningCall", scope: WokenScope | None, *, is_guarded: bool = True) -> Game: ...


@frozen
class Surroundings:
    """The same for every call."""

    registry: Registry
    link: GameConnection
    events: Events
    port_for: Ports
    handle_of: Callable[[LoadedPlugin], Plugin]


@frozen
class _Invoking(Client):
    """Lets a stream of events poll as the call itself."""

    _call: Call

    async def request(self, operation: str, params: Mapping[str, object] | None = None, **_: object) -> Any:
        return await self._call.invoke(operation, **params or {})


class RunningCall(Call):
    """An operation that it invokes gets an `inner` one, with the same permit and ledger."""

    _arguments: Json
    _is_assessing = False

    def __init__(
        self,
        surroundings: Surroundings,
        permit: Permit,
        ledger: Ledger,
        operation: Operation,
        outer: "RunningCall | None" = None,
    ) -> None:
        self.permit = permit
        self.ledger = ledger
        self.operation = operation
        self.request, self.agent, self.origin = permit.request, permit.agent, permit.origin
        self._surroundings = surroundings
        self._outer = outer
        self._depth: int = outer._depth + 1 if outer else 0
        self._has_ended = False
        # What is entered here is left when the operation that was called has returned.
        self.until_end: contextlib.AsyncExitStack = outer.until_end if outer else contextlib.AsyncExitStack()
        self.woken: WokenScope | None = outer.woken if outer else None
        if permit.is_woken and not outer:
            self.woken = WokenScope(permit, self.unscoped_game, surroundings.link)

    def inner(self, operation: Operation) -> "RunningCall":
        return RunningCall(self._surroundings, self.permit, self.ledger, operation, self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._has_ended, self.woken = True, None  # the scope leads back here

    @property
    def settings(self) -> Any:
        return self.operation.plugin.settings

    @property
    def state(self) -> Any:
        return self.operation.plugin.state

    @property
    def store(self) -> Store:
        return self._plugin().store

    @property
    def config(self) -> Config:
        return self._surroundings.link.config

    @property
    def link(self) -> GameConnection:
        return self._surroundings.link

    @property
    def caller(self) -> Caller:
        agent, origin = self.agent, self.origin
        serves, is_sure = (origin.serves, bool(origin.sure_uuid)) if origin else (None, False)
        return Caller(agent.name, agent.role.value, agent.player, serves, is_sure)

    @property
    def is_owner(self) -> bool:
        """The owner in person, and not through somebody's plugin."""
        is_direct = self._outer.is_owner if self._outer else self.agent.role is Role.OWNER
        return is_direct and self.operation.plugin.builtin

    @property
    def signature(self) -> str | None:
        """The name before its lines in chat. A plugin words its own, unless players steer its caller."""
        permit, agent = self.permit, self.agent
        is_plugins = agent.name.startswith("plugin:") or not permit.operation.plugin.builtin
        is_signed = agent.role is Role.ASSISTANT and (permit.is_woken or not is_plugins)
        return agent.name if is_signed else None

    @property
    def audience(self) -> Audience:
        """A plugin's own stream of events has the owner's token, but it may relay what it hears."""
        if self.request.connection.transport == "plugin":
            return PUBLIC
        return self.permit.authority.audience(self.agent, self.origin, self.request.ticket)

    @property
    def scope(self) -> Scope:
        self.check_running()
        return self.woken or _WHOLE

    @property
    def assessment(self) -> Assessment:
        return self.permit.assessment

    async def plan(self, kind: type[T]) -> T:
        assessment = await self.assess(self._arguments) if self._outer else self.assessment
        if not isinstance(assessment.plan, kind):
            raise TypeError(f"assess made no plan of the type {kind.__name__}")
        return assessment.plan

    @property
    def game(self) -> Game:
        self.check_running()
        return self._surroundings.port_for(self, self.woken)

    @property
    def unscoped_game(self) -> Game:
        self.check_running()
        return self._surroundings.port_for(self, None)

    @property
    def unguarded_game(self) -> Game:
        """For the guard of blocks itself, which records what it changes."""
        return self._surroundings.port_for(self, None, is_guarded=False)

    def attached(self, kind: type[A]) -> A:
        attachments = self.ledger.attachments
        return cast(A, attachments.get(kind) or attachments.setdefault(kind, kind()))

    def now(self) -> float:
        return self.link.now()

    def emit(self, name: str, /, **fields: object) -> None:
        self._plugin().emit(name, **fields)

    def events(self, *categories: str, since: int | None = None) -> EventStream:
        if self.woken:
            newest = self._surroundings.events.last_seq
            return _Invoking(self).events(*categories, since=newest if since is None else since)
        return self._plugin().events(*categories, since=since)

    def progress(self, done: float, total: float | None = None, message: str = "") -> None:
        self.check_running()
        amounts = (done, 0 if total is None else total)
        if not all(type(amount) in (int, float) and math.isfinite(amount) for amount in amounts):
            raise TypeError("progress takes finite numbers, and then a message")
        if on_progress := self.request.on_progress:
            on_progress(done, total, to_plain(str(message)))

    def on_error(self, details: Callable[[], Mapping[str, Any]]) -> None:
        self.ledger.report = details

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
        self.permit.check()

    def _check_may_act(self) -> None:
        if self._outer:
            self._outer._check_may_act()
        if self._is_assessing or (self.operation.declared.assess and self.permit.authorised is None):
            raise ToolkitError("forbidden", f"{self.operation.label} may only read while it assesses a call.")

    def bind(self) -> None:
        """Binds its key ahead of its first change, so that the disk can catch up meanwhile."""
        if self.ledger.entry is None and (self.ledger.claim or self.permit.run):
            self.check_caller()
            self._check_may_act()
            self.ledger.bind()

    def record(self, change: str) -> None:
        self.check_caller()
        self._check_may_act()
        self.ledger.record(change)

    async def invoke(self, operation: str, /, **params: object) -> Any:
        if self._depth == MAX_INVOKE_DEPTH:
            raise RecursionError(f"operations may invoke one another at most {MAX_INVOKE_DEPTH} deep")
        await trio.lowlevel.checkpoint()  # or a loop round one that never waits would have no deadline
        self.check_running()
        registry = self._surroundings.registry
        found = registry.find(operation, registry.operations.keys)
        if found.declared.effect > Effect.STORE:
            self.permit.check_not_store_only()
        cleaned = found.signature.clean(params)
        check_owner_only(self.agent, found, cleaned)
        arguments = found.signature.bind(cleaned)
        with self.inner(found) as inner:
            await inner.wait_for_game()
            result = await inner.run(arguments)
        if found.declared.effect and not found.declared.requires:  # a change that never passes the gate
            self.ledger.record(found.name)
        return result

    async def wait_for_game(self) -> None:
        if self.operation.needs_game:
            await self.link.wait_connected()
            if missing := self.permit.authority.access.missing(self.operation):
                raise self.link.unsupported(self.operation.name, missing)
        elif "world_files" in self.operation.declared.requires:
            await self.link.wait_started()

    async def assess(self, arguments: Json) -> Assessment:
        declared = self.operation.declared
        assert declared.assess, "only an operation with `assess` has a plan"
        self._is_assessing = True
        try:
            with contained():
                assessment = await declared.assess(self, **arguments)
        finally:
            self._is_assessing = False
        if not (isinstance(assessment, Assessment) and assessment.effect <= self.operation.worst_effect):
            raise TypeError(f"assess must return an Assessment whose effect is at most {declared.worst}")
        return assessment

    async def run(self, arguments: Json) -> Any:
        operation, self._arguments = self.operation, arguments
        self.check_running()
        if operation.declared.effect and not operation.declared.requires:  # it acts out of our sight
            self._check_may_act()
            self.ledger.begin()
        with contained():
            result = await operation.handler(self, **arguments)
        if isinstance(result, Image):
            result = {"image": result}
        if operation.plugin.builtin:  # their tests show that they return JSON, and some results are large
            result = to_json(result) if isinstance(result, Record | list) else result
            for attachment in self.ledger.attachments.values() if isinstance(result, dict) else ():
                result = {**result, **attachment.for_result()}
            return result
        try:
            return decode(encode(to_plain(result)))  # the same in-process as over a wire
        except ValueError as error:
            raise ToolkitError(
                "internal", f"{operation.label} returned what JSON cannot hold: {error}."
            ) from None

    def _plugin(self) -> Plugin:
        self.check_running()
        return self._surroundings.handle_of(self.operation.plugin)
