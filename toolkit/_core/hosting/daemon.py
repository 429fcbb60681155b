"""The running Toolkit as a whole: its name, its addresses and its end."""

import trio

from toolkit._base.tasks import Signal
from toolkit._core.game.connection import GameConnection
from toolkit._core.hosting.transports import Transports


class Daemon:
    nursery: trio.Nursery  # for a task that outlives the call which starts it

    def __init__(self, link: GameConnection, transports: Transports, changed: Signal) -> None:
        self.changed = changed  # the link, someone's rights or the set of operations
        self.started_at = trio.current_time()
        self.stop_requested = trio.Event()
        self._link = link
        self._transports = transports

    def server_name(self) -> str:
        settings = self._link.config
        folder = settings.server_dir and settings.server_dir.resolve().name
        usual = f"the server behind port {settings.api.port}"
        return settings.name or folder or ("the simulator" if self._link.driver.simulated else usual)

    def console_url(self) -> str | None:
        address = self._transports.address_of("console")
        return address and (self._link.config.console.public_url or f"http://{address}")
