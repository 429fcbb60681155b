"""For a pip package that adds a way to reach the game."""

from toolkit._core.game.echoes import may_be_echo
from toolkit._interfaces.link import Link, LinkError, LinkHost, LinkStatus, Op, Request

__all__ = ["Link", "LinkError", "LinkHost", "LinkStatus", "Op", "Request", "may_be_echo"]
