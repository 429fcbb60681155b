"""One third-party plugin on its own: a core with no game, on a home that is thrown away."""

import contextlib
import tempfile
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Any

import attrs

from toolkit._base.errors import SetupError, ToolkitError, did_you_mean
from toolkit._clients.client import Client
from toolkit._core.game.connection import NoLink
from toolkit._core.lifecycle import open_core
from toolkit._core.plugins.entry_points import installed, is_ours
from toolkit._core.plugins.registry import OPERATIONS_GROUP, Registry
from toolkit._settings.model import Settings


class _BareNames(Client):
    """The owner, offered one plugin's operations as tools with no prefix."""

    def __init__(self, owner: Client, plugin: str) -> None:
        self._owner = owner
        self._prefix = f"{plugin}__"

    async def request(
        self, operation: str, params: Mapping[str, object] | None = None, **options: Any
    ) -> Any:
        try:
            result = await self._owner.request(operation, params, **options)
        except ToolkitError as error:
            raise ToolkitError(error.code, error.message.removeprefix(self._prefix), error.details) from None
        if operation == "operations":
            result["operations"] = [
                entry | {"tool": entry["tool"].removeprefix(self._prefix)}
                for entry in result["operations"]
                if entry["tool"] and entry["name"].startswith(self._prefix)
            ]
        return result


@contextlib.asynccontextmanager
async def open_standalone(settings: Settings, name: str) -> AsyncIterator[Client]:
    others = {entry.name for entry in installed(OPERATIONS_GROUP) if not is_ours(entry)}
    if name not in others:
        listed = f" These are: {', '.join(sorted(others))}." if others else " Install it with pip first."
        raise SetupError(
            f"No third-party plugin {name!r} is installed.{did_you_mean(name, others) or listed}"
        )

    policy = attrs.evolve(settings.policy, disabled_plugins=tuple(others - {name}))
    with tempfile.TemporaryDirectory(prefix="toolkit-") as home:
        alone = attrs.evolve(settings, home=Path(home), policy=policy, receivers={}, schedules={}, tools={})
        _check(Registry(alone), name)  # before its hook runs
        async with open_core(alone, link=NoLink) as core:
            _check(core.registry, name)
            yield _BareNames(core.client("standalone"), name)


def _check(registry: Registry, name: str) -> None:
    plugin = next(plugin for plugin in registry.plugins if plugin.name == name and not plugin.builtin)
    if plugin.error:
        raise SetupError(f"The plugin {name} failed to load: {plugin.error}")
    for operation in plugin.operations:
        if operation.declared.requires or operation.signature.commands:
            raise SetupError(
                f"The plugin {name} cannot stand alone: {operation.name} needs the game. "
                "Run `toolkit serve`, and use `toolkit mcp` without --standalone."
            )
