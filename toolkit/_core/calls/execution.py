"""One call's record of what it has changed. It decides between "safe to retry" and "result unknown"."""

import contextlib
import logging
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from attrs import evolve

from toolkit._base.effect import Effect
from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json, to_plain
from toolkit._core.calls.keys import Claim
from toolkit._core.calls.request import CallRequest
from toolkit._core.events.audience import PUBLIC, Audience
from toolkit._core.plugins.registry import Operation
from toolkit._core.policy.agents import Agent
from toolkit._core.policy.approvals import Demand
from toolkit._core.policy.asks import Ask
from toolkit._core.policy.authority import Authority
from toolkit._core.policy.grants import Uses
from toolkit._core.policy.keys import CORE_KEYS, UNKNOWN_PLACE
from toolkit._core.policy.verdicts import verdict_on
from toolkit._core.storage.journal import Journal
from toolkit._features.edits.author import Tally
from toolkit._interfaces.operation import Assessment
from toolkit._interfaces.plugin import Role
from toolkit._minecraft.classifier import classify

log = logging.getLogger("toolkit.calls")

REFUSALS = frozenset({"unauthorized", "forbidden", "denied", "approval_required", "already_run"})
_MOST_CLASSIFIED = 30_000  # characters, for a call that is refused in any case


class Execution:
    claim: Claim | None = None
    approval: Ask | None = None
    authorised: Mapping[str, Effect] | None = None  # by approval key
    entry: int | None = None  # in the audit log, once the call is about to change something
    changes_sent = _sync_mark = 0
    uses: Mapping[str, Uses] = MappingProxyType({})  # the forms in which it uses each key
    _charges: Sequence[int] = ()  # what it has taken from rates
    is_classified = False  # until then, `effect` is only the declared one
    reads: Mapping[str, bool] = MappingProxyType({})  # for each command already judged, whether it only reads
    report: Callable[[], Mapping[str, Any]] | None = None  # how far it came, for the details of an error

    def __init__(
        self, authority: Authority, journal: Journal, request: CallRequest, agent: Agent, operation: Operation
    ) -> None:
        self._authority = authority
        self._journal = journal
        self.request = request
        self.agent = agent
        proof = request.proof or authority.agents.proof_in(request.credential)
        self.origin = proof.origin if proof else None
        self.serves = proof.origin.serves if proof else None
        self.run = proof.run if proof else None
        self.is_woken = authority.audiences.is_woken(agent, self.origin, request.ticket)
        self.operation = operation
        self.params: Json = dict(request.params)
        self.effect = operation.declared.effect
        self.assessment = Assessment(self.effect)
        self.tally = Tally()
        self._agents_version = authority.agents.version

    @property
    def audience(self) -> Audience:
        """A plugin's own stream of events has the owner's token, but it may relay what it hears."""
        is_plugins = self.request.connection.transport == "plugin"
        return (
            PUBLIC
            if is_plugins
            else self._authority.audiences.of(self.agent, self.origin, self.request.ticket)
        )

    def was_sent(self, context_id: str) -> bool:
        return self._authority.tickets.was_sent(self.agent.name, context_id)

    def check_caller(self) -> None:
        """What the owner takes away is gone in the middle of a call too."""
        if self._agents_version != self._authority.agents.version:
            agent = self._authority.agents.identify(self.request.credential)
            self._authority.access.check(agent, self.operation)
            if agent.role != self.agent.role and self.effect:
                raise ToolkitError(
                    "forbidden", f"The owner changed the role of {agent.name} during this call."
                )
            if self.authorised:
                demand = Demand(agent, self.operation, self.origin, self.authorised, self.uses)
                self._authority.approvals.confirm(demand, self.approval)
            self._agents_version = self._authority.agents.version

    def authorise(self, effects: Mapping[str, Effect]) -> None:
        """Raises unless the call may go on with these approval keys."""
        approvals = self._authority.approvals
        if self.approval:  # it did not cover them
            approvals.asks.release(self.approval, used=self.changes_sent > 0)
        self.approval = None
        kept, self._charges = self._charges, ()
        if not self.changes_sent:
            approvals.refund(kept)
        is_paid = bool(kept and self.changes_sent)
        demand = Demand(self.agent, self.operation, self.origin, effects, self.uses, is_paid)
        self.approval, self._charges = approvals.authorise(
            demand, self.params, self.assessment, self.request.key
        )
        self.authorised = effects

    def confirm_unknown_place(self) -> None:
        if self.agent.role is Role.OWNER or UNKNOWN_PLACE in (self.authorised or ()):
            return
        if self.agent.role is not Role.ASSISTANT:
            raise ToolkitError(
                "forbidden", "This may change blocks in a protected zone. Give absolute coordinates."
            )
        self.require(UNKNOWN_PLACE)

    def holds(self, key: str) -> bool:
        """Whether the owner has said yes to one of the core's keys, for this call or for good."""
        return key in (self.authorised or ()) or self._authority.approvals.holds(self.agent, key, self.origin)

    def explain(self, why: str) -> None:
        """Adds to what an ask will say."""
        self.assessment = evolve(self.assessment, summary=f"{self.assessment.summary} {why}".strip())

    def require(self, key: str, why: str = "") -> None:
        """Raises unless the call may go on with one of the core's keys as well. An ask says `why`."""
        if key in (self.authorised or ()):
            return
        self.explain(why)
        effects = {**(self.authorised or {}), key: CORE_KEYS[key].effect}
        if self.approval and any(need.key == key for need in self.approval.needs):
            self.authorised = effects  # an earlier try came this far, and this is the yes that it asked for
        else:
            self.authorise(effects)

    def begin(self) -> int:
        """Bind the key and write the audit entry. If that fails, nothing may be changed."""
        entry = self.bind()
        self._journal.sync_now(self._sync_mark)  # the gate has usually seen to that, off the loop
        return entry

    def bind(self) -> int:
        if self.entry is None:
            with self._journal.transaction():
                if self.claim:
                    self.claim.bind()
                if self.run:
                    self.run.acts()
                entry = self._audit_entry(is_minor=self.effect < Effect.WRITE)
            self.entry = entry
            if self.claim or self.run:  # or it could run a second time
                self._sync_mark = self._journal.demand_sync()
        return self.entry

    def record(self, step: str) -> None:
        """Call this just before each change is made. If it raises, do not make it."""
        self._authority.audit.step(self.begin(), self.changes_sent + 1, step)
        self.changes_sent += 1

    def judged(self, error: ToolkitError) -> ToolkitError:
        """The error as the caller must see it. A refusal, like a retryable error, says nothing changed."""
        details = error.details | self._how_far() | ({"edit": self.tally.edit} if self.tally.edit else {})
        if self.changes_sent and (error.retryable or error.code in REFUSALS):
            warning = "Changes had already been sent, so look before you repeat it."
            return ToolkitError("result_unknown", f"{error.message} {warning}", details)
        return ToolkitError(error.code, error.message, details)

    def finish(self, result: object, error: ToolkitError | None) -> None:
        self.report = None  # it leads back here, and that cycle would keep all that the call held
        # An operation with no use for the game may have changed something that we cannot see.
        unseen = self.entry is not None and error is not None and error.code in ("result_unknown", "internal")
        used = error is None or self.changes_sent > 0 or unseen
        if self.claim:
            self.claim.settle(result, error, used=used)
        if self._charges and not used:
            with contextlib.suppress(ToolkitError):  # the journal has logged why
                self._authority.approvals.refund(self._charges)
        if self.approval:
            with contextlib.suppress(ToolkitError):  # the journal has logged why
                self._authority.approvals.asks.release(self.approval, used=used)
        if error and self.entry is None:
            if error.code == "bad_request":
                return
            if not self.is_classified:
                self.effect = self._apparent_effect()
        if self.effect or self.entry is not None or (error and error.code in REFUSALS):
            with contextlib.suppress(ToolkitError):
                entry = self.entry or self._audit_entry(is_minor=bool(error) or self.effect < Effect.WRITE)
                self._authority.audit.finish(entry, verdict_on(result, error))

    def _apparent_effect(self) -> Effect:
        """Of a call that ended before it was judged. Its parameters may be anything, and of any size."""
        operation = self.operation
        given = [self.params.get(name) for name in operation.signature.commands]
        listed = [each for value in given for each in (value if isinstance(value, list) else [value])]
        commands = {each for each in listed if isinstance(each, str)}
        if sum(len(command) + 50 for command in commands) > _MOST_CLASSIFIED:
            return operation.worst_effect
        usual = min(operation.worst_effect, Effect.WRITE) if operation.declared.assess else Effect.READ
        own = self._authority.access.command_effects
        return max(self.effect, usual, *(max(classify(command, own).values()) for command in commands))

    def _how_far(self) -> Json:
        try:
            return dict(to_plain(self.report() if self.report else {}))
        except Exception:  # a plugin's function must not hide the call's own error
            log.exception("%s could not say how far it came.", self.operation.label)
            return {}

    def _audit_entry(self, *, is_minor: bool) -> int:
        try:
            params = to_plain(self.params)
            if self.operation.declared.secret and "secret" in params:
                params["secret"] = "(left out)"
        except ValueError:  # refused before it was validated
            params = {"unreadable": True}
        connection = self.request.connection
        return self._authority.audit.begin(
            connection.transport.lower() if connection.approver else self.agent.name,
            connection.transport,
            self.operation.name,
            self.effect,
            params,
            is_minor=is_minor,
            ask=self.approval.id if self.approval else None,
        )
