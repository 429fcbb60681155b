import contextlib

import pytest
from support.rig import open_linked_game
from toolkit._operations.pictures import views

from toolkit._core.game import saves
from toolkit._features.edits import sender
from toolkit.sim import World, _world


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    for name, value in {"LEAST_GAP": 0, "SHARE_OF_TIME": 0, "FLUSH_REST": 0, "QUIET_SECONDS": 0.05}.items():
        monkeypatch.setattr(saves, name, value)
    monkeypatch.setattr(_world, "_VIEW_CHUNKS", 3)  # so that there is less to save
    monkeypatch.setattr(views, "MODEL_SIZE", (200, 180))
    monkeypatch.setattr(sender, "TICK_SECONDS", 0)


@pytest.fixture
def server(tmp_path):
    """A simulated server with files. The ground's top is at y 69, and Wren stands aside and faces south."""

    @contextlib.asynccontextmanager
    async def opened(link="rcon", version="26.2", copy_of=None, **options):
        world = World(
            directory=tmp_path / "server" / "world", spawn_chunks=2, version=version, copy_of=copy_of
        )
        if not copy_of:
            world.add_player("Wren", position=(8.5, 70.0, -7.5))
        async with open_linked_game(tmp_path, link, world, tick_seconds=0.005, **options) as game:
            yield game

    return opened


@pytest.fixture
def live(server, tmp_path):
    @contextlib.asynccontextmanager
    async def opened(link="rcon", settings=None, **options):
        settings = {"schematics": str(tmp_path / "schematics")} | (settings or {})
        async with server(link, **options) as game, game.daemon(settings) as rig:
            yield rig

    return opened
