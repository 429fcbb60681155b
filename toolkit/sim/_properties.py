"""`server.properties`, as the game writes it."""

import re
from collections.abc import Mapping
from pathlib import Path

from toolkit._settings.home import SIMULATOR_MARK

from ._world import World


def properties_text(settings: Mapping[str, str]) -> str:
    lines = [f"{key}={_escaped(value)}" for key, value in settings.items()]
    return "\n".join(["#Minecraft server properties", SIMULATOR_MARK, *lines, ""])


def level_name(world: World, server_dir: Path | None) -> str:
    if not (folder := world.directory):
        return world.name
    return folder.name if folder.parent == server_dir else str(folder)


def name_level(world: World, server_dir: Path) -> None:
    """Say where the world is, on a server that has no other settings to write."""
    if not (path := server_dir / "server.properties").exists():
        path.write_text(properties_text({"level-name": level_name(world, server_dir)}), encoding="utf-8")


def name_game_port(properties: Path, port: int) -> None:
    """The control protocol shares the game's port. A file that the simulator did not write is left alone."""
    mark = SIMULATOR_MARK.encode()
    lines = properties.read_bytes().splitlines() if properties.exists() else [mark]
    if mark in lines:
        kept = [line for line in lines if not line.startswith(b"server-port=")]
        properties.write_bytes(b"\n".join([*kept, b"server-port=%d" % port, b""]))


def _escaped(value: str) -> str:
    """A value as java.util.Properties stores it."""
    letters = {"\t": "t", "\n": "n", "\r": "r", "\f": "f"}
    return re.sub(r"^ |[\\=:#!\t\n\r\f]", lambda found: "\\" + letters.get(found[0], found[0]), value)
