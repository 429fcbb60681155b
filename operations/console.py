"""What only the console needs."""

from typing import Annotated

from toolkit import Effect, Param, ToolkitError
from toolkit._core.call import RunningCall
from toolkit._core.sign_ins import SignIns
from toolkit._json import Json
from toolkit._operation import builtin


@builtin(Effect.WRITE, owner_only=True, secret=True)
async def console_link(
    call: RunningCall, ask: Annotated[str | None, Param(description="Open this ask's own page")] = None
) -> Json:
    """A link that signs one browser in to the console. It works once, within ten minutes."""
    core = call.core
    if not (address := core.transports.address_of("console")):
        raise ToolkitError(
            "unsupported",
            "The console is not running. Start the daemon with `toolkit serve`, "
            "or add `console` to its --transport list.",
        )
    page = f"asks/{core.approvals.asks.get(ask).id}" if ask else ""
    # A browser never sends the fragment, so the code reaches no log and no proxy.
    return {"url": f"http://{address}/{page}#code={SignIns(core).links.issue(call.execution.credential)}"}
