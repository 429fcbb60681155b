"""The `sim` link: the simulator in this process, reached through a real socket."""

import tempfile

import trio

from toolkit.links import LinkHost
from toolkit.sim import ModServer, World

from .discovery import Discovery
from .link import ModLink


class SimLink(ModLink):
    name = "sim"
    simulated = True

    def __init__(self, host: LinkHost) -> None:
        self._port: int | None = None
        super().__init__(host)
        self.world = World()
        self.world.add_player("Wren")

    def discover(self) -> Discovery:
        return Discovery(self.host.config.vantage, self._port, "simulator", [])

    async def background(self, task_status: trio.TaskStatus[None]) -> None:
        with tempfile.TemporaryDirectory(prefix="toolkit-sim-") as folder:
            server = ModServer(self.world, server_dir=folder, vantage=self.host.config.vantage)
            async with trio.open_nursery() as nursery:
                self._port = await nursery.start(server.serve)
                self.world_folder = self.world.directory
                task_status.started()
