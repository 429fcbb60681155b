import contextlib

import pytest
from support.rig import open_rig

from toolkit.sim import World

CART = '{Items:[{Slot:0b,id:"minecraft:diamond",count:5}],Motion:[0.1d,0.0d,0.0d]}'


@pytest.fixture
def populated(tmp_path):
    """A world on disk, with Wren, a block, and entities near and far."""
    world = World(directory=tmp_path / "server" / "world")
    world.add_player("Wren", position=(8.5, 70.0, 2.5))
    world.set_block(1, 70, 1, "barrel")
    world.summon("chest_minecart", (3.0, 70.0, -2.0), CART)
    world.summon("oak_boat", (12.5, 70.0, 2.5), '{Passengers:[{id:"minecraft:pig"}]}')
    world.summon("cow", (-100.5, 70.0, 40.25), '{CustomName:"Bess"}')
    return world


@pytest.fixture
def open_source(tmp_path, populated):
    def opener(version="0.8.0", settings=None, **options):
        game = {"version": version, "tick_seconds": 0.002}
        return open_rig(tmp_path, settings, world=populated, game=game, **options)

    return opener


@pytest.fixture
async def rig(open_source):
    async with open_source() as running:
        yield running


@pytest.fixture
def open_lab(tmp_path):
    """A second server, with nobody online and no chunk loaded."""

    @contextlib.asynccontextmanager
    async def opener(directory=None, version="0.8.0"):
        world = World(name="lab", directory=directory, spawn_chunks=None)
        game = {"version": version, "tick_seconds": 0.002}
        async with open_rig(tmp_path / "lab", world=world, game=game) as lab:
            yield lab

    return opener
