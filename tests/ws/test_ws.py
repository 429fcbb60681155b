"""The `ws` transport. `Peer` writes its frames by hand, so it shares no code with the server."""

import contextlib
import json
import signal
import socket
import struct
import sys

import pytest
import trio
from support.processes import free_port
from support.rig import open_rig, until
from toolkit._transports.ws import HIGH_WATER, STRANGER_BYTES
from trio_websocket import open_websocket

from toolkit._clients.requests import MAX_REQUEST_BYTES
from toolkit._transports import ws
from toolkit.serving import _listener as listener
from toolkit.serving._listener import MAX_WAITING

TEXT, BINARY, CLOSE, PING, PONG = 1, 2, 8, 9, 10
HANDSHAKE = {
    "Host": "127.0.0.1",
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
    "Sec-WebSocket-Version": "13",
}


def frame(payload, opcode=TEXT, *, last=True):
    size = len(payload)
    kind, extra = (size, b"") if size < 126 else (126, struct.pack("!H", size % 65536))
    if size >= 65536:
        kind, extra = 127, struct.pack("!Q", size)
    return bytes([last << 7 | opcode, 0x80 | kind]) + extra + bytes(4) + payload  # a mask of zeros


class Peer:
    def __init__(self, stream):
        self.stream = stream
        self._buffer = bytearray()

    async def shake_hands(self, token=None, **headers):
        headers = HANDSHAKE | headers | ({"Authorization": f"Bearer {token}"} if token else {})
        lines = ["GET / HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        await self.stream.send_all("\r\n".join(lines).encode("latin-1"))
        self.head = b""
        while not self.head.endswith(b"\r\n\r\n"):
            self.head += await self.read(1)
        self.status = int(self.head.split()[1])

    async def read(self, size):
        while len(self._buffer) < size:
            if not (data := await self.stream.receive_some()):
                raise EOFError
            self._buffer += data
        taken, self._buffer[:size] = bytes(self._buffer[:size]), b""
        return taken

    async def next_frame(self):
        first, size = await self.read(2)
        if size >= 126:
            size = int.from_bytes(await self.read(2 if size == 126 else 8))
        return first & 15, await self.read(size)

    async def receive(self):
        opcode, payload = await self.next_frame()
        assert opcode == TEXT, payload
        return json.loads(payload)

    async def ask(self, method="ping", **fields):
        await self.stream.send_all(frame(json.dumps({"id": 1, "method": method, **fields}).encode()))
        return await self.receive()

    async def hung_up(self):
        with contextlib.suppress(trio.BrokenResourceError):
            while await self.stream.receive_some():
                pass


@pytest.fixture
async def rig(tmp_path, caplog):
    async with open_rig(tmp_path, transports=["ws"]) as running:
        yield running
    assert not [
        each for each in caplog.get_records("call") if each.name == "toolkit.listeners" and each.exc_info
    ]


@pytest.fixture
async def dial():
    async with contextlib.AsyncExitStack() as stack:

        async def connect(port):
            sock = stack.enter_context(trio.socket.socket())
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)  # so that a stall shows soon
            await sock.connect(("127.0.0.1", port))
            return Peer(trio.SocketStream(sock))

        yield connect


@pytest.fixture
def connect(rig, dial):
    async def shaken(token=None, **headers):
        peer = await dial(rig.port("ws"))
        await peer.shake_hands(token, **headers)
        return peer

    return shaken


@pytest.fixture
async def owner(rig, connect):
    return await connect(rig.core.owner_token)


def clients(rig):
    return rig.core.transports.hosts["ws"].status["clients"]


async def test_a_library_client_calls_and_subscribes(rig):
    headers = [(b"Authorization", f"Bearer {await rig.token()}".encode())]
    async with open_websocket(
        "127.0.0.1", rig.port("ws"), "/", use_ssl=False, extra_headers=headers
    ) as client:
        await client.send_message('{"id": "a", "method": "subscribe", "params": {"events": ["chat"]}}')
        assert json.loads(await client.get_message())["result"]["subscribed"] == ["chat"]
        await rig.chat("héllo \u2028 ☃")
        assert json.loads(await client.get_message())["data"]["text"] == "héllo \u2028 ☃"
        await client.send_message(b'{"id": "b", "method": "command", "params": {"command": "op Wren"}}')
        assert json.loads(await client.get_message())["code"] == "approval_required"
    assert (await rig.call("audit", limit=1))[0]["transport"] == "ws"
    await until(lambda: clients(rig) == 0)


async def test_without_a_header_the_first_message_authenticates(rig, connect):
    peer = await connect()
    assert (await peer.ask())["code"] == "unauthorized"
    assert (await peer.ask(auth="wrong"))["code"] == "unauthorized"
    assert (await peer.ask("whoami", auth=await rig.token()))["result"]["name"] == "bot"
    assert (await peer.ask("whoami", pad="x" * 2 * STRANGER_BYTES))["result"]["name"] == "bot"
    await rig.call("agent_revoke", name="bot")
    assert (await peer.ask())["code"] == "unauthorized"


@pytest.mark.parametrize("credentials", ["Bearer wrong", "Bearer", "Basic Ym90Ondyb25n"])
async def test_a_bad_header_is_401(connect, credentials):
    peer = await connect(Authorization=credentials)
    assert peer.status == 401
    assert b"www-authenticate: bearer" in peer.head.lower()
    await peer.hung_up()


