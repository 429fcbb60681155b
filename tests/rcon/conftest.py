import contextlib
import functools

import attrs
import pytest
import trio
from support.rig import open_daemon

from toolkit._tasks import open_background
from toolkit.sim import RconServer, World


@attrs.define
class Game:
    folder: object
    world: World
    server: RconServer
    nursery: trio.Nursery
    running: object = None

    @property
    def properties(self):
        return self.folder / "server" / "server.properties"

    async def start(self):
        self.running = await self.nursery.start(self._serve)

    async def _serve(self, task_status):
        async with trio.open_nursery() as nursery:
            await nursery.start(self.server.serve)
            task_status.started(nursery.cancel_scope)

    def daemon(self, *, wait=True, **rcon):
        """Opening it again is a restart."""
        return open_daemon(self.folder, (self.world, self.server), {"link": "rcon", "rcon": rcon}, wait=wait)


@contextlib.asynccontextmanager
async def _open_game(folder, **options):
    world = World()
    world.add_player("Wren", position=(8.5, 70.0, 2.5))
    async with open_background() as nursery:
        game = Game(folder, world, RconServer(world, server_dir=folder / "server", **options), nursery)
        await game.start()
        yield game


@pytest.fixture
def open_game(tmp_path):
    return functools.partial(_open_game, tmp_path)


@pytest.fixture
async def game(open_game):
    async with open_game() as running:
        yield running


@pytest.fixture(autouse=True)
def _poll_quickly(monkeypatch):
    monkeypatch.setattr("transports.rcon.follower.POLL_SECONDS", 0.005)
