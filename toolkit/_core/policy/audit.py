"""Every change and every refusal. A change is written here before it is sent."""

from collections import Counter
from collections.abc import Mapping

import trio

from toolkit._base.effect import Effect
from toolkit._base.errors import clipped
from toolkit._base.values import Json, decode, encode, to_json
from toolkit._core.policy.verdicts import AuditEntry, Fault, Verdict
from toolkit._core.storage.journal import Journal
from toolkit._settings.model import Retention

_MINOR_SHARE = 0.1  # of an agent's room, for speech and refusals
_MAX_PARAMS_BYTES = 8192
_MAX_STEP = 32_768
_MAX_MESSAGE = 4000
_SIZE = (
    "150 + length(params) + coalesce(length(message), 0) "
    "+ (SELECT total(20 + length(CAST(step AS BLOB))) FROM audit_steps WHERE entry=audit.id) "
    "+ (SELECT total(30 + length(CAST(command || reason AS BLOB))) FROM audit_faults WHERE entry=audit.id)"
)
_MAX_FAULT_TEXT = 500
_SEARCHED_AT_ONCE = 500  # entries, before others have their turn
_COLUMNS = "id, at, agent, transport, operation, effect, params, code, message, player"
_FILTERS = {
    "id": "id=?{0}",
    "agent": "agent=?{0}",
    "player": "lower(player)=lower(?{0})",
    "outcome": "(coalesce(code, 'running')=?{0} OR (?{0}='not_ok' AND code<>'ok'))",
    "contains": "(instr(casefold(printf('%s %s %s', operation, params, message)), casefold(?{0})) "
    "OR EXISTS (SELECT 1 FROM audit_steps WHERE entry=id AND instr(casefold(step), casefold(?{0}))) "
    "OR EXISTS (SELECT 1 FROM audit_faults WHERE entry=id "
    "AND instr(casefold(command || ' ' || reason), casefold(?{0}))))",
}


Filters = Mapping[str, str | int | None]  # by the names of `_FILTERS`


