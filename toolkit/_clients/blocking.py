"""The blocking client. It needs the standard library alone, so that `toolkit call` starts quickly."""

import contextlib
import socket
import time
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any, Self

from toolkit._base.errors import ToolkitError
from toolkit._base.event import Event
from toolkit._base.lines import LineFramer
from toolkit._clients.endpoint import Endpoint, find_endpoint
from toolkit._clients.requests import (
    CONNECT_SECONDS,
    GREETING_ID,
    GREETINGS,
    MAX_RESPONSE_BYTES,
    PING,
    QUIET_SECONDS,
    Cursor,
    OnProgress,
    cancel_line,
    greeting_line,
    parse_message,
    request_line,
    result_of,
)

_WAIT_SECONDS = 0.25


class SyncClient:
    """`Client` for plain scripts, one thread at a time. It reconnects, and never resends a call."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._socket: socket.socket | None = None
        self._last_id = 0
        self._connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._socket:
            self._socket.close()
            self._socket = None

    def call(self, operation: str, /, **params: object) -> Any:
        return self.request(operation, params)

    def request(
        self,
        operation: str,
        params: Mapping[str, object] | None = None,
        *,
        key: str | None = None,
        timeout: float | None = None,
        on_progress: OnProgress | None = None,
        ticket: str | None = None,
    ) -> Any:
        """`call`, with a `key` that makes a repeat safe, a deadline, and `on_progress(done, total, message)`.

        Ctrl-C cancels the call. The KeyboardInterrupt's `__cause__` then says how far it came.
        """
        connection = self._open_socket()
        self._last_id += 1
        line = request_line(
            self._last_id, operation, params, self._credentials, key, timeout, bool(on_progress), ticket
        )
        try:
            connection.sendall(line)
            return self._result(connection, self._last_id, on_progress)
        except OSError:
            self.close()
            raise self._endpoint.lost(operation) from None
        except KeyboardInterrupt as interrupt:
            raise interrupt from self._cancel(connection)

    def events(self, *categories: str, since: int | None = None) -> Iterator[Event]:
        """Events from now on, or from after the sequence number `since`, across restarts of the daemon."""
        cursor = Cursor(categories, since)
        if since is None:
            cursor.advance(self.request("events", cursor.query()))
        return self._follow(cursor)

    def _follow(self, cursor: Cursor) -> Iterator[Event]:
        while True:
            try:
                page = self.request("events", cursor.query())
            except ToolkitError as error:
                time.sleep(cursor.pause_after(error))
            else:
                yield from cursor.advance(page)

    def _open_socket(self) -> socket.socket:
        """With no call in flight, anything to read means that the daemon hung up."""
        if self._socket:
            self._socket.settimeout(0)  # select() cannot watch a descriptor past 1023
            try:
                self._socket.recv(1)
            except BlockingIOError:
                self._socket.settimeout(QUIET_SECONDS)
                return self._socket
            except OSError:
                pass
        return self._connect()

    def _connect(self, tries: int = GREETINGS) -> socket.socket:
        self.close()
        self._credentials = self._endpoint.credentials()
        self._framer = LineFramer(MAX_RESPONSE_BYTES)
        self._lines: deque[bytes | None] = deque()
        try:
            with contextlib.ExitStack() as on_failure:
                # Bytes spare the import of the IDNA codec.
                address = (self._endpoint.host.encode(), self._endpoint.port)
                connection = on_failure.enter_context(socket.create_connection(address, CONNECT_SECONDS))  # type: ignore[arg-type]
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                connection.sendall(greeting_line(self._credentials))
                self._result(connection, GREETING_ID)
                on_failure.pop_all()
        except OSError as error:
            if tries > 1 and isinstance(
                error, ConnectionResetError | ConnectionAbortedError | BrokenPipeError
            ):
                return self._connect(tries - 1)
            raise self._endpoint.unreachable((error.strerror or "it did not answer").lower()) from None
        connection.settimeout(QUIET_SECONDS)
        self._socket = connection
        return connection

    def _result(
        self, connection: socket.socket, request_id: int, on_progress: OnProgress | None = None
    ) -> Any:
        while True:
            message = parse_message(self._next_line(connection))
            if message.get("id") != request_id:
                continue
            if message.get("type") == "response":
                return result_of(message)
            if on_progress:
                on_progress(message["done"], message["total"], message["message"])

    def _next_line(self, connection: socket.socket) -> bytes | None:
        """A call may rightly take an hour, so the deadline is on the daemon's answer to a ping."""
        pinged = False
        while not self._lines:
            try:
                if not (data := _read(connection)):
                    raise ConnectionResetError(0, "it closed the connection")
            except TimeoutError:
                if pinged:
                    raise
                connection.sendall(PING)
                pinged = True
            else:
                pinged = False
                self._lines += self._framer.feed(data)
        return self._lines.popleft()

    def _cancel(self, connection: socket.socket) -> ToolkitError | None:
        try:
            connection.settimeout(1)
            connection.sendall(cancel_line(self._last_id, self._credentials))
            self._result(connection, self._last_id)
        except ToolkitError as error:
            return error
        except OSError:
            pass
        finally:
            self.close()
        return None


def _read(connection: socket.socket) -> bytes:
    """Within the socket's timeout, but in short waits: on Windows, Ctrl-C does not interrupt one."""
    timeout = connection.gettimeout() or QUIET_SECONDS
    deadline = time.monotonic() + timeout
    connection.settimeout(min(timeout, _WAIT_SECONDS))
    try:
        while time.monotonic() < deadline:
            with contextlib.suppress(TimeoutError):
                return connection.recv(1 << 16)
        raise TimeoutError
    finally:
        connection.settimeout(timeout)


def connect_sync(
    host: str | None = None, port: int | None = None, *, token: str | None = None, agent: str | None = None
) -> SyncClient:
    """`with connect_sync() as toolkit`: `connect` for code that is not async."""
    return SyncClient(find_endpoint(host, port, token, agent))
