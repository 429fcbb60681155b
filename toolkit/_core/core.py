"""The parts of one Toolkit, each handed what it needs."""

from collections.abc import Awaitable, Callable

import trio

from toolkit._base.tasks import Signal
from toolkit._core.calls.call import Reach
from toolkit._core.calls.keys import Keys
from toolkit._core.dispatch.client import LocalClient, owner_client
from toolkit._core.dispatch.dispatcher import Dispatcher
from toolkit._core.events.contexts import Contexts
from toolkit._core.events.log import Events
from toolkit._core.game.connection import GameConnection
from toolkit._core.gate.gate import Gate
from toolkit._core.gate.queues import Syncing
from toolkit._core.hosting.plugins import PluginHandle, RunningListener
from toolkit._core.hosting.transports import TransportHost, Transports
from toolkit._core.plugins.registry import LoadedPlugin, Registry
from toolkit._core.policy.access import Access
from toolkit._core.policy.agents import Agents, new_token
from toolkit._core.policy.approvals import Approvals
from toolkit._core.policy.asks import Asks
from toolkit._core.policy.audit import Audit
from toolkit._core.policy.authority import Audiences, Authority
from toolkit._core.policy.budgets import Budgets
from toolkit._core.policy.grants import Grants
from toolkit._core.policy.origins import Speakers
from toolkit._core.policy.people import People
from toolkit._core.policy.secrets import Secrets
from toolkit._core.policy.sign_ins import ConsolePasses
from toolkit._core.policy.tickets import Tickets
from toolkit._core.storage.journal import Journal
from toolkit._core.storage.store import JournalStore
from toolkit._features.approvals.approvers import Approvers
from toolkit._features.approvals.in_game import Buttons
from toolkit._features.approvals.notices import Notices
from toolkit._features.approvals.outcomes import Outcomes
from toolkit._features.conversation.history import History
from toolkit._features.conversation.reminders import Reminders
from toolkit._features.conversation.schedules import Schedules
from toolkit._features.deliveries.backlog import Deliveries
from toolkit._features.edits.allowance import Allowance
from toolkit._features.edits.claims import Claims
from toolkit._features.edits.editor import Editor
from toolkit._features.edits.forceload import Loans
from toolkit._features.edits.raw_command_guard import Net
from toolkit._features.edits.records import Records
from toolkit._features.edits.recovery import Recovery
from toolkit._features.edits.zones import Zones
from toolkit._features.fleet.jobs import Jobs
from toolkit._features.runs.records import Runs
from toolkit._features.runs.runner import Runner
from toolkit._features.runs.waker import Turns, Waker
from toolkit._interfaces.link import Link
from toolkit._settings.model import Receiver, Settings


