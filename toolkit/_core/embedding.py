"""A core inside someone else's program."""

import contextlib
import os
import tempfile
from collections.abc import AsyncIterator, Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from toolkit._base.errors import SetupError
from toolkit._clients.client import Client
from toolkit._core.core import Core
from toolkit._core.hosting.transports import load_transports
from toolkit._core.lifecycle import open_core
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
    return settings_from(data, home=Path(home).absolute(), file=file)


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
