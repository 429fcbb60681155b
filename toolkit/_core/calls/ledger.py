"""One call's record of what it has changed. It decides between "safe to retry" and "result unknown"."""

import contextlib
import logging
from collections.abc import Callable, Mapping
from typing import Any

from toolkit._base.effect import Effect
from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json, to_plain
from toolkit._core.calls.keys import Claim
from toolkit._core.policy.audit import Audit
from toolkit._core.policy.permit import Permit
from toolkit._core.policy.verdicts import verdict_on
from toolkit._core.storage.journal import Journal
from toolkit._minecraft.classifier import classify

log = logging.getLogger("toolkit.calls")

REFUSALS = frozenset({"unauthorized", "forbidden", "denied", "approval_required", "already_run"})
_MOST_CLASSIFIED = 30_000  # characters, for a call that is refused in any case


class Attachment:
    """What a feature keeps for the length of one call. It may add fields to what the caller is told."""

    def for_result(self) -> Mapping[str, object]:
        return {}

    def for_error(self) -> Mapping[str, object]:
        return {}


class Ledger:
    claim: Claim | None = None
    entry: int | None = None  # in the audit log, once the call is about to change something
    changes_sent = _sync_mark = 0
    report: Callable[[], Mapping[str, Any]] | None = None  # how far it came, for the details of an error
    on_change: Callable[[], None] | None = None  # called as each change leaves

    def __init__(self, journal: Journal, audit: Audit, permit: Permit) -> None:
        self._journal = journal
        self._audit = audit
        self._permit = permit
        self.attachments: dict[type, Attachment] = {}

    def begin(self) -> int:
        """Bind the key and write the audit entry. If that fails, nothing may be changed."""
        entry = self.bind()
        self._journal.sync_now(self._sync_mark)  # the gate has usually seen to that, off the loop
        return entry

    def bind(self) -> int:
        if self.entry is None:
            run = self._permit.run
            with self._journal.transaction():
                if self.claim:
                    self.claim.bind()
                if run:
                    run.acts()
                entry = self._audit_entry(is_minor=self._permit.effect < Effect.WRITE)
            self.entry = entry
            if self.claim or run:  # or it could run a second time
                self._sync_mark = self._journal.demand_sync()
        return self.entry

    def record(self, step: str) -> None:
        """Call this just before each change is made. If it raises, do not make it."""
        self._audit.step(self.begin(), self.changes_sent + 1, step)
        self.changes_sent += 1
        self._permit.has_acted = True
        if self.on_change:
            self.on_change()

    def judged(self, error: ToolkitError) -> ToolkitError:
        """The error as the caller must see it. A refusal, like a retryable error, says nothing changed."""
        details = error.details | self._how_far()
        for attachment in self.attachments.values():
            details |= attachment.for_error()
        if self.changes_sent and (error.retryable or error.code in REFUSALS):
            warning = "Changes had already been sent, so look before you repeat it."
            return ToolkitError("result_unknown", f"{error.message} {warning}", details)
        return ToolkitError(error.code, error.message, details)

    def finish(self, result: object, error: ToolkitError | None) -> None:
        self.report = None  # it leads back here, and that cycle would keep all that the call held
        permit = self._permit
        # An operation with no use for the game may have changed something that we cannot see.
        unseen = self.entry is not None and error is not None and error.code in ("result_unknown", "internal")
        used = error is None or self.changes_sent > 0 or unseen
        if self.claim:
            self.claim.settle(result, error, used=used)
        permit.release(used=used)
        if error and self.entry is None:
            if error.code == "bad_request":
                return
            if not permit.is_classified:
                permit.effect = _apparent_effect(permit)
        if permit.effect or self.entry is not None or (error and error.code in REFUSALS):
            with contextlib.suppress(ToolkitError):  # the journal has logged why
                entry = self.entry or self._audit_entry(is_minor=bool(error) or permit.effect < Effect.WRITE)
                self._audit.finish(entry, verdict_on(result, error))

    def _how_far(self) -> Json:
        try:
            return dict(to_plain(self.report() if self.report else {}))
        except Exception:  # a plugin's function must not hide the call's own error
            log.exception("%s could not say how far it came.", self._permit.operation.label)
            return {}

    def _audit_entry(self, *, is_minor: bool) -> int:
        permit = self._permit
        try:
            params = to_plain(permit.params)
            if permit.operation.declared.secret and "secret" in params:
                params["secret"] = "(left out)"
        except ValueError:  # refused before it was validated
            params = {"unreadable": True}
        connection = permit.request.connection
        return self._audit.begin(
            connection.transport.lower() if connection.approver else permit.agent.name,
            connection.transport,
            permit.operation.name,
            permit.effect,
            params,
            is_minor=is_minor,
            ask=permit.approval.id if permit.approval else None,
            player=permit.origin.serves.player if permit.origin else None,
        )


def _apparent_effect(permit: Permit) -> Effect:
    """Of a call that ended before it was judged. Its parameters may be anything, and of any size."""
    operation = permit.operation
    given = [permit.params.get(name) for name in operation.signature.commands]
    listed = [each for value in given for each in (value if isinstance(value, list) else [value])]
    commands = {each for each in listed if isinstance(each, str)}
    if sum(len(command) + 50 for command in commands) > _MOST_CLASSIFIED:
        return operation.worst_effect
    usual = min(operation.worst_effect, Effect.WRITE) if operation.declared.assess else Effect.READ
    own = permit.authority.access.command_effects
    return max(permit.effect, usual, *(max(classify(command, own).values()) for command in commands))
