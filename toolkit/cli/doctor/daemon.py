"""The daemon, its link to the game, its transports, its plugins and its standing risks."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from toolkit._base.addresses import is_loopback
from toolkit._base.errors import ToolkitError
from toolkit._clients.blocking import SyncClient
from toolkit._clients.endpoint import Endpoint
from toolkit._core.plugins.registry import Registry
from toolkit._settings.home import DAEMON_FILE, port_folder
from toolkit._settings.model import Settings
from toolkit._transports.mod.discovery import discover
from toolkit._version import __version__
from toolkit.cli.administration import as_record
from toolkit.cli.doctor.finding import Finding
from toolkit.cli.status import Status
from toolkit.cli.survey import CHAT_FIXES, USUAL_FIX, obstacles, rcon_is_exposed

_GAME_SECONDS = 5
_MAIN_JOB = {"events:chat": "hear chat", "context": "give a chat's context", "command": "reply"}
OTHERS_WRITE, OTHERS_ANY = 0o022, 0o077


def read_status(endpoint: Endpoint) -> Status | ToolkitError:
    try:
        with SyncClient(endpoint) as client:
            return as_record(client.call("status"), Status)
    except ToolkitError as error:
        return error


def check_daemon(settings: Settings, endpoint: Endpoint, status: Status | ToolkitError) -> Iterator[Finding]:
    if isinstance(status, ToolkitError):
        fix = (
            "If it is running already, give this command the same --api-port or --config."
            if status.code == "not_connected"
            else "Run this as the daemon's OS user, with its MC_AGENT_HOME and without MC_AGENT_TOKEN."
        )
        yield Finding("daemon", "fail", status.message, fix)
        yield _link_on_paper(settings)
        yield from _plugins({each.name: each.error for each in Registry(settings).plugins if each.error})
        return
    yield _version(status.version, endpoint)
    if error := status.journal_error:
        yield Finding("journal", "fail", error, f"Free some space, or restore access, in {settings.state}.")
    if problem := status.settings.problem:
        yield Finding("settings", "fail", problem, "Mend the file. The daemon reads it again by itself.")
    if keys := ", ".join(status.settings.need_restart):
        yield Finding("settings", "note", f"These have changed, and are not in force: {keys}.", "Restart it.")
    for name, transport in status.transports.items():
        if transport["state"] == "restarting":
            crash = f"It crashed: {transport.get('lastError')}"
            yield Finding(f"transport {name}", "fail", crash, "The daemon's log has the cause.")
    if (fleet := status.transports.get("fleet", {})).get("connected"):
        yield Finding("fleet", "ok", f"It has joined as {fleet['name']}.")
    elif "connected" in fleet:
        yield Finding("fleet", "fail", fleet["lastError"], "Check MC_AGENT_FLEET_URL where the daemon runs.")
    yield _link(endpoint, status)
    if status.connected:
        yield _capabilities(status, needs_chat=bool(settings.receivers))
    yield from _hearing(settings, status)
    yield from _plugins(status.failed_plugins)


def _version(version: str, endpoint: Endpoint) -> Finding:
    """An upgrade does not reach a daemon that is already running."""
    theirs, ours = (
        [int(number) for number in re.findall(r"\d+", each)[:3]] for each in (version, __version__)
    )
    answers = f"Version {version} answers at {endpoint!r}"
    if theirs >= ours:
        return Finding("daemon", "ok", f"{answers}.")
    fix = "End it with `toolkit stop`, and start it again from this installation. Or restart its service."
    return Finding("daemon", "fail", f"{answers}, and is older than this command ({__version__}).", fix)


def _link(endpoint: Endpoint, status: Status) -> Finding:
    if not status.connected:
        why = f"The {status.link} link is down. {status.last_error or ''}".strip()
        return Finding("game", "fail", why, "Start the server. `toolkit init` says which links it offers.")
    try:
        with SyncClient(endpoint) as client:
            client.request("state", timeout=_GAME_SECONDS)
    except ToolkitError as error:
        why = f"The {status.link} link is up, but `state` failed. {error.message}"
        return Finding("game", "fail", why, "See whether the server is frozen or overloaded.")
    game = "The simulator" if status.simulated else "The game"
    return Finding("game", "ok", f"{game} answers over the {status.link} link.")


def _link_on_paper(settings: Settings) -> Finding:
    """With no daemon, only the files are looked at."""
    obstacle = None
    if settings.link == "mod":
        obstacle = discover(settings).error
    elif settings.link == "rcon" and settings.server_dir and not settings.rcon.password:
        obstacle = obstacles(settings.server_dir, has_password=bool(settings.rcon.password_file))["rcon"]
    if obstacle:
        return Finding("game", "fail", f"The {settings.link} link is not set up.", obstacle)
    return Finding("game", "note", f"The {settings.link} link cannot be tried until the daemon runs.")


def _capabilities(status: Status, *, needs_chat: bool) -> Finding:
    offered = status.capabilities or ()
    if not (missing := [purpose for name, purpose in _MAIN_JOB.items() if name not in offered]):
        return Finding("capabilities", "ok", f"{', '.join(offered)}.")
    fixes = CHAT_FIXES | {"control": "Use a read+write token."}
    return Finding(
        "capabilities",
        "fail" if needs_chat and status.vantage == "server" else "note",
        f"This link cannot {' or '.join(missing)}.",
        fixes.get(status.link, USUAL_FIX),
    )


def _hearing(settings: Settings, status: Status) -> Iterator[Finding]:
    for check, error in (("log", status.rcon.log_error), ("chat", status.rcon.chat_error)):
        if error:
            fix = f"Put that right, and restart the daemon. `status` shows this as rcon.{check}Error."
            yield Finding(check, "fail", error, fix)
    for error in (status.rcon.pattern_error, *(each.pattern_error for each in status.receivers.values())):
        if error:
            yield Finding("pattern", "fail", error, "Simplify the pattern, and restart the daemon.")
    if settings.rcon.private_command:
        check = "private questions"
        if status.link != "rcon":
            yield Finding(
                check, "fail", f"The {status.link} link does not hear commands.", "Use the rcon link."
            )
        elif not any(each.hears_private for each in settings.receivers.values()):
            yield Finding(check, "fail", "No receiver hears them.", "Give your agent's `private = true`.")


def _plugins(failed: dict[str, str]) -> Iterator[Finding]:
    for name, error in failed.items():
        fix = "Repair or uninstall it, or list it in disabled_plugins under [policy]."
        yield Finding(f"plugin {name}", "fail", error, fix)
    if not failed:
        yield Finding("plugins", "ok", "All loaded.")


def find_risks(settings: Settings, status: Status | None) -> Iterator[Finding]:
    """What works, but leaves a door open."""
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
