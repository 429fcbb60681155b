"""What an event's fields mean."""

from collections.abc import Iterable

from toolkit._base.errors import ToolkitError, did_you_mean
from toolkit._base.values import Json
from toolkit._interfaces.plugin import Served
from toolkit._settings.model import CATEGORIES


def category_of(kind: str) -> str:
    if kind in ("hello", "chat", "game", "mark"):
        return kind
    if kind.startswith("sample"):
        return "sample"
    return "error" if kind in ("error", "bridge_disconnected") or kind.endswith("_error") else "other"


def parse_categories(given: str | Iterable[str] | None) -> frozenset[str]:
    """From a list or comma-separated text. Nothing, or `*`, is everything."""
    words = given.split(",") if isinstance(given, str) else given or ()
    chosen = frozenset(word.strip().lower() for word in words) - {""}
    for word in chosen - CATEGORIES - {"*"}:
        hint = did_you_mean(word, CATEGORIES) or f" They are: {', '.join(sorted(CATEGORIES))}."
        raise ToolkitError("bad_request", f"There is no event category {word[:40]!r}.{hint}")
    return CATEGORIES if not chosen or "*" in chosen else chosen


def served_in(event: Json) -> Served:
    """Only chat has a speaker. The mod gives their UUID in the chat's context."""
    if event["category"] != "chat" or not isinstance(player := event.get("sender"), str):
        return Served(event["seq"])
    context = event.get("context")
    uuid = event.get("uuid") or (context.get("uuid") if isinstance(context, dict) else None)
    return Served(event["seq"], player, uuid if isinstance(uuid, str) else None)


def spoken_at(event: Json) -> float:
    """When an event happened. Only a replayed one is older than its arrival."""
    arrived = float(event["receivedAt"])
    if event.get("replay"):
        # An age measured on the game's own clock is best: its machine's time may not be ours.
        if isinstance(age := event.get("ageMillis"), int | float):
            return (arrived - max(0, min(age, arrived))) / 1000
        if isinstance(millis := event.get("millis"), int | float):
            return max(0, min(millis, arrived)) / 1000
    return arrived / 1000
