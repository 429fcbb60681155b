"""The one road for calls: identify, validate, check capability, authorise, run under a deadline, record."""

import functools
import logging
import math
from collections.abc import Awaitable, Mapping
from typing import TYPE_CHECKING, Any

import trio

from toolkit._client import OnProgress
from toolkit._core.access import check_owner_only
from toolkit._core.agents import Agent, Credential
from toolkit._core.call import RunningCall
from toolkit._core.execution import Execution
from toolkit._core.keys import MAX_KEY_LENGTH, Claim
from toolkit._core.registry import Operation
from toolkit._errors import ToolkitError, first_cause
from toolkit._json import Json, digest, to_plain
from toolkit._minecraft.classifier import classify_all
from toolkit._operation import Assessment
from toolkit._printable import clipped

if TYPE_CHECKING:
    from toolkit._core.core import Core
    from toolkit._core.local import Connection

log = logging.getLogger("toolkit.calls")

MAX_TIMEOUT = 86400


def dispatch(
    core: "Core",
    connection: "Connection",
    credential: Credential,
    name: str,
    params: Mapping[str, object],
    key: str | None = None,
    timeout: float | None = None,
    on_progress: OnProgress | None = None,
    scope: trio.CancelScope | None = None,
) -> Awaitable[Any]:
    """Await it at once. Cancelling `scope` ends the call with an error that says how far it came."""
    try:
        agent = core.agents.identify(credential)
    except ToolkitError as error:
        audit_refusal(core, connection, credential, name, params, error)
        raise
    operation = core.registry.operations.get(name) or _find(core, agent, name)
    execution = Execution(core, connection, credential, agent, operation)
    execution.on_progress = on_progress
    execution.params = dict(params)
    try:
        core.access.check(agent, operation)
        if params:
            execution.params = operation.signature.clean(params)
            check_owner_only(agent, operation, execution.params)
        arguments = operation.signature.bind(execution.params)
        seconds = _seconds(execution, arguments, timeout)
    except ToolkitError as error:
        execution.finish(None, error)
        raise
    scope = scope or trio.CancelScope()
    scope.deadline = trio.current_time() + seconds
    if key is None:
        return _execute(execution, arguments, scope, seconds)
    _check_key(execution, key)
    execute = functools.partial(_execute, execution, arguments, scope, seconds)
    return core.keys.once(agent.name, key, digest(name, arguments), execute, scope)


def audit_refusal(
    core: "Core",
    connection: "Connection",
    credential: Credential,
    name: str,
    params: Mapping[str, object],
    error: ToolkitError,
) -> None:
    """For a request that was refused before it became a call."""
    agent, operation = core.agents.behind(credential), core.registry.operations.get(name)
    if agent and operation and not operation.declared.always:  # clients poll the plumbing
        execution = Execution(core, connection, credential, agent, operation)
        execution.params = dict(params)
        execution.finish(None, error)


def _find(core: "Core", agent: Agent, name: str) -> Operation:
    return core.registry.find(name, lambda: [offered.name for offered in core.access.offered(agent)])


async def _execute(
    execution: Execution, arguments: Json, scope: trio.CancelScope, seconds: float, claim: Claim | None = None
) -> Any:
    execution.claim = claim
    operation, link = execution.operation, execution.core.link
    call = RunningCall(execution, operation)
    try:
        with scope:
            if operation.needs_game:
                if not link.connected:
                    await link.wait_connected()
                call.check_capabilities()
            if operation.worst_effect:
                await _authorise(call, arguments)
            result = await call.run(arguments)
            if not execution.effect:  # a long poll must not hand a revoked agent one last event
                execution.check_caller()
        if scope.cancelled_caught:
            timed_out = trio.current_time() >= scope.deadline
            raise _cut_short(
                execution, f"did not finish within {seconds:g} s" if timed_out else "was cancelled"
            )
    except (Exception, SystemExit) as raised:
        error = execution.judged(_as_toolkit_error(execution, first_cause(raised)))
        execution.finish(None, error)
        raise error from None
    except BaseException:
        execution.finish(None, execution.judged(_cut_short(execution, "was cancelled")))
        raise
    execution.finish(result, None)
    return result


async def _authorise(call: RunningCall, arguments: Json) -> None:
    execution, operation, core = call.execution, call.operation, call.core
    declared = operation.declared
    assessed = await declared.assess(call, **arguments) if declared.assess else None
    effects = dict(assessed.effects) if assessed else {operation.name: declared.effect}
    overrides, as_player = core.settings.policy.commands, core.settings.vantage == "client"
    commands = operation.signature.commands_in(arguments)
    for key, effect in classify_all(commands, overrides, as_player=as_player).items():
        effects[key] = max(effect, effects.get(key, effect))
    execution.effect = max(effects.values())
    execution.binding = assessed.binding if assessed else ""
    execution.check_caller()
    assessment = Assessment(effects, execution.binding)
    execution.approval = core.approvals.authorise(
        execution.agent, operation.name, execution.params, assessment
    )
    execution.authorised = effects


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


def _cut_short(execution: Execution, how: str) -> ToolkitError:
    message = f"{execution.operation.label} {how}."
    if execution.entry is not None and not execution.changes_sent:
        return ToolkitError(
            "result_unknown", f"{message} It may have changed something; look before you repeat it."
        )
    link = execution.core.link
    if execution.operation.declared.requires and not link.connected and link.last_error:
        return ToolkitError("not_connected", f"{message} The game is not connected. {link.last_error}")
    return ToolkitError("timeout", message)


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
