import contextlib
import functools

import attrs
import pytest
import trio
from support.rig import open_daemon

from toolkit._tasks import open_background
from toolkit.sim import ControlServer, ModServer, World


@attrs.define
class Game:
    folder: object
    world: World
    server: ControlServer
    stop: object

    def daemon(self, settings=None, *, wait=True, **control):
        """A daemon on "another machine": it is told everything. Opening it again is a restart."""
        server = self.server
        usual = {
            "host": "127.0.0.1",
            "port": server.port,
            "fingerprint": server.fingerprint,
            "token": server.token,
        }
        given = {name: value for name, value in (usual | control).items() if value is not None}
        settings = {"link": "control", "control": given} | (settings or {})
        return open_daemon(self.folder, (self.world, server), settings, wait=wait)


@contextlib.asynccontextmanager
async def _open_game(folder, version="0.8.0", tick_seconds=0.05, **limits):
    world = World()
    world.add_player("Wren", position=(8.5, 70.0, 2.5))
    mod = ModServer(world, server_dir=folder / "server", version=version, tick_seconds=tick_seconds)
    server = ControlServer(mod, **limits)
    scope = trio.CancelScope()

    async def serve(task_status):
        with scope:
            await server.serve(task_status=task_status)

    async with open_background() as nursery:
        await nursery.start(serve)
        yield Game(folder, world, server, scope.cancel)


@pytest.fixture
def open_game(tmp_path):
    return functools.partial(_open_game, tmp_path)


@pytest.fixture
async def game(open_game):
    async with open_game() as running:
        yield running


@pytest.fixture(autouse=True)
def _settle_quickly(monkeypatch):
    monkeypatch.setattr("transports.control.link.OVERDUE_SECONDS", 0.02)
