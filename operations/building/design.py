"""From the steps of a build to the block that is wanted at each position."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from attrs import Factory, define, frozen

from toolkit import ToolkitError
from toolkit.gamedata import AIR, UNKNOWN, BlockState, Box, Kind, Position, kind_of
from toolkit.worlds import Block

from . import materials, paths, shapes, states
from .land import Land
from .steps import Step, StoredStep, check_size, is_sign, named, palette_of, sign_data

Blocks = dict[Position, Block]
Cells = Iterable[tuple[Position, Block]]
Draw = Callable[[int], Cells]  # by the number of the copy, so that each has a mix of its own
_ZERO = (0, 0, 0)
_ROUND_IN = {"box": (), "cylinder": (0, 2), "sphere": (0, 1, 2)}
_SHOWS_AN_ITEM = re.compile(r"(has_\w+|_occupied)=true")
_PATH_PIECES = {  # the form of each, and what it is made of if the path's own block has no such form
    "stairs": ("stairs", "cobblestone"),
    "deck": ("whole", "spruce_planks"),
    "fence": ("fence", "spruce_planks"),
    "post": ("log", "spruce_planks"),
}


@define
class Design:
    """In the world's coordinates."""

    blocks: Blocks = Factory(dict)
    by_step: list[Blocks] = Factory(list)
    as_given: set[Position] = Factory(set)  # from a schematic or the world, which needs no finishing touches
    copied: list[Box] = Factory(list)  # what `copy` has read
    footings: set[Position] = Factory(set)  # levelled ground, under which hollows are filled
    cleared: set[Position] = Factory(set)  # all that `level`, `path` and bridges cover
    landscaping: list[dict[Position, str]] = Factory(list)  # each is done whole, and only on wild land


@frozen
class Copy:
    """Where one copy of a step goes. It is shifted, then mirrored, then turned about the origin."""

    shift: Position = _ZERO
    mirror: str | None = None
    turns: int = 0
    origin: Position = _ZERO
    then: "Copy | None" = None
    swaps: Sequence[dict[str, str]] = ()

    def position(self, x: Any, y: Any, z: Any) -> tuple[Any, Any, Any]:
        """Of numbers, or of arrays of them."""
        x, y, z = x + self.shift[0], y + self.shift[1], z + self.shift[2]
        x, z = -x if self.mirror == "x" else x, -z if self.mirror == "z" else z
        for _ in range(self.turns):
            x, z = -z, x
        x, y, z = self.origin[0] + x, self.origin[1] + y, self.origin[2] + z
        return self.then.position(x, y, z) if self.then else (x, y, z)

    def placed(self, cells: Cells) -> Cells:
        turned: dict[str, Block] = {}
        for at, block in cells:
            if block.state not in turned:
                turned[block.state] = self.block(block)
            yield self.position(*at), turned[block.state]

    def block(self, block: Block) -> Block:
        state = functools.reduce(materials.swapped, self.swaps, block.state)
        data = block.data if state == block.state or is_sign(state) else None
        state = states.mirrored(state, self.mirror) if self.mirror else state
        state = states.turned(state, self.turns) if self.turns else state
        block = block if state == block.state else Block(state, data)
        return self.then.block(block) if self.then else block


# From the schematics' steps by number, all that the others draw, and the footings, to each one's blocks.
Paste = Callable[[dict[int, tuple[Step, list[Copy]]], set[Position], set[Position]], dict[int, Blocks]]


