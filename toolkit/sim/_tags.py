"""Comparing and merging NBT as the game does, where 1b is not 1."""

import copy
from typing import Any

Nbt = dict[str, Any]


def same(one: Any, other: Any) -> bool:
    if type(one) is not type(other):
        return False
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if type(one) is list:
        return len(one) == len(other) and all(map(same, one, other))
    return bool(one == other)


def matches(value: Any, pattern: Any) -> bool:
    """What the pattern leaves out may be anything, but an empty list matches only an empty list."""
    if isinstance(pattern, dict):
        return isinstance(value, dict) and all(matches(value.get(key), pattern[key]) for key in pattern)
    if type(pattern) is list and type(value) is list and pattern:
        found = (any(matches(item, wanted) for item in value) for wanted in pattern)
        return len(value) >= len(pattern) and all(found)
    return same(value, pattern)


def merge(target: Nbt, changes: Nbt) -> bool:
    """Whether `target` changed. Compounds are merged, and a list is replaced whole."""
    changed = False
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(target.get(key), dict):
            changed |= merge(target[key], value)
        elif not same(target.get(key), value):
            target[key], changed = copy.deepcopy(value), True
    return changed


def has_mixed_list(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(has_mixed_list, value.values()))
    return type(value) is list and (len(set(map(type, value))) > 1 or any(map(has_mixed_list, value)))
