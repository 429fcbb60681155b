"""Where the ground is, and the banks and felled trees that fit a build into the land."""

import copy
import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np
from attrs import evolve

from toolkit import ToolkitError
from toolkit.gamedata import AIR, SIDES, BlockState, Box, Kind, Position, kind_of, neighbours, traits
from toolkit.worlds import Block, Chunk, Dimension

from ..sight.hidden import disguised
from ..sight.viewpoint import Vector

Column = tuple[int, int]
DIRT = "minecraft:dirt"
MAX_CHUNKS = 256
HIGHEST = 64  # so far above the origin, ground is looked for
WIDEST_BANK = 8
_MAX_TREE = 400
_LEAF_REACH = 6


def overlaid(dimension: Dimension, states: Mapping[Position, str]) -> Dimension:
    """The world as it would be with these plain blocks."""
    changes = defaultdict[Column, list[tuple[Position, str]]](list)
    for at, state in states.items():
        changes[at[0] >> 4, at[2] >> 4].append((at, state))

    @functools.cache
    def changed(x: int, z: int) -> Chunk:
        chunk = dimension.chunk(x, z)
        if not chunk.known:
            return chunk
        missing = max(y for (_, y, _), _ in changes[x, z]) + 1 - chunk.min_y - len(chunk.ids)  # empty sky
        ids = np.pad(chunk.ids.astype(np.uint16), ((0, max(missing, 0)), (0, 0), (0, 0)))
        added = dict.fromkeys(state for _, state in changes[x, z])
        numbers = {state: number for number, state in enumerate(added, len(chunk.palette))}
        for (east, y, south), state in changes[x, z]:
            ids[y - chunk.min_y, south % 16, east % 16] = numbers[state]
        data = {at: each for at, each in chunk.block_entities.items() if at not in states}
        return evolve(chunk, ids=ids, palette=(*chunk.palette, *added), block_entities=data)

    view = copy.copy(dimension)
    view.chunk = lambda x, z: changed(x, z) if (x, z) in changes else dimension.chunk(x, z)  # type: ignore[method-assign]
    return view if states else dimension


@functools.lru_cache(4096)
def is_ground(state: str) -> bool:
    name = BlockState.parse(state).name
    return name.endswith(("_path", "farmland")) or (
        kind_of(state) is Kind.NATURAL and name not in ("snow", "ice")
    )


def is_wet(state: str) -> bool:
    return traits.is_fluid(state) or state == "minecraft:ice"


