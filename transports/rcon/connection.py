"""One RCON connection, which runs one command at a time."""

import contextlib
import itertools
import socket
from collections.abc import AsyncIterator

import trio

from toolkit._minecraft.text import strip_colours
from toolkit.helpers import open_background
from toolkit.links import LinkError

from .._shared.links import connect
from . import packets
from .address import Address
from .packets import MAY_BE_THE_GAMES, Packet, PacketReader

LOGIN_SECONDS = 10
_AFTER_REFUSAL = 5.0
# The game cuts its output every 4,096 characters, and other servers at or just under 4,096 bytes.
_FULL_PIECE = 4000
_TWIN_SECONDS = 0.5
_LAST_WORDS_SECONDS = 0.05  # for whoever awaits the answer to `stop`, or to a wrong password
_CLOSED = "The server closed the RCON connection."
# Some servers write a character as one byte, such as 0xA7 for the section sign.
_AS_LATIN_1 = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}


class Connection:
    def __init__(self, stream: trio.abc.Stream) -> None:
        self.is_open = True
        self._stream = stream
        self._ids = itertools.count()
        self._arrive, self._arrived = trio.open_memory_channel[Packet](16)

    async def listen(self) -> None:
        """Reads at all times, so that a server that has gone is noticed before a command is sent to it."""
        reader = PacketReader()
        with contextlib.suppress(trio.BrokenResourceError):
            async for data in self._stream:
                for packet in reader.feed(data):
                    await self._arrive.send(packet)
        self.is_open = False
        self._arrive.close()
        await trio.sleep(_LAST_WORDS_SECONDS)
        raise LinkError(_CLOSED)

    async def log_in(self, password: str) -> bool | None:
        """None if the server hangs up, as the game's own port does, and Cuberite at a wrong password."""
        await self._send(packets.LOGIN, password)
        async for packet in self._arrived:
            if packet.kind == packets.LOGIN_REPLY:  # some servers send an empty output first
                return packet.id != packets.REFUSED
        return None

    async def run(self, command: str) -> str:
        """The command's whole output, without colour codes."""
        number = await self._send(packets.COMMAND, command)
        first = await self._receive(number)
        output = bytearray(first.body)
        if first.kind != packets.OUTPUT:  # Cuberite: the whole output and an empty twin, in either order
            with trio.move_on_after(0 if output else _TWIN_SECONDS):
                output += (await self._receive(number)).body
        elif len(output) >= _FULL_PIECE:
            # Nothing marks the end, but the answer to a later packet follows it. Sent any sooner, that
            # packet could share a read with the command, and the game would hang up.
            marker = await self._send(packets.OUTPUT, "")
            while (packet := await self._receive(number, marker)).id == number:
                output += packet.body
                if len(output) > packets.MAX_REPLY_BYTES:
                    raise LinkError("The server's answer is over 16 MiB. Ask for less at a time.")
        return strip_colours(output.decode(errors="surrogateescape").translate(_AS_LATIN_1))

    async def _send(self, kind: int, text: str) -> int:
        number = next(self._ids) % 0x7FFFFFFF + 1
        await self._stream.send_all(Packet(number, kind, text.encode(errors="replace")).encode())
        return number

    async def _receive(self, *numbers: int) -> Packet:
        async for packet in self._arrived:
            if packet.id == packets.REFUSED:
                raise LinkError("The server no longer accepts this RCON login.")
            if packet.id in numbers:
                return packet
        raise LinkError(_CLOSED)


@contextlib.asynccontextmanager
async def open_connection(address: Address) -> AsyncIterator[Connection]:
    advice = "Start the server, or restart it if you have just set enable-rcon=true."
    stream = await connect(
        address.host, address.port, LOGIN_SECONDS, f"Nothing answers RCON at {address}. {advice}"
    )
    async with stream, open_background() as nursery:
        stream.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)  # a paused server is waited for
        connection = Connection(stream)
        nursery.start_soon(connection.listen)
        with trio.move_on_after(LOGIN_SECONDS) as waiting:
            if (is_let_in := await connection.log_in(address.password)) is None:
                raise LinkError(
                    f"{address} hung up at the RCON login. {MAY_BE_THE_GAMES} "
                    f"If the port is right, check {address.password_source}.",
                    pause=_AFTER_REFUSAL,
                )
            if not is_let_in:
                raise LinkError(
                    f"{address} refused the RCON password. Check {address.password_source}; "
                    "the server reads its own only as it starts.",
                    pause=_AFTER_REFUSAL,
                )
        if waiting.cancelled_caught:
            raise LinkError(f"{address} does not answer an RCON login. {MAY_BE_THE_GAMES}")
        yield connection
