"""Test a plugin, or anything else built on the Toolkit, against a real core on the simulator."""

from toolkit._sandbox import Sandbox, open_sandbox
from toolkit._sync_sandbox import SyncSandbox, open_sandbox_sync
from toolkit.sim import World

__all__ = ["Sandbox", "SyncSandbox", "World", "open_sandbox", "open_sandbox_sync"]
