"""Test a plugin, or anything else built on the Toolkit, against a real core on the simulator."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
