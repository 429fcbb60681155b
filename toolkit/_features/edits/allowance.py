"""How many blocks each agent may change, what one call has done to blocks so far, and for whom."""

from collections import Counter

from attrs import Factory, define

from toolkit import ToolkitError
from toolkit._core.calls.call import RunningCall
from toolkit._core.calls.ledger import Attachment
from toolkit._core.policy.people import speaker_key
from toolkit._core.storage.journal import Journal
from toolkit._core.storage.store import JournalStore
from toolkit._settings.model import Policy
from toolkit.gamedata import Position
from toolkit.worlds import Block


class Allowance:
    def __init__(self, policy: Policy, journal: Journal) -> None:
        self._policy = policy
        # For each agent, pairs of a minute since 1970 and the blocks that it changed then.
        self._store = JournalStore(journal, "blocks_spent")
        self._now = journal.now

    def check(self, call: RunningCall, blocks: int) -> None:
        for setting, wanted in (
            ("blocks_per_call", call.attached(Tally).blocks + blocks),
            ("blocks_per_hour", blocks),
        ):
            if wanted > (limit := getattr(self._policy, setting)):
                message = f"This would change up to {wanted:,} blocks, and the owner allows {limit:,}"
                raise ToolkitError("too_large", f"{message} (policy.{setting}).")
        if not blocks:
            return
        spent, limit = self._spent(call), self._policy.blocks_per_hour
        if (over := spent.total() + blocks - limit) > 0:
            last = next(minute for minute, count in sorted(spent.items()) if (over := over - count) <= 0)
            minutes, left = last + 61 - self._minute(), max(limit - spent.total(), 0)
            raise ToolkitError(
                "busy",
                f"{call.agent.name} has {left:,} of its {limit:,} blocks an hour left, "
                f"and this needs {blocks:,}. Try again in {minutes} minutes.",
                {"retryAfterSeconds": 60 * minutes},
            )

    def spend(self, call: RunningCall, blocks: int) -> None:
        self.check(call, blocks)
        if blocks:
            spent = self._spent(call) + Counter({self._minute(): blocks})
            self._store.set(call.agent.name, list(spent.items()))
            call.attached(Tally).blocks += blocks

    def _spent(self, call: RunningCall) -> Counter[int]:
        """In the last hour. What a wrong clock dated far ahead must not count for years."""
        now, stored = self._minute(), self._store.get(call.agent.name, ())
        return Counter({minute: count for minute, count in stored if abs(now - minute) <= 60})

    def _minute(self) -> int:
        return int(self._now() // 60)


@define
class Tally(Attachment):
    blocks: int = 0
    edit: int | None = None  # the last that it began
    cut_short: tuple[int, int] | None = None  # the blocks that it then set, and those that it was to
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
        how_far = dict(zip(("blocksSet", "blocksPlanned"), self.cut_short or (), strict=False))
        return {"edit": self.edit} | how_far if self.edit else {}


def served_by(call: RunningCall) -> str | None:
    """Equal for calls that serve one speaker, or else one event. None for a call that proves neither."""
    origin = call.origin
    return (speaker_key(origin) or f"event:{origin.serves.seq}") if origin else None
