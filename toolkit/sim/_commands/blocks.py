"""`setblock`, `fill`, `clone` and `item replace block`, and a block as they give it."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator

from attrs import evolve

from toolkit.sim._blocks import BlockType, join_state, split_state, whole_state

from .._block_entities import Nbt, items_of, matches, same, slots_of
from .._blocks import AIR, AIRS, Cell
from .._entities import namespaced, title
from .._physics import Physics
from .creatures import item_input
from .reader import Action, CommandError, Reader, Source, Where

BlockTest = Callable[[Physics, Cell], bool]
Box = list[range]  # x, y and z
_MOST_COMPARED = 32768


def _read(reader: Reader) -> tuple[str, BlockType, dict[str, str], Nbt | None]:
    start = reader.at
    name = namespaced(reader.need("[a-z0-9_.:/-]+", "Unknown block type 'minecraft:'"))
    if (known := reader.world._blocks.type_of(name)) is None:
        raise reader.error(f"Unknown block type '{name}'", start)
    given = _properties(reader, name, known) if reader.take(r"\[ *") else {}
    data = reader.compound() if reader.sees(r"\{") else None
    reader.gap()
    return name, known, given, data


def _properties(reader: Reader, block: str, known: BlockType) -> dict[str, str]:
    given: dict[str, str] = {}
    while reader.sees(r"[^\]]"):
        start, name = reader.at, reader.string()
        if name not in known.properties:
            raise reader.error(f"Block {block} does not have property '{name}'", start)
        if name in given:
            raise reader.error(f"Property '{name}' can only be set once for block {block}", start)
        reader.need(" *= *", f"Expected value for property '{name}' on block {block}")
        start, given[name] = reader.at, reader.string()
        if given[name] not in known.properties[name]:
            raise reader.error(f"Block {block} does not accept '{given[name]}' for {name} property", start)
        if not reader.take(" *, *"):
            break
    if not reader.take(" *]"):
        raise reader.error("Expected closing ] for block state properties")
    return given


def block_input(reader: Reader) -> tuple[str, Nbt | None]:
    """A block with the properties that are given, and its data."""
    if reader.sees("#"):
        rest = "; only actual blocks are" if reader.world._since("1.21.9") else ", only actual blocks"
        raise reader.error(f"Tags aren't allowed here{rest}")
    name, known, given, data = _read(reader)
    is_added = name in reader.world._blocks.added_types
    return join_state(name, known.defaults | given if is_added else given), data


def is_air(physics: Physics, cell: Cell) -> bool:
    return physics.state(cell) in AIRS


def block_test(reader: Reader) -> BlockTest:
    """Properties and data that the test leaves out may be anything. The only tag is `#air`."""
    start = reader.at
    if reader.take("#"):
        if (tag := namespaced(reader.word())) != "minecraft:air" or not reader.world._since("1.20.5"):
            raise reader.error(f"Unknown block tag '{tag}'", start)
        return is_air
    name, _, given, pattern = _read(reader)

    @functools.cache
    def fits(state: str) -> bool:
        block, has = split_state(state)
        return block == name and given.items() <= has.items()

    return lambda physics, cell: (
        fits(physics.state(cell)) and (pattern is None or matches(physics.data(cell), pattern))
    )


def box_between(source: Source, one: Where, other: Where, limit: int) -> Box:
    """Only the corners have to be loaded. The limit is on the volume, however few blocks would change."""
    ends = zip(source.loaded(one(source)), source.loaded(other(source)), strict=True)
    box = [range(min(pair), max(pair) + 1) for pair in ends]
    if (volume := math.prod(map(len, box))) > limit:
        raise source.too_many("blocks", limit, volume)
    return box


def cells(box: Box) -> Iterator[Cell]:
    """In the game's order."""
    return ((x, y, z) for z in box[2] for y in box[1] for x in box[0])


def _strict(reader: Reader) -> list[str]:
    return ["strict"] if reader.world._since("1.21.5") else []


def _place(source: Source, cell: Cell, block: str, data: Nbt | None, mode: str) -> bool:
    physics = source.physics
    if mode != "strict":
        block = physics.shaped(cell, block)
    if not source.world._since("1.21.5"):  # a container is emptied first, even if the command then fails
        if (held := physics.data(cell)) and items_of(held):
            physics.put(cell, physics.state(cell), held | {"Items": []})
        if whole_state(block) == physics.state(cell):
            return False
    return physics.put(cell, block, data, strict=mode == "strict")


def setblock(reader: Reader) -> Action:
    where, (block, data) = reader.position(whole=True), block_input(reader)
    mode = reader.option("replace", "keep", "destroy", *_strict(reader))

    def run(source: Source) -> None:
        cell, physics = source.loaded(where(source)), source.physics
        if mode == "destroy":
            physics.destroy(cell)
        is_taken = mode == "keep" and not is_air(physics, cell)
        is_done = mode == "destroy" and block == AIR and is_air(physics, cell)
        if is_taken or not (is_done or _place(source, cell, block, data, mode)):
            raise CommandError("Could not set the block")
        source.report("Changed the block at {}, {}, {}".format(*cell))

    return run


def fill(reader: Reader) -> Action:
    corners = reader.position(whole=True), reader.position(whole=True)
    block, data = block_input(reader)
    modes = ["outline", "hollow", "destroy", *_strict(reader)]
    mode = reader.option("replace", "keep", *modes)
    only = block_test(reader) if mode == "replace" and reader.more else is_air if mode == "keep" else None
    if mode == "replace" and reader.more and _strict(reader):
        mode = reader.choice(*modes)

    def run(source: Source) -> int:
        box, physics, filled = box_between(source, *corners, source.world._block_limit), source.physics, 0
        for cell in cells(box):
            if only and not only(physics, cell):
                continue
            if mode in ("outline", "hollow") and all(
                span[0] < part < span[-1] for span, part in zip(box, cell, strict=True)
            ):
                filled += mode == "hollow" and _place(source, cell, AIR, None, mode)
            else:
                was_broken = mode == "destroy" and physics.destroy(cell) and source.world._since("1.21.5")
                filled += _place(source, cell, block, data, mode) or was_broken
        if not filled:
            raise CommandError("No blocks were filled")
        source.report(f"Successfully filled {filled} block(s)")
        return filled

    return run


