"""Who judges a call, and whom it serves."""

from attrs import frozen

from toolkit._base.envelope import NO_TICKET
from toolkit._core.events.audience import Audience
from toolkit._core.policy.access import Access
from toolkit._core.policy.agents import Agent, Agents, Credential
from toolkit._core.policy.approvals import Approvals
from toolkit._core.policy.audit import Audit
from toolkit._core.policy.budgets import Budget, Budgets
from toolkit._core.policy.keys import SEE_OTHERS
from toolkit._core.policy.origins import Origin
from toolkit._core.policy.secrets import Secrets
from toolkit._core.policy.tickets import Tickets
from toolkit._features.deliveries.backlog import Deliveries
from toolkit._interfaces.plugin import Role


@frozen
class Audiences:
    """Whom a call serves, and so how much it sees."""

    _deliveries: Deliveries
    _approvals: Approvals

    def is_woken(self, agent: Agent, origin: Origin | None, ticket: object) -> bool:
        """Whether players give it orders. A proof can always be left out, so one is not needed for that."""
        is_limited = agent.role in (Role.ASSISTANT, Role.OBSERVER)
        return is_limited and (
            origin is not None or ticket == NO_TICKET or agent.name in self._deliveries.agents
        )

    def of(self, agent: Agent, origin: Origin | None, ticket: object = None) -> Audience:
        return Audience(
            origin.serves if origin else None,
            is_owner=agent.role is Role.OWNER and origin is None,
            is_scoped=self.is_woken(agent, origin, ticket)
            and not self._approvals.holds(agent, SEE_OTHERS, origin),
        )


@frozen
class Authority:
    """The parts that judge and record a call."""

    agents: Agents
    access: Access
    approvals: Approvals
    audit: Audit
    budgets: Budgets
    tickets: Tickets
    secrets: Secrets
    audiences: Audiences

    def budget_of(self, credential: Credential) -> Budget:
        return self.budgets.of(self.agents.behind(credential))
