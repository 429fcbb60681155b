"""How much replay to ask for. No I/O.

The mod hangs up once 4 MiB are queued for a reader, so a large replay can end every connection that asks for
it. After a few such connections the link asks for less and less, and reports the rest as a gap.
"""

from toolkit.helpers import Json

PATIENCE = 3  # connections in a row that brought nothing
_BUFFER_EVENTS = 1024
_BEYOND_ANY = 2**31 - 1


class Replay:
    def __init__(self) -> None:
        self._failed_connections = 0
        self._newest: tuple[object, int] | None = None  # the run and its last event, at the latest welcome
        self.is_probing = False  # this connection only learns `_newest`

    def ask(self, place: Json) -> Json:
        """For the hello. A `lastSeq` without its `runId` skips a new run's events."""
        excess, self._failed_connections = self._failed_connections - PATIENCE, self._failed_connections + 1
        newest, self._newest = self._newest, None
        self.is_probing = excess >= 0 and newest is None
        if self.is_probing:
            return {"lastSeq": _BEYOND_ANY}
        if excess < 0 or newest is None:
            return {name: place[name] for name in ("runId", "lastSeq") if place}
        run, last = newest
        reached = place["lastSeq"] if place.get("runId") == run else 0
        return {"runId": run, "lastSeq": max(reached, last - (_BUFFER_EVENTS >> (excess + 1) // 2))}

    def welcomed(self, run: object, last: int) -> None:
        self._newest = run, last

    def made_progress(self) -> None:
        self._failed_connections = 0
