"""For scale: a Trio relay with our sockets and a deadline for each call, and no checks at all.

python bare_relay.py GAME_PORT      prints its port
"""

import functools
import sys
from collections import deque

import trio

from toolkit._base.lines import LineFramer
from toolkit._base.tasks import Signal
from toolkit._base.values import decode, encode
from toolkit._base.wire import open_wire


async def main(game_port: int) -> None:
    waiting: deque[tuple[Signal, dict]] = deque()

    async def relay(stream: trio.SocketStream) -> None:
        async with open_wire(stream) as client:
            while line := await client.receive():
                answered, response = Signal(), {"type": "response", "id": decode(line)["id"], "ok": True}
                with trio.move_on_after(30):
                    waiting.append((answered, response))
                    game.send(b"STATE\n", alone=len(waiting) == 1)
                    await answered.wait()
                client.send(encode(response) + b"\n")

    async with (
        open_wire(await trio.open_tcp_stream("127.0.0.1", game_port)) as game,
        trio.open_nursery() as nursery,
    ):
        await game.receive()
        (listener,) = await nursery.start(functools.partial(trio.serve_tcp, relay, 0, host="127.0.0.1"))
        print(listener.socket.getsockname()[1], flush=True)
        framer = LineFramer(1 << 20)
        while data := await game.receive():
            for reply in framer.feed(data):
                answered, response = waiting.popleft()
                response["result"] = decode(reply)
                answered.fire()


if __name__ == "__main__":
    trio.run(main, int(sys.argv[1]))
