"""Tools with no Python: `[tools.NAME]` in toolkit.toml becomes the operation `server__NAME`."""

import contextlib
import logging
from collections.abc import AsyncIterator
from pathlib import Path

import trio

from toolkit._base.effect import Effect
from toolkit._base.errors import SetupError, ToolkitError
from toolkit._base.tasks import open_background
from toolkit._base.values import Json
from toolkit._core.admin.common import core_of
from toolkit._core.calls.call import RunningCall
from toolkit._core.plugins.registry import LoadedPlugin
from toolkit._interfaces.operation import Declaration
from toolkit._interfaces.plugin import Plugin
from toolkit._settings.home import read_toml
from toolkit._settings.loading import settings_from

from .definition import read_tools
from .running import Cooldowns, handler_for

log = logging.getLogger("toolkit.tools")

WATCH_EVERY = 0.5


class Toolbox:
    """The owner's tools. A change takes effect whole or not at all."""

    def __init__(self, host: Plugin) -> None:
        self._core = core_of(host)
        self._cooldowns = Cooldowns(host.store, host.now)
        self._plugin = LoadedPlugin("server")
        self._loaded: Json = {}
        settings = self._core.settings
        usual = settings.home / "toolkit.toml"
        # The usual file counts if it appears later. If it was there and not read, it is someone else's.
        self._file = settings.file or (None if settings.tools or usual.exists() else usual)

    def load(self, *, from_file: bool) -> list[str]:
        core, plugin = self._core, self._plugin
        if from_file and not (self._file and self._file.exists()):
            raise SetupError(f"There is no {self._file or 'settings file'} to reload.")
        source = str(self._file) if from_file else core.settings.source
        try:
            tables = self._read_file() if from_file else core.settings.tools
            if tables != self._loaded or plugin.error:
                tools = read_tools(tables, source, core.settings.policy.commands)
                core.registry.install(plugin, [handler_for(tool, self._cooldowns) for tool in tools])
                self._cooldowns.forget_expired(tools)
                self._loaded = tables
                core.changed.fire()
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
        return settings_from(read_toml(self._file), home=self._core.settings.home, file=self._file).tools


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


@contextlib.asynccontextmanager
async def lifespan(host: Plugin) -> AsyncIterator[Toolbox]:
    toolbox = Toolbox(host)
    with contextlib.suppress(SetupError):  # it is in the log and in `status`, and the rest must serve
        toolbox.load(from_file=False)
    async with open_background() as nursery:
        nursery.start_soon(toolbox.watch)
        yield toolbox


@Declaration(effect=Effect.WRITE, owner_only=True)
async def reload(call: RunningCall) -> Json:
    """Read the tools in toolkit.toml again, now. Other settings need a restart."""
    return {"tools": call.state.load(from_file=True)}
