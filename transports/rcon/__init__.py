"""The `rcon` link: any server, through its RCON port and its log."""

from .link import RconLink

__all__ = ["RconLink"]