@define
class Designer:
    land: Land
    version: int
    paste: Paste
    shown: Callable[[Box], Callable[[Position], str]]  # the states in a box, as the caller may know them
    tested: set[Position] = Factory(set)  # where `only` has looked
    _made: Design = Factory(Design)
    _count: int = 0  # of the cells that the steps cover
    _earth: int = 0  # and of those in banks

    def design(self, steps: Sequence[StoredStep], origin: Position, turns: int) -> Design:
        made, files, whole = self._made, {}, Copy(turns=turns, origin=origin)
        for number, step in enumerate(steps):
            made.by_step.append({})
            copies = list(self._copies(step, whole))
            if step.shape == "schematic":
                files[number] = step, copies
                continue
            for part in named(steps, step.name) if step.shape == "again" else [step]:
                own = (
                    copies if part is step else [each for copy in copies for each in self._copies(part, copy)]
                )
                for blocks in self._placed(part, own, origin):
                    self._count += len(blocks)
                    check_size(self._count)
                    made.by_step[number] |= blocks
                    made.blocks |= blocks
        if files:
            for number, blocks in self.paste({**files}, {*made.blocks}, made.footings).items():
                made.by_step[number] = blocks
        for step, blocks in zip(steps, made.by_step, strict=True):
            made.blocks |= blocks
            is_given = step.shape in ("schematic", "copy") or step.only
            (made.as_given.update if is_given else made.as_given.difference_update)(blocks)
        made.landscaping[:0] = self.land.trees(sorted(made.cleared.union(*made.landscaping)))
        return made

    def _copies(self, step: StoredStep, whole: Copy) -> Iterator[Copy]:
        times, *stride = step.repeat or (1, 0, 0, 0)
        offset = step.to or (step.corners if step.shape == "schematic" else _ZERO)
        # Where they overlap, the original stands.
        for axis, turns, count in itertools.product(
            dict.fromkeys((step.mirror, None)), step.turns or [0], range(times)
        ):
            dx, dy, dz = (offset[index] + count * stride[index] for index in range(3))
            copy = Copy((dx, dy, dz), axis, then=whole, swaps=step.swaps)
            copy = Copy(turns=turns % 4, then=copy) if turns else copy
            if step.on_ground and not _is_draped(step):
                x1, _, z1, x2, _, z2 = (0,) * 6 if step.shape in ("schematic", "copy") else step.corners
                x, y, z = copy.position((x1 + x2) // 2, 0, (z1 + z2) // 2)
                copy = Copy((0, self.land.surface(x, z) + 1 - y + dy, 0), then=copy)
            yield copy

    def _placed(self, step: StoredStep, copies: list[Copy], origin: Position) -> Iterator[Blocks]:
        """The blocks of each copy."""
        land = self.land
        if step.shape == "path":
            yield from (self._path(step, copy) for copy in copies)
            return
        draw = self._copied(step) if step.shape == "copy" else _drawn(step, self.version)
        for number, copy in enumerate(copies):
            if not (blocks := dict(copy.placed(draw(number)))):
                return
            if step.on_ground and _is_draped(step):
                blocks = {
                    (x, y - origin[1] + land.surface(x, z) + 1, z): each for (x, y, z), each in blocks.items()
                }
            if step.down_to_ground:
                blocks = dict(self._underpinning(blocks)) | blocks
            if step.only:
                blocks = dict(self._replacing(step, blocks))
            if step.shape == "level":
                self._level(Box.around(blocks))
            if step.is_bridge:
                self._made.cleared.update(blocks)
            yield blocks

    def _level(self, box: Box) -> None:
        """Unless it is a room under the ground, no hill is left hanging over it."""
        made, floor = self._made, list(box._replace(y2=box.y1).positions())
        made.footings.update(floor)
        made.cleared.update(box.positions())
        tops = {(x, z): self.land.ground(x, z) for x, _, z in floor}
        if min(tops.values()) <= box.y2:
            self._landscape(self.land.reshape(dict.fromkeys(tops, box.y1)))
            self._landscape(
                {(x, y, z): AIR for y in range(box.y2 + 1, top + 2)}
                for (x, z), top in tops.items()
                if top >= box.y2
            )

    def _landscape(self, columns: Iterable[dict[Position, str]]) -> None:
        for column in columns:
            self._earth += len(column)
            check_size(self._earth)
            self._made.landscaping.append(column)

    def _underpinning(self, blocks: Blocks) -> Cells:
        lowest, count = min(y for _, y, _ in blocks), 0
        for (x, top, z), block in blocks.items():
            if top == lowest and kind_of(block.state) is not Kind.AIR:
                state = (
                    materials.cut(block.state, "whole")
                    if re.search("_stairs|_slab", block.state)
                    else block.state
                )
                ground = min(self.land.ground(x, z), self.land.first_ground(x, z))
                check_size(count := count + max(top - ground, 0))
                yield from (((x, y, z), Block(state)) for y in range(ground + 1, top))

    def _replacing(self, step: Step, blocks: Blocks) -> Cells:
        wanted = BlockState.parse(states.parsed(step.only or "", self.version)).id
        self.tested.update(blocks)
        there, earlier = self.shown(Box.around(blocks)), self._made.blocks
        for at, block in blocks.items():
            if BlockState.parse(old := earlier[at].state if at in earlier else there(at)).id == wanted:
                # A facing that the step leaves out was filled in, so it must give way.
                given = BlockState.parse(block.state)
                unsaid = (
                    key
                    for key in given.properties
                    if f"{key}=" not in (step.block or "") and key != "persistent"
                )
                yield at, Block(materials.like(given.without(*unsaid).text, old), block.data)

    def _copied(self, step: StoredStep) -> Draw:
        """From its lowest corner, and without any block's data."""
        assert step.source
        box, (origin, turns) = Box.of(step.corners), step.source
        frame = Copy(turns=turns, origin=origin)
        self._made.copied.append(read := Box.around([frame.position(*box[:3]), frame.position(*box[3:])]))
        there = self.shown(read)

        @functools.cache
        def emptied(state: str) -> Block:
            if state == UNKNOWN:
                raise ToolkitError("bad_request", "Some of the box to copy is in a chunk that is not known.")
            return Block(states.turned(_SHOWS_AN_ITEM.sub(r"\1=false", state), -turns % 4))

        cells = [
            ((x - box.x1, y - box.y1, z - box.z1), emptied(there(frame.position(x, y, z))))
            for x, y, z in box.positions()
        ]
        return lambda _: cells

    def _path(self, step: Step, copy: Copy) -> Blocks:
        points = [copy.position(x, 0, z)[::2] for x, z in step.points or ()]
        levels = paths.heights(self.land, points, step.width or 3)
        mix = palette_of(step, self.version)[""]
        cells = paths.cells(self.land, levels)
        blocks = {at: Block(_paved(mix.at(at), piece)) for at, piece in cells}
        self._made.cleared.update(blocks)
        floor = {at: y for at, y in levels.items() if not paths.is_bridged(self.land, at, y)}
        self._landscape(self.land.reshape(floor))
        return blocks


@functools.lru_cache(1024)
def _paved(state: str, piece: str) -> str:
    kind, bracket, properties = piece.partition("[")
    if kind not in _PATH_PIECES:
        return piece or state
    form, usual = _PATH_PIECES[kind]
    has_family = materials.kin(BlockState.parse(state).name, "stairs")
    return materials.cut(state if has_family else f"minecraft:{usual}", form + bracket + properties)


def _is_draped(step: Step) -> bool:
    """What is one block high follows the ground, column by column. Anything else stands as a whole."""
    return step.shape in ("box", "line", "cylinder") and step.corners[1] == step.corners[4]


def _drawn(step: Step, version: int) -> Draw:
    palette, box, hollow = palette_of(step, version), Box.of(step.corners), bool(step.hollow)
    match step.shape:
        case "line":
            cells = shapes.line(step.corners)
        case "roof" | "hip_roof":
            cells = shapes.roof(box, hollow=hollow, is_hipped=step.shape == "hip_roof")
        case "arch" if step.is_bridge:
            cells = shapes.bridge(box, hollow=hollow)
        case "dome" | "cone" | "arch":
            cells = getattr(shapes, step.shape)(box, hollow=hollow)
        case "spiral":
            cells = shapes.spiral(box)
        case "tree":
            cells = shapes.tree(box, is_conifer="spruce" in (step.block or ""))
        case "layers":
            cells = shapes.layers(step.corners, step.layers or (), palette)
        case "level":
            cells = ((at, shapes.PLAIN if at[1] == box.y1 else AIR) for at in box.positions())
        case _:
            cells = shapes.solid(box, hollow=hollow, round_in=_ROUND_IN[step.shape])

    @functools.cache
    def block(state: str, piece: str) -> Block:
        is_stepped = step.shape in ("roof", "hip_roof", "cone") and "_stairs" not in state
        state = AIR if piece == AIR else materials.cut(state, piece) if piece and not is_stepped else state
        return Block(state, sign_data(step.text, version) if step.text and is_sign(state) else None)

    drawn = [
        (at, palette[piece], shapes.PLAIN) if step.layers else (at, palette[""], piece)
        for at, piece in dict(cells).items()
    ]
    return lambda copy: ((at, block(mix.at(at, copy), piece)) for at, mix, piece in drawn)
