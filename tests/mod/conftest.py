import contextlib
import functools
import json

import pytest
import trio
from support.rig import open_daemon

from toolkit._base.tasks import open_background
from toolkit._core.game.connection import usual_capabilities

GREETING = {
    "type": "hello",
    "protocol": 1,
    "instance": "server",
    "capabilities": sorted(usual_capabilities("server")),
}


def as_line(frame):
    return frame if isinstance(frame, bytes) else json.dumps(frame).encode() + b"\n"


class Scripted:
    """A mod that gives set frames or bytes: `replies` has them by request line, in turn."""

    def __init__(self, replies, greeting, before):
        self.replies, self.greeting, self.before = replies, GREETING | greeting, before
        self.streams = []
        self._sending = trio.Lock()

    async def send(self, stream, frame):
        async with self._sending:
            await stream.send_all(as_line(frame))

    async def broadcast(self, frame):
        for stream in self.streams:
            await self.send(stream, frame)

    async def talk(self, stream):
        self.streams.append(stream)
        with contextlib.suppress(trio.BrokenResourceError):
            await stream.send_all(self.before + as_line(self.greeting))
            async for data in stream:
                for line in data.decode().split("\n")[:-1]:
                    turns = self.replies[line]
                    await self.send(stream, turns.pop(0) if len(turns) > 1 else turns[0])


@contextlib.asynccontextmanager
async def _open_scripted(folder, replies, *, greeting=None, before=b"", settings=None, **options):
    mod = Scripted(replies, greeting or {}, before)
    async with open_background() as nursery:
        (listener,) = await nursery.start(functools.partial(trio.serve_tcp, mod.talk, 0, host="127.0.0.1"))
        usual = {"mod": {"port": listener.socket.getsockname()[1]}, "vantage": mod.greeting["instance"]}
        async with open_daemon(folder, (None, mod), usual | (settings or {}), **options) as rig:
            yield rig


@pytest.fixture
def scripted(tmp_path):
    return functools.partial(_open_scripted, tmp_path)
