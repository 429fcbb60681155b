"""From the steps of a build to the block that is wanted at each position."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal

from attrs import Factory, define, frozen

from toolkit import Param, ToolkitError
from toolkit.gamedata import AIR, FACES, BlockState, Box, Position, neighbours, versions
from toolkit.helpers import Json
from toolkit.worlds import Block

from . import states

Cells = Iterator[tuple[Position, str]]
MAX_CELLS = 1 << 18
MAX_OFFSET = 4096
_FARTHEST = 60_000_000  # across the world
_ROUND_IN = {"box": (), "cylinder": (0, 2), "sphere": (0, 1, 2)}

Offset = Annotated[int, Param(ge=-MAX_OFFSET, le=MAX_OFFSET)]
Name = Annotated[str, Param(max_length=256)]
Placed = Iterable[tuple[Position, Block]]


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


@frozen
class Step:
    shape: Literal["box", "line", "cylinder", "sphere", "roof", "level", "layers", "schematic"]
    box: Annotated[
        list[Offset] | None, Param(description="From the origin: [x1,y1,z1,x2,y2,z2] or [x,y,z]")
    ] = None
    block: Name | None = None
    hollow: bool | None = None
    layers: Annotated[list[list[str]] | None, Param(description="Bottom up; rows by z, letters by x")] = None
    palette: dict[str, Name] | None = None
    name: Name | None = None
    part: list[int] | None = None  # a box in the schematic. An error offers it, so it needs no description.
    text: Annotated[list[Name] | None, Param(max_length=4, description="A sign's lines")] = None
    repeat: Annotated[list[Offset] | None, Param(description="[times,dx,dy,dz]")] = None
    mirror: Annotated[Literal["x", "z"] | None, Param(description="Adds a copy with that axis negated")] = (
        None
    )


@define
class Design:
    """In the world's coordinates."""

    blocks: dict[Position, Block] = Factory(dict)
    as_given: set[Position] = Factory(set)  # from a schematic, which needs no finishing touches
    footings: set[Position] = Factory(set)  # levelled ground, under which hollows are filled


@frozen
class Copy:
    """Where one copy of a step goes. It is shifted, then mirrored, then turned about the origin."""

    shift: Position
    mirror: str | None
    turns: int
    origin: Position

    def position(self, x: Any, y: Any, z: Any) -> tuple[Any, Any, Any]:
        """Of numbers, or of arrays of them."""
        x, y, z = x + self.shift[0], y + self.shift[1], z + self.shift[2]
        x, z = -x if self.mirror == "x" else x, -z if self.mirror == "z" else z
        for _ in range(self.turns):
            x, z = -z, x
        return self.origin[0] + x, self.origin[1] + y, self.origin[2] + z

    def block(self, block: Block) -> Block:
        state = states.mirrored(block.state, self.mirror) if self.mirror else block.state
        state = states.turned(state, self.turns) if self.turns else state
        return block if state == block.state else Block(state, block.data)


# From the schematics' steps by number, all that the others draw, and the footings, to each one's blocks.
Paste = Callable[
    [dict[int, tuple[Step, list[Copy]]], set[Position], set[Position]], dict[int, dict[Position, Block]]
]


def check_steps(steps: Sequence[Step], version: int) -> None:
    """Everything that can be wrong without a look at the world or at a file."""
    cells = 0
    for number, step in enumerate(steps, 1):
        try:
            _check_form(step)
            _palette(step, version)
        except ToolkitError as error:
            raise ToolkitError(error.code, f"Step {number}: {error.message}") from None
        cells += _size(step) * _copies(step)
    check_size(cells)


def design(steps: Sequence[Step], origin: Position, turns: int, version: int, paste: Paste) -> Design:
    made, blocks, files = Design(), dict[int, dict[Position, Block]](), {}
    for number, step in enumerate(steps):
        copies = list(_copies_of(step, origin, turns))
        if step.shape == "schematic":
            files[number] = step, copies
            continue
        drawn, floor = list(_drawn(step, version)), _floor(step)
        blocks[number] = {copy.position(*at): copy.block(block) for copy in copies for at, block in drawn}
        made.footings |= {copy.position(*at) for copy in copies for at, _ in drawn if at[1] == floor}
    if files:
        blocks |= paste(files, set().union(*blocks.values()), made.footings)
    for number in sorted(blocks):
        made.blocks |= blocks[number]
        (made.as_given.update if number in files else made.as_given.difference_update)(blocks[number])
    return made


def _copies_of(step: Step, origin: Position, turns: int) -> Iterator[Copy]:
    times, *stride = step.repeat or (1, 0, 0, 0)
    offset = step.box if step.shape == "schematic" and step.box else (0, 0, 0)
    for axis in (step.mirror, None) if step.mirror else (None,):  # where they overlap, the original stands
        for copy in range(times):
            dx, dy, dz = (offset[index] + copy * stride[index] for index in range(3))
            yield Copy((dx, dy, dz), axis, turns, origin)


