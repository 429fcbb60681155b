"""Our latest writes, by id. The mod's ledger can then say what became of them, after a crash of ours too."""

import contextlib
import secrets

from toolkit import Store, ToolkitError
from toolkit.links import Request

_LEDGER_SIZE = 1024
_KEY = "control.writes.v1"


class Writes:
    """An id is a prefix and a number. The ledger spans connections, so each process has a new prefix."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._prefix = f"toolkit-{secrets.token_hex(8)}"
        self._unanswered: dict[str, Request] = {}
        self._next = self._answered_below = 0
        # For each prefix, the numbers whose echoes may not have been journalled yet.
        self._recent: dict[str, list[int]] = store.get(_KEY, {})
        self._saved = dict(self._recent)
        self.recalled: set[str] = set()  # looked up in the ledger since the last `age`
        self._prefixes = {self._prefix, *self._recent}

    def name(self, request: Request) -> str:
        name, first = f"{self._prefix}:{self._next}", self._recent.get(self._prefix, [self._next])[0]
        self._next += 1
        self._recent[self._prefix] = [first, self._next]
        self._unanswered[name] = request
        return name

    def save(self) -> None:
        if self._recent != self._saved:
            with contextlib.suppress(ToolkitError):  # the journal has logged why
                self._store.set(_KEY, self._recent)
                self._saved = dict(self._recent)

    def unanswered(self) -> dict[str, Request]:
        self._unanswered = {name: request for name, request in self._unanswered.items() if not request.done}
        return dict(self._unanswered)

    def unrecalled(self) -> list[str]:
        spans = ((prefix, range(*span)[-_LEDGER_SIZE:]) for prefix, span in self._recent.items())
        names = [f"{prefix}:{number}" for prefix, numbers in spans for number in numbers][-_LEDGER_SIZE:]
        return [name for name in names if name not in self.recalled]

    def is_ours(self, name: object) -> bool:
        return str(name).partition(":")[0] in self._prefixes

    def give_up(self, why: str) -> None:
        for request in self.unanswered().values():
            request.lose(why)
        self._recent, self._answered_below = {}, self._next

    def age(self) -> None:
        """Forget those that had been answered by the time of the previous call."""
        first = self._answered_below
        self.recalled.clear()
        self._recent = {self._prefix: [first, self._next]} if first < self._next else {}
        self._answered_below = next((int(name.partition(":")[2]) for name in self.unanswered()), self._next)
        self.save()
