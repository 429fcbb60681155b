"""What in a receiver's filter can never match. It is no error: a newer mod or link may add event types."""

from collections.abc import Iterator

from toolkit._base.errors import did_you_mean
from toolkit._core.events.fields import category_of
from toolkit._settings.model import Filter

_BY_NAME = """hello chat game mark snapshot sample_start sample_progress sample_done auto_connect world_failed
    lan error bridge_disconnected bind_error portfile_error context_error task_error journal_error
    event_error"""
_CATEGORY_OF_TYPE = {
    **{kind: category_of(kind) for kind in _BY_NAME.split()},
    **dict.fromkeys(("join", "leave", "death", "advancement", "lag", "start", "stop"), "game"),
    "event_gap": "error",
    "approval_asked": "approval",
    "approval_answered": "approval",
    "tool_proposed": "approval",
}


def filter_warning(wanted: Filter) -> str | None:
    return " ".join(_problems(wanted)) or None


def _problems(wanted: Filter) -> Iterator[str]:
    def takes(category: str) -> bool:
        return category in wanted.events or "*" in wanted.events

    for kind in wanted.types:
        category = "plugin" if "." in kind else _CATEGORY_OF_TYPE.get(kind)
        if category and not takes(category):
            yield f"The type {kind[:80]!r} is in the category {category}, which is not in `events`."
        elif not (category or kind == "schedule"):
            yield f"No known event has the type {kind[:80]!r}.{did_you_mean(kind, _CATEGORY_OF_TYPE)}"
    if (wanted.pattern or wanted.senders) and not (takes("chat") and "chat" in (wanted.types or ["chat"])):
        yield "`pattern` and `senders` apply only to chat, which `events` or `types` leaves out."
    for name in wanted.senders:
        if "," in name or not 0 < len(name.strip()) <= 32:
            yield f"{name[:80]!r} in `senders` is not one player's name."
