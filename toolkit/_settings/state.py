"""Which server some settings are about, and so which folder holds its state.

The server is told from the settings alone, since the game may be down.

Each folder in `daemons` is named for the port on which it was made, and its server.json says whose it is.
`daemons/PORT/daemon.json` says which folder the last daemon on that port used.
"""

import itertools
import json
import os
from collections.abc import Collection
from pathlib import Path

import attrs
from attrs import frozen

from toolkit._base.errors import SetupError
from toolkit._base.files import read_text, write_private
from toolkit._settings.home import (
    DAEMON_FILE,
    DEFAULT_HOST,
    DEFAULT_PORT,
    JOURNAL_FILE,
    SIMULATOR_MARK,
    port_folder,
    read_daemon_file,
)
from toolkit._settings.model import BUILT_IN_LINKS, Config, Settings

_MOD_FOLDERS = ("mc-agent-server", "mc-agent")
_USUAL_PORTS = {"mod": 25580, "rcon": 25575, "control": 25565}
_SERVER_FILE = "server.json"
_VERSION = 2
_MAX_LISTED = 5


@frozen
class Server:
    """Known by its folder, or else by its address. A player's own game is never the server that it joins."""

    vantage: str
    folder: str | None = None
    address: str | None = None
    simulated: bool | None = None  # None until something shows which

    def __str__(self) -> str:
        place = f" in {self.folder}" if self.folder else f" at {self.address}" if self.address else ""
        return f"the {'simulator' if self.simulated else self.vantage}{place}"

    def is_same(self, other: "Server") -> bool:
        if not self._is_like(other):
            return False
        if not (self.folder and other.folder):
            return (self.folder, self.address) == (other.folder, other.address)
        try:
            return Path(self.folder).samefile(other.folder)
        except OSError:
            return Path(os.path.realpath(self.folder)) == Path(os.path.realpath(other.folder))

    def may_have_become(self, other: "Server") -> bool:
        """Whether this folder is gone and the other is there, as after a move."""
        if not (self._is_like(other) and self.folder and other.folder):
            return False
        return os.path.isdir(other.folder) and not os.path.isdir(self.folder)  # noqa: PTH112 - Path's can raise

    def _is_like(self, other: "Server") -> bool:
        """What was allowed in practice must not hold on a real server."""
        return self.vantage == other.vantage and self.simulated in (None, bool(other.simulated))


def is_simulators(folder: Path) -> bool | None:
    """A real server writes its properties anew at each start, and the mark goes."""
    try:
        return SIMULATOR_MARK.encode() in (folder / "server.properties").read_bytes()
    except OSError:
        return None


def named_server(config: Config) -> Server | None:
    link = _link(config)
    folder = config.server_dir if config.vantage == "server" else None
    if link == "files":  # a yes that was given for a save must not hold on a server
        folder = config.world or folder
    if not folder and link == "mod" and config.mod.port_file:
        folder = config.mod.port_file.absolute().parent
        folder = folder.parent if folder.name in _MOD_FOLDERS else folder
    if folder:
        return Server(
            config.vantage, str(folder.absolute()), simulated=link == "sim" or is_simulators(folder)
        )
    if link == "sim":
        return Server(config.vantage, simulated=True)
    if link not in _USUAL_PORTS:
        return None
    table = getattr(config, link)
    host = (table.host or DEFAULT_HOST).strip(" []").lower()
    if not table.port and (link == "mod" or not table.host):
        return None
    host = DEFAULT_HOST if host in ("localhost", "::1") else host
    return Server(config.vantage, address=f"{host}:{table.port or _USUAL_PORTS[link]}")


def server_here(config: Config) -> Server | None:
    """What a link finds when it is told nothing: the working directory, or a client on its usual port."""
    if _link(config) not in _USUAL_PORTS:
        return None
    is_client = config.vantage == "client"
    signs = ("port.txt", "mc-agent/port.txt") if is_client else ("server.properties", "mc-agent-server")
    if any(map(os.path.exists, signs)):
        return Server(config.vantage, str(Path.cwd()), simulated=is_simulators(Path.cwd()))
    return Server("client", address=f"{config.mod.host}:{_USUAL_PORTS['mod']}") if is_client else None


def _link(config: Config) -> str:
    names = (name.strip().lower() for name in config.transport or ())
    return next((name for name in names if name in BUILT_IN_LINKS), config.link)


@attrs.frozen
class Choice:
    folder: Path
    claimant: Server | None = None  # whose it is from now on
    warning: str | None = None

    def record(self) -> None:
        """Call it while holding the folder's lock."""
        if self.claimant:
            _write(self.folder / _SERVER_FILE, {"version": _VERSION, **attrs.asdict(self.claimant)})


