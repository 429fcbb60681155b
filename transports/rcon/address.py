"""Where the server's RCON port and files are. Settings come before server.properties."""

from pathlib import Path

from attrs import field, frozen

from toolkit import Config, SetupError
from toolkit._minecraft.server_folder import docker_password, has_rcon, parse_properties
from toolkit.helpers import read_text
from toolkit.links import LinkError

from .._shared.links import host_and_port, parse_port
from .packets import MAX_BODY_BYTES

DEFAULT_PORT = 25575
_LOOPBACK = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}  # for a server bound to every interface
_MAX_FILE_BYTES = 1 << 20


@frozen
class Address:
    host: str
    port: int
    password: str = field(repr=False)
    password_source: str = "the settings"
    level: str | None = None  # the world's folder, where server.properties could be read

    def __str__(self) -> str:
        return host_and_port(self.host, self.port)


def server_folder(settings: Config) -> Path | None:
    """The working directory stands in for --server-dir, unless the server is said to be elsewhere."""
    return settings.server_dir or (None if settings.rcon.host else Path.cwd())


def log_path(settings: Config) -> Path | None:
    folder = server_folder(settings)
    return settings.rcon.log_file or (folder / "logs" / "latest.log" if folder else None)


def find_address(settings: Config) -> Address:
    given, folder = settings.rcon, server_folder(settings)
    file = folder / "server.properties" if folder else None
    told, source = _given_password(settings)
    dockers = docker_password(folder) if folder else ""
    found = _read(file, needed=not (told or dockers))
    if folder and found is not None and not (given.host or given.port) and not has_rcon(folder):
        switch = repr(found["enable-rcon"][:20]) if "enable-rcon" in found else "missing"
        raise LinkError(
            f"RCON is switched off: enable-rcon is {switch} in {file}. "
            "Set enable-rcon=true and an rcon.password, then restart the server."
        )
    properties = found or {}
    if not (password := told or properties.get("rcon.password") or dockers):
        raise LinkError(
            f"rcon.password is empty in {file}, so the server leaves RCON off. Set one and restart it."
        )
    source = source if told else f"rcon.password in {file}"
    if "\0" in password or len(password.encode(errors="replace")) > MAX_BODY_BYTES:
        raise LinkError(f"RCON cannot carry a password with a NUL or over 1,446 bytes. Change {source}.")
    host = (given.host or properties.get("rcon.ip") or properties.get("server-ip") or "").strip().strip("[]")
    level = None if found is None else found.get("level-name", "world")
    return Address(_LOOPBACK.get(host, host), given.port or _port(properties, file), password, source, level)


def _given_password(settings: Config) -> tuple[str | None, str]:
    """The password that the settings give, and where it is from."""
    if settings.rcon.password or not (file := settings.rcon.password_file):
        return settings.rcon.password, "MC_AGENT_RCON_PASSWORD or [rcon] password"
    try:
        password = read_text(file).strip()
    except SetupError as error:
        raise LinkError(error.message) from None
    if not password or "\n" in password:
        raise LinkError(f"{file} should hold the RCON password on one line, and nothing else.")
    return password, str(file)


def _read(file: Path | None, *, needed: bool) -> dict[str, str] | None:
    why = "No server folder is named."
    try:
        if file:
            with file.open("rb") as opened:
                data = opened.read(_MAX_FILE_BYTES + 1)
            if len(data) <= _MAX_FILE_BYTES:
                return parse_properties(data)
            why = f"{file} is larger than 1 MiB, which is too large for a settings file."
    except OSError as error:
        why = f"Cannot read {file}: {error.strerror}."
    except SetupError as error:
        why = error.message
    if needed:
        raise LinkError(
            f"{why} Give the server's folder as --server-dir, "
            "or use --rcon-host, --rcon-port and MC_AGENT_RCON_PASSWORD."
        )
    return None


def _port(properties: dict[str, str], file: Path | None) -> int:
    text = properties.get("rcon.port", "").strip() or str(DEFAULT_PORT)
    if not (port := parse_port(text)):
        raise LinkError(f"rcon.port in {file} should be a port from 1 to 65535, not {text[:20]!r}.")
    return port
