"""Boxes that the owner has protected or set free for building, and those that players have claimed."""

import functools
import itertools
import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import EntryPoint
from typing import Literal, NamedTuple

import trio
from attrs import evolve, field, frozen

from toolkit import Claim
from toolkit._base.errors import ToolkitError, did_you_mean
from toolkit._base.values import Record
from toolkit._core.calls.call import RunningCall
from toolkit._core.game.connection import GameConnection
from toolkit._core.plugins.registry import installed
from toolkit._core.policy.keys import UNKNOWN_PLACE
from toolkit._core.storage.journal import Journal
from toolkit._core.storage.store import JournalStore
from toolkit._interfaces.plugin import Role
from toolkit._minecraft.places import Area, empties, spreads
from toolkit.gamedata import Box
from toolkit.worlds import Difference, SavedWorld

log = logging.getLogger("toolkit.claims")

GROUP = "toolkit.claims"
FRESH_SECONDS = 2.0
ZoneKind = Literal["protect", "free"]

MAX_ZONES = 500
MARGIN = 8  # water flows seven blocks, and lava as far in the Nether


@frozen
class Register:
    """By system. Here `world` is a dimension, the lowest corner comes first, and members are lower-case."""

    claims: Mapping[str, Sequence[Claim]] = field(factory=dict)
    faults: Mapping[str, str] = field(factory=dict)  # why a system's claims are not known

    def __bool__(self) -> bool:
        return bool(self.faults) or any(self.claims.values())


class Claims:
    def __init__(self, link: GameConnection) -> None:
        self.last = Register()
        self._config = link.config
        self._files = link.files
        self._read_at = -math.inf
        self._turn = trio.Lock()

    async def current(self) -> Register:
        if trio.current_time() - self._read_at >= FRESH_SECONDS:
            async with self._turn:
                if trio.current_time() - self._read_at >= FRESH_SECONDS:
                    register = await trio.to_thread.run_sync(self._read, abandon_on_cancel=True)
                    for system, fault in register.faults.items() - self.last.faults.items():
                        log.warning("No agent changes blocks until %s can be read: %s", system, fault)
                    self.last, self._read_at = register, trio.current_time()
        return self.last

    def names(self) -> dict[str, str]:
        """By UUID. It blocks."""
        players = self._files.world.players() if self._files.world else {}
        return {uuid: name for uuid, name in players.items() if name}

    def aliases(self, player: str | None) -> set[str]:
        """A claim may list a member by UUID or by name. It blocks."""
        accounts = ({uuid, name.lower()} for uuid, name in self.names().items())
        return (
            next((each for each in accounts if player.lower() in each), {player.lower()}) if player else set()
        )

    def _read(self) -> Register:
        world = self._files.world
        if not (server := self._config.server_dir or (world and world.server_folder)):
            return Register()
        claims, faults = {}, {}
        for entry in _systems():
            if entry.name not in self._config.policy.ignored_claims:
                try:
                    if found := list(entry.load()(server)):
                        dimensions = (world or SavedWorld.of_server(server)).bukkit_worlds()
                        claims[entry.name] = [_tidied(claim, dimensions) for claim in found]
                except Exception as error:  # a plugin's, which may be of any kind
                    faults[entry.name] = str(error) or type(error).__name__
        return Register(claims, faults)


def _tidied(claim: Claim, dimensions: Mapping[str, str]) -> Claim:
    name = claim.world.strip().lower()
    return evolve(
        claim,
        world=name if ":" in name else dimensions.get(name, f"minecraft:{name.replace(' ', '_')}"),
        box=Box.of(map(int, claim.box)),
        members=frozenset(each.strip().lower() for each in claim.members),
        priority=int(claim.priority),
    )


@functools.cache
def _systems() -> list[EntryPoint]:
    return installed(GROUP)


class Reach(NamedTuple):
    dimension: str
    box: Sequence[int]  # what changes
    margin: int


