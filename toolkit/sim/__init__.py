"""A simulated Minecraft server: a small world behind real sockets. It is not the game."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._entities import Entity, Player
from ._world import World

if TYPE_CHECKING:
    from ._line import ModServer

__all__ = ["Entity", "ModServer", "Player", "World"]

# The servers need Trio; a world alone does not.
_SERVERS = {"ModServer": "._line"}


def __getattr__(name: str) -> Any:
    if name not in _SERVERS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_SERVERS[name], __name__), name)
