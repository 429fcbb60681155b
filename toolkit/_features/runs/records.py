"""The record of each run of a command receiver: who asked, what it called and what came of it."""

import contextlib
from collections.abc import Awaitable, Mapping
from typing import Any

import msgspec
from attrs import define
from msgspec.structs import replace

from toolkit import Event
from toolkit._base.errors import ToolkitError, clipped
from toolkit._base.values import encode
from toolkit._core.events.fields import served_in
from toolkit._core.policy.people import Account
from toolkit._core.policy.verdicts import Verdict, verdict_on
from toolkit._core.storage.journal import Journal
from toolkit._features.deliveries.backlog import Deliveries
from toolkit._features.deliveries.letters import Letters
from toolkit._features.runs.launch import Started
from toolkit._features.runs.results import RunCall, RunEntry
from toolkit._interfaces.plugin import Served
from toolkit._settings.model import Retention

MAX_CALLS = 200  # listed for each run; the rest are counted
INTERRUPTED = "The daemon stopped during this run."
_MAX_TEXT = 2000
_MAX_ANSWER = 20_000
_MAX_CALL_TEXT = 500
_DAY = 86400


@define
class Run:
    """A run that is going on. The calls made with its token report to it."""

    _journal: Journal
    _deliveries: Deliveries
    id: int
    receiver: str
    serves: Served
    has_answered: bool = False  # by `reply`, which stands in for what it prints
    has_spoken: bool = False  # in any way
    calls: int = 0

    @property
    def has_acted(self) -> bool:
        return bool(self._journal.value("SELECT acted FROM runs WHERE id=?", self.id))

    def acts(self) -> None:
        """In the transaction before a change. With its delivery gone, no crash can start the run again."""
        self._journal.write("UPDATE runs SET acted=1 WHERE id=?", self.id)
        self._deliveries.spend(self.receiver, self.serves.seq)

    async def listing(self, operation: str, params: object, call: Awaitable[Any]) -> Any:
        """Await a call, and keep it in the record. One with no outcome there was cut short."""
        self.calls = number = self.calls + 1
        self._keep("UPDATE runs SET calls=? WHERE id=?", number, self.id)
        if number > MAX_CALLS:
            return await call
        row = (self.id, number, self._journal.now(), clipped(operation), _words(params))
        self._keep("INSERT INTO run_calls VALUES (?,?,?,?,?,NULL,NULL,NULL)", *row)
        try:
            result = await call
        except ToolkitError as error:
            self._ended(number, verdict_on(None, error))
            raise
        self._ended(number, verdict_on(result, None))
        return result

    def replying(self, to: Account | None) -> None:
        """An empty answer is one that left. Should we stop now, its speaker is owed no apology."""
        if self._answers(to):
            self._keep("UPDATE runs SET answer=coalesce(answer, '') WHERE id=?", self.id)

    def replied(self, text: str, to: Account | None) -> None:
        """A reply was shown to that player, or to everyone."""
        if self._answers(to):
            self.has_answered = True
            self.said(text)

    def said(self, text: str) -> None:
        self.has_spoken = True
        longer = "substr(coalesce(nullif(answer, '') || char(10), '') || ?, 1, ?)"
        self._keep(f"UPDATE runs SET answer={longer} WHERE id=?", text, _MAX_ANSWER, self.id)

    def _answers(self, to: Account | None) -> bool:
        """A reply to somebody else answers nobody."""
        return not (to and self.serves.player) or to.uuid == self.serves.uuid or to.name == self.serves.player

    def _ended(self, number: int, verdict: Verdict) -> None:
        outcome, message, _ = verdict
        update = "UPDATE run_calls SET outcome=?, message=?, ended=? WHERE run=? AND number=?"
        shown = message and clipped(message, _MAX_CALL_TEXT)
        self._keep(update, outcome, shown, self._journal.now(), self.id, number)

    def _keep(self, sql: str, *values: object) -> None:
        with contextlib.suppress(ToolkitError):  # the journal has logged why, and the call stands
            self._journal.write(sql, *values)


def _words(params: object) -> str:
    """They are not validated yet."""
    try:
        return clipped(encode(params).decode(), _MAX_CALL_TEXT)
    except (ValueError, TypeError, RecursionError):
        return "(unreadable)"


