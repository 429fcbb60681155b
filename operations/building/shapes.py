"""Shapes as positions, each with its block."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence

from toolkit.gamedata import AIR, FACES, BlockState, Box, Position, neighbours

Cells = Iterator[tuple[Position, str]]


def solid(box: Box, block: str, *, hollow: bool, round_in: Sequence[int] = ()) -> Cells:
    """A box, or what fits in it and is round in the axes `round_in`. Flat and `hollow`, it is a ring."""
    middles = [(box[axis] + box[axis + 3]) / 2 for axis in range(3)]
    radii = [side / 2 for side in box.size]
    inside = {
        at for at in box.positions() if sum(((at[a] - middles[a]) / radii[a]) ** 2 for a in round_in) <= 1
    }
    thick_ways = [way for way in FACES.values() if max(itertools.compress(box.size, way)) > 1]
    for at in inside:
        is_within = hollow and thick_ways and inside.issuperset(neighbours(at, thick_ways))
        yield at, AIR if is_within else block


def line(ends: Sequence[int], block: str) -> Cells:
    spans = [ends[axis + 3] - ends[axis] for axis in range(3)]
    length = max(*map(abs, spans), 1)
    for step in range(length + 1):
        x, y, z = (ends[axis] + (2 * spans[axis] * step + length) // (2 * length) for axis in range(3))
        yield (x, y, z), block


def roof(box: Box, block: str, *, hollow: bool) -> Cells:
    """From the box's floor up, with its ridge along the longer side. `hollow` leaves the gables open."""
    x1, y, z1, x2, _, z2 = box
    is_along_x = x2 - x1 >= z2 - z1
    (first, last), (low, high) = ((x1, x2), (z1, z2)) if is_along_x else ((z1, z2), (x1, x2))
    stairs = BlockState.parse(block)
    stem = stairs.name.removesuffix("_stairs")
    slopes, ridge, gable = [block] * 2, block, block
    if stem != stairs.name:
        slopes = [
            stairs.replace(facing=side).text
            for side in (("south", "north") if is_along_x else ("east", "west"))
        ]
        gable = _first_known(f"{stem}_planks", stem, f"{stem}s", f"{stem}_block") or block
        ridge = _first_known(f"{stem}_slab") or gable
        if stairs.choices and not stairs.is_listed:  # newer stairs, which always come with a slab
            ridge = BlockState(f"{stem}_slab").text
            gable = f"{ridge}[type=double]" if gable == block else gable
    place: Callable[[int, int, int], Position] = (
        (lambda a, y, b: (a, y, b)) if is_along_x else (lambda a, y, b: (b, y, a))
    )
    for along, across in itertools.product(range(first, last + 1), range(low, high + 1)):
        rise = min(across - low, high - across)
        yield (
            place(along, y + rise, across),
            ridge if 2 * across == low + high else slopes[2 * across > low + high],
        )
        if along in (first, last) and not hollow:
            yield from ((place(along, y + height, across), gable) for height in range(rise))


def _first_known(*names: str) -> str | None:
    return next((block.text for block in map(BlockState.parse, names) if block.is_listed), None)


def layers(origin: Sequence[int], drawn: Sequence[Sequence[str]], palette: Mapping[str, str]) -> Cells:
    """From the bottom up, with rows along z and letters along x. A letter with no block is left as it is."""
    for y, rows in enumerate(drawn, origin[1]):
        for z, row in enumerate(rows, origin[2]):
            yield from (
                ((x, y, z), palette[letter]) for x, letter in enumerate(row, origin[0]) if letter in palette
            )
