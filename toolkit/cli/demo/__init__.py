"""The real daemon on the simulator, with each hop of the main job shown."""

import contextlib
import secrets
import socket
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

import trio
from rich.console import Console
from rich.text import Text

from toolkit._base.errors import ToolkitError, printable
from toolkit._base.tasks import open_background
from toolkit._clients.client import Client
from toolkit._core.core import Core
from toolkit._core.embedding import open_serving
from toolkit._features.past.feature import PastRecord
from toolkit._settings.loading import settings_from
from toolkit._settings.model import Settings
from toolkit.cli.demo.scenery import BREACH, PLAYER, VISITOR, demo_world
from toolkit.cli.demo.stand_in import open_receiver, open_stand_in
from toolkit.cli.output import command_line, say
from toolkit.cli.process import start_logging
from toolkit.cli.setup.entry import this_program
from toolkit.sim import ModServer, World

_TURN_SECONDS = 30
_NEW_LINK = "/console"

Turn = Callable[[str], Awaitable[None]]


async def tour(api_port: int | None, *, once: bool) -> None:
    say("The real daemon, on a SIMULATED server, with a script in the agent's place.\n")
    world, secret = demo_world(), secrets.token_urlsafe()
    world.on_message.append(lambda player, text: _show("game", f"{player.name} sees: {text}"))
    with (
        tempfile.TemporaryDirectory(prefix="toolkit-demo-") as home,
        open_receiver(secret) as (url, webhooks),
    ):
        async with _open_game(world, Path(home, "server")) as game_port:
            settings = _settings(
                Path(home), api_port or _free_port(), game_port, {"url": url, "secret": secret}
            )
            start_logging(settings, quiet=True)
            async with open_serving(settings, ["jsonl", "mcp", "console", "forwarder"]) as core:
                await core.link.wait_connected()
                owner = core.client("demo")
                core.passes.way_in = {"where": "in the terminal where the demo runs", "command": _NEW_LINK}
                made = await owner.call("agent_add", name="stand-in")
                async with open_stand_in(_mcp_url(core), made["token"], _show) as stand_in:

                    async def turn(text: str) -> None:
                        with trio.move_on_after(_TURN_SECONDS):
                            _show("chat", f"<{PLAYER}> {text}")
                            world.chat(PLAYER, text)
                            await stand_in.wake(await webhooks.receive())
                            return say("")
                        raise ToolkitError(
                            "timeout", f"The loop did not come round within {_TURN_SECONDS} s."
                        )

                    await turn("what is this?")
                    await _build_and_undo(world, owner, turn)
                    await _break_and_mend(world, core, owner, turn)
                    await turn("op me")
                    if not once:
                        await _invite(core, owner)
                        await _chat_from_keyboard(turn, owner)


async def _build_and_undo(world: World, owner: Client, turn: Turn) -> None:
    player = world.player(PLAYER)
    player.yaw, player.pitch = 180, 20  # at the open ground behind them
    await turn("build me a hut here")
    await _approve(owner)
    await turn("undo that")


async def _break_and_mend(world: World, core: Core, owner: Client, turn: Turn) -> None:
    world.add_player(VISITOR, position=(-3.5, 70.0, 9.5))
    if files := core.link.files.world:  # as it does every few seconds, for which the demo does not wait
        await core.parts[PastRecord].recording.sample(files)
    _show("game", f"{VISITOR} breaks into {PLAYER}'s house, and leaves")
    for at in BREACH:
        world.break_block(*at)
    world.remove_player(VISITOR)
    await owner.call("command", command="save-all flush")
    await turn("who broke my wall?")
    await turn("put it back")
    await _approve(owner)


async def _approve(owner: Client) -> None:
    for ask in (await owner.call("approvals"))["asks"]:
        _show("ask", ask["summary"])
        made = (await owner.call("approve", id=ask["id"], run=True))["result"]
        _show("owner", f"toolkit approve {ask['id']} --run: {made['changed']} blocks changed")
        say("")


@contextlib.asynccontextmanager
async def _open_game(world: World, folder: Path) -> AsyncIterator[int]:
    """It outlives the daemon, which at Ctrl-C would otherwise warn that the game went away."""
    scope = trio.CancelScope(shield=True)

    async def serve(task_status: trio.TaskStatus[int]) -> None:
        with scope:
            await ModServer(world, server_dir=folder).serve(task_status=task_status)

    async with open_background() as nursery:
        try:
            yield await nursery.start(serve)
        finally:
            scope.cancel()


def _settings(home: Path, api_port: int, game_port: int, webhook: dict[str, str]) -> Settings:
    ports = {"api": api_port, "mod": game_port, "mcp": 0, "console": 0}
    tables = {name: {"port": port} for name, port in ports.items()}
    receivers = {"demo": webhook | {"events": "chat"}}
    return settings_from(tables | {"receivers": receivers, "server_dir": home / "server"}, home=home)


def _free_port() -> int:
    """Not the usual port, so that the demo can run beside a real daemon."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _mcp_url(core: Core) -> str:
    return f"http://{core.transports.address_of('mcp')}/mcp"


def _show(hop: str, text: str) -> None:
    Console(soft_wrap=True).print(Text.assemble((f"{hop:>9}  ", "bold cyan"), printable(text)))


async def _invite(core: Core, owner: Client) -> None:
    token = (await owner.call("agent_add", name="my-agent", player=PLAYER))["token"]
    say(
        f"Answer the ask in the console (a one-use link; type {_NEW_LINK} for another):"
        f"\n  {(await owner.call('console_link'))['url']}\n\n"
        "Attach your own agent over MCP. The token ends with the demo:\n"
        f"  claude mcp add --transport http minecraft {_mcp_url(core)} "
        f'--header "Authorization: Bearer {token}"\n\n'
        f"Or use the command line, with MC_AGENT_HOME set to {core.settings.home}:\n"
        f"  {command_line(*this_program())} call player player={PLAYER} "
        f"--api-port {core.settings.api.port}\n\n"
        f'Now type to chat as {PLAYER}: try "a diamond please" or "a hut please". Ctrl-C ends the demo.'
    )


async def _chat_from_keyboard(turn: Turn, owner: Client) -> None:
    # A file object of its own: a thread blocked on sys.stdin would hold its lock at exit.
    keyboard = open(sys.stdin.fileno(), "rb", buffering=0, closefd=False)  # noqa: ASYNC230, SIM115
    while line := await trio.to_thread.run_sync(keyboard.readline, abandon_on_cancel=True):
        text = line.decode(errors="replace").strip()[:256]
        if text.lower().startswith(_NEW_LINK):
            try:
                say((await owner.call("console_link", ask=text[len(_NEW_LINK) :].strip() or None))["url"])
            except ToolkitError as error:
                say(error.message)
        elif text:
            await turn(text)
