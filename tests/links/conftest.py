import pytest
from support.rig import open_linked_game

from toolkit.sim import World


@pytest.fixture(params=["mod", "control", "rcon", "paper"])
async def link(request, tmp_path):
    """A daemon on each game link in turn, with Wren online."""
    world = World()
    world.add_player("Wren", position=(8.5, 70.0, 2.5), yaw=90, pitch=10)
    kind, options = ("rcon", {"paper": True}) if request.param == "paper" else (request.param, {})
    async with open_linked_game(tmp_path, kind, world, **options) as game, game.daemon() as rig:
        yield rig
