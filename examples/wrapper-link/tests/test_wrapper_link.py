import contextlib
import json

import trio

from toolkit.helpers import LineFramer, open_background
from toolkit.sim import run_command
from toolkit.testing.links import LinkContract


class TestWrapperLink(LinkContract):
    capabilities = frozenset({"command"})

    @contextlib.asynccontextmanager
    async def open_game(self, world, folder):
        async def wrapper(stream):
            framer = LineFramer(1 << 20)
            with contextlib.suppress(trio.BrokenResourceError):
                async for data in stream:
                    for line in framer.feed(data):
                        await stream.send_all(json.dumps(run_command(world, line.decode())).encode() + b"\n")

        listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
        async with open_background() as nursery:
            await nursery.start(trio.serve_listeners, wrapper, listeners)
            port = listeners[0].socket.getsockname()[1]
            yield {"link": "wrapper", "transports": {"wrapper": {"port": port}}}
