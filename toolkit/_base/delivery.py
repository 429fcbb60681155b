"""An event as it waits for a receiver. It stands apart so that a script can read events without msgspec."""

from typing import Self

import msgspec

from toolkit._base.event import Event
from toolkit._base.values import Json, Record


class Delivery(Record, frozen=True):
    seq: int
    attempts: int
    seconds_left: float  # until it is too old to act on
    event: Event
    ticket: str | None = None
    token: str | None = None  # of a run that a worker starts
    job: str | None = None
    server: str | None = None

    @classmethod
    def from_json(cls, sent: Json) -> Self:
        return msgspec.convert(sent, cls, dec_hook=lambda kind, value: kind(value))
