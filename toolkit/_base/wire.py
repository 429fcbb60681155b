"""A TCP connection whose sends never wait.

A lone message goes out at once; the messages of a burst share one system call.
"""

import contextlib
import socket
from collections.abc import AsyncIterator

import trio

from toolkit._base.tasks import Signal, open_background

CHUNK = 1 << 16
HIGH_WATER = 1 << 18


class Wire:
    def __init__(self, sock: socket.socket) -> None:
        self.socket = sock
        self._unsent = bytearray()
        self._wrote = Signal()
        self._drained = Signal()
        self._closed = False

    async def receive(self) -> bytes:
        """Empty once the peer has finished sending."""
        while True:
            await trio.lowlevel.wait_readable(self.socket)
            try:
                return self.socket.recv(CHUNK)
            except BlockingIOError:
                continue

    def send(self, data: bytes, *, alone: bool = True) -> None:
        """Whoever sends without bound must also wait for `room`."""
        if self._closed:
            return
        if alone and not self._unsent:
            try:
                if not (data := data[self.socket.send(data) :]):
                    return
            except OSError:
                pass  # the writer meets it again, and reports it
        self._unsent += data
        self._wrote.fire()

    def close(self) -> None:
        """Drop what is unsent, and whatever is sent from now on."""
        self._closed = True
        self._unsent.clear()
        self._drained.fire()

    @property
    def unsent_bytes(self) -> int:
        return len(self._unsent)

    @property
    def is_full(self) -> bool:
        return len(self._unsent) > HIGH_WATER

    async def room(self) -> None:
        while self.is_full:
            await self._drained.wait()

    async def flushed(self) -> None:
        while self._unsent:
            await self._drained.wait()

    async def write_forever(self, patience: float) -> None:
        """Raises OSError when the connection breaks, or the peer takes nothing for `patience` seconds."""
        while True:
            while not self._unsent:
                await self._wrote.wait()
            try:
                del self._unsent[: self.socket.send(self._unsent)]
                self._drained.fire()
            except BlockingIOError:
                with trio.move_on_after(patience) as waited:
                    await trio.lowlevel.wait_writable(self.socket)
                if waited.cancelled_caught:
                    raise TimeoutError(f"the peer read nothing for {patience:g} s") from None


@contextlib.asynccontextmanager
async def open_wire(stream: trio.SocketStream, *, patience: float = 60) -> AsyncIterator[Wire]:
    """Takes the stream's socket over, and closes it."""
    with socket.socket(fileno=stream.socket.detach()) as sock:
        sock.setblocking(False)
        wire = Wire(sock)
        try:
            async with open_background() as nursery:
                nursery.start_soon(wire.write_forever, patience)
                yield wire
        finally:
            wire.close()
            trio.lowlevel.notify_closing(sock)
