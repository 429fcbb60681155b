import contextlib

import pytest
from support.rig import open_rig
from support.valkey import Valkey
from toolkit._transports._broker.fleet import open_fleet

from toolkit.sim import World


@pytest.fixture
def valkey(tmp_path, monkeypatch, _private_environment):
    with Valkey(tmp_path) as running:
        for name, value in running.env.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def member(valkey, tmp_path):
    """A daemon of the fleet in this process, with one player online."""

    def opened(name, player="Wren", settings=None, folder=None):
        world = World()
        world.add_player(player)
        settings = {"name": name} | (settings or {})
        return open_rig(tmp_path / (folder or name), settings, world=world, transports=["fleet"])

    return opened


@pytest.fixture
def network(member):
    @contextlib.asynccontextmanager
    async def opened():
        async with (
            member("lobby", "Wren") as lobby,
            member("Survival", "Moss") as survival,
            open_fleet() as fleet,
        ):
            yield fleet, lobby, survival

    return opened
