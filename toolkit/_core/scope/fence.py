"""A saved world as far as some viewers see it. It never passes off what it withholds as something else."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, cast

import numpy as np
from attrs import evolve

from toolkit._core.scope.view import Viewer, spot
from toolkit._interfaces.plugin import Scope
from toolkit._minecraft.glances import Place
from toolkit._minecraft.places import Point
from toolkit.gamedata import UNKNOWN, Kind, Position, kind_of
from toolkit.worlds import Blocks, Chunk, Creature, Dimension, SavedWorld

_BEYOND = f"It is more than {Scope.REACH} blocks from the player whom this call serves."
_PUBLIC_DATA = frozenset({"game_rules", "weather", "world_border", "world_clocks"})
_PUBLIC_LEVEL = frozenset(
    """DataVersion Version LevelName LastPlayed Time DayTime raining thundering Difficulty hardcore GameRules
    SpawnX SpawnY SpawnZ spawn""".split()  # noqa: SIM905
)
_PLAIN_KEYS = frozenset({"id", "x", "y", "z", "keepPacked", "Pos", "UUID"})


class OutOfSightError(Exception):
    """A reader has reached for what the call may not see. It is run again if the owner has said yes."""


class _Fence:
    """What a subclass does not name is withheld, so a new way to read a world starts out closed."""

    def __getattr__(self, name: str) -> NoReturn:
        raise OutOfSightError("It would read more of the world than the land round its player.")


class FencedWorld(_Fence):
    def __init__(self, world: SavedWorld, viewers: Sequence[Viewer], is_own: Callable[[str], bool]) -> None:
        self._world = world
        self._viewers = viewers
        self._is_own = is_own
        self.exists, self.saved_at, self.data_version = world.exists, world.saved_at, world.data_version
        self.dimensions, self.players, self.name_of = world.dimensions, world.players, world.name_of
        self.last_look = world.last_look

    def dimension(self, name: str = "minecraft:overworld") -> "_FencedDimension":
        return _FencedDimension(self._world.dimension(name), self._viewers)

    def level(self) -> Any:
        """Without the seed, and without the player of a single-player world."""
        saved = self._world.level()
        return saved and saved._replace(nbt={key: saved.nbt[key] for key in _PUBLIC_LEVEL & saved.nbt.keys()})

    def data(self, name: str) -> Any:
        if name not in _PUBLIC_DATA:
            raise OutOfSightError("It would read the world's own data, which may hold anything.")
        return self._world.data(name)

    def player(self, who: str) -> Any:
        if (saved := self._world.player(who)) and not self._is_own(who):
            raise OutOfSightError("It would read another player's file.")
        return saved


class _FencedDimension(_Fence):
    def __init__(self, land: Dimension, viewers: Sequence[Viewer]) -> None:
        self.name, self.is_nether = land.name, land.is_nether
        self._land = land
        self._viewers = [viewer for viewer in viewers if viewer.dimension == land.name]

    def chunk(self, x: int, z: int) -> Chunk:
        if not (seen := self._columns(x, z)).any():
            return Chunk(x, z, _BEYOND)
        chunk = self._unfenced(x, z)
        entities = {
            at: entity if self._is_open(at) else _Sealed(entity)
            for at, entity in chunk.block_entities.items()
            if seen[at[2] % 16, at[0] % 16]
        }
        if not seen.all():
            ids = np.where(seen, chunk.ids, np.uint16(len(chunk.palette)))
            chunk = evolve(chunk, palette=(*chunk.palette, UNKNOWN), ids=ids)
        return evolve(chunk, block_entities=entities)

    def blocks(self, box: Sequence[int]) -> Blocks:
        return Dimension.blocks(cast(Dimension, self), box)

    def as_of(self, moment: float) -> "_FencedDimension":
        return _FencedPast(self._land, self._viewers, moment)

    def saved_chunks(self, *part_and_box: Any, **named: Any) -> Iterator[tuple[int, int]]:
        return (at for at in self._land.saved_chunks(*part_and_box, **named) if self._columns(*at).any())

    def entities(self, x: int, z: int) -> list[dict[str, Any]]:
        self._check_chunk(x, z)
        seen = (each for each in self._land.entities(x, z) if self._reaches(each.get("Pos", ())))
        return [each if self._is_open(each["Pos"]) else _Sealed(each) for each in seen]

    def creatures(self, x: int, z: int) -> list[Creature]:
        if not self._columns(x, z).any():
            return []
        seen = (each for each in self._land.creatures(x, z) if self._reaches(each.at))
        return [each if self._is_open(each.at) else evolve(each, nbt=_Sealed(each.nbt)) for each in seen]

    def light(self, x: int, z: int, low: int, high: int) -> Any:
        return self._land.light(x, z, low, high) if self._columns(x, z).all() else None

    def points_of_interest(self, x: int, z: int) -> dict[Position, str]:
        self._check_chunk(x, z)
        return {at: kind for at, kind in self._land.points_of_interest(x, z).items() if self._reaches(at)}

    def _unfenced(self, x: int, z: int) -> Chunk:
        return self._land.chunk(x, z)

    def _check_chunk(self, x: int, z: int) -> None:
        if not self._columns(x, z).any():
            raise OutOfSightError("It would read land that is far from its player.")

    def _columns(self, x: int, z: int) -> Any:
        """Which of a chunk's columns are seen, by z and x."""
        seen, middles = np.zeros((16, 16), bool), np.arange(16) + 0.5
        for viewer in self._viewers:
            east, south = x * 16 - viewer.position[0], z * 16 - viewer.position[2]
            if math.hypot(east + 8, south + 8) <= Scope.REACH + 12:
                seen |= np.hypot(east + middles, south + middles[:, None]) <= Scope.REACH
        return seen

    def _reaches(self, at: Point) -> bool:
        return len(at) == 3 and any(each.reaches(Place(self.name, (at,))) for each in self._viewers)

    def _is_open(self, at: Point) -> bool:
        """The other half of a chest goes with the one that is looked at."""
        is_near = any(viewer.is_near(spot(self.name, at)) for viewer in self._viewers)
        return is_near or any(math.dist(cell, at) <= 1 for cell in self._looked_at)

    @functools.cached_property
    def _looked_at(self) -> list[Position]:
        return [cell for viewer in self._viewers if (cell := viewer.looked_at(self._land))]


