"""Where the game is, how to know it, and the token to show it."""

import re
from pathlib import Path

from attrs import field, frozen

from toolkit import Config, SetupError
from toolkit._minecraft.server_folder import MOD_FOLDER, server_properties
from toolkit.helpers import read_text

GAME_PORT = 25565

# As the mod writes it, and as openssl and keytool print it.
_FINGERPRINT = re.compile(r"(?:sha-?256(?:fingerprint)?[:=])?((?:[0-9a-f]{2}:?){32})")
_TOKEN = re.compile(r"[!-~]{1,1024}")
_NEEDS_TRUST = (
    "Set control.fingerprint to what the server's control/fingerprint.txt holds, or control.ca_file."
)
_NEEDS_TOKEN = (
    "Run `/mcagent control token add toolkit read+write` at the server's console, "
    "and put the token in MC_AGENT_CONTROL_TOKEN or control.token_file."
)


@frozen
class Target:
    host: str
    port: int
    fingerprint: str | None
    ca_file: Path | None
    token: str = field(repr=False)

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def check_settings(settings: Config) -> None:
    """Refuses at start-up what no file that appears later could put right."""
    control = settings.control
    if settings.vantage != "server":
        raise SetupError("The control link reaches the server vantage only. Use the mod link for a client.")
    if control.fingerprint:
        _fingerprint(control.fingerprint, "control.fingerprint")
    if control.token:
        _token(control.token, "MC_AGENT_CONTROL_TOKEN")
    if not (control.fingerprint or control.ca_file or settings.server_dir):
        raise SetupError(f"The control link must verify the server. {_NEEDS_TRUST} Or give --server-dir.")
    # The folder's token belongs to the folder's server, which this may not be.
    is_elsewhere = control.host and (control.fingerprint or control.ca_file)
    if not (control.token or control.token_file) and (is_elsewhere or not settings.server_dir):
        raise SetupError(f"The control link has no token. {_NEEDS_TOKEN}")


def find_target(settings: Config) -> Target:
    """Files are read at each attempt, since the mod writes them when it first starts."""
    control, server_dir = settings.control, settings.server_dir
    folder = (server_dir or Path()) / MOD_FOLDER / "control"
    properties = server_properties(server_dir) if server_dir else {}
    fingerprint = control.fingerprint and _fingerprint(control.fingerprint, "control.fingerprint")
    if not (fingerprint or control.ca_file):
        path = folder / "fingerprint.txt"
        fingerprint = _fingerprint(_read(path, "Start the server with -Dmcagent.control=true."), path)
    if control.token:
        token = _token(control.token, "MC_AGENT_CONTROL_TOKEN")
    else:
        path = control.token_file or folder / "bootstrap-token.txt"
        token = _token(_read(path, _NEEDS_TOKEN), path)
    bound = properties.get("server-ip", "").strip()
    host = (control.host or "").strip(" []") or (bound if bound not in ("", "0.0.0.0", "::") else "127.0.0.1")
    return Target(host, control.port or _port(properties), fingerprint or None, control.ca_file, token)


def _read(path: Path, advice: str) -> str:
    try:
        return read_text(path)
    except SetupError as error:
        raise SetupError(f"{error.message} {advice}") from None


def _port(properties: dict[str, str]) -> int:
    text = properties.get("server-port", "").strip() or str(GAME_PORT)
    if not (text.isdecimal() and len(text) < 10 and 0 < int(text) < 65536):
        raise SetupError(f"server-port in server.properties is {text[:20]!r}. Give --control-port.")
    return int(text)


def _fingerprint(text: str, source: object) -> str:
    """The text is not quoted in the error: it may be the token, put in the wrong place."""
    if not (found := _FINGERPRINT.fullmatch("".join(text.lower().split()))):
        raise SetupError(f"{source} should hold one fingerprint: sha256: and 64 hex digits.")
    return "sha256:" + found[1].replace(":", "")


def _token(text: str, source: object) -> str:
    if not _TOKEN.fullmatch(token := text.strip().strip("\"'")):
        raise SetupError(f"{source} should hold one token, such as mca1.<id>.<secret>, and nothing else.")
    return token
