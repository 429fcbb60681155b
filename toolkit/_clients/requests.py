"""What the two clients of the JSON-lines API share. Light: `toolkit call` imports it."""

import contextlib
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from toolkit._base.errors import ToolkitError, error_from_json
from toolkit._base.event import Event

MAX_REQUEST_BYTES = 4 << 20
MAX_RESPONSE_BYTES = 256 << 20
CONNECT_SECONDS = 10.0
GREETINGS = 5  # a crowd of new connections can push ours out before it has shown its token
GREETING_ID = -1
QUIET_SECONDS = 30.0
PING = b'{"id":0,"method":"ping"}\n'
POLL_SECONDS = 30
_PAGE = 500

OnProgress = Callable[[float, float | None, str], object]


class OtherProtocolError(ConnectionError):
    def __init__(self) -> None:
        super().__init__(0, "what listens there speaks another protocol")


def request_too_large() -> ToolkitError:
    return ToolkitError("too_large", f"A request is limited to {MAX_REQUEST_BYTES >> 20} MiB.")


def greeting_line(credentials: Mapping[str, str]) -> bytes:
    """Our clients never close only their sending side, so the end of their input means that they are gone."""
    greeting = {"id": GREETING_ID, "method": "ping", "cancel_on_close": True, **credentials}
    return json.dumps(greeting).encode() + b"\n"


def request_line(
    request_id: int,
    method: str,
    params: Mapping[str, object] | None,
    credentials: Mapping[str, str],
    key: str | None = None,
    timeout: float | None = None,
    progress: bool = False,
    ticket: str | None = None,
) -> bytes:
    """Refuses here whatever the daemon could not read far enough to answer by its id."""
    options = {
        "params": params and dict(params),
        "key": key,
        "timeout": timeout,
        "progress": progress or None,
        "ticket": ticket,
    }
    request = {"id": request_id, "method": method, **credentials}
    request |= {name: value for name, value in options.items() if value is not None}
    try:
        line = json.dumps(
            request, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain
        ).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise ToolkitError(
            "bad_request", f"{method}: the parameters are not JSON values ({error})."
        ) from None
    if len(line) > MAX_REQUEST_BYTES:
        raise request_too_large()
    return line + b"\n"


def cancel_line(request_id: int, credentials: Mapping[str, str]) -> bytes:
    return request_line(0, "cancel", {"id": request_id}, credentials)


def parse_message(line: bytes | None, decode: Callable[[bytes], object] = json.loads) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        message = decode(line or b"")
        if isinstance(message, dict) and message.get("type") in ("response", "progress", "event"):
            return message
    raise OtherProtocolError


def result_of(response: dict[str, Any]) -> Any:
    if not response.get("ok"):
        raise error_from_json(response)
    return response["result"]


def _plain(value: object) -> object:
    from toolkit._base.values import to_plain

    return to_plain(value)


def dropped_event(since: int) -> Event:
    message = f"Some events after {since} are no longer in the journal."
    return Event(type="events_dropped", category="error", dropped=True, message=message)


class Cursor:
    """A reader's place in the event journal. It does no I/O, so the async and blocking streams share it."""

    def __init__(self, categories: Iterable[str], since: int | None) -> None:
        self._category = ",".join(categories)
        self._stream_id: str | None = None
        self.since = since

    def query(self) -> dict[str, Any]:
        """The parameters of the next `events` call."""
        if self.since is None:
            return {"category": self._category, "limit": 1}
        place = {"since": self.since, "stream_id": self._stream_id}
        return place | {"category": self._category, "limit": _PAGE, "wait": POLL_SECONDS}

    def advance(self, page: dict[str, Any]) -> list[Event]:
        since, self.since, self._stream_id = self.since, page["next"], page["streamId"]
        if since is None:  # that call only found out where "now" is
            return []
        events = [Event(event) for event in page["events"]]
        return [dropped_event(since), *events] if page["dropped"] else events

    def pause_after(self, error: ToolkitError) -> float:
        """Seconds to wait out a daemon's restart. Other errors are raised."""
        if self.since is None or not (error.retryable or error.code == "result_unknown"):
            raise error
        return 0.5
