"""A safe, dependable handle on a Minecraft server for any AI agent.

The public API is the names in `__init__.pyi`, each imported when it is first used, and those of
`formats`, `gamedata`, `helpers`, `links`, `serving`, `sim`, `testing`, `webhooks` and `worlds`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
