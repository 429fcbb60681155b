"""For a transport that listens: a guarded port, and what may be served on it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
