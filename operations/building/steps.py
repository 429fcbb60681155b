"""The steps of a build, as an agent writes them."""

import itertools
import json
import math
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Literal

from attrs import Factory, fields, frozen

from toolkit import Param, ToolkitError
from toolkit.gamedata import AIR, BlockState, Box, Position, versions
from toolkit.helpers import Json

from . import materials, states
from .materials import Mix
from .shapes import HEADROOM

MAX_CELLS = 1 << 18
MAX_OFFSET = 4096
MAX_STEPS = 500
_FARTHEST = 60_000_000  # across the world
_LEAST_READ = 256
_USUAL_BLOCKS = {"level": "grass_block", "path": "dirt_path", "tree": "oak_log"}

Offset = Annotated[int, Param(ge=-MAX_OFFSET, le=MAX_OFFSET)]
Name = Annotated[str, Param(max_length=256)]

# What each shape needs, and what else it takes.
_COPIES, _GROUND = "name repeat mirror turns", "on_ground down_to_ground"
_SOLID = "box block", f"hollow text only {_GROUND} {_COPIES}"
_FIELDS = {
    "line": ("box block", f"text only {_GROUND} {_COPIES}"),
    "spiral": ("box block", f"{_GROUND} {_COPIES}"),
    "tree": ("box", f"block on_ground {_COPIES}"),
    "level": ("box", f"block on_ground {_COPIES}"),
    "path": ("points", f"block width {_COPIES}"),
    "layers": ("layers palette", f"box text only {_GROUND} {_COPIES}"),
    "schematic": ("name", f"box to part on_ground {_COPIES}"),
    "copy": ("box to", f"{_GROUND} {_COPIES}"),
    "again": ("name", f"to on_ground {_COPIES}"),
    "remove": ("name", ""),
}


@frozen
class Step:
    shape: Literal[
        "box", "line", "cylinder", "sphere", "dome", "cone", "arch", "roof", "hip_roof", "spiral", "tree",
        "level", "path", "layers", "schematic", "copy", "again", "remove",
    ]  # fmt: skip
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
    turns: Annotated[
        list[int] | None, Param(max_length=4, description="A copy at each quarter turn about the origin")
    ] = None
    to: Annotated[list[int] | None, Param(description="[x,y,z] for copy and again")] = None
    points: Annotated[list[list[int]] | None, Param(description="A path's [x,z]s")] = None
    width: int | None = None
    only: Annotated[str | None, Param(max_length=256, description="Replace just this block")] = None
    on_ground: bool | None = None
    down_to_ground: bool | None = None

    @property
    def corners(self) -> list[int]:
        """A tree that is given only its foot has a usual size."""
        x, y, z, *rest = self.box or [0, 0, 0]
        return (
            [x, y, z, *rest]
            if rest
            else [x - 2, y, z - 2, x + 2, y + 6, z + 2]
            if self.shape == "tree"
            else [x, y, z] * 2
        )

    @property
    def material(self) -> str | None:
        return self.block or _USUAL_BLOCKS.get(self.shape)

    @property
    def is_bridge(self) -> bool:
        return self.shape == "arch" and "_stairs" in (self.block or "")

    @property
    def copies(self) -> int:
        return (self.repeat or [1])[0] * (2 if self.mirror else 1) * len(self.turns or [0])


@frozen
class StoredStep(Step):
    """With what a revision must know of a step whose blocks come from a file or from the world."""

    swaps: list[dict[str, str]] = Factory(list)
    source: tuple[Position, int] | None = None  # the origin and the turns from which a `copy` was written
    is_new: bool = False  # this call gave it


def named(steps: Sequence[StoredStep], name: str | None) -> list[StoredStep]:
    return [step for step in steps if step.name == name and step.shape != "again"]


def check_steps(steps: Sequence[StoredStep], version: int) -> None:
    """Everything that can be wrong without a look at the world or at a file."""
    if not 0 < len(steps) <= MAX_STEPS:
        raise ToolkitError("bad_request", f"A build has from 1 to {MAX_STEPS} steps.")
    for number, step in enumerate(steps, 1):
        try:
            _check_form(step)
            palette_of(step, version)
            if step.only:
                states.parsed(step.only, version)
            if step.shape == "remove":
                raise ToolkitError("bad_request", f"There is no earlier step {step.name!r} to remove.")
            if step.shape == "again" and not (part := named(steps, step.name)):
                raise ToolkitError("bad_request", f"No other step has the name {step.name!r}.")
            if step.shape == "again" and any(each.shape == "schematic" for each in part):
                raise ToolkitError("bad_request", "To place a schematic again, give another schematic step.")
        except ToolkitError as error:
            raise ToolkitError(error.code, f"Step {number}: {error.message}") from None
    sizes = Counter[str | None]()
    for step in steps:
        sizes[step.name] += _size(step) * step.copies * (step.shape != "again")
    check_size(sizes.total() + sum(sizes[step.name] * step.copies for step in steps if step.shape == "again"))


