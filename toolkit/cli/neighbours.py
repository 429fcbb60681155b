"""The other servers on this machine, so that a new one gets ports and a name of its own."""

import contextlib
import itertools
import json
import re
import socket
from collections.abc import Iterator
from pathlib import Path

from toolkit._base.errors import SetupError
from toolkit._base.files import read_text, write_private
from toolkit._settings.home import DEFAULT_HOST, DEFAULT_PORT, find_home, port_folder, read_toml, variable
from toolkit._settings.loading import settings_from
from toolkit._settings.model import Config, Settings
from toolkit._settings.server import Server, named_server

_LISTENERS = ("api", "mcp", "console", "ws")
_LIST_FILE = "servers.json"  # the settings files that `init` has written outside the home
_STEP = 10
_MAX_NAME = 16  # harnesses put it in each tool's name, which may have 64 characters


class Neighbours:
    def __init__(self, own_file: Path, server: Server) -> None:
        self._others = [
            settings
            for settings in _readable({find_home() / "toolkit.toml", *_listed()} - {own_file})
            if (other := named_server(settings)) and not other.is_same(server)
        ]

    def exist(self) -> bool:
        """One with a home of its own shows only by holding the usual port."""
        is_unused_here = not (variable("API_PORT") or port_folder(find_home(), DEFAULT_PORT).exists())
        return bool(self._others) or (is_unused_here and not _is_free(DEFAULT_PORT))

    def free_ports(self) -> dict[str, int]:
        taken = {port for settings in self._others for port in ports_of(settings).values()}
        for shift in range(_STEP, 1000 * _STEP, _STEP):
            ports = {name: port + shift for name, port in ports_of(Config()).items()}
            if taken.isdisjoint(ports.values()) and all(map(_is_free, ports.values())):
                return ports
        raise SetupError("No free ports were found. Set `port` under [api], [mcp], [console] and [ws].")

    def free_name(self, wish: str) -> str:
        taken = {slug(settings.name) for settings in self._others if settings.name}
        stem = slug(wish)
        names = itertools.chain(
            [stem], (f"{stem[: _MAX_NAME - 4]}-{number}" for number in itertools.count(2))
        )
        return next(name for name in names if slug(name) not in taken)


def remember(file: Path) -> None:
    if file not in (listed := [find_home() / "toolkit.toml", *_listed()]):
        files = [str(each) for each in (*listed[1:], file) if each.exists()]
        with contextlib.suppress(OSError):  # it only helps the next `init` to choose
            write_private(find_home() / _LIST_FILE, json.dumps({"version": 1, "files": files}))


def ports_of(config: Config) -> dict[str, int]:
    return {name: getattr(config, name).port for name in _LISTENERS}


def own_suffix(settings: Settings) -> str:
    """What sets a second server's entries and routes apart. Nothing, for the one on the usual port."""
    return f"-{slug(settings.name)}" if settings.name and settings.api.port != DEFAULT_PORT else ""


def slug(name: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", name.lower()))[:_MAX_NAME].rstrip("-") or "server"


def _listed() -> list[Path]:
    with contextlib.suppress(SetupError, ValueError, LookupError, TypeError):
        return [Path(file) for file in json.loads(read_text(find_home() / _LIST_FILE))["files"]]
    return []


def _readable(files: set[Path]) -> Iterator[Settings]:
    for file in files:
        with contextlib.suppress(SetupError):
            yield settings_from(read_toml(file), home=find_home(), file=file)


def _is_free(port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_server((DEFAULT_HOST, port)):
        return True
    return False
