"""How an `HttpApi`, which is handed no call, reaches the keys that the owner entered in the console."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Protocol


class Keyring(Protocol):
    can_be_entered: bool

    def find(self, name: str, address: str) -> str | None:
        """The key that was entered for that address. From now on the console offers to take one."""

    def link(self) -> str | None:
        """The page where the owner enters it."""


current_keyring: ContextVar[Keyring | None] = ContextVar("keyring", default=None)


@contextlib.contextmanager
def keys_from(keyring: Keyring) -> Iterator[None]:
    """For this block, and the tasks that it starts."""
    earlier = current_keyring.set(keyring)
    try:
        yield
    finally:
        current_keyring.reset(earlier)
