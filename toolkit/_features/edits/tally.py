"""What one call has done to blocks so far, and whom it does that for."""

from attrs import Factory, define

from toolkit._core.calls.call import RunningCall
from toolkit._core.calls.ledger import Attachment
from toolkit._core.policy.origins import speaker_key
from toolkit.gamedata import (
    Position,
)
from toolkit.worlds import Block


@define
class Tally(Attachment):
    blocks: int = 0
    edit: int | None = None  # the last that it began
    raw_edit: int | None = None  # the one that holds all its own commands
    containers: dict[tuple[str, Position], Block] = Factory(dict)  # as that edit left them
    commands: int = 0  # of its own, that change blocks
    counts_functions: bool = False  # its caller wrote one. A tool's or a plugin's are the owner's choice.
    quiet: set[str] = Factory(set)  # the dimensions in which operators get no feedback, until it ends
    flush_seconds: float | None = None  # for which it has made the game stand, and not yet reported that

    def take_flush_millis(self) -> int | None:
        seconds, self.flush_seconds = self.flush_seconds, None
        return None if seconds is None else round(seconds * 1000)

    def for_result(self) -> dict[str, int]:
        return {"edit": self.raw_edit} if self.raw_edit else {}

    def for_error(self) -> dict[str, int]:
        return {"edit": self.edit} if self.edit else {}


def served_by(call: RunningCall) -> str | None:
    """Equal for calls that serve one speaker, or else one event. None for a call that proves neither."""
    origin = call.origin
    return (speaker_key(origin) or f"event:{origin.serves.seq}") if origin else None
