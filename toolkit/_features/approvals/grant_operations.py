"""The owner gives and withdraws standing answers ahead of any ask."""

from collections.abc import Sequence
from typing import Annotated, Literal

from attrs import evolve
from msgspec.structs import replace

from toolkit import Effect, ToolkitError
from toolkit._core.calls.call import RunningCall
from toolkit._core.policy.grants import Answer, Grant
from toolkit._core.policy.keys import ONCE, SEEING, is_wary
from toolkit._core.policy.needs import reach_of
from toolkit._core.policy.people import ANYONE, EVERYONE
from toolkit._features.approvals.ask_text import declared_key, ended_by, grant_warnings, spared_by
from toolkit._features.approvals.feature import Answering
from toolkit._features.approvals.grant_arguments import Players, bounds_of, resolve, terms_of, words_of
from toolkit._features.approvals.results import Answered, GrantEntry, Rate, Withdrawn
from toolkit._interfaces.operation import Declaration, Param
from toolkit._minecraft.classifier import OPAQUE_KEYS, PREFIX, canonical_key, names_a_verb, usual_effect

Key = Annotated[str, Param(max_length=128, description="An operation, or a command's verb as command:give")]
Level = Annotated[
    Literal["read", "speak", "write", "destructive"] | None, Param(description="Else the key's usual effect")
]
Only = Annotated[
    list[str] | None, Param(max_length=100, description="Its subjects, such as bread or cooked_*")
]
Most = Annotated[int | None, Param(ge=1, le=10**9, description="The greatest amount, or size of a build")]
On = Annotated[list[str] | None, Param(max_length=100, description="Its targets: speaker, or names")]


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
    only: Only = None,
    max: Most = None,  # noqa: A002
    on: On = None,
) -> Answered:
    """Give a standing yes ahead of time. It turns that key's "ask every time" switch off."""
    parts, yes = Answering.of(call), _bounded(call, agent, key, effect, only, max, on)
    if rate and yes.key.startswith(SEEING):
        raise ToolkitError(
            "bad_request", f"Looking is not counted, so {yes.key} takes no rate. Give it an end."
        )
    yes, chosen = (
        evolve(yes, terms=terms_of(until, rate, call.now())),
        await resolve(call, players, is_yes=True),
    )
    general = parts.grants.ruling(yes.agent, yes.key, yes.effect, None, {None: 1})
    withdrawal = f"`toolkit approvals withdraw {yes.agent} {yes.key}`"
    if chosen and general.no:
        raise ToolkitError("bad_request", f"A no to {yes.key} stands for everyone. First run {withdrawal}.")
    yeses = [evolve(yes, whom=whom) for whom in chosen or [ANYONE]]
    warnings = grant_warnings(parts, yeses)
    done = replace(_record(call, yeses), ask_every_time=False, warnings=warnings)
    if chosen and parts.grants.including(yes):
        note = f"A yes for everyone stands too, so this narrows nothing until you run {withdrawal}."
        return replace(done, note=note)
    return done


@Declaration(effect=Effect.READ, owner_only=True)
async def allow_warnings(
    call: RunningCall,
    agent: str,
    key: Key,
    effect: Level = None,
    only: Only = None,
    max: Most = None,  # noqa: A002
    on: On = None,
) -> list[str]:
    """What `allow` would warn of: a misspelt or destructive key, one it cannot use, or a no that stands."""
    return grant_warnings(Answering.of(call), [_bounded(call, agent, key, effect, only, max, on)])


@Declaration(effect=Effect.WRITE, owner_only=True, aliases={"for": "players"})
async def refuse(
    call: RunningCall, agent: str, key: Key, effect: Level = None, players: Players = None
) -> Answered:
    """Give a standing no ahead of time. It ends the yeses under it, and covers reads too."""
    parts, no = Answering.of(call), _resolved(call, agent, key, effect, Answer.NO)
    chosen = await resolve(call, players, is_yes=False)
    noes = [evolve(no, whom=whom) for whom in chosen or [ANYONE]]
    ended, spares = ended_by(parts, noes), spared_by(parts, noes)
    done = replace(_record(call, noes), ended=ended, spares=spares)
    left = parts.grants.all(no.agent, no.key)
    if chosen and any(each.answer is Answer.YES and each.whom == ANYONE for each in left):
        return replace(
            done, note="The yes for everyone now covers only calls that prove they serve someone else."
        )
    return done


@Declaration(effect=Effect.WRITE, owner_only=True)
async def ask_every_time(call: RunningCall, agent: str, key: Key, on: bool, effect: Level = None) -> Answered:
    """Turn a key's switch. While it is on, a yes covers one call with exactly its arguments."""
    switch = _resolved(call, agent, key, effect, None)
    with Answering.of(call).journal.transaction():
        Answering.of(call).grants.switch(switch.agent, switch.key, switch.effect, every_time=on)
    return Answered(switch.agent, switch.key, str(switch.effect), ask_every_time=on)


