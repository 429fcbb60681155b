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
from toolkit._features.deliveries.backlog import Deliveries, Letter, Retried
from toolkit._interfaces.operation import Declaration, Param
from toolkit._settings.loading import RECEIVER_NAME
from toolkit._settings.model import Filter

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
}
Name = Annotated[str, Param(pattern=f"^{RECEIVER_NAME.pattern}$")]
Seq = Annotated[int, Param(ge=1, le=2**62)]


@frozen
class Receivers(Feature):
    deliveries: Deliveries
    events: Events
    daemon: Daemon

    tables = _TABLES

    def register(self) -> None:
        self.events.recorders.insert(0, self.deliveries.queue)  # a chat is no part of its own conversation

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
    return Receivers.of(call).deliveries.list(receiver, None if state is None else state == "dead", limit)


@Declaration(effect=Effect.WRITE, owner_only=True, timeout=lambda arguments: arguments["wait"] + 30)
async def deliveries_retry(
    call: RunningCall,
    receiver: Name | None = None,
    seq: Seq | None = None,
    wait: Annotated[float, Param(ge=0, le=MAX_POLL, description="Seconds to wait for what comes of it")] = 0,
) -> Retried:
    """Send dead letters again: one, one receiver's, or all."""
    return await Receivers.of(call).deliveries.retry(receiver, seq, wait)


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
