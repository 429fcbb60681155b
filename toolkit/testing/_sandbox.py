"""A real core on the simulator, for other people's tests."""

import contextlib
import os
import tempfile
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, Unpack, cast

import attrs
import trio
import trio.testing

from toolkit._base.event import Event
from toolkit._base.tasks import open_background
from toolkit._base.values import Json
from toolkit._clients.client import Client, EventStream, Options
from toolkit._core.core import Core
from toolkit._core.embedding import given_settings
from toolkit._core.hosting.transports import load_transports
from toolkit._core.lifecycle import check_trio, open_core
from toolkit._settings.model import Settings
from toolkit.sim import World as World
from toolkit.testing._game import SandboxConnection, SimulatedGame

Role = Literal["observer", "assistant", "owner"]

PATIENCE = 10.0


class Sandbox(Client):
    """A `Client` of a private Toolkit, and the simulated `world` behind it.

    A call sees everything that the test did to the world before it. `token` is for a transport under test.
    """

    def __init__(
        self, core: Core, game: SimulatedGame, tokens: Mapping[str, str], start: int, role: Role
    ) -> None:
        self._core, self._game, self._tokens, self._start = core, game, tokens, start
        self._client = core.client("test", None if role == "owner" else role)
        self.world: World = game.world
        self._link = cast(SandboxConnection, core.link)
        self.token: str = tokens[role]

    async def request(
        self, operation: str, params: Mapping[str, object] | None = None, **options: Unpack[Options]
    ) -> Any:
        await self.settle()
        return await self._client.request(operation, params, **options)

    def events(self, *categories: str, since: int | None = None) -> EventStream:
        """Every event since the sandbox opened, so a test can act first and read afterwards."""
        return super().events(*categories, since=self._start if since is None else since)

    def as_role(self, role: Role) -> "Sandbox":
        """The same sandbox, called by an agent that has this role and is named after it."""
        if role not in self._tokens:
            raise ValueError(f"the roles are {', '.join(self._tokens)}, not {role!r}")
        return Sandbox(self._core, self._game, self._tokens, self._start, role)

    def serving(self, chat: Mapping[str, Any]) -> "Sandbox":
        """The same sandbox, called by a run that this event woke. Its agent is `assistant`, or `observer`."""
        run = self.as_role("observer" if self.token == self._tokens["observer"] else "assistant")
        name = run._client.credential.acting_as or ""
        run.token = self._core.agents.lend(name, self._core.speakers.origin_of(Event(chat), "test"))
        run._client = self._core.host_for("test").authenticate(run.token)
        return run

    async def settle(self) -> None:
        """Wait until all that happened in the world is journalled, and listeners have dealt with it."""
        with trio.move_on_after(PATIENCE):
            await self._game.catch_up(self._link)
            while not all(listener.is_idle for listener in self._core.listeners):
                await trio.sleep(0.001)
                await self._game.catch_up(self._link)
        with trio.move_on_after(1):  # so that plugins that follow events by themselves have had their turn
            await trio.testing.wait_all_tasks_blocked()

    async def ring_timers(self) -> None:
        """Run each `@every` function once, now."""
        for listener in self._core.listeners:
            if listener.is_timer:
                await self.settle()
                await listener.ring()

    async def chat(self, player: str, text: str) -> Event:
        """Let a player speak, and return the event, which has the `context_id`."""
        await self.settle()
        stream = self._core.client("test").events("chat")
        self.world.chat(player, text)
        with trio.fail_after(PATIENCE):
            return await anext(stream)

    async def drop_link(self) -> None:
        """Cut the connection to the game, until `restore_link`."""
        await self.settle()
        self._link.plugged_in = False
        self._game.server.drop_connections()
        while self._core.link.connected:
            await self._core.changed.wait()

    async def restore_link(self) -> None:
        """Let the link connect again, and wait until it has."""
        self._link.plugged_in = True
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

    It speaks the link that the settings name. Whatever else they say, it reaches no real game or
    receiver and takes no fixed port. Opening the same `home` again is a restart.
    """
    check_trio()
    if world is None:
        world = World()
        world.add_player("Wren")
    with tempfile.TemporaryDirectory(prefix="toolkit-") as scratch:
        server_dir, given = Path(scratch, "server"), given_settings(settings, home or scratch)
        named, transports = load_transports(given.transport or ())
        name = named.name if named else given.link
        name = "mod" if name == "sim" else name
        async with open_background() as nursery:
            game = SimulatedGame(name, world, server_dir, nursery)
            await nursery.start(game.server.serve)
            async with open_core(
                _confined(given, server_dir, game),
                link=load_transports([name])[0],
                transports=transports,
                modules=plugins,
                connection=game.connection_type,
            ) as core:
                await core.link.wait_connected()
                yield Sandbox(core, game, await _tokens(core), core.events.last_seq, "owner")


def _confined(settings: Settings, server_dir: Path, game: SimulatedGame) -> Settings:
    listeners: Json = {
        name: attrs.evolve(getattr(settings, name), host="127.0.0.1", port=0)
        for name in ("api", "mcp", "console", "ws")
    }
    reread = settings.reread
    return attrs.evolve(
        settings,
        reread=(lambda: _confined(reread(), server_dir, game)) if reread else None,
        receivers={},
        schedules={},
        server_dir=server_dir,
        state_name="0",  # each opening has a new folder, and is still the same server
        vantage="server",
        reconnect_delay=0,
        **listeners,
        **game.addresses(settings.rcon),
    )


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
