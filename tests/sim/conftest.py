"""Bare clients for the simulator's ports. They share no code with the real links."""

import json
import ssl
import struct
from pathlib import Path

import pytest
import trio

from toolkit.sim import World


class Wire:
    def __init__(self, stream):
        self.stream, self.buffer, self.events = stream, b"", []

    async def fill(self):
        try:
            chunk = await self.stream.receive_some()
        except trio.BrokenResourceError:
            chunk = b""
        if not chunk:
            raise EOFError
        self.buffer += chunk

    async def exactly(self, count):
        while len(self.buffer) < count:
            await self.fill()
        taken, self.buffer = self.buffer[:count], self.buffer[count:]
        return taken

    async def reply(self):
        while "event" in (frame := await self.frame()):
            self.events.append(frame)
        return frame

    async def event(self):
        return self.events.pop(0) if self.events else await self.frame()


class Line(Wire):
    async def frame(self):
        while b"\n" not in self.buffer:
            await self.fill()
        self.raw = await self.exactly(self.buffer.index(b"\n") + 1)
        return json.loads(self.raw)

    async def send(self, text):
        await self.stream.send_all(text.encode())

    async def ask(self, line):
        await self.send(line + "\n")
        return await self.reply()


class Rcon(Wire):
    @staticmethod
    def packet(body, kind=2, number=7):
        return struct.pack("<iii", len(body.encode()) + 10, number, kind) + body.encode() + b"\0\0"

    async def frame(self):
        packet = await self.exactly(int.from_bytes(await self.exactly(4), "little"))
        return *struct.unpack_from("<ii", packet), packet[8:-2].decode()

    async def exchange(self, body, kind=2):
        await self.stream.send_all(self.packet(body, kind))
        return await self.frame()

    async def run(self, command):
        return (await self.exchange(command))[2]


class Control(Wire):
    async def frame(self):
        return json.loads(await self.exactly(int.from_bytes(await self.exactly(4), "big")))

    async def send(self, **frame):
        body = json.dumps(frame).encode()
        await self.stream.send_all(len(body).to_bytes(4, "big") + body)

    async def post(self, op, key="r", **params):
        await self.send(type="request", id=key, op=op, params=params)

    async def ask(self, op, key="r", **params):
        await self.post(op, key, **params)
        return await self.reply()


class Dialler:
    """Starts a server if it is not up yet, and connects to it."""

    def __init__(self, nursery):
        self.nursery, self.streams = nursery, []

    async def open(self, server):
        if not server.port:
            await self.nursery.start(server.serve)
        self.streams.append(await trio.open_tcp_stream("127.0.0.1", server.port))
        return self.streams[-1]

    async def line(self, server):
        wire = Line(await self.open(server))
        wire.hello = await wire.reply()
        return wire

    async def rcon(self, server, login=True):
        wire = Rcon(await self.open(server))
        if login:
            assert await wire.exchange(server.password, 3) == (7, 2, "")
        return wire

    async def control(self, server, certificate, **hello):
        trusting = ssl.create_default_context(cafile=certificate)
        wire = Control(trio.SSLStream(await self.open(server), trusting, server_hostname="localhost"))
        await wire.send(**{"type": "hello", "protocol": 1, "token": server.token} | hello)
        wire.welcome = await wire.frame()
        return wire


@pytest.fixture
async def dial(nursery):
    dialler = Dialler(nursery)
    yield dialler
    for stream in dialler.streams:
        stream.socket.close()


@pytest.fixture
def world():
    world = World(carpet=True)
    world.add_player("Wren", (8.5, 70, 2.5))
    return world


@pytest.fixture
def recordings():
    path = Path(__file__).parents[3] / "shared" / "samples" / "game-recordings.jsonl"
    if not path.exists():
        pytest.skip("the recordings of a real game are not here")
    return [json.loads(line) for line in path.read_bytes().splitlines()]
