"""A path that follows the land, with stairs on slopes and a deck over water."""

import itertools
import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence

from toolkit.gamedata import AIR, SIDES, Position

from .land import DIRT, Column, Land
from .shapes import HEADROOM, PLAIN

HIGHEST_BANK = 3  # over a deeper hollow it becomes a bridge
POSTS_APART = 4
_OPPOSITE = dict(zip(SIDES, [*SIDES][2:] + [*SIDES][:2], strict=True))


def heights(land: Land, points: Sequence[Column], width: int) -> dict[Column, int]:
    """The y of its surface in each column. No two neighbours differ by more than one."""
    rows = list(_rows(points, width))
    wanted = []
    for row in rows:
        x, z = row[len(row) // 2]
        wanted.append(land.surface(x, z) + (land.surface(x, z) > land.ground(x, z)))
    ends = [wanted[0]] * 2 + wanted + [wanted[-1]] * 2
    even = [statistics.median_low(ends[start : start + 5]) for start in range(len(wanted))]
    levels: dict[Column, int] = {}
    for row, level in zip(rows, even, strict=True):
        levels |= {at: level for at in row if at not in levels}
    floods = {at: land.surface(*at) + 1 for at in levels if land.surface(*at) > land.ground(*at)}
    # Half-way between what only fills and what only cuts, but never under water.
    filled, cut = _raised(levels), _raised({at: -y for at, y in levels.items()})
    return _raised({at: max((filled[at] - cut[at] + 1) // 2, floods.get(at, -4096)) for at in levels})


def cells(land: Land, levels: dict[Column, int]) -> Iterator[tuple[Position, str]]:
    """With a piece such as `deck` or `stairs[facing=east]` for each, or else the state itself."""
    for (x, z), y in levels.items():
        ground = land.ground(x, z)
        beside = {side: (x + dx, z + dz) for side, (dx, _, dz) in SIDES.items()}
        down = [side for side, at in beside.items() if levels.get(at, y) < y]
        ahead = [side for side in down if beside[_OPPOSITE[side]] in levels] or down
        is_deck = is_bridged(land, (x, z), y)
        yield (x, y, z), f"stairs[facing={_OPPOSITE[ahead[0]]}]" if down else "deck" if is_deck else PLAIN
        yield from (((x, up, z), AIR) for up in range(y + 1, max(y + HEADROOM, ground + 1) + 1))
        if not is_deck:
            yield from (((x, under, z), DIRT) for under in range(ground, y))
            continue
        for east, south in itertools.product((x - 1, x, x + 1), (z - 1, z, z + 1)):
            if (east, south) not in levels and land.ground(east, south) < y:
                yield from (((east, y, south), "deck"), ((east, y + 1, south), "fence"))
                if (east + south) % POSTS_APART == 0:
                    yield from (
                        ((east, under, south), "post") for under in range(land.ground(east, south) + 1, y)
                    )


def is_bridged(land: Land, at: Column, y: int) -> bool:
    return land.surface(*at) > land.ground(*at) or y - land.ground(*at) > HIGHEST_BANK


def _rows(points: Sequence[Column], width: int) -> Iterator[list[Column]]:
    """Each lies square to an axis, as stairs must. There is a landing at each bend."""
    across = range(-(width // 2), (width + 1) // 2)
    for number, ((x1, z1), (x2, z2)) in enumerate(itertools.pairwise(points)):
        dx, dz = x2 - x1, z2 - z1
        length = max(abs(dx), abs(dz), 1)
        wide = max(round(width * math.hypot(dx, dz) / length), 1 + bool(dx and dz))
        if number:
            yield [(x1 + east, z1 + south) for east in across for south in across]
        for step in range(length + 1):
            x, z = x1 + round(dx * step / length), z1 + round(dz * step / length)
            row = range(-(wide // 2), (wide + 1) // 2)
            yield [(x, z + each) if abs(dx) >= abs(dz) else (x + each, z) for each in row]


def _raised(levels: dict[Column, int]) -> dict[Column, int]:
    """As little as leaves no column more than one below a neighbour."""
    levels, by_height = dict(levels), defaultdict[int, list[Column]](list)
    for at, y in levels.items():
        by_height[y].append(at)
    for y in range(max(by_height), min(by_height), -1):
        for x, z in by_height[y]:
            for at in ((x + dx, z + dz) for dx, _, dz in SIDES.values()):
                if levels.get(at, y) < y - 1:
                    levels[at] = y - 1
                    by_height[y - 1].append(at)
    return levels