class Runs:
    def __init__(
        self, journal: Journal, retention: Retention, deliveries: Deliveries, letters: Letters
    ) -> None:
        self._letters = letters
        self._journal = journal
        self._retention = retention
        self._deliveries = deliveries
        journal.write("UPDATE runs SET outcome='interrupted', error=? WHERE outcome IS NULL", INTERRUPTED)

    def begin(self, receiver: str, agent: str, event: Event) -> Run:
        serves, text = served_in(event), clipped(event.text or "", _MAX_TEXT)
        asked = (serves.seq, event.type, serves.player, serves.uuid, event.display_name, text)
        row = (receiver, agent, *asked, event.happened_at, self._journal.now())
        columns = "receiver, agent, seq, type, player, uuid, shown_as, text, asked, at"
        made = self._journal.write(f"INSERT INTO runs ({columns}) VALUES (?,?,?,?,?,?,?,?,?,?)", *row)
        return Run(self._journal, self._deliveries, made.lastrowid or 0, receiver, serves)

    def note(self, run: int, **columns: object) -> None:
        changes = ", ".join(f"{name}=?" for name in columns)
        self._journal.write(f"UPDATE runs SET {changes} WHERE id=?", *columns.values(), run)

    def cut_short(self) -> list[tuple[int, Served, bool, Started]]:
        """What the last daemon left: each run, whether its speaker is owed a word, and its process."""
        rows = self._journal.read(
            "SELECT id, seq, player, uuid, acted AND answer IS NULL AND at>?, process FROM runs "
            "WHERE outcome='interrupted' AND process IS NOT NULL",
            self._journal.now() - 1800,
        )
        return [
            (run, Served(*serves), bool(is_owed), msgspec.convert(self._journal.decode(process), Started))
            for run, *serves, is_owed, process in rows
        ]

    def in_a_day(self, receiver: str, player: str | None = None) -> int:
        """Those of the last 24 hours whose program was started."""
        count = (
            "SELECT count(*) FROM runs WHERE receiver=?1 AND at>?2 AND outcome IS NOT 'not_started' "
            "AND (?3 IS NULL OR coalesce(player, shown_as)=?3 COLLATE NOCASE)"
        )
        return int(self._journal.value(count, receiver, self._journal.now() - _DAY, player))

    def list(self, wanted: Mapping[str, str | int | None], limit: int) -> list[RunEntry]:
        """The newest `limit`, oldest first. `wanted` has a value or None for each of `_FILTERS`."""
        given = {_FILTERS[name]: value for name, value in wanted.items() if value is not None}
        select = f"SELECT {_COLUMNS} FROM runs WHERE {' AND '.join(given) or 1} ORDER BY id DESC LIMIT ?"
        return [self._entry(*row) for row in reversed(self._journal.read(select, *given.values(), limit))]

    def prune(self) -> bool:
        """The cap counts a day's runs, so those stay however short the retention."""
        too_old = self._journal.now() - max(self._retention.event_days, 1) * _DAY
        oldest = "SELECT id FROM runs ORDER BY id LIMIT 100"
        return self._journal.write(f"DELETE FROM runs WHERE id IN ({oldest}) AND at<?", too_old).rowcount > 0

    def _entry(
        self, asked: float, at: float, ended: float | None, outcome: str | None, acted: int, *shown: Any
    ) -> RunEntry:
        run, receiver, _, seq, *_ = shown
        select = (
            "SELECT operation, words, outcome, message, at, ended FROM run_calls WHERE run=? ORDER BY number"
        )
        unended = "result_unknown" if outcome else "running"
        calls = [
            RunCall(operation, params, code or unended, message, _seconds(*times))
            for operation, params, code, message, *times in self._journal.read(select, run)
        ]
        is_dead = self._journal.value("SELECT dead FROM deliveries WHERE receiver=? AND seq=?", receiver, seq)
        entry = RunEntry(
            *shown,  # type: ignore[misc]
            asked_at=int(asked * 1000),
            at=int(at * 1000),
            seconds=_seconds(at, ended if outcome else self._journal.now()),
            outcome=outcome or "running",
            acted=bool(acted),
            delivery=None if is_dead is None else "dead" if is_dead else "waiting",
            advice=None,
            calls=calls,
            stale=self._letters.staleness(receiver, seq),
        )
        return replace(entry, advice=_advice(entry))


def _advice(run: RunEntry) -> str | None:
    if run.outcome == "silent":
        return "It chose not to answer, so the player heard nothing."
    if not run.error:
        return None
    if run.acted:
        return "It had changed or said something, so it is never started again. Look at its calls."
    if run.delivery == "dead":
        retry = f"toolkit deliveries retry {run.seq} --receiver {run.receiver}"
        if run.stale:
            return f"It changed nothing in the game. {run.stale} If it is still wanted, `{retry}` starts it."
        return f"It changed nothing in the game. Once the cause is mended, `{retry}` starts it again."
    return "It changed nothing in the game." + " Its event is tried again." * (run.delivery == "waiting")


def _seconds(began: float, ended: float | None) -> float | None:
    return None if ended is None else round(max(0, ended - began), 3)


_COLUMNS = """asked, at, ended, outcome, acted,
    id, receiver, agent, seq, type, player, text, nullif(answer, ''),
    printed, error, stderr, shown_as, calls"""
_FILTERS = {
    "id": "id=?",
    "before": "id<?",
    "receiver": "receiver=?",
    "outcome": "coalesce(outcome, 'running')=?",
    "player": "player=? COLLATE NOCASE",
    "contains": """instr(casefold(printf(
        '%s %s %s %s %s %s %s %s', player, shown_as, text, answer, printed, error, stderr,
        (SELECT group_concat(printf('%s %s %s %s', operation, words, run_calls.outcome, message), ' ')
            FROM run_calls WHERE run=id)
    )), casefold(?))""",
}
