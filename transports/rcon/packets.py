"""RCON's packets."""

import struct

from attrs import frozen

from toolkit.links import LinkError

OUTPUT, COMMAND, LOGIN_REPLY, LOGIN = 0, 2, 2, 3
REFUSED = -1  # the id of the answer to a wrong password

MAX_BODY_BYTES = 1446  # the game takes a packet in one read of 1,460 bytes
MAX_REPLY_BYTES = 16 << 20

MAY_BE_THE_GAMES = "It may be the game's own port (server-port), which players use, and not rcon.port."

_HEAD = struct.Struct("<iii")
_OVERHEAD = 10  # what the length counts besides the body


@frozen
class Packet:
    id: int
    kind: int
    body: bytes = b""

    def encode(self) -> bytes:
        return _HEAD.pack(len(self.body) + _OVERHEAD, self.id, self.kind) + self.body + b"\0\0"


class PacketReader:
    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes | bytearray) -> list[Packet]:
        """The packets that these bytes complete."""
        self._buffer += data
        packets = []
        while len(self._buffer) >= _HEAD.size:
            length, number, kind = _HEAD.unpack_from(self._buffer)
            if not _OVERHEAD <= length <= MAX_REPLY_BYTES:
                raise LinkError(f"What answers on the RCON port does not speak RCON. {MAY_BE_THE_GAMES}")
            if len(self._buffer) < (end := 4 + length):
                break
            packets.append(Packet(number, kind, bytes(self._buffer[_HEAD.size : end - 2])))
            del self._buffer[:end]
        return packets
