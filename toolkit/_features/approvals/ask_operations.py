"""Answering asks: the owner, approvers in the game, and the user of an attended agent's MCP client."""

from typing import Annotated

import msgspec
import trio
from attrs import evolve
from msgspec.structs import replace

from toolkit import Effect, ToolkitError
from toolkit._core.calls.call import RunningCall
from toolkit._core.dispatch.dispatcher import LocalClient
from toolkit._core.policy.agents import Proof
from toolkit._core.policy.approvals import noes_to
from toolkit._core.policy.asks import AskState
from toolkit._core.policy.people import EVERYONE, RISK, Account, Whom
from toolkit._core.policy.permit import CallRequest, Connection
from toolkit._core.policy.verdicts import verdict_on
from toolkit._features.approvals.ask_text import described, ended_by, spared_by
from toolkit._features.approvals.feature import Answering
from toolkit._features.approvals.grant_arguments import Players, account_of, resolve, unknown_player
from toolkit._features.approvals.grant_operations import listed
from toolkit._features.approvals.results import AskEntry, Overview
from toolkit._interfaces.operation import Declaration, Param

Player = Annotated[str, Param(min_length=1, max_length=64, description="A name or UUID")]


@Declaration(effect=Effect.READ, owner_only=True)
async def approvals(call: RunningCall) -> Overview:
    """The asks that wait for an answer, each unused yes for one call, and every standing answer."""
    parts = Answering.of(call)
    answers = listed(parts.grants.all())
    return Overview(
        [described(parts, ask) for ask in parts.asks.pending()],
        [described(parts, ask) for ask in parts.asks.unused()],
        [each for each in answers if each.for_id == EVERYONE],
        [each for each in answers if each.for_id != EVERYONE],
    )


@Declaration(effect=Effect.READ, owner_only=True)
async def ask(call: RunningCall, id: str) -> AskEntry:  # noqa: A002
    """One ask, with its exact arguments and its pictures."""
    asks = Answering.of(call).asks
    pictures = asks.pictures(found := asks.get(id))
    return replace(described(Answering.of(call), found), pictures=pictures)


@Declaration(effect=Effect.WRITE, owner_only=True, timeout=3600)
async def approve(
    call: RunningCall,
    id: str,  # noqa: A002
    run: Annotated[
        bool, Param(description="Run it once; a yes then stands only with `players` or `anything`")
    ] = False,
    players: Players = None,
    anything: Annotated[bool, Param(description="Let the yes cover any arguments")] = False,
) -> AskEntry:
    """Say yes to an ask, and to the same again. With `players` the yes stands for them alone."""
    parts = Answering.of(call)
    asks = parts.asks
    chosen = await _for_speaker(call, id, players, is_yes=True)
    if not run:
        answered = parts.approvals.allow(id, chosen, anything=anything)
        parts.outcomes.announce(answered, "allowed", _answerer(call))
        return described(parts, answered)
    stored = asks.get_pending(id)
    if chosen or anything:
        parts.approvals.allow(id, chosen, anything=anything)
    as_agent = parts.agents.owner_credential(acting_as=stored.agent)
    request = CallRequest(Connection("approve"), as_agent, stored.operation, stored.params, stored.key)
    request = evolve(request, proof=Proof(stored.agent, stored.origin) if stored.origin else None)
    if stored.key and parts.dispatcher.is_key_taken(request):  # the agent has since used it for another call
        stored = evolve(stored, key=None)
    stored, scope = asks.begin_run(stored), trio.CancelScope()
    try:
        request = evolve(request, key=stored.run_key, on_progress=call.progress)
        result = await parts.dispatcher.dispatch(request, scope)
    except ToolkitError as error:
        if error.code == "approval_required" and asks.get(stored.id).state is AskState.APPROVED:
            asks.set_state(stored, AskState.EXPIRED)  # it needs more by now, and a new ask says so
        elif asks.get(stored.id).state is AskState.USED or error.details.get("changed"):
            outcome = "unknown" if error.code == "result_unknown" else "failed"
            parts.outcomes.announce(stored, outcome, _answerer(call))
        raise
    finally:
        scope.cancel()  # a keyed call would else go on without us
        asks.reopen(stored.id)
    asks.set_state(stored, AskState.USED)
    outcome = "ran" if verdict_on(result, None).has_run else "failed"
    parts.outcomes.announce(stored, outcome, _answerer(call))
    return replace(described(parts, asks.get(stored.id)), result=result)


