"""A player now, and a player at the moment they spoke."""

import contextlib
from typing import Annotated

from toolkit import Effect, Param, ToolkitError
from toolkit._core.call import RunningCall
from toolkit._core.game import GamePort
from toolkit._json import Json
from toolkit._operation import builtin

Who = Annotated[str, Param(max_length=256, description="Name or UUID")]
ContextId = Annotated[str, Param(max_length=256, description="From the chat event")]


@builtin(Effect.READ, requires=["player"], aliases=dict.fromkeys(("uuid", "name", "id"), "player"))
async def player(call: RunningCall, player: Who) -> Json:
    """Where a player is now and what they are looking at. For the moment they spoke, use context."""
    reply = await call.game.player(player)
    if not reply.get("found"):
        absent = {"uuid": None, "name": None, "player": None, "error": reply.get("error")}
        return {"type": "player_context", "found": False, **absent}
    record = reply["player"] | ({"view": reply["view"]} if "view" in reply else {})
    extra: Json = {name: reply[name] for name in ("tick", "unavailable") if name in reply}
    identity = {"uuid": record.get("uuid"), "name": record.get("name")}
    return {"type": "player_context", "found": True, **identity, "player": record, **extra}


@builtin(
    Effect.READ, requires=["context"], offline=True, aliases=dict.fromkeys(("id", "contextId"), "context_id")
)
async def context(call: RunningCall, context_id: ContextId) -> Json:
    """Who spoke, where they stood and what they looked at, frozen at the moment of a chat message.

    If `found` is false, say so; never use another player's position in its place.
    """
    contexts, game = call.core.contexts, call.game
    known = contexts.find(context_id)
    if known is None:
        known = _from_game(await game.request("context", id=context_id))
    elif known["source"] == "event" and game.link.connected:  # the whole bundle may still be on its way
        with contextlib.suppress(ToolkitError):
            fresh = _from_game(await game.request("context", id=context_id))
            known = fresh if fresh["status"] == "ok" else known
    return {"type": "context_bundle", "id": context_id, "found": known["status"] == "ok", **known}


async def find_online(game: GamePort, who: str) -> Json | None:
    """`name`, `uuid`, `dimension` and position of an online player, on any link."""
    if "player" in game.capabilities:
        reply = await game.player(who)
        return reply["player"] if reply.get("found") else None
    wanted = who.strip().lower()
    for listed in (await game.state()).get("playerList", ()):
        if wanted == listed["name"].lower() or wanted.replace("-", "") == listed["uuid"].replace("-", ""):
            return dict(listed)
    return None


def _from_game(reply: Json) -> Json:
    found = {name: reply.get(name) for name in ("status", "context", "ageMillis")}
    return found | {"source": "game"}
