"""Plain faults of a build, which its maker cannot see in a picture."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from toolkit.gamedata import AIR, FACES, SIDES, BlockState, Box, Position, neighbours, traits

from ..sight.darkness import lets_light_through
from .design import Blocks, Design
from .land import is_ground, is_wet
from .steps import MAX_CELLS, Step

States = Callable[[Position], str]
MOST_FAULTS = 6
_HOUSING = ("box", "cylinder", "sphere", "dome", "layers", "again")  # the air of the others is no room
_RESTS_ON = (*FACES.values(), *((dx, -1, dz) for dx, _, dz in SIDES.values()))
_SAMPLE = 200
_SMALLEST_ROOM = 4
_LIGHT = re.compile(
    r"torch|lantern|campfire|glowstone|shroomlight|froglight|end_rod|beacon|lit=true|:(light|lava|fire)\b"
)
_LIGHT_REACH = 13


def faults(steps: Sequence[Step], design: Design, after: States) -> list[str]:
    """`after` gives the state of any place once it is built."""
    if not design.blocks:
        return []
    found = itertools.chain(
        _misplaced(steps, design, after), _doors(design, after), _rooms(steps, design, after)
    )
    return list(itertools.islice(found, MOST_FAULTS))


def _misplaced(steps: Sequence[Step], design: Design, after: States) -> Iterator[str]:
    solids = [[at for at, block in blocks.items() if block.state != AIR] for blocks in design.by_step]
    lowest = min((at[1] for cells in solids for at in cells), default=0)

    def is_buried(at: Position) -> bool:
        x, y, z = at
        cover = next(cell for up in itertools.count(y + 1) if (cell := (x, up, z)) not in design.blocks)
        return is_ground(after(cover)) and all(traits.is_cube(after(each)) for each in neighbours(at))

    def holds(at: Position) -> bool:
        return traits.is_wall(state := after(at)) or is_wet(state)

    for number, (step, blocks, cells) in enumerate(zip(steps, design.by_step, solids, strict=True), 1):
        if not cells or step.only or step.shape in ("level", "path"):
            continue
        base = [(x, y - 1, z) for x, y, z in cells if y == lowest]
        if _is_mostly(cells, is_buried):
            yield f"Most of step {number} is buried. Raise it, or give on_ground."
        elif _is_mostly(base, lambda at: not holds(at)) or not any(
            side not in blocks and holds(side) for at in cells for side in neighbours(at, _RESTS_ON)
        ):
            yield f"Most of step {number} floats. Give on_ground or down_to_ground, unless that is meant."
        elif step.shape == "arch" and not step.is_bridge and step.copies == 1 and _is_sheer(blocks, after):
            yield f"Nobody can walk onto step {number}. For a bridge with ramps, give it a stairs block."


def _is_sheer(arch: Blocks, after: States) -> bool:
    """Whether it is long, low and bare like a bridge, and its top ends in a drop."""
    x1, _, z1, x2, y, z2 = box = Box.around(arch)
    (width, height, depth), x, z = box.size, (x1 + x2) // 2, (z1 + z2) // 2
    if min(width, depth) < 2 or max(width, depth) < 3 * height or not _fits((x, y + 1, z), after):
        return False
    ends = [(x1 - 1, z), (x2 + 1, z)] if width >= depth else [(x, z1 - 1), (x, z2 + 1)]
    return not all(any(traits.is_wall(after((east, up, south))) for up in (y - 1, y)) for east, south in ends)


def _is_mostly(cells: Sequence[Position], test: Callable[[Position], bool]) -> bool:
    sample = cells[:: len(cells) // _SAMPLE + 1]
    return 2 * sum(map(test, sample)) > len(sample)


def _doors(design: Design, after: States) -> Iterator[str]:
    for (x, y, z), (state, _) in design.blocks.items():
        if "_door" in state and "half=upper" not in state and "_door" in after((x, y, z)):
            dx, _, dz = SIDES[BlockState.parse(state).properties.get("facing", "north")]
            sides = (x + dx, z + dz), (x - dx, z - dz)
            floors = [
                [(x, y - 1, z)],
                *([(east, y - 1, south), (east, y - 2, south)] for east, south in sides),
            ]
            if not all(any(traits.is_wall(after(at)) for at in floor) for floor in floors):
                yield f"The door at {x} {y} {z} is in the air, or opens onto a drop."
            elif not all(_fits((east, y, south), after) for east, south in sides):
                yield f"The door at {x} {y} {z} is blocked, or faces along its wall."


def _rooms(steps: Sequence[Step], design: Design, after: States) -> Iterator[str]:
    """A room is air that a step asks for, with a floor and a roof. A closed loft is thus none."""
    box, seen = Box.around(design.blocks), set[Position]()
    tops: dict[tuple[int, int], int] = {}
    for (x, y, z), block in design.blocks.items():
        if y > tops.get((x, z), box.y1 - 1) and traits.is_wall(block.state):
            tops[x, z] = y
    hollows = (blocks for step, blocks in zip(steps, design.by_step, strict=True) if step.shape in _HOUSING)
    air = {at for blocks in hollows for at, block in blocks.items() if block.state == AIR}
    floor = {
        (x, y, z)
        for x, y, z in air
        if y + 1 < tops.get((x, z), y) and traits.is_cube(after((x, y - 1, z))) and _fits((x, y, z), after)
    }
    lit = _lit(design.blocks, after) if floor else set()
    for start in sorted(floor):
        if start in seen:
            continue
        room, ahead, is_open = {start}, [start], False
        while ahead:
            if len(seen) + len(room) > MAX_CELLS:
                return
            for at in neighbours(ahead.pop()):
                if at not in room and _fits(at, after):
                    if at[1] > tops.get(at[::2], box.y1 - 1) or at[1] < box.y1:
                        is_open = True
                    else:
                        room.add(at)
                        ahead.append(at)
        seen |= room
        dark = sorted((room & floor) - lit)
        if len(room & floor) >= _SMALLEST_ROOM and not is_open:
            yield "The room at {} {} {} has no way in.".format(*start)
        elif len(dark) >= _SMALLEST_ROOM and _is_indoors(dark[len(dark) // 2], after):
            yield "The inside is dark at {} {} {}, so monsters can spawn.".format(*dark[len(dark) // 2])


def _is_indoors(at: Position, after: States) -> bool:
    """Not just under eaves or a bridge."""
    x, y, z = at
    rays = ([(x + far * dx, y + 1, z + far * dz) for far in range(1, 33)] for dx, _, dz in SIDES.values())
    return sum(any(traits.is_wall(after(cell)) for cell in ray) for ray in rays) >= 3


def _lit(blocks: Blocks, after: States) -> set[Position]:
    lit = ring = {at for at, block in blocks.items() if _is_light(block.state)}
    for _ in range(_LIGHT_REACH):
        beside = {side for at in ring for side in neighbours(at) if side in blocks} - lit
        ring = {at for at in beside if lets_light_through(after(at))}
        lit |= ring
    return lit


@functools.lru_cache(4096)
def _is_light(state: str) -> bool:
    return bool(_LIGHT.search(state)) and "torchflower" not in state


def _fits(feet: Position, after: States) -> bool:
    x, y, z = feet
    low = after(feet)
    return (traits.is_passable(low) or "_slab" in low or "_stairs" in low) and traits.is_passable(
        after((x, y + 1, z))
    )
