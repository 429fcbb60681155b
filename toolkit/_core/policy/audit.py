"""Every change and every refusal. A change is written here before it is sent."""

from collections import Counter

from toolkit._base.effect import Effect
from toolkit._base.printable import clipped
from toolkit._base.values import Json, decode, encode
from toolkit._core.storage.journal import Journal
from toolkit._settings.model import Retention

_MINOR_SHARE = 0.1  # of an agent's room, for speech and refusals
_MAX_PARAMS_BYTES = 8192
_MAX_STEP = 32_768
_MAX_MESSAGE = 4000
_SIZE = (
    "150 + length(params) + coalesce(length(message), 0) "
    "+ (SELECT total(20 + length(CAST(step AS BLOB))) FROM audit_steps WHERE entry=audit.id)"
)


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
        self, agent: str, transport: str, operation: str, effect: Effect, params: Json, *, is_minor: bool
    ) -> int:
        data = encode(params)
        if len(data) > _MAX_PARAMS_BYTES:  # the steps hold each command whole
            data = encode({"cut": data[:_MAX_PARAMS_BYTES].decode(errors="ignore"), "bytes": len(data)})
        columns = "at, agent, transport, operation, effect, params, is_minor"
        row = (self._journal.now(), agent, transport, operation, effect, data, is_minor)
        return (
            self._journal.write(f"INSERT INTO audit ({columns}) VALUES (?,?,?,?,?,?,?)", *row).lastrowid or 0
        )

    def step(self, entry: int, number: int, step: str) -> None:
        self._journal.write("INSERT INTO audit_steps VALUES (?,?,?)", entry, number, clipped(step, _MAX_STEP))

    def finish(self, entry: int, code: str, message: str | None) -> None:
        message = message and clipped(message, _MAX_MESSAGE)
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

    def entries(self, agent: str | None, before: int | None, limit: int, steps: int) -> list[Json]:
        """The newest `limit`, oldest first, each with its first `steps` steps."""
        columns = "id, at, agent, transport, operation, effect, params, code, message"
        select = (
            f"SELECT {columns} FROM audit WHERE agent=coalesce(?, agent) AND id<? ORDER BY id DESC LIMIT ?"
        )
        rows = self._journal.read(select, agent, before or 1 << 62, limit)
        return [
            {
                "id": entry,
                "at": int(at * 1000),
                "agent": name,
                "transport": transport,
                "operation": operation,
                "effect": str(Effect(effect)),
                "params": decode(params),
                "outcome": code or "running",
                "message": message,
                **self._steps(entry, steps),
            }
            for entry, at, name, transport, operation, effect, params, code, message in reversed(rows)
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

    def _steps(self, entry: int, limit: int) -> Json:
        rows = self._journal.read(
            "SELECT step FROM audit_steps WHERE entry=? ORDER BY number LIMIT ?", entry, limit
        )
        count = self._journal.value("SELECT max(number) FROM audit_steps WHERE entry=?", entry)
        return {"steps": [row[0] for row in rows], "stepCount": count or 0}
