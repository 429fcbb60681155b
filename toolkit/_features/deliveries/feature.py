"""Webhook deliveries. The daemon holds their state; a forwarder only fetches, posts and reports."""

from typing import Annotated, Literal

import trio
from attrs import frozen

from toolkit import Effect
from toolkit._base.delivery import Delivery
from toolkit._core.calls.call import RunningCall
from toolkit._core.events.log import Events
from toolkit._core.features import MAX_POLL, Feature
from toolkit._core.hosting.transports import Daemon
from toolkit._features.deliveries.backlog import Deliveries
from toolkit._features.deliveries.letters import Letter, Letters, Retried
from toolkit._features.deliveries.notices import Notices
from toolkit._interfaces.operation import Declaration, Param
from toolkit._settings.loading import RECEIVER_NAME
from toolkit._settings.model import Filter, Settings

_TABLES = {
    1: """
    CREATE TABLE receivers (name TEXT PRIMARY KEY, filter BLOB NOT NULL);
    CREATE TABLE deliveries (
        receiver TEXT NOT NULL REFERENCES receivers ON DELETE CASCADE, seq INTEGER NOT NULL,
        dead INTEGER NOT NULL DEFAULT 0, since REAL NOT NULL, attempts INTEGER NOT NULL DEFAULT 0,
        reason TEXT, body BLOB NOT NULL, PRIMARY KEY (receiver, seq)
    );
    CREATE INDEX deliveries_in_order ON deliveries (receiver, dead, seq, since);
    """,
    5: """
    ALTER TABLE receivers ADD COLUMN last_error TEXT;
    ALTER TABLE deliveries ADD COLUMN speaker TEXT;
    ALTER TABLE deliveries ADD COLUMN repeated INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX last_requests ON deliveries (receiver, speaker) WHERE speaker NOTNULL AND repeated=0;
    CREATE INDEX stale_letters ON deliveries (receiver, dead, repeated, since) WHERE dead=1;
    """,
}
Name = Annotated[str, Param(pattern=f"^{RECEIVER_NAME.pattern}$")]
Seq = Annotated[int, Param(ge=1, le=2**62)]


@frozen
class Receivers(Feature):
    deliveries: Deliveries
    letters: Letters
    notices: Notices
    events: Events
    daemon: Daemon

    tables = _TABLES

    def register(self) -> None:
        self.events.recorders.insert(0, self.deliveries.queue)  # a chat is no part of its own conversation

    async def start(self, nursery: trio.Nursery) -> None:
        nursery.start_soon(self.notices.run)

    def reload(self, settings: Settings) -> None:
        self.deliveries.configure(settings.receivers)
        self.daemon.changed.fire()  # an agent's tools may now list `ticket`

    def prune(self) -> bool:
        return self.deliveries.prune()


@Declaration(effect=Effect.READ, owner_only=True)
async def deliveries(
    call: RunningCall,
    receiver: Name | None = None,
    state: Literal["waiting", "dead"] | None = None,
    limit: Annotated[int, Param(ge=1, le=10_000)] = 100,
) -> list[Letter]:
    """The newest deliveries that still wait, or were given up as dead letters."""
    return Receivers.of(call).letters.list(receiver, None if state is None else state == "dead", limit)


@Declaration(effect=Effect.WRITE, owner_only=True, timeout=lambda arguments: arguments["wait"] + 30)
async def deliveries_retry(
    call: RunningCall,
    receiver: Name | None = None,
    seq: Seq | None = None,
    wait: Annotated[float, Param(ge=0, le=MAX_POLL, description="Seconds to wait for what comes of it")] = 0,
) -> Retried:
    """Send dead letters again: one, or all that are not stale."""
    return await Receivers.of(call).letters.retry(receiver, seq, wait)


@Declaration(effect=Effect.WRITE, owner_only=True)
async def deliveries_discard(
    call: RunningCall, receiver: Name | None = None, seq: Seq | None = None, everything: bool = False
) -> dict[str, int]:
    """Drop dead letters: one, the stale ones, or with `everything` all."""
    letters = Receivers.of(call).letters
    return {"discarded": letters.discard(receiver, seq, only_stale=not (seq or everything))}


@Declaration(effect=Effect.WRITE, owner_only=True)
async def receiver_forget(call: RunningCall, receiver: Name) -> dict[str, str]:
    """Drop a receiver that is no longer used, with its backlog and dead letters."""
    Receivers.of(call).deliveries.forget(receiver)
    return {"forgotten": receiver}


@Declaration(
    effect=Effect.READ, owner_only=True, always=True, timeout=lambda arguments: arguments["wait"] + 10
)
async def delivery_next(
    call: RunningCall,
    receiver: Name,
    wanted: Filter | None = None,
    wait: Annotated[float, Param(ge=0, le=MAX_POLL)] = 0,
) -> Delivery | None:
    """For a forwarder: hold a receiver for this connection, and get its oldest waiting delivery."""
    queue = Receivers.of(call).deliveries
    authority = call.permit.authority
    named = authority.woken
    queue.hold(receiver, wanted, call.request.connection)
    if authority.woken != named:  # that agent's tools now list `ticket`
        Receivers.of(call).daemon.changed.fire()
    with trio.move_on_after(wait):
        while not (delivery := queue.first(receiver)):
            await queue.queued.wait()
        return queue.addressed(receiver, delivery)
    return None


@Declaration(effect=Effect.READ, owner_only=True, always=True)
async def delivery_report(
    call: RunningCall,
    receiver: Name,
    seq: Seq,
    outcome: Literal["delivered", "retry", "dead"],
    reason: str | None = None,
) -> None:
    """For a forwarder: record how one attempt went."""
    Receivers.of(call).deliveries.report(receiver, seq, outcome, reason)


@Declaration(effect=Effect.READ, owner_only=True, always=True)
async def delivery_leave(call: RunningCall, receiver: Name, problem: str | None = None) -> None:
    """For a forwarder: let go of a receiver, or say why it cannot be served."""
    Receivers.of(call).deliveries.release(receiver, call.request.connection, problem)
