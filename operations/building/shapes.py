"""The cells of each shape. Each holds air, the plain block, or a piece that is cut from that."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

from toolkit.gamedata import AIR, FACES, SIDES, Box, Position, neighbours

Cells = Iterator[tuple[Position, str]]
PLAIN = ""
HEADROOM = 3


def solid(box: Box, *, hollow: bool, round_in: Sequence[int] = ()) -> Cells:
    """A box, or what fits in it and is round in the axes `round_in`. Flat and `hollow`, it is a ring."""
    middles = [(box[axis] + box[axis + 3]) / 2 for axis in range(3)]
    radii = [side / 2 for side in box.size]
    inside = {
        at for at in box.positions() if sum(((at[a] - middles[a]) / radii[a]) ** 2 for a in round_in) <= 1
    }
    thick_ways = [way for way in FACES.values() if max(itertools.compress(box.size, way)) > 1]
    for at in inside:
        is_within = hollow and thick_ways and inside.issuperset(neighbours(at, thick_ways))
        yield at, AIR if is_within else PLAIN


def line(ends: Sequence[int]) -> Cells:
    spans = [ends[axis + 3] - ends[axis] for axis in range(3)]
    length = max(*map(abs, spans), 1)
    for step in range(length + 1):
        x, y, z = (ends[axis] + (2 * spans[axis] * step + length) // (2 * length) for axis in range(3))
        yield (x, y, z), PLAIN


def dome(box: Box, *, hollow: bool) -> Cells:
    ball = solid(box._replace(y1=2 * box.y1 - box.y2 - 1), hollow=hollow, round_in=(0, 1, 2))
    return (cell for cell in ball if cell[0][1] >= box.y1)


def cone(box: Box, *, hollow: bool) -> Cells:
    """Each column's top is a stair that rises inwards, and the tip is whole."""
    height, tops = box.size[1], {}
    for x, z, east, south in _columns(box):
        if (out := math.hypot(east, south)) <= 1:
            tops[x, z] = box.y1 + min(int(height * (1 - out)), height - 1), _inwards(east, south)
    for (x, z), (top, side) in tops.items():
        beside = [tops.get((x + dx, z + dz), (box.y1 - 1,))[0] for dx, _, dz in SIDES.values()]
        for y in range(box.y1, top + 1):
            is_slope = y == top < max(beside)
            is_within = hollow and y <= min(beside) and y < top
            yield (x, y, z), f"stairs[facing={side}]" if is_slope else AIR if is_within else "whole"


def roof(box: Box, *, hollow: bool, is_hipped: bool) -> Cells:
    """From the box's floor up, with its ridge along the longer side. `hollow` leaves the gables open."""
    x1, y, z1, x2, _, z2 = box
    is_along_x = x2 - x1 >= z2 - z1
    for x, z in itertools.product(range(x1, x2 + 1), range(z1, z2 + 1)):
        pairs = {"south": z - z1, "north": z2 - z}, {"east": x - x1, "west": x2 - x}
        slopes, ends = pairs if is_along_x else pairs[::-1]
        rises = slopes | ends if is_hipped else slopes
        rise, side = min(rises.values()), min(rises, key=rises.__getitem__)
        is_ridge = all(each == rise for each in slopes.values())
        yield (x, y + rise, z), "slab" if is_ridge else f"stairs[facing={side}]"
        if not (hollow or min(ends.values())):
            yield from (((x, y + height, z), "whole") for height in range(rise))


def arch(box: Box, *, hollow: bool) -> Cells:
    """A wall along the longer side, with a leg at each end and a round opening, which `hollow` clears."""
    axis = 0 if box.size[0] >= box.size[2] else 2
    middle, radius, rise = (box[axis] + box[axis + 3]) / 2, max(box.size[axis] / 2 - 1, 0.5), box.size[1] - 1
    for at in box.positions():
        out = at[axis] - middle
        room = rise * math.sqrt(max(1 - (out / radius) ** 2, 0)) - (at[1] - box.y1)
        if room <= 0.05:
            yield at, PLAIN
        elif room < 0.75:
            yield at, f"stairs[half=top,facing={_inwards(*((0, -out) if axis else (-out, 0)))}]"
        elif hollow:
            yield at, AIR


