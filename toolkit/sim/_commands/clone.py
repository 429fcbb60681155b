"""`clone`, and the test `blocks`, which compares what it would copy."""

from __future__ import annotations

import itertools
from collections.abc import Callable

from attrs import evolve

from .._blocks import AIR, Cell
from .._tags import Nbt, same
from .block_arguments import BlockTest, block_test, is_air
from .blocks import Box, box_between, cells
from .reader import Action, CommandError, Reader, Source

_MOST_COMPARED = 32768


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


COMMANDS = {"clone": clone}
