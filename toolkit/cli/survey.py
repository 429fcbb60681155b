"""Which links a server offers, and whether chat can reach an agent over one."""

import contextlib
from pathlib import Path

from toolkit._base.addresses import is_loopback
from toolkit._base.errors import SetupError, ToolkitError
from toolkit._minecraft.server_folder import (
    MOD_FOLDER,
    docker_password,
    has_rcon,
    parse_properties,
    server_properties,
)
from toolkit._settings.model import BUILT_IN_LINKS, Settings
from toolkit._transports.mod.discovery import discover
from toolkit.cli.options import Target

CHAT_FIXES = {
    "rcon": "Chat comes from logs/latest.log: set server_dir, or log_file under [rcon].",
    "files": "It reads a saved world only. Run `toolkit init` in a server's folder.",
}
USUAL_FIX = "Use a newer mod on the server, or the rcon link."
_STATUS_SECONDS = 2


def obstacles(server_dir: Path, *, has_password: bool = False) -> dict[str, str | None]:
    """For each link, best first, what must change before it works; None if nothing."""
    has_port = any((server_dir / name).is_file() for name in (MOD_FOLDER / "port.txt", "port.txt"))
    has_control = (server_dir / MOD_FOLDER / "control" / "fingerprint.txt").is_file()
    return {
        "mod": None if has_port else "Start the server with the interface mod, which writes its port.txt.",
        "control": None if has_control else "Start the server with the mod and -Dmcagent.control=true.",
        "rcon": _rcon_obstacle(server_dir, has_password),
    }


def has_mod(server_dir: Path) -> bool:
    return any(server_dir.glob("mods/*mc-agent*.jar"))


def rcon_is_exposed(server_dir: Path) -> bool:
    properties = server_properties(server_dir)
    address = properties.get("rcon.ip") or properties.get("server-ip", "")
    return not _rcon_obstacle(server_dir) and not is_loopback(address.strip())


def _rcon_obstacle(server_dir: Path, has_password: bool = False) -> str | None:
    has_password = has_password or bool(docker_password(server_dir))
    file = server_dir / "server.properties"
    try:
        password = parse_properties(file.read_bytes()).get("rcon.password")
    except OSError as error:
        return None if has_password else f"Cannot read {file}: {error.strerror}."
    except SetupError as error:
        return error.message
    needs = {"enable-rcon=true": has_rcon(server_dir), "a long rcon.password": password or has_password}
    edits = " and ".join(edit for edit, is_met in needs.items() if not is_met)
    return f"Set {edits} in {file}, then restart the server." if edits else None


def deaf_link(target: Target) -> list[str]:
    """A warning, or none. A daemon that is connected knows best; without one, the files are looked at."""
    with contextlib.suppress(ToolkitError), target.connect() as client:
        if (status := client.request("status", timeout=_STATUS_SECONDS))["connected"]:
            hears = "events:chat" in status["capabilities"] or status["vantage"] == "client"
            return [] if hears else [_deaf_warning(status["link"], CHAT_FIXES.get(status["link"], USUAL_FIX))]
    settings = target.settings()
    link = next((name for name in settings.transport or () if name in BUILT_IN_LINKS), settings.link)
    return [_deaf_warning(link, fix)] if (fix := _chat_obstacle(link, settings)) else []


def _chat_obstacle(link: str, settings: Settings) -> str | None:
    if link == "mod" and discover(settings).error:
        return (
            "No running mod was found. Start the server, or run `toolkit init` in its folder to pick a link."
        )
    if link == "rcon":
        folder = settings.server_dir or (None if settings.rcon.host else Path.cwd())
        log = settings.rcon.log_file or (folder and folder / "logs" / "latest.log")
        if log and log.is_file():
            return None
        return f"There is no {log}: has the server run yet? " * bool(log) + CHAT_FIXES[link]
    return CHAT_FIXES.get(link)


def _deaf_warning(link: str, fix: str) -> str:
    return f"The {link} link cannot hear chat, so no player can wake this agent yet. {fix}"
