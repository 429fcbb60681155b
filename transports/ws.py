"""The JSON-lines API over WebSocket, one message a frame. Only this module knows trio-websocket."""

import contextlib
from collections import deque
from typing import cast

import h11
import trio
from msgspec.json import encode
from trio_websocket import ConnectionClosed, WebSocketConnection, WebSocketRequest, wrap_server_stream

from toolkit import Host, ToolkitError
from toolkit._base.errors import error_to_json
from toolkit.helpers import Signal, open_background
from toolkit.serving import (
    MAX_REQUEST_BYTES,
    Peer,
    Session,
    bearer_token,
    check_headers,
    header,
    listen,
    refusal_status,
)

PATIENCE_SECONDS = 60  # for a peer that reads nothing
MAX_READ_BYTES = 2 * MAX_REQUEST_BYTES  # up to here, a message past the limit is refused and the peer stays
STRANGER_BYTES = 1 << 16
HIGH_WATER = 1 << 18

_CHUNK = 1 << 16
_MESSAGE_TOO_BIG = 1009


async def serve(host: Host, *, task_status: trio.TaskStatus[None]) -> None:
    where = host.config.ws

    async def converse(stream: trio.SocketStream, peer: Peer) -> None:
        bounded = _BoundedStream(stream, peer)
        with contextlib.suppress(ConnectionClosed, UnicodeError):  # the latter from a handshake's bad header
            async with open_background() as background:
                if not (request := await bounded.read_handshake(background)):
                    return
                try:
                    token = _authenticate(host, bounded.handshake, peer, stream.socket.getsockname()[0])
                except ToolkitError as error:
                    await _reject(request, error)
                    return
                bounded.websocket = websocket = await request.accept()
                outlet = _Frames()
                peer.count_memory(lambda: bounded.read + outlet.size)
                background.start_soon(outlet.write_to, websocket)
                async with trio.open_nursery() as calls:
                    session = Session(host, peer, outlet, calls, token=token)
                    try:
                        await _read_requests(websocket, bounded, session, outlet)
                    finally:
                        session.close()
                        outlet.close()

    await listen(host, where.host, where.port, converse, task_status=task_status)


def _authenticate(host: Host, handshake: bytes, peer: Peer, reached: str) -> str | None:
    """None leaves it to the first message. `reached` is the address at which the peer found us."""
    parser = h11.Connection(h11.SERVER, STRANGER_BYTES)  # the library keeps Host out of its headers
    parser.receive_data(handshake)
    headers = list(cast(h11.Request, parser.next_event()).headers)
    settings = host.config
    address = reached if settings.ws.host in ("0.0.0.0", "::") else settings.ws.host
    check_headers(headers, address, settings)
    if header(headers, b"authorization") is None:
        return None
    peer.admit(host.authenticate(token := bearer_token(headers) or ""))
    return token


async def _reject(request: WebSocketRequest, error: ToolkitError) -> None:
    headers = [(b"Content-Type", b"application/json")]
    if error.code == "unauthorized":
        headers.append((b"WWW-Authenticate", b"Bearer"))
    await request.reject(refusal_status(error), extra_headers=headers, body=encode(error_to_json(error)))


async def _read_requests(
    websocket: WebSocketConnection, bounded: "_BoundedStream", session: Session, outlet: "_Frames"
) -> None:
    with contextlib.suppress(ConnectionClosed):
        while True:
            message = await websocket.get_message()
            session.receive(message.encode() if isinstance(message, str) else message)
            bounded.message_ended()
            await outlet.room()


class _Frames:
    """A session's outlet. Whoever sends also waits for `room`, which is what bounds it."""

    def __init__(self) -> None:
        self._unsent: deque[bytes] = deque()
        self.size = 0
        self._is_closed = False
        self._queued, self._drained = Signal(), Signal()

    def send(self, messages: list[bytes], *, alone: bool) -> None:
        if not self._is_closed:
            self._unsent += messages
            self.size += sum(map(len, messages))
            self._queued.fire()

    @property
    def is_full(self) -> bool:
        return self.size > HIGH_WATER

    async def room(self) -> None:
        while self.is_full:
            await self._drained.wait()

    def close(self) -> None:
        self._is_closed, self.size = True, 0
        self._unsent.clear()
        self._drained.fire()

    async def write_to(self, websocket: WebSocketConnection) -> None:
        with contextlib.suppress(ConnectionClosed):
            while True:
                while not self._unsent:
                    await self._queued.wait()
                message = self._unsent.popleft()
                self.size -= len(message)
                if not self.is_full:
                    self._drained.fire()
                await websocket.send_message(message.decode())
        self.close()


class _BoundedStream(trio.abc.Stream):
    """The socket under the library, with the bounds that the library lacks.

    Its own size limit is fixed before we know who is there, counts characters, and lets empty fragments
    pile up. It also waits for ever on a peer that stops reading, or that leaves in mid-handshake.
    """

    def __init__(self, stream: trio.SocketStream, peer: Peer) -> None:
        self._stream = stream
        self._peer = peer
        self.read = 0
        self._opening = trio.CancelScope()
        self.handshake = b""
        self.websocket: WebSocketConnection | None = None

    async def read_handshake(self, nursery: trio.Nursery) -> WebSocketRequest | None:
        with self._opening:
            return await wrap_server_stream(
                nursery,
                self,
                message_queue_size=0,
                max_message_size=MAX_READ_BYTES,
                receive_buffer_size=STRANGER_BYTES // 4,
            )
        return None

    def message_ended(self) -> None:
        if self._peer.is_admitted:  # a stranger's allowance is for its whole connection
            self.read = 0

    async def receive_some(self, max_bytes: int | None = None) -> bytes:
        data = b""
        with contextlib.suppress(trio.BrokenResourceError):
            data = await self._stream.receive_some(max_bytes)
        self.read += len(data)
        await self._peer.turn()
        if self.read > (MAX_READ_BYTES if self._peer.is_admitted else STRANGER_BYTES):
            await self._refuse_excess()
            data = b""
        if not self.websocket:
            self.handshake += data
        if not data:
            self._opening.cancel()
        return data

    async def send_all(self, data: bytes | bytearray | memoryview) -> None:
        for start in range(0, len(data), _CHUNK):
            with trio.move_on_after(PATIENCE_SECONDS) as waited:
                await self._stream.send_all(data[start : start + _CHUNK])
            if waited.cancelled_caught:
                await self.aclose()
                raise trio.BrokenResourceError

    async def wait_send_all_might_not_block(self) -> None:
        await self._stream.wait_send_all_might_not_block()

    async def aclose(self) -> None:
        self._opening.cancel()
        await self._stream.aclose()

    async def _refuse_excess(self) -> None:
        stranger = f"Show a token within the first {STRANGER_BYTES >> 10} KiB, or in the handshake."
        reason = (
            f"A request is limited to {MAX_REQUEST_BYTES >> 20} MiB." if self._peer.is_admitted else stranger
        )
        if self.websocket:
            # A moment for the peer to read why, before its unread data resets the connection.
            with trio.move_on_after(1):
                await self.websocket.aclose(_MESSAGE_TOO_BIG, reason)
