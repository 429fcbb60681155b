"""`toolkit init`."""

from pathlib import Path
from typing import Annotated

import typer

from toolkit._base.errors import SetupError
from toolkit._base.files import typed_path
from toolkit._minecraft.server_folder import MOD_FOLDER
from toolkit._settings.home import DEFAULT_PORT, find_home, normal_key, read_toml
from toolkit._settings.loading import settings_from
from toolkit.cli.options import Target, with_target
from toolkit.cli.output import say
from toolkit.cli.settings_file import add_to_settings, settings_path, toml_value
from toolkit.cli.survey import has_mod, obstacles

_COMMENTS = {
    "server_dir": "The folder that holds server.properties.",
    "link": "How the game is reached: mod, rcon (any server, no mod) or control (the mod, over TLS).",
}
_SIGNS_OF_A_SERVER = ("server.properties", "port.txt", MOD_FOLDER)


@with_target
def init(
    target: Target,
    server_dir: Annotated[Path, typer.Option(help="The Minecraft server's folder.")] = Path(),
) -> None:
    """Look at a server, pick the link to it, and write toolkit.toml."""
    server_dir = typed_path(server_dir).resolve()
    if not any((server_dir / name).exists() for name in _SIGNS_OF_A_SERVER):
        why = "has no server.properties" if server_dir.is_dir() else "is not a folder"
        raise SetupError(f"{server_dir} {why}. Give --server-dir the folder of a server that has run once.")
    to_do = obstacles(server_dir)
    ready = [link for link, obstacle in to_do.items() if not obstacle]
    best = ready[0] if ready else "mod" if has_mod(server_dir) else "rcon"

    path = settings_path(target)
    link = _record(target, path, server_dir, best)
    if obstacle := to_do.get(link):
        say(f"The {link} link is not ready. {obstacle}")
    elif link in ready:
        say(f"The server is set up for the {link} link.")
    if others := [other for other in ready if other != link]:
        say(f"It also offers {' and '.join(others)}: change `link` in the file to use that.")
    each = ", each with the same --config" if target.config else ""
    say(f"Next: `toolkit setup` to add an agent, `toolkit serve`, then `toolkit doctor`{each}.")


def _record(target: Target, path: Path, server_dir: Path, link: str) -> str:
    """Add the settings that the file lacks, and return the link that it then names."""
    data = read_toml(path) if path.exists() else {}
    present, written = set(map(normal_key, data)), settings_from(data, home=find_home(), file=path)
    if written.server_dir and written.server_dir.resolve() != server_dir:
        raise SetupError(
            f"{path} is for the server in {written.server_dir}, and is left as it is. Change its server_dir, "
            "or give this server a file and a port of its own with --config and --api-port."
        )
    keys = "".join(
        f"# {_COMMENTS[key]}\n{key} = {toml_value(value)}\n"
        for key, value in {"server_dir": server_dir, "link": link}.items()
        if key not in present
    )
    port = target.api_port or written.api.port
    if port != written.api.port and "api" in present:
        raise SetupError(f"{path} is left as it is. To use port {port}, set `port` under [api] there.")
    tables = f"[api]\nport = {port}\n" if port != DEFAULT_PORT and "api" not in present else ""
    if keys or tables:
        done = "Added to" if path.exists() else "Wrote"
        add_to_settings(path, keys=keys, tables=tables)
        say(f"{done} {path}.")
    else:
        say(f"{path} already names this server, and is left as it is.")
    return written.link if "link" in present else link
