"""Greets each player who joins, and can give a newcomer a gift."""

from typing import Any

import attrs

from toolkit import Plugin, on, player_target, resource_id


@attrs.frozen
class Settings:
    gift: str | None = None  # an item, such as "bread"


@on("join")
async def greet(plugin: Plugin, event: dict[str, Any]) -> None:
    if event.get("replay"):  # they joined while the daemon was down
        return
    player = event["player"]
    key = f"seen:{event['uuid'] or player}"
    if plugin.store.get(key):
        await plugin.invoke("reply", player=player, text=f"Welcome back, {player}!")
        return
    plugin.store.set(key, True)
    await plugin.invoke("reply", player=player, text=f"Welcome, {player}!")
    if gift := plugin.settings.gift:
        await plugin.invoke("command", command=f"give {player_target(player)} {resource_id(gift)}")
