"""The built-in links against the contract that `toolkit.testing.links` publishes."""

import contextlib

from toolkit.helpers import open_background
from toolkit.sim import ControlServer, ModServer, RconServer
from toolkit.testing.links import LinkContract

EVERYTHING = {"command", "context", "entities", "events:chat", "mark", "player", "state", "wait"}


@contextlib.asynccontextmanager
async def serving(server, link, folder):
    async with open_background() as nursery:
        await nursery.start(server.serve)
        yield {"link": link, "server_dir": str(folder)}


class TestMod(LinkContract):
    capabilities = EVERYTHING

    def open_game(self, world, folder):
        return serving(ModServer(world, server_dir=folder), "mod", folder)


class TestControl(TestMod):
    def open_game(self, world, folder):
        return serving(ControlServer(ModServer(world, server_dir=folder)), "control", folder)


class TestRcon(TestMod):
    def open_game(self, world, folder):
        return serving(RconServer(world, server_dir=folder), "rcon", folder)


class TestPaper(TestMod):
    def open_game(self, world, folder):
        return serving(RconServer(world, server_dir=folder, paper=True), "rcon", folder)
