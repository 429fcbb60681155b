"""Run the simulator as a process of its own."""

import argparse
import contextlib
import json
import os
import shutil
import signal
import sys
import tempfile
import threading
from pathlib import Path

import trio

from toolkit._settings.state import is_simulators

from . import ControlServer, ModServer, RconServer, World, _commands
from ._commands.reader import Source
from ._entities import Player
from ._mod import VERSIONS
from ._server import Server
from ._world import GAME_VERSION

_PORTS = ("mod", "rcon", "control")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m toolkit.sim",
        description="A simulated Minecraft server on loopback. It is not the game.",
        epilog="On standard input, `NAME: text` is chat, `NAME: /command` is that player's command, "
        "and `/command` runs at the console.",
    )
    add = parser.add_argument
    add(
        "--server-dir", type=Path, metavar="DIR", help="where the server's files go; default: a temporary one"
    )
    add("--world", type=Path, metavar="FOLDER", help="start from a copy of this real save")
    add("--serve", default="mod", metavar="LIST", help="any of mod,rcon,control (default: mod)")
    add("--paper", action="store_true", help="let RCON and the log behave as Paper's do")
    add("--essentials", action="store_true", help="as --paper, with EssentialsX over the game's commands")
    add("--game-version", default=GAME_VERSION, metavar="VERSION", help="from 1.20 (default: %(default)s)")
    add("--carpet", action="store_true", help="add Carpet's /player command")
    add("--mod-version", choices=VERSIONS, default="0.8.0")
    add("--vantage", choices=("server", "client"), default="server")
    add("--player", action="append", default=[], metavar="NAME", help="a player who is online; repeatable")
    for name in _PORTS:
        add(f"--{name}-port", type=int, default=0, metavar="PORT", help="default: a free one")
    options = parser.parse_args()
    options.serve = [name.strip() for name in options.serve.lower().split(",")]
    if unknown := set(options.serve) - set(_PORTS):
        parser.error(f"cannot serve {min(unknown)!r}: choose from {', '.join(_PORTS)}")
    if not all(0 <= getattr(options, f"{name}_port") <= 65535 for name in _PORTS):
        parser.error("a port must be between 0 and 65535")
    return options


def _build(options: argparse.Namespace) -> tuple[World, dict[str, Server]]:
    folder = options.server_dir
    if is_simulators(folder) is False:
        raise ValueError(f"{folder} holds a real server's files; give the simulator a folder of its own")
    world = World(
        directory=folder / "world", copy_of=options.world, version=options.game_version, carpet=options.carpet
    )
    if options.world and (names := options.world.resolve().parent / "usercache.json").is_file():
        shutil.copyfile(names, folder / names.name)
    for name in options.player:
        world.add_player(name)
    mod = ModServer(
        world, version=options.mod_version, server_dir=folder, vantage=options.vantage, port=options.mod_port
    )
    servers: dict[str, Server] = {"mod": mod} if "mod" in options.serve else {}
    if "rcon" in options.serve:
        password = os.environ.get("MC_AGENT_RCON_PASSWORD") or "simulated"
        servers["rcon"] = RconServer(
            world,
            password=password,
            server_dir=folder,
            paper=options.paper,
            essentials=options.essentials,
            port=options.rcon_port,
        )
    if "control" in options.serve:
        servers["control"] = ControlServer(mod, port=options.control_port)
    return world, servers


def _show(text: str) -> None:
    with contextlib.suppress(OSError):  # nobody need be reading
        print("".join(char if char.isprintable() else ascii(char)[1:-1] for char in text), flush=True)


def _show_message(player: Player, text: str) -> None:
    _show(f"to {player.name}: {text}")
    while player.buttons:
        label, command = player.buttons.pop(0)
        _show(f"  to click {label.strip()}, type {player.name}: {command}")


def _act(world: World, line: str) -> None:
    name, colon, text = (part.strip() for part in line.partition(":"))
    if line.startswith("/"):
        for message in _commands.run(Source(world), line):
            _show(message)
    elif colon and text:
        try:
            if name.lower() not in world._players:
                world.add_player(name)
            if text.startswith("/"):
                for message in _commands.run_command(world, text, player=name):
                    world._show(world.player(name), message)
            else:
                world.chat(name, text)
        except ValueError as error:
            print(f"error: {error}", file=sys.stderr)
    elif line:
        print("error: type `NAME: text` to chat, or `/command`", file=sys.stderr)


def _read_input(world: World, token: trio.lowlevel.TrioToken) -> None:
    # A file object of its own: a thread blocked on sys.stdin would hold its lock at exit.
    with (
        contextlib.suppress(OSError, trio.RunFinishedError),
        open(0, encoding="utf-8-sig", errors="replace", closefd=False) as lines,
    ):
        for line in lines:
            trio.from_thread.run_sync(_act, world, line.strip(), trio_token=token)


async def _serve(world: World, servers: dict[str, Server]) -> None:
    world.on_message.append(_show_message)
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        async with trio.open_nursery() as nursery:
            ports = {name: await nursery.start(server.serve) for name, server in servers.items()}
            _show(json.dumps({"simulator": True, **ports}))
            token = trio.lowlevel.current_trio_token()
            threading.Thread(target=_read_input, args=(world, token), daemon=True).start()
            await anext(signals)
            if world._disk:  # as the game does when it stops
                world._disk.save_all(flush=True)
            nursery.cancel_scope.cancel()


def main() -> None:
    options = _arguments()
    failure: BaseException | None = None
    try:
        with contextlib.ExitStack() as stack:
            if not options.server_dir:
                options.server_dir = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="toolkit-")))
                print(f"The server's files are in {options.server_dir} until it stops.", file=sys.stderr)
            trio.run(_serve, *_build(options))
    except* (OSError, ValueError) as errors:
        failure = errors
    while isinstance(failure, BaseExceptionGroup):
        failure = failure.exceptions[0]
    if failure:
        sys.exit(f"error: {failure}")


if __name__ == "__main__":
    main()
