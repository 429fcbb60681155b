"""The owner answers asks, and reads the audit log."""

from typing import Annotated

import trio
from attrs import evolve

from toolkit._base.effect import Effect
from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json
from toolkit._core.calls.call import RunningCall
from toolkit._core.calls.request import CallRequest, Connection
from toolkit._core.policy.agents import Proof
from toolkit._core.policy.approvals import noes_to
from toolkit._core.policy.asks import AskState
from toolkit._core.policy.grant_text import listed
from toolkit._core.policy.people import EVERYONE, Whom
from toolkit._core.policy.verdicts import verdict_on
from toolkit._features.approvals.ask_text import described, ended_by, spared_by
from toolkit._features.approvals.grant_arguments import Players, resolve
from toolkit._features.approvals.grant_operations import (
    allow,
    allow_warnings,
    ask_every_time,
    refuse,
    withdraw,
)
from toolkit._features.common import core_of
from toolkit._interfaces.operation import Declaration, Param

__all__ = ["allow", "allow_warnings", "ask_every_time", "refuse", "withdraw"]  # this plugin's too


@Declaration(effect=Effect.READ, owner_only=True)
async def approvals(call: RunningCall) -> Json:
    """The asks that wait for an answer, each unused yes for one call, and every standing answer."""
    asks, answers = core_of(call).approvals.asks, listed(core_of(call).approvals.grants.all())
    return {
        "asks": [described(core_of(call), ask) for ask in asks.pending()],
        "unusedYeses": [described(core_of(call), ask) for ask in asks.unused()],
        "answers": [each for each in answers if each["forId"] == EVERYONE],
        "playerAnswers": [each for each in answers if each["forId"] != EVERYONE],
    }


@Declaration(effect=Effect.READ, owner_only=True)
async def ask(call: RunningCall, id: str) -> Json:  # noqa: A002
    """One ask, with its exact arguments and its pictures."""
    asks = core_of(call).approvals.asks
    pictures = asks.pictures(found := asks.get(id))
    return described(core_of(call), found) | ({"pictures": pictures} if pictures else {})


@Declaration(effect=Effect.WRITE, owner_only=True, timeout=3600)
async def approve(
    call: RunningCall,
    id: str,  # noqa: A002
    run: Annotated[
        bool, Param(description="Run it once; a yes then stands only with `players` or `anything`")
    ] = False,
    players: Players = None,
    anything: Annotated[bool, Param(description="Let the yes cover any arguments")] = False,
) -> Json:
    """Say yes to an ask, and to the same again. With `players` the yes stands for them alone."""
    core = core_of(call)
    asks = core.approvals.asks
    chosen = await _for_speaker(call, id, players, is_yes=True)
    if not run:
        answered = core.approvals.allow(id, chosen, anything=anything)
        core.outcomes.announce(answered, "allowed", _answerer(call))
        return described(core, answered)
    stored = asks.get_pending(id)
    if chosen or anything:
        core.approvals.allow(id, chosen, anything=anything)
    as_agent = core.agents.owner_credential(acting_as=stored.agent)
    request = CallRequest(Connection("approve"), as_agent, stored.operation, stored.params, stored.key)
    request = evolve(request, proof=Proof(stored.agent, stored.origin) if stored.origin else None)
    if stored.key and core.dispatcher.is_key_taken(request):  # the agent has since used it for another call
        stored = evolve(stored, key=None)
    stored, scope = asks.begin_run(stored), trio.CancelScope()
    try:
        request = evolve(request, key=stored.run_key, on_progress=call.progress)
        result = await core.dispatcher.dispatch(request, scope)
    except ToolkitError as error:
        if error.code == "approval_required" and asks.get(stored.id).state is AskState.APPROVED:
            asks.set_state(stored, AskState.EXPIRED)  # it needs more by now, and a new ask says so
        elif asks.get(stored.id).state is AskState.USED or error.details.get("changed"):
            outcome = "unknown" if error.code == "result_unknown" else "failed"
            core.outcomes.announce(stored, outcome, _answerer(call))
        raise
    finally:
        scope.cancel()  # a keyed call would else go on without us
        asks.reopen(stored.id)
    asks.set_state(stored, AskState.USED)
    outcome = "ran" if verdict_on(result, None).outcome == "ok" else "failed"
    core.outcomes.announce(stored, outcome, _answerer(call))
    return described(core, asks.get(stored.id)) | {"result": result}


