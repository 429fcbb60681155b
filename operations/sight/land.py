"""The lie of the land, in words."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from toolkit.gamedata import BlockState, Kind, Position, kind_of, traits
from toolkit.worlds import Blocks, Dimension, Places, Use

from .boxes import why_unknown
from .fairness import column_range
from .results import Building, FreeSite, Height, LandMap, Terrain

GRID = 13  # points along a side of the maps
MAX_HEIGHT = 512
MAX_SITES, MAX_BUILDS, MAX_NAMES = 3, 6, 5
_BUILD_GAP = 2  # pieces as close as this are one build
_LEGEND = (
    "Rows run north to south, each west to east. ~ water, ! lava, T trees, B built, ? unknown, - no floor."
)

Array = NDArray[Any]


class _Surface:
    """Arrays by z and x. `top` is the highest block but for plants and trees, from the box's floor."""

    def __init__(self, blocks: Blocks, places: Places) -> None:
        self.blocks = blocks
        kinds = blocks.map(_surface_kind, np.uint8)
        is_firm = (kinds == Kind.LIQUID) | (kinds >= Kind.NATURAL)
        is_firm &= ~np.logical_and.accumulate(is_firm[::-1], axis=0)[::-1]  # a ceiling that the box cuts
        self.top = _highest(is_firm)
        self.has_top = self.top >= 0
        self.is_unknown = kinds[-1] == Kind.UNKNOWN
        self.ids = np.take_along_axis(blocks.ids, np.maximum(self.top, 0)[None], axis=0)[0]
        self.has_tree = _highest(kinds == Kind.TREE) > self.top
        # Two natural blocks may be a build's own roof.
        cover = np.cumsum((is_firm & (kinds == Kind.NATURAL))[::-1], axis=0, dtype=np.int16)[::-1]
        self.built = is_firm & (kinds == Kind.BUILT) & (cover <= 2)
        self.is_used: Any = np.zeros_like(self.has_top)
        if self.has_top.any():
            self._add_places(places, kinds)
        self.is_built = self.built.any(axis=0)
        self.is_lava = self._is(traits.is_lava)
        self.is_water = self._is(lambda state: _surface_kind(state) is Kind.LIQUID) & ~self.is_lava

    def _add_places(self, places: Places, kinds: Array) -> None:
        """Homes, farms and the like at the surface count as built, whatever they are made of."""
        (x, y, z), (height, depth, width) = self.blocks.origin, kinds.shape
        low, high = int(self.top[self.has_top].min()), min(int(self.top.max()) + 2, height - 1)
        uses = places.survey((x, y + low, z, x + width - 1, y + high, z + depth - 1))
        above = np.arange(low, high + 1)[:, None, None] - self.top
        self.built[low : high + 1] |= (uses > Use.SUPPORT) & (above >= 0) & (kinds[low : high + 1] > Kind.AIR)
        self.is_used = ((uses > Use.WILD) & (above >= 0) & (above <= 2)).any(axis=0)

    def _is(self, test: Any) -> Array:
        found: Array = np.array(list(map(test, self.blocks.palette)))[self.ids] & self.has_top
        return found


def describe_land(
    dimension: Dimension, whole: Dimension, centre: Position, radius: int, site: int
) -> Terrain:
    """Of `whole` it takes only which of the seen cells are in use."""
    x, y, z = centre
    x1, z1, x2, z2 = x - radius, z - radius, x + radius, z + radius
    low, high = column_range(dimension, x1, z1, x2, z2)
    if dimension.is_nether and low <= y < 120:  # the floor is meant, not the roof
        high = min(high, y + 8)
    low = max(low, high - MAX_HEIGHT)
    surface = _Surface(dimension.blocks((x1, low, z1, x2, high, z2)), Places(whole))
    result = Terrain(dimension.name, list(centre), not surface.blocks.unknown, why_unknown(surface.blocks))
    if not surface.has_top.any():
        return result if surface.is_unknown.all() else replace(result, note="There is no ground here.")
    heights, ids = surface.top + low, [BlockState.parse(state).id for state in surface.blocks.palette]
    step = math.ceil(2 * radius / (GRID - 1))
    grid = np.s_[radius % step :: step, radius % step :: step]  # so that the centre is one of its points
    marks = [surface.is_unknown, ~surface.has_top, surface.is_built, surface.is_lava, surface.is_water]
    cover = np.select([*marks, surface.has_tree], list("?-B!~T"), ".")[grid]
    cells = np.where(surface.has_top, heights.astype(str), np.where(surface.is_unknown, "?", "-"))[grid]
    ground, groups = heights[surface.has_top], _groups(surface)
    middle = int(heights[radius, radius]) if surface.has_top[radius, radius] else None
    return replace(
        result,
        height=Height(middle, int(ground.min()), int(ground.max())),
        ground_percent=_shares(ids[index] for index in surface.ids[surface.has_top].tolist()),
        biome_percent=_shares(_biomes(dimension, heights, x1, z1)),
        map=LandMap(
            [x1 + radius % step, z1 + radius % step],
            step,
            _LEGEND,
            heights=[" ".join(row) for row in cells.tolist()],
            cover=["".join(row) for row in cover.tolist()],
        ),
        built=[_building(surface, *columns) for columns in groups[:MAX_BUILDS]],
        more_built=max(len(groups) - MAX_BUILDS, 0),
        sites=list(_sites(surface, site)),
    )


