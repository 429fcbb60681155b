import contextlib
import functools

import attrs
import pytest
import trio
from support.hamlet import UUIDS, Hamlet
from support.rig import open_linked_game

from toolkit._core.embedding import open_serving
from toolkit._core.game import saves
from toolkit._settings.loading import load_settings
from toolkit.sim import World


@attrs.define(slots=False)
class Home(Hamlet):
    cli: object = None

    async def run(self, *words, code=0):
        """The command line, which blocks, beside the daemon."""
        done = await trio.to_thread.run_sync(functools.partial(self.cli, *words))
        assert done.code == code, done.err
        return done

    def woken(self, event, name="claude-code"):
        return super().woken(event, name)


@pytest.fixture
def open_home(machine, cli, monkeypatch):
    """A daemon on Paper over rcon, on the files that `init` and `setup --wake` wrote."""
    monkeypatch.setattr(saves, "LEAST_GAP", 0.01)
    monkeypatch.setattr(saves, "SHARE_OF_TIME", 0)
    monkeypatch.setattr("toolkit._transports.rcon.follower.POLL_SECONDS", 0.005)
    monkeypatch.setattr("toolkit._core.hosting.reloading.WATCH_EVERY", 0.01)

    @contextlib.asynccontextmanager
    async def opened():
        world = World(directory=machine.server_dir / "world", spawn_chunks=1)
        for number, (name, account) in enumerate(UUIDS.items()):
            world.add_player(name, (8.5 + 300 * number, 70.0, 2.5), uuid=account)
        async with open_linked_game(machine.folder, "rcon", world, paper=True) as game:
            home = Home(None, world, game.server, cli=cli)
            await home.run("init", "--server-dir", machine.server_dir)
            await home.run("setup", "claude-code", "--wake")
            async with open_serving(load_settings(), ["jsonl"]) as home.core:
                await home.core.link.wait_connected()
                yield home

    return opened
