"""The owner answers asks, keeps standing answers and reads the audit log."""

from typing import Annotated, Literal

import trio
from attrs import evolve

from toolkit._base.effect import Effect
from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json
from toolkit._core.admin.agents import canonical_name
from toolkit._core.admin.common import core_of
from toolkit._core.admin.coverage import described, grant_warnings, spared_by, yeses_under
from toolkit._core.admin.naming import Players, resolve, terms_of, words_of
from toolkit._core.calls.call import RunningCall
from toolkit._core.calls.request import CallRequest, Connection
from toolkit._core.policy.agents import Proof
from toolkit._core.policy.answers import Answer
from toolkit._core.policy.asks import AskState, Need
from toolkit._core.policy.people import ANYONE, Whom
from toolkit._core.policy.player_answers import Terms
from toolkit._core.policy.verdicts import verdict_on
from toolkit._interfaces.operation import Declaration, Param
from toolkit._minecraft.classifier import OPAQUE_KEYS, PREFIX, canonical_key, names_a_verb, usual_effect

Key = Annotated[str, Param(max_length=128, description="An operation, or a command's verb as command:give")]
Level = Annotated[Literal["write", "destructive"] | None, Param(description="Else the key's usual effect")]


@Declaration(effect=Effect.READ, owner_only=True)
async def approvals(call: RunningCall) -> Json:
    """The asks that wait for an answer, each unused yes for one call, and every standing answer."""
    asks = core_of(call).approvals.asks
    return {
        "asks": [described(core_of(call), ask) for ask in asks.pending()],
        "unusedYeses": [described(core_of(call), ask) for ask in asks.unused()],
        "answers": core_of(call).approvals.answers.list(),
        "playerAnswers": [each.describe() for each in core_of(call).approvals.personal.all()],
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
    run: Annotated[bool, Param(description="Run the stored call once, and leave no standing yes")] = False,
    players: Players = None,
) -> Json:
    """Say yes to an ask. With `players` the yes stands for them alone, even with `run`."""
    core = core_of(call)
    asks = core.approvals.asks
    chosen = await _for_speaker(call, id, players, is_yes=True)
    if not run:
        answered = core.approvals.answer(id, allow=True, players=chosen)
        core.outcomes.announce(answered, "allowed", _answerer(call))
        return described(core, answered)
    stored = asks.get_pending(id)
    if chosen:
        core.approvals.answer(id, allow=True, players=chosen)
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
        elif asks.get(stored.id).state is AskState.USED:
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
    found = core.approvals.asks.get_pending(id)
    ended = [] if chosen else yeses_under(core, found.agent, found.needs)
    answered = core.approvals.answer(id, allow=False, players=chosen)
    core.outcomes.announce(answered, "denied", _answerer(call))
    more = {"ended": ended, "spares": spared_by(core, found.needs)}
    return described(core, answered) | {name: keys for name, keys in more.items() if keys}


@Declaration(effect=Effect.WRITE, owner_only=True)
async def dismiss(call: RunningCall, id: str) -> Json:  # noqa: A002
    """Close one ask, or take back its unused yes for one call. It leaves no standing no."""
    asks = core_of(call).approvals.asks
    found = found if (found := asks.get(id)) in asks.unused() else asks.get_pending(id)
    asks.set_state(found, AskState.DISMISSED)
    core_of(call).outcomes.announce(found, "dismissed", _answerer(call))
    return described(core_of(call), asks.get(id))


@Declaration(effect=Effect.WRITE, owner_only=True, aliases={"for": "players"})
async def allow(
    call: RunningCall,
    agent: str,
    key: Key,
    effect: Level = None,
    players: Players = None,
    until: Annotated[
        str | None, Param(max_length=64, description="Its end, such as 2d or an ISO date")
    ] = None,
    rate: Annotated[str | None, Param(max_length=64, description="Such as 5/day")] = None,
) -> Json:
    """Give a standing yes ahead of time. It turns that key's "ask every time" switch off."""
    approvals, (name, key, level) = core_of(call).approvals, _resolved(call, agent, key, effect)
    terms, chosen = terms_of(until, rate, call.now()), await resolve(call, players, is_yes=True)
    general = approvals.answers.standing(name, key, level)
    done: Json = {"agent": name, "key": key, "effect": str(level), "answer": "yes", "askEveryTime": False}
    if warnings := grant_warnings(core_of(call), name, key, level, is_for_all=not chosen):
        done["warnings"] = warnings
    withdrawal = f"`toolkit approvals withdraw {name} {key}`"
    if chosen and general.answer is Answer.NO:
        raise ToolkitError("bad_request", f"A no to {key} stands for everyone. First run {withdrawal}.")
    with core_of(call).journal.transaction():
        if not chosen:  # there is one answer for everyone
            approvals.answers.withdraw(name, key, level)
            approvals.personal.withdraw(name, key, level, ANYONE.id)
        if not chosen and terms == Terms():
            approvals.answers.record(name, key, level, Answer.YES, every_time=False)
            return done
        for whom in chosen or [ANYONE]:
            approvals.personal.record(name, key, level, whom, terms, is_yes=True)
    if chosen and general.allows:
        done["note"] = f"A yes for everyone stands too, so this narrows nothing until you run {withdrawal}."
    return done | _as_recorded(call, name, key, level, chosen or [ANYONE])


