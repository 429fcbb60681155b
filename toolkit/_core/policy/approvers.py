"""The players who may answer asks in the game."""

from toolkit._base.tasks import Signal
from toolkit._interfaces.store import Store

_VERSION = 1


class Approvers:
    def __init__(self, store: Store, changed: Signal) -> None:
        self._store = store
        self._changed = changed
        self.names: dict[str, str] = {uuid: each["name"] for uuid, each in store.items()}  # by UUID

    def add(self, uuid: str, name: str) -> None:
        self._store.set(uuid, {"version": _VERSION, "name": name})
        self.names[uuid] = name
        self._changed.fire()

    def remove(self, uuid: str) -> None:
        self._store.delete(uuid)
        del self.names[uuid]
        self._changed.fire()
