"""Who else answers asks: approvers in the game, and the user of an attended agent's MCP client."""

from typing import Annotated

import msgspec

from toolkit._base.effect import Effect
from toolkit._base.errors import ToolkitError
from toolkit._core.calls.call import RunningCall
from toolkit._core.dispatch.client import LocalClient
from toolkit._core.policy.origins import RISK, Account
from toolkit._core.policy.permit import Connection
from toolkit._features.approvals.feature import Answering
from toolkit._features.approvals.grant_arguments import account_of, unknown_player
from toolkit._features.approvals.results import AskEntry
from toolkit._interfaces.operation import Declaration, Param

Player = Annotated[str, Param(min_length=1, max_length=64, description="A name or UUID")]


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