@Declaration(effect=Effect.WRITE, owner_only=True)
async def deny(call: RunningCall, id: str, players: Players = None) -> AskEntry:  # noqa: A002
    """Say no to an ask. The no stands until it is withdrawn."""
    parts, chosen = Answering.of(call), await _for_speaker(call, id, players, is_yes=False)
    noes = noes_to(parts.asks.get_pending(id), chosen)
    ended, spares = ended_by(parts, noes), spared_by(parts, noes)
    answered = parts.approvals.deny(id, chosen)
    parts.outcomes.announce(answered, "denied", _answerer(call))
    return replace(described(parts, answered), ended=ended, spares=spares)


@Declaration(effect=Effect.WRITE, owner_only=True)
async def dismiss(call: RunningCall, id: str) -> AskEntry:  # noqa: A002
    """Close one ask, or take back its unused yes for one call. It leaves no standing no."""
    asks = Answering.of(call).asks
    found = found if (found := asks.get(id)) in asks.unused() else asks.get_pending(id)
    asks.set_state(found, AskState.DISMISSED)
    Answering.of(call).outcomes.announce(found, "dismissed", _answerer(call))
    return described(Answering.of(call), asks.get(id))


async def _for_speaker(
    call: RunningCall, ask_id: str, players: list[str] | None, *, is_yes: bool
) -> list[Whom]:
    """An answer for others than the ask's speaker would not answer it."""
    if players is None:
        return []
    speaker = Answering.of(call).asks.get_pending(ask_id).speaker
    if not (speaker and speaker.uuid) or (is_yes and speaker.doubt):
        why = f"is not sure: {speaker.doubt}" if speaker else "is not known"
        raise ToolkitError("bad_request", f"This ask cannot be answered for a player, as its speaker {why}.")
    chosen = await resolve(call, players, is_yes=is_yes, speaker=speaker)
    name = "" if speaker.doubt else speaker.name
    if not any(Answering.of(call).people.includes(whom.id, speaker.uuid, name) for whom in chosen):
        raise ToolkitError("bad_request", f"This ask is for {speaker.name}, who is not among those players.")
    return chosen


def _answerer(call: RunningCall) -> str:
    return call.request.connection.approver or call.agent.name


@Declaration(effect=Effect.READ, owner_only=True)
async def approvers(call: RunningCall) -> list[Account]:
    """The players who may answer asks in the game."""
    return [Account(name, uuid) for uuid, name in Answering.of(call).approvers.names.items()]


@Declaration(effect=Effect.WRITE, owner_only=True)
async def approver_add(call: RunningCall, player: Player) -> Account:
    """Let a player answer asks in the game."""
    parts = Answering.of(call)
    if call.config.vantage != "server":
        raise ToolkitError("unsupported", "Approvers need a link to the server, not to a player's own game.")
    if not (account := await account_of(call, player.strip())):
        raise unknown_player(player)
    if why := parts.speakers.open_logins(account.id):
        raise ToolkitError("bad_request", f"An approver is not safe here: {why}. {RISK}")
    parts.approvers.add(account.id, account.name)
    return Account(account.name, account.id)


@Declaration(effect=Effect.WRITE, owner_only=True)
async def approver_remove(call: RunningCall, player: Player) -> Account:
    """Take that away. The buttons that they have stop working."""
    approvers = Answering.of(call).approvers
    for uuid, name in approvers.names.items():
        if player.strip().lower() in (uuid, name.lower()):
            approvers.remove(uuid)
            return Account(name, uuid)
    raise ToolkitError("bad_request", f"{player[:40]!r} is no approver. `toolkit approver list` shows them.")


@Declaration(effect=Effect.READ, owner_only=True, always=True)  # the answer is audited under its own name
async def answer_in_place(call: RunningCall, id: str, allow: bool) -> AskEntry:  # noqa: A002
    """Record what an attended agent's MCP client answered to that agent's ask."""
    parts = Answering.of(call)
    ask = parts.asks.get_pending(id)
    if parts.agents.get(ask.agent).unattended or not ask.may_be_answered_in_place:
        raise ToolkitError("forbidden", f"Only the owner may answer the ask {ask.id}.")
    connection = Connection(f"form:{ask.agent}", approver=f"the MCP client of {ask.agent}")
    client = LocalClient(parts.dispatcher, connection, call.request.credential)
    return msgspec.convert(await client.call("approve" if allow else "deny", id=ask.id), AskEntry)
