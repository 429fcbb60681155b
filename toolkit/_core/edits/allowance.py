"""How many blocks each agent may change."""

import math
from collections import Counter, defaultdict

import trio

from toolkit._base.errors import ToolkitError
from toolkit._core.edits.author import Author
from toolkit._settings.model import Policy


class Allowance:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._spent: defaultdict[str, Counter[int]] = defaultdict(Counter)  # by agent, then by minute

    def check(self, author: Author, blocks: int) -> None:
        for setting, wanted in (
            ("blocks_per_call", author.tally.blocks + blocks),
            ("blocks_per_hour", blocks),
        ):
            if wanted > (limit := getattr(self._policy, setting)):
                message = f"This would change up to {wanted:,} blocks, and the owner allows {limit:,}"
                raise ToolkitError("too_large", f"{message} (policy.{setting}).")
        spent, now = self._spent[author.caller.name], _minute()
        for minute in [each for each in spent if each < now - 60]:
            del spent[minute]
        limit = self._policy.blocks_per_hour
        if (over := spent.total() + blocks - limit) > 0:
            last = next(minute for minute, count in spent.items() if (over := over - count) <= 0)
            raise ToolkitError(
                "busy",
                f"{author.caller.name} has {limit - spent.total():,} of its {limit:,} blocks an hour left, "
                f"and this needs {blocks:,}. Try again in {last + 61 - now} minutes.",
                {"retryAfterSeconds": 60 * (last + 61 - now)},
            )

    def spend(self, author: Author, blocks: int) -> None:
        self.check(author, blocks)
        author.tally.blocks += blocks
        self._spent[author.caller.name][_minute()] += blocks


def _minute() -> int:
    return math.floor(trio.current_time() / 60)