class Zone(Record, frozen=True):
    name: str
    kind: ZoneKind
    dimension: str
    box: list[int]

    def touches(self, box: Sequence[int], margin: int = 0) -> bool:
        return _reaches(box, margin, self.box)

    def refuse(self, box: Sequence[int], margin: int) -> None:
        if self.touches(box, margin):
            what = f"{_harm(box, margin, self.box)} the protected zone {self.name}, {self.box}"
            details = {"zone": self.name, "box": list(self.box)}
            raise ToolkitError("forbidden", f"This {what}. Only the owner may do that.", details)


class Zones:
    def __init__(self, journal: Journal, claims: Claims) -> None:
        self.claims = claims
        self._store = store = JournalStore(journal, "zones")
        self._zones = {name: Zone(**stored) for name, stored in store.items()}
        self._protected = self._of_kind("protect")

    @property
    def protected(self) -> bool:
        """Whether any place is."""
        return bool(self._protected or self.claims.last)

    def describe(self) -> list[Zone]:
        return [self._zones[name] for name in sorted(self._zones)]

    def add(self, zone: Zone) -> None:
        if zone.name in self._zones:
            raise ToolkitError("bad_request", f"There is already a zone {zone.name}. Remove it first.")
        if len(self._zones) >= MAX_ZONES:
            raise ToolkitError("too_large", f"A server has at most {MAX_ZONES} zones.")
        self._store.set(zone.name, zone)
        self._zones = self._zones | {zone.name: zone}  # a thread may be reading the old one
        self._protected = self._of_kind("protect")

    def remove(self, name: str) -> Zone:
        if not (zone := self._zones.get(name)):
            raise ToolkitError(
                "bad_request", f"There is no zone {name[:64]!r}.{did_you_mean(name, self._zones)}"
            )
        self._store.delete(name)
        self._zones = {key: each for key, each in self._zones.items() if key != name}
        self._protected = self._of_kind("protect")
        return zone

    def check_areas(self, areas: Iterable[Area]) -> bool:
        """Raises for one that reaches a protected zone. True if one may, though its text does not tell."""
        is_in_doubt = False
        for area in areas:
            margin = _margin_of(area)
            is_in_doubt = is_in_doubt or bool(self.claims.last and not (area.box and area.dimension))
            for zone in self._protected:
                if area.box and area.dimension == zone.dimension:
                    zone.refuse(area.box, margin)
                elif area.dimension in (None, zone.dimension):
                    is_in_doubt = is_in_doubt or not area.box or zone.touches(area.box, margin)
        return is_in_doubt

    def check_difference(self, difference: Difference) -> None:
        for zone in self._near(difference, "protect"):
            for position, (_, new) in difference.swaps.items():
                zone.refuse(position * 2, _margin(new.state))

    async def check_claims(self, call: RunningCall, areas: Sequence[Area]) -> None:
        """Call it after the yes and the budget, or refusals would be a free way to search for claims."""
        known = [
            Reach(each.dimension, each.box, _margin_of(each)) for each in areas if each.box and each.dimension
        ]
        if areas and await self._check_claims(call, known) and len(known) < len(areas):
            confirm_unknown_place(call)

    async def check_claimed(self, call: RunningCall, difference: Difference) -> None:
        if swaps := difference.swaps.items():
            reaches = (Reach(difference.dimension, at * 2, _margin(new.state)) for at, (_, new) in swaps)
            await self._check_claims(call, reaches)

    def is_free(self, difference: Difference) -> bool:
        zones = self._near(difference, "free")
        return bool(zones) and all(any(zone.touches(at * 2) for zone in zones) for at in difference.swaps)

    async def _check_claims(self, call: RunningCall, reaches: Iterable[Reach]) -> bool:
        """True if there are any to heed."""
        if call.is_owner or not (register := await self.claims.current()):
            return False
        if register.faults:
            message = f"The claims of {' and '.join(register.faults)} cannot be read, so no block may change."
            raise ToolkitError("busy", f"{message} The owner finds the reason on the console's map.")

        def check() -> None:
            player, listed = self.claims.aliases(_acts_for(call)), list(reaches)
            for claims in register.claims.values():
                _check_claims(claims, player, listed)

        await trio.to_thread.run_sync(check, abandon_on_cancel=True)
        return True

    def _of_kind(self, kind: ZoneKind) -> list[Zone]:
        return [zone for zone in self._zones.values() if zone.kind == kind]

    def _near(self, difference: Difference, kind: ZoneKind) -> list[Zone]:
        here = (zone for zone in self._of_kind(kind) if zone.dimension == difference.dimension)
        return [zone for zone in here if difference.swaps and zone.touches(difference.box, MARGIN)]


