"""The world's files, which are the game's own formats and are written as late as the game writes them."""

from .opening import open_folder, serve_from
from .saving import Disk

__all__ = ["Disk", "open_folder", "serve_from"]
