"""Keeps the chunks that were used last, up to a size in bytes."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Cache(Generic[T]):
    def __init__(self, max_bytes: int) -> None:
        self._room = max_bytes
        self._entries: OrderedDict[Hashable, tuple[int, T, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, stamp: int) -> T | None:
        """What was kept under `key`, provided that it was kept with this stamp."""
        with self._lock:
            if (entry := self._entries.get(key)) is None or entry[0] != stamp:
                return None
            self._entries.move_to_end(key)
            return entry[1]

    def put(self, key: Hashable, stamp: int, value: T, size: int) -> None:
        with self._lock:
            if old := self._entries.pop(key, None):
                self._room += old[2]
            self._entries[key] = stamp, value, size
            self._room -= size
            while self._room < 0:
                self._room += self._entries.popitem(last=False)[1][2]
