"""`toolkit status`, `reload`, `stop` and `uninstall`."""

import contextlib
import datetime
import time
from collections.abc import Iterator
from typing import Annotated

import typer

from toolkit._base.addresses import is_loopback
from toolkit._base.errors import SetupError, ToolkitError, printable
from toolkit._core.storage.journal import StateInUseError, holding
from toolkit._settings.home import port_folder, read_daemon_file
from toolkit.cli.administration import as_record, on_every_server
from toolkit.cli.options import AsJson, Target, with_target
from toolkit.cli.output import print_json, say
from toolkit.cli.status import Status

_STOP_SECONDS = 30
_LEFT = """\
The Toolkit's scores and storage are out of the world. What was built stays. To finish:
- if you have restored a snapshot, look for the chunks that it left loaded with `/forceload query`;
- take away its service, if it has one, and its entries in your agents' settings;
- run `pip uninstall minecraft-toolkit`;
- delete {home}, which holds the settings, chat and secrets of every server here."""


@on_every_server
def status(target: Target, as_json: AsJson = False) -> None:
    """Say whether the daemon and the game are up, and what waits for you."""
    sent = target.call("status")
    if as_json:
        return print_json(sent)
    now, asks = as_record(sent, Status), len(target.call("approvals")["asks"])
    say(f"Version {now.version} has run for {datetime.timedelta(seconds=int(now.uptime_seconds))}.")
    if now.connected:
        say(f"It is connected to {now.server} over {now.link}{', but the game is frozen' * now.frozen}.")
    say(f"Asks that wait for you: {asks}. See `toolkit approvals`." if asks else "No ask waits for you.")
    if problems := list(_problems(now)):
        say("\n".join([*map(printable, problems), "`toolkit doctor` says what to do."]))
    return _name_unheeded(now.settings.need_restart)


def _problems(now: Status) -> Iterator[str]:
    if not now.connected:
        yield f"The game is not connected. {now.last_error or ''}"
    yield from filter(None, [now.journal_error, now.settings.problem])
    for name, error in now.failed_plugins.items():
        if error != now.settings.problem:
            yield f"The plugin {name} failed to load: {error}"
    for name, transport in now.transports.items():
        if transport["state"] == "restarting":
            yield f"The transport {name} has crashed."
    for name, receiver in now.receivers.items():
        if problem := (receiver.runs and receiver.runs.problem) or receiver.last_error:
            yield f"The receiver {name} has a problem: {problem}"
        if receiver.dead_letters:
            yield f"Events that {name} was never given: {receiver.dead_letters}."


@on_every_server
def reload(target: Target) -> None:
    """Read the settings now, and name those that need a restart."""
    done = target.call("reload")
    say(f"Now in force: {', '.join(done['changed'])}." if done["changed"] else "The file is read.")
    _name_unheeded(done["needRestart"])


def _name_unheeded(keys: list[str]) -> None:
    if keys:
        say(f"These settings have changed, and need a restart: {', '.join(keys)}.")


@with_target
def stop(target: Target) -> None:
    """Stop the daemon, and wait until it has ended. The game goes on."""
    say("The daemon has stopped." if _stop(target) else "No daemon is running.")


def _stop(target: Target) -> bool:
    endpoint = target.endpoint()
    try:
        target.call("stop")
    except ToolkitError as error:
        if error.code != "not_connected" or not is_loopback(endpoint.host):
            raise
        return False
    folder = port_folder(endpoint.home, endpoint.port)
    if not (is_loopback(endpoint.host) and (state := read_daemon_file(folder).get("state"))):
        return True
    deadline = time.monotonic() + _STOP_SECONDS
    while time.monotonic() < deadline:  # each try waits a second for the lock
        with contextlib.suppress(StateInUseError), holding(folder.with_name(state)):
            return True
    raise SetupError(f"The daemon was told to stop, but is still running after {_STOP_SECONDS} s.")


@with_target
def uninstall(
    target: Target, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False
) -> None:
    """Take the Toolkit's scores and storage out of the world, and stop the daemon."""
    if not yes:
        typer.confirm(
            "A build that was cut short may then not be finished or undone exactly. Go on?", abort=True
        )
    target.call("leave_world")
    _stop(target)
    say(_LEFT.format(home=target.endpoint().home))
