"""A safe, dependable handle on a Minecraft server for any AI agent.

These names and those of `toolkit.testing` are the whole public API.
"""

from typing import TYPE_CHECKING

from toolkit._version import __version__

if TYPE_CHECKING:
    from toolkit._blocking import SyncClient, connect_sync
    from toolkit._call import Call, Caller, Game, Host, Plugin, Store
    from toolkit._client import Client, EventStream
    from toolkit._effect import Effect
    from toolkit._embed import open_toolkit
    from toolkit._errors import ToolkitError
    from toolkit._http_api import HttpApi
    from toolkit._minecraft.text import player_target, resource_id, selector, text_component, to_snbt
    from toolkit._operation import Param, operation
    from toolkit._remote import connect

__all__ = [
    "Call",
    "Caller",
    "Client",
    "Effect",
    "EventStream",
    "Game",
    "Host",
    "HttpApi",
    "Param",
    "Plugin",
    "Store",
    "SyncClient",
    "ToolkitError",
    "__version__",
    "connect",
    "connect_sync",
    "open_toolkit",
    "operation",
    "player_target",
    "resource_id",
    "selector",
    "text_component",
    "to_snbt",
]

# Each name is imported when it is first used, so that a script pays for Trio only if it wants it.
_MODULES = {
    "_blocking": ("SyncClient", "connect_sync"),
    "_call": ("Call", "Caller", "Game", "Host", "Plugin", "Store"),
    "_client": ("Client", "EventStream"),
    "_effect": ("Effect",),
    "_embed": ("open_toolkit",),
    "_errors": ("ToolkitError",),
    "_http_api": ("HttpApi",),
    "_minecraft.text": ("player_target", "resource_id", "selector", "text_component", "to_snbt"),
    "_operation": ("Param", "operation"),
    "_remote": ("connect",),
}

if not TYPE_CHECKING:

    def __getattr__(name):
        import importlib

        for module, names in _MODULES.items():
            if name in names:
                return getattr(importlib.import_module(f"toolkit.{module}"), name)
        raise AttributeError(f"module 'toolkit' has no attribute {name!r}")

    def __dir__():
        return __all__
