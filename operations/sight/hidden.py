"""Who may see through rock. It changes nothing, but on a survival server it is cheating."""

from typing import Annotated

from toolkit import Assessment, Call, Effect, Param, ToolkitError

Hidden = Annotated[bool | None, Param(description="Also what no player could see. Needs a yes")]


async def assess_hidden(call: Call, hidden: bool | None, kind: str = "block", **_: object) -> Assessment:
    """Only a write is put to the owner, so it counts as one."""
    if not hidden or kind in ("biome", "structure"):
        return Assessment(Effect.READ)
    if call.caller.role == "observer":
        raise ToolkitError("forbidden", "An observer may not see what is buried or far. Leave out hidden.")
    return Assessment(Effect.WRITE)


def shows_hidden(call: Call, hidden: bool | None = None) -> bool:
    return call.caller.role == "owner" if hidden is None else hidden