@Declaration(effect=Effect.WRITE, owner_only=True)
async def deny(call: RunningCall, id: str, players: Players = None) -> Json:  # noqa: A002
    """Say no to an ask. The no stands until it is withdrawn."""
    core, chosen = core_of(call), await _for_speaker(call, id, players, is_yes=False)
    noes = noes_to(core.approvals.asks.get_pending(id), chosen)
    more = {"ended": ended_by(core, noes), "spares": spared_by(core, noes)}
    answered = core.approvals.deny(id, chosen)
    core.outcomes.announce(answered, "denied", _answerer(call))
    return described(core, answered) | {name: keys for name, keys in more.items() if keys}


@Declaration(effect=Effect.WRITE, owner_only=True)
async def dismiss(call: RunningCall, id: str) -> Json:  # noqa: A002
    """Close one ask, or take back its unused yes for one call. It leaves no standing no."""
    asks = core_of(call).approvals.asks
    found = found if (found := asks.get(id)) in asks.unused() else asks.get_pending(id)
    asks.set_state(found, AskState.DISMISSED)
    core_of(call).outcomes.announce(found, "dismissed", _answerer(call))
    return described(core_of(call), asks.get(id))


@Declaration(effect=Effect.READ, owner_only=True)
async def audit(
    call: RunningCall,
    limit: Annotated[int, Param(ge=1, le=1000)] = 50,
    agent: str | None = None,
    before: Annotated[
        int | None, Param(ge=1, le=2**62, description="Only entries older than this id")
    ] = None,
    steps: Annotated[
        int, Param(ge=0, le=10_000, description="How many of each entry's changes and faults to show")
    ] = 20,
    outcome: Annotated[str | None, Param(max_length=64, description="Or not_ok, for all but ok")] = None,
    contains: Annotated[
        str | None, Param(max_length=256, description="In its call, changes or message")
    ] = None,
    id: Annotated[int | None, Param(ge=1, le=2**62, description="Only this entry")] = None,  # noqa: A002
) -> list[Json]:
    """The newest changes and refusals: who, what and the outcome."""
    wanted = {
        "id": id,
        "agent": agent and agent.strip().lower(),
        "outcome": outcome and outcome.strip().lower().replace(" ", "_"),
        "contains": contains,
    }
    return await core_of(call).audit.search(wanted, id + 1 if id else before, limit, steps)


async def _for_speaker(
    call: RunningCall, ask_id: str, players: list[str] | None, *, is_yes: bool
) -> list[Whom]:
    """An answer for others than the ask's speaker would not answer it."""
    if players is None:
        return []
    speaker = core_of(call).approvals.asks.get_pending(ask_id).speaker
    if not (speaker and speaker.uuid) or (is_yes and speaker.doubt):
        why = f"is not sure: {speaker.doubt}" if speaker else "is not known"
        raise ToolkitError("bad_request", f"This ask cannot be answered for a player, as its speaker {why}.")
    chosen = await resolve(call, players, is_yes=is_yes, speaker=speaker)
    name = "" if speaker.doubt else speaker.name
    if not any(core_of(call).people.includes(whom.id, speaker.uuid, name) for whom in chosen):
        raise ToolkitError("bad_request", f"This ask is for {speaker.name}, who is not among those players.")
    return chosen


def _answerer(call: RunningCall) -> str:
    return call.execution.request.connection.approver or call.execution.agent.name
