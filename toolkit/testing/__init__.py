"""Test a plugin, or anything else built on the Toolkit, against a real core on the simulator."""

from typing import TYPE_CHECKING

from toolkit._base.lazy import lazy_exports

if TYPE_CHECKING:
    from toolkit.sim import World
    from toolkit.testing._sandbox import Sandbox, open_sandbox
    from toolkit.testing._sync_sandbox import SyncSandbox, open_sandbox_sync
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "_sandbox": "Sandbox World open_sandbox",
            "_sync_sandbox": "SyncSandbox open_sandbox_sync",
        },
    )

__all__ = ["Sandbox", "SyncSandbox", "World", "open_sandbox", "open_sandbox_sync"]


def __dir__() -> list[str]:
    return __all__
