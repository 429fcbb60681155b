"""One call's record of what it has changed. It decides between "safe to retry" and "result unknown"."""

import contextlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from toolkit._client import OnProgress
from toolkit._core.agents import Agent, Credential
from toolkit._core.asks import Ask
from toolkit._core.keys import Claim
from toolkit._core.registry import Operation
from toolkit._effect import Effect
from toolkit._errors import ToolkitError
from toolkit._json import Json, to_plain

if TYPE_CHECKING:
    from toolkit._core.core import Core
    from toolkit._core.local import Connection

REFUSALS = frozenset({"unauthorized", "forbidden", "denied", "approval_required"})


class Execution:
    claim: Claim | None = None
    approval: Ask | None = None
    authorised: Mapping[str, Effect] | None = None  # by approval key
    binding = ""
    entry: int | None = None  # in the audit log, once the call is about to change something
    changes_sent = 0
    report: Callable[[], Json] | None = None  # how far it came, for the details of an error
    on_progress: OnProgress | None = None

    def __init__(
        self,
        core: "Core",
        connection: "Connection",
        credential: Credential,
        agent: Agent,
        operation: Operation,
    ) -> None:
        self.core = core
        self.connection = connection
        self.credential = credential
        self.agent = agent
        self.operation = operation
        self.params: Json = {}
        self.effect = operation.declared.effect
        self._agents_version = core.agents.version

    def check_caller(self) -> None:
        """What the owner takes away is gone in the middle of a call too."""
        if self._agents_version != self.core.agents.version:
            agent = self.core.agents.identify(self.credential)
            self.core.access.check(agent, self.operation)
            if agent.role != self.agent.role and self.effect:
                raise ToolkitError(
                    "forbidden", f"The owner changed the role of {agent.name} during this call."
                )
            if self.authorised:
                self.core.approvals.confirm(agent, self.authorised, self.approval)
            self._agents_version = self.core.agents.version

    def begin(self) -> int:
        """Bind the key and write the audit entry. If that fails, nothing may be changed."""
        if self.entry is None:
            with self.core.journal.transaction():
                if self.claim:
                    self.claim.bind()
                entry = self._audit_entry()
            self.entry = entry
        return self.entry

    def sending(self, step: str) -> None:
        """Call this just before each change leaves. If it raises, do not send."""
        self.check_caller()
        self.record(step)

    def record(self, step: str) -> None:
        self.core.audit.step(self.begin(), self.changes_sent + 1, step)
        self.changes_sent += 1

    def judged(self, error: ToolkitError) -> ToolkitError:
        """The error as the caller must see it. A refusal, like a retryable error, says nothing changed."""
        details = error.details | (self.report() if self.report else {})
        if self.changes_sent and (error.retryable or error.code in REFUSALS):
            warning = "Changes had already been sent, so look before you repeat it."
            return ToolkitError("result_unknown", f"{error.message} {warning}", details)
        return ToolkitError(error.code, error.message, details)

    def finish(self, result: object, error: ToolkitError | None) -> None:
        # An operation with no use for the game may have changed something that we cannot see.
        unseen = self.entry is not None and error is not None and error.code in ("result_unknown", "internal")
        used = error is None or self.changes_sent > 0 or unseen
        if self.claim:
            self.claim.settle(result, error, used=used)
        if self.approval:
            with contextlib.suppress(ToolkitError):  # the journal has logged why
                self.core.approvals.asks.release(self.approval, used=used)
        if self.effect or self.entry is not None or (error and error.code in REFUSALS):
            with contextlib.suppress(ToolkitError):
                self._audit_outcome(result, error)

    def _audit_outcome(self, result: object, error: ToolkitError | None) -> None:
        if error is None:
            failed = isinstance(result, dict) and result.get("failed") is True
            self.core.audit.finish(self.entry or self._audit_entry(), "failed" if failed else "ok", None)
        elif self.entry is not None or error.code in REFUSALS or error.code == "busy":  # a cooldown, say
            self.core.audit.finish(self.entry or self._audit_entry(), error.code, error.message)

    def _audit_entry(self) -> int:
        try:
            params = to_plain(self.params)
        except ValueError:  # refused before it was validated
            params = {"unreadable": True}
        return self.core.audit.begin(
            self.agent.name, self.connection.transport, self.operation.name, self.effect, params
        )
