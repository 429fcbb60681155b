"""`logs/latest.log`, as a dedicated server writes it."""

import contextlib
import gzip
import itertools
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import attrs

from ._entities import Player
from ._world import Happening, World


@attrs.frozen(kw_only=True)
class ServerLog:
    """With no `path`, nothing is written."""

    _world: World
    path: Path | None
    paper: bool
    system_prefix: bool
    online_mode: bool
    encoding: str

    def write(self, message: str, thread: str = "Server thread", level: str = "INFO") -> None:
        """Add a message under the usual header, as a plugin might."""
        if self.path:
            line = f"[{time.strftime('%H:%M:%S')}] [{thread}/{level}]: {message}\n"
            with self.path.open("ab") as file:
                file.write(line.encode(self.encoding, errors="replace"))

    def lag(self, milliseconds: int = 2500) -> None:
        """Fall behind in one slow tick, and warn of it. From 1.21.9, Paper gives no warning."""
        self._world._slow_tick = (self._world.tick, milliseconds + 50)
        if self.paper and self._world._since("1.21.9"):
            return
        behind = f"Running {milliseconds}ms or {milliseconds // 50} ticks behind"
        self.write(f"Can't keep up! Is the server overloaded? {behind}", level="WARN")

    def rotate(self) -> None:
        """Roll the file to `yyyy-MM-dd-N.log.gz` and start a new one, as at start-up and midnight."""
        if not self.path:
            return
        folder = self.path.parent
        folder.mkdir(parents=True, exist_ok=True)
        if self.path.exists():
            names = (folder / f"{time.strftime('%Y-%m-%d')}-{number}.log.gz" for number in itertools.count(1))
            archive = next(name for name in names if not name.exists())
            rolled = self.path.rename(archive.with_suffix(""))
            self.path.touch()
            with rolled.open("rb") as old, gzip.open(archive, "wb") as packed:
                shutil.copyfileobj(old, packed)
            rolled.unlink()
        self.path.touch()

    @contextlib.contextmanager
    def _following(self, world: World, port: int) -> Iterator[None]:
        self.rotate()
        self.write(f"Starting minecraft server version {'26.3' if self.system_prefix else world.version}")
        self.write(f'Preparing level "{world.name}"')
        self.write('Done (0.001s)! For help, type "help"')
        self.write(f"RCON running on 127.0.0.1:{port}")
        for player in world.players:
            self._hear(Happening("join", player, line=f"{player._display} joined the game"))
        world._listeners.append(self._hear)
        try:
            yield
        finally:
            world._listeners.remove(self._hear)
            with contextlib.suppress(OSError):  # the folder may be gone by now
                self.write("Stopping server")

    def _hear(self, happening: Happening) -> None:
        kind, who, line = happening.kind, happening.who, happening.line
        if kind == "join" and isinstance(who, Player):
            self._join(who, line)
        elif kind == "leave" and who:
            self.write(f"{who.name} lost connection: {happening.text}")
        elif kind == "command" and who and self.paper:
            self.write(f"{who.name} issued server command: /{happening.text}")
        if kind == "chat":
            thread = "Async Chat Thread - #0" if self.paper else "Server thread"
            self.write(line if self.online_mode else f"[Not Secure] {line}", thread)
        elif kind in ("say", "me"):
            self.write(f"[Not Secure] {line}")
        elif kind in ("leave", "death", "advancement", "feedback"):
            self._broadcast(line)

    def _broadcast(self, line: str) -> None:
        self.write(f"System chat: {line}" if self.system_prefix else line)

    def _join(self, player: Player, greeting: str) -> None:
        if (self.online_mode or self.paper) and not player._fake:
            self.write(f"UUID of player {player.name} is {player.uuid}", f"User Authenticator #{player._id}")
        if self.paper:
            self._broadcast(greeting)
        address = "local" if player._fake else f"/192.0.2.{player._id % 254 + 1}:{49152 + player._id % 16384}"
        place = ("[world]" if self.paper else "") + ", ".join(map(str, player.position))
        self.write(f"{player.name}[{address}] logged in with entity id {player._id} at ({place})")
        if not self.paper:
            self._broadcast(greeting)
