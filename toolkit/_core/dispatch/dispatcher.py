"""The one road for calls: identify, validate, check capability, authorise, run under a deadline, record."""

import contextlib
import functools
import logging
import math
from collections.abc import Awaitable
from typing import Any

import trio
from attrs import Factory, evolve, frozen

from toolkit._base.effect import Effect
from toolkit._base.envelope import NO_TICKET
from toolkit._base.errors import ToolkitError, first_cause
from toolkit._base.printable import clipped
from toolkit._base.values import Json, digest, to_plain
from toolkit._core.calls.call import Reach, RunningCall
from toolkit._core.calls.execution import Execution
from toolkit._core.calls.keys import MAX_KEY_LENGTH, Claim, Keys
from toolkit._core.calls.request import CallRequest
from toolkit._core.dispatch.authorisation import authorise
from toolkit._core.events.log import Events
from toolkit._core.policy.access import check_owner_only
from toolkit._core.policy.agents import Credential
from toolkit._core.policy.authority import Authority
from toolkit._core.policy.origins import speaker_key
from toolkit._core.policy.verdicts import verdict_on
from toolkit._core.storage.journal import Journal
from toolkit._interfaces.keyring import keys_from

log = logging.getLogger("toolkit.calls")

MAX_TIMEOUT = 86400
_POLLED = ("operations", "ping")  # by a client itself, so they say nothing about a run


@frozen
class Dispatcher:
    authority: Authority
    reach: Reach
    events: Events
    _journal: Journal
    _keys: Keys
    cleanups: set[Execution] = Factory(set)  # running now; the daemon does not end under them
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
        execution = self._identified(request)
        agent, operation = execution.agent, execution.operation
        self.authority.tickets.refuse_in(request.params)
        try:
            self.authority.access.check(agent, operation)
            execution.params = operation.signature.clean(request.params)
            check_owner_only(agent, operation, execution.params)
            arguments = operation.signature.bind(execution.params)
            seconds = _seconds(execution, arguments, request.timeout)
        except ToolkitError as error:
            execution.finish(None, error)
            raise
        scope = scope or trio.CancelScope()
        scope.deadline = trio.current_time() + seconds
        execute = functools.partial(self._execute, execution, arguments, scope, seconds)
        if request.key is None:
            return await execute()
        _check_key(execution, request.key)
        call = _digest_of(execution, arguments)
        budget = self.authority.budgets.of(agent)
        return await self._keys.once(agent.name, request.key, call, execute, scope, budget, request.size)

    def is_key_taken(self, request: CallRequest) -> bool:
        """Whether its key already stands for some other call."""
        execution = self._identified(request)
        signature = execution.operation.signature
        call = _digest_of(execution, signature.bind(signature.clean(request.params)))
        return self._keys.digest_of(execution.agent.name, request.key or "") not in (None, call)

    def audit_refusal(self, request: CallRequest, error: ToolkitError) -> None:
        """For a request that was refused before it became a call."""
        agent = self.authority.agents.behind(request.credential)
        operation = self.reach.registry.operations.get(request.operation)
        if agent and operation and not operation.declared.always:  # clients poll the plumbing
            self.authority.tickets.refuse_in(request.params)
            Execution(self.authority, self._journal, request, agent, operation).finish(None, error)

    def admit(self, credential: Credential, transport: str) -> None:
        """Raises unless it may connect. A client may try without pause, so one try a minute is recorded."""
        agents, audit = self.authority.agents, self.authority.audit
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

    def _identified(self, request: CallRequest) -> Execution:
        try:
            agent = self.authority.agents.identify(request.credential)
            # A run's token is its proof, and no ticket that the run has come by can replace it.
            if request.ticket not in (None, "", "null", NO_TICKET) and not self.authority.agents.proof_in(
                request.credential
            ):
                request = evolve(request, proof=self.authority.tickets.proof(request.ticket, agent))
        except ToolkitError as error:
            self.audit_refusal(request, error)
            raise
        operation = self.reach.registry.find(
            request.operation, lambda: [offered.name for offered in self.authority.access.offered(agent)]
        )
        return Execution(self.authority, self._journal, request, agent, operation)

    async def _execute(
        self,
        execution: Execution,
        arguments: Json,
        scope: trio.CancelScope,
        seconds: float,
        claim: Claim | None = None,
    ) -> Any:
        execution.claim = claim
        if execution.operation.declared.cleanup:
            self.cleanups.add(execution)
        try:
            with (
                scope,
                keys_from(self.authority.secrets),
                RunningCall(self.reach, execution, execution.operation) as call,
            ):
                await call.wait_for_game()
                if execution.operation.worst_effect or execution.operation.declared.assess:
                    await authorise(call, arguments, self.authority)
                else:  # a no covers a read too
                    execution.authorise({execution.operation.key: Effect.READ})
                async with execution.tally.loans:
                    result = await call.run(arguments)
                if not execution.effect:  # a long poll must not hand a revoked agent one last event
                    execution.check_caller()
            if scope.cancelled_caught:
                timed_out = trio.current_time() >= scope.deadline
                raise self._cut_short(
                    execution, f"did not finish within {seconds:g} s" if timed_out else "was cancelled"
                )
        except Exception as raised:
            error = execution.judged(
                self._with_outcome(execution, _as_toolkit_error(execution, first_cause(raised)))
            )
            execution.finish(None, error)
            raise error from None
        except BaseException:
            execution.finish(None, execution.judged(self._cut_short(execution, "was cancelled")))
            raise
        finally:
            self.cleanups.discard(execution)
        execution.finish(result, None)
        return result

    def _with_outcome(self, execution: Execution, error: ToolkitError) -> ToolkitError:
        """An agent that is told of the owner's run gets what came of it, unless that is another player's."""
        if error.code == "already_run" and (key := error.details.pop("key", None)):
            asked_for = speaker_key(self.authority.approvals.asks.get(error.details["ask"]).origin)
            if asked_for in (None, speaker_key(execution.origin)):
                error.details["outcome"] = self._keys.outcome_of(execution.agent.name, key)
        return error

    def _cut_short(self, execution: Execution, how: str) -> ToolkitError:
        message = f"{execution.operation.label} {how}."
        if execution.entry is not None and not execution.changes_sent:
            return ToolkitError(
                "result_unknown", f"{message} It may have changed something; look before you repeat it."
            )
        link = self.reach.gate.link
        if execution.operation.declared.requires and not link.connected and link.last_error:
            return ToolkitError("not_connected", f"{message} The game is not connected. {link.last_error}")
        return ToolkitError("timeout", message)


