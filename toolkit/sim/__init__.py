"""A simulated Minecraft server: a small world behind real sockets. It is not the game."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