def _moved(box: Box, start: Cell) -> Box:
    return [range(first, first + len(span)) for first, span in zip(start, box, strict=True)]


def _check_loaded(source: Source, box: Box) -> None:
    xs, zs = (range(span[0] & ~15, span[-1] + 1, 16) for span in box[::2])
    if not all(source.world._heights(source.dimension, x, z) for x, z in itertools.product(xs, zs)):
        raise CommandError("That position is not loaded")


def _mask(reader: Reader) -> BlockTest | None:
    word = reader.choice("replace", "masked", "filtered") if reader.more else "replace"
    if word == "masked":
        return lambda physics, cell: not is_air(physics, cell)
    return block_test(reader) if word == "filtered" else None


def clone(reader: Reader) -> Action:
    from_dimension = reader.option("from") and reader.dimension()
    corners = reader.position(whole=True), reader.position(whole=True)
    to_dimension = reader.option("to") and reader.dimension()
    start = reader.position(whole=True)
    strict = reader.world._since("1.21.5") and bool(reader.option("strict"))
    only, mode = _mask(reader), reader.option("force", "move", "normal")

    def run(source: Source) -> int:
        here = evolve(source, dimension=from_dimension or source.dimension)
        there = evolve(source, dimension=to_dimension or source.dimension)
        box = box_between(here, *corners, source.world._block_limit)
        goal = _moved(box, there.loaded(start(there)))
        overlaps = all(a[0] <= b[-1] and b[0] <= a[-1] for a, b in zip(box, goal, strict=True))
        if overlaps and here.dimension == there.dimension and mode not in ("force", "move"):
            raise CommandError("The source and destination areas cannot overlap")
        _check_loaded(here, box)
        _check_loaded(there, goal)
        old, new = here.physics, there.physics
        copies = [
            (cell, place, old.state(cell), old.data(cell))
            for cell, place in zip(cells(box), cells(goal), strict=True)
            if only is None or only(old, cell)
        ]
        emptied = [cell for cell, *_ in copies] if mode == "move" else []
        for cell in emptied:
            old.put(cell, AIR, strict=True)
        for _, place, state, data in copies:
            new.put(place, state, data, strict=True)
        placed = [place for _, place, *_ in copies if new.exists(place)]  # also those that were so already
        for physics, changed in () if strict else ((old, emptied), (new, placed)):
            for cell in changed:
                physics.update_around(cell)
        if not placed:
            raise CommandError("No blocks were cloned")
        source.report(f"Successfully cloned {len(placed)} block(s)")
        return len(placed)

    return run


def blocks_test(reader: Reader) -> Callable[[Source], int | None]:
    """How many blocks were compared, or None if any differ."""
    corners = reader.position(whole=True), reader.position(whole=True)
    start, is_masked = reader.position(whole=True), reader.choice("all", "masked") == "masked"

    def compare(source: Source) -> int | None:
        physics, box, count = source.physics, box_between(source, *corners, _MOST_COMPARED), 0

        def content(cell: Cell) -> list[str | Nbt]:
            return [physics.state(cell), (physics.data(cell) or {}) | {"x": 0, "y": 0, "z": 0}]

        for cell, place in zip(cells(box), cells(_moved(box, source.loaded(start(source)))), strict=True):
            if not (is_masked and physics.state(cell) == AIR):
                if not same(content(cell), content(place)):
                    return None
                count += 1
        return count

    return compare


def _slot(reader: Reader, role: str) -> Callable[[Source], tuple[Cell, int]]:
    reader.choice("block")
    where, start, name = reader.position(whole=True), reader.at, reader.word()
    if name not in (f"container.{number}" for number in range(54)):
        raise reader.error(f"Unknown slot '{name}'", start)
    slot = int(name.removeprefix("container."))

    def find(source: Source) -> tuple[Cell, int]:
        cell = source.loaded(where(source))
        if not (slots := slots_of(source.physics.data(cell))):
            raise CommandError("{} position {}, {}, {} is not a container".format(role.title(), *cell))
        if slot >= slots:
            raise CommandError(f"The {role} does not have slot {slot}")
        return cell, slot

    return find


def _stack(reader: Reader) -> Callable[[Source], Nbt | None]:
    if reader.choice("with", "from") == "from":
        origin = _slot(reader, "source")
        return lambda source: source.world._blocks.stack(source.dimension, *origin(source))
    name, components = item_input(reader)
    count = reader.integer(1, 99 if reader.world._since("1.20.5") else 64) if reader.more else 1

    def make(source: Source) -> Nbt:
        if count > 64:
            raise CommandError(f"{name} can only stack up to 64")
        return source.world._blocks.new_stack(name, count, components)

    return make


def item(reader: Reader) -> Action:
    reader.choice("replace")
    target, make = _slot(reader, "target"), _stack(reader)

    def run(source: Source) -> None:
        stack, (cell, slot) = make(source), target(source)
        source.world._blocks.set_stack(source.dimension, cell, slot, stack)
        name = title(stack["id"] if stack else "air")
        source.report("Replaced a slot at {}, {}, {} with [{}]".format(*cell, name))

    return run


COMMANDS = {"setblock": setblock, "fill": fill, "clone": clone, "item": item}
