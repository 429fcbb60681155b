"""Finding the mod's port, as mc-bridge does. The server vantage never guesses."""

from pathlib import Path

from attrs import asdict, frozen

from toolkit import Config, SetupError
from toolkit._minecraft.server_folder import MOD_FOLDER, has_rcon
from toolkit.helpers import Json, read_text

from .._shared.links import parse_port

DEFAULT_CLIENT_PORT = 25580
SERVER_PORT_FILE = MOD_FOLDER / "port.txt"


@frozen
class Discovery:
    vantage: str
    port: int | None
    source: str
    checked: list[str]
    error: str | None = None

    def describe(self) -> Json:
        return asdict(self) | {"resolved": self.port is not None}


def discover(settings: Config) -> Discovery:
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


def _usual_places(settings: Config) -> list[Path]:
    here = Path.cwd()
    if settings.vantage == "client":
        return [here / "port.txt", here / "mc-agent" / "port.txt"]
    folder = settings.server_dir
    return [folder / SERVER_PORT_FILE, folder / "port.txt"] if folder else [here / SERVER_PORT_FILE]


def _read_port(path: Path) -> int:
    text = read_text(path).strip()
    if not (port := parse_port(text)):
        raise SetupError(f"{path} should hold a port from 1 to 65535, but holds {text[:20]!r}.")
    return port


def _advice(settings: Config) -> str:
    use_rcon = 'set link = "rcon" in toolkit.toml, or use `--transport rcon`'
    if has_rcon(settings.server_dir or Path.cwd()):
        return f"This server has RCON switched on, which needs no mod: {use_rcon}."
    return f"Start the server with the mod and give its folder as --server-dir. With no mod, {use_rcon}."