def confirm_unknown_place(call: RunningCall) -> None:
    """Raises unless the owner has said yes to this call, knowing that it may change blocks anywhere."""
    if call.agent.role is Role.ASSISTANT:
        call.permit.require(UNKNOWN_PLACE)
    elif call.agent.role is not Role.OWNER:
        raise ToolkitError(
            "forbidden", "This may change blocks in a protected zone. Give absolute coordinates."
        )


def _acts_for(call: RunningCall) -> str | None:
    """The UUID or name of the player whose claims it may change."""
    if call.origin:
        return call.origin.sure_uuid
    return None if call.permit.is_woken else call.agent.player


def _check_claims(claims: Sequence[Claim], player: set[str], reaches: Sequence[Reach]) -> None:
    """A refusal names no claim, owner or corner."""
    groups = defaultdict[tuple[int, int], list[Reach]](list)  # so that few claims meet each block
    for reach in reaches if (claims := _near(claims, reaches)) else ():
        groups[reach.box[0] >> 4, reach.box[2] >> 4].append(reach)
    for group in groups.values():
        near = _near(claims, group)
        own = [each for each in near if player & each.members and not each.is_rough]
        for claim, (dimension, box, margin) in itertools.product(
            (each for each in near if not player & each.members), group
        ):
            is_met = claim.world == dimension and _reaches(box, margin, claim.box)
            if is_met and not any(_passes_over(plot, claim, box, margin) for plot in own):
                message = f"This {_harm(box, margin, claim.box)} claimed land."
                raise ToolkitError("forbidden", f"{message} Only a request that is surely a member's may.")


def _near(claims: Sequence[Claim], reaches: Sequence[Reach]) -> list[Claim]:
    sides = list(zip(*(reach.box for reach in reaches), strict=True))
    whole = [*map(min, sides[:3]), *map(max, sides[3:])]
    return [each for each in claims if whole and _reaches(whole, MARGIN, each.box)]


def _passes_over(plot: Claim, town: Claim, box: Sequence[int], margin: int) -> bool:
    """Only while nothing can flow out of the plot."""
    room = (margin, 0, margin) if margin == MARGIN else (0, 0, 0)
    is_inside = all(
        plot.box[a] + room[a] <= box[a] <= box[a + 3] <= plot.box[a + 3] - room[a] for a in range(3)
    )
    return is_inside and plot.world == town.world and plot.priority > town.priority


def _reaches(box: Sequence[int], margin: int, kept: Sequence[int]) -> bool:
    """What has the whole margin flows or falls, and so reaches a place from any height above it."""
    is_beside = all(box[a] <= kept[a + 3] + margin and box[a + 3] >= kept[a] - margin for a in (0, 2))
    return (
        is_beside and box[4] >= kept[1] - min(margin, 1) and (margin == MARGIN or box[1] <= kept[4] + margin)
    )


def _harm(box: Sequence[int], margin: int, kept: Sequence[int]) -> str:
    if _reaches(box, 0, kept):
        return "would change a block in"
    return "would remove a block that borders" if margin < MARGIN else "could flow, fall or burn into"


def _margin_of(area: Area) -> int:
    return MARGIN if area.spreads else int(area.empties)


@functools.lru_cache(4096)
def _margin(block: str) -> int:
    """Taking a block away lets in the water behind it, and drops what it held."""
    return MARGIN if spreads(block) else int(empties(block))
