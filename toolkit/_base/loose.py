"""Values in data of no fixed form, such as a mod's NBT. Each is taken only if it has the right type."""

from typing import Any


def dig(value: Any, *keys: str) -> Any:
    """What is under these keys, one inside the other, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_int(value: Any, default: int = 0) -> int:
    return int(value) if isinstance(value, int) else default
