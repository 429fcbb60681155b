"""The deaths that are on record, in the plugin's store."""

import zlib
from typing import Any

import msgspec

from toolkit import Store, ToolkitError
from toolkit._base.values import Json, Record
from toolkit.formats import snbt

Spot = tuple[str, tuple[float, float, float]]  # a dimension, and a position in it

MAX_EACH, MAX_DEATHS = 10, 1000
_DEATH, _CARRIED, _DUE = "death:v1:", "carried:v1:", "due:v1:"


class Death(Record, frozen=True):
    uuid: str
    name: str
    at: float
    cause: str
    spots: list[Spot] = []  # where they died, and where they were last seen
    seen_at: float | None = None
    data_version: int = 0
    is_kept: bool = False  # by the game rule
    carried: dict[str, int] = {}  # this and the next two are tallies
    regained: dict[str, int] = {}
    taken: dict[str, int] = {}
    takers: dict[str, str] = {}  # names, by UUID
    watched: float = 0  # for how many seconds someone has been near it
    is_paid: bool = False

    @property
    def key(self) -> str:
        return f"{self.uuid}:{self.at:017.3f}"


def is_named(who: str, name: str, uuid: str) -> bool:
    wanted = who.strip().lower()
    return wanted == name.lower() or wanted.replace("-", "") == uuid.replace("-", "")


class Records:
    """Each death is also held in memory, but not its stacks."""

    def __init__(self, store: Store) -> None:
        self._store = store
        stored = sorted((msgspec.convert(each, Death) for _, each in store.items(_DEATH)), key=lambda d: d.at)
        self.deaths = {death.key: death for death in stored}  # the oldest first

    def of(self, who: str) -> list[Death]:
        """The newest first. A name can pass to another account, and means the one that died last."""
        newest = list(reversed(self.deaths.values()))
        uuid = next((each.uuid for each in newest if is_named(who, each.name, each.uuid)), None)
        return [each for each in newest if each.uuid == uuid]

    def find(self, who: str, earlier: int) -> Death | None:
        return next(iter(self.of(who)[earlier:]), None)

    def add(self, death: Death, carried: Json) -> None:
        with self._store.transaction():
            self._store.set(_CARRIED + death.key, _packed(carried))
            self.update(death)
        for old in [*self.of(death.uuid)[MAX_EACH:], *list(self.deaths.values())[:-MAX_DEATHS]]:
            self.remove(old)

    def update(self, death: Death) -> None:
        if self.deaths.get(death.key) != death:
            self._store.set(_DEATH + death.key, death)
            self.deaths[death.key] = death

    def remove(self, death: Death) -> None:
        with self._store.transaction():
            for prefix in (_DEATH, _CARRIED, _DUE):
                self._store.delete(prefix + death.key)
        self.deaths.pop(death.key, None)

    def prune(self, before: float) -> None:
        for death in [each for each in self.deaths.values() if each.at < before]:
            self.remove(death)

    def carried(self, death: Death) -> Json:
        """The player's data as it was last seen: `Inventory` and `equipment`."""
        return dict(_unpacked(self._store.get(_CARRIED + death.key)))

    def due(self, death: Death) -> list[Json]:
        """The stacks of a refund that surely have not been given."""
        return list(_unpacked(self._store.get(_DUE + death.key)))

    def set_due(self, death: Death, stacks: list[Json]) -> None:
        """From here on, nothing else is ever paid for it."""
        if not (current := self.deaths.get(death.key)):
            raise ToolkitError("denied", "This death is no longer on record.")
        with self._store.transaction():
            self._store.set(_DUE + death.key, _packed(stacks))
            self._store.set(_DEATH + death.key, paid := msgspec.structs.replace(current, is_paid=True))
        self.deaths[death.key] = paid


def _packed(data: object) -> bytes:
    return zlib.compress(snbt.dumps(data).encode(errors="surrogatepass"), 1)


def _unpacked(stored: bytes | None) -> Any:
    return snbt.loads(zlib.decompress(stored).decode(errors="surrogatepass")) if stored else ()
