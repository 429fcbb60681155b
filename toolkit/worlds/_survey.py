"""The places that players use: homes, farms, pens, and wherever their creatures and ornaments are.

A block's kind cannot tell a dirt hut from a hill, but the bed in it can. So each place is grown from a thing
that somebody put there. Every array is by y, z and x.
"""

import enum
import functools
import heapq
import math
import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from toolkit.gamedata import BlockState, Box, Kind, Position, kind_of, traits
from toolkit.worlds._creatures import Creature
from toolkit.worlds._dimension import Dimension

REACH = 13  # a room goes so far from the thing in it
MARGIN = REACH + 3  # and its walls so far
EAVES = 8
ROOF = 24  # anything higher overhead is no roof
YARD = 900  # more ground than this is no pen
ROW = 4  # so many plants in a line did not seed themselves

Mask = NDArray[np.bool_]  # a set of cells


class Use(enum.IntEnum):
    """Where several hold, the last counts, but any use of a place goes before PLACED."""

    WILD = 0
    SUPPORT = 1  # it may become another whole block, but must not go
    VOID = 2  # a block in a world that has no ground of its own
    HOME = 3
    FARM = 4
    PEN = 5
    CREATURE = 6
    PLACED = 7  # it appeared while a player was there


def _named(words: str) -> re.Pattern[str]:
    """With any first words, so that every wood, colour and mod is covered."""
    return re.compile(rf"(.*[_:])?({'|'.join(words.split())})")


_VISITED = _named(
    """bed door fence_gate chest barrel shulker_box furnace smoker table anvil stonecutter grindstone loom
    lectern composter cauldron brewing_stand respawn_anchor jukebox bell beacon"""
)
_FIXTURE = _named("torch lantern lamp candle campfire froglight end_rod bulb bookshelf beehive")
_WILD_WITH_DATA = _named(
    "spawner vault bee_nest sculk_.* suspicious_.* creaking_heart end_gateway end_portal potent_sulfur"
)
_SOWN = _named("farmland nether_wart (melon|pumpkin)_stem")
# Plants that also grow wild, each with a word of the biomes where it does.
_CROPS = {
    "sugar_cane": "",
    "pumpkin": "",
    "melon": "jungle",
    "cocoa": "jungle",
    "bamboo": "jungle",
    "bamboo_sapling": "jungle",
    "cactus": "desert|badlands",
    "sweet_berry_bush": "taiga",
}
_LIVESTOCK = _named(
    "cow mooshroom sheep pig chicken rabbit goat horse donkey mule llama camel turtle sniffer"
)


