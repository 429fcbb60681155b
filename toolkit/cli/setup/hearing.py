"""Whether chat can reach an agent at all."""

import contextlib
from pathlib import Path

from toolkit._base.errors import ToolkitError
from toolkit._settings.model import BUILT_IN_LINKS, Settings
from toolkit.cli.options import Target
from toolkit.cli.process import load_sidecar

CHAT_FIXES = {
    "rcon": "Chat comes from logs/latest.log: set server_dir, or log_file under [rcon].",
    "files": "It reads a saved world only. Run `toolkit init` in a server's folder.",
}
USUAL_FIX = "Use a newer mod on the server, or the rcon link."
_STATUS_SECONDS = 2


def deaf_link(target: Target) -> list[str]:
    """A warning, or none. A daemon that is connected knows best; without one, the files are looked at."""
    with contextlib.suppress(ToolkitError), target.connect() as client:
        if (status := client.request("status", timeout=_STATUS_SECONDS))["connected"]:
            hears = "events:chat" in status["capabilities"] or status["vantage"] == "client"
            return [] if hears else [_warning(status["link"], CHAT_FIXES.get(status["link"], USUAL_FIX))]
    settings = target.settings()
    link = next((name for name in settings.transport or () if name in BUILT_IN_LINKS), settings.link)
    return [_warning(link, fix)] if (fix := _obstacle(link, settings)) else []


def _obstacle(link: str, settings: Settings) -> str | None:
    if link == "mod" and load_sidecar("discover")(settings).error:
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


def _warning(link: str, fix: str) -> str:
    return f"The {link} link cannot hear chat, so no player can wake this agent yet. {fix}"
