"""Tools with no Python: `[tools.NAME]` in toolkit.toml becomes the operation `server__NAME`."""

import contextlib
from collections.abc import AsyncIterator

from toolkit._base.effect import Effect
from toolkit._base.errors import SetupError
from toolkit._base.tasks import open_background
from toolkit._base.values import Json
from toolkit._core.calls.call import RunningCall
from toolkit._features.owner_tools.operations import proposals, propose_tool, tool_demote, tool_promote
from toolkit._features.owner_tools.toolbox import Toolbox
from toolkit._interfaces.operation import Declaration
from toolkit._interfaces.plugin import Plugin

__all__ = ["lifespan", "proposals", "propose_tool", "reload", "tool_demote", "tool_promote"]


@contextlib.asynccontextmanager
async def lifespan(host: Plugin) -> AsyncIterator[Toolbox]:
    toolbox = Toolbox(host)
    toolbox.install()
    with contextlib.suppress(SetupError):  # it is in the log and in `status`, and the rest must serve
        toolbox.load(from_file=False)
    async with open_background() as nursery:
        nursery.start_soon(toolbox.watch)
        yield toolbox


@Declaration(effect=Effect.WRITE, owner_only=True)
async def reload(call: RunningCall) -> Json:
    """Read the tools in toolkit.toml again, now. Other settings need a restart."""
    return {"tools": call.state.load(from_file=True)}
