from attrs import frozen

from toolkit._core.policy.access import Access
from toolkit._core.policy.agents import Agents
from toolkit._core.policy.approvals import Approvals
from toolkit._core.policy.audit import Audit


@frozen
class Authority:
    """The parts that judge and record a call."""

    agents: Agents
    access: Access
    approvals: Approvals
    audit: Audit
