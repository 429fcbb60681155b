"""The simulated server behind a sandbox, and what keeps a test in step with it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import trio

from toolkit._base.errors import SetupError
from toolkit._base.tasks import Signal
from toolkit._base.values import Json
from toolkit._core.game.connection import GameConnection
from toolkit._core.game.saves import Saves
from toolkit._interfaces.link import Op, Request
from toolkit._settings.model import Control, Mod, Rcon
from toolkit.sim import ControlServer, ModServer, RconServer, World
from toolkit.worlds import SavedWorld

_BARRIER = "sandbox_barrier"
_TICK_SECONDS = 0.05


class _SilentSaves(Saves):
    """So that `world.commands` holds what a plugin sent, and not how the old blocks were recorded."""

    flush_cost = 0

    async def flush(self, world: SavedWorld) -> float:
        if disk := cast(SandboxConnection, self._link).game.world._disk:
            disk.save_all(flush=True)
        return 0


class SandboxConnection(GameConnection):
    """A connection that a test can unplug, and that says how far it has read the game's events."""

    game: "SimulatedGame"
    saves_type = _SilentSaves
    is_sandbox = True
    plugged_in = True
    barriers_seen = log_bytes_read = 0

    async def converse_once(self) -> float:
        self.driver.simulated = True  # nothing in RCON says so
        while not self.plugged_in:
            await self.changed()
        return await super().converse_once()

    async def wait_connected(self) -> None:
        if not self.plugged_in:  # a test should not sit out the wait for a game that is starting
            raise self.not_connected()
        await super().wait_connected()

    def publish(
        self, events: list[Json], place: Mapping[str, Any] | None = None, *, judged: bool = False
    ) -> None:
        super().publish([event for event in events if event.get("type") != _BARRIER], place, judged=judged)
        for event in events:
            if event.get("type") == _BARRIER:
                self.barriers_seen = event["number"]
        if place and "rcon" in place:
            self.log_bytes_read = place["rcon"]["place"]["offset"]
        self.game.heard.fire()

    def submit(self, request: Request, *, is_owners: bool = False) -> Request:
        if request.op == Op.WAIT:
            self.game.nursery.start_soon(self.game.tick_until_answered, request)
        elif request.op == Op.COMMAND and re.search("save-all|if loaded", str(request.params)):
            self.game.nursery.start_soon(self.game.finish_work, request)
        return super().submit(request, is_owners=is_owners)


class SimulatedGame:
    server: ModServer | RconServer | ControlServer

    def __init__(self, link: str, world: World, folder: Path, nursery: trio.Nursery) -> None:
        self.world = world
        self.nursery = nursery
        self.heard = Signal()
        self.connection_type = type("SandboxConnection", (SandboxConnection,), {"game": self})
        self._barriers_sent = 0
        if link == "rcon":
            self.server = RconServer(world, server_dir=folder, tick_seconds=None)
        elif link in ("mod", "control"):
            mod = ModServer(world, server_dir=folder, tick_seconds=None)
            self.server = ControlServer(mod) if link == "control" else mod
        else:
            raise SetupError(
                f"The sandbox simulates the links mod, rcon and control, not {link}. "
                "Test a link of your own with toolkit.testing.links.LinkContract."
            )

    def addresses(self, rcon: Rcon) -> Json:
        """The links' settings. Of the test's own, only those about reading the log are kept."""
        reading = Rcon(log_header=rcon.log_header, chat_pattern=rcon.chat_pattern)
        return {"mod": Mod(port=self.server.port), "rcon": reading, "control": Control()}

    async def catch_up(self, link: SandboxConnection) -> None:
        """Until all that has happened in the world is journalled and, unless saving is off, saved."""
        server = self.server
        if self.world._disk and self.world._saving:
            self.world._disk.save_all(flush=True)
        if link.connected and not isinstance(server, RconServer):  # events come in order, so a new one tells
            self._barriers_sent += 1
            server._mod.emit(_BARRIER, number=self._barriers_sent)
        wanted = self._barriers_sent
        while not self._has_read(link, wanted):
            with trio.move_on_after(_TICK_SECONDS):
                await self.heard.wait()

    async def tick_until_answered(self, request: Request) -> None:
        counts_by_asking = isinstance(self.server, RconServer)
        while not (request.done or request.abandoned):
            if counts_by_asking or self.world._due:
                self.world.advance()
            await trio.sleep(_TICK_SECONDS if counts_by_asking else 0 if self.world._due else 0.001)

    async def finish_work(self, request: Request) -> None:
        """Writing and loading chunks take ticks, and here none pass."""
        while not (request.done or request.abandoned):  # noqa: ASYNC110
            await trio.sleep(0.001)
        self.world._catch_up()

    def _has_read(self, link: SandboxConnection, barrier: int) -> bool:
        if isinstance(self.server, RconServer) and (log := self.server.log.path):
            return link.log_bytes_read == log.stat().st_size
        return link.barriers_seen >= barrier or not link.connected
