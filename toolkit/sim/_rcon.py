"""RCON behind a socket, as strict as the game's."""

import contextlib
import os
import struct
from collections.abc import Iterator
from pathlib import Path

import trio

from . import _commands, _paper
from ._commands.reader import Source
from ._log import ServerLog
from ._properties import level_name, properties_text
from ._server import Server
from ._world import World

_READ_BYTES = 1460
_PIECE_UNITS = 4096
_OUTPUT, _COMMAND, _LOGIN_REPLY, _LOGIN = 0, 2, 2, 3


class RconServer(Server):
    """A vanilla or Paper server's RCON port, `server.properties` and `logs/latest.log`, simulated.

    In Paper mode a plugin overrides `list`, unless `plugin_list` is false, and `essentials` adds
    EssentialsX, which takes over many more. `system_prefix` starts system messages
    in the log with `System chat: `, as 26.3 does. Without `online_mode`, chat is `[Not Secure]`.
    """

    def __init__(
        self,
        world: World,
        *,
        password: str = "simulated",
        server_dir: str | os.PathLike[str] | None = None,
        port: int = 0,
        tick_seconds: float | None = 0.05,
        paper: bool = False,
        plugin_list: bool = True,
        essentials: bool = False,
        system_prefix: bool = False,
        online_mode: bool = True,
        log_encoding: str = "utf-8",
    ) -> None:
        super().__init__(world, tick_seconds, port)
        self.password = password
        paper = paper or essentials
        self._directory = None if server_dir is None else Path(server_dir).absolute()
        self.log = ServerLog(
            world=world,
            path=self._directory / "logs" / "latest.log" if self._directory else None,
            paper=paper,
            system_prefix=system_prefix,
            online_mode=online_mode,
            encoding=log_encoding,
        )
        self._paper = world._is_paper = paper
        vanilla = _commands.table(world)
        self._table = _paper.commands(vanilla, plugin_list, essentials) if paper else vanilla
        self._buffer: list[str] = []

    @contextlib.contextmanager
    def _running(self, nursery: trio.Nursery) -> Iterator[None]:
        with self.log._following(self.world, self.port):
            if self._directory:
                self.world._move_into(self._directory)
                (self._directory / "server.properties").write_text(self._properties(), encoding="utf-8")
            yield

    def _properties(self) -> str:
        settings = {
            "broadcast-rcon-to-ops": "true",
            "enable-rcon": "true",
            "level-name": level_name(self.world, self._directory),
            "level-type": "minecraft:flat",
            "motd": "A simulator, not a Minecraft server",
            "online-mode": str(self.log.online_mode).lower(),
            "rcon.password": self.password,
            "rcon.port": str(self.port),
            "server-ip": "",
        }
        return properties_text(settings)

    async def _talk(self, stream: trio.SocketStream) -> None:
        buffer = [] if self._paper else self._buffer  # vanilla has one for all connections, with no lock
        logged_in = False
        self.log.write("Thread RCON Client /127.0.0.1 started", "RCON Listener #1")
        with contextlib.suppress(trio.BrokenResourceError):
            while request := _parse(bytes(await stream.receive_some(_READ_BYTES))):
                number, kind, body = request
                if kind == _LOGIN:
                    logged_in = bool(body) and body == self.password
                if kind not in (_LOGIN, _COMMAND):
                    replies = _output(number, f"Unknown request {kind & 0xFFFFFFFF:x}")
                elif kind == _LOGIN or not logged_in:
                    replies = [_packet(number if logged_in else -1, _LOGIN_REPLY, b"")]
                else:
                    replies = _output(number, await self._command(body, buffer))
                for reply in replies:
                    await stream.send_all(reply)
        self.log.write("Thread RCON Client /127.0.0.1 shutting down", "RCON Client /127.0.0.1 #2")

    async def _command(self, command: str, buffer: list[str]) -> str:
        self.requests.append(command)
        if self._paper and not command.strip():
            return ""
        if self._paper and not self.world._since("1.21.6") and command.startswith("/"):
            command = f"/{command}"  # so that one slash stays on
        done = trio.Event()

        async def job() -> None:
            messages = _commands.run(Source(self.world, "Rcon"), command, self._table)
            buffer.extend(map(_paper.cut, messages) if self._paper else messages)
            done.set()

        buffer.clear()
        self._game.jobs.post(job)
        await done.wait()
        return "".join(buffer)


def _parse(read: bytes) -> tuple[int, int, str] | None:
    """The request, if one read holds exactly one packet."""
    if len(read) < 12:
        return None
    length, number, kind = struct.unpack_from("<iii", read)
    body = read[12:].partition(b"\0")[0].decode(errors="replace")
    return (number, kind, body) if length == len(read) - 4 else None


def _packet(number: int, kind: int, body: bytes) -> bytes:
    return struct.pack("<iii", len(body) + 10, number, kind) + body + b"\0\0"


def _output(number: int, text: str) -> list[bytes]:
    """Cut by UTF-16 units and encode afterwards, so that each half of a split emoji turns into `?`."""
    units, step = text.encode("utf-16-le", "surrogatepass"), 2 * _PIECE_UNITS
    pieces = (
        units[at : at + step].decode("utf-16-le", "surrogatepass") for at in range(0, len(units) or 1, step)
    )
    return [_packet(number, _OUTPUT, piece.encode(errors="replace")) for piece in pieces]
