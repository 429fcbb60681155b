import contextlib

import pytest
from support.rig import open_daemon, open_linked_game

from toolkit._core.game import saves
from toolkit.sim import World


@pytest.fixture
def saved(tmp_path):
    """A daemon on the files link. Write the world to `tmp_path / "world"` first."""
    return lambda **options: open_daemon(
        tmp_path, settings={"link": "files", "world": str(tmp_path / "world")}, **options
    )


@pytest.fixture
def live(tmp_path, monkeypatch):
    """A daemon on a simulated server that has files. Wren stands on the ground and faces south."""
    monkeypatch.setattr(saves, "LEAST_GAP", 0.05)
    monkeypatch.setattr(saves, "SHARE_OF_TIME", 0)

    @contextlib.asynccontextmanager
    async def opened(link="rcon", settings=None, **options):
        world = World(directory=tmp_path / "server" / "world", spawn_chunks=None)
        world.add_player("Wren", position=(8.5, 70.0, 2.5))
        async with open_linked_game(tmp_path, link, world, **options) as game, game.daemon(settings) as rig:
            yield rig

    return opened