class Audit:
    """Each agent has room of its own, and within it the minor entries have theirs.

    So no flood pushes out another agent's entries, nor the record of what this one changed.
    """

    def __init__(self, journal: Journal, retention: Retention) -> None:
        self._retention = retention
        self._journal = journal
        died = "code='result_unknown', message='The daemon died meanwhile.'"
        journal.write(f"UPDATE audit SET {died}, bytes={_SIZE} WHERE code IS NULL")
        sizes = journal.read("SELECT agent, is_minor, sum(bytes) FROM audit WHERE bytes>0 GROUP BY 1, 2")
        self._bytes = Counter({(agent, is_minor): size for agent, is_minor, size in sizes})

    def begin(
        self,
        agent: str,
        transport: str,
        operation: str,
        effect: Effect,
        params: Json,
        *,
        is_minor: bool,
        ask: str | None = None,
        player: str | None = None,
    ) -> int:
        data = encode(params)
        if len(data) > _MAX_PARAMS_BYTES:  # the steps hold each command whole
            data = encode({"cut": data[:_MAX_PARAMS_BYTES].decode(errors="ignore"), "bytes": len(data)})
        columns = "at, agent, transport, operation, effect, params, is_minor, ask, player"
        row = (self._journal.now(), agent, transport, operation, effect, data, is_minor, ask, player)
        return (
            self._journal.write(f"INSERT INTO audit ({columns}) VALUES (?,?,?,?,?,?,?,?,?)", *row).lastrowid
            or 0
        )

    def step(self, entry: int, number: int, step: str) -> None:
        self._journal.write("INSERT INTO audit_steps VALUES (?,?,?)", entry, number, clipped(step, _MAX_STEP))

    def finish(self, entry: int, verdict: Verdict) -> None:
        code, message = verdict.outcome, verdict.message and clipped(verdict.message, _MAX_MESSAGE)
        if verdict.faults:
            rows = [
                (
                    entry,
                    each.number,
                    each.status,
                    *(clipped(text, _MAX_FAULT_TEXT) for text in (each.command, each.reason)),
                )
                for each in verdict.faults
            ]
            with self._journal.transaction():
                self._journal.write_many("INSERT INTO audit_faults VALUES (?,?,?,?,?)", rows)
        update = f"UPDATE audit SET code=?1, message=?2, bytes={_SIZE.replace('message', '?2')} WHERE id=?3"
        self._journal.write(update, code, message, entry)
        ((agent, is_minor, size),) = self._journal.read(
            "SELECT agent, is_minor, bytes FROM audit WHERE id=?", entry
        )
        self._bytes[agent, is_minor] += size
        room = self._retention.audit_megabytes * 1e6 * (_MINOR_SHARE if is_minor else 1 - _MINOR_SHARE)
        oldest = "agent=? AND is_minor=? AND bytes>0 AND id<>? ORDER BY id LIMIT 1"
        while self._bytes[agent, is_minor] > room and self._delete(oldest, agent, is_minor, entry):
            pass

    def of_ask(self, ask: str) -> tuple[int, str, str | None] | None:
        """The entry, outcome and message of the latest call that ran on this ask's yes."""
        select = (
            "SELECT id, coalesce(code, 'running'), message FROM audit WHERE ask=? ORDER BY id DESC LIMIT 1"
        )
        return next(iter(self._journal.read(select, ask)), None)

    def entries(self, agent: str | None, before: int | None, limit: int, steps: int) -> list[Json]:
        """As JSON, the newest `limit`, oldest first, each with its first `steps` steps and faults."""
        return list(to_json(self._between((before or 1 << 62) - 1, 0, {"agent": agent}, limit, steps)))

    async def search(self, wanted: Filters, before: int | None, limit: int, steps: int) -> list[AuditEntry]:
        """The same, a little at a time."""
        found: list[AuditEntry] = []
        top, floor = (before or 1 << 62) - 1, int(wanted["id"] or 1) - 1
        while len(found) < limit:
            if (top := self._journal.value("SELECT max(id) FROM audit WHERE id<=?", top) or 0) <= floor:
                break
            bottom = max(top - _SEARCHED_AT_ONCE, floor)
            found, top = self._between(top, bottom, wanted, limit - len(found), steps) + found, bottom
            await trio.lowlevel.checkpoint()
        return found

    def _between(self, top: int, bottom: int, wanted: Filters, limit: int, steps: int) -> list[AuditEntry]:
        given = {_FILTERS[name]: value for name, value in wanted.items() if value}
        conditions = "".join(f" AND {each.format(place)}" for place, each in enumerate(given, start=4))
        select = f"SELECT {_COLUMNS} FROM audit WHERE id<=?1 AND id>?2{conditions} ORDER BY id DESC LIMIT ?3"
        rows = self._journal.read(select, top, bottom, limit, *given.values())
        return [
            AuditEntry(
                entry,
                int(at * 1000),
                name,
                transport,
                operation,
                str(Effect(effect)),
                decode(params),
                code or "running",
                message,
                *self._steps(entry, steps),
                *self._faults(entry, steps),
                player,
            )
            for entry, at, name, transport, operation, effect, params, code, message, player in reversed(rows)
        ]

    def prune(self) -> bool:
        too_old = self._journal.now() - self._retention.audit_days * 86400
        return self._delete(
            "id IN (SELECT id FROM audit ORDER BY id LIMIT 200) AND code IS NOT NULL AND at<?", too_old
        )

    def _delete(self, condition: str, *values: object) -> bool:
        rows = self._journal.read(f"SELECT id, agent, is_minor, bytes FROM audit WHERE {condition}", *values)
        for entry, agent, is_minor, size in rows:
            self._journal.write("DELETE FROM audit WHERE id=?", entry)
            self._bytes[agent, is_minor] -= size
        return bool(rows)

    def _faults(self, entry: int, limit: int) -> tuple[list[Fault], int]:
        select = "SELECT number, status, command, reason FROM audit_faults WHERE entry=? ORDER BY 1 LIMIT ?"
        count = self._journal.value("SELECT count(*) FROM audit_faults WHERE entry=?", entry)
        return [Fault(*row) for row in self._journal.read(select, entry, limit)], count

    def _steps(self, entry: int, limit: int) -> tuple[list[str], int]:
        select = "SELECT step FROM audit_steps WHERE entry=? ORDER BY number LIMIT ?"
        count = self._journal.value("SELECT max(number) FROM audit_steps WHERE entry=?", entry)
        return [step for (step,) in self._journal.read(select, entry, limit)], count or 0
