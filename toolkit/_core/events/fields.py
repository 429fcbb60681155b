"""What an event's fields mean."""

from collections.abc import Iterable

from toolkit._base.errors import ToolkitError, did_you_mean
from toolkit._base.event import Event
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


def served_in(event: Event) -> Served:
    """Only chat has a speaker."""
    player = event.player if event.category == "chat" else None
    return Served(event.seq) if player is None else Served(event.seq, player, event.uuid)