class Core:
    nursery: trio.Nursery

    def __init__(
        self,
        settings: Settings,
        journal: Journal,
        registry: Registry,
        link: type[Link],
        connection: type[GameConnection],
    ) -> None:
        self.settings = settings
        self.journal = journal
        self.registry = registry
        self.now = journal.now
        self.started_at = trio.current_time()
        self.changed = Signal()  # the link, someone's rights or the set of operations
        self.stop_requested = trio.Event()
        self.transports = Transports()
        self.listeners: list[RunningListener] = []

        self.contexts = Contexts(journal, settings.retention)
        self.history = History(journal, settings.retention)
        self.deliveries = Deliveries(journal, settings.retention, settings.receivers, self.history)
        self.events = Events(journal, settings.retention, self.contexts, self.deliveries, self.history)
        self.schedules = Schedules(self.events, settings.schedules, settings.receivers)

        self.link = connection(link, settings, self.events, self.changed)
        self.approvers = Approvers(self.store("approvers"), self.changed)
        self.gate = Gate(self.link, self.approvers.names, Syncing(journal))
        records = Records(journal, settings.retention, lambda: self.link.game_start)
        self.editor = Editor(
            Zones(self.store("zones"), Claims(settings, self.link.files)),
            Allowance(settings.policy, self.store("blocks_spent"), self.now),
            records,
            Loans(self.link, self.store("loaded_chunks")),
            Recovery(self.link, records),
        )
        net = Net(self.editor, self.gate)
        self.gate.checks.append(net.check)

        self.owner_token = settings.owner_token or self._stored_owner_token()
        self.agents = Agents(journal, self.owner_token, self.changed)
        self.access = Access(self.store("access"), registry, self.agents, self.link)
        asks = Asks(
            journal,
            self.agents,
            self.events,
            settings.policy.ask_hours,
            self.server_name,
            self.console_url,
        )
        self.speakers = Speakers(settings, link.name, self.store("builtin:bodies"))
        self.tickets = Tickets(journal, self.speakers, settings.policy.ticket_minutes)
        self.people = People(settings, self.store("accounts"))
        self.approvals = Approvals(journal, Grants(journal, self.agents, self.people), asks)
        self.outcomes = Outcomes(asks, self.events, self.deliveries)
        self.audit = Audit(journal, settings.retention)
        self.secrets = Secrets(self.store("secrets"), self.console_url)
        self.budgets = Budgets()
        self.passes = ConsolePasses(journal, self.agents, settings.api.port)

        self.keys = Keys(journal, self._start_task)
        authority = Authority(
            self.agents,
            self.access,
            self.approvals,
            self.audit,
            self.budgets,
            self.tickets,
            self.secrets,
            Audiences(self.deliveries, self.approvals),
        )
        reach = Reach(
            registry,
            self.access,
            self.gate,
            self.contexts,
            self.editor,
            net,
            self.handle_of,
            lambda: self.events.last_seq,
        )
        self.dispatcher = Dispatcher(authority, reach, self.events, journal, self.keys)
        self.reminders = Reminders(self.store("reminders"), self.dispatcher)
        self.buttons = Buttons(self.dispatcher, self.approvers, self.speakers)
        self.notices = Notices(asks, self.events, self.client("notice"), self.reminders)

        self.runs = Runs(journal, settings.retention, self.deliveries)
        self.runner = Runner(
            settings, self.dispatcher, self.runs, self.speakers, self.owner_token, self.transports.address_of
        )
        self.wakers = {
            name: self._waker_for(name, receiver)
            for name, receiver in settings.receivers.items()
            if receiver.command
        }
        self.jobs = Jobs(self.deliveries, self._waker_for)

    def server_name(self) -> str:
        settings = self.settings
        folder = settings.server_dir and settings.server_dir.resolve().name
        usual = (
            "the simulator" if self.link.driver.simulated else f"the server behind port {settings.api.port}"
        )
        return settings.name or folder or usual

    def console_address(self) -> str | None:
        return self.transports.address_of("console")

    def console_url(self) -> str | None:
        address = self.console_address()
        return address and (self.settings.console.public_url or f"http://{address}")

    def store(self, namespace: str) -> JournalStore:
        return JournalStore(self.journal, namespace)

    def client(self, transport: str, acting_as: str | None = None) -> LocalClient:
        return owner_client(self.dispatcher, transport, acting_as)

    def handle_of(self, plugin: LoadedPlugin) -> PluginHandle:
        return PluginHandle(plugin, self.journal, self.dispatcher)

    def host_for(self, transport: str) -> TransportHost:
        return TransportHost(transport, self.dispatcher, self.passes, self.stop_requested.set)

    def _waker_for(self, name: str, receiver: Receiver) -> Waker:
        turns = Turns(name, self.deliveries, lambda: self.link.connected)
        return Waker(name, receiver, self.deliveries, self.runs, self.runner, self.link, turns)

    def _start_task(self, task: Callable[[], Awaitable[None]]) -> None:
        self.nursery.start_soon(task)

    def _stored_owner_token(self) -> str:
        store = self.store("owner")
        if not store.get("token"):
            store.set("token", new_token())
        return str(store.get("token"))
