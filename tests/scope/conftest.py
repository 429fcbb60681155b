import contextlib
import hashlib
import uuid

import attrs
import numpy as np
import pytest
from PIL import Image
from support.rig import Rig, open_daemon, open_linked_game, refused
from toolkit._operations.pictures import views

from toolkit._core.game import saves
from toolkit.sim import World

HOOK = {"url": "http://127.0.0.1:9", "secret": "unused", "agent": "bot", "pattern": "@agent"}
PLACES = {"Wren": (8.5, 70.0, 2.5), "Moss": (1270.5, 70.0, -843.5), "Opal": (48.5, 40.0, 2.5)}


@attrs.define(slots=False)
class Realm(Rig):
    """Wren faces south at the spawn. Moss is far away, Opal is under ground nearby, and Fern is offline."""

    def __attrs_post_init__(self):
        self.bot = self.core.client("test", "bot")  # with no proof
        self.desk = self.core.client("test", "desk")
        self.forwarder = self.owner

    async def run_for(self, name="Wren"):
        self.said = await self.chat("hello", name)
        return self.woken(self.said)

    async def delivery(self):
        found = await self.forwarder.call("delivery_next", receiver="hook", wait=20)
        await self.call("delivery_report", receiver="hook", seq=found["seq"], outcome="delivered")
        return found

    async def asks(self, client, operation, keys=("see:others",), /, **params):
        """The ask that the call led to."""
        with refused("approval_required") as raised:
            await client.call(operation, **params)
        assert raised.value.details["keys"] == list(keys)
        return await self.call("ask", id=raised.value.details["ask"])

    async def save(self):
        await self.core.link.saves.refresh(self.core.link.files.world, 0)


def _digest_of_picture(blocks, *rest, **_):
    """Drawing is slow, and this too changes with whatever would be drawn."""
    shown = repr((np.array(blocks.palette)[blocks.ids].tolist(), rest))
    return Image.frombytes("L", (32, 1), hashlib.sha256(shown.encode()).digest())


@pytest.fixture
def open_realm(tmp_path, monkeypatch):
    monkeypatch.setattr(saves, "LEAST_GAP", 0.01)
    monkeypatch.setattr(saves, "SHARE_OF_TIME", 0)

    monkeypatch.setattr(views, "corner", _digest_of_picture)

    @contextlib.asynccontextmanager
    async def opened(link="rcon", settings=None, *, hook=None, **options):
        world = World(directory=tmp_path / "server" / "world", spawn_chunks=None, carpet=True)
        for number, (name, place) in enumerate((PLACES | {"Fern": (-700.5, 70.0, 911.5)}).items(), start=1):
            world.add_player(name, place, uuid=str(uuid.UUID(int=number, version=4)))
        for y in (40, 41):
            world.set_block(48, y, 2, "air")
        world.remove_player("Fern")
        settings = {"link": link, "receivers": {"hook": HOOK | (hook or {})}} | (settings or {})
        async with (
            open_linked_game(tmp_path, link, world) as game,
            open_daemon(tmp_path, (world, game.server), settings, **options) as rig,
        ):
            await rig.token("bot")
            await rig.token("desk")
            yield Realm(rig.core, world, game.server)

    return opened


@pytest.fixture
async def realm(open_realm):
    async with open_realm() as opened:
        yield opened
