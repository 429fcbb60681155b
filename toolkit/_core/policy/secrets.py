"""Services' keys that the owner has entered. No operation returns one."""

import re
from collections.abc import Callable

from toolkit._base.errors import ToolkitError
from toolkit._base.values import Record
from toolkit._interfaces.store import Store

_KEY = re.compile("[!-~]{1,8192}")
_VERSION = 1


class ServiceKey(Record, frozen=True):
    name: str
    address: str
    wanted: bool
    stored: bool


class Secrets:
    can_be_entered = False  # whether this daemon has a console

    def __init__(self, store: Store, console_url: Callable[[], str | None]) -> None:
        self._store = store
        self._console_url = console_url
        self._wanted: dict[str, str] = {}  # each service's address, by the name of its key

    def find(self, name: str, address: str) -> str | None:
        self._wanted[name] = address
        kept = self._store.get(name, {})
        return str(kept["key"]) if kept.get("address") == address else None

    def link(self) -> str | None:
        return (console := self._console_url()) and f"{console}/#/keys"

    def enter(self, name: str, key: str) -> None:
        if name not in self._wanted:
            raise ToolkitError("bad_request", "No plugin has asked for a key of that name.")
        if not _KEY.fullmatch(key := key.strip()):
            raise ToolkitError("bad_request", "A key is one word in ASCII, of up to 8,192 characters.")
        self._store.set(name, {"version": _VERSION, "address": self._wanted[name], "key": key})

    def forget(self, name: str) -> None:
        if self._store.get(name) is None:
            raise ToolkitError("bad_request", "No key of that name is stored.")
        self._store.delete(name)

    def describe(self) -> list[ServiceKey]:
        stored = {name: each["address"] for name, each in self._store.items()}
        return [
            ServiceKey(name, address, name in self._wanted, stored.get(name) == address)
            for name, address in sorted((stored | self._wanted).items())
        ]