def choose_state(settings: Settings, *, serving: bool = False) -> Choice:
    """It changes nothing. Unless `serving`, it is what a daemon on this port will most likely use."""
    server = named_server(settings) or server_here(settings)
    if settings.state_name:
        return Choice(settings.state, server)
    own = port_folder(settings.home, settings.api.port)
    last_daemon, known = read_daemon_file(own), _known_states(own.parent)
    on_port = own.parent / str(last_daemon.get("state", own.name))
    on_port = on_port if on_port in known else own
    if (owner := known.get(on_port)) and owner.simulated:
        if server and server.simulated and not server.folder:
            return Choice(on_port)
        if serving and not server:
            return Choice(_unused(own, known), warning=_starts_empty(None, known))
    if on_port in known and not (server and (serving or _names_another(settings, last_daemon))):
        return Choice(on_port)

    its = [folder for folder, owner in known.items() if server and owner and server.is_same(owner)]
    if its and (on_port in its or on_port not in known or known[on_port]):
        used = on_port if on_port in its else its[0]
        was_unknown = (owner := known[used]) and owner.simulated is None
        # A simulator is always put on file, since version 1 left that to its folder, which may go.
        is_news = server and (server.simulated or (was_unknown and server.simulated is not None))
        return Choice(used, server if is_news else None)
    if its:
        # An earlier version's daemon ran on this folder, and so it opens here as it always did.
        is_older = bool(last_daemon) and "state" not in last_daemon
        used, other = (on_port, its[0]) if is_older else (its[0], on_port)
        warning = (
            f"Using {used} for {server}, although {other} may hold its state too. "
            f"To use that instead, start the daemon once with `--state {other.name}`."
        )
        return Choice(used, server if is_older else None, warning)
    if server and on_port in known:
        if not (owner := known[on_port]):
            return Choice(on_port, server if serving else None)
        if owner.may_have_become(server):
            warning = (
                f"{owner.folder} is gone, so {server} is taken to be that server, and keeps its state. "
                "If it is another, start the daemon once with `--state NEW_NAME`."
            )
            return Choice(on_port, server if serving else None, warning)
    return Choice(_unused(own, known), server, _starts_empty(server, known) if known else None)


def leave_token(settings: Settings, port: int, token: str) -> None:
    """So that a client of this user which knows only the port finds the owner's token, and the state."""
    address = f"{settings.api.host}:{port}"
    found = {"version": 1, "address": address, "token": token}
    state = {"state": settings.state.name, "serverOnFile": settings.server_on_file}
    _write(port_folder(settings.home, settings.api.port) / DAEMON_FILE, found | state)
    if address == f"{DEFAULT_HOST}:{DEFAULT_PORT}":  # mc-bridge's clients look in the home itself
        _write(settings.home / DAEMON_FILE, found)


def _unused(own: Path, known: Collection[Path]) -> Path:
    names = itertools.chain([own.name], (f"{own.name}-{number}" for number in itertools.count(2)))
    return next(own.parent / name for name in names if own.parent / name not in known)


def _names_another(settings: Settings, last_daemon: dict[str, object]) -> bool:
    """Whether their server is new since the port's last daemon, whose flags may have overridden them."""
    if not (server := named_server(settings)):
        return False
    return not last_daemon or last_daemon.get("serverOnFile", str(server)) != str(server)


def _known_states(daemons: Path) -> dict[Path, Server | None]:
    """Each folder and its server, the latest to be claimed first."""
    try:
        claims = sorted(daemons.glob(f"*/{_SERVER_FILE}"), key=lambda file: -file.stat().st_mtime_ns)
        journals = sorted(daemons.glob(f"*/{JOURNAL_FILE}"))
    except OSError as error:
        raise SetupError(f"Cannot keep state in {daemons}: {error.strerror}. Set MC_AGENT_HOME.") from None
    claimed = {file.parent: _read_server(file) for file in claims}
    return claimed | {file.parent: claimed.get(file.parent) for file in journals}


def _read_server(file: Path) -> Server:
    try:
        stored = json.loads(read_text(file))
        if stored["version"] > _VERSION:
            raise SetupError(
                f"{file} is version {stored['version']}, from a newer Toolkit. Upgrade this one."
            )
        vantage, folder, address = (
            stored[key] and str(stored[key]) for key in ("vantage", "folder", "address")
        )
        return Server(
            vantage, folder, address, stored["simulated"] if stored["version"] > 1 else _was(folder)
        )
    except (ValueError, LookupError, TypeError):
        raise SetupError(
            f"{file} is damaged. Delete it, and start that server's daemon once with "
            f"`--state {file.parent.name}`."
        ) from None


def _was(folder: str | None) -> bool | None:
    """Whether it was a simulator, for version 1. Of one that is gone, only the manual's name for it tells."""
    if folder and not os.path.isdir(folder):  # noqa: PTH112 - Path's can raise
        return Path(folder).name == "practice"
    return is_simulators(Path(folder)) if folder else None


def _starts_empty(server: Server | None, known: dict[Path, Server | None]) -> str:
    others = [f"{folder.name} ({owner or 'server unknown'})" for folder, owner in known.items()]
    listed = ", ".join(others[:_MAX_LISTED]) + (", and more" if len(others) > _MAX_LISTED else "")
    return (
        f"Starting on empty state for {server or 'this port'}: no agent, answer or switch carries over. "
        f"{next(iter(known)).parent} has other state: {listed}. "
        "If one of those is this server's, start the daemon once with `--state NAME`."
    )


def _write(file: Path, content: dict[str, object]) -> None:
    try:
        write_private(file, json.dumps(content))
    except OSError as error:
        raise SetupError(f"Cannot write {file}: {error.strerror}.") from None
