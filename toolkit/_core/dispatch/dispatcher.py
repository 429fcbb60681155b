"""The one road for calls: identify, validate, check capability, assess, authorise, run and record."""

import contextlib
import functools
import logging
from collections.abc import Awaitable, Mapping
from typing import Any

import trio
from attrs import Factory, frozen

from toolkit._base.effect import Effect
from toolkit._base.errors import ToolkitError, clipped, first_cause
from toolkit._base.values import NO_TICKET, Json, checked_timeout, digest, encode, to_plain
from toolkit._clients.client import Client, EventStream, OnProgress
from toolkit._core.calls.call import RunningCall, Surroundings
from toolkit._core.calls.keys import MAX_KEY_LENGTH, Claim, Keys
from toolkit._core.calls.ledger import Ledger
from toolkit._core.dispatch.authorisation import authorise
from toolkit._core.events.fields import Audience
from toolkit._core.gate.gate import Gate
from toolkit._core.plugins.registry import Operation
from toolkit._core.policy.access import check_owner_only
from toolkit._core.policy.agents import Credential
from toolkit._core.policy.approvals import Demand
from toolkit._core.policy.audit import Audit
from toolkit._core.policy.budgets import CALL_OVERHEAD, Budget, Budgets, borrowed_task, parsed_size
from toolkit._core.policy.people import speaker_key
from toolkit._core.policy.permit import Authority, CallRequest, Connection, Permit
from toolkit._core.policy.secrets import Secrets
from toolkit._core.policy.verdicts import verdict_on
from toolkit._core.storage.journal import Journal
from toolkit._interfaces.keyring import keys_from

log = logging.getLogger("toolkit.calls")

MAX_TIMEOUT = 86400
_POLLED = ("operations", "ping")  # by a client itself, so they say nothing about a run


