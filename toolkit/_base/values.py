"""JSON at the edges: quick for clean input, and strict with plugins."""

import hashlib
import json
import re
from typing import Any

import msgspec

Json = dict[str, Any]

encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder().decode

LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Record(msgspec.Struct, frozen=True, omit_defaults=True, rename="camel"):
    """Data that also goes over the wire. There its names are in camelCase, and defaults are left out."""


def to_json(record: object) -> Any:
    return msgspec.to_builtins(record, str_keys=True)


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
