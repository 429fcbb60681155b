"""A plugin's start-up and clean-up hook."""

import math
from typing import TYPE_CHECKING

import trio

from toolkit._core.call import RunningPlugin
from toolkit._core.registry import LoadedPlugin
from toolkit._errors import explained, first_cause

if TYPE_CHECKING:
    from toolkit._core.core import Core

START_SECONDS = 15.0
CLEAN_UP_SECONDS = 1.0


async def run_lifespan(core: "Core", plugin: LoadedPlugin, task_status: trio.TaskStatus[None]) -> None:
    """Cancelling this task lets the code after the hook's `yield` run, for a second at most."""
    ready, closing = trio.Event(), trio.Event()
    scope = trio.CancelScope(deadline=trio.current_time() + START_SECONDS, shield=True)

    async def hold() -> None:
        assert plugin.lifespan
        cause = None
        try:
            with scope:
                async with plugin.lifespan(RunningPlugin(core, plugin)) as plugin.state:
                    if not closing.is_set():
                        scope.deadline = math.inf
                    ready.set()
                    await closing.wait()
            if not ready.is_set():
                cause = f"its lifespan hook did not start within {START_SECONDS:g} s"
        except (Exception, SystemExit) as raised:
            cause = f"its lifespan hook failed: {explained(first_cause(raised))}"
        if cause:
            core.registry.fail(plugin, cause)
            core.changed.fire()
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