class _FencedPast(_FencedDimension):
    """Away from its player, what has since been covered with ground stays so. It may hide a base."""

    def __init__(self, now: Dimension, viewers: Sequence[Viewer], moment: float) -> None:
        super().__init__(now.as_of(moment), viewers)
        self._now = now

    def _unfenced(self, x: int, z: int) -> Chunk:
        then, now = self._land.chunk(x, z), self._now.chunk(x, z)
        covered = {
            at: now.block(*at)
            for at in (then.differing(now) if then.known and now.known else ())
            if kind_of(now.state(*at)) is Kind.NATURAL and kind_of(then.state(*at)) is not Kind.NATURAL
            if not any(viewer.is_near(spot(self.name, at)) for viewer in self._viewers)
        }
        return then.with_blocks(covered) if covered else then

    @functools.cached_property
    def _looked_at(self) -> list[Position]:
        return [cell for viewer in self._viewers if (cell := viewer.looked_at(self._now))]


class _Sealed(dict[str, Any]):
    """The data of a container, a sign or a creature. It tells only its kind, its place and its keys."""

    def __init__(self, data: dict[str, Any]) -> None:
        super().__init__({key: value if key in _PLAIN_KEYS else None for key, value in data.items()})

    def __getitem__(self, key: str) -> Any:
        if key in self and key not in _PLAIN_KEYS:
            raise OutOfSightError(
                f"It would look into something more than {Scope.NEAR} blocks from its player."
            )
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def __iter__(self) -> Iterator[str]:
        """With this, Python makes a copy through `__getitem__`."""
        return super().__iter__()

    def items(self) -> Any:
        return {key: self[key] for key in self}.items()

    def values(self) -> Any:
        return [self[key] for key in self]
