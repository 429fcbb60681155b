"""The JSON-lines API on a worker's loopback, for one run: it takes that run's token, and no other."""

import contextlib
import hmac

import trio

from toolkit._base.envelope import failure, method_and_params, success
from toolkit._base.errors import ToolkitError
from toolkit._base.lines import LineFramer
from toolkit._base.values import Json, decode, encode
from toolkit._clients.client import Client
from toolkit._clients.requests import MAX_REQUEST_BYTES, request_too_large

_MAX_CONNECTIONS = 64
_MAX_IN_FLIGHT = 64
_GREETING_SECONDS = 10


async def serve_relay(daemon: Client, token: str, task_status: trio.TaskStatus[int]) -> None:
    """Starts with its port."""
    connections = trio.CapacityLimiter(_MAX_CONNECTIONS)

    async def converse(stream: trio.SocketStream) -> None:
        with contextlib.suppress(trio.WouldBlock), contextlib.ExitStack() as stack:
            connections.acquire_nowait()
            stack.callback(connections.release)
            try:
                await _Conversation(daemon, token, stream).run()
            except* (trio.BrokenResourceError, trio.ClosedResourceError):
                pass

    (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    task_status.started(listener.socket.getsockname()[1])
    await trio.serve_listeners(converse, [listener])


class _Conversation:
    def __init__(self, daemon: Client, token: str, stream: trio.SocketStream) -> None:
        self._daemon = daemon
        self._token = token
        self._stream = stream
        self._sending = trio.Lock()
        self._room = trio.Semaphore(_MAX_IN_FLIGHT)
        self._is_admitted = False

    async def run(self) -> None:
        framer, is_open = LineFramer(MAX_REQUEST_BYTES), True
        with trio.move_on_after(_GREETING_SECONDS) as greeting:
            async with trio.open_nursery() as nursery:
                while is_open:
                    is_open = bool(data := await self._stream.receive_some())
                    for line in framer.feed(bytes(data)) if is_open else [framer.unfinished()]:
                        if line is None or line.strip():
                            await self._room.acquire()
                            await nursery.start(self._answer, line)
                            if not self._is_admitted:
                                return
                            greeting.deadline = float("inf")

    async def _answer(self, line: bytes | None, task_status: trio.TaskStatus[None]) -> None:
        request: Json = {}
        try:
            request = _parsed(line)
            self._admit(request)
        except ToolkitError as error:
            await self._send(failure(request.get("id"), error))
            return task_status.started()
        task_status.started()
        try:
            answer = success(request.get("id"), await self._result(request))
        except ToolkitError as error:
            answer = failure(request.get("id"), error)
        return await self._send(answer)

    def _admit(self, request: Json) -> None:
        if (shown := request.get("auth")) or not self._is_admitted:
            self._is_admitted = hmac.compare_digest(encode(shown), encode(self._token))
        if not self._is_admitted:
            raise ToolkitError("unauthorized", 'Send the token of this run, MC_AGENT_TOKEN, as "auth".')

    async def _result(self, request: Json) -> object:
        method, params = method_and_params(request)
        if method == "ping":
            return {"pong": True}
        if method == "cancel":  # a call that has left for the daemon goes on
            return {"cancelled": False}
        if method in ("subscribe", "unsubscribe"):
            raise ToolkitError("unsupported", "A run on a fleet's worker cannot subscribe. Call `events`.")
        return await self._daemon.request(
            method, params, key=request.get("key"), timeout=request.get("timeout")
        )

    async def _send(self, answer: bytes) -> None:
        async with self._sending:
            await self._stream.send_all(answer + b"\n")
        self._room.release()


def _parsed(line: bytes | None) -> Json:
    if line is None:
        raise request_too_large()
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(request := decode(line.removeprefix(b"\xef\xbb\xbf")), dict):
            return request
    raise ToolkitError("bad_request", 'A request is a JSON object, such as {"id": "1", "method": "status"}.')
