"""Calling a daemon through the broker, which may drop, delay or repeat any message.

A greeting gives the daemon's instance and clock. A try names that instance and a deadline on that clock, so
it is good for no other process and no later time. A try that meets silence is repeated under the same key.
Calls are published, and not put in a stream: one must never run late, so nothing should keep it.
"""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import trio
from attrs import define, frozen
from msgspec.structs import replace

from toolkit import Client, ToolkitError
from toolkit._base.values import checked_timeout
from toolkit.serving import MAX_REQUEST_BYTES

from .broker import Broker
from .messages import Answer, Call, Greeting, new_id

SILENCE_SECONDS = 5  # a try must start within this, and is then heard of every second
_GREETING_SECONDS = 3
_FRESH_SECONDS = 1  # a daemon that was heard so lately needs no greeting
_PATIENCE_SECONDS = 15  # for a daemon or broker that restarts during a call
_RETRY_SECONDS = 0.25
# These come before the key is looked at, so they say nothing of a first try.
_BEFORE_THE_KEY = ("unauthorized", "forbidden", "busy", "unknown_method")

OnProgress = Callable[[float, float | None, str], object]


def inbox_of(broker: Broker, server: str) -> str:
    return broker.seal.place("calls", server.lower())


@frozen
class _Contact:
    instance: str
    journal: str
    clock: float
    heard_at: float

    def clock_at(self, moment: float) -> float:
        """Never later than the daemon's own, so a deadline errs on the early side."""
        return self.clock + moment - self.heard_at


@define
class _Waiting:
    woken: trio.Event
    latest: Answer | None = None


class Caller:
    def __init__(self, broker: Broker, nursery: trio.Nursery) -> None:
        self._broker = broker
        self._nursery = nursery
        self._channel = broker.seal.place("answers", new_id())
        self._connecting = trio.Lock()
        self._is_listening = False
        self._waiting: dict[str, _Waiting] = {}
        self._contacts: dict[str, _Contact] = {}

    async def call(
        self, server: str, call: Call, timeout: float | None, on_progress: OnProgress | None
    ) -> Any:
        ends_at = trio.current_time() + (math.inf if timeout is None else checked_timeout(timeout, below=1e9))
        first = await self._contact(server)
        if answer := await self._try(server, first, call, ends_at, on_progress):
            return _unwrapped(answer)
        gives_up_at = min(ends_at, trio.current_time() + _PATIENCE_SECONDS)
        while trio.current_time() < gives_up_at:
            with contextlib.suppress(ToolkitError):
                if (contact := await self._contact(server)).journal != first.journal:
                    break  # it has never heard of the key
                answer = await self._try(server, contact, call, ends_at, on_progress)
            if answer and answer.code in _BEFORE_THE_KEY:
                break
            if answer:
                return _unwrapped(answer)
            await trio.sleep(_RETRY_SECONDS)
        raise ToolkitError(
            "result_unknown",
            f"The server {server} went silent before it answered {call.method}, which may have run. "
            "Look before you try it again, or send it with a key.",
        )

    async def _contact(self, server: str) -> _Contact:
        """Nothing has been sent when this fails."""
        known = self._contacts.get(server.lower())
        if known and self._is_listening and trio.current_time() - known.heard_at < _FRESH_SECONDS:
            return known
        await self._listen()
        with self._expecting(server, Greeting(self._channel)) as (sealed, waiting):
            if await self._broker.send(inbox_of(self._broker, server), sealed):
                with trio.move_on_after(_GREETING_SECONDS):
                    await waiting.woken.wait()
                    return self._contacts[server.lower()]
        raise ToolkitError(
            "not_connected",
            f"No daemon named {server[:80]!r} answers in the fleet. Nothing was run. "
            "`toolkit servers` lists them.",
        )

    async def _try(
        self, server: str, contact: _Contact, call: Call, ends_at: float, on_progress: OnProgress | None
    ) -> Answer | None:
        """None after silence. By then this try can no longer start."""
        start_by = min(trio.current_time() + SILENCE_SECONDS, ends_at)
        call = replace(
            call,
            id=new_id(),
            answer_at=self._channel,
            instance=contact.instance,
            start_by=contact.clock_at(start_by),
            end_by=contact.clock_at(ends_at) if ends_at < math.inf else None,
        )
        with (
            self._expecting(server, call) as (sealed, waiting),
            trio.move_on_at(start_by + 1) as silence,
        ):
            with contextlib.suppress(ToolkitError):  # it may have gone out all the same
                await self._broker.send(inbox_of(self._broker, server), sealed)
            while True:
                await waiting.woken.wait()
                waiting.woken, heard = trio.Event(), waiting.latest
                if heard and heard.ok is not None:
                    return heard
                silence.deadline = trio.current_time() + SILENCE_SECONDS
                if on_progress and heard and isinstance(heard.progress, tuple):
                    on_progress(*heard.progress)
        return None

    @contextlib.contextmanager
    def _expecting(self, server: str, message: Greeting | Call) -> Iterator[tuple[bytes, _Waiting]]:
        try:
            sealed = self._broker.seal.close(inbox_of(self._broker, server), message)
        except (TypeError, ValueError, RecursionError) as error:
            raise ToolkitError("bad_request", f"The parameters are not JSON values ({error}).") from None
        if len(sealed) > MAX_REQUEST_BYTES:
            raise ToolkitError("too_large", f"A request is limited to {MAX_REQUEST_BYTES >> 20} MiB.")
        waiting = self._waiting[message.id] = _Waiting(trio.Event())
        try:
            yield sealed, waiting
        finally:
            del self._waiting[message.id]

    def _hear(self, heard: Answer) -> None:
        """The clock orders what is said of one try, so a repeated note keeps nobody waiting."""
        if not (waiting := self._waiting.get(heard.id)):
            return
        latest = waiting.latest
        if not latest or (latest.ok is None and (heard.ok is not None or heard.clock > latest.clock)):
            waiting.latest = heard
            waiting.woken.set()
            self._contacts[heard.server.lower()] = _Contact(
                heard.instance, heard.journal, heard.clock, trio.current_time()
            )

    async def _listen(self) -> None:
        async def until_it_fails(task_status: trio.TaskStatus[None]) -> None:
            try:
                await self._broker.listen(self._channel, Answer, self._hear, task_status=task_status)
            except ToolkitError:
                if not self._is_listening:
                    raise
                self._is_listening = False

        async with self._connecting:
            if not self._is_listening:
                await self._nursery.start(until_it_fails)
                self._is_listening = True


class ServerClient(Client):
    """One server of the fleet. With no token the fleet's key makes it the owner, or that agent."""

    def __init__(self, caller: Caller, server: str, token: str | None, agent: str | None) -> None:
        self._caller = caller
        self._server = server
        self._credentials = token, agent

    async def request(
        self,
        operation: str,
        params: Mapping[str, object] | None = None,
        *,
        key: str | None = None,
        timeout: float | None = None,
        on_progress: OnProgress | None = None,
        ticket: str | None = None,
    ) -> Any:
        call = Call(operation, dict(params or {}), key, ticket, *self._credentials)
        return await self._caller.call(self._server, call, timeout, on_progress)


def _unwrapped(answer: Answer) -> Any:
    if not answer.ok:
        raise ToolkitError(str(answer.code), str(answer.error), answer.details)
    return answer.result
