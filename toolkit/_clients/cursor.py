"""A reader's place in the event journal. No I/O, so the async and blocking streams share it."""

from collections.abc import Iterable
from typing import Any

from toolkit._base.errors import ToolkitError
from toolkit._base.event import Event

POLL_SECONDS = 30
_PAGE = 500


def dropped_event(since: int) -> Event:
    message = f"Some events after {since} are no longer in the journal."
    return Event(type="events_dropped", category="error", dropped=True, message=message)


class Cursor:
    def __init__(self, categories: Iterable[str], since: int | None) -> None:
        self._category = ",".join(categories)
        self._stream_id: str | None = None
        self.since = since

    def query(self) -> dict[str, Any]:
        """The parameters of the next `events` call."""
        if self.since is None:
            return {"category": self._category, "limit": 1}
        place = {"since": self.since, "stream_id": self._stream_id}
        return place | {"category": self._category, "limit": _PAGE, "wait": POLL_SECONDS}

    def advance(self, page: dict[str, Any]) -> list[Event]:
        since, self.since, self._stream_id = self.since, page["next"], page["streamId"]
        if since is None:  # that call only found out where "now" is
            return []
        events = [Event(event) for event in page["events"]]
        return [dropped_event(since), *events] if page["dropped"] else events

    def pause_after(self, error: ToolkitError) -> float:
        """Seconds to wait out a daemon's restart. Other errors are raised."""
        if self.since is None or not (error.retryable or error.code == "result_unknown"):
            raise error
        return 0.5
