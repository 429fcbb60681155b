"""A plugin's start-up and clean-up hook."""

import math
from collections.abc import Callable

import trio

from toolkit._base.errors import explained, first_cause
from toolkit._base.tasks import contained
from toolkit._core.hosting.handle import PluginHandle
from toolkit._core.plugins.registry import LoadedPlugin

START_SECONDS = 15.0
CLEAN_UP_SECONDS = 1.0


async def run_lifespan(
    handle: PluginHandle, fail: Callable[[LoadedPlugin, str], None], task_status: trio.TaskStatus[None]
) -> None:
    """Cancelling this task lets the code after the hook's `yield` run, for a second at most."""
    plugin = handle.loaded
    ready, closing = trio.Event(), trio.Event()
    scope = trio.CancelScope(deadline=trio.current_time() + START_SECONDS, shield=True)

    async def hold() -> None:
        assert plugin.lifespan
        cause = None
        try:
            with scope, contained():
                async with plugin.lifespan(handle) as plugin.state:
                    if not closing.is_set():
                        scope.deadline = math.inf
                    ready.set()
                    await closing.wait()
            if not ready.is_set():
                cause = f"its lifespan hook did not start within {START_SECONDS:g} s"
        except Exception as raised:
            cause = f"its lifespan hook failed: {explained(first_cause(raised))}"
        if cause:
            fail(plugin, cause)
        ready.set()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(hold)
        try:
            await ready.wait()
            task_status.started()
            await trio.sleep_forever()
        finally:
            scope.deadline = trio.current_time() + CLEAN_UP_SECONDS
            closing.set()