class Area:
    def __init__(
        self,
        dimension: Dimension,
        box: Box,
        creatures: Callable[[int, int], list[Creature] | None],
        visited: dict[Position, str],
    ) -> None:
        self._blocks = blocks = dimension.blocks(box)
        self._is_nether = dimension.is_nether
        self._creatures_in = creatures
        self._placed_in = dimension.placed
        self._visited = visited
        self._kinds = blocks.map(kind_of, np.uint8)
        self._corner = np.array(blocks.origin)[[1, 2, 0]]
        self._chunks = [chunk for at in box.chunks() if (chunk := dimension.chunk(*at)).known]

    def uses(self) -> NDArray[np.uint8]:
        fixtures, (creatures, pets, livestock) = self._fixtures(), self._creatures()
        home = pen = self._empty()
        if fixtures.any() or pets.any() or livestock.any():
            pen = self._pens(fixtures | pets, livestock)
            rooms = self._rooms(fixtures | pets) | pen
            corners = grown(fixtures & touching(rooms)) & self._walls  # which a chest or the like hides
            masonry = self._masonry(grown(rooms) | corners)
            lofts = self._rooms(shifted(masonry, 1) & self._roofed & ~rooms)  # closed and dark, as a rule
            home = grown(rooms | lofts) | masonry | self._masonry(grown(lofts)) | self._bearing(fixtures)
            pen = grown(pen) & ~grown(self._roofed)
        places = {Use.HOME: home, Use.FARM: self._farms(), Use.PEN: pen, Use.CREATURE: creatures}
        used = functools.reduce(np.logical_or, places.values())
        uses = (grown(used) & (self._kinds >= Kind.TREE)).astype(np.uint8)
        for use, mask in {Use.PLACED: self._placed(), Use.VOID: self._void(), **places}.items():
            uses[mask] = use
        return uses

    @functools.cached_property
    def _walls(self) -> Mask:
        return self._blocks.map(traits.is_wall)

    @functools.cached_property
    def _roofed(self) -> Mask:
        """Open cells that have a roof."""
        below = np.cumsum(self._walls, axis=0, dtype=np.int16)
        roofed = self._empty()
        roofed[:-ROOF] = below[ROOF:] > below[:-ROOF]
        return roofed & ~self._walls

    def _fixtures(self) -> Mask:
        """An unopened loot chest is nobody's. Any other block with data of its own is somebody's."""
        blocks = self._blocks
        fixtures, visited = blocks.map(_is_fixture), blocks.map(_is_visited)
        if not self._is_nether:
            fixtures |= blocks.map(lambda state: _name(state) in ("glowstone", "shroomlight"))
        for at, data in blocks.block_entities.items():
            is_used = "LootTable" not in data and not _WILD_WITH_DATA.fullmatch(_name(blocks.state(*at)))
            fixtures[self._index(at)] = is_used
        for x, y, z in self._positions(fixtures & visited):
            self._visited[x, y, z] = _name(blocks.state(x, y, z))
        return fixtures

    def _bearing(self, fixtures: Mask) -> Mask:
        """Each with what it stands or hangs on. A door, chest or bed also keeps room to be used."""
        doors = self._blocks.map(lambda state: _name(state).endswith(("_door", "_fence_gate")))
        room = along(doors, 1) | along(doors, 2) | shifted(fixtures & self._blocks.map(_is_visited), 1)
        return fixtures | room | (touching(fixtures) & self._walls)

    def _rooms(self, things: Mask) -> Mask:
        """What can be reached from these without leaving the roof."""
        rooms = touching(things) & self._roofed
        for _ in range(REACH - 1 if rooms.any() else 0):
            for axis in range(3):
                rooms = along(rooms, axis) & self._roofed
        return rooms

    def _masonry(self, shell: Mask) -> Mask:
        """Gables, eaves and chimneys: what is joined to a room's walls, and too thin to be the land."""
        thin = self._walls & ~grown(~grown(~self._walls))
        masonry = shell & self._walls
        for _ in range(EAVES if masonry.any() else 0):
            masonry |= grown(masonry) & thin
        return masonry

    def _pens(self, things: Mask, livestock: Mask) -> Mask:
        """Yards that nothing walks out of. Farm animals count only behind something built, not in a pit."""
        walls = self._walls | shifted(self._blocks.map(_is_fence), 1)
        fits = ~walls & ~shifted(walls, -1)
        is_built = (self._kinds == Kind.BUILT) & walls
        pens, tried = self._empty(), set[Position]()
        is_yard = fits & shifted(walls, 1) & ~self._roofed
        for starts, needs_fence in ((things, False), (livestock, True)):
            for y, z, x in np.argwhere(touching(starts) & is_yard).tolist():
                if (y, z, x) not in tried and (yard := _yard((y, z, x), fits)):
                    tried |= yard
                    if not needs_fence or any(_round(is_built, cell).any() for cell in yard):
                        pens[tuple(np.transpose(list(yard)))] = True
        return pens | shifted(pens, 1) | shifted(pens, 2)

    def _farms(self) -> Mask:
        """Crops with their soil, the water that they need, the air that they grow into and their daylight."""
        blocks = self._blocks
        sown = blocks.map(lambda state: bool(_SOWN.fullmatch(_name(state))))
        crops: Mask = sown.copy()
        for name in _CROPS.keys() & map(_name, blocks.palette):
            crops |= self._planted(name)
        if not crops.any():
            return crops
        moist = sown | shifted(sown, 1)
        for axis in (1, 2) * 4:
            moist = along(moist, axis)
        sky = shifted(sown, 1) & ~self._roofed
        for _ in range(REACH):
            sky |= shifted(sky, 1)
        farms: Mask = grown(crops | shifted(sown, 1)) | sky | (moist & blocks.map(traits.is_water))
        return farms

    def _planted(self, name: str) -> Mask:
        """Out of its biome, in a row or beside something built, and then the rest of its plot."""
        plants: Mask = self._blocks.map(lambda state: _name(state) == name)
        if not plants.any():
            return plants
        planted: Mask = plants & grown(grown(self._kinds == Kind.BUILT))
        roots = plants & ~shifted(plants, 1)
        if name not in ("bamboo", "sweet_berry_bush"):  # wild thickets are as dense as any plot
            for axis in (1, 2):
                planted |= functools.reduce(np.logical_and, (shifted(roots, n, axis) for n in range(ROW)))
        native = re.compile(f"{_CROPS[name]}|^(?!minecraft:).+:")  # a mod's biome may grow anything
        for chunk in self._chunks:
            near = (each for each in self._chunks if max(abs(each.x - chunk.x), abs(each.z - chunk.z)) <= 1)
            if not any(native.search(biome) for each in near for biome in each.biomes):
                planted[self._columns(chunk.x, chunk.z)] = True
        planted &= plants
        for _ in range(ROW if planted.any() else 0):
            planted = grown(grown(planted)) & plants
        for _ in range(MARGIN if planted.any() else 0):
            planted = along(planted, 0) & plants
        return planted

    def _creatures(self) -> tuple[Mask, Mask, Mask]:
        """The cells that hold or support what is kept, and where that and farm animals are."""
        cells, pets, livestock = self._empty(), self._empty(), self._empty()
        for chunk in self._chunks:
            if (found := self._creatures_in(chunk.x, chunk.z)) is None:  # damaged, so anything may be there
                cells[self._columns(chunk.x, chunk.z)] = True
            for each in found or ():
                x, y, z = each.cell
                if each.is_kept:
                    cells[self._slices(each.box)] = True
                    if each.type != "player":  # who may have logged out anywhere
                        pets[self._slices((x, y, z) * 2)] = True
                        self._visited[x, y, z] = each.type
                elif _LIVESTOCK.fullmatch(each.type):
                    livestock[self._slices((x, y, z) * 2)] = True
        return cells, pets, livestock

    def _placed(self) -> Mask:
        """Where the block's kind does not tell by itself that a player put it there."""
        placed, box = self._empty(), self._blocks.box
        for chunk in self._chunks:
            for at in filter(box.holds, self._placed_in(chunk.x, chunk.z)):
                placed[self._index(at)] = True
        placed &= (self._kinds > Kind.AIR) & (self._kinds != Kind.BUILT)
        return placed

    def _void(self) -> Mask:
        """Only the End has land of its own with nothing under it."""
        void = self._empty()
        for chunk in self._chunks:
            if np.count_nonzero(chunk.ids[:1]) < 128:
                void[self._columns(chunk.x, chunk.z)] = True
        is_end = any(
            "end" in biome.rpartition(":")[2].split("_") for each in self._chunks for biome in each.biomes
        )
        wild = ("end_stone", "chorus_plant", "chorus_flower") if is_end else ()
        void &= self._blocks.map(lambda state: kind_of(state) > Kind.AIR and _name(state) not in wild)
        return void

    def _empty(self) -> Mask:
        return np.zeros(self._blocks.ids.shape, bool)

    def _index(self, at: Position) -> Position:
        x, y, z = self._blocks.origin
        return at[1] - y, at[2] - z, at[0] - x

    def _positions(self, mask: Mask) -> list[list[int]]:
        positions: list[list[int]] = (np.argwhere(mask) + self._corner)[:, [2, 0, 1]].tolist()
        return positions

    def _slices(self, box: Sequence[int]) -> tuple[slice, ...]:
        ends = zip(self._index((box[0], box[1], box[2])), self._index((box[3], box[4], box[5])), strict=True)
        return tuple(slice(max(low, 0), max(high + 1, 0)) for low, high in ends)

    def _columns(self, x: int, z: int) -> tuple[slice, ...]:
        return self._slices((16 * x, -4096, 16 * z, 16 * x + 15, 4096, 16 * z + 15))


