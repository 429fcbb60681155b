"""All that one agent may see and do, in sentences."""

import time
from collections.abc import Iterator

from toolkit import Effect, Scope
from toolkit._core.calls.call import RunningCall
from toolkit._core.policy.agents import Agent
from toolkit._core.policy.grants import Answer, Grant
from toolkit._core.policy.keys import CORE_KEYS, SEEING
from toolkit._core.policy.needs import reach_of
from toolkit._core.policy.people import EVERYONE, GROUP
from toolkit._features.admin.feature import Admin
from toolkit._interfaces.operation import Declaration
from toolkit._interfaces.plugin import Role
from toolkit._minecraft.classifier import PREFIX

_ROLES = {
    Role.OBSERVER: "an observer. It may only look.",
    Role.ASSISTANT: "an assistant. It may look and speak, and asks you for any change not named below.",
    Role.OWNER: "an owner. It may see and do anything, and never asks.",
}


@Declaration(effect=Effect.READ, owner_only=True)
async def agent_show(call: RunningCall, name: str) -> list[str]:
    """All that an agent may see and do, in sentences."""
    parts = Admin.of(call)
    if (agent := parts.agents.get(name)).revoked:
        return [f"{agent.name} is revoked. It may see and do nothing."]
    lines = [f"{agent.name} is {_ROLES[agent.role]}", *_waking(call, agent)]
    if agent.tools is not None:
        lines.append(f"It may call only these operations: {', '.join(agent.tools) or 'none'}.")
    if parts.access.switched_off:
        lines.append(f"These are switched off for everyone: {', '.join(sorted(parts.access.switched_off))}.")
    if agent.role is Role.OWNER:
        return lines
    lines.append(_sight(call, agent))
    for grant in sorted(parts.grants.all(agent.name), key=lambda each: (each.answer or "", each.key)):
        has_ended = grant.terms.ends is not None and grant.terms.ends <= call.now()
        if grant.answer and not has_ended and (agent.role is Role.ASSISTANT or grant.key.startswith(SEEING)):
            lines.append(_answer(grant, parts.people.groups))
    return lines + (list(_other_ways(parts, agent)) if agent.role is Role.ASSISTANT else [])


def _waking(call: RunningCall, agent: Agent) -> Iterator[str]:
    if agent.player:
        yield f"Its user is the player {agent.player}."
    for name, receiver in call.config.receivers_of(agent.name).items():
        who = ", ".join(receiver.senders) or "any player"
        matching = f" that matches {receiver.pattern}" if receiver.pattern else ""
        chat = f", for chat from {who}{matching}" if {"chat", "*"} & {*receiver.events} else ""
        yield f"The receiver {name} wakes it{chat}. {receiver.ceiling}"
    for name, schedule in call.config.schedules.items():
        if schedule.receiver in call.config.receivers_of(agent.name):
            yield f"The schedule {name} wakes it at `{schedule.cron}`."


def _sight(call: RunningCall, agent: Agent) -> str:
    if agent.name not in call.permit.authority.woken:
        return "Chat does not wake it, so it sees everything: every player, place and container."
    return (
        "It sees what is public, what belongs to the player whom it serves, and the land within "
        f"{Scope.REACH} blocks of them. Other players, far places and ore are hidden, unless named below."
    )


def _answer(grant: Grant, groups: dict[str, list[str]]) -> str:
    whom = "anyone" if grant.whom.id == EVERYONE else grant.whom.name
    if grant.whom.id.startswith(GROUP):
        whom += f" ({', '.join(groups.get(whom, ())) or 'nobody'})"
    known = CORE_KEYS.get(grant.key)
    what = known.meaning if known else f"use {grant.key.replace(PREFIX, '/', 1)}"
    if not known and grant.effect is Effect.DESTRUCTIVE:
        what += " in its destructive forms"
    if grant.answer is Answer.NO:
        return f"It may not {what} for {whom}."
    if grant.every_time:
        return f"Your yes to {grant.key} for {whom} is paused, so it asks every time."
    extent = "" if known and not grant.terms.times else f", {reach_of(grant)}"
    ends = grant.terms.ends and time.strftime(", until %Y-%m-%d %H:%M", time.localtime(grant.terms.ends))
    return f"For {whom}, it may {what}{extent}{ends or ''}."


def _other_ways(parts: Admin, agent: Agent) -> Iterator[str]:
    """By which a change can come about without the owner."""
    if free := [zone.name for zone in parts.zones.describe() if zone.kind == "free"]:
        yield f"It may build without asking in these zones: {', '.join(free)}."
    yield "It may undo a player's own build for them."
    if parts.approvers.names:
        yield f"These players can answer its asks in the game: {', '.join(parts.approvers.names.values())}."
    if not agent.unattended:
        yield "Whoever sits at its MCP client can answer its everyday asks there."
