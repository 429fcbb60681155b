"""The tools in the settings and the promoted ones, as one plugin."""

import contextlib
import logging
from pathlib import Path

import trio

from toolkit._base.errors import SetupError, ToolkitError
from toolkit._base.values import Json
from toolkit._core.plugins.registry import LoadedPlugin
from toolkit._features.common import core_of
from toolkit._features.owner_tools.definition import Tool, read_tools
from toolkit._features.owner_tools.handlers import Cooldowns, handler_for
from toolkit._features.owner_tools.proposals import Proposals
from toolkit._interfaces.plugin import Plugin
from toolkit._settings.home import read_toml
from toolkit._settings.loading import settings_from

log = logging.getLogger("toolkit.tools")

WATCH_EVERY = 0.5
PREFIX = "server__"


class Toolbox:
    """The owner's tools. A change takes effect whole or not at all."""

    def __init__(self, host: Plugin) -> None:
        self.core = core_of(host)
        self._cooldowns = Cooldowns(host.store, host.now)
        self._plugin = LoadedPlugin("server")
        self._loaded: Json = {}
        self._own: list[Tool] = []
        settings = self.core.settings
        self.proposals = Proposals(self.core.store("proposals"), settings.policy.commands, host.now)
        usual = settings.home / "toolkit.toml"
        # The usual file counts if it appears later. If it was there and not read, it is someone else's.
        self._file = settings.file or (None if settings.tools or usual.exists() else usual)

    def load(self, *, from_file: bool) -> list[str]:
        core, plugin = self.core, self._plugin
        if from_file and not (self._file and self._file.exists()):
            raise SetupError(f"There is no {self._file or 'settings file'} to reload.")
        source = str(self._file) if from_file else core.settings.source
        try:
            tables = self._read_file() if from_file else core.settings.tools
            if tables != self._loaded or plugin.error:
                tools = read_tools(tables, source, core.settings.policy.commands)
                self._install(tools)
                self._loaded = tables
                log.info("Tools from %s: %s.", source, ", ".join(tool.name for tool in tools) or "none")
        except (ToolkitError, ValueError) as error:
            message = str(error) if isinstance(error, ToolkitError) else f"{source}: {error}."
            message += " The tools stay as they were." if plugin.operations else ""
            if message != plugin.error:
                log.error("%s", message)
            plugin.error = message
            if plugin not in core.registry.plugins:
                core.registry.plugins.append(plugin)
            raise SetupError(message) from None
        return [operation.name for operation in plugin.operations]

    def install(self) -> None:
        """After a promotion or a demotion. A mistake in the settings is still there."""
        if self._plugin.operations or self.proposals.promoted():
            error = self._plugin.error
            self._install(self._own)
            self._plugin.error = error

    def check_free(self, name: str) -> None:
        if name in self.proposals.promoted() or any(tool.name == name for tool in self._own):
            raise ToolkitError("bad_request", f"There is already a tool {PREFIX}{name}.")

    def describe(self, proposal: Json) -> Json:
        described = self.proposals.describe(proposal) | {"tool": PREFIX + proposal["name"]}
        if any(tool.name == proposal["name"] for tool in self._own):
            described["problem"] = "The settings have a tool of this name, and agents are offered that one."
        return described

    def _install(self, own: list[Tool]) -> None:
        tools = {tool.name: tool for tool in own}
        for name, table in self.proposals.promoted().items():
            try:
                tools.setdefault(name, self.proposals.read(name, table))
            except ToolkitError as error:  # policy.commands has changed since
                log.error("The promoted tool %s is left out. %s", name, error)
        self.core.registry.install(
            self._plugin, [handler_for(tool, self._cooldowns) for tool in tools.values()]
        )
        self._cooldowns.forget_expired(tools.values())
        self._own = own
        self.core.changed.fire()

    async def watch(self) -> None:
        """A file is read once it has stopped changing, since an editor may empty it before it writes."""
        read = seen = None
        while self._file:
            await trio.sleep(WATCH_EVERY)
            earlier, seen = seen, _stamp(self._file)
            if seen and seen == earlier and seen != read:
                read = seen
                with contextlib.suppress(SetupError):
                    self.load(from_file=True)

    def _read_file(self) -> Json:
        assert self._file
        return settings_from(read_toml(self._file), home=self.core.settings.home, file=self._file).tools


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
