"""The parts that judge a call, and whom a call serves."""

from attrs import define

from toolkit._base.envelope import NO_TICKET
from toolkit._core.events.audience import Audience
from toolkit._core.policy.access import Access
from toolkit._core.policy.agents import Agent, Agents
from toolkit._core.policy.approvals import Approvals
from toolkit._core.policy.keys import SEE_OTHERS
from toolkit._core.policy.origins import Origin
from toolkit._core.policy.tickets import Tickets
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
