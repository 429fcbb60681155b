"""The daemon, its link to the game, its transports and its plugins."""

import re
from collections.abc import Iterator

from toolkit._base.errors import ToolkitError
from toolkit._clients.blocking import SyncClient
from toolkit._clients.endpoint import Endpoint
from toolkit._core.plugins.registry import Registry
from toolkit._settings.model import Settings
from toolkit._transports.mod.discovery import discover
from toolkit._version import __version__
from toolkit.cli.administration import as_record
from toolkit.cli.doctor.finding import Finding
from toolkit.cli.status import Status
from toolkit.cli.survey import CHAT_FIXES, USUAL_FIX, obstacles

_GAME_SECONDS = 5
_MAIN_JOB = {"events:chat": "hear chat", "context": "give a chat's context", "command": "reply"}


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
    yield from _log(status)
    yield from _patterns(status)
    yield from _private_questions(settings, status.link)
    yield from _plugins(status.failed_plugins)


def _version(version: str, endpoint: Endpoint) -> Finding:
    """An upgrade does not reach a daemon that is already running."""
    theirs, ours = (
        [int(number) for number in re.findall(r"\d+", each)[:3]] for each in (version, __version__)
    )
    answers = f"Version {version} answers at {endpoint!r}"
    if theirs >= ours:
        return Finding("daemon", "ok", f"{answers}.")
    fix = (
        "End it with `toolkit call stop`, and start it again from this installation. Or restart its service."
    )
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


def _private_questions(settings: Settings, link: str) -> Iterator[Finding]:
    check = "private questions"
    if settings.rcon.private_command and link != "rcon":
        yield Finding(check, "fail", f"The {link} link does not hear commands.", "Use the rcon link.")
    elif settings.rcon.private_command and not any(
        each.hears_private for each in settings.receivers.values()
    ):
        yield Finding(check, "fail", "No receiver hears them.", "Give your agent's `private = true`.")


def _log(status: Status) -> Iterator[Finding]:
    for check, error in (("log", status.rcon.log_error), ("chat", status.rcon.chat_error)):
        if error:
            fix = f"Put that right, and restart the daemon. `status` shows this as rcon.{check}Error."
            yield Finding(check, "fail", error, fix)


def _patterns(status: Status) -> Iterator[Finding]:
    for error in (status.rcon.pattern_error, *(each.pattern_error for each in status.receivers.values())):
        if error:
            yield Finding("pattern", "fail", error, "Simplify the pattern, and restart the daemon.")


def _plugins(failed: dict[str, str]) -> Iterator[Finding]:
    for name, error in failed.items():
        fix = "Repair or uninstall it, or list it in disabled_plugins under [policy]."
        yield Finding(f"plugin {name}", "fail", error, fix)
    if not failed:
        yield Finding("plugins", "ok", "All loaded.")
