"""A player now, and a player at the moment they spoke."""

from typing import Annotated

from toolkit import Call, Effect, Param, operation
from toolkit.helpers import Json

from .sight.seeing import with_view

Who = Annotated[str, Param(max_length=256, description="Name or UUID")]
ContextId = Annotated[str, Param(max_length=256, description="From the chat event")]


@operation(effect=Effect.READ, requires=["player"], aliases=dict.fromkeys(("uuid", "name", "id"), "player"))
async def player(call: Call, player: Who) -> Json:
    """Where a player is now and what they are looking at. For the moment they spoke, use context."""
    reply = await call.game.player(player)
    if not reply.get("found"):
        absent = {"uuid": None, "name": None, "player": None, "error": reply.get("error")}
        return {"type": "player_context", "found": False, **absent}
    record = reply["player"] | ({"view": reply["view"]} if "view" in reply else {})
    extra: Json = {name: reply[name] for name in ("tick", "unavailable") if name in reply}
    identity = {"uuid": record.get("uuid"), "name": record.get("name")}
    return {"type": "player_context", "found": True, **identity, "player": record, **extra}


@operation(
    effect=Effect.READ,
    requires=["context"],
    offline=True,
    aliases=dict.fromkeys(("id", "contextId"), "context_id"),
)
async def context(call: Call, context_id: ContextId) -> Json:
    """Who spoke, where they stood and what they looked at, frozen at the moment of a chat message.

    If `found` is false, say so; never use another player's position in its place.
    """
    known = await call.game.context(context_id)
    if known["status"] == "ok":
        known["context"] = await with_view(call, known["context"])
    return {"type": "context_bundle", "id": context_id, "found": known["status"] == "ok", **known}
