"""Who judges a call, what it asks for, and what it has been allowed."""

import contextlib
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from attrs import define, evolve, field, frozen

from toolkit._base.effect import Effect
from toolkit._base.errors import ToolkitError
from toolkit._base.values import NO_TICKET, Json
from toolkit._clients.client import OnProgress
from toolkit._core.events.fields import Audience
from toolkit._core.plugins.registry import Operation
from toolkit._core.policy.access import Access
from toolkit._core.policy.agents import Agent, Agents, Credential, Proof
from toolkit._core.policy.approvals import Approvals, Demand
from toolkit._core.policy.asks import Ask
from toolkit._core.policy.grants import Uses
from toolkit._core.policy.keys import CORE_KEYS, SEE_OTHERS
from toolkit._core.policy.people import Origin
from toolkit._core.policy.tickets import Tickets
from toolkit._interfaces.operation import Assessment
from toolkit._interfaces.plugin import Role


@define
class Authority:
    agents: Agents
    access: Access
    approvals: Approvals
    tickets: Tickets
    woken: frozenset[str] = frozenset()  # the agents that a receiver names

    def is_woken(self, agent: Agent, origin: Origin | None, ticket: object) -> bool:
        """Whether players give it orders. A proof can always be left out, so one is not needed for that."""
        is_limited = agent.role in (Role.ASSISTANT, Role.OBSERVER)
        return is_limited and (origin is not None or ticket == NO_TICKET or agent.name in self.woken)

    def audience(self, agent: Agent, origin: Origin | None, ticket: object = None) -> Audience:
        return Audience(
            origin.serves if origin else None,
            is_owner=agent.role is Role.OWNER and origin is None,
            is_scoped=self.is_woken(agent, origin, ticket)
            and not self.approvals.holds(agent, SEE_OTHERS, origin),
        )


@define(eq=False)
class Connection:
    """Where calls come from. Whatever is held for it is free once it closes."""

    transport: str
    is_open: bool = True
    is_wire: bool = False  # its results are only ever encoded
    approver: str | None = None  # who answers an ask through it, in the owner's stead


@frozen
class CallRequest:
    """A front end's message. `key`, `timeout` and `ticket` are as the caller sent them, and unchecked."""

    connection: Connection
    credential: Credential
    operation: str
    params: Mapping[str, object]
    key: str | None = None
    timeout: float | None = None
    on_progress: OnProgress | None = None
    size: int = 0  # about how much memory it takes, if it came from outside
    ticket: object = field(default=None, repr=False)
    proof: Proof | None = None  # of an ask that the owner runs


class Permit:
    """It covers the operation that was called, and all that this invokes."""

    approval: Ask | None = None  # the one-time yes that it is using
    authorised: Mapping[str, Effect] | None = None  # by approval key
    uses: Mapping[str, Uses] = MappingProxyType({})  # the forms in which it uses each key
    reads: Mapping[str, bool] = MappingProxyType({})  # for each command already judged, whether it only reads
    is_classified = False  # until then, `effect` is only the declared one
    has_acted = False
    _charges: Sequence[int] = ()  # what it has taken from rates

    def __init__(
        self,
        authority: Authority,
        request: CallRequest,
        agent: Agent,
        proof: Proof | None,
        operation: Operation,
    ) -> None:
        self.authority = authority
        self.request = request
        self.agent = agent
        self.origin = proof.origin if proof else None
        self.run = proof.run if proof else None
        self.is_woken = authority.is_woken(agent, self.origin, request.ticket)
        self.operation = operation
        self.params: Json = dict(request.params)
        self.effect = operation.declared.effect
        self.assessment = Assessment(self.effect)
        self._agents_version = authority.agents.version

    def was_sent(self, context_id: str) -> bool:
        return self.authority.tickets.was_sent(self.agent.name, context_id)

    def check(self) -> None:
        """What the owner takes away is gone in the middle of a call too."""
        agents = self.authority.agents
        if self._agents_version != agents.version:
            agent = agents.identify(self.request.credential)
            self.authority.access.check(agent, self.operation)
            if agent.role != self.agent.role and self.effect:
                raise ToolkitError(
                    "forbidden", f"The owner changed the role of {agent.name} during this call."
                )
            if self.authorised:
                demand = Demand(agent, self.operation, self.origin, self.authorised, self.uses)
                self.authority.approvals.confirm(demand, self.approval)
            self._agents_version = agents.version

    def check_not_store_only(self) -> None:
        """Before it speaks, or changes anything but its own store."""
        if Effect.STORE in (self.effect, self.operation.worst_effect):
            raise ToolkitError("forbidden", f"{self.operation.label} may only write to its own store.")

    def authorise(self, effects: Mapping[str, Effect]) -> None:
        """Raises unless the call may go on with these approval keys."""
        approvals = self.authority.approvals
        if self.approval:  # it did not cover them
            approvals.asks.release(self.approval, used=self.has_acted)
        self.approval = None
        kept, self._charges = self._charges, ()
        if not self.has_acted:
            approvals.refund(kept)
        is_paid = bool(kept and self.has_acted)
        demand = Demand(self.agent, self.operation, self.origin, effects, self.uses, is_paid)
        self.approval, self._charges = approvals.authorise(
            demand, self.params, self.assessment, self.request.key
        )
        self.authorised = effects

    def needed(self, key: str) -> bool:
        """Whether it was authorised with this key."""
        return key in (self.authorised or ())

    def holds(self, key: str) -> bool:
        """Whether the owner has said yes to one of the core's keys, for this call or for good."""
        return self.needed(key) or self.authority.approvals.holds(self.agent, key, self.origin)

    def explain(self, why: str) -> None:
        """Adds to what an ask will say."""
        self.assessment = evolve(self.assessment, summary=f"{self.assessment.summary} {why}".strip())

    def require(self, key: str, why: str = "") -> None:
        """Raises unless the call may go on with one of the core's keys as well. An ask says `why`."""
        if self.needed(key):
            return
        self.explain(why)
        effects = {**(self.authorised or {}), key: CORE_KEYS[key].effect}
        if self.approval and any(need.key == key for need in self.approval.needs):
            self.authorised = effects  # an earlier try came this far, and this is the yes that it asked for
        else:
            self.authorise(effects)

    def release(self, *, used: bool) -> None:
        """A call that changed nothing gives back its one-time yes, and what it took from rates."""
        if self._charges and not used:
            with contextlib.suppress(ToolkitError):  # the journal has logged why
                self.authority.approvals.refund(self._charges)
        if self.approval:
            with contextlib.suppress(ToolkitError):
                self.authority.approvals.asks.release(self.approval, used=used)
