"""The owner answers asks, keeps standing answers and reads the audit log."""

from typing import Annotated, Literal

import trio
from attrs import evolve

from toolkit._base.effect import Effect
from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json
from toolkit._core.admin.agents import canonical_name
from toolkit._core.admin.common import core_of
from toolkit._core.calls.call import RunningCall
from toolkit._core.calls.request import CallRequest, Connection
from toolkit._core.policy.answers import Answer
from toolkit._core.policy.asks import AskState
from toolkit._interfaces.operation import Declaration, Param
from toolkit._minecraft.classifier import OPAQUE_KEYS, PREFIX, canonical_key, names_a_verb, usual_effect

Key = Annotated[str, Param(max_length=128, description="An operation, or a command's verb as command:give")]
Level = Annotated[Literal["write", "destructive"] | None, Param(description="Else the key's usual effect")]


@Declaration(effect=Effect.READ, owner_only=True)
async def approvals(call: RunningCall) -> Json:
    """The asks that wait for an answer, and every standing answer."""
    asks = core_of(call).approvals.asks
    return {
        "asks": [asks.describe(ask) for ask in asks.pending()],
        "answers": core_of(call).approvals.answers.list(),
    }


@Declaration(effect=Effect.READ, owner_only=True)
async def ask(call: RunningCall, id: str) -> Json:  # noqa: A002
    """One ask, with its exact arguments and its pictures."""
    asks = core_of(call).approvals.asks
    pictures = asks.pictures(found := asks.get(id))
    return asks.describe(found) | ({"pictures": pictures} if pictures else {})


@Declaration(effect=Effect.WRITE, owner_only=True, timeout=3600)
async def approve(
    call: RunningCall,
    id: str,  # noqa: A002
    run: Annotated[bool, Param(description="Run the stored call once, and leave no standing yes")] = False,
) -> Json:
    """Say yes to an ask."""
    core = core_of(call)
    asks = core.approvals.asks
    if not run:
        return asks.describe(core.approvals.answer(id, allow=True))
    stored = asks.get_pending(id)
    as_agent = core.agents.owner_credential(acting_as=stored.agent)
    request = CallRequest(Connection("approve"), as_agent, stored.operation, stored.params, stored.key)
    if stored.key and core.dispatcher.is_key_taken(request):  # the agent has since used it for another call
        stored = evolve(stored, key=None)
    stored, scope = asks.begin_run(stored), trio.CancelScope()
    try:
        request = evolve(request, key=stored.run_key, on_progress=call.progress)
        result = await core.dispatcher.dispatch(request, scope)
    except ToolkitError as error:
        if error.code == "approval_required" and asks.get(stored.id).state is AskState.APPROVED:
            asks.set_state(stored, AskState.EXPIRED)  # it needs more by now, and a new ask says so
        raise
    finally:
        scope.cancel()  # a keyed call would else go on without us
        asks.reopen(stored.id)
    asks.set_state(stored, AskState.USED)
    return asks.describe(asks.get(stored.id)) | {"result": result}


@Declaration(effect=Effect.WRITE, owner_only=True)
async def deny(call: RunningCall, id: str) -> Json:  # noqa: A002
    """Say no to an ask. The no stands until it is withdrawn."""
    return core_of(call).approvals.asks.describe(core_of(call).approvals.answer(id, allow=False))


@Declaration(effect=Effect.WRITE, owner_only=True)
async def allow(call: RunningCall, agent: str, key: Key, effect: Level = None) -> Json:
    """Give a standing yes ahead of time. It turns that key's "ask every time" switch off."""
    name, key, level = _resolved(call, agent, key, effect)
    core_of(call).approvals.answers.record(name, key, level, Answer.YES, every_time=False)
    return {"agent": name, "key": key, "effect": str(level), "answer": "yes", "askEveryTime": False}


@Declaration(effect=Effect.WRITE, owner_only=True)
async def ask_every_time(call: RunningCall, agent: str, key: Key, on: bool, effect: Level = None) -> Json:
    """Turn a key's switch. While it is on, a yes covers one call with exactly its arguments."""
    name, key, level = _resolved(call, agent, key, effect)
    core_of(call).approvals.answers.switch(name, key, level, every_time=on)
    return {"agent": name, "key": key, "effect": str(level), "askEveryTime": on}


@Declaration(effect=Effect.WRITE, owner_only=True)
async def withdraw(call: RunningCall, agent: str, key: Key, effect: Level = None) -> Json:
    """Withdraw a standing yes or no, and any unused one-time yes under that key."""
    name, key = core_of(call).agents.get(agent).name, _canonical(call, key)
    count = core_of(call).approvals.answers.withdraw(name, key, Effect[effect.upper()] if effect else None)
    count += core_of(call).approvals.asks.close_for(name, key)
    if not count:
        raise ToolkitError("bad_request", f"{name} has no answer for {key}. `toolkit approvals` lists them.")
    return {"agent": name, "key": key, "withdrawn": count}


@Declaration(effect=Effect.READ, owner_only=True)
async def audit(
    call: RunningCall,
    limit: Annotated[int, Param(ge=1, le=1000)] = 50,
    agent: str | None = None,
    before: Annotated[
        int | None, Param(ge=1, le=2**62, description="Only entries older than this id")
    ] = None,
    steps: Annotated[
        int, Param(ge=0, le=10_000, description="How many of each entry's changes to show")
    ] = 20,
) -> list[Json]:
    """The newest changes and refusals: who, what and the outcome."""
    return core_of(call).audit.entries(agent and agent.lower(), before, limit, steps)


def _canonical(call: RunningCall, key: str) -> str:
    key = canonical_key(key)
    return key if key.startswith(PREFIX) else canonical_name(call, key)


def _resolved(call: RunningCall, agent: str, key: str, effect: str | None) -> tuple[str, str, Effect]:
    core, key = core_of(call), _canonical(call, key)
    if key in OPAQUE_KEYS:
        raise ToolkitError(
            "bad_request",
            f"{key} is what could not be read, and may be any command, so it is asked about every time. "
            "Name the verb that is run in the end, such as command:give.",
        )
    if key.startswith(PREFIX):
        if not names_a_verb(key):
            raise ToolkitError("bad_request", "A key names one verb and no arguments, such as command:give.")
        usual = usual_effect(key, core.settings.policy.commands)
    elif (operation := core.registry.operations.get(key)) and not operation.declared.owner_only:
        usual = operation.declared.effect
        if operation.worst_effect < Effect.WRITE:
            raise ToolkitError("bad_request", f"An assistant needs no approval for {key}.")
        if operation.signature.commands and usual < Effect.WRITE:
            raise ToolkitError(
                "bad_request", "Commands are approved verb by verb. Name one, such as command:give."
            )
    else:
        raise ToolkitError(
            "bad_request", f"{key!r} is not an agent's operation. For a game command, write {PREFIX}{key}."
        )
    return core.agents.get(agent).name, key, Effect[effect.upper()] if effect else max(usual, Effect.WRITE)
