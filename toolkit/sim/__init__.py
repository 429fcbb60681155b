"""A simulated Minecraft server: a small world behind real sockets. It is not the game."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._entities import Entity, Player
from ._world import World

if TYPE_CHECKING:
    from ._control.server import ControlServer
    from ._line import ModServer
    from ._rcon import RconServer

__all__ = ["ControlServer", "Entity", "ModServer", "Player", "RconServer", "World"]

# The servers need Trio; a world alone does not.
_SERVERS = {"ControlServer": "._control.server", "ModServer": "._line", "RconServer": "._rcon"}


def __getattr__(name: str) -> Any:
    if name not in _SERVERS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_SERVERS[name], __name__), name)
