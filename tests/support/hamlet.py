"""Two players with an agent that their chat wakes, on flat land."""

import contextlib
import uuid

import attrs
import pytest

from support.rig import Clock, Rig, open_daemon, open_linked_game
from toolkit._core.game import saves
from toolkit.sim import World

UUIDS = {name: str(uuid.UUID(int=number, version=4)) for number, name in enumerate(("Wren", "Moss"), 1)}
HOOK = {"url": "http://127.0.0.1:9", "secret": "unused", "agent": "bot", "pattern": "@agent"}


@attrs.define(slots=False)
class Hamlet(Rig):
    clock: Clock = None

    async def run_for(self, name="Wren", at=None):
        """A run that serves that player, who first walks to `at`."""
        if at:
            self.move(name, at)
        self.said = await self.chat("hello", name)
        return self.woken(self.said)

    def move(self, name, at):
        self.world.player(name).position = (at[0] + 0.5, float(at[1]), at[2] + 0.5)

    def where(self, name="Wren"):
        return tuple(int(part // 1) for part in self.world.player(name).position)

    def sleep(self, name, at):
        self.world.set_block(*at, "red_bed[part=head]")
        self.world.set_respawn(name, *at)


@pytest.fixture
def open_hamlet(tmp_path, monkeypatch):
    monkeypatch.setattr(saves, "LEAST_GAP", 0.01)
    monkeypatch.setattr(saves, "SHARE_OF_TIME", 0)
    monkeypatch.setattr("toolkit._transports.rcon.follower.POLL_SECONDS", 0.005)

    @contextlib.asynccontextmanager
    async def opened(link="rcon", settings=None, *, version="26.2", game=None, **options):
        world, clock = (
            World(directory=tmp_path / "server" / "world", spawn_chunks=1, version=version),
            Clock(),
        )
        for number, (name, account) in enumerate(UUIDS.items()):
            world.add_player(name, (8.5 + 60 * number, 70.0, 2.5), uuid=account)
        settings = {"link": link, "receivers": {"hook": HOOK}} | (settings or {})
        async with (
            open_linked_game(tmp_path, link, world, **(game or {})) as linked,
            open_daemon(tmp_path, (world, linked.server), settings, clock=clock, **options) as rig,
        ):
            await rig.token("bot")
            await rig.call("allow", agent="bot", key="travel")
            yield Hamlet(rig.core, world, linked.server, clock)

    return opened


@pytest.fixture
async def hamlet(open_hamlet):
    async with open_hamlet() as opened:
        yield opened
