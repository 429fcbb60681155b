"""Boxes that the owner has protected, or set free for building."""

import functools
from collections.abc import Iterable, Sequence
from typing import Literal

from attrs import asdict, frozen

from toolkit._base.errors import ToolkitError, did_you_mean
from toolkit._base.values import Json
from toolkit._interfaces.store import Store
from toolkit._minecraft.places import Area, empties, spreads
from toolkit.worlds import Difference

ZoneKind = Literal["protect", "free"]

MAX_ZONES = 500
MARGIN = 8  # water flows seven blocks, and lava as far in the Nether


@frozen
class Zone:
    name: str
    kind: ZoneKind
    dimension: str
    box: Sequence[int]

    def touches(self, box: Sequence[int], margin: int = 0) -> bool:
        """What has the whole margin flows or falls, and so reaches the zone from any height above it."""
        mine = self.box
        is_beside = all(box[a] <= mine[a + 3] + margin and box[a + 3] >= mine[a] - margin for a in (0, 2))
        is_level = box[4] >= mine[1] - min(margin, 1) and (margin == MARGIN or box[1] <= mine[4] + margin)
        return is_beside and is_level

    def refuse(self, box: Sequence[int], margin: int) -> None:
        if not self.touches(box, margin):
            return
        what = "would change a block in"
        if not self.touches(box):
            what = "would remove a block that borders" if margin < MARGIN else "could flow, fall or burn into"
        message = f"This {what} the protected zone {self.name}, {list(self.box)}. Only the owner may do that."
        raise ToolkitError("forbidden", message, {"zone": self.name, "box": list(self.box)})


class Zones:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._zones = {name: Zone(**stored) for name, stored in store.items()}
        self.protected = self._of_kind("protect")

    def describe(self) -> list[Json]:
        return [asdict(self._zones[name]) for name in sorted(self._zones)]

    def add(self, zone: Zone) -> None:
        if zone.name in self._zones:
            raise ToolkitError("bad_request", f"There is already a zone {zone.name}. Remove it first.")
        if len(self._zones) >= MAX_ZONES:
            raise ToolkitError("too_large", f"A server has at most {MAX_ZONES} zones.")
        self._store.set(zone.name, zone)
        self._zones = self._zones | {zone.name: zone}  # a thread may be reading the old one
        self.protected = self._of_kind("protect")

    def remove(self, name: str) -> Zone:
        if not (zone := self._zones.get(name)):
            raise ToolkitError(
                "bad_request", f"There is no zone {name[:64]!r}.{did_you_mean(name, self._zones)}"
            )
        self._store.delete(name)
        self._zones = {key: each for key, each in self._zones.items() if key != name}
        self.protected = self._of_kind("protect")
        return zone

    def check_areas(self, areas: Iterable[Area]) -> bool:
        """Raises for one that reaches a protected zone. True if one may, though its text does not tell."""
        is_in_doubt = False
        for area in areas:
            margin = MARGIN if area.spreads else int(area.empties)
            for zone in self.protected:
                if area.box and area.dimension == zone.dimension:
                    zone.refuse(area.box, margin)
                elif area.dimension in (None, zone.dimension):
                    is_in_doubt = is_in_doubt or not area.box or zone.touches(area.box, margin)
        return is_in_doubt

    def check_difference(self, difference: Difference) -> None:
        for zone in self._near(difference, "protect"):
            for position, (_, new) in difference.swaps.items():
                zone.refuse(position * 2, _margin(new.state))

    def is_free(self, difference: Difference) -> bool:
        zones = self._near(difference, "free")
        return bool(zones) and all(any(zone.touches(at * 2) for zone in zones) for at in difference.swaps)

    def _of_kind(self, kind: ZoneKind) -> list[Zone]:
        return [zone for zone in self._zones.values() if zone.kind == kind]

    def _near(self, difference: Difference, kind: ZoneKind) -> list[Zone]:
        here = (zone for zone in self._of_kind(kind) if zone.dimension == difference.dimension)
        return [zone for zone in here if difference.box and zone.touches(difference.box, MARGIN)]


@functools.lru_cache(4096)
def _margin(block: str) -> int:
    """Taking a block away lets in the water behind it, and drops what it held."""
    return MARGIN if spreads(block) else int(empties(block))
