"""Finding the mod's port, as mc-bridge does. The server vantage never guesses."""

import contextlib
from pathlib import Path

from attrs import frozen

from toolkit._errors import SetupError
from toolkit._files import read_text
from toolkit._json import Json
from toolkit._minecraft.properties import parse_properties
from toolkit._settings import Settings

DEFAULT_CLIENT_PORT = 25580
SERVER_PORT_FILE = Path("mc-agent-server", "port.txt")
CONTROL_FOLDER = Path("mc-agent-server", "control")


@frozen
class Discovery:
    vantage: str
    port: int | None
    source: str
    checked: list[str]
    error: str | None = None

    def describe(self) -> Json:
        found = {"vantage": self.vantage, "port": self.port, "source": self.source, "checked": self.checked}
        return found | {"error": self.error, "resolved": self.port is not None}


def discover(settings: Settings) -> Discovery:
    vantage, named = settings.vantage, settings.mod.port_file
    if settings.mod.port:
        return Discovery(vantage, settings.mod.port, "argument", [])
    checked = []
    for path in [named] if named else _usual_places(settings):
        checked.append(str(path))
        if named or path.is_file():
            try:
                return Discovery(vantage, _read_port(path), f"port-file:{path}", checked)
            except SetupError as error:
                return Discovery(vantage, None, "port-file", checked, error.message)
    if vantage == "client":
        return Discovery(vantage, DEFAULT_CLIENT_PORT, "default-client", checked)
    return Discovery(
        vantage, None, "unresolved", checked, f"No port file at {checked[0]}. {_advice(settings)}"
    )


def server_properties(server_dir: Path) -> dict[str, str]:
    """Empty where there is no readable file."""
    with contextlib.suppress(OSError, SetupError):
        return parse_properties((server_dir / "server.properties").read_bytes())
    return {}


def has_rcon(server_dir: Path) -> bool:
    return server_properties(server_dir).get("enable-rcon", "").strip().lower() == "true"


def _usual_places(settings: Settings) -> list[Path]:
    here = Path.cwd()
    if settings.vantage == "client":
        return [here / "port.txt", here / "mc-agent" / "port.txt"]
    folder = settings.server_dir
    return [folder / SERVER_PORT_FILE, folder / "port.txt"] if folder else [here / SERVER_PORT_FILE]


def _read_port(path: Path) -> int:
    text = read_text(path).strip()
    if not (text.isdecimal() and len(text) < 10 and 0 < int(text) < 65536):
        raise SetupError(f"{path} should hold a port from 1 to 65535, but holds {text[:20]!r}.")
    return int(text)


def _advice(settings: Settings) -> str:
    use_rcon = 'set link = "rcon" in toolkit.toml, or use `--transport rcon`'
    if has_rcon(settings.server_dir or Path.cwd()):
        return f"This server has RCON switched on, which needs no mod: {use_rcon}."
    return f"Start the server with the mod and give its folder as --server-dir. With no mod, {use_rcon}."
