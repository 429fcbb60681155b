"""Signed webhooks, as a sibling task and as `toolkit forward`."""

import contextlib
import functools
import itertools
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping

import httpx
import trio
from attrs import asdict, evolve, frozen

from toolkit import Client, Host, SetupError, ToolkitError
from toolkit._base.delivery import Delivery
from toolkit.helpers import Json, backoff
from toolkit.webhooks import Destination, Receiver, body_of, destination_of, headers_for

from .attempt import open_http, post

log = logging.getLogger("toolkit.forwarder")

_POLL_SECONDS = 30


async def serve(host: Host, *, task_status: trio.TaskStatus[None]) -> None:
    settings = host.config
    if settings.receivers and all(receiver.command for receiver in settings.receivers.values()):
        task_status.started()  # the daemon starts those itself
        await trio.sleep_forever()
    await forward(host.owner(), settings.receivers, settings.reconnect_delay, task_status=task_status)


async def forward(
    client: Client,
    receivers: Mapping[str, Receiver],
    reconnect_delay: float,
    *,
    task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
) -> None:
    if not (receivers := {name: each for name, each in receivers.items() if not each.command}):
        raise SetupError(
            "Forwarding is off: no receiver has a url. Set MC_AGENT_WEBHOOK_URL and "
            "MC_AGENT_WEBHOOK_SECRET, or add [receivers.NAME] to toolkit.toml."
        )
    destinations = {name: destination_of(name, receiver) for name, receiver in receivers.items()}
    async with contextlib.AsyncExitStack() as stack:
        clients = {name: await stack.enter_async_context(open_http(to)) for name, to in destinations.items()}
        async with trio.open_nursery() as nursery:
            for name, receiver in receivers.items():
                sender = Sender(client, clients[name], name, receiver, destinations[name])
                await nursery.start(functools.partial(sender.run, reconnect_delay))
            task_status.started()


@contextlib.asynccontextmanager
async def open_poster(
    name: str, receiver: Receiver
) -> AsyncIterator[Callable[[Client, Json], Awaitable[None]]]:
    """For a fleet's worker, whose deliveries come from many daemons."""
    destination = destination_of(name, receiver)
    async with open_http(destination) as http:
        yield lambda daemon, sent: Sender(daemon, http, name, receiver, destination).attempt(
            Delivery.from_json(sent)
        )


@frozen
class Sender:
    client: Client
    http: httpx.AsyncClient
    name: str
    receiver: Receiver
    destination: Destination

    async def run(self, reconnect_delay: float, *, task_status: trio.TaskStatus[None]) -> None:
        """Waits out a daemon that is away, and another forwarder that holds the receiver."""
        first: Json = {"receiver": self.name, "wanted": asdict(self.receiver.filter)}
        params, complaint, has_started = first, None, False
        while True:
            try:
                delivery = await self.client.request("delivery_next", params)
                if params is first:
                    log.info(
                        "Forwarding %s to %s as %s.",
                        ",".join(self.receiver.events),
                        self.destination,
                        self.name,
                    )
                params, complaint = {"receiver": self.name, "wait": _POLL_SECONDS}, None
                if not has_started:
                    has_started = True
                    task_status.started()
                if delivery:
                    await self.attempt(Delivery.from_json(delivery))
            except ToolkitError as error:
                if not (has_started or error.retryable):
                    raise
                if not has_started:
                    has_started = True
                    task_status.started()
                if error.message != complaint:
                    log.warning(
                        "%s", "Lost the daemon; waiting for it." if error.code == "result_unknown" else error
                    )
                params, complaint = first, error.message
                await trio.sleep(max(reconnect_delay, 0.01))

    async def attempt(self, delivery: Delivery) -> None:
        """It returns when the next try is due."""
        receiver, event, attempt = self.receiver, delivery.event, delivery.attempts + 1
        body = body_of(event, raw=receiver.raw_text, ticket=delivery.ticket, server=delivery.server)
        # Hermes remembers ids across all its routes, so each receiver needs its own.
        delivery_id = f"{self.name}:{event['eventId']}"
        headers = headers_for(body, self.destination.secret, delivery_id, event, attempt, time.time())
        verdict = await post(self.http, self.destination.url, body, headers, receiver.timeout)
        if verdict.outcome == "retry" and receiver.max_attempts and attempt >= receiver.max_attempts:
            verdict = evolve(
                verdict, outcome="dead", summary=f"{verdict.summary} at attempt {attempt}, the last"
            )
        reason = None if verdict.outcome == "delivered" and not verdict.cause else str(verdict)
        await self._report(delivery.seq, verdict.outcome, reason)

        what = f"event {event['eventId']} to {self.destination}"
        if verdict.outcome == "delivered":
            log.log(logging.WARNING if reason else logging.INFO, "delivered %s (%s)", what, verdict)
        elif verdict.outcome == "dead":
            log.error("gave up on %s (%s). `toolkit deliveries retry` sends it again.", what, verdict)
        else:
            pause = max(backoff(attempt, receiver.backoff, receiver.max_backoff), verdict.retry_after)
            log.warning("could not deliver %s (%s); next try in %.1f s", what, verdict, pause)
            await trio.sleep(min(pause, delivery.seconds_left))

    async def _report(self, seq: int, outcome: str, reason: str | None) -> None:
        """While the journal cannot record a try, making it again would only flood the receiver."""
        report = {"receiver": self.name, "seq": seq, "outcome": outcome, "reason": reason}
        for failures in itertools.count(1):
            try:
                await self.client.request("delivery_report", report)
                return
            except ToolkitError as error:
                if error.code not in ("busy", "internal"):
                    raise
                if failures == 1:
                    log.warning("Deliveries to %s wait. %s", self.name, error)
            await trio.sleep(backoff(failures, 0.1, 5))
