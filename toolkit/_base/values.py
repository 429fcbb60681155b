"""JSON at the edges: quick for clean input, strict with plugins, and in the JSON-lines API's envelope."""

import hashlib
import json
import math
import re
from typing import Any

import msgspec

from toolkit._base.errors import ToolkitError, error_to_json

Json = dict[str, Any]
MAX_DEPTH = 64  # of parameters and events

encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder().decode

LONE_SURROGATE = re.compile("[\ud800-\udfff]")
NO_TICKET = "nobody"  # as a ticket: the call serves nobody, even where no receiver names its agent
MADE_UP_KEY = "~made-up:"  # starts a key that a relay gave a call whose caller had chosen none


class Record(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    """Data that also goes over the wire. There its names are in camelCase, and defaults are left out."""


def to_json(record: object) -> Any:
    return decode(encode(record))


def to_plain(value: object) -> Any:
    """Turn records, enums and tuples into JSON values. Raises ValueError for the rest."""
    try:
        plain = msgspec.to_builtins(value, builtin_types=(bytes, bytearray, memoryview), str_keys=True)
        json.dumps(plain, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, RecursionError) as error:
        raise ValueError(str(error)) from None
    return plain


def digest(*values: object) -> str:
    """Equal for equal values, whatever the order of their keys."""
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).hexdigest()


def request_from(message: bytes) -> Json:
    try:
        request = decode(message.removeprefix(b"\xef\xbb\xbf"))  # PowerShell's writers start with a BOM
    except RecursionError:
        raise ToolkitError("too_large", f"A request may nest at most {MAX_DEPTH} deep.") from None
    except ValueError as error:
        raise ToolkitError("bad_request", f"A request is one JSON object in UTF-8: {error}.") from None
    if not isinstance(request, dict):
        raise ToolkitError(
            "bad_request", 'A request is a JSON object, such as {"id": "1", "method": "status"}.'
        )
    request_id: Any = request.get("id")
    if isinstance(request_id, (dict, list)) or (isinstance(request_id, str) and len(request_id) > 200):
        raise ToolkitError("bad_request", '"id" is a number, or text of up to 200 characters.')
    return request


def checked_timeout(timeout: object, below: float = math.inf) -> float:
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout < below:
        raise ToolkitError("bad_request", "The timeout must be a number of seconds above 0.")
    return timeout


def method_and_params(request: Json) -> tuple[str, Json]:
    method, params = request.get("method"), request.get("params") or {}
    if not isinstance(method, str) or not isinstance(params, dict):
        raise ToolkitError("bad_request", 'A request needs "method" as text, and "params" as an object.')
    return method, params


def success(request_id: object, result: object) -> bytes:
    return encode({"type": "response", "id": request_id, "ok": True, "result": result})


def failure(request_id: object, error: ToolkitError) -> bytes:
    return encode({"type": "response", "id": request_id} | error_to_json(error))
