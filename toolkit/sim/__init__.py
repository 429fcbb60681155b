"""A simulated Minecraft server: a small world behind real sockets. It is not the game."""

from typing import TYPE_CHECKING

from toolkit._base.lazy import lazy_exports

from ._entities import Entity, Player
from ._world import World

if TYPE_CHECKING:
    from ._commands import run_command
    from ._control.server import ControlServer
    from ._line import ModServer
    from ._rcon import RconServer
else:  # the servers need Trio; a world alone does not
    __getattr__ = lazy_exports(
        __name__,
        {
            "_commands": "run_command",
            "_control.server": "ControlServer",
            "_line": "ModServer",
            "_rcon": "RconServer",
        },
    )

__all__ = ["ControlServer", "Entity", "ModServer", "Player", "RconServer", "World", "run_command"]
