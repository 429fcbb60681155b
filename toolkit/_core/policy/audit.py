"""Every change and every refusal. A change is written here before it is sent."""

from toolkit._base.effect import Effect
from toolkit._base.printable import clipped
from toolkit._base.values import Json, decode, encode
from toolkit._core.storage.journal import Journal
from toolkit._settings.model import Retention

MAX_ENTRIES = 1_000_000
_MAX_PARAMS_BYTES = 8192
_MAX_STEP = 32_768


class Audit:
    def __init__(self, journal: Journal, retention: Retention) -> None:
        self._retention = retention
        self._journal = journal
        self._journal.write(
            "UPDATE audit SET code='result_unknown', message='The daemon died meanwhile.' WHERE code IS NULL"
        )

    def begin(self, agent: str, transport: str, operation: str, effect: Effect, params: Json) -> int:
        data = encode(params)
        if len(data) > _MAX_PARAMS_BYTES:  # the steps hold each command whole
            data = encode({"cut": data[:_MAX_PARAMS_BYTES].decode(errors="ignore"), "bytes": len(data)})
        insert = "INSERT INTO audit (at, agent, transport, operation, effect, params) VALUES (?,?,?,?,?,?)"
        return (
            self._journal.write(
                insert, self._journal.now(), agent, transport, operation, effect, data
            ).lastrowid
            or 0
        )

    def step(self, entry: int, number: int, step: str) -> None:
        self._journal.write("INSERT INTO audit_steps VALUES (?,?,?)", entry, number, clipped(step, _MAX_STEP))

    def finish(self, entry: int, code: str, message: str | None) -> None:
        self._journal.write("UPDATE audit SET code=?, message=? WHERE id=?", code, message, entry)

    def entries(self, agent: str | None, before: int | None, limit: int, steps: int) -> list[Json]:
        """The newest `limit`, oldest first, each with its first `steps` steps."""
        select = "SELECT * FROM audit WHERE agent=coalesce(?, agent) AND id<? ORDER BY id DESC LIMIT ?"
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
        return bool(
            self._journal.write(
                "DELETE FROM audit WHERE id IN (SELECT id FROM audit ORDER BY id LIMIT 200) "
                "AND code IS NOT NULL AND (at<? OR id<=(SELECT max(id) FROM audit)-?)",
                too_old,
                MAX_ENTRIES,
            ).rowcount
        )

    def _steps(self, entry: int, limit: int) -> Json:
        rows = self._journal.read(
            "SELECT step FROM audit_steps WHERE entry=? ORDER BY number LIMIT ?", entry, limit
        )
        count = self._journal.value("SELECT max(number) FROM audit_steps WHERE entry=?", entry)
        return {"steps": [row[0] for row in rows], "stepCount": count or 0}