def palette_of(step: Step, version: int) -> dict[str, Mix]:
    """By letter. The one block of any other shape is under the empty text."""
    given = {".": AIR} | step.palette if step.palette else {"": step.material} if step.material else {}
    palette = {letter: materials.mix(text, version) for letter, text in given.items()}
    if unknown := {*"".join(row for rows in step.layers or () for row in rows)} - {*palette, " "}:
        raise ToolkitError(
            "bad_request", f"The palette has no {min(unknown)!r}. A dot is air, and a space is left as it is."
        )
    if step.text and not any(is_sign(state) for mix in palette.values() for state in mix.states):
        raise ToolkitError("bad_request", "text is for a sign.")
    return palette


def _check_form(step: Step) -> None:
    needs, takes = (each.split() for each in _FIELDS.get(step.shape, _SOLID))
    for field in (each.name for each in fields(Step)[1:]):
        if field in needs and not getattr(step, field):
            raise ToolkitError("bad_request", f"The shape {step.shape} needs {field}.")
        if field not in needs + takes and getattr(step, field):
            raise ToolkitError("bad_request", f"The shape {step.shape} takes no {field}.")
    for is_wrong, rule in (
        (step.box and len(step.box) not in (3, 6), "box must be [x1, y1, z1, x2, y2, z2], or one [x, y, z]"),
        (
            step.part and (len(step.part) != 6 or max(map(abs, step.part)) > _FARTHEST),
            "part must be [x1, y1, z1, x2, y2, z2], from the file's lowest corner",
        ),
        (
            step.repeat and (len(step.repeat) != 4 or step.repeat[0] < 1),
            "repeat must be [times, dx, dy, dz], with times at least 1",
        ),
        (
            any(len(letter) != 1 for letter in step.palette or ()),
            "Each key of the palette must be one letter",
        ),
        (step.to and not is_offset(step.to, 3), f"to must be [x, y, z], within {MAX_OFFSET:,}"),
        (
            step.points and not (len(step.points) > 1 and all(is_offset(each, 2) for each in step.points)),
            f"points must be two or more [x, z], within {MAX_OFFSET:,}",
        ),
        (step.width is not None and not 1 <= step.width <= 9, "width must be from 1 to 9"),
        (any(abs(each) > 3 for each in step.turns or ()), "turns are quarters, such as [0, 1, 2, 3]"),
    ):
        if is_wrong:
            raise ToolkitError("bad_request", f"{rule}.")


def is_offset(numbers: Sequence[int], length: int) -> bool:
    return len(numbers) == length and max(map(abs, numbers)) <= MAX_OFFSET


def _size(step: Step) -> int:
    """The most cells that it takes to draw it once."""
    width, height, depth = Box.of(step.corners).size
    legs = (math.dist(*ends) for ends in itertools.pairwise(step.points or ()))
    sizes = {
        "line": max(width, height, depth),
        "roof": width * depth + min(width, depth) ** 2,
        "hip_roof": width * depth,
        "arch": width * (height + HEADROOM * step.is_bridge) * depth,
        "layers": sum(len(row) + 1 for rows in step.layers or () for row in rows),
        "path": round(sum(leg + 9 for leg in legs)) * (step.width or 3) * 5,
        "schematic": 1,
    }
    if step.only or step.shape == "copy":  # each reads its whole box, which has a cost however small that is
        return max(width * height * depth, sizes["layers"], _LEAST_READ)
    return max(sizes.get(step.shape, width * height * depth), 1)


def check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise ToolkitError(
            "too_large", f"These steps cover {cells:,} blocks, and one build at most {MAX_CELLS:,}. Split it."
        )


def is_sign(state: str) -> bool:
    return BlockState.parse(state).name.endswith("sign")


def sign_data(text: Sequence[str], version: int) -> Json:
    lines = [" ".join(line.replace("§", "").split()) for line in (*text, "", "", "")[:4]]
    if version < versions.V1_21_5:
        lines = [json.dumps({"text": line}, ensure_ascii=False) for line in lines]
    if version < versions.V1_20:
        return {f"Text{number}": line for number, line in enumerate(lines, 1)}
    return {"front_text": {"messages": lines}}
