"""A transport that serves Hermes in place of signal-cli's own port, which asks for no password."""

import shutil

import trio

from toolkit import Host, SetupError
from toolkit.serving import serve_http

from .app import Relay
from .signal_cli import SignalCli

DEFAULT_PORT = 8773
_KEYS = ("command", "agent", "port")


async def serve(host: Host, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
    settings, where = host.settings, "[transports.signal-relay]"
    command, agent, port = settings.get("command"), settings.get("agent"), settings.get("port", DEFAULT_PORT)
    if unknown := sorted(settings.keys() - set(_KEYS)):
        raise SetupError(f"{where} has no key {unknown[0]!r}. It takes {', '.join(_KEYS)}.")
    if not (command and isinstance(command, list) and all(isinstance(word, str) for word in command)):
        raise SetupError(
            f'{where} needs a list such as command = ["signal-cli", "-a", "+15550100", "jsonRpc"].'
        )
    if not (program := shutil.which(command[0])):
        raise SetupError(f"{where}: the program {command[0]} is missing, or is not on the PATH.")
    if not (agent and isinstance(agent, str)):
        raise SetupError(f'{where} needs the agent whose token is the password, such as agent = "signal".')
    if type(port) is not int or not 0 <= port < 65536:
        raise SetupError(f"{where}: port must be a number from 0 to 65535.")

    cli = SignalCli([program, *command[1:]], host.report)
    relay = Relay(host, agent.strip(), cli)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(cli.keep_running)
        await serve_http(host, "127.0.0.1", port, relay, relay.authenticate, task_status=task_status)