@Declaration(effect=Effect.WRITE, owner_only=True, aliases={"for": "players"})
async def withdraw(
    call: RunningCall,
    agent: str,
    key: Key,
    effect: Level = None,
    players: Players = None,
    id: Annotated[int | None, Param(description="Only this answer")] = None,  # noqa: A002
) -> Withdrawn:
    """Withdraw a standing yes or no, and any unused one-time yes under that key. Or only some players'."""
    parts = Answering.of(call)
    grants, name, key = parts.grants, parts.agents.get(agent).name, _canonical(call, key)
    # Players as they are listed, since a group may be gone and a name may have passed on.
    wanted = {EVERYONE} if players is None else {word.lower() for word in words_of(players)}
    chosen = [
        each
        for each in grants.all(name, key)
        if effect in (None, str(each.effect))
        and (each.answer or not each.every_time)  # a switch that is on stays
        if (each.id == id if id else wanted & {each.whom.id, each.whom.name.lower()})
    ]
    grants.remove(chosen)
    count = sum(1 for each in chosen if each.answer)
    count += parts.asks.close_for(name, key) if players is None and not id else 0
    others = sorted({each.whom.name for each in grants.all(name, key) if each.whom.id != EVERYONE})
    if not count:
        hint = (
            f"Those for {', '.join(others)} are named with --for."
            if others
            else "`toolkit approvals` lists them."
        )
        raise ToolkitError(
            "bad_request", f"{name} has no {'such ' * bool(others or id)}answer for {key}. {hint}"
        )
    return Withdrawn(name, key, count, others)


def listed(grants: Sequence[Grant]) -> list[GrantEntry]:
    """A switch has an entry of its own only where no answer for everyone shows it."""
    switches = {(each.agent, each.key, each.effect): each.every_time for each in grants if not each.answer}
    shown = {
        (each.agent, each.key, each.effect) for each in grants if each.answer and each.whom.id == EVERYONE
    }
    entries = []
    for grant in grants:
        entry, slot = _entry(grant), (grant.agent, grant.key, grant.effect)
        if grant.answer is Answer.NO:
            entry = replace(entry, ask_every_time=switches.get(slot, is_wary(grant.key, grant.effect)))
        if grant.answer or slot not in shown:
            entries.append(entry)
    return entries


def _entry(grant: Grant) -> GrantEntry:
    terms, whom, is_wide = grant.terms, grant.whom, grant.bounds.is_wide
    about = (
        grant.id,
        grant.agent,
        grant.key,
        str(grant.effect),
        grant.answer and grant.answer.value,
        whom.name,
        whom.id,
    )
    ends, rate = (
        int(terms.ends * 1000) if terms.ends else None,
        Rate(terms.times, terms.period) if terms.times else None,
    )
    entry = GrantEntry(*about, grant.every_time, ends, rate, int(grant.at * 1000))
    if grant.answer is not Answer.YES:
        return entry
    return replace(entry, wide=is_wide, bounds=None if is_wide else grant.bounds, covers=reach_of(grant))


def _record(call: RunningCall, grants: list[Grant]) -> Answered:
    parts, first = Answering.of(call), grants[0]
    with parts.journal.transaction():
        stored = listed([parts.grants.record(grant) for grant in dict.fromkeys(grants)])
    declared = declared_key(parts, first.key)
    done = Answered(
        first.agent, first.key, str(first.effect), first.answer, declared.meaning if declared else None
    )
    return replace(done, answers=stored) if first.whom == ANYONE else replace(done, player_answers=stored)


def _canonical(call: RunningCall, key: str) -> str:
    key = canonical_key(key)
    return key if key.startswith(PREFIX) else Answering.of(call).registry.key_of(key)


def _bounded(
    call: RunningCall,
    agent: str,
    key: str,
    effect: str | None,
    only: list[str] | None,
    most: int | None,
    on: list[str] | None,
) -> Grant:
    yes = _resolved(call, agent, key, effect, Answer.YES)
    operation = Answering.of(call).registry.operations.get(yes.key)
    return evolve(yes, bounds=bounds_of(yes.key, only, most, on, operation.declared if operation else None))


def _resolved(call: RunningCall, agent: str, key: str, effect: str | None, answer: Answer | None) -> Grant:
    parts, key = Answering.of(call), _canonical(call, key)
    if key in OPAQUE_KEYS:
        raise ToolkitError(
            "bad_request",
            f"{key} is what could not be read, and may be any command, so it is asked about every time. "
            "Name the verb that is run in the end, such as command:give.",
        )
    if key.startswith(ONCE) and answer is not Answer.NO:
        raise ToolkitError("bad_request", f"{key} is asked about every time, and takes no standing yes.")
    if declared := declared_key(parts, key):
        level = declared.effect
    elif key.startswith(PREFIX):
        if not names_a_verb(key):
            raise ToolkitError("bad_request", "A key names one verb and no arguments, such as command:give.")
        level = _level(effect, usual_effect(key, call.config.policy.commands))
    elif (operation := parts.registry.operations.get(key)) and not operation.declared.owner_only:
        usual = operation.declared.effect
        if operation.signature.commands and usual < Effect.WRITE:
            raise ToolkitError(
                "bad_request", "Commands are approved verb by verb. Name one, such as command:give."
            )
        is_free = operation.worst_effect < Effect.WRITE
        if is_free and (answer is not Answer.NO or operation.declared.always):
            raise ToolkitError("bad_request", f"An assistant needs no approval for {key}.")
        level = usual if is_free else _level(effect, usual)
    else:
        raise ToolkitError(
            "bad_request", f"{key!r} is not an agent's operation. For a game command, write {PREFIX}{key}."
        )
    return Grant(parts.agents.get(agent).name, key, level, answer)


def _level(given: str | None, usual: Effect) -> Effect:
    return max(Effect[given.upper()] if given else usual, Effect.WRITE)
