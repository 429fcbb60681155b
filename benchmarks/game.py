"""A stand-in for the mod that does next to no work, so that it is never what a benchmark measures.

    python game.py TICK_SECONDS      prints its port; with 0 it answers at once, else once each tick

`SPEAK chat|game COUNT` makes it send that many events. A chat's text is the monotonic clock in nanoseconds.
"""

import json
import selectors
import socket
import sys
import time
from itertools import count

PLAYER = {"uuid": "00000000-0000-4000-8000-00000000000a", "name": "Wren", "x": 8.5, "y": 70.0, "z": 2.5}
SUMMARY = PLAYER | {"schema": "player-context/1", "tick": 900, "timing": "receipt", "view": {"type": "block"}}


def line(**fields: object) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


GREETING = line(type="hello", protocol=1, instance="server", capabilities=["state", "command", "context"])
STATE = line(
    type="state",
    millis=1800000000004,
    instance="server",
    protocol=1,
    modVersion="0.8.0",
    tick=900,
    inWorld=True,
    levelName="meadow",
    worldDir="/srv/minecraft/meadow",
    players=1,
    serverVersion="26.2",
    playerList=[PLAYER | {"dimension": "minecraft:overworld"}],
    levels=[{"dimension": "minecraft:overworld", "entities": 12}],
)
OUTPUT = line(type="game", millis=1800000000002, text="Changed the block at %b", event=True)
ACK = line(type="cmd_ack", millis=1800000000002, detail="%b", output=["Changed the block at %b"])
CHAT = line(
    type="chat",
    millis=1800000001000,
    text="%d",
    sender="Wren",
    context_id="ctx-%d",
    context=SUMMARY,
    event=True,
)
BUNDLE = line(type="context", context_id="%b", status="ok", ageMillis=1, context=SUMMARY)


class Game:
    def __init__(self) -> None:
        self.unfinished: dict[socket.socket, bytes] = {}
        self.replies: dict[socket.socket, list[bytes]] = {}
        self.events: list[bytes] = []
        self.speakers: set[socket.socket] = set()
        self.chats = count(time.time_ns())

    def answer(self, request: bytes) -> bytes:
        verb, _, rest = request.partition(b" ")
        if verb == b"STATE":
            return STATE
        if verb == b"CONTEXT":
            return BUNDLE % rest
        if verb == b"CMD":
            self.events.append(OUTPUT % rest[9:-6])
            return ACK % (rest, rest[9:-6])
        kind, how_many = rest.split()
        for number in range(int(how_many)):
            if kind == b"chat":
                self.events.append(CHAT % (time.monotonic_ns(), next(self.chats)))
            else:
                self.events.append(OUTPUT % str(number).encode())
        return b""

    def read(self, client: socket.socket) -> bool:
        data = client.recv(1 << 16)
        *requests, self.unfinished[client] = (self.unfinished[client] + data).split(b"\n")
        self.replies.setdefault(client, []).extend(map(self.answer, requests))
        if requests and requests[0].startswith(b"SPEAK"):
            self.speakers.add(client)  # it does not want to hear itself
        return bool(data)

    def flush(self) -> None:
        events = b"".join(self.events)
        for client in self.unfinished.keys() - self.speakers if events else self.replies:
            if client in self.unfinished and (data := events + b"".join(self.replies.get(client, ()))):
                client.sendall(data)
        self.replies, self.events = {}, []


def main(tick: float) -> None:
    game, selector, listener = Game(), selectors.DefaultSelector(), socket.create_server(("127.0.0.1", 0))
    selector.register(listener, selectors.EVENT_READ)
    print(listener.getsockname()[1], flush=True)
    due = time.monotonic()
    while True:
        for key, _ in selector.select(max(due - time.monotonic(), 0) if tick else None):
            client = key.fileobj
            if client is listener:
                client, _ = listener.accept()
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                client.sendall(GREETING)
                game.unfinished[client] = b""
                selector.register(client, selectors.EVENT_READ)
                continue
            try:
                is_open = game.read(client)
            except ConnectionError:
                is_open = False
            if not is_open:
                selector.unregister(client)
                del game.unfinished[client]
                client.close()
        if time.monotonic() >= due:
            due += tick
            game.flush()


if __name__ == "__main__":
    main(float(sys.argv[1]))
