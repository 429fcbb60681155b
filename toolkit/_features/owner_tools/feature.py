"""The tools in the settings and the promoted ones, as one plugin."""

import contextlib
import logging

from msgspec.structs import replace

from toolkit import SetupError, ToolkitError
from toolkit._base.values import Json
from toolkit._core.events.log import Events
from toolkit._core.features import Feature
from toolkit._core.hosting.transports import Daemon
from toolkit._core.plugins.registry import LoadedPlugin, Registry
from toolkit._core.policy.agents import Agents
from toolkit._core.policy.approvals import Approvals
from toolkit._core.storage.journal import Journal
from toolkit._core.storage.store import JournalStore
from toolkit._features.approvals.outcomes import Outcomes
from toolkit._features.owner_tools.definition import Tool, read_tools
from toolkit._features.owner_tools.handlers import Cooldowns, handler_for
from toolkit._features.owner_tools.proposals import PREFIX, Proposal, ProposalEntry, Proposals
from toolkit._settings.model import Settings

log = logging.getLogger("toolkit.tools")


class Toolbox(Feature):
    """The owner's tools. A change takes effect whole or not at all."""

    operations = ("operations",)

    def __init__(
        self,
        settings: Settings,
        journal: Journal,
        registry: Registry,
        events: Events,
        approvals: Approvals,
        agents: Agents,
        outcomes: Outcomes,
        daemon: Daemon,
    ) -> None:
        self.journal, self.events, self.approvals, self.agents = journal, events, approvals, agents
        self.outcomes = outcomes
        self._settings, self._registry, self._changed = settings, registry, daemon.changed
        self._cooldowns = Cooldowns(JournalStore(journal, "builtin:tools"), journal.now)
        self._plugin = LoadedPlugin("server")
        self._loaded: Json = {}
        self._own: list[Tool] = []
        self.proposals = Proposals(JournalStore(journal, "proposals"), settings.policy.commands, journal.now)

    def register(self) -> None:
        try:
            self.install()
        except (ToolkitError, ValueError) as error:
            log.error("The promoted tools are left out: %s", error)
        with contextlib.suppress(SetupError):  # it is in the log and in `status`, and the rest must serve
            self.reload(self._settings)

    def reload(self, settings: Settings) -> None:
        tables, source, plugin = settings.tools, settings.source, self._plugin
        try:
            if tables != self._loaded or plugin.error:
                tools = read_tools(tables, source, settings.policy.commands)
                self._install(tools)
                self._loaded = tables
                log.info("Tools from %s: %s.", source, ", ".join(tool.name for tool in tools) or "none")
        except (ToolkitError, ValueError) as error:
            message = str(error) if isinstance(error, ToolkitError) else f"{source}: {error}."
            message += " The tools stay as they were." if plugin.operations else ""
            if message != plugin.error:
                log.error("%s", message)
            plugin.error = message
            if plugin not in self._registry.plugins:
                self._registry.plugins.append(plugin)
            raise SetupError(message) from None

    def install(self) -> None:
        """After a promotion or a demotion. A mistake in the settings is still there."""
        if self._plugin.operations or self.proposals.promoted():
            error = self._plugin.error
            self._install(self._own)
            self._plugin.error = error

    def check_free(self, name: str) -> None:
        if name in self.proposals.promoted() or any(tool.name == name for tool in self._own):
            raise ToolkitError("bad_request", f"There is already a tool {PREFIX}{name}.")

    def describe(self, proposal: Proposal) -> ProposalEntry:
        is_hidden = any(tool.name == proposal.name for tool in self._own)
        problem = "The settings have a tool of this name, and agents are offered that one."
        return replace(self.proposals.describe(proposal), problem=problem if is_hidden else None)

    def _install(self, own: list[Tool]) -> None:
        tools = {tool.name: tool for tool in own}
        for name, table in self.proposals.promoted().items():
            try:
                tools.setdefault(name, self.proposals.read(name, table))
            except ToolkitError as error:  # policy.commands has changed since
                log.error("The promoted tool %s is left out. %s", name, error)
        self._registry.install(self._plugin, [handler_for(tool, self._cooldowns) for tool in tools.values()])
        self._cooldowns.forget_expired(tools.values())
        self._own = own
        self._changed.fire()
