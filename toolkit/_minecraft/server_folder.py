"""The files in a server's own folder that say how to reach it."""

import contextlib
from pathlib import Path

from toolkit._base.errors import SetupError
from toolkit._minecraft.properties import parse_properties

MOD_FOLDER = Path("mc-agent-server")  # where the interface mod keeps its files


def server_properties(server_dir: Path) -> dict[str, str]:
    """Empty where there is no readable file."""
    with contextlib.suppress(OSError, SetupError):
        return parse_properties((server_dir / "server.properties").read_bytes())
    return {}


def has_rcon(server_dir: Path) -> bool:
    return server_properties(server_dir).get("enable-rcon", "").strip().lower() == "true"
