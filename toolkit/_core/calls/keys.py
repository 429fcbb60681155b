"""Idempotency keys: a repeated call joins the first or gets its outcome, and nothing runs again."""

import contextlib
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

import trio
from attrs import Factory, define

from toolkit._base.errors import ToolkitError, error_from_json, error_to_json
from toolkit._base.values import Json, decode, encode
from toolkit._core.storage.journal import Journal

KEPT_SECONDS = 86400
MAX_KEY_LENGTH = 200
MAX_RUNNING = 4096
MAX_UNBOUND_BYTES = 16_384  # a longer result of a call that changed nothing is cheaper to read again

_NO_OUTCOME = (
    "A call with this key was sent, and its outcome was never recorded. It may have run; it is not run again."
)


@define(eq=False)
class Claim:
    """A key whose call is running. It is only in memory until it is bound."""

    journal: Journal
    agent: str
    key: str
    digest: str
    at: float
    is_bound: bool = False
    outcome: Json | None = None
    finished: trio.Event = Factory(trio.Event)

    def bind(self) -> None:
        self.journal.write(
            "REPLACE INTO keys VALUES (?,?,?,?,NULL)", self.agent, self.key, self.at, self.digest
        )
        self.is_bound = True

    def settle(self, result: object, error: ToolkitError | None, *, used: bool) -> None:
        """`used` is false where the call changed nothing, which leaves the key free."""
        self.outcome = error_to_json(error) if error else {"ok": True, "result": result}
        with contextlib.suppress(ToolkitError):  # a bound key with no outcome reads as result_unknown
            if used:
                outcome = encode(self.outcome)
                if self.is_bound or len(outcome) <= MAX_UNBOUND_BYTES:
                    row = (self.agent, self.key, self.at, self.digest, outcome)
                    self.journal.write("REPLACE INTO keys VALUES (?,?,?,?,?)", *row)
            elif self.is_bound:
                self.journal.write("DELETE FROM keys WHERE agent=? AND key=?", self.agent, self.key)


class Keys:
    def __init__(self, journal: Journal, start_task: Callable[[Callable[[], Awaitable[None]]], None]) -> None:
        self._journal = journal
        self._start_task = start_task
        self._running: dict[tuple[str, str], Claim] = {}
        self._starting: deque[tuple[Claim, Callable[[Claim], Awaitable[object]]]] = deque()

    async def once(
        self,
        agent: str,
        key: str,
        digest: str,
        run: Callable[[Claim], Awaitable[object]],
        patience: trio.CancelScope,
    ) -> Any:
        """`run` belongs to the core, so it outlives a caller who hangs up and comes back.

        `patience` ends the wait of a caller who joins a call that is already running.
        """
        if claim := self._running.get((agent, key)):
            _check_same(claim.digest, digest)
            with patience:
                await claim.finished.wait()
            if not claim.finished.is_set():
                raise ToolkitError(
                    "result_unknown", "The call with this key is still running. Repeat it to wait again."
                )
            return _unwrapped(claim.outcome)
        now = self._journal.now()
        select = "SELECT digest, outcome FROM keys WHERE agent=? AND key=? AND at>?"
        for stored_digest, outcome in self._journal.read(select, agent, key, now - KEPT_SECONDS):
            _check_same(stored_digest, digest)
            return _unwrapped(outcome and decode(outcome))
        if len(self._running) >= MAX_RUNNING:
            raise ToolkitError("busy", f"{MAX_RUNNING} keyed calls are already running. Try again shortly.")
        claim = self._running[agent, key] = Claim(self._journal, agent, key, digest, now)
        self._starting.append((claim, run))
        self._start_task(self._run_oldest)
        await claim.finished.wait()
        return _unwrapped(claim.outcome)

    def prune(self) -> bool:
        forget = "DELETE FROM keys WHERE rowid IN (SELECT rowid FROM keys WHERE at<? LIMIT 1000)"
        return self._journal.write(forget, self._journal.now() - KEPT_SECONDS).rowcount > 0

    async def _run_oldest(self) -> None:
        """Trio starts tasks in no set order, and calls must reach the game in theirs."""
        claim, run = self._starting.popleft()
        try:
            with contextlib.suppress(ToolkitError):  # it is in the claim's outcome
                await run(claim)
        finally:
            del self._running[claim.agent, claim.key]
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
