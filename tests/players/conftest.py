import contextlib

import attrs
import pytest
from support.rig import Clock, Rig, open_daemon, open_linked_game, refused, until

from toolkit._core.game import saves
from toolkit.sim import World

LAVA = (60.5, 70.0, 2.5)


@attrs.define(slots=False)
class Scene(Rig):
    """Wren stands in lava, which harms nobody in the simulator. Moss is at the spawn, 60 blocks away."""

    clock: Clock

    async def sample(self):
        """Ten seconds pass, and the timer rings."""
        self.clock.ahead += 10
        for listener in self.core.listeners:
            if listener.is_timer and listener._plugin.loaded.name == "deaths":
                await listener.ring()

    async def happens(self, action, *arguments, **options):
        """Until the listeners have dealt with the event that it causes."""
        events = self.owner.events("game")
        action(*arguments, **options)
        await anext(events)
        await until(lambda: all(each.is_idle for each in self.core.listeners))

    async def dies(self, name="Wren", how="tried to swim in lava", **options):
        self.clock.ahead += 3
        await self.happens(self.world.kill, name, how, **options)

    async def run_for(self, name="Wren"):
        return self.woken(await self.chat("please", name))

    async def ask_of(self, client, operation="refund", **params):
        with refused("approval_required") as raised:
            await client.call(operation, **params)
        return await self.call("ask", id=raised.value.details["ask"])


@pytest.fixture
def open_server(tmp_path, monkeypatch):
    """Its `scene()` is a daemon, and opening that again is a restart."""
    for name in ("LEAST_GAP", "QUIET_SECONDS", "SHARE_OF_TIME"):
        monkeypatch.setattr(saves, name, 0)
    monkeypatch.setattr("toolkit.sim._world._VIEW_CHUNKS", 3)

    @contextlib.asynccontextmanager
    async def opened(version="26.2", *, paper=True, players=("Wren", "Moss")):
        world, clock = World(version=version, spawn_chunks=None), Clock()
        for name in players:
            world.add_player(name, LAVA if name == "Wren" else None)
        world.set_block(60, 70, 2, "lava")

        async def written(_):
            world._catch_up()

        monkeypatch.setattr(saves, "_until_quiet", written)
        async with open_linked_game(tmp_path, "rcon", world, paper=paper, tick_seconds=None) as game:

            @contextlib.asynccontextmanager
            async def scene(settings=None, **options):
                given = {"link": "rcon"} | (settings or {})
                async with open_daemon(tmp_path, (world, game.server), given, clock=clock, **options) as rig:
                    yield Scene(rig.core, world, game.server, clock)

            yield scene

    return opened


@pytest.fixture
def open_scene(open_server):
    @contextlib.asynccontextmanager
    async def opened(*version, **options):
        async with open_server(*version, **options) as daemon, daemon() as scene:
            await scene.agent()
            yield scene

    return opened
