"""A safe, dependable handle on a Minecraft server for any AI agent.

The public API is the names in `__all__`, here and in `formats`, `gamedata`, `helpers`, `links`, `serving`,
`sim`, `testing`, `webhooks` and `worlds`.
"""

from typing import TYPE_CHECKING

from toolkit._base.lazy import lazy_exports
from toolkit._version import __version__

if TYPE_CHECKING:
    from toolkit._base.effect import Effect
    from toolkit._base.errors import SetupError, ToolkitError
    from toolkit._base.event import Event
    from toolkit._clients.blocking import SyncClient, connect_sync
    from toolkit._clients.client import Client, EventStream
    from toolkit._clients.remote import connect
    from toolkit._core.embedding import open_toolkit
    from toolkit._interfaces.game import Batch, Claim, Game, Outcome, Reading
    from toolkit._interfaces.http_api import HttpApi
    from toolkit._interfaces.operation import Assessment, Image, Key, Param, every, on, operation
    from toolkit._interfaces.plugin import Call, Caller, Host, Plugin, Scope
    from toolkit._interfaces.store import Store
    from toolkit._minecraft.text import player_target, resource_id, selector, text_component, to_snbt
    from toolkit._settings.model import Config
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "_base.effect": "Effect",
            "_base.errors": "SetupError ToolkitError",
            "_base.event": "Event",
            "_clients.blocking": "SyncClient connect_sync",
            "_clients.client": "Client EventStream",
            "_clients.remote": "connect",
            "_core.embedding": "open_toolkit",
            "_interfaces.game": "Batch Claim Game Outcome Reading",
            "_interfaces.http_api": "HttpApi",
            "_interfaces.operation": "Assessment Image Key Param every on operation",
            "_interfaces.plugin": "Call Caller Host Plugin Scope",
            "_interfaces.store": "Store",
            "_minecraft.text": "player_target resource_id selector text_component to_snbt",
            "_settings.model": "Config",
        },
    )

__all__ = [
    "Assessment",
    "Batch",
    "Call",
    "Caller",
    "Claim",
    "Client",
    "Config",
    "Effect",
    "Event",
    "EventStream",
    "Game",
    "Host",
    "HttpApi",
    "Image",
    "Key",
    "Outcome",
    "Param",
    "Plugin",
    "Reading",
    "Scope",
    "SetupError",
    "Store",
    "SyncClient",
    "ToolkitError",
    "__version__",
    "connect",
    "connect_sync",
    "every",
    "on",
    "open_toolkit",
    "operation",
    "player_target",
    "resource_id",
    "selector",
    "text_component",
    "to_snbt",
]


def __dir__() -> list[str]:
    return __all__
