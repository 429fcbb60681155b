"""What answering asks adds to the daemon."""

import trio
from attrs import frozen

from toolkit._core.dispatch.dispatcher import Dispatcher
from toolkit._core.features import Feature
from toolkit._core.gate.gate import Gate
from toolkit._core.hosting.transports import Daemon
from toolkit._core.plugins.registry import Registry
from toolkit._core.policy.access import Access
from toolkit._core.policy.agents import Agents
from toolkit._core.policy.approvals import Approvals
from toolkit._core.policy.asks import Asks
from toolkit._core.policy.audit import Audit
from toolkit._core.policy.grants import Grants
from toolkit._core.policy.people import People, Speakers
from toolkit._core.storage.journal import Journal
from toolkit._features.approvals.approvers import Approvers, refuse_touching, tells_a_score
from toolkit._features.approvals.in_game import Buttons
from toolkit._features.approvals.outcomes import Notices, Outcomes
from toolkit._features.conversation.history import History
from toolkit._settings.model import Settings


@frozen
class Answering(Feature):
    approvers: Approvers
    buttons: Buttons
    outcomes: Outcomes
    notices: Notices
    history: History
    approvals: Approvals
    asks: Asks
    grants: Grants
    agents: Agents
    access: Access
    people: People
    speakers: Speakers
    audit: Audit
    registry: Registry
    dispatcher: Dispatcher
    daemon: Daemon
    gate: Gate
    journal: Journal
    settings: Settings

    operations = ("ask_operations", "grant_operations")

    def register(self) -> None:
        self.gate.vetoes.append(lambda text: refuse_touching(text, is_in_use=bool(self.approvers.names)))
        self.gate.link.secrets.append(tells_a_score)

    async def start(self, nursery: trio.Nursery) -> None:
        nursery.start_soon(self.buttons.run)
        await nursery.start(self.notices.run)

    def prune(self) -> bool:
        return self.outcomes.prune()
