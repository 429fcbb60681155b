"""What the administration is handed. It shows the other features, so it lies above them."""

from attrs import frozen

from toolkit._core.calls.keys import Keys
from toolkit._core.events.log import Events
from toolkit._core.features import Feature
from toolkit._core.hosting.reloading import Reloader
from toolkit._core.hosting.transports import Daemon, Transports
from toolkit._core.plugins.registry import Registry
from toolkit._core.policy.access import Access
from toolkit._core.policy.agents import Agents
from toolkit._core.policy.asks import Asks
from toolkit._core.policy.audit import Audit
from toolkit._core.policy.budgets import Budgets
from toolkit._core.policy.grants import Grants
from toolkit._core.policy.people import People
from toolkit._core.policy.secrets import ConsolePasses, Secrets
from toolkit._core.storage.journal import Journal
from toolkit._features.approvals.approvers import Approvers
from toolkit._features.approvals.outcomes import Outcomes
from toolkit._features.conversation.schedules import Schedules
from toolkit._features.deliveries.backlog import Deliveries
from toolkit._features.edits.zones import Zones
from toolkit._features.runs.waker import Wakers


@frozen
class Admin(Feature):
    daemon: Daemon
    transports: Transports
    registry: Registry
    journal: Journal
    events: Events
    agents: Agents
    access: Access
    asks: Asks
    grants: Grants
    audit: Audit
    keys: Keys
    budgets: Budgets
    secrets: Secrets
    passes: ConsolePasses
    reloader: Reloader
    people: People
    approvers: Approvers
    zones: Zones
    outcomes: Outcomes
    deliveries: Deliveries
    schedules: Schedules
    wakers: Wakers

    operations = ("agents", "daemon", "leaving", "logs", "summary")
