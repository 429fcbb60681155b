"""How many blocks each agent may change."""

from collections import Counter
from collections.abc import Callable

from attrs import frozen

from toolkit._base.errors import ToolkitError
from toolkit._features.edits.author import Author
from toolkit._interfaces.store import Store
from toolkit._settings.model import Policy


@frozen
class Allowance:
    _policy: Policy
    _store: Store  # for each agent, pairs of a minute since 1970 and the blocks that it changed then
    _now: Callable[[], float]

    def check(self, author: Author, blocks: int) -> None:
        for setting, wanted in (
            ("blocks_per_call", author.tally.blocks + blocks),
            ("blocks_per_hour", blocks),
        ):
            if wanted > (limit := getattr(self._policy, setting)):
                message = f"This would change up to {wanted:,} blocks, and the owner allows {limit:,}"
                raise ToolkitError("too_large", f"{message} (policy.{setting}).")
        if not blocks:
            return
        spent, limit = self._spent(author), self._policy.blocks_per_hour
        if (over := spent.total() + blocks - limit) > 0:
            last = next(minute for minute, count in sorted(spent.items()) if (over := over - count) <= 0)
            minutes, left = last + 61 - self._minute(), max(limit - spent.total(), 0)
            raise ToolkitError(
                "busy",
                f"{author.caller.name} has {left:,} of its {limit:,} blocks an hour left, "
                f"and this needs {blocks:,}. Try again in {minutes} minutes.",
                {"retryAfterSeconds": 60 * minutes},
            )

    def spend(self, author: Author, blocks: int) -> None:
        self.check(author, blocks)
        if blocks:
            spent = self._spent(author) + Counter({self._minute(): blocks})
            self._store.set(author.caller.name, list(spent.items()))
            author.tally.blocks += blocks

    def _spent(self, author: Author) -> Counter[int]:
        """In the last hour. What a wrong clock dated far ahead must not count for years."""
        now, stored = self._minute(), self._store.get(author.caller.name, ())
        return Counter({minute: count for minute, count in stored if abs(now - minute) <= 60})

    def _minute(self) -> int:
        return int(self._now() // 60)
