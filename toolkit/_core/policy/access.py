"""Which operations a caller may reach at all. Whether one call needs a yes is for `approvals`."""

from collections.abc import Collection

from toolkit._base.effect import Effect
from toolkit._base.errors import ToolkitError
from toolkit._core.game.connection import GameConnection, missing_for
from toolkit._core.plugins.registry import Operation, Registry
from toolkit._core.policy.agents import Agent, Agents
from toolkit._interfaces.plugin import Role
from toolkit._interfaces.store import Store
from toolkit._settings.model import Settings


def check_owner_only(agent: Agent, operation: Operation, params: Collection[str]) -> None:
    if agent.role is Role.OWNER:
        return
    if operation.declared.owner_only:
        raise ToolkitError("forbidden", f"Only the owner may call {operation.name}.")
    for name in operation.signature.owner_only:
        if name in params:
            raise ToolkitError("forbidden", f"Only the owner may give {operation.name} the parameter {name}.")


class Access:
    def __init__(self, store: Store, registry: Registry, agents: Agents, link: GameConnection) -> None:
        self._store = store
        self._registry = registry
        self._agents = agents
        self._link = link
        self.command_effects = link.config.policy.commands
        self._off_in_settings = frozenset(link.config.policy.disabled_operations)
        self.switched_off: frozenset[str] = self._off_in_settings.union(self._store.get("off", ()))

    def reload(self, settings: Settings) -> None:
        if (off := frozenset(settings.policy.disabled_operations)) != self._off_in_settings:
            self._off_in_settings, self.switched_off = off, off.union(self._store.get("off", ()))
            self._agents.rights_changed()

    def check(self, agent: Agent, operation: Operation) -> None:
        if refusal := self._refusal(agent, operation):
            raise ToolkitError("forbidden", refusal)

    def permits(self, agent: Agent, operation: Operation) -> bool:
        return self._refusal(agent, operation) is None

    def offered(self, agent: Agent) -> list[Operation]:
        """What it may call and the link can do. Plumbing outside its tools works, but is not shown."""
        return [
            operation
            for operation in self._registry.operations.values()
            if self.permits(agent, operation)
            and not self.missing(operation)
            and _is_among(operation, agent.tools)
            and (agent.role is not Role.OBSERVER or operation.declared.effect is Effect.READ)
        ]

    def missing(self, operation: Operation) -> list[str]:
        """The capabilities that it needs and the link lacks."""
        return missing_for(operation.declared, self._link.capabilities, self._link.config.vantage)

    def switch(self, name: str, *, on: bool) -> None:
        operation = self._registry.find(name, self._registry.operations.keys)
        if operation.declared.always:
            raise ToolkitError(
                "bad_request", f"The Toolkit itself needs {name}, so it cannot be switched off."
            )
        if on and name in self._off_in_settings:
            raise ToolkitError("bad_request", f"{name} is in policy.disabled_operations in the settings.")
        off = set(self._store.get("off", ()))
        off = off - {name} if on else off | {name}
        self._store.set("off", sorted(off))
        self.switched_off = self._off_in_settings | off
        self._agents.rights_changed()

    def _refusal(self, agent: Agent, operation: Operation) -> str | None:
        declared = operation.declared
        if declared.owner_only and agent.role is not Role.OWNER:
            return f"Only the owner may call {operation.name}."
        if declared.always and not declared.owner_only:
            return None
        if self.switched_off and not declared.always and _is_among(operation, self.switched_off):
            return f"The owner has switched {operation.name} off."
        if agent.tools is not None and not _is_among(operation, agent.tools):
            return f"{operation.name} is not among the tools that the owner gave {agent.name}."
        return None


def _is_among(operation: Operation, names: Collection[str] | None) -> bool:
    return names is None or operation.name in names or operation.key in names
