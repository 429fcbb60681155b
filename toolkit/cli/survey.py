"""What a server's folder says about the links that it offers."""

from pathlib import Path

from toolkit._base.addresses import is_loopback
from toolkit._base.errors import SetupError
from toolkit._minecraft.properties import parse_properties
from toolkit._minecraft.server_folder import MOD_FOLDER, docker_password, has_rcon, server_properties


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