async def test_no_auth_does_not_cover_ws(tmp_path, dial):
    async with open_rig(tmp_path, {"api": {"no_auth": True}}, transports=["ws"]) as rig:
        peer = await dial(rig.port("ws"))
        await peer.shake_hands()
        assert (await peer.ask())["code"] == "unauthorized"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://a.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "a.example", "Origin": "http://a.example"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 101),
    ],
)
async def test_host_and_origin_are_checked(rig, connect, headers, status):
    assert (await connect(rig.core.owner_token, **headers)).status == status


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "\xff"},
        {"Host": "xn--"},
        {"Upgrade": "\xff"},
        {"Sec-WebSocket-Protocol": "\xff"},
        {"Upgrade": "h2c"},
    ],
)
async def test_a_broken_handshake_is_closed_quietly(rig, dial, headers, monkeypatch):
    monkeypatch.setattr(listener, "WAIT_SECONDS", 3600)
    peer = await dial(rig.port("ws"))
    with contextlib.suppress(EOFError):
        await peer.shake_hands(**headers)
        assert peer.status == 400
    await peer.hung_up()


async def test_a_stranger_has_a_deadline_and_a_client_has_none(rig, connect, monkeypatch):
    monkeypatch.setattr(listener, "WAIT_SECONDS", 0.5)
    client = await connect(rig.core.owner_token)
    await (await connect()).hung_up()
    assert (await client.ask())["ok"]


async def test_idle_strangers_evict_only_each_other(rig, owner, connect):
    strangers = [await connect() for _ in range(MAX_WAITING + 1)]
    await strangers[0].hung_up()
    assert (await owner.ask())["ok"]
    assert (await (await connect()).ask(auth=rig.core.owner_token))["ok"]


async def test_a_stranger_has_a_small_buffer(connect):
    peer = await connect()
    await peer.stream.send_all(frame(b" " * STRANGER_BYTES))
    opcode, payload = await peer.next_frame()
    assert (opcode, int.from_bytes(payload[:2])) == (CLOSE, 1009)
    assert b"token" in payload


async def test_bad_messages_are_refused_and_the_connection_lives(owner):
    too_many_bytes = "é".encode() * (MAX_REQUEST_BYTES // 2 + 1)
    for message, code in [
        (frame(b"not json"), "bad_request"),
        (frame(b""), "bad_request"),
        (frame(b"\xff", BINARY), "bad_request"),
        (frame(too_many_bytes), "too_large"),
    ]:
        await owner.stream.send_all(message)
        assert (await owner.receive())["code"] == code
    for _ in range(3):
        await owner.stream.send_all(frame(b'{"method": "ping"}'.ljust(MAX_REQUEST_BYTES)))
        assert (await owner.receive())["ok"]


async def test_fragments_are_joined_but_cannot_pile_up(owner, monkeypatch):
    pieces = frame(b'{"method":', last=False) + frame(b"?", PING) + frame(b'"ping"}', 0)
    await owner.stream.send_all(pieces)
    assert await owner.next_frame() == (PONG, b"?")
    assert (await owner.receive())["ok"]
    monkeypatch.setattr(ws, "MAX_READ_BYTES", 6000)
    await owner.stream.send_all(frame(b"", last=False) + frame(b"", 0, last=False) * 1001)
    opcode, payload = await owner.next_frame()
    assert (opcode, int.from_bytes(payload[:2])) == (CLOSE, 1009)


async def test_a_change_goes_on_after_its_caller_has_left(rig, owner):
    rig.server.stall()
    await owner.stream.send_all(frame(b'{"method": "command", "params": {"command": "say bye"}}'))
    await owner.stream.send_all(frame(struct.pack("!H", 1000), CLOSE))
    await owner.hung_up()
    rig.server.resume()
    await until(lambda: clients(rig) == 0)
    assert (await rig.call("audit", limit=1))[0]["outcome"] == "ok"


async def flood(rig, count):
    for _ in range(count // 100):
        rig.core.events.publish([{"type": "x", "category": "plugin", "text": "x" * 2000} for _ in range(100)])
        await trio.lowlevel.checkpoint()


async def test_a_stalled_subscriber_costs_a_page_slows_nobody_and_misses_nothing(
    rig, owner, connect, monkeypatch
):
    queued, send = [], ws._Frames.send

    def measured(outlet, messages, *, alone):
        send(outlet, messages, alone=alone)
        queued.append(sum(map(len, outlet._unsent)))

    monkeypatch.setattr(ws._Frames, "send", measured)
    since = (await owner.ask("subscribe", params={"events": ["plugin"]}))["result"]["next"]
    await flood(rig, 6000)
    assert (await (await connect(rig.core.owner_token)).ask("state"))["ok"]
    seqs = [(await owner.receive())["data"]["seq"] for _ in range(6000)]
    assert seqs == list(range(since + 1, since + 6001))
    assert HIGH_WATER < max(queued) < HIGH_WATER + 500 * 2300


async def test_a_peer_that_reads_nothing_is_dropped(rig, owner, monkeypatch):
    monkeypatch.setattr(ws, "PATIENCE_SECONDS", 0.1)
    await owner.ask("subscribe", params={"events": ["plugin"]})
    await flood(rig, 6000)
    await until(lambda: clients(rig) == 0)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
async def test_sigterm_is_not_held_up_by_a_stalled_peer(machine, dial):
    port = free_port()
    env = {"MC_AGENT_IPC_TOKEN": "t" * 40}
    daemon = machine.start("serve", "--transport", "sim,ws", "--ws-port", port, env=env)
    daemon.wait_for("Ready")
    peer = await dial(port)
    await peer.shake_hands("t" * 40)
    with trio.move_on_after(1):  # until both directions are full
        while True:
            await peer.stream.send_all(frame(b'{"method": "operations"}') * 100)
    daemon.popen.send_signal(signal.SIGTERM)
    assert daemon.popen.wait(20) == 0
    assert "Traceback" not in "".join(daemon.lines)
