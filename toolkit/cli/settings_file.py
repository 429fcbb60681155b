"""`toolkit init`, and writing to toolkit.toml. The owner's comments and order are kept."""

import contextlib
import itertools
import json
import re
import socket
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import attrs
import tomlkit
import typer

from toolkit._base.errors import SetupError, ToolkitError
from toolkit._base.files import read_text, typed_path, write_private
from toolkit._base.values import Json
from toolkit._minecraft.server_folder import DOCKER_PASSWORD_FILE, MOD_FOLDER
from toolkit._settings.home import (
    DEFAULT_HOST,
    DEFAULT_PORT,
    find_home,
    normal_key,
    port_folder,
    read_toml,
    variable,
)
from toolkit._settings.loading import settings_from
from toolkit._settings.model import Config, Rcon, Settings
from toolkit._settings.state import Server, named_server
from toolkit.cli.options import Target, with_target
from toolkit.cli.output import say
from toolkit.cli.survey import has_mod, obstacles

_NEW_FILE = "# Minecraft Toolkit. Flags and MC_AGENT_* variables beat this file.\nversion = 1\n"
_COMMENTS = {
    "name": "This server, in asks and in the entries that `toolkit setup` prints.",
    "server_dir": "The folder that holds server.properties.",
    "link": "How the game is reached: mod, rcon (any server, no mod) or control (the mod, over TLS).",
}
_SIGNS_OF_A_SERVER = ("server.properties", "port.txt", MOD_FOLDER, DOCKER_PASSWORD_FILE)
_DOCKERS_FOLDER = "data"  # beside the Compose file, in the itzg image's examples
_WITHOUT_FILES = """\
Without the server's files, commands, players and replies work, but these are missing:
- chat and every other event, so no player can wake an agent. They need log_file under [rcon].
- sight of the world, pictures and offline players. They need `world`, the world's folder."""
_LISTENERS = ("api", "mcp", "console", "ws")
_LIST_FILE = "servers.json"  # the settings files that `init` has written outside the home
_STEP = 10
_MAX_NAME = 16  # harnesses put it in each tool's name, which may have 64 characters


def settings_path(target: Target) -> Path:
    return (target.config or find_home() / "toolkit.toml").absolute()


def toml_value(value: object) -> str:
    """A path, a string, a number or a list, as TOML spells it."""
    return tomlkit.item(str(value) if isinstance(value, Path) else value).as_string()


def add_to_settings(path: Path, *, keys: str = "", tables: str = "") -> None:
    """Top-level `keys` must come before any table, so they go first; `tables` go last."""
    parts = (keys, read_text(path), tables) if path.exists() else (_NEW_FILE, keys, tables)
    text = "\n\n".join(part.strip("\n") for part in parts if part.strip()) + "\n"
    try:
        text.encode()
        settings_from(tomllib.loads(text), home=find_home(), file=path)
    except (ValueError, SetupError) as error:
        raise SetupError(
            f"{path} is left as it is, since it would not load with this added ({error}). "
            f"Add it yourself: {' '.join(line for line in (keys + tables).splitlines() if line[:1] != '#')}"
        ) from None
    _write(path, text)


@contextlib.contextmanager
def editing(target: Target) -> Iterator[tomlkit.TOMLDocument]:
    """The file, to change. It is saved only if it then loads, and a running daemon takes it at once."""
    target.settings()  # it says best what is wrong with the file
    path = settings_path(target)
    yield (document := tomlkit.parse(read_text(path) if path.exists() else _NEW_FILE))
    settings_from(document.unwrap(), home=find_home(), file=path)
    _write(path, document.as_string())
    try:
        target.call("reload")
    except ToolkitError as error:
        if error.code != "not_connected":
            raise SetupError(f"{path} is saved, but the daemon says: {error.message}") from None


def spelling(table: Iterable[str], key: str) -> str:
    """A key as the file has it, since any letter case will do."""
    return next((each for each in table if normal_key(each) == normal_key(key)), key)


def _write(path: Path, text: str) -> None:
    try:
        real = path.resolve()
        mode = real.stat().st_mode if real.exists() else 0o600
        write_private(real, text)
        real.chmod(mode)
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.") from None