def bridge(box: Box, *, hollow: bool) -> Cells:
    """A deck that climbs by stairs from the box's floor at both ends. If it is wide, it has parapets."""
    axis = 0 if box.size[0] >= box.size[2] else 2
    across, crown = 2 - axis, max(box.size[axis] // 2 - 1, 1)

    def deck(far: int) -> int:
        """Its y, so far from the nearer end."""
        far = min(far, crown)
        return box.y1 + min(far, int((box.size[1] - 1) * (1 - (1 - far / crown) ** 2) + 0.5))

    for x, z, east, south in _columns(box):
        at = x, 0, z
        far = min(at[axis] - box[axis], box[axis + 3] - at[axis])
        top, is_edge = deck(far), box.size[across] >= 5 and at[across] in (box[across], box[across + 3])
        for y in range(box.y1, top + HEADROOM + 1):
            if y > top:
                yield (x, y, z), "slab" if is_edge and y == top + 1 else AIR
            elif y == top > deck(far - 1) and not is_edge:
                yield (x, y, z), f"stairs[facing={_inwards(*((0, south) if axis else (east, 0)))}]"
            elif y >= deck(far - 2):
                yield (x, y, z), "whole"
            elif hollow:
                yield (x, y, z), AIR


def spiral(box: Box) -> Cells:
    """Half steps round a post, from its north side clockwise. The room above them cuts through any floor."""
    width = min(box.size[0], box.size[2])
    halves, treads = 4 * min((width + 1) // 2, 4), {}  # of a block, in one turn
    for x, z, east, south in _columns(box):
        if max(abs(east) * box.size[0], abs(south) * box.size[2]) < 2:
            yield from (((x, y, z), PLAIN) for y in range(box.y1, box.y2 + 1))
        elif math.hypot(east, south) <= 1:
            first = round(math.atan2(east, -south) / math.tau * halves) % halves
            for half in range(first, 2 * box.size[1], halves):
                y = box.y1 + half // 2
                yield from (((x, up, z), AIR) for up in range(y + 1, min(y + HEADROOM, box.y2) + 1))
                treads[x, y, z] = "slab[type=top]" if half % 2 else "slab"
    yield from treads.items()


def tree(box: Box, *, is_conifer: bool) -> Cells:
    width, height, depth = box.size
    crown = box._replace(y1=box.y1 + height // (4 if is_conifer else 3))
    leaves = cone(crown, hollow=False) if is_conifer else solid(crown, hollow=False, round_in=(0, 1, 2))
    yield from ((at, "leaves[persistent=true]") for at, _ in leaves)
    yield from (((box.x1 + width // 2, y, box.z1 + depth // 2), "log") for y in range(box.y1, box.y2 - 1))


def layers(origin: Sequence[int], drawn: Sequence[Sequence[str]], palette: Mapping[str, object]) -> Cells:
    """From the bottom up, with rows along z and letters along x. A letter with no block is left as it is."""
    for y, rows in enumerate(drawn, origin[1]):
        for z, row in enumerate(rows, origin[2]):
            yield from (((x, y, z), letter) for x, letter in enumerate(row, origin[0]) if letter in palette)


def _columns(box: Box) -> Iterator[tuple[int, int, float, float]]:
    """Each x and z, and how far east and south of the middle that is, where the box's edge is 1."""
    width, _, depth = box.size
    for x, z in itertools.product(range(box.x1, box.x2 + 1), range(box.z1, box.z2 + 1)):
        yield x, z, (2 * x - box.x1 - box.x2) / width, (2 * z - box.z1 - box.z2) / depth


def _inwards(east: float, south: float) -> str:
    if abs(east) > abs(south):
        return "west" if east > 0 else "east"
    return "north" if south > 0 else "south"