@frozen
class Dispatcher:
    authority: Authority
    surroundings: Surroundings
    _gate: Gate
    _journal: Journal
    _audit: Audit
    _keys: Keys
    _budgets: Budgets
    _secrets: Secrets
    cleanups: set[RunningCall] = Factory(set)  # running now; the daemon does not end under them
    _quiet_until: dict[str, float] = Factory(dict)  # for each agent that was turned away

    def dispatch(self, request: CallRequest, scope: trio.CancelScope | None = None) -> Awaitable[Any]:
        """Cancelling `scope` ends the call with an error that says how far it came.

        Nothing waits before the call is handed to the game, so calls reach it in the order that they came.
        """
        proof = self.authority.agents.proof_in(request.credential)
        if proof and proof.run and request.operation not in _POLLED:
            return proof.run.listing(request.operation, request.params, self._dispatch(request, scope))
        return self._dispatch(request, scope)

    async def _dispatch(self, request: CallRequest, scope: trio.CancelScope | None) -> Any:
        permit = self._identified(request)
        agent, operation, ledger = permit.agent, permit.operation, Ledger(self._journal, self._audit, permit)
        self.authority.tickets.refuse_in(request.params)
        try:
            self.authority.access.check(agent, operation)
            permit.params = operation.signature.clean(request.params)
            check_owner_only(agent, operation, permit.params)
            arguments = operation.signature.bind(permit.params)
            seconds = _seconds(operation, arguments, request.timeout)
        except ToolkitError as error:
            ledger.finish(None, error)
            raise
        scope = scope or trio.CancelScope()
        scope.deadline = trio.current_time() + seconds
        execute = functools.partial(self._execute, permit, ledger, arguments, scope, seconds)
        if request.key is None:
            return await execute()
        _check_key(operation, request.key)
        same, budget = _digest_of(permit, arguments), self._budgets.of(agent)
        return await self._keys.once(agent.name, request.key, same, execute, scope, budget, request.size)

    def budget_of(self, credential: Credential) -> Budget:
        return self._budgets.of(self.authority.agents.behind(credential))

    def audience_of(self, credential: Credential) -> Audience:
        """For a subscription, which is allowed as a call of `events` would be."""
        authority, operation = self.authority, self.surroundings.registry.find("events")
        authority.access.check(agent := authority.agents.identify(credential), operation)
        proof = authority.agents.proof_in(credential)
        origin = proof.origin if proof else None
        authority.approvals.confirm(Demand(agent, operation, origin, {operation.key: Effect.READ}), None)
        return authority.audience(agent, origin)

    def is_key_taken(self, request: CallRequest) -> bool:
        """Whether its key already stands for some other call."""
        permit = self._identified(request)
        signature = permit.operation.signature
        same = _digest_of(permit, signature.bind(signature.clean(request.params)))
        return self._keys.digest_of(permit.agent.name, request.key or "") not in (None, same)

    def audit_refusal(self, request: CallRequest, error: ToolkitError) -> None:
        """For a request that was refused before it became a call."""
        agent = self.authority.agents.behind(request.credential)
        operation = self.surroundings.registry.operations.get(request.operation)
        if agent and operation and not operation.declared.always:  # clients poll the plumbing
            self.authority.tickets.refuse_in(request.params)
            permit = Permit(self.authority, request, agent, None, operation)
            Ledger(self._journal, self._audit, permit).finish(None, error)

    def admit(self, credential: Credential, transport: str) -> None:
        """Raises unless it may connect. A client may try without pause, so one try a minute is recorded."""
        agents, audit = self.authority.agents, self._audit
        try:
            agents.identify(credential)
        except ToolkitError as error:
            agent, now = agents.behind(credential), trio.current_time()
            if agent and now >= self._quiet_until.get(agent.name, now):
                self._quiet_until[agent.name] = now + 60
                with contextlib.suppress(ToolkitError):  # the journal has logged why
                    entry = audit.begin(agent.name, transport, "(connection)", Effect.READ, {}, is_minor=True)
                    audit.finish(entry, verdict_on(None, error))
            raise

    def _identified(self, request: CallRequest) -> Permit:
        authority = self.authority
        try:
            agent = authority.agents.identify(request.credential)
            # A run's token is its proof, and no ticket that the run has come by can replace it.
            proof = request.proof or authority.agents.proof_in(request.credential)
            if not proof and request.ticket not in (None, "", "null", NO_TICKET):
                proof = authority.tickets.proof(request.ticket, agent)
        except ToolkitError as error:
            self.audit_refusal(request, error)
            raise
        operation = self.surroundings.registry.find(
            request.operation, lambda: [offered.name for offered in authority.access.offered(agent)]
        )
        return Permit(authority, request, agent, proof, operation)

    async def _execute(
        self,
        permit: Permit,
        ledger: Ledger,
        arguments: Json,
        scope: trio.CancelScope,
        seconds: float,
        claim: Claim | None = None,
    ) -> Any:
        ledger.claim, operation = claim, permit.operation
        call = RunningCall(self.surroundings, permit, ledger, operation)
        if operation.declared.cleanup:
            self.cleanups.add(call)
        try:
            with scope, keys_from(self._secrets), call:
                await call.wait_for_game()
                if operation.declared.assess:
                    with call.woken.deferring() if call.woken else contextlib.nullcontext():
                        permit.assessment = await call.assess(arguments)
                if operation.worst_effect or operation.declared.assess:
                    await authorise(call, arguments, self._gate, self._budgets.of(permit.agent))
                else:  # a no covers a read too
                    permit.authorise({operation.key: Effect.READ})
                async with call.until_end:
                    result = await call.run(arguments)
                if not permit.effect:  # a long poll must not hand a revoked agent one last event
                    permit.check()
            if scope.cancelled_caught:
                timed_out = trio.current_time() >= scope.deadline
                raise _cut_short(
                    call, f"did not finish within {seconds:g} s" if timed_out else "was cancelled"
                )
        except Exception as raised:
            error = ledger.judged(self._with_outcome(call, _as_toolkit_error(operation, first_cause(raised))))
            ledger.finish(None, error)
            raise error from None
        except BaseException:
            ledger.finish(None, ledger.judged(_cut_short(call, "was cancelled")))
            raise
        finally:
            self.cleanups.discard(call)
        ledger.finish(result, None)
        return result

    def _with_outcome(self, call: RunningCall, error: ToolkitError) -> ToolkitError:
        """An agent that is told of the owner's run gets what came of it, unless that is another player's."""
        if error.code == "already_run" and (key := error.details.pop("key", None)):
            asked_for = speaker_key(self.authority.approvals.asks.get(error.details["ask"]).origin)
            if asked_for in (None, speaker_key(call.origin)):
                error.details["outcome"] = self._keys.outcome_of(call.agent.name, key)
        return error


