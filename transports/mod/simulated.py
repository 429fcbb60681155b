"""The `sim` link: the simulator in this process, reached through a real socket."""

import trio

from toolkit._core.core import Core
from toolkit._discovery import Discovery
from toolkit._tasks import open_background
from toolkit.sim import ModServer, World

from .link import ModLink


class SimLink(ModLink):
    name = "sim"
    simulated = True

    def __init__(self, core: Core) -> None:
        self._port: int | None = None
        super().__init__(core)
        self.world = World()
        self.world.add_player("Wren")

    def discover(self) -> Discovery:
        return Discovery(self.settings.vantage, self._port, "simulator", [])

    async def run(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        async with open_background() as nursery:
            self._port = await nursery.start(ModServer(self.world, vantage=self.settings.vantage).serve)
            await super().run(task_status=task_status)
