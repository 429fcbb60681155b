"""A daemon's life in the fleet: it takes its name, answers, copies its events and offers its deliveries."""

import contextlib
import logging
import re
import time
from collections import Counter

import trio
from msgspec.structs import replace

from toolkit import Client, Event, Host, SetupError, ToolkitError
from toolkit._base.errors import error_to_json, first_cause
from toolkit._base.values import MADE_UP_KEY
from toolkit.helpers import Json, backoff, open_background

from .._broker import streams
from .._broker.broker import Broker, open_broker
from .._broker.calls import inbox_of
from .._broker.fleet import enrol
from .._broker.messages import Answer, Call, Claim, Greeting, Message, Objection, new_id

log = logging.getLogger("toolkit.fleet")

_NAME = re.compile(r"\w[\w .-]{0,63}")
_CLAIM_EVERY = 10
_OFFER_AGAIN_AFTER = 2
_LONGEST_PAUSE = 2
MAX_IN_FLIGHT = 256  # for each caller
MAX_ANSWER_BYTES = 16 << 20  # a broker cuts off a listener at twice that
_MAX_TASKS = 4096
_NOTE_EVERY = 1
_RIVAL_SECONDS = 2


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


class Inbox:
    """What comes to a daemon's name: greetings, calls, and other daemons' claims to that name."""

    def __init__(self, host: Host, broker: Broker, name: str, journal: str, nursery: trio.Nursery) -> None:
        """Calls run in `nursery`, so they outlive a connection to the broker."""
        self._host = host
        self._broker = broker
        self._nursery = nursery
        self._channel = inbox_of(broker, name)
        self._name, self._journal, self._instance = name, journal, new_id()
        self._joined_at: float | None = None
        self._has_name = False
        self._claims: dict[str, trio.Event] = {}
        self._seen: dict[str, float] = {}  # each try that could still start, and its deadline
        self._running: dict[str, tuple[Call, object]] = {}  # each with its latest progress
        self._in_flight: Counter[tuple[str | None, str | None]] = Counter()
        self._takes_key: dict[str, bool] = {}
        nursery.start_soon(self._note_progress)

    async def listen(self, task_status: trio.TaskStatus[None]) -> None:
        try:
            await self._broker.listen(self._channel, Message, self._hear, task_status=task_status)
        finally:
            self._has_name = False

    async def claim(self) -> None:
        """Whoever joined first keeps a name. One that was killed does not object."""
        claim = Claim(self._rank())
        self._claims = {claim.id: (objection := trio.Event())}
        listeners = await self._broker.send(self._channel, self._broker.seal.close(self._channel, claim))
        if not listeners:
            raise ToolkitError("not_connected", "The fleet's broker has dropped this daemon.")
        with trio.move_on_after(_RIVAL_SECONDS if listeners > 1 else 0):
            await objection.wait()
            raise SetupError(
                f"Another daemon is already in the fleet as {self._name!r}. "
                "Give each server a name of its own in toolkit.toml."
            )
        self._has_name, self._joined_at = True, self._joined_at or time.time()

    def _rank(self) -> tuple[bool, float, str]:
        return self._joined_at is None, self._joined_at or 0, self._instance

    def _hear(self, message: Message) -> None:
        if len(self._nursery.child_tasks) > _MAX_TASKS:
            return
        match message:
            case Claim() if self._rank() < message.rank:
                objection = self._broker.seal.close(self._channel, Objection(id=message.id))
                self._nursery.start_soon(self._send, self._channel, objection)
            case Objection() if message.id in self._claims:
                self._claims[message.id].set()
            case Greeting() if self._has_name:
                self._nursery.start_soon(self._answer, message, {"ok": True})
            case Call() if self._is_new(message):
                self._nursery.start_soon(self._run, message)

    def _is_new(self, call: Call) -> bool:
        """A replay fails one of these: it was for another process, it is late, or it has been seen."""
        is_ours = self._has_name and call.instance == self._instance
        if not is_ours or call.start_by <= trio.current_time() or call.id in self._seen:
            return False
        self._seen[call.id] = call.start_by
        return True

    async def _run(self, call: Call) -> None:
        caller = call.auth, call.agent
        self._running[call.id] = call, None
        self._in_flight[caller] += 1
        try:
            if self._in_flight[caller] > MAX_IN_FLIGHT:
                raise ToolkitError(
                    "busy", f"A caller may have {MAX_IN_FLIGHT} calls in flight. Wait for some."
                )
            outcome = {"ok": True, "result": await self._dispatch(call)}
        except ToolkitError as error:
            outcome = error_to_json(error)
        finally:
            del self._running[call.id]
            self._in_flight -= Counter([caller])
        await self._answer(call, outcome)

    async def _dispatch(self, call: Call) -> object:
        host, key = self._host, call.key
        client = host.owner(call.agent) if call.auth is None else host.authenticate(call.auth, call.agent)
        if key is None and self._needs_key(call.method):
            key = MADE_UP_KEY + call.spare_key

        def keep(*progress: object) -> None:
            if call.id in self._running:
                self._running[call.id] = call, progress

        return await client.request(
            call.method,
            call.params,
            key=key,
            timeout=call.end_by and max(call.end_by - trio.current_time(), 0.001),
            on_progress=keep,
            ticket=call.ticket,
        )

    def _needs_key(self, operation: str) -> bool:
        """A read may run again, and a secret's result is never stored."""
        if operation.startswith("server__"):  # the owner can replace a tool that reads by one that writes
            return True
        if operation not in self._takes_key:
            catalog = self._host.catalog()
            self._takes_key = {
                each["name"]: each["effect"] != "read" and "secret" not in each for each in catalog
            }
        return self._takes_key.get(operation, True)

    async def _note_progress(self) -> None:
        while True:
            await trio.sleep(_NOTE_EVERY)
            self._seen = {seen: by for seen, by in self._seen.items() if by > trio.current_time()}
            for call, progress in list(self._running.values()):
                await self._answer(call, {"progress": progress})

    async def _answer(self, asked: Greeting | Call, outcome: Json) -> None:
        answer = Answer(asked.id, self._name, self._journal, self._instance, trio.current_time(), **outcome)
        sealed = self._broker.seal.close(asked.answer_at, answer)
        if len(sealed) > MAX_ANSWER_BYTES:
            why = f"The call has run, but the fleet carries no answer over {MAX_ANSWER_BYTES >> 20} MiB."
            error = error_to_json(ToolkitError("result_unknown", why))
            sealed = self._broker.seal.close(
                asked.answer_at, replace(answer, result=None, details=None, **error)
            )
        await self._send(asked.answer_at, sealed)

    async def _send(self, channel: str, sealed: bytes) -> None:
        """Whoever does not hear it asks again."""
        with contextlib.suppress(ToolkitError):
            await self._broker.send(channel, sealed)
