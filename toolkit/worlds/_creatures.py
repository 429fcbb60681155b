"""The entities in a world's files, in one form for every version."""

import contextlib
import math
import re
from collections.abc import Iterator
from typing import Any, Protocol

from attrs import evolve, field, frozen

from toolkit._base.errors import clipped
from toolkit._minecraft import snbt
from toolkit.gamedata import Box, Position
from toolkit.worlds._bodies import Body, body_of, is_baby
from toolkit.worlds._bodies import Point as Point
from toolkit.worlds._errors import WorldError, expecting

_FRAME_FACES = ((0, -1, 0), (0, 1, 0), (0, 0, -1), (0, 0, 1), (-1, 0, 0), (1, 0, 0))
_PAINTING_FACES = ((0, 0, 1), (-1, 0, 0), (0, 0, -1), (1, 0, 0))
_RESIDENT = re.compile(
    r"(?!zombie_)(.*[_:])?(villager|armor_stand|mannequin|allay|(snow|copper)_golem)|player"
)
_CARGO = re.compile(r"(.*[_:])?(minecart|boat|raft)")
_THROWN = re.compile(r"item|.*arrow|trident|.*potion|egg|snowball|ender_pearl|firework_rocket|experience_.*")


class _Land(Protocol):
    def entities(self, x: int, z: int) -> list[dict[str, Any]]: ...


@frozen
class Creature:
    """An entity, or a player who has logged out. `type` has no `minecraft:`."""

    type: str
    at: Point  # its feet, or the middle of what hangs
    nbt: dict[str, Any] = field(repr=False)
    body: Body | None = None  # its lowest and highest corner, if it can be seen
    saved_at: int = 0  # in seconds since 1970

    @property
    def id(self) -> str:
        return clipped(self.type if ":" in self.type else f"minecraft:{self.type}", 100)

    @property
    def uuid(self) -> str | None:
        return _uuid(self.nbt.get("UUID"))

    @property
    def owner(self) -> str | None:
        """The UUID of the player who tamed it."""
        return _uuid(self.nbt.get("Owner")) if self.is_pet else None

    @property
    def is_living(self) -> bool:
        return "Health" in self.nbt and not _THROWN.fullmatch(self.type)

    @property
    def is_baby(self) -> bool:
        return is_baby(self.type, self.nbt)

    @property
    def faces(self) -> Position | None:
        """For what hangs, the way from its wall to itself."""
        if self.type == "painting":
            return _PAINTING_FACES[int(self.nbt.get("facing", self.nbt.get("Facing", 0))) % 4]
        return _FRAME_FACES[int(self.nbt.get("Facing", 0)) % 6] if self.type.endswith("item_frame") else None

    @property
    def is_pet(self) -> bool:
        """Tamed, named or on a lead. What was thrown has an `Owner` too."""
        marks = (
            "Owner",
            "Tame",
            "CustomName",
            "leash",
            "Leash",
            "Trusted",
            "Saddle",
            "FromBucket",
            "PlayerCreated",
        )
        return self.is_living and self.type != "trader_llama" and any(map(self.nbt.get, marks))

    @property
    def is_kept(self) -> bool:
        """Whether somebody would miss it."""
        has_cargo = _CARGO.fullmatch(self.type) and self.nbt.get("Items")
        return bool(self.faces or self.is_pet or _RESIDENT.fullmatch(self.type) or has_cargo)

    @property
    def cell(self) -> Position:
        return math.floor(self.at[0]), math.floor(self.at[1] + 0.2), math.floor(self.at[2])

    @property
    def box(self) -> Box:
        """With its wall or floor. A painting's size is not saved, so it is taken as the game's largest."""
        if faces := self.faces:
            half = 1.6 if self.type == "painting" else 0
            ends = [(-half, half) if not way else sorted((0, -way)) for way in faces]
        elif self.type == "player":  # who stays just where they were
            ends = [(-0.29, 0.29), (-0.8, 1.79), (-0.29, 0.29)]
        else:
            ends = [(-0.7, 0.7), (-0.8, 2.2), (-0.7, 0.7)]
        pairs = list(zip(self.at, ends, strict=True))
        return Box(*(math.floor(middle + end[side]) for side in (0, 1) for middle, end in pairs))


def creatures_in(dimension: _Land, x: int, z: int) -> list[Creature]:
    """Those of a chunk, with their riders. Raises WorldError."""
    try:
        return [each for nbt in dimension.entities(x, z) for each in _with_riders(nbt)]
    except (KeyError, TypeError, ValueError):
        raise WorldError("One of its entities is damaged.") from None


def sightings_in(dimension: _Land, x: int, z: int, saved_at: int) -> list[Creature]:
    """As `creatures_in`, each with its body."""
    with expecting("a chunk's entities"):
        return [
            evolve(each, body=body_of(each.type, each.at, each.faces, each.nbt), saved_at=saved_at)
            for each in creatures_in(dimension, x, z)
            if all(abs(part) < 2**31 for part in each.at)
        ]


def _uuid(ints: Any) -> str | None:
    with contextlib.suppress(snbt.SnbtError):
        return snbt.uuid_from_ints(ints)
    return None


def _with_riders(nbt: dict[str, Any]) -> Iterator[Creature]:
    x, y, z = map(float, nbt["Pos"])
    yield Creature(str(nbt["id"]).removeprefix("minecraft:"), (x, y, z), nbt)
    for rider in nbt.get("Passengers", ()):
        yield from _with_riders(rider)