class Land:
    """As it is seen from a build's origin. Under a cave's roof or the Nether's, the ground is the floor."""

    def __init__(
        self, dimension: Dimension, origin: Position, version: int, feet: Sequence[Vector] = ()
    ) -> None:
        self.dimension, self._origin, self._version = dimension, origin, version
        self._players = [(x - 0.5, z - 0.5) for x, _, z in feet]
        self.seen = Box(*origin, *origin)  # round all the columns whose ground was looked for
        self._chunks: dict[Column, Chunk] = {}
        self._grounds: dict[Column, int] = {}
        self._reshaped: dict[Column, int] = {}
        self._floors: set[Column] = set()

    def state(self, at: Position) -> str:
        return self._chunk(at[0], at[2]).state(*at)

    def block(self, at: Position) -> Block:
        """As the server's version has it."""
        chunk = self._chunk(at[0], at[2])
        return chunk.block(*at).for_version(chunk.data_version or self._version, self._version)

    @property
    def is_measured(self) -> bool:
        return bool(self._grounds)

    def ground(self, x: int, z: int) -> int:
        """The y of its top, as the steps so far have left it."""
        return self._reshaped.get((x, z), self.first_ground(x, z))

    def first_ground(self, x: int, z: int) -> int:
        """The y of its top, which may be paved. Where there is none, it is level with the origin's."""
        if (x, z) not in self._grounds:
            self.look_at(Box(x, self._origin[1], z, x, self._origin[1], z))
            chunk = self._chunk(x, z)
            column = chunk.ids[: max(self._ceiling - chunk.min_y, 0), z % 16, x % 16].tolist()
            tops = (y for y in reversed(range(len(column))) if is_ground(chunk.palette[column[y]]))
            y = chunk.min_y + next(tops, self._origin[1] - 1 - chunk.min_y)
            paving, above = self.state((x, y + 1, z)), self.state((x, y + 2, z))
            is_paved = kind_of(paving) is Kind.BUILT and traits.is_cube(paving) and not traits.is_wall(above)
            self._grounds[x, z] = y + is_paved
        return self._grounds[x, z]

    def surface(self, x: int, z: int) -> int:
        """The y of the water or ice over the ground, or else of the ground."""
        return next(y for y in itertools.count(self.ground(x, z)) if not is_wet(self.state((x, y + 1, z))))

    def look_at(self, box: Box) -> None:
        if not (self.seen.holds(box[:3]) and self.seen.holds(box[3:])):
            self.seen = self.seen.union(box)

    def reshape(self, floor: Mapping[Column, int]) -> list[dict[Position, str]]:
        """Takes these as the ground's heights. Returns the banks that join them to the land, by columns."""
        self._floors.update(floor)
        banks = []
        for (x, z), (far, level) in self._round(floor).items():
            old = self.ground(x, z)
            most = round(
                far * max(abs(old - level) / (WIDEST_BANK + 1), 1)
            )  # steeper than stairs if it must be
            new = min(max(old, level - most), level + most)
            # No earth is heaped on a player.
            new = min([new, *(old + max(int(math.dist(each, (x, z))) - 1, 0) for each in self._players)])
            if new != old and self.surface(x, z) == old:
                first, self._reshaped[x, z] = self.first_ground(x, z), new
                column = {
                    (x, y, z): DIRT if y < new else AIR for y in range(min(old, new), max(old, new) + 2)
                }
                if self._is_snow((x, first + 1, z)):
                    column[x, new + 1, z] = "minecraft:snow"
                banks.append(column | {(x, new, z): disguised(self.block((x, first, z)).state)})
        self._reshaped |= floor
        return banks

    def _round(self, floor: Mapping[Column, int]) -> dict[Column, tuple[float, int]]:
        """Outwards until the land is met: how far each column is from the floor, and the height there."""
        nearest: dict[Column, tuple[float, int]] = {}
        ahead = {at: at for at in floor}
        while ahead:
            reached = {}
            for (x, z), start in ahead.items():
                for at in ((x + dx, z + dz) for dx, _, dz in SIDES.values()):
                    far = math.dist(at, start)
                    if at not in self._floors and far < nearest.get(at, (WIDEST_BANK + 0.5,))[0]:
                        nearest[at] = far, floor[start]
                        if abs(self.ground(*at) - floor[start]) > far:
                            reached[at] = start
            ahead = reached
        return nearest

    def trees(self, cells: Iterable[Position]) -> Iterator[dict[Position, str]]:
        """Air for each tree that has a log in these cells, so that no crown is left floating."""
        felled = set[Position]()
        for start in cells:
            if start not in felled and self._is_log(start):
                logs, ahead = {start}, [start]
                while ahead and len(logs) < _MAX_TREE:
                    here = ahead.pop()
                    ahead += (new := {*filter(self._is_log, Box(*here, *here).grown(1).positions())} - logs)
                    logs |= new
                felled |= logs
                yield dict.fromkeys(self._with_crown(logs), AIR)

    def _with_crown(self, logs: Collection[Position]) -> set[Position]:
        """Leaves know how far their nearest log is, so those of the next tree stay."""
        tree, ring = {*logs}, {*logs}
        for far in range(1, _LEAF_REACH + 1):
            beside = {at: self.state(at) for each in ring for at in neighbours(each) if at not in tree}
            ring = {at for at, state in beside.items() if _leaf_distance(state) >= far}
            tree |= ring | {
                at for at, state in beside.items() if state.startswith(("minecraft:vine", "minecraft:cocoa"))
            }
        return tree | {(x, y + 1, z) for x, y, z in tree if self._is_snow((x, y + 1, z))}

    def _is_snow(self, at: Position) -> bool:
        return BlockState.parse(self.state(at)).name == "snow"

    def _is_log(self, at: Position) -> bool:
        return kind_of(state := self.state(at)) is Kind.TREE and "_log" in state

    @functools.cached_property
    def _ceiling(self) -> int:
        x, y, z = self._origin
        opening = itertools.dropwhile(lambda up: is_ground(self.state((x, up, z))), range(y, y + HIGHEST))
        return next((up for up in opening if is_ground(self.state((x, up, z)))), y + HIGHEST)

    def _chunk(self, x: int, z: int) -> Chunk:
        if (at := (x >> 4, z >> 4)) not in self._chunks:
            if len(self._chunks) >= 2 * MAX_CHUNKS:
                raise ToolkitError(
                    "too_large", f"This lies in too many chunks. One build has at most {MAX_CHUNKS}."
                )
            self._chunks[at] = self.dimension.chunk(*at)
        return self._chunks[at]


def _leaf_distance(state: str) -> int:
    return int(BlockState.parse(state).properties.get("distance", 0)) if kind_of(state) is Kind.TREE else 0
