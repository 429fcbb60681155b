"""A daemon's life in the fleet: it takes its name, answers, copies its events and offers its deliveries."""

import logging
import re

import trio

from toolkit import Client, Host, SetupError, ToolkitError
from toolkit._base.errors import first_cause
from toolkit._base.event import Event
from toolkit.helpers import Json, backoff, open_background

from .._broker import streams
from .._broker.broker import Broker, open_broker
from .._broker.fleet import enrol
from .inbox import Inbox

log = logging.getLogger("toolkit.fleet")

_NAME = re.compile(r"\w[\w .-]{0,63}")
_CLAIM_EVERY = 10
_OFFER_AGAIN_AFTER = 2
_LONGEST_PAUSE = 2


async def join(host: Host, task_status: trio.TaskStatus[None]) -> None:
    """The daemon starts, and goes on, without the broker. Only a name that is taken stops it."""
    name, owner = (host.config.name or "").strip(), host.owner()
    if not _NAME.fullmatch(name):
        raise SetupError(
            'In a fleet each server needs its own name in toolkit.toml, such as name = "lobby", '
            "of up to 64 letters, digits, spaces, '.', '_' and '-'."
        )
    journal = (await owner.call("status"))["events"]["streamId"]
    has_started, complaint, failures = False, None, 0

    def report(error: ToolkitError | None) -> None:
        nonlocal has_started, complaint, failures
        host.report(name=name, connected=not error, lastError=error and error.message)
        if not error:
            log.info("Joined the fleet at %s as %s.", broker.address, name)
        elif error.message != complaint:
            log.warning("%s This server goes on alone, and keeps trying.", error)
        complaint, failures = (error.message, failures + 1) if error else (None, 0)
        if not has_started:
            has_started = True
            task_status.started()

    async with open_broker() as broker, open_background() as calls:
        inbox = Inbox(host, broker, name, journal, calls)
        while True:
            try:
                async with trio.open_nursery() as nursery:
                    await nursery.start(inbox.listen)
                    await inbox.claim()
                    await enrol(broker, name)
                    await nursery.start(_copy_events, owner, broker, streams.events_of(broker, name, journal))
                    nursery.start_soon(_offer_deliveries, owner, broker, name)
                    report(None)
                    while True:
                        await trio.sleep(_CLAIM_EVERY)
                        await inbox.claim()
                        await enrol(broker, name)
            except* ToolkitError as group:
                error = first_cause(group)
            assert isinstance(error, ToolkitError)
            if isinstance(error, SetupError) and not has_started:
                raise error
            report(error)
            await trio.sleep(backoff(failures, 0.1, _LONGEST_PAUSE))


async def _copy_events(
    owner: Client, broker: Broker, stream: str, task_status: trio.TaskStatus[None]
) -> None:
    """The stream's last entry is the cursor into the journal, so the two cannot get out of step."""
    newest = (await owner.call("status"))["events"]["lastSeq"]
    since = max(await streams.last_copied(broker, stream), newest - streams.MAX_EVENTS)
    task_status.started()
    while True:
        page = await owner.call("events", since=since, limit=500, wait=30)
        if page["events"]:
            await streams.append_events(broker, stream, [Event(each) for each in page["events"]])
        since = page["next"]


async def _offer_deliveries(owner: Client, broker: Broker, name: str) -> None:
    due: Json = {}
    while True:
        due = await owner.call("jobs_due", known=due, wait=_OFFER_AGAIN_AFTER if due else 30)
        for receiver in due:
            await streams.offer(broker, receiver, name)
