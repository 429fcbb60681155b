"""The request-and-response API of one connection. `jsonl` carries it in lines, `ws` in frames."""

import contextlib
import functools
import re
from collections import deque

import trio

from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json, decode, encode, failure, method_and_params, request_from, success
from toolkit._clients.requests import MAX_REQUEST_BYTES as MAX_REQUEST_BYTES
from toolkit._clients.requests import request_too_large
from toolkit._core.policy.agents import Credential, hash_token
from toolkit._core.policy.budgets import Budget, parsed_size
from toolkit._core.policy.permit import CallRequest, Connection
from toolkit._interfaces.plugin import Host
from toolkit.serving._listener import Peer, hosted
from toolkit.serving._subscription import Outlet, Subscription

MAX_IN_FLIGHT = 256

_LEADING_ID = re.compile(rb'\s*\{\s*"id"\s*:\s*("[\w .:-]{1,200}"|0|[1-9]\d{0,14})\s*,')


class Session:
    def __init__(
        self,
        host: Host,
        peer: Peer,
        outlet: Outlet,
        nursery: trio.Nursery,
        *,
        token: str | None = None,
        no_auth: bool = False,
    ) -> None:
        """Calls run in `nursery`. `token` stands for a request that brings none; `no_auth` lets that in."""
        self._host = hosted(host)
        self._dispatcher = self._host.dispatcher
        self._peer = peer
        self._outlet = outlet
        self._nursery = nursery
        self._credential: Credential | None = None
        self._shown: object = None
        self._connection = Connection(self._host.name, is_wire=True)
        self._subscription = Subscription(self._dispatcher, peer, outlet, nursery)
        self._starting: deque[tuple[object, CallRequest, trio.CancelScope, contextlib.ExitStack]] = deque()
        self._next_to_start = trio.Lock()
        self._unsent_bytes = 0  # of answers that wait for room
        peer.count_memory(lambda: self._unsent_bytes)
        self._in_flight: dict[trio.CancelScope, object] = {}
        self._cancels_on_close = False
        if token is not None or no_auth:
            self._admit(Credential(None if token is None else hash_token(token)))

    def close(self) -> None:
        """No more requests will come. Those in flight go on, for a script that sends and then only reads."""
        self._connection.is_open = False
        self._subscription.stop()
        if self._cancels_on_close:  # TCP cannot tell that script from a client that was killed
            self._nursery.cancel_scope.cancel()

    def receive(self, message: bytes | None) -> None:
        """One request. None stands for one that was too long to read."""
        if message is None or len(message) > MAX_REQUEST_BYTES:
            self._fail(None, request_too_large())
            return
        request_id = None
        try:
            request = request_from(message)
            request_id = request.get("id")
            credential = self._authenticate(request)
            self._cancels_on_close |= request.get("cancel_on_close") is True
            method, params = method_and_params(request)
            if method in ("subscribe", "unsubscribe", "cancel"):
                self._outlet.send([success(request_id, self._manage(method, params, credential))], alone=True)
            elif len(self._in_flight) >= MAX_IN_FLIGHT:
                raise ToolkitError(
                    "busy", f"A connection may have {MAX_IN_FLIGHT} calls in flight. Wait for some."
                )
            else:
                budget = self._dispatcher.budget_of(credential)
                size = parsed_size(message)
                room, scope = contextlib.ExitStack(), trio.CancelScope()
                room.enter_context(budget.holding(size))
                self._in_flight[scope] = request_id
                report = functools.partial(self._report, request_id) if request.get("progress") else None
                call = CallRequest(
                    self._connection,
                    credential,
                    method,
                    params,
                    request.get("key"),
                    request.get("timeout"),
                    report,
                    size,
                    request.get("ticket"),
                )
                self._starting.append((request_id, call, scope, room))
                self._nursery.start_soon(self._answer_oldest, budget)
        except ToolkitError as error:
            if request_id is None and (leading := _LEADING_ID.match(message)):
                request_id = decode(leading[1])
            self._fail(request_id, error)

    def _authenticate(self, request: Json) -> Credential:
        token, acting_as = request.get("auth"), request.get("as")
        credential = self._credential
        if token is not None and token != "" and token != self._shown:
            credential = Credential(hash_token(token if isinstance(token, str) else ""))
        if credential is None:
            raise ToolkitError("unauthorized", 'Send your token as "auth". `toolkit agent add` makes one.')
        if credential is not self._credential:
            self._admit(credential)
            self._shown = token
        if acting_as is None:
            return credential
        if not isinstance(acting_as, str):
            raise ToolkitError("bad_request", '"as" must be the name of an agent.')
        return Credential(credential.token_hash, acting_as)

    def _admit(self, credential: Credential) -> None:
        self._dispatcher.admit(credential, self._host.name)
        self._peer.admit(self._host.client(credential))
        self._credential = credential

    def _manage(self, method: str, params: Json, credential: Credential) -> Json:
        """The three methods that are about the connection itself."""
        if method != "cancel":
            try:
                return self._subscription.change(params, credential, add=method == "subscribe")
            except ToolkitError as error:
                self._dispatcher.audit_refusal(
                    CallRequest(self._connection, credential, "events", params), error
                )
                raise
        scopes = [scope for scope, request_id in self._in_flight.items() if request_id == params.get("id")]
        for scope in scopes:
            scope.cancel()
        return {"cancelled": bool(scopes)}

    async def _answer_oldest(self, budget: Budget) -> None:
        """Trio starts tasks in no set order, and requests must reach the game in theirs."""
        try:
            if budget.is_paused or self._outlet.is_full:
                await self._wait_to_start(budget)
            await budget.turn()
        except BaseException:
            self._starting.popleft()[-1].close()
            raise
        request_id, call, scope, room = self._starting.popleft()
        with room:
            try:
                answer = success(request_id, await self._dispatcher.dispatch(call, scope))
            except ToolkitError as error:
                answer = failure(request_id, error)
            finally:
                del self._in_flight[scope]
            if self._outlet.is_full:
                await self._wait_for_room(len(answer))
            self._outlet.send([answer], alone=not self._in_flight)
            self._peer.check_memory()

    async def _wait_to_start(self, budget: Budget) -> None:
        """Or each call would build an answer that has nowhere to go."""
        async with self._next_to_start:
            while budget.is_paused or self._outlet.is_full:
                await self._outlet.room()
                await budget.turn()

    async def _wait_for_room(self, size: int) -> None:
        self._unsent_bytes += size
        try:
            self._peer.check_memory()
            await self._outlet.room()
        finally:
            self._unsent_bytes -= size

    def _report(self, request_id: object, done: float, total: float | None, message: str) -> None:
        if not self._outlet.is_full:
            progress = {
                "type": "progress",
                "id": request_id,
                "done": done,
                "total": total,
                "message": message,
            }
            self._outlet.send([encode(progress)], alone=False)

    def _fail(self, request_id: object, error: ToolkitError) -> None:
        self._outlet.send([failure(request_id, error)], alone=True)