def _yard(start: Position, fits: Mask) -> set[Position]:
    """All that can be walked to from there, or nothing if that leads away."""
    seen, ahead = {start}, [(0.0, start)]
    while ahead:
        _, here = heapq.heappop(ahead)  # the farthest, which on open land is soon far enough
        if len(seen) > YARD or not all(
            0 < part < size - 1 for part, size in zip(here, fits.shape, strict=True)
        ):
            return set()
        for cell in {*_steps(here, fits)} - seen:
            seen.add(cell)
            heapq.heappush(ahead, (-math.dist(cell, start), cell))
    return seen


def _steps(here: Position, fits: Mask) -> Iterator[Position]:
    y, z, x = here
    if fits.item(y - 1, z, x):
        yield y - 1, z, x
        return
    for dz, dx in ((0, 1), (1, 0), (0, -1), (-1, 0)):
        if fits.item(y, z + dz, x + dx):
            yield y, z + dz, x + dx
        elif fits.item(y + 1, z, x) and fits.item(y + 1, z + dz, x + dx):
            yield y + 1, z + dz, x + dx


def _round(mask: Mask, cell: Position) -> Mask:
    y, z, x = cell
    return mask[y : y + 2, z - 1 : z + 2, x - 1 : x + 2]


def _name(state: str) -> str:
    return BlockState.parse(state).name


@functools.lru_cache(4096)
def _is_visited(state: str) -> bool:
    return bool(_VISITED.fullmatch(_name(state)))


@functools.lru_cache(4096)
def _is_fixture(state: str) -> bool:
    return _is_visited(state) or bool(_FIXTURE.fullmatch(_name(state)))


def _is_fence(state: str) -> bool:
    return _name(state).endswith(("_fence", "_fence_gate", "_wall"))


def shifted(mask: Mask, steps: int, axis: int = 0) -> Mask:
    """Moved up, or along another axis."""
    moved = np.roll(mask, steps, axis)
    moved.swapaxes(0, axis)[slice(steps) if steps >= 0 else slice(steps, None)] = False
    return moved


def along(mask: Mask, axis: int) -> Mask:
    """With the cells on either side."""
    grown = mask.copy()
    into, source = grown.swapaxes(0, axis), mask.swapaxes(0, axis)
    into[1:] |= source[:-1]
    into[:-1] |= source[1:]
    return grown


def touching(mask: Mask) -> Mask:
    return along(mask, 0) | along(mask, 1) | along(mask, 2)


def grown(mask: Mask) -> Mask:
    return along(along(along(mask, 0), 1), 2)