def _drawn(step: Step, version: int) -> Placed:
    palette, box = _palette(step, version), _box(step)
    block, hollow = palette.get("", AIR), bool(step.hollow)
    match step.shape:
        case "line":
            cells = line(box, block)
        case "roof":
            cells = roof(Box.of(box), block, hollow=hollow)
        case "layers":
            cells = layers(box, step.layers or (), palette)
        case "level":
            floor = _floor(step)
            cells = ((at, block if at[1] == floor else AIR) for at in Box.of(box).positions())
        case _:
            cells = solid(Box.of(box), block, hollow=hollow, round_in=_ROUND_IN[step.shape])
    blocks: dict[str, Block] = {}
    for at, state in cells:
        if state not in blocks:
            blocks[state] = Block(state, _sign(step.text, version) if step.text and _is_sign(state) else None)
        yield at, blocks[state]


def _palette(step: Step, version: int) -> dict[str, str]:
    """By letter. The one block of any other shape is under the empty text."""
    if step.shape == "schematic":
        return {}
    given = {".": AIR} | (step.palette or {}) if step.shape == "layers" else {"": step.block or "grass_block"}
    palette = {letter: states.parsed(text, version) for letter, text in given.items()}
    if unknown := {*"".join(row for rows in step.layers or () for row in rows)} - {*palette, " "}:
        raise ToolkitError(
            "bad_request", f"The palette has no {min(unknown)!r}. A dot is air, and a space is left as it is."
        )
    if step.text and not any(map(_is_sign, palette.values())):
        raise ToolkitError("bad_request", "text is for a sign.")
    return palette


def _check_form(step: Step) -> None:
    needs = {"schematic": ["name"], "layers": ["layers", "palette"], "level": ["box"]}.get(
        step.shape, ["box", "block"]
    )
    takes = {
        "schematic": ["box", "part"],
        "layers": ["box", "text"],
        "level": ["block"],
        "line": ["text"],
    }.get(step.shape, ["hollow", "text"])
    for field in ("box", "block", "hollow", "layers", "palette", "name", "part", "text"):
        if field in needs and not getattr(step, field):
            raise ToolkitError("bad_request", f"The shape {step.shape} needs {field}.")
        if field not in needs + takes and getattr(step, field):
            raise ToolkitError("bad_request", f"The shape {step.shape} takes no {field}.")
    if step.box and len(step.box) not in (3, 6):
        raise ToolkitError("bad_request", "box must be [x1, y1, z1, x2, y2, z2], or one [x, y, z].")
    if step.part and (len(step.part) != 6 or max(map(abs, step.part)) > _FARTHEST):
        raise ToolkitError(
            "bad_request", "part must be [x1, y1, z1, x2, y2, z2], from the file's lowest corner."
        )
    if step.repeat and (len(step.repeat) != 4 or step.repeat[0] < 1):
        raise ToolkitError("bad_request", "repeat must be [times, dx, dy, dz], with times at least 1.")
    if any(len(letter) != 1 for letter in step.palette or ()):
        raise ToolkitError("bad_request", "Each key of the palette must be one letter.")


def _box(step: Step) -> list[int]:
    return ((step.box or [0, 0, 0]) * 2)[:6]


def _floor(step: Step) -> int | None:
    return Box.of(_box(step)).y1 if step.shape == "level" else None


def _size(step: Step) -> int:
    """The most cells that it takes to draw it once."""
    width, height, depth = Box.of(_box(step)).size
    drawn = sum(len(row) + 1 for rows in step.layers or () for row in rows)
    sizes = {
        "line": max(width, height, depth),
        "roof": width * depth + min(width, depth) ** 2,
        "layers": drawn,
        "schematic": 1,
    }
    return sizes.get(step.shape, width * height * depth)


def _copies(step: Step) -> int:
    return (step.repeat[0] if step.repeat else 1) * (2 if step.mirror else 1)


def check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise ToolkitError(
            "too_large", f"These steps cover {cells:,} blocks, and one build at most {MAX_CELLS:,}. Split it."
        )


def _is_sign(state: str) -> bool:
    return BlockState.parse(state).name.endswith("sign")


def _sign(text: Sequence[str], version: int) -> Json:
    lines = [" ".join(line.replace("§", "").split()) for line in (*text, "", "", "")[:4]]
    if version < versions.V1_21_5:
        lines = [json.dumps({"text": line}, ensure_ascii=False) for line in lines]
    if version < versions.V1_20:
        return {f"Text{number}": line for number, line in enumerate(lines, 1)}
    return {"front_text": {"messages": lines}}
