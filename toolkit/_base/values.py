"""JSON at the edges: quick for clean input, strict with plugins, and in the JSON-lines API's envelope."""

import hashlib
import json
import re
from typing import Any

import msgspec

from toolkit._base.errors import ToolkitError, error_to_json

Json = dict[str, Any]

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


def method_and_params(request: Json) -> tuple[str, Json]:
    method, params = request.get("method"), request.get("params") or {}
    if not isinstance(method, str) or not isinstance(params, dict):
        raise ToolkitError("bad_request", 'A request needs "method" as text, and "params" as an object.')
    return method, params


def success(request_id: object, result: object) -> bytes:
    return encode({"type": "response", "id": request_id, "ok": True, "result": result})


def failure(request_id: object, error: ToolkitError) -> bytes:
    return encode({"type": "response", "id": request_id} | error_to_json(error))
