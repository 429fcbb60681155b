"""A real core on the simulator, for other people's tests."""

import contextlib
import os
import tempfile
from collections.abc import AsyncIterator, Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

import attrs
import trio
import trio.testing

from toolkit._client import Client, EventStream, OnProgress
from toolkit._core.core import Core, open_core
from toolkit._core.link import Link
from toolkit._core.request import Request
from toolkit._core.transports import load_transports
from toolkit._embed import given_settings
from toolkit._json import Json
from toolkit._settings import Mod, Settings
from toolkit._tasks import Signal, open_background
from toolkit.sim import ModServer, World

Role = Literal["observer", "assistant", "owner"]

PATIENCE = 10.0
_BARRIER = "sandbox_barrier"


class _Game:
    """The simulator and the mod link to it, with what a test needs to stay in step with them."""

    link: Link

    def __init__(self, world: World, folder: Path, nursery: trio.Nursery) -> None:
        self.server = ModServer(world, server_dir=folder, tick_seconds=None)
        self.plugged_in = True
        self._nursery = nursery
        self._barriers_sent = self._barriers_seen = 0
        self._barrier_arrived = Signal()

    def make_link(self, core: Core) -> Link:
        game = self
        mod_link: Any = load_transports(["mod"])[0]

        class SandboxLink(mod_link):  # type: ignore[misc]
            async def converse(self) -> None:
                while not game.plugged_in:
                    await core.changed.wait()
                await super().converse()

            async def wait_connected(self) -> None:
                if not game.plugged_in:  # a test should not sit out the wait for a game that is starting
                    raise self._not_connected()
                await super().wait_connected()

            def publish(self, events: list[Json], place: Mapping[str, Any] | None = None) -> None:
                super().publish([event for event in events if event.get("type") != _BARRIER], place)
                game._pass_barriers(events)

            def send(self, request: Request) -> None:
                super().send(request)
                if request.op == "wait":
                    game._nursery.start_soon(game._tick_until_answered, request)

        self.link = SandboxLink(core)
        return self.link

    async def settle(self) -> None:
        """Events arrive in order, so all that happened in the world is journalled once a new one is here."""
        with trio.move_on_after(PATIENCE):
            if self.link.connected:
                wanted = self._barriers_sent = self._barriers_sent + 1
                self.server._mod.emit(_BARRIER, number=wanted)
                while self._barriers_seen < wanted and self.link.connected:
                    with trio.move_on_after(0.05):
                        await self._barrier_arrived.wait()
        with trio.move_on_after(1):  # so that plugins that follow events have had their turn
            await trio.testing.wait_all_tasks_blocked()

    def _pass_barriers(self, events: Iterable[Json]) -> None:
        for event in events:
            if event.get("type") == _BARRIER:
                self._barriers_seen = event["number"]
                self._barrier_arrived.fire()

    async def _tick_until_answered(self, request: Request) -> None:
        world = self.server.world
        while not (request.done or request.abandoned):
            if world._due:
                world.advance()
            await trio.sleep(0 if world._due else 0.001)


class Sandbox(Client):
    """A `Client` of a private Toolkit, and the simulated `world` behind it.

    A call sees everything that the test did to the world before it. `token` is for a transport under test.
    """

    def __init__(self, core: Core, game: _Game, tokens: Mapping[str, str], start: int, role: Role) -> None:
        self._core, self._game, self._tokens, self._start = core, game, tokens, start
        self._client = core.client("test", None if role == "owner" else role)
        self.world: World = game.server.world
        self.token: str = tokens[role]

    async def request(
        self,
        operation: str,
        params: Mapping[str, object] | None = None,
        *,
        key: str | None = None,
        timeout: float | None = None,
        on_progress: OnProgress | None = None,
    ) -> Any:
        await self._game.settle()
        return await self._client.request(
            operation, params, key=key, timeout=timeout, on_progress=on_progress
        )

    def events(self, *categories: str, since: int | None = None) -> EventStream:
        """Every event since the sandbox opened, so a test can act first and read afterwards."""
        return super().events(*categories, since=self._start if since is None else since)

    def as_role(self, role: Role) -> "Sandbox":
        """The same sandbox, called by an agent that has this role and is named after it."""
        if role not in self._tokens:
            raise ValueError(f"the roles are {', '.join(self._tokens)}, not {role!r}")
        return Sandbox(self._core, self._game, self._tokens, self._start, role)

    async def chat(self, player: str, text: str) -> Json:
        """Let a player speak, and return the event, which has the `context_id`."""
        await self._game.settle()
        stream = self._core.client("test").events("chat")
        self.world.chat(player, text)
        with trio.fail_after(PATIENCE):
            return await anext(stream)

    async def drop_link(self) -> None:
        """Cut the connection to the game, until `restore_link`."""
        await self._game.settle()
        self._game.plugged_in = False
        self._game.server.drop_connections()
        while self._core.link.connected:
            await self._core.changed.wait()

    async def restore_link(self) -> None:
        """Let the link connect again, and wait until it has."""
        self._game.plugged_in = True
        self._core.changed.fire()
        await self._core.link.wait_connected()


@contextlib.asynccontextmanager
async def open_sandbox(
    settings: Mapping[str, Any] | str | os.PathLike[str] | None = None,
    *,
    plugins: Mapping[str, ModuleType] | None = None,
    world: World | None = None,
    home: str | os.PathLike[str] | None = None,
) -> AsyncIterator[Sandbox]:
    """`open_toolkit` on the simulator, with one player, Wren, unless a `world` is given.

    Whatever the settings say, it reaches no real game or receiver and takes no fixed port.
    Opening the same `home` again is a restart.
    """
    if world is None:
        world = World()
        world.add_player("Wren")
    with tempfile.TemporaryDirectory(prefix="toolkit-") as scratch:
        server_dir = Path(scratch, "server")
        async with open_background() as nursery:
            game = _Game(world, server_dir, nursery)
            port = await nursery.start(game.server.serve)
            loaded = _confined(given_settings(settings, home or scratch), server_dir, port)
            _, transports = load_transports(loaded.transport or ())
            async with open_core(loaded, link=game.make_link, transports=transports, modules=plugins) as core:
                await core.link.wait_connected()
                yield Sandbox(core, game, await _tokens(core), core.events.last_seq, "owner")


def _confined(settings: Settings, server_dir: Path, port: int) -> Settings:
    listeners: Json = {
        name: attrs.evolve(getattr(settings, name), host="127.0.0.1", port=0)
        for name in ("api", "mcp", "console", "ws")
    }
    game: Json = {"mod": Mod(port=port), "server_dir": server_dir, "vantage": "server", "reconnect_delay": 0}
    return attrs.evolve(settings, receivers={}, **listeners, **game)


async def _tokens(core: Core) -> dict[str, str]:
    owner = core.client("test")
    existing = {agent["name"] for agent in await owner.call("agent_list")}
    tokens = {}
    for role in ("observer", "assistant"):
        made = (
            owner.call("agent_rotate", name=role)
            if role in existing
            else owner.call("agent_add", name=role, role=role)
        )
        tokens[role] = (await made)["token"]
    return tokens | {"owner": core.owner_token}