def _surface_kind(state: str) -> Kind:
    """A dusting of snow is not ground, and neither is the ice on a lake."""
    block = BlockState.parse(state)
    if block.name == "ice" or traits.is_water(block.id):
        return Kind.LIQUID
    return Kind.PLANT if block.name == "snow" else kind_of(state)


def _highest(mask: Array) -> Array:
    return np.where(mask.any(axis=0), len(mask) - 1 - mask[::-1].argmax(axis=0), -1)


def _shares(names: Iterable[str]) -> dict[str, int]:
    counts = Counter(names)
    shares = {name: round(100 * count / counts.total()) for name, count in counts.most_common(MAX_NAMES)}
    return {name: share for name, share in shares.items() if share}


def _biomes(dimension: Dimension, heights: Array, x1: int, z1: int) -> Iterator[str]:
    side = len(heights)
    points = sorted(
        ((x1 + dx) >> 4, (z1 + dz) >> 4, dx, dz) for dx in range(0, side, 4) for dz in range(0, side, 4)
    )
    chunk = None
    for chunk_x, chunk_z, dx, dz in points:
        if chunk is None or (chunk.x, chunk.z) != (chunk_x, chunk_z):
            chunk = dimension.chunk(chunk_x, chunk_z)
        if biome := chunk.biome(x1 + dx, int(heights[dz, dx]) + 1, z1 + dz):
            yield biome


def _building(surface: _Surface, zs: Array, xs: Array) -> Building:
    blocks, (x, y, z) = surface.blocks, surface.blocks.origin
    mask = surface.built[:, zs, xs]
    ys = np.flatnonzero(mask.any(axis=1))
    names: Counter[str] = Counter()
    for index, count in enumerate(np.bincount(blocks.ids[:, zs, xs][mask]).tolist()):
        names[BlockState.parse(blocks.palette[index]).id] += count
    box = x + xs.min(), y + ys[0], z + zs.min(), x + xs.max(), y + ys[-1], z + zs.max()
    return Building(list(map(int, box)), names.total(), [name for name, _ in (+names).most_common(2)])


def _groups(surface: _Surface) -> list[tuple[Array, ...]]:
    """The columns of each group of blocks that look player-made, the largest first."""
    left = {(z, x) for z, x in np.argwhere(surface.is_built).tolist()}
    groups, per_column = [], surface.built.sum(axis=0)
    around = [
        (dz, dx) for dz in range(-_BUILD_GAP, _BUILD_GAP + 1) for dx in range(-_BUILD_GAP, _BUILD_GAP + 1)
    ]
    while left:
        group = [left.pop()]
        for z, x in group:
            beside = left.intersection([(z + dz, x + dx) for dz, dx in around])
            left -= beside
            group += beside
        groups.append(tuple(np.array(group).T))
    return sorted(groups, key=lambda columns: -per_column[columns].sum())


def _sites(surface: _Surface, side: int) -> Iterator[FreeSite]:
    """Squares of dry ground that nobody uses. Flat, clear of trees and near is best."""
    if side > len(surface.top):
        return

    def mean(values: Array) -> Array:
        rows = sliding_window_view(values, side, axis=0).mean(axis=-1)
        means: Array = sliding_window_view(rows, side, axis=1).mean(axis=-1)
        return means

    top, (x, y, z) = surface.top.astype(float), surface.blocks.origin
    unevenness = np.sqrt(np.maximum(mean(top**2) - mean(top) ** 2, 0))
    offsets = np.arange(len(unevenness)) - (len(unevenness) - 1) / 2
    trees = mean(surface.has_tree)
    cost = unevenness + (trees > 0) + trees + np.hypot(offsets[:, None], offsets) / 200
    is_taken = surface.is_built | surface.is_used
    cost[mean(~surface.has_top | is_taken | surface.is_water | surface.is_lava) > 0] = np.inf
    for _ in range(MAX_SITES):
        dz, dx = divmod(int(cost.argmin()), len(cost))
        if cost[dz, dx] == np.inf:
            return
        square = np.s_[dz : dz + side, dx : dx + side]
        ground = surface.top[square]
        floor = y + int(np.bincount(ground.ravel()).argmax()) + 1
        box = [x + dx, floor, z + dz, x + dx + side - 1, floor, z + dz + side - 1]
        yield FreeSite(box, int(np.ptp(ground)), int(surface.has_tree[square].sum()))
        cost[max(dz - side + 1, 0) : dz + side, max(dx - side + 1, 0) : dx + side] = np.inf