def _cut_short(call: RunningCall, how: str) -> ToolkitError:
    message, link = f"{call.operation.label} {how}.", call.link
    if call.ledger.entry is not None and not call.ledger.changes_sent:
        return ToolkitError(
            "result_unknown", f"{message} It may have changed something; look before you repeat it."
        )
    if call.operation.declared.requires and not link.connected and link.last_error:
        return ToolkitError("not_connected", f"{message} The game is not connected. {link.last_error}")
    return ToolkitError("timeout", message)


def _digest_of(permit: Permit, arguments: Json) -> str:
    """What one player's run was told may be private, so another's must not get it by repeating the key."""
    return digest(permit.operation.name, arguments, *filter(None, [speaker_key(permit.origin)]))


def _seconds(operation: Operation, arguments: Json, timeout: object) -> float:
    if timeout is None:
        usual = operation.declared.timeout
        return usual(arguments) if callable(usual) else usual
    return min(checked_timeout(timeout), MAX_TIMEOUT)


def _check_key(operation: Operation, key: object) -> None:
    if not (isinstance(key, str) and 0 < len(key) <= MAX_KEY_LENGTH and key.isprintable()):
        raise ToolkitError("bad_request", f"A key is text of 1 to {MAX_KEY_LENGTH} printable characters.")
    if operation.declared.secret:
        raise ToolkitError("bad_request", f"{operation.name} takes no key: its result is never stored.")


def _as_toolkit_error(operation: Operation, raised: BaseException) -> ToolkitError:
    label = operation.label
    if isinstance(raised, ToolkitError):
        try:
            return ToolkitError(*to_plain([str(raised.code), str(raised.message), raised.details]))
        except ValueError as error:
            return ToolkitError("internal", f"{label} failed, with details that JSON cannot hold: {error}.")
    log.error("%s raised an exception.", label, exc_info=raised)
    cause = clipped(f"{type(raised).__name__}: {raised}", 300).encode(errors="replace").decode()
    return ToolkitError("internal", f"{label} failed with {cause}. The daemon's log has the traceback.")


class LocalClient(Client):
    def __init__(self, dispatcher: Dispatcher, connection: Connection, credential: Credential) -> None:
        self._dispatcher = dispatcher
        self._surroundings = dispatcher.surroundings
        self.connection = connection
        self.credential = credential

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
        await trio.lowlevel.checkpoint()
        if self._surroundings.link.is_closing:
            raise ToolkitError("unsupported", "This Toolkit is closed: its `async with` block has ended.")
        request = CallRequest(
            self.connection,
            self.credential,
            operation,
            params or {},
            key,
            timeout,
            on_progress,
            ticket=ticket,
        )
        budget = self._dispatcher.budget_of(self.credential)
        with borrowed_task(), _room_for(request, budget):
            await budget.turn()
            return await self._dispatcher.dispatch(request)

    def events(self, *categories: str, since: int | None = None) -> EventStream:
        newest = self._surroundings.events.last_seq
        return super().events(*categories, since=newest if since is None else since)


def _room_for(request: CallRequest, budget: Budget) -> contextlib.AbstractContextManager[None]:
    """Only a large call counts, since a front end's own small calls for an agent must never be refused."""
    with contextlib.suppress(TypeError, ValueError, RecursionError):  # validation will say what is wrong
        if budget.is_limited and (size := parsed_size(encode(request.params))) > CALL_OVERHEAD:
            return budget.holding(size)
    return contextlib.nullcontext()


def owner_client(dispatcher: Dispatcher, transport: str, acting_as: str | None = None) -> LocalClient:
    """The owner, or the owner lowered to an agent. The audit log shows `transport`."""
    return LocalClient(
        dispatcher, Connection(transport), dispatcher.authority.agents.owner_credential(acting_as)
    )
