"""What works, but leaves a door open."""

import os
from collections.abc import Iterator
from pathlib import Path

from toolkit._base.addresses import is_loopback
from toolkit._settings.home import DAEMON_FILE, port_folder
from toolkit._settings.model import Settings
from toolkit.cli.doctor.finding import Finding
from toolkit.cli.status import Status
from toolkit.cli.survey import rcon_is_exposed

OTHERS_WRITE, OTHERS_ANY = 0o022, 0o077


def find_risks(settings: Settings, status: Status | None) -> Iterator[Finding]:
    if status.api.no_auth if status else settings.api.no_auth:
        yield Finding(
            "no-auth",
            "risk",
            "With --no-auth, any local program can run any game command.",
            "Give old scripts a token (`toolkit agent add`), then drop --no-auth and no_auth under [api].",
        )
    if settings.policy.trust_names_that_can_be_faked:
        message = "Answers for players, and approvers, count even where a name can be faked."
        fix = (
            "Use online mode and the game's own chat, then drop trust_names_that_can_be_faked under [policy]."
        )
        yield Finding("player names", "risk", message, fix)
    for name, receiver in settings.receivers.items():
        if receiver.pattern and not receiver.agent:
            message = "It names no agent, so whichever it wakes can find and inspect one player for another."
            yield Finding(
                f"receiver {name}", "risk", message, f'Set agent = "NAME" under [receivers.{name}].'
            )
    for name, host in _listeners(settings, status).items():
        if not is_loopback(host):
            message = f"It listens on {host}, so tokens cross the network unencrypted."
            yield Finding(f"listener {name}", "risk", message, "Listen on 127.0.0.1, and use an SSH tunnel.")
    if settings.server_dir and rcon_is_exposed(settings.server_dir):
        yield Finding(
            "rcon",
            "risk",
            "The server's RCON port is open beyond loopback, and its password travels unencrypted.",
            "Block rcon.port in the firewall. On Paper, set rcon.ip=127.0.0.1 in server.properties.",
        )
    if settings.rcon.host and not is_loopback(settings.rcon.host):
        message = f"The RCON password goes to {settings.rcon.host} unencrypted."
        yield Finding("rcon", "risk", message, "Reach it through an SSH tunnel or a VPN.")
    receivers = settings.receivers.values()
    secret_files = [settings.control.token_file, settings.rcon.password_file]
    secret_files += [receiver.secret_file for receiver in receivers]
    for path in (
        settings.state,
        port_folder(settings.home, settings.api.port) / DAEMON_FILE,
        settings.home / DAEMON_FILE,
        *secret_files,
    ):
        yield from loose_mode(path, OTHERS_ANY)
    has_secret = settings.rcon.password or settings.control.token or any(each.secret for each in receivers)
    yield from loose_mode(settings.file, OTHERS_ANY if has_secret else OTHERS_WRITE)
    yield from loose_mode(settings.home, OTHERS_WRITE)


def loose_mode(path: Path | None, forbidden: int) -> Iterator[Finding]:
    if os.name == "nt" or path is None:  # on Windows, access lists decide and the mode says nothing
        return
    try:
        mode = path.stat().st_mode & 0o777
    except OSError:
        return
    if mode & forbidden:
        message = f"{path} has mode {mode:03o}, which lets other users in."
        yield Finding(
            "file modes", "risk", message, f"Change its mode to {mode & ~OTHERS_ANY:03o} with chmod."
        )


def _listeners(settings: Settings, status: Status | None) -> dict[str, str]:
    """A running daemon may have had flags, so its word comes first."""
    if status is None:
        others = {name: getattr(settings, name).host for name in ("mcp", "console", "ws")}
        return {"jsonl": settings.api.host, **others}
    return {
        name: str(transport["address"]).rpartition(":")[0].strip("[]")
        for name, transport in status.transports.items()
        if "address" in transport and "port" in transport
    }
