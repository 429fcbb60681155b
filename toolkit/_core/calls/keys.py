"""Idempotency keys: a repeated call joins the first or gets its outcome, and nothing runs again."""

import contextlib
import functools
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable
from typing import Any

import trio
from attrs import Factory, define

from toolkit._base.errors import ToolkitError, error_from_json, error_to_json
from toolkit._base.values import Json, decode, encode
from toolkit._core.policy.budgets import Budget
from toolkit._core.storage.journal import Journal

KEPT_SECONDS = 86400
MAX_KEY_LENGTH = 200
MAX_RUNNING = 4096  # for each agent
MAX_UNBOUND_BYTES = 16_384  # a longer result of a call that changed nothing is cheaper to read again
# For each agent: past the first, reads are not kept; past the second, nor are long outcomes of changes.
READS_KEPT_BELOW, OUTCOMES_KEPT_BELOW, MAX_BYTES = 2 << 20, 32 << 20, 64 << 20

_ROW_BYTES = 200
_SIZES = f"SELECT agent, sum({_ROW_BYTES} + length(key) + coalesce(length(outcome), 0)) FROM keys"
_TOO_LONG = "A call with this key has run, but its outcome was too long to keep. It is not run again."
_NO_OUTCOME = (
    "A call with this key was sent, and its outcome was never recorded. It may have run; it is not run again."
)


@define(eq=False)
class Claim:
    """A key whose call is running. It is only in memory until it is bound."""

    table: "_Table"
    agent: str
    key: str
    digest: str
    at: float
    is_bound: bool = False
    outcome: Json | None = None
    finished: trio.Event = Factory(trio.Event)

    def bind(self) -> None:
        self.table.put(self, None)
        self.is_bound = True

    def settle(self, result: object, error: ToolkitError | None, *, used: bool) -> None:
        """`used` is false where the call changed nothing, which leaves the key free."""
        self.outcome = error_to_json(error) if error else {"ok": True, "result": result}
        with contextlib.suppress(ToolkitError):  # a bound key with no outcome reads as result_unknown
            if not used:
                if self.is_bound:
                    self.table.delete(self)
                return
            outcome, spent = encode(self.outcome), self.table.bytes[self.agent]
            if (
                self.is_bound
                and len(outcome) > MAX_UNBOUND_BYTES
                and spent + len(outcome) > OUTCOMES_KEPT_BELOW
            ):
                outcome = encode(error_to_json(ToolkitError("result_unknown", _TOO_LONG)))
            if self.is_bound or (len(outcome) <= MAX_UNBOUND_BYTES and spent < READS_KEPT_BELOW):
                self.table.put(self, outcome)


class _Table:
    """The keys in the journal, and about how many bytes each agent's take."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.bytes: Counter[str] = Counter(dict(journal.read(f"{_SIZES} GROUP BY agent")))

    def get(self, agent: str, key: str) -> tuple[str, Json | None] | None:
        """A key's digest and outcome."""
        select = "SELECT digest, outcome FROM keys WHERE agent=? AND key=? AND at>?"
        for digest, outcome in self._journal.read(select, agent, key, self._journal.now() - KEPT_SECONDS):
            return digest, outcome and decode(outcome)
        return None

    def put(self, claim: Claim, outcome: bytes | None) -> None:
        row = (claim.agent, claim.key, claim.at, claim.digest, outcome)
        self._journal.write("REPLACE INTO keys VALUES (?,?,?,?,?)", *row)
        self.bytes[claim.agent] += len(outcome or b"") + (
            0 if claim.is_bound else _ROW_BYTES + len(claim.key)
        )

    def delete(self, claim: Claim) -> None:
        self._journal.write("DELETE FROM keys WHERE agent=? AND key=?", claim.agent, claim.key)
        self.bytes[claim.agent] -= _ROW_BYTES + len(claim.key)

    def prune(self) -> bool:
        old = "SELECT rowid FROM keys WHERE at<? ORDER BY at LIMIT 1000"
        too_old = self._journal.now() - KEPT_SECONDS
        freed = self._journal.read(f"{_SIZES} WHERE rowid IN ({old}) GROUP BY agent", too_old)
        self._journal.write(f"DELETE FROM keys WHERE rowid IN ({old})", too_old)
        self.bytes.subtract(dict(freed))
        return bool(freed)


Run = Callable[[Claim], Awaitable[object]]


class Keys:
    def __init__(self, journal: Journal, start_task: Callable[[Callable[[], Awaitable[None]]], None]) -> None:
        self._now = journal.now
        self._table = _Table(journal)
        self._start_task = start_task
        self._running: defaultdict[str, dict[str, Claim]] = defaultdict(dict)
        self._starting: defaultdict[str, deque[tuple[Claim, Run, contextlib.ExitStack]]] = defaultdict(deque)

    async def once(
        self,
        agent: str,
        key: str,
        digest: str,
        run: Run,
        patience: trio.CancelScope,
        budget: Budget,
        size: int,
    ) -> Any:
        """`run` belongs to the core, so it outlives a caller who hangs up and comes back.

        `patience` ends the wait of a caller who joins a call that is already running.
        """
        running = self._running[agent]
        if claim := running.get(key):
            _check_same(claim.digest, digest)
            with patience:
                await claim.finished.wait()
            if not claim.finished.is_set():
                raise ToolkitError(
                    "result_unknown", "The call with this key is still running. Repeat it to wait again."
                )
            return _unwrapped(claim.outcome)
        if stored := self._table.get(agent, key):
            _check_same(stored[0], digest)
            return _unwrapped(stored[1])
        if len(running) >= MAX_RUNNING:
            raise ToolkitError("busy", f"{MAX_RUNNING} keyed calls are already running. Try again shortly.")
        if budget.is_limited and self._table.bytes[agent] > MAX_BYTES:
            raise ToolkitError("busy", f"{agent} has used as many keys in a day as it may. Try again later.")
        room = contextlib.ExitStack()
        room.enter_context(budget.holding(size))
        claim = running[key] = Claim(self._table, agent, key, digest, self._now())
        self._starting[agent].append((claim, run, room))
        self._start_task(functools.partial(self._run_oldest, agent, budget))
        await claim.finished.wait()
        return _unwrapped(claim.outcome)

    def digest_of(self, agent: str, key: str) -> str | None:
        if claim := self._running[agent].get(key):
            return claim.digest
        return (self._table.get(agent, key) or (None,))[0]

    def outcome_of(self, agent: str, key: str) -> Json | None:
        return (self._table.get(agent, key) or (None, None))[1]

    def reset_budget(self, agent: str) -> None:
        """For a name that has been added anew, which deletes its keys."""
        del self._table.bytes[agent]

    def prune(self) -> bool:
        return self._table.prune()

    async def _run_oldest(self, agent: str, budget: Budget) -> None:
        """Trio starts tasks in no set order, and calls must reach the game in theirs."""
        with trio.CancelScope(shield=True):  # a claim must be settled, even as the daemon ends
            await budget.turn()
        claim, run, room = self._starting[agent].popleft()
        try:
            with room, contextlib.suppress(ToolkitError):  # it is in the claim's outcome
                await run(claim)
        finally:
            del self._running[agent][claim.key]
            claim.finished.set()


def _check_same(first: str, again: str) -> None:
    if first != again:
        raise ToolkitError("bad_request", "This key was used for a different call. Use a new key.")


def _unwrapped(outcome: Json | None) -> Any:
    if outcome is None:
        raise ToolkitError("result_unknown", _NO_OUTCOME)
    if not outcome["ok"]:
        raise error_from_json(outcome)
    return outcome["result"]
