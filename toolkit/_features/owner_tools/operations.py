"""An agent proposes a tool, and the owner promotes or demotes it."""

from typing import Annotated, Any, Literal

from toolkit import Effect, ToolkitError
from toolkit._base.values import Record
from toolkit._core.calls.call import RunningCall
from toolkit._features.owner_tools.feature import Toolbox
from toolkit._features.owner_tools.proposals import PREFIX, ProposalEntry
from toolkit._interfaces.operation import Declaration, Param

Id = Annotated[str, Param(max_length=64)]
_ID = {"id": "proposal"}


class Proposed(Record, frozen=True):
    id: str
    note: str


class Demoted(Record, frozen=True):
    id: str
    name: str
    discarded: bool


@Declaration(effect=Effect.SPEAK, requires=("command",), vantage="server", offline=True)
async def propose_tool(
    call: RunningCall,
    name: Annotated[str, Param(max_length=40)],
    description: Annotated[str, Param(max_length=500)],
    commands: list[str],
    params: Annotated[dict[str, Any] | None, Param(description='As {"who":{"type":"player"}}')] = None,
    cooldown: Annotated[str, Param(description="Such as 24h")] = "0",
) -> Proposed:
    """Offer the owner a narrow tool in place of a wide command.

    params gives each {slot} a type: player, choice (with choices), integer (min, max), id or text.
    """
    box = Toolbox.of(call)
    box.check_free(name)
    table = {"description": description, "commands": commands, "params": params or {}, "cooldown": cooldown}
    call.check_caller()
    proposal, is_new = box.proposals.add(call.caller.name, name, table)
    if is_new:
        call.record(f"propose {PREFIX}{name}")
        text = f"{call.caller.name} proposes the tool {name}. See `toolkit proposals`."
        event = {"type": "tool_proposed", "category": "approval", "proposal": proposal.id, "text": text}
        box.events.publish([event])
    return Proposed(proposal.id, f"It does nothing until the owner promotes it, as {PREFIX}{name}.")


@Declaration(effect=Effect.READ, owner_only=True)
async def proposals(call: RunningCall) -> list[ProposalEntry]:
    """The tools that agents have proposed, each with every command that it can run."""
    box = Toolbox.of(call)
    return [box.describe(each) for each in box.proposals.all()]


@Declaration(effect=Effect.WRITE, owner_only=True, aliases=_ID)
async def tool_promote(
    call: RunningCall,
    proposal: Id,
    effect: Annotated[
        Literal["read", "speak", "write", "destructive"] | None,
        Param(description="Else that of its commands"),
    ] = None,
) -> ProposalEntry:
    """Offer a proposed tool to agents. It inherits no yes that was given under its name."""
    box = Toolbox.of(call)
    found = box.proposals.get(proposal)
    box.check_free(found.name)
    level = Effect[effect.upper()] if effect else box.proposals.least_effect(found)
    box.proposals.read(found.name, found.table | {"effect": str(level)})
    with box.journal.transaction():
        box.approvals.forget_yeses(PREFIX + found.name, [agent.name for agent in box.agents.all()])
        box.proposals.set_effect(found, level)
        box.install()
    return box.describe(box.proposals.get(proposal))


@Declaration(effect=Effect.WRITE, owner_only=True, aliases=_ID)
async def tool_demote(
    call: RunningCall, proposal: Id, discard: Annotated[bool, Param(description="Forget it too")] = False
) -> Demoted:
    """Take a promoted tool away from agents, with its yeses and open asks, or discard a proposal."""
    box = Toolbox.of(call)
    if not ((found := box.proposals.get(proposal)).effect or discard):
        raise ToolkitError("bad_request", f"{found.name} is not promoted.")
    is_offered = found.effect and not box.describe(found).problem  # or the name is another tool's
    box.proposals.discard(found) if discard else box.proposals.set_effect(found, None)
    box.install()
    if is_offered:
        _end_answers(box, found.name)
    return Demoted(found.id, found.name, discard)


def _end_answers(box: Toolbox, name: str) -> None:
    waiting = [ask for ask in box.approvals.asks.pending() if ask.operation == PREFIX + name]
    box.approvals.forget_yeses(PREFIX + name, [agent.name for agent in box.agents.all()])
    for ask in waiting:  # whose players were told that it waits
        box.outcomes.announce(ask, "expired")
