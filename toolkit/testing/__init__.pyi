from ._sandbox import Sandbox as Sandbox
from ._sandbox import World as World
from ._sandbox import open_sandbox as open_sandbox
from ._sync_sandbox import SyncSandbox as SyncSandbox
from ._sync_sandbox import open_sandbox_sync as open_sandbox_sync
