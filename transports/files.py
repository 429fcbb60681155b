"""The `files` link: a saved world, with no server at all."""

import trio

from toolkit import SetupError, ToolkitError
from toolkit.helpers import Json
from toolkit.links import Link, LinkHost, Op, Request
from toolkit.worlds import SavedWorld, WorldError

from ._shared.links import own_frame

_CAPABILITIES = ("state", "player")
_NO_GAME = "It reads a saved world, and no game is running behind it."
_WITHHELD = ("command", "context", "entities", "events:chat", "events:game", "mark", "snapshot", "wait")


class FilesLink(Link):
    name = "files"

    def __init__(self, host: LinkHost) -> None:
        super().__init__(host)
        folder, server = host.config.world, host.config.server_dir
        if not folder and server:
            folder = SavedWorld.of_server(server).folder
        if not folder:
            raise SetupError("The files link needs a world. Give the folder that holds level.dat as --world.")
        self._world = SavedWorld(folder)
        if not self._world.exists():
            raise SetupError(f"{self._world.folder} is not a Java Edition world. {self._advice()}")
        if (folder / "db").is_dir() and not self._world.dimensions():
            raise SetupError(f"{folder} is a Bedrock Edition world. The Toolkit reads Java Edition worlds.")
        self.world_folder = folder
        host.offer(_CAPABILITIES, dict.fromkeys(_WITHHELD, _NO_GAME))

    async def converse(self) -> None:
        self.host.came_up(own_frame(self.host, "hello", instance="server", link=self.name), _CAPABILITIES)
        await trio.sleep_forever()

    def send(self, request: Request) -> None:
        if not request.claim():
            return
        if request.op == Op.PLAYER:
            query = request.params["player"]
            request.resolve(
                own_frame(self.host, "player", query=query, found=False, error=f"{query} is not online")
            )
        elif request.op == Op.STATE:
            request.resolve(self._state())
        elif request.op == Op.PROBE:
            request.resolve({})
        else:
            raise ToolkitError("unsupported", f"The files link cannot do that. {_NO_GAME}")

    def details(self) -> Json:
        return {"files": {"world": str(self._world.folder)}}

    def _state(self) -> Json:
        try:
            level = saved.nbt if (saved := self._world.level()) else {}
        except WorldError:
            level = {}
        version = level["Version"].get("Name") if isinstance(level.get("Version"), dict) else None
        told = {
            "tick": (level.get("Time"), int),
            "levelName": (level.get("LevelName"), str),
            "serverVersion": (version, str),
        }
        known = {name: kind(value) for name, (value, kind) in told.items() if isinstance(value, kind)}
        missing = [name for name in (*told, "levels") if name not in known]
        here = {"inWorld": True, "worldDir": str(self._world.folder), "players": 0, "playerList": []}
        return own_frame(self.host, "state", instance="server", **known, **here, unavailable=missing)

    def _advice(self) -> str:
        folder = self._world.folder
        if folder.is_file():
            return "Give the folder that holds level.dat. A packed backup must be unpacked first."
        if not folder.is_dir():
            return "There is no such folder."
        inner = next(folder.glob("*/level.dat"), None)
        return f"Did you mean {inner.parent}?" if inner else "Give the folder that holds level.dat."