@with_target
def init(
    target: Target,
    server_dir: Annotated[
        Path | None, typer.Option(help="The Minecraft server's folder; this one by default.")
    ] = None,
    rcon_host: Annotated[str | None, typer.Option(help="The server's address, if it is elsewhere.")] = None,
    rcon_port: Annotated[
        int | None, typer.Option(min=1, max=65535, metavar="PORT", help="Else from server.properties.")
    ] = None,
    rcon_password_file: Annotated[Path | None, typer.Option(help="A file with the RCON password.")] = None,
) -> None:
    """Look at a server, pick the link to it, and write toolkit.toml."""
    folder = None if rcon_host and not server_dir else _server_folder(typed_path(server_dir or "").resolve())
    password_file = typed_path(rcon_password_file).absolute() if rcon_password_file else None
    rcon = Rcon(_host(rcon_host) if rcon_host else None, rcon_port, password_file=password_file)
    to_do = obstacles(folder, has_password=bool(password_file)) if folder else {}
    ready = [link for link, obstacle in to_do.items() if not obstacle]
    best = ready[0] if ready else "mod" if folder and has_mod(folder) else "rcon"

    path = settings_path(target)
    now = _record(target, path, Config(server_dir=folder, link=best if rcon == Rcon() else "rcon", rcon=rcon))
    if obstacle := to_do.get(now.link):
        say(f"The {now.link} link is not ready. {obstacle}")
    elif now.link in ready:
        say(f"The server is set up for the {now.link} link.")
    if others := [other for other in ready if other != now.link]:
        say(f"It also offers {' and '.join(others)}: change `link` in the file to use that.")
    if not folder:
        say(f"{_WITHOUT_FILES}\nRCON has no encryption, so reach another machine through a tunnel or a VPN.")
        if not (now.rcon.password or now.rcon.password_file or variable("RCON_PASSWORD")):
            say("Put the password in MC_AGENT_RCON_PASSWORD, or set password_file under [rcon].")
    elif now.link == "rcon" and not now.rcon.host and (folder / DOCKER_PASSWORD_FILE).exists():
        say("It runs in Docker, so publish its RCON port to this machine alone: 127.0.0.1:25575:25575.")
    if password_file and not password_file.is_file():
        say(f"There is no file {password_file} yet. Put the RCON password in it.")
    each = ", each with the same --config" if target.config else ""
    say(f"Next: `toolkit setup` to add an agent, `toolkit serve`, then `toolkit doctor`{each}.")


def _server_folder(given: Path) -> Path:
    for folder in (given, given / _DOCKERS_FOLDER):
        if any((folder / name).exists() for name in _SIGNS_OF_A_SERVER):
            return folder
    why = "has no server.properties" if given.is_dir() else "is not a folder"
    raise SetupError(
        f"{given} {why}. Give --server-dir the folder of a server that has run once, "
        "or --rcon-host for a server whose files are elsewhere."
    )


def _host(text: str) -> str:
    if (host := text.strip()).count(":") == 1 or not host or any(mark in host for mark in "/ "):
        raise SetupError("--rcon-host takes only a name or an address. Give the port as --rcon-port.")
    return host


def _record(target: Target, path: Path, wanted: Config) -> Config:
    """Add the settings that the file lacks, and return those that it then has."""
    data = read_toml(path) if path.exists() else {}
    present, written = set(map(normal_key, data)), settings_from(data, home=find_home(), file=path)
    server, known = named_server(wanted), named_server(written)
    assert server
    # A folder may be added to an address, and an address to a folder.
    if known and not known.is_same(server) and bool(known.folder) == bool(server.folder):
        raise SetupError(
            f"{path} is for {known}, and is left as it is. Change it, "
            "or give this server a file of its own with --config FILE."
        )
    keys: Json = {"server_dir": wanted.server_dir, "link": wanted.link}
    tables = {"rcon": attrs.asdict(wanted.rcon), "api": {"port": target.api_port}}
    for table, values in tables.items():
        for key, value in values.items():
            if table in present and value not in (None, getattr(getattr(written, table), key)):
                raise SetupError(
                    f"{path} is left as it is. Set `{key} = {toml_value(value)}` under [{table}]."
                )
    if target.api_port == DEFAULT_PORT:
        del tables["api"]
    elif not known and (neighbours := _Neighbours(path, server)).exist():
        keys["name"] = neighbours.free_name(_natural_name(wanted))
        ports = neighbours.free_ports() | ({"api": target.api_port} if target.api_port else {})
        tables |= {name: {"port": port} for name, port in ports.items()}
        say("Another server has the usual ports, so this one gets ports and a name of its own.")
    new_keys = "".join(
        f"# {_COMMENTS[key]}\n{key} = {toml_value(value)}\n"
        for key, value in keys.items()
        if value and key not in present
    )
    given = {name: _given(values) for name, values in tables.items() if name not in present}
    new_tables = tomlkit.dumps({name: values for name, values in given.items() if values})
    if new_keys or new_tables:
        done = "Added to" if path.exists() else "Wrote"
        add_to_settings(path, keys=new_keys, tables=new_tables)
        say(f"{done} {path}.")
    else:
        say(f"{path} already names this server, and is left as it is.")
    _remember(path)
    return settings_from(read_toml(path), home=find_home(), file=path)


def _natural_name(config: Config) -> str:
    if folder := config.server_dir:
        return folder.parent.name if folder.name == _DOCKERS_FOLDER else folder.name
    return config.rcon.host or ""


def _given(values: Json) -> Json:
    return {key: str(value) if isinstance(value, Path) else value for key, value in values.items() if value}


class _Neighbours:
    """The other servers on this machine, so that a new one gets ports and a name of its own."""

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


def _remember(file: Path) -> None:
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
