"""What the operations that see and draw the world answer."""

from typing import Any, TypeVar

from msgspec import UNSET, UnsetType, field
from msgspec.structs import replace

from toolkit import Image, Reading
from toolkit._base.values import Record
from toolkit.gamedata import Item


class Stamped(Record, frozen=True, kw_only=True):
    as_of: int | None = None  # when the world was last saved, in milliseconds since 1970
    stale: str | None = None  # why the game may have moved on


S = TypeVar("S", bound=Stamped)


def stamped(result: S, reading: Reading[Any]) -> S:
    return replace(result, as_of=reading.as_of, stale=reading.stamp.get("stale"))


class Sign(Record, frozen=True):
    front: list[str]
    back: list[str] | None = None


class Cooking(Record, frozen=True):
    left: int  # items
    seconds: int | None = None  # until it stops, if it burns
    stops_after: int | None = None  # so many items, for want of fuel or room


class Contents(Record, frozen=True, kw_only=True):
    items: list[Item] | None = None
    loot_table: str | None = None
    unread: str | None = None
    sign: Sign | None = None
    name: str | None = None
    spawns: str | None = None
    cooking: Cooking | None = None


class OtherHalf(Contents, frozen=True):
    x: int
    y: int
    z: int


class BlockInfo(Contents, frozen=True):
    """One that is not `known` has only a `reason`."""

    known: bool
    reason: str | None = None
    state: str | None = None
    biome: str | UnsetType | None = UNSET
    other_half: OtherHalf | None = None
    untrusted: str | None = None
    confirmed: bool | None = None  # by the game, if it could say
    as_of: int | None = None
    stale: str | None = None


class SeenBlock(Contents, frozen=True):
    x: int
    y: int
    z: int
    known: bool
    state: str
    biome: str | None
    other_half: OtherHalf | None = None


class Trade(Record, frozen=True):
    costs: dict[str, int]
    gives: Item
    sold_out: bool = False


class EntityDetails(Record, frozen=True, kw_only=True):
    """What an entity's data tells."""

    name: str | None = None
    owner: str | None = None
    baby: bool = False
    profession: str | None = None
    level: int | None = None
    trades: list[Trade] | None = None
    items: list[Item] | None = None


class SeenEntity(EntityDetails, frozen=True):
    type: str | None
    uuid: str | None
    distance: float


class Look(Stamped, frozen=True):
    found: bool
    block: SeenBlock | None = None
    distance: float | None = None
    face: str | None = None
    behind: SeenBlock | None = None  # the glass, bars or vine that is looked at
    entity: SeenEntity | None = None
    through_water: bool = False
    known: bool = True
    reason: str | None = None
    error: str | None = None
    untrusted: str | None = None
    confirmed: bool | None = None
    offline: bool = False


class BoxInfo(Stamped, frozen=True):
    box: list[int]
    known: bool
    counts: dict[str, int]
    reason: str | None = None
    note: str | None = None
    palette: dict[str, str] | None = None
    order: str | None = None
    layers: dict[str, list[str]] | None = None
    confirmed: bool | None = None


class Height(Record, frozen=True):
    centre: int | None
    min: int
    max: int


class LandMap(Record, frozen=True):
    north_west: list[int]
    step: int
    legend: str
    heights: list[str]
    cover: list[str]


class Building(Record, frozen=True):
    box: list[int]
    blocks: int
    mostly: list[str]


class FreeSite(Record, frozen=True):
    box: list[int]
    rise: int
    under_trees: int = 0


class Terrain(Stamped, frozen=True):
    """Where there is no ground, it ends with `note`."""

    dimension: str
    centre: list[int]
    known: bool
    reason: str | None = None
    note: str | None = None
    height: Height | None = None
    ground_percent: dict[str, int] | None = None
    biome_percent: dict[str, int] | None = None
    map: LandMap | None = None
    built: list[Building] | None = None
    more_built: int = 0
    sites: list[FreeSite] | None = None


class Find(EntityDetails, frozen=True):
    id: str
    at: list[int]
    distance: int | UnsetType = UNSET  # unless it is in another dimension
    count: int | None = None
    container: str | None = field(default=None, name="in")
    dimension: str | None = None
    enchantments: dict[str, int] | None = None
    uses_left: int | None = None
    potion: str | None = None
    age_seconds: int | None = None  # since an entity was saved there


class Dark(Record, frozen=True):
    """How many spots a monster can spawn on."""

    sheltered: int
    outdoors: int


class Finds(Stamped, frozen=True):
    found: bool
    origin: list[int] = field(name="from")
    results: list[Find]
    searched_radius: int
    unknown_chunks: int = 0
    note: str | None = None
    dark: Dark | None = None
    still_dark: Dark | None = None  # with the torches of `results`
    untrusted: str | None = None


class UnknownLand(Record, frozen=True):
    chunks: int
    drawn: str
    why: list[str]


class Picture(Stamped, frozen=True):
    """The view `eye` has `at`, `yaw` and `pitch`. The others have `box`."""

    image: Image
    dimension: str
    unknown: UnknownLand | None = None
    at: list[int] | None = None
    yaw: int | None = None
    pitch: int | None = None
    box: list[int] | None = None
    covered: str | None = None
    mobs: dict[str, int] | None = None
    offline: bool = False


class MapTile(Stamped, frozen=True):
    image: Image
    known: bool
    reasons: list[str]
