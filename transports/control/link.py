"""The `control` link.

It keeps our latest writes by id. The mod's ledger can then say what became of them, after our crash too.
"""

import contextlib
import logging
import secrets
from collections.abc import Iterable

import trio

from toolkit import SetupError, Store, ToolkitError, __version__
from toolkit._base.values import Json, to_json
from toolkit.links import Link, LinkError, LinkHost, Op, Request

from .._shared.links import Waits, own_frame
from .._shared.mod_frames import offered, params_for
from .channel import SILENCE_SECONDS, Channel, Target, check_settings, find_target, open_channel
from .protocol import WRITES, Exchange, conclude, is_undecided, pack
from .stream import PATIENCE, Stream

_LEDGER_SIZE = 1024
_KEY = "control.writes.v1"
log = logging.getLogger("toolkit.link")

REJECTED_SECONDS = 300.0  # ten bad tokens in a minute would lock this address out
OVERDUE_SECONDS = 1.0

_BLOCKED_SECONDS = 65.0
_ECHO_SECONDS = 5.0
_RECONNECT_SECONDS = 10.0  # as long as a new call waits for the game
_RECALL_SECONDS = 30.0
_WAIT_STEP = 200  # ticks; a longer wait would hold its slot after its caller has gone


class Writes:
    """An id is a prefix and a number. The ledger spans connections, so each process has a new prefix."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._prefix = f"toolkit-{secrets.token_hex(8)}"
        self._unanswered: dict[str, Request] = {}
        self._next = self._answered_below = 0
        # For each prefix, the numbers whose echoes may not have been journalled yet.
        self._recent: dict[str, list[int]] = store.get(_KEY, {})
        self._saved = dict(self._recent)
        self.recalled: set[str] = set()  # looked up in the ledger since the last `age`
        self._prefixes = {self._prefix, *self._recent}

    def name(self, request: Request) -> str:
        name, first = f"{self._prefix}:{self._next}", self._recent.get(self._prefix, [self._next])[0]
        self._next += 1
        self._recent[self._prefix] = [first, self._next]
        self._unanswered[name] = request
        return name

    def save(self) -> None:
        if self._recent != self._saved:
            with contextlib.suppress(ToolkitError):  # the journal has logged why
                self._store.set(_KEY, self._recent)
                self._saved = dict(self._recent)

    def unanswered(self) -> dict[str, Request]:
        self._unanswered = {name: request for name, request in self._unanswered.items() if not request.done}
        return dict(self._unanswered)

    def unrecalled(self) -> list[str]:
        spans = ((prefix, range(*span)[-_LEDGER_SIZE:]) for prefix, span in self._recent.items())
        names = [f"{prefix}:{number}" for prefix, numbers in spans for number in numbers][-_LEDGER_SIZE:]
        return [name for name in names if name not in self.recalled]

    def is_ours(self, name: object) -> bool:
        return str(name).partition(":")[0] in self._prefixes

    def give_up(self, why: str) -> None:
        for request in self.unanswered().values():
            request.lose(why)
        self._recent, self._answered_below = {}, self._next

    def age(self) -> None:
        """Forget those that had been answered by the time of the previous call."""
        first = self._answered_below
        self.recalled.clear()
        self._recent = {self._prefix: [first, self._next]} if first < self._next else {}
        self._answered_below = next((int(name.partition(":")[2]) for name in self.unanswered()), self._next)
        self.save()


class ControlLink(Link):
    name = "control"
    shares_files = False

    _exchange: Exchange
    _nursery: trio.Nursery

    def __init__(self, host: LinkHost) -> None:
        super().__init__(host)
        check_settings(self.host.config)
        self._writes = Writes(host.store)
        self._stream = Stream(host, self._writes.is_ours)
        self._target: Target | None = None
        self._rejected: tuple[Target, float, str] | None = None
        self._may_settle = False
        self._failed_recalls = 0
        self._waits = Waits()

    def details(self) -> Json:
        target, permissions = self._target, (self.host.hello or {}).get("permissions")
        where = {name: getattr(target, name, None) for name in ("host", "port", "fingerprint")}
        return {"control": where | {"permissions": permissions} | to_json(self._stream.place or {})}

    async def background(self, task_status: trio.TaskStatus[None]) -> None:
        """Gives up on unanswered writes, so that callers do not sit out a long pause between attempts."""
        task_status.started()
        while True:
            await self.host.changed()
            with trio.move_on_after(_RECONNECT_SECONDS):
                while not self.host.connected:
                    await self.host.changed()
            if not self.host.connected:
                for write in self._writes.unanswered().values():
                    write.lose("The link dropped, and has not come back.")
                self._stream.is_recalling = False
                self._stream.flush()

    async def converse(self) -> None:
        self._may_settle = False
        target = self._find_target()
        async with open_channel(target) as channel, trio.open_nursery() as self._nursery:
            self._come_up(await self._greet(channel, target))
            self._nursery.start_soon(self._write_forever, channel)
            self._nursery.start_soon(self._keep_alive)
            self._nursery.start_soon(self._settle_forever)
            while True:
                while channel.received:
                    self._take(channel.received.popleft())
                self._stream.flush()
                await channel.fill()

    def outlives_connection(self, request: Request) -> bool:
        """A change that was sent waits for one attempt to reconnect, which may learn its outcome."""
        return self._may_settle and request.changes and request.sent_at is not None

    def send(self, request: Request) -> None:
        if request.op == Op.PROBE:
            self._exchange.add(request, "state" if "state" in self.host.capabilities else "ping", {})
        elif request.op == Op.WAIT:
            self._waits.start(self._nursery, self._wait, request)
        else:
            self._exchange.add(request, request.op, params_for(request, self.host.capabilities))

    def _find_target(self) -> Target:
        try:
            target = self._target = find_target(self.host.config)
        except SetupError as error:
            raise LinkError(error.message) from None
        if self._rejected:  # the files are still read, so that a new token is tried at once
            rejected, until, why = self._rejected
            if target == rejected and trio.current_time() < until:
                raise LinkError(why)
        return target

    async def _greet(self, channel: Channel, target: Target) -> Json:
        client = {"name": "minecraft-toolkit", "version": __version__}
        hello = {"type": "hello", "protocol": 1, "token": target.token, "client": client}
        await channel.send(pack(hello | self._stream.replay.ask(self._stream.place)))
        await channel.fill()
        answer = channel.received.popleft()
        if answer.get("type") == "welcome":
            return answer
        self._stream.replay.made_progress()  # it is not the replay that ends this connection
        if answer.get("code") == "unauthorized":
            why = (
                f"{target.address} rejected the control token; it may have expired or been revoked. Make a "
                "new one with `/mcagent control token add`. A changed token file is tried at once."
            )
            self._rejected = target, trio.current_time() + REJECTED_SECONDS, why
            raise LinkError(why)
        why = f"{target.address} turned the link away ({answer.get('code')}: {answer.get('message')})."
        raise LinkError(why, pause=_BLOCKED_SECONDS if answer.get("code") == "rate_limited" else 0)

    def _come_up(self, welcome: Json) -> None:
        advertised, permissions = offered(welcome.get("capabilities") or ()), welcome.get("permissions") or ()
        needs = {name: "write" if name.partition(":")[0] in WRITES else "read" for name in advertised}
        withheld = {
            name: f"Its token is {'read' if needed == 'write' else 'write'}-only: use a read+write one."
            for name, needed in needs.items()
            if needed not in permissions
        }
        self.host.offer(self.host.capabilities, withheld)
        self.simulated = bool(welcome.get("simulator"))
        self._exchange = Exchange(welcome.get("limits") or {}, self._writes.name)
        self.window = self._exchange.max_pending  # more would wait here, ahead of other agents' requests
        self._may_settle = self._stream.is_recalling = True
        self._stream.begin(welcome)
        self._stream.flush()  # a link that is said to be up already has its place to resume from
        if self._stream.replay.is_probing:
            raise LinkError("The game hangs up instead of replaying its events. The link will ask for fewer.")
        hello = welcome | {"version": welcome.get("modVersion"), "instance": "server"}
        self.host.came_up(hello, advertised.difference(withheld))

    def _take(self, frame: Json) -> None:
        kind = frame.get("type")
        if kind == "event":
            self._stream.take(frame)
        elif kind == "reply":
            request = self._exchange.release(str(frame.get("id")))
            if request and not (request.op in WRITES and is_undecided(frame)):
                conclude(request, frame)
        elif kind == "error":  # it names no request, so the connection can no longer account for them all
            raise LinkError(f"The server reported {frame.get('code')}: {frame.get('message')}.")

    def _ask(self, op: str, **params: object) -> Request:
        """A request of the link's own, which ends with the connection's tasks."""
        return self._exchange.add(Request(op, params), op, params)

    async def _write_forever(self, channel: Channel) -> None:
        while True:
            if frames := self._exchange.claim_frames():
                self._writes.save()
                await channel.send(frames)
            else:
                await self._exchange.moved.wait()

    async def _keep_alive(self) -> None:
        while True:
            await trio.sleep(min(self._exchange.idle_seconds, SILENCE_SECONDS) / 3)
            await _answer(self._ask("ping"))

    async def _wait(self, request: Request) -> None:
        left = request.params["ticks"]
        while left > 0 and not request.abandoned:
            await self._ask("wait", ticks=min(left, _WAIT_STEP)).result()
            left -= _WAIT_STEP
        request.resolve(own_frame(self.host, "wait_ack", detail="ticks=0"))

    async def _settle_forever(self) -> None:
        await self._recall()
        aged_at = trio.current_time()
        while True:
            await trio.sleep(OVERDUE_SECONDS)
            now, unanswered = trio.current_time(), self._writes.unanswered()
            await self._settle(
                name for name, write in unanswered.items() if now - (write.sent_at or 0) >= OVERDUE_SECONDS
            )
            if now - aged_at >= _ECHO_SECONDS and self._stream.is_caught_up:
                aged_at = now
                self._writes.age()
                self._stream.recalled.clear()

    async def _recall(self) -> None:
        """Ask what became of the writes before this connection, for their callers and for their echoes."""
        self._failed_recalls += 1
        if self._failed_recalls > PATIENCE:  # a result of over 4 MiB ends each connection that asks for it
            self._writes.give_up("The link drops whenever it asks for the result, which may be too large.")
        with trio.move_on_after(_RECALL_SECONDS):
            names = self._writes.unrecalled()
            while names := await self._settle(names):  # noqa: ASYNC110 (the ledger can only be polled)
                await trio.sleep(OVERDUE_SECONDS / 10)
        self._failed_recalls, self._stream.is_recalling = 0, False
        self._stream.flush()

    async def _settle(self, names: Iterable[str]) -> list[str]:
        """Look writes up in the mod's ledger, and return those that still run. None is ever sent again."""
        asked = {name: self._ask("request_status", requestId=name) for name in names}
        unanswered, running = self._writes.unanswered(), []
        for name, request in asked.items():
            entry = await _answer(request)
            self._failed_recalls = 0
            if entry.get("state") == "pending":
                running.append(name)
                continue
            self._writes.recalled.add(name)
            self._stream.recall(entry.get("result") or {})
            if name in unanswered and entry.get("state") in ("completed", "failed"):
                self._exchange.release(name)
                conclude(unanswered[name], entry)
            elif name in unanswered and name not in self._exchange.in_flight:
                unanswered[name].lose("The link dropped, and the game has no record of it.")
        self._stream.flush()
        return running


async def _answer(request: Request) -> Json:
    try:
        return await request.result()
    except ToolkitError as error:
        log.debug("The game refused a %s: %s", request.op, error)
        return {"state": "pending"} if error.retryable else {}
