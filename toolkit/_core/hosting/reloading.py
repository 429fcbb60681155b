"""A running daemon follows its settings file.

All parts share one `Settings`, and only `Reloader` changes it. So a part that reads a setting when it needs
it is always up to date, and one that has made something of a setting is told by `Feature.reload`.
"""

import contextlib
import logging
from collections.abc import Callable, Iterator
from pathlib import Path

import attrs
import trio

from toolkit._base.errors import SetupError, ToolkitError
from toolkit._base.values import Record
from toolkit._settings.model import Config, Settings

log = logging.getLogger("toolkit.settings")

WATCH_EVERY = 0.5
_FOLLOWED = ("groups", "phrases", "policy", "receivers", "retention", "schedules", "tools")
_READ_ONCE = ("policy.commands", "policy.disabled_plugins")


class SettingsState(Record, frozen=True):
    problem: str | None = None  # why the file, or a part of it, is not in force
    need_restart: list[str] = []


def own_copy(settings: Settings) -> Settings:
    """For one core to change. A table that was left out is one object for all settings."""
    tables = {name: getattr(settings, name) for name in _FOLLOWED}
    copies = {name: attrs.evolve(table) for name, table in tables.items() if attrs.has(type(table))}
    return attrs.evolve(settings, **copies)


class Reloader:
    def __init__(self, settings: Settings) -> None:
        self.followers: list[Callable[[Settings], None]] = []
        self.state = SettingsState()
        self._settings = settings
        self._file = settings.file or settings.home / "toolkit.toml"  # the usual one may appear later

    def reload(self) -> list[str]:
        """The keys that took effect. A file that does not load changes nothing."""
        settings = self._settings
        if not (settings.reread and self._file.exists()):
            raise SetupError(f"There is no {self._file if settings.reread else 'settings file'} to reload.")
        try:
            fresh = settings.reread()
        except SetupError as error:
            self._report(f"{error.message} The settings stay as they were.", self.state.need_restart)
            raise SetupError(str(self.state.problem)) from None
        taken, left = [], []
        for key, table, name, value in list(_differences(settings, fresh)):
            if key.partition(".")[0] in _FOLLOWED and key not in _READ_ONCE:
                object.__setattr__(table, name, value)
                taken.append(key)
            else:
                left.append(key)
        object.__setattr__(settings, "file", fresh.file)
        if taken:
            log.info("Reloaded from %s: %s.", self._file, ", ".join(taken))
        self._report(self._tell_followers(), left)
        if self.state.problem:
            raise SetupError(self.state.problem)
        return taken

    async def watch(self) -> None:
        """A file is read once it has stopped changing, since an editor may empty it before it writes."""
        read = seen = None
        while self._settings.reread:
            await trio.sleep(WATCH_EVERY)
            earlier, seen = seen, _stamp(self._file)
            if seen and seen == earlier and seen != read:
                read = seen
                try:
                    self.reload()
                except SetupError:
                    pass  # it is logged
                except Exception:  # no file may end the daemon
                    log.exception("%s could not be reloaded.", self._file)

    def _tell_followers(self) -> str | None:
        problems = []
        for follow in self.followers:
            try:
                follow(self._settings)
            except ToolkitError as error:
                problems.append(error.message)
        return " ".join(problems) or None

    def _report(self, problem: str | None, need_restart: list[str]) -> None:
        if problem and problem != self.state.problem:
            log.error("%s", problem)
        if need_restart and need_restart != self.state.need_restart:
            log.warning("These settings have changed, and need a restart: %s.", ", ".join(need_restart))
        self.state = SettingsState(problem, need_restart)


def _differences(old: Config, new: Config) -> Iterator[tuple[str, object, str, object]]:
    """Each dotted key that differs, with the old table that holds it, its name there and its new value."""
    for top in attrs.fields_dict(Config):
        before, after = getattr(old, top), getattr(new, top)
        if attrs.has(type(before)):
            for name, value in attrs.asdict(after, recurse=False).items():
                if value != getattr(before, name):
                    yield f"{top}.{name}", before, name, value
        elif after != before:
            yield top, old, top, after


def _stamp(file: Path) -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        status = file.stat()
        return status.st_mtime_ns, status.st_size
    return None
