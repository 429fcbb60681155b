import contextlib

import pytest
from support.rig import open_daemon

from toolkit._tasks import open_background
from toolkit.sim import ControlServer, ModServer, RconServer, World


def _server(kind, world, folder):
    """The simulator's port for that link, and the settings that reach it."""
    if kind == "mod":
        return ModServer(world, server_dir=folder), dict
    if kind != "control":
        return RconServer(world, server_dir=folder, paper=kind == "paper"), lambda: {"link": "rcon"}
    server = ControlServer(ModServer(world, server_dir=folder, version="0.8.0"))
    trust = {"host": "127.0.0.1", "fingerprint": server.fingerprint, "token": server.token}
    return server, lambda: {"link": "control", "control": trust | {"port": server.port}}


@contextlib.asynccontextmanager
async def _open_link(kind, folder):
    world = World()
    world.add_player("Wren", position=(8.5, 70.0, 2.5), yaw=90, pitch=10)
    server, settings = _server(kind, world, folder / "server")
    async with open_background() as nursery:
        await nursery.start(server.serve)
        async with open_daemon(folder, (world, server), settings()) as rig:
            yield rig


@pytest.fixture(params=["mod", "control", "rcon", "paper"])
async def link(request, tmp_path):
    """A daemon on each game link in turn, with Wren online."""
    async with _open_link(request.param, tmp_path) as rig:
        yield rig
