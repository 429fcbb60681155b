"""Taking out of the world what the Toolkit keeps there."""

from toolkit import Effect, ToolkitError
from toolkit._core.calls.call import RunningCall
from toolkit._features.approvals.approvers import OBJECTIVE
from toolkit._features.edits.receipts import STORAGE
from toolkit._interfaces.operation import Declaration
from toolkit._minecraft import snbt

_OBJECTIVES = (OBJECTIVE, "toolkit_selftest")
_STORAGES = (STORAGE, "toolkit:refund", "toolkit:selftest")


@Declaration(effect=Effect.DESTRUCTIVE, owner_only=True, requires=("command",), vantage="server", timeout=120)
async def leave_world(call: RunningCall) -> list[str]:
    """Remove the Toolkit's objectives and storage, before it is uninstalled. Gives the commands sent."""
    await call.invoke("settle_world")
    commands = [f"scoreboard objectives remove {name}" for name in _OBJECTIVES]
    for storage in _STORAGES:
        commands += [f"data remove storage {storage} {key}" for key in await _keys_in(call, storage)]
    for command in commands:
        call.record(command)
        await call.link.own_command(command)  # the gate lets no call name the approvers' objective
    for storage in _STORAGES:
        if await _keys_in(call, storage):
            raise ToolkitError("game_error", f"The storage {storage} is not empty yet. Run this again.")
    return commands


async def _keys_in(call: RunningCall, storage: str) -> list[str]:
    answer = await call.link.own_command(f"data get storage {storage}")
    try:
        return list(snbt.read(answer, answer.index("{"))[0])
    except ValueError:
        raise ToolkitError("game_error", f"The game did not show {storage}: {answer[:200]}") from None
