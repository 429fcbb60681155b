"""The players who may answer asks in the game, and their objective, which is out of every agent's reach."""

import re

from toolkit import ToolkitError
from toolkit._base.values import Json
from toolkit._core.hosting.transports import Daemon
from toolkit._core.storage.journal import Journal
from toolkit._core.storage.store import JournalStore
from toolkit._minecraft.harm import mentions

_VERSION = 1
OBJECTIVE = "toolkit_answer"
_RESETS_ALL = re.compile(r"scoreboard +players +reset +(?:@\w\[.*\]|\S+) *$", re.IGNORECASE)


class Approvers:
    def __init__(self, journal: Journal, daemon: Daemon) -> None:
        self._store = store = JournalStore(journal, "approvers")
        self._changed = daemon.changed
        self.names: dict[str, str] = {uuid: each["name"] for uuid, each in store.items()}  # by UUID

    def add(self, uuid: str, name: str) -> None:
        self._store.set(uuid, {"version": _VERSION, "name": name})
        self.names[uuid] = name
        self._changed.fire()

    def remove(self, uuid: str) -> None:
        self._store.delete(uuid)
        del self.names[uuid]
        self._changed.fire()


def refuse_touching(command: str, *, is_in_use: bool) -> None:
    """A function can spell the name in pieces. What stops that is the code, which no agent has seen."""
    if mentions(command, OBJECTIVE):
        raise ToolkitError(
            "forbidden", f"Only approvers use the objective {OBJECTIVE}. No agent may name it."
        )
    if is_in_use and _RESETS_ALL.search(command):
        raise ToolkitError(
            "forbidden",
            "That would reset the objective through which approvers answer. Name the one to reset.",
        )


def tells_a_score(event: Json) -> bool:
    """The mod sends each command's output to all its clients."""
    return event.get("type") == "game" and OBJECTIVE in str(event.get("text"))
