"""The JSON-lines API over WebSocket, one message a frame. Only this module knows trio-websocket."""

import contextlib
from collections import deque
from typing import cast

import h11
import trio
from trio_websocket import ConnectionClosed, WebSocketConnection, WebSocketRequest, wrap_server_stream

from toolkit._core.agents import Credential
from toolkit._core.transports import TransportHost
from toolkit._errors import ToolkitError, error_to_json
from toolkit._json import encode
from toolkit._net.listener import STRANGER_BYTES, Visit, listen
from toolkit._net.origin import REFUSAL_STATUS, bearer_token, check_host_and_origin, header
from toolkit._net.requests import MAX_REQUEST_BYTES, request_too_large
from toolkit._net.session import Session
from toolkit._net.wire import CHUNK, HIGH_WATER
from toolkit._tasks import Signal, open_background

PATIENCE_SECONDS = 60  # for a peer that reads nothing
MAX_READ_BYTES = 2 * MAX_REQUEST_BYTES  # up to here, a message past the limit is refused and the peer stays

_MESSAGE_TOO_BIG = 1009


async def serve(host: TransportHost, *, task_status: trio.TaskStatus[None]) -> None:
    where = host.core.settings.ws

    async def converse(stream: trio.SocketStream, visit: Visit) -> None:
        meter = _Meter(stream, visit)
        with contextlib.suppress(ConnectionClosed, UnicodeError):  # the latter from a handshake's bad header
            async with open_background() as background:
                if not (request := await meter.read_handshake(background)):
                    return
                try:
                    credential = _authenticate(host, meter.handshake, visit, stream.socket.getsockname()[0])
                except ToolkitError as error:
                    await _reject(request, error)
                    return
                meter.websocket = websocket = await request.accept()
                outlet = _Frames()
                background.start_soon(outlet.write_to, websocket)
                async with trio.open_nursery() as calls:
                    session = Session(host.core, host.name, visit, outlet, calls, credential)
                    try:
                        await _read_requests(websocket, meter, session, outlet)
                    finally:
                        session.close()
                        outlet.close()

    await listen(host, where.host, where.port, converse, task_status)


def _authenticate(host: TransportHost, handshake: bytes, visit: Visit, reached: str) -> Credential | None:
    """None leaves it to the first message. `reached` is the address at which the peer found us."""
    parser = h11.Connection(h11.SERVER, STRANGER_BYTES)  # the library keeps Host out of its headers
    parser.receive_data(handshake)
    headers = list(cast(h11.Request, parser.next_event()).headers)
    settings = host.core.settings
    address = reached if settings.ws.host in ("0.0.0.0", "::") else settings.ws.host
    check_host_and_origin(headers, address, settings.network)
    if header(headers, b"authorization") is None:
        return None
    credential = host.authenticate(bearer_token(headers) or "").credential
    visit.admit()
    return credential


async def _reject(request: WebSocketRequest, error: ToolkitError) -> None:
    headers = [(b"Content-Type", b"application/json")]
    if error.code == "unauthorized":
        headers.append((b"WWW-Authenticate", b"Bearer"))
    await request.reject(REFUSAL_STATUS[error.code], extra_headers=headers, body=encode(error_to_json(error)))


async def _read_requests(
    websocket: WebSocketConnection, meter: "_Meter", session: Session, outlet: "_Frames"
) -> None:
    with contextlib.suppress(ConnectionClosed):
        while True:
            message = await websocket.get_message()
            data = message.encode() if isinstance(message, str) else message
            if len(data) > MAX_REQUEST_BYTES:
                session.refuse_too_large()
            else:
                session.receive(data)
            meter.message_ended()
            await outlet.room()


class _Frames:
    """A session's outlet. Whoever sends also waits for `room`, which is what bounds it."""

    def __init__(self) -> None:
        self._unsent: deque[bytes] = deque()
        self._size = 0
        self._is_closed = False
        self._queued, self._drained = Signal(), Signal()

    def send(self, messages: list[bytes], *, alone: bool) -> None:
        if not self._is_closed:
            self._unsent += messages
            self._size += sum(map(len, messages))
            self._queued.fire()

    @property
    def is_full(self) -> bool:
        return self._size > HIGH_WATER

    async def room(self) -> None:
        while self.is_full:
            await self._drained.wait()

    def close(self) -> None:
        self._is_closed, self._size = True, 0
        self._unsent.clear()
        self._drained.fire()

    async def write_to(self, websocket: WebSocketConnection) -> None:
        with contextlib.suppress(ConnectionClosed):
            while True:
                while not self._unsent:
                    await self._queued.wait()
                message = self._unsent.popleft()
                self._size -= len(message)
                if not self.is_full:
                    self._drained.fire()
                await websocket.send_message(message.decode())
        self.close()


class _Meter(trio.abc.Stream):
    """The socket under the library, with the bounds that the library lacks.

    Its own size limit is fixed before we know who is there, counts characters, and lets empty fragments
    pile up. It also waits for ever on a peer that stops reading, or that leaves in mid-handshake.
    """

    def __init__(self, stream: trio.SocketStream, visit: Visit) -> None:
        self._stream = stream
        self._visit = visit
        self._read = 0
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
        if self._visit.is_admitted:  # a stranger's allowance is for the whole visit
            self._read = 0

    async def receive_some(self, max_bytes: int | None = None) -> bytes:
        data = b""
        with contextlib.suppress(trio.BrokenResourceError):
            data = await self._stream.receive_some(max_bytes)
        self._read += len(data)
        if self._read > (MAX_READ_BYTES if self._visit.is_admitted else STRANGER_BYTES):
            await self._refuse_excess()
            data = b""
        if not self.websocket:
            self.handshake += data
        if not data:
            self._opening.cancel()
        return data

    async def send_all(self, data: bytes | bytearray | memoryview) -> None:
        for start in range(0, len(data), CHUNK):
            with trio.move_on_after(PATIENCE_SECONDS) as waited:
                await self._stream.send_all(data[start : start + CHUNK])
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
        reason = request_too_large().message if self._visit.is_admitted else stranger
        if self.websocket:
            # A moment for the peer to read why, before its unread data resets the connection.
            with trio.move_on_after(1):
                await self.websocket.aclose(_MESSAGE_TOO_BIG, reason)
