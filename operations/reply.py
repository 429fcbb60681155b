"""Answering a player."""

from typing import Annotated

from toolkit import Call, Effect, Param, ToolkitError, operation
from toolkit.formats import is_failure, tellraw_commands
from toolkit.helpers import Json

MAX_TEXT = 20_000


@operation(effect=Effect.SPEAK, requires=["command"], vantage="server", aliases={"contextId": "context_id"})
async def reply(
    call: Call,
    text: Annotated[str, Param(max_length=MAX_TEXT, description="Plain text; long text is split")],
    context_id: Annotated[
        str | None, Param(max_length=256, description="Answer whoever sent that chat")
    ] = None,
    player: Annotated[
        str | None, Param(max_length=256, description="Or this player, by name or UUID")
    ] = None,
    everyone: bool = False,
) -> Json:
    """Show a message in the game's chat. Give exactly one of context_id, player and everyone."""
    if sum(map(bool, (context_id, player, everyone))) != 1:
        raise ToolkitError("bad_request", "reply: give exactly one of context_id, player and everyone.")
    game, target = call.game, None
    if context_id:
        frozen = await call.invoke("context", context_id=context_id)
        player = frozen["found"] and frozen["context"].get("uuid")
        if not player:
            return _undelivered(f"The context {context_id} is {frozen['status']}, so its speaker is unknown.")
    if player and not (target := await game.online(player)):
        return _undelivered(f"No online player matches {player}.")
    lines = tellraw_commands(
        text, uuid=target["uuid"] if target else None, max_bytes=call.link.max_command_bytes
    )
    for line in lines:
        if is_failure(output := await game.command(line), line):
            if output == ["No player was found"]:
                return _undelivered("Nobody is online.")
            raise ToolkitError("game_error", f"The game did not show the message: {' '.join(output)}")
    to = {"name": target.get("name"), "uuid": target["uuid"]} if target else "everyone"
    return {"type": "reply", "found": True, "delivered": True, "to": to, "messages": len(lines)}


def _undelivered(why: str) -> Json:
    return {"type": "reply", "found": False, "delivered": False, "error": f"{why} Nothing was sent."}
