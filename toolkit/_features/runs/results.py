"""A run as the owner is shown it."""

from toolkit._base.values import Record


class RunCall(Record, frozen=True):
    operation: str
    params: str
    outcome: str
    message: str | None
    seconds: float | None


class RunEntry(Record, frozen=True):
    id: int
    receiver: str
    agent: str
    seq: int
    type: str
    player: str | None
    text: str
    answer: str | None
    printed: str | None
    error: str | None
    stderr: str | None
    display_name: str | None
    call_count: int
    asked_at: int
    at: int
    seconds: float | None
    outcome: str
    acted: bool
    delivery: str | None
    advice: str | None
    calls: list[RunCall]
    stale: str | None = None  # why its dead letter is
