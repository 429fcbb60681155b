"""Reads a saved Java world, 1.16 and later, also while the game is writing it.

Everything here blocks, and may be used from several threads. An operation hands its reading to
`Game.read_world`, which runs it off the event loop.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
