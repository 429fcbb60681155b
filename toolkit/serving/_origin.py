"""A web page must not drive us, directly or by pointing its own name at this machine."""

import re
from collections.abc import Iterable

from toolkit._base.addresses import is_loopback
from toolkit._base.errors import ToolkitError
from toolkit._settings.model import Config

Headers = Iterable[tuple[bytes, bytes]]

_STATUS = {"unauthorized": 401, "forbidden": 403, "busy": 503}

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::[0-9]{1,5})?")


def header(headers: Headers, name: bytes) -> str | None:
    """Repeats are joined, which no check here accepts."""
    values = [value.decode("latin-1") for key, value in headers if key.lower() == name]
    return ", ".join(values) if values else None


def bearer_token(headers: Headers) -> str | None:
    scheme, _, token = (header(headers, b"authorization") or "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def refusal_status(error: ToolkitError) -> int:
    return _STATUS.get(error.code, 400)


def check_headers(headers: Headers, address: str, config: Config) -> None:
    """Refuses a foreign Host or Origin. `address` is where we were reached; a tunnel may change the port."""
    host = (header(headers, b"host") or "").lower()
    name = (parts[1] or parts[2]) if (parts := _HOST.fullmatch(host)) else ""
    ours = {address.lower(), *(allowed.strip().lower() for allowed in config.network.allowed_hosts)}
    ours -= {"", "0.0.0.0", "::"}
    is_public = f"https://{host}" == config.console.public_url
    if not (is_loopback(name) or name in ours or host in ours or is_public):
        raise ToolkitError("forbidden", "This Host is not ours. Add a proxy's name to network.allowed_hosts.")
    origin = header(headers, b"origin")
    if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
        raise ToolkitError("forbidden", "Requests from another web page's Origin are refused.")
