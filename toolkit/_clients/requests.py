"""What the two clients of the JSON-lines API share. Light: `toolkit call` imports it."""

import json
from collections.abc import Mapping

from toolkit._base.errors import ToolkitError

MAX_REQUEST_BYTES = 4 << 20
MAX_RESPONSE_BYTES = 256 << 20
CONNECT_SECONDS = 10.0
GREETINGS = 5  # a crowd of new connections can push ours out before it has shown its token
QUIET_SECONDS = 30.0
PING = b'{"id":0,"method":"ping"}\n'


def request_too_large() -> ToolkitError:
    return ToolkitError("too_large", f"A request is limited to {MAX_REQUEST_BYTES >> 20} MiB.")


def greeting_line(request_id: int, credentials: Mapping[str, str]) -> bytes:
    """Our clients never close only their sending side, so the end of their input means that they are gone."""
    greeting = {"id": request_id, "method": "ping", "cancel_on_close": True, **credentials}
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


def _plain(value: object) -> object:
    from toolkit._base.values import to_plain

    return to_plain(value)
