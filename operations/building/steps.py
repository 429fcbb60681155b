"""From the steps of a build to the block that is wanted at each position."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Annotated, Literal

from attrs import Factory, define, frozen

from toolkit import Param, ToolkitError
from toolkit.helpers import Json
from toolkit.worlds import AIR, Block, split_state

from . import shapes, states
from .shapes import Position

MAX_CELLS = 1 << 18
MAX_OFFSET = 4096
_ROUND_IN = {"box": (), "cylinder": (0, 2), "sphere": (0, 1, 2)}
_TWO_SIDED_SIGNS, _NBT_TEXT = 3463, 4325  # 1.20 and 1.21.5

Offset = Annotated[int, Param(ge=-MAX_OFFSET, le=MAX_OFFSET)]
Name = Annotated[str, Param(max_length=256)]
Placed = Iterable[tuple[Position, Block]]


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


# A schematic's name to how many cells it has, and its blocks.
Load = Callable[[str], tuple[int, Placed]]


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
    _check_size(cells)


def design(steps: Sequence[Step], origin: Position, turns: int, version: int, load: Load) -> Design:
    made, cells = Design(), 0
    for step in steps:
        size, placed = (
            load(step.name or "") if step.shape == "schematic" else (_size(step), _drawn(step, version))
        )
        _check_size(cells := cells + size * _copies(step))
        offset = step.box if step.shape == "schematic" and step.box else (0, 0, 0)
        floor = _floor(step)
        for (x, y, z), block, is_floor in _repeated(
            step, [(at, each, at[1] == floor) for at, each in placed], offset
        ):
            for _ in range(turns):
                x, z = -z, x
            at = origin[0] + x, origin[1] + y, origin[2] + z
            made.blocks[at] = Block(states.turned(block.state, turns), block.data) if turns else block
            (made.as_given.add if step.shape == "schematic" else made.as_given.discard)(at)
            if is_floor:
                made.footings.add(at)
    return made


def _repeated(
    step: Step, placed: list[tuple[Position, Block, bool]], offset: Sequence[int]
) -> Iterator[tuple[Position, Block, bool]]:
    times, *stride = step.repeat or (1, 0, 0, 0)
    for axis in (step.mirror, None) if step.mirror else (None,):  # where they overlap, the original stands
        for copy in range(times):
            dx, dy, dz = (offset[index] + copy * stride[index] for index in range(3))
            for (x, y, z), block, is_floor in placed:
                at = -(x + dx) if axis == "x" else x + dx, y + dy, -(z + dz) if axis == "z" else z + dz
                yield at, Block(states.mirrored(block.state, axis), block.data) if axis else block, is_floor


def _drawn(step: Step, version: int) -> Placed:
    palette, box = _palette(step, version), _box(step)
    block, hollow = palette.get("", AIR), bool(step.hollow)
    match step.shape:
        case "line":
            cells = shapes.line(box, block)
        case "roof":
            cells = shapes.roof(box, block, hollow=hollow)
        case "layers":
            cells = shapes.layers(box, step.layers or (), palette)
        case "level":
            floor = _floor(step)
            cells = ((at, block if at[1] == floor else AIR) for at in shapes.positions_in(box))
        case _:
            cells = shapes.solid(box, block, hollow=hollow, round_in=_ROUND_IN[step.shape])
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
    takes = {"schematic": ["box"], "layers": ["box", "text"], "level": ["block"], "line": ["text"]}.get(
        step.shape, ["hollow", "text"]
    )
    for field in ("box", "block", "hollow", "layers", "palette", "name", "text"):
        if field in needs and not getattr(step, field):
            raise ToolkitError("bad_request", f"The shape {step.shape} needs {field}.")
        if field not in needs + takes and getattr(step, field):
            raise ToolkitError("bad_request", f"The shape {step.shape} takes no {field}.")
    if step.box and len(step.box) not in (3, 6):
        raise ToolkitError("bad_request", "box must be [x1, y1, z1, x2, y2, z2], or one [x, y, z].")
    if step.repeat and (len(step.repeat) != 4 or step.repeat[0] < 1):
        raise ToolkitError("bad_request", "repeat must be [times, dx, dy, dz], with times at least 1.")
    if any(len(letter) != 1 for letter in step.palette or ()):
        raise ToolkitError("bad_request", "Each key of the palette must be one letter.")


def _box(step: Step) -> list[int]:
    return ((step.box or [0, 0, 0]) * 2)[:6]


def _floor(step: Step) -> int | None:
    return shapes.ordered(_box(step))[1] if step.shape == "level" else None


def _size(step: Step) -> int:
    """The most cells that it takes to draw it once."""
    box = _box(step)
    width, height, depth = (abs(box[axis + 3] - box[axis]) + 1 for axis in range(3))
    drawn = sum(len(row) + 1 for rows in step.layers or () for row in rows)
    sizes = {
        "line": max(width, height, depth),
        "roof": width * depth + min(width, depth) ** 2,
        "layers": drawn,
        "schematic": 1,
    }
    return sizes.get(step.shape, math.prod((width, height, depth)))


def _copies(step: Step) -> int:
    return (step.repeat[0] if step.repeat else 1) * (2 if step.mirror else 1)


def _check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise ToolkitError(
            "too_large", f"These steps cover {cells:,} blocks, and one build at most {MAX_CELLS:,}. Split it."
        )


def _is_sign(state: str) -> bool:
    return split_state(state)[0].endswith("sign")


def _sign(text: Sequence[str], version: int) -> Json:
    lines = [" ".join(line.replace("§", "").split()) for line in (*text, "", "", "")[:4]]
    if version < _NBT_TEXT:
        lines = [json.dumps({"text": line}, ensure_ascii=False) for line in lines]
    if version < _TWO_SIDED_SIGNS:
        return {f"Text{number}": line for number, line in enumerate(lines, 1)}
    return {"front_text": {"messages": lines}}