@Declaration(effect=Effect.READ, owner_only=True)
async def allow_warnings(call: RunningCall, agent: str, key: Key, effect: Level = None) -> list[str]:
    """What `allow` would warn of: a misspelt or destructive key, one it cannot use, or a no that stands."""
    return grant_warnings(core_of(call), *_resolved(call, agent, key, effect), is_for_all=True)


@Declaration(effect=Effect.WRITE, owner_only=True, aliases={"for": "players"})
async def refuse(
    call: RunningCall, agent: str, key: Key, effect: Level = None, players: Players = None
) -> Json:
    """Give a standing no ahead of time."""
    approvals, (name, key, level) = core_of(call).approvals, _resolved(call, agent, key, effect)
    chosen, general = await resolve(call, players, is_yes=False), approvals.answers.standing(name, key, level)
    done: Json = {"agent": name, "key": key, "effect": str(level), "answer": "no"}
    with core_of(call).journal.transaction():
        if not chosen:
            if ended := yeses_under(core_of(call), name, [Need(key, level, once=False)]):
                done["ended"] = ended
            approvals.personal.withdraw(name, key, level, ANYONE.id)
            approvals.answers.record(name, key, level, Answer.NO, every_time=general.every_time)
            return done
        for whom in chosen:
            approvals.personal.record(name, key, level, whom, Terms(), is_yes=False)
    if general.allows:
        done["note"] = "The yes for everyone now covers only calls that prove they serve someone else."
    return done | _as_recorded(call, name, key, level, chosen)


@Declaration(effect=Effect.WRITE, owner_only=True)
async def ask_every_time(call: RunningCall, agent: str, key: Key, on: bool, effect: Level = None) -> Json:
    """Turn a key's switch. While it is on, a yes covers one call with exactly its arguments."""
    name, key, level = _resolved(call, agent, key, effect)
    with core_of(call).journal.transaction():
        core_of(call).approvals.answers.switch(name, key, level, every_time=on)
        core_of(call).approvals.personal.switch(name, key, level, every_time=on)
    return {"agent": name, "key": key, "effect": str(level), "askEveryTime": on}


@Declaration(effect=Effect.WRITE, owner_only=True, aliases={"for": "players"})
async def withdraw(
    call: RunningCall, agent: str, key: Key, effect: Level = None, players: Players = None
) -> Json:
    """Withdraw a standing yes or no, and any unused one-time yes under that key. Or only some players'."""
    approvals, name, key = (
        core_of(call).approvals,
        core_of(call).agents.get(agent).name,
        _canonical(call, key),
    )
    level = Effect[effect.upper()] if effect else None
    if players is None:
        count = approvals.answers.withdraw(name, key, level) + approvals.asks.close_for(name, key)
        count += approvals.personal.withdraw(name, key, level, ANYONE.id)
    else:  # as they are listed, since a group may be gone and a name may have passed on
        wanted = {word.lower() for word in words_of(players)}
        known = {each.whom for each in approvals.personal.all(name, key)}
        chosen = [whom for whom in known if wanted & {whom.id, whom.name.lower()}]
        count = sum(approvals.personal.withdraw(name, key, level, whom.id) for whom in chosen)
    others = sorted({each.whom.name for each in approvals.personal.all(name, key)})
    if not count:
        hint = (
            f"Those for {', '.join(others)} are named with --for."
            if others
            else "`toolkit approvals` lists them."
        )
        raise ToolkitError("bad_request", f"{name} has no {'such ' * bool(others)}answer for {key}. {hint}")
    return {"agent": name, "key": key, "withdrawn": count} | ({"stillFor": others} if others else {})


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
    if not any(core_of(call).people.includes(whom.id, speaker.uuid, speaker.name) for whom in chosen):
        raise ToolkitError("bad_request", f"This ask is for {speaker.name}, who is not among those players.")
    return chosen


def _as_recorded(call: RunningCall, agent: str, key: str, effect: Effect, chosen: list[Whom]) -> Json:
    answers = core_of(call).approvals.personal.all(agent, key)
    return {
        "playerAnswers": [
            each.describe() for each in answers if each.effect is effect and each.whom in chosen
        ]
    }


def _answerer(call: RunningCall) -> str:
    return call.execution.request.connection.approver or call.execution.agent.name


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