def _digest_of(execution: Execution, arguments: Json) -> str:
    """What one player's run was told may be private, so another's must not get it by repeating the key."""
    return digest(execution.operation.name, arguments, *filter(None, [speaker_key(execution.origin)]))


def _seconds(execution: Execution, arguments: Json, timeout: object) -> float:
    if timeout is None:
        usual = execution.operation.declared.timeout
        return usual(arguments) if callable(usual) else usual
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout < math.inf:
        raise ToolkitError("bad_request", "The timeout must be a number of seconds above 0.")
    return min(timeout, MAX_TIMEOUT)


def _check_key(execution: Execution, key: object) -> None:
    if not (isinstance(key, str) and 0 < len(key) <= MAX_KEY_LENGTH and key.isprintable()):
        raise ToolkitError("bad_request", f"A key is text of 1 to {MAX_KEY_LENGTH} printable characters.")
    if execution.operation.declared.secret:
        raise ToolkitError(
            "bad_request", f"{execution.operation.name} takes no key: its result is never stored."
        )


def _as_toolkit_error(execution: Execution, raised: BaseException) -> ToolkitError:
    label = execution.operation.label
    if isinstance(raised, ToolkitError):
        try:
            return ToolkitError(*to_plain([str(raised.code), str(raised.message), raised.details]))
        except ValueError as error:
            return ToolkitError("internal", f"{label} failed, with details that JSON cannot hold: {error}.")
    log.error("%s raised an exception.", label, exc_info=raised)
    cause = clipped(f"{type(raised).__name__}: {raised}", 300).encode(errors="replace").decode()
    return ToolkitError("internal", f"{label} failed with {cause}. The daemon's log has the traceback.")
