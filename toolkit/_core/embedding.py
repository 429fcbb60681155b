"""A core inside someone else's program, or round one third-party plugin with no game."""

import contextlib
import functools
import os
import tempfile
from collections.abc import AsyncIterator, Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs

from toolkit._base.errors import SetupError, ToolkitError, did_you_mean
from toolkit._clients.client import Client
from toolkit._core.core import Core
from toolkit._core.game.connection import NoLink
from toolkit._core.hosting.transports import load_transports
from toolkit._core.lifecycle import open_core
from toolkit._core.plugins.registry import OPERATIONS_GROUP, Registry, installed, is_ours
from toolkit._settings.home import read_toml
from toolkit._settings.loading import settings_from
from toolkit._settings.model import Settings


def open_serving(
    settings: Settings, names: Iterable[str], modules: Mapping[str, ModuleType] | None = None
) -> contextlib.AbstractAsyncContextManager[Core]:
    """A core with the named transports, and the settings' link unless they name another."""
    link, transports = load_transports(names)
    if not (link := link or load_transports([settings.link])[0]):
        raise SetupError(f"{settings.source}: {settings.link} is a transport, but not a game link.")
    return open_core(settings, link=link, transports=transports, modules=modules)


def given_settings(
    settings: Mapping[str, Any] | str | os.PathLike[str] | None, home: str | os.PathLike[str]
) -> Settings:
    file = Path(settings).absolute() if isinstance(settings, str | os.PathLike) else None
    data = read_toml(file) if file else settings if isinstance(settings, Mapping) else {}
    loaded = settings_from(data, home=Path(home).absolute(), file=file)
    return attrs.evolve(loaded, reread=functools.partial(given_settings, file, loaded.home) if file else None)


@contextlib.asynccontextmanager
async def open_toolkit(
    settings: Mapping[str, Any] | str | os.PathLike[str] | None = None,
    *,
    home: str | os.PathLike[str] | None = None,
    plugins: Mapping[str, ModuleType] | None = None,
) -> AsyncIterator[Client]:
    """`async with open_toolkit({"server_dir": ...}) as toolkit`: run a core here, and call it as its owner.

    `settings` is what toolkit.toml would hold, or the path of such a file; the environment is not read.
    It runs the transports that `transport` lists, and no others. State is kept under `home`, or else thrown
    away at the end. `plugins` adds modules that are not installed, by name.
    """
    with contextlib.nullcontext(home) if home else tempfile.TemporaryDirectory(prefix="toolkit-") as folder:
        loaded = given_settings(settings, folder)
        async with open_serving(loaded, loaded.transport or (), plugins) as core:
            yield core.client("embedded")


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
        alone = attrs.evolve(
            settings, home=Path(home), policy=policy, receivers={}, schedules={}, tools={}, reread=None
        )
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
