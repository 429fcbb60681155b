"""The kernel's parts, each handed what it needs. No feature is handed the `Core`."""

import functools

from toolkit._base.tasks import Signal
from toolkit._core.calls.call import Surroundings
from toolkit._core.calls.keys import Keys
from toolkit._core.dispatch.dispatcher import Dispatcher, LocalClient, owner_client
from toolkit._core.events.contexts import Contexts
from toolkit._core.events.log import Events
from toolkit._core.features import Feature, Parts
from toolkit._core.game.connection import GameConnection
from toolkit._core.gate.gate import Gate
from toolkit._core.gate.port import port_for
from toolkit._core.gate.queues import Syncing
from toolkit._core.hosting.plugins import PluginHandle, RunningListener
from toolkit._core.hosting.reloading import Reloader
from toolkit._core.hosting.transports import Daemon, TransportHost, Transports
from toolkit._core.plugins.registry import LoadedPlugin, Registry
from toolkit._core.policy.access import Access
from toolkit._core.policy.agents import Agents, new_token
from toolkit._core.policy.approvals import Approvals
from toolkit._core.policy.asks import Asks
from toolkit._core.policy.audit import Audit
from toolkit._core.policy.budgets import Budgets
from toolkit._core.policy.grants import Grants
from toolkit._core.policy.people import People, Speakers
from toolkit._core.policy.permit import Authority
from toolkit._core.policy.secrets import ConsolePasses, Secrets
from toolkit._core.policy.tickets import Tickets
from toolkit._core.storage.journal import Journal
from toolkit._core.storage.store import JournalStore
from toolkit._interfaces.link import Link
from toolkit._settings.model import Settings


class Core:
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
        self.changed = Signal()
        self.listeners: list[RunningListener] = []

        self.contexts = Contexts(journal, settings.retention)
        self.events = Events(journal, settings.retention, self.contexts)
        self.link = connection(link, settings, self.events, self.changed)
        self.gate = Gate(self.link, Syncing(journal))
        self.transports = Transports()
        self.daemon = daemon = Daemon(self.link, self.transports, self.changed)
        self.stop_requested = daemon.stop_requested

        self.owner_token = settings.owner_token or self._stored_owner_token()
        self.agents = agents = Agents(journal, self.owner_token, self.changed)
        self.access = Access(self.store("access"), registry, agents, self.link)
        self.speakers = Speakers(settings, link.name, self.store("builtin:bodies"))
        self.tickets = Tickets(journal, self.speakers, settings.policy)
        self.people = People(settings, self.store("accounts"))
        self.grants = Grants(journal, agents, self.people)
        self.asks = Asks(
            journal, agents, self.events, settings.policy, daemon.server_name, daemon.console_url
        )
        self.approvals = Approvals(journal, self.grants, self.asks)
        self.authority = Authority(agents, self.access, self.approvals, self.tickets)
        self.audit = Audit(journal, settings.retention)
        self.secrets = Secrets(self.store("secrets"), daemon.console_url)
        self.budgets = Budgets()
        self.passes = ConsolePasses(journal, agents, settings.api.port)

        self.keys = Keys(journal, lambda task: daemon.nursery.start_soon(task))
        ports = functools.partial(port_for, self.gate, self.contexts)
        surroundings = Surroundings(registry, self.link, self.events, ports, self.handle_of)
        self.dispatcher = Dispatcher(
            self.authority,
            surroundings,
            self.gate,
            journal,
            self.audit,
            self.keys,
            self.budgets,
            self.secrets,
        )

        self.reloader = Reloader(settings)
        self.reloader.followers.append(self.access.reload)
        self.parts = Parts([*vars(self).values(), settings.retention, settings.policy])
        self.features: list[Feature] = []
        for plugin in list(registry.plugins):
            if plugin.feature:
                plugin.state = feature = self.parts[plugin.feature]
                feature.register()
                self.features.append(feature)
                self.reloader.followers.append(feature.reload)

    def store(self, namespace: str) -> JournalStore:
        return JournalStore(self.journal, namespace)

    def client(self, transport: str, acting_as: str | None = None) -> LocalClient:
        return owner_client(self.dispatcher, transport, acting_as)

    def handle_of(self, plugin: LoadedPlugin) -> PluginHandle:
        return PluginHandle(plugin, self.journal, self.link, self.events, self.dispatcher)

    def host_for(self, transport: str) -> TransportHost:
        return TransportHost(transport, self.dispatcher, self.passes, self.stop_requested.set)

    def _stored_owner_token(self) -> str:
        store = self.store("owner")
        if not store.get("token"):
            store.set("token", new_token())
        return str(store.get("token"))
