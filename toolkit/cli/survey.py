"""What a server's folder says about the links that it offers."""

from pathlib import Path

from toolkit._discovery import SERVER_PORT_FILE, has_rcon, server_properties
from toolkit._home import is_loopback

CONTROL_FOLDER = SERVER_PORT_FILE.parent / "control"


def obstacles(server_dir: Path) -> dict[str, str | None]:
    """For each link, best first, what must change before it works; None if nothing."""
    has_port = any((server_dir / name).is_file() for name in (SERVER_PORT_FILE, "port.txt"))
    has_control = (server_dir / CONTROL_FOLDER / "fingerprint.txt").is_file()
    edits = ["enable-rcon=true"] * (not has_rcon(server_dir))
    edits += ["a long rcon.password"] * (not server_properties(server_dir).get("rcon.password"))
    rcon = f"Set {' and '.join(edits)} in {server_dir / 'server.properties'}, then restart the server."
    return {
        "mod": None if has_port else "Start the server with the interface mod, which writes its port.txt.",
        "control": None if has_control else "Start the server with the mod and -Dmcagent.control=true.",
        "rcon": rcon if edits else None,
    }


def has_mod(server_dir: Path) -> bool:
    return any(server_dir.glob("mods/*mc-agent*.jar"))


def rcon_is_exposed(server_dir: Path) -> bool:
    properties = server_properties(server_dir)
    address = properties.get("rcon.ip") or properties.get("server-ip", "")
    return not obstacles(server_dir)["rcon"] and not is_loopback(address.strip())
