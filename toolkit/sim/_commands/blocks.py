"""`setblock`, `fill` and `forceload`."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

from toolkit._minecraft.block_states import block_types, join_state, split_state

from .._blocks import AIR, AIRS, Cell, Chunk, chunk_at
from .data import matches
from .reader import Action, CommandError, Reader, Source

_FILL_LIMIT = 32768
_FORCELOAD_LIMIT = 256

BlockTest = Callable[[Source, Cell], bool]


def _block(reader: Reader) -> tuple[str, dict[str, Any] | None]:
    """A block with the properties that are given, and its data."""
    block = reader.identifier("Unknown block type '{}'")
    properties = _properties(reader, block) if reader.take(r"\[ *") else {}
    data = reader.compound() if reader.sees(r"\{") else None
    reader.gap()
    return join_state(block, properties), data


def _properties(reader: Reader, block: str) -> dict[str, str]:
    known, given = block_types().get(block), {}
    while reader.sees(r"[^\]]"):
        start, name = reader.at, reader.string()
        if known and name not in known.properties:
            raise reader.error(f"Block {block} does not have property '{name}'", start)
        if name in given:
            raise reader.error(f"Property '{name}' can only be set once for block {block}", start)
        reader.need(" *= *", f"Expected value for property '{name}' on block {block}")
        start, given[name] = reader.at, reader.string()
        if known and given[name] not in known.properties[name]:
            raise reader.error(f"Block {block} does not accept '{given[name]}' for {name} property", start)
        if not reader.take(" *, *"):
            break
    if not reader.take(" *]"):
        raise reader.error("Expected closing ] for block state properties")
    return given


def _is_air(source: Source, cell: Cell) -> bool:
    return source.world.block_state(*cell, source.dimension) in AIRS


def block_test(reader: Reader) -> BlockTest:
    """Properties and data that the test leaves out may be anything. The only tag is `#air`."""
    if reader.option("#air", "#minecraft:air"):
        return _is_air
    wanted, pattern = _block(reader)
    name, properties = split_state(wanted)

    def fits(source: Source, cell: Cell) -> bool:
        block, has = split_state(source.world.block_state(*cell, source.dimension))
        if block != name or not properties.items() <= has.items():
            return False
        return pattern is None or matches(source.world._blocks.data(source.dimension, *cell), pattern)

    return fits


def _place(source: Source, cell: Cell, block: str, data: dict[str, Any] | None) -> bool:
    return source.world._blocks.place(source.dimension, cell, block, data)


def setblock(reader: Reader) -> Action:
    where, (block, data) = reader.position(whole=True), _block(reader)
    mode = reader.option("replace", "keep", "destroy", "strict")

    def run(source: Source) -> None:
        cell = source.loaded(where(source))
        taken = mode == "keep" and not _is_air(source, cell)
        if taken or not (_place(source, cell, block, data) or mode == "destroy"):
            raise CommandError("Could not set the block")
        source.report("Changed the block at {}, {}, {}".format(*cell))

    return run


def fill(reader: Reader) -> Action:
    corners = reader.position(whole=True), reader.position(whole=True)
    block, data = _block(reader)
    mode = reader.option("replace", "keep", "outline", "hollow", "destroy", "strict")
    only = block_test(reader) if mode == "replace" and reader.more else _is_air if mode == "keep" else None
    if mode == "replace" and reader.more:
        mode = reader.choice("outline", "hollow", "destroy", "strict")

    def run(source: Source) -> None:
        ends = zip(*(source.loaded(corner(source)) for corner in corners), strict=True)
        spans = [range(min(pair), max(pair) + 1) for pair in ends]
        if (volume := math.prod(map(len, spans))) > _FILL_LIMIT:
            raise CommandError(
                f"Too many blocks in the specified area (maximum {_FILL_LIMIT}, but specified {volume})"
            )
        filled = 0
        for x, y, z in itertools.product(*spans):
            if mode in ("outline", "hollow") and all(
                span[0] < part < span[-1] for span, part in zip(spans, (x, y, z), strict=True)
            ):
                filled += mode == "hollow" and _place(source, (x, y, z), AIR, None)
            elif only is None or only(source, (x, y, z)):
                filled += _place(source, (x, y, z), block, data)
        if not filled:
            raise CommandError("No blocks were filled")
        source.report(f"Successfully filled {filled} block(s)")

    return run


def _column(reader: Reader) -> Callable[[Source], Chunk]:
    x, z = reader.coordinate(whole=True), reader.coordinate(whole=True)
    return lambda source: chunk_at(source.dimension, x(source.position[0]), z(source.position[2]))


def _label(chunk: Chunk) -> str:
    return f"[{chunk[1]}, {chunk[2]}]"


def _list_forced(source: Source) -> None:
    chunks = sorted(chunk for chunk in source.world._forced if chunk[0] == source.dimension)
    if not chunks:
        raise CommandError(f"No force loaded chunks were found in {source.dimension}")
    found = "A force loaded chunk was" if len(chunks) == 1 else f"{len(chunks)} force loaded chunks were"
    source.say(f"{found} found in {source.dimension} at: {', '.join(map(_label, chunks))}")


def _release_all(source: Source) -> None:
    source.world._forced = {chunk for chunk in source.world._forced if chunk[0] != source.dimension}
    source.report(f"Unmarked all force loaded chunks in {source.dimension}")


def forceload(reader: Reader) -> Action:
    verb = reader.choice("add", "remove", "query")
    if verb == "query" and not reader.more:
        return _list_forced
    if verb == "remove" and reader.option("all"):
        return _release_all
    start = _column(reader)
    end = _column(reader) if reader.more and verb != "query" else start

    def query(source: Source) -> None:
        marked = "marked" if start(source) in source.world._forced else "not marked"
        source.say(f"Chunk at {_label(start(source))} in {source.dimension} is {marked} for force loading")

    def change(source: Source) -> None:
        adding, forced, here = verb == "add", source.world._forced, source.dimension
        xs, zs = (range(min(p), max(p) + 1) for p in zip(start(source)[1:], end(source)[1:], strict=True))
        if (area := len(xs) * len(zs)) > _FORCELOAD_LIMIT:
            raise CommandError(
                f"Too many chunks in the specified area (maximum {_FORCELOAD_LIMIT}, but specified {area})"
            )
        chunks = [(here, x, z) for x in xs for z in zs]
        changed = [chunk for chunk in chunks if (chunk in forced) != adding]
        if not changed:
            raise CommandError(f"No chunks were {'marked for' if adding else 'removed from'} force loading")
        forced.symmetric_difference_update(changed)
        what = f"chunk {_label(changed[0])} in {here}"
        if len(changed) > 1:
            what = f"{len(changed)} chunks in {here} from {_label(chunks[0])} to {_label(chunks[-1])}"
        source.report(f"Marked {what} to be force loaded" if adding else f"Unmarked {what} for force loading")

    return query if verb == "query" else change


COMMANDS = {"setblock": setblock, "fill": fill, "forceload": forceload}
