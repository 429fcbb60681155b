"""`setblock`, `fill` and `forceload`."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

from .._world import AIR, Chunk, chunk_at
from .reader import Action, CommandError, Reader, Source

_FILL_LIMIT = 32768
_FORCELOAD_LIMIT = 256


def _block(reader: Reader) -> tuple[str, dict[str, Any]]:
    """A block with its properties in a fixed order, and its data."""
    block = reader.identifier("Unknown block type '{}'")
    if reader.sees(r"\["):
        listed = reader.need(
            r"\[(?: *\w+ *= *\w+ *(?:,|(?=])))*]", "Expected closing ] for block state properties"
        )
        if properties := sorted(filter(None, listed[1:-1].replace(" ", "").split(","))):
            block += f"[{','.join(properties)}]"
    data = reader.compound() if reader.sees(r"\{") else {}
    reader.gap()
    return block, data


def block_test(reader: Reader) -> Callable[[str], bool]:
    def parts(block: str) -> set[str]:
        return set(block.rstrip("]").replace("[", ",").split(","))

    wanted = parts(_block(reader)[0])
    return lambda block: wanted <= parts(block)


def _place(source: Source, cell: tuple[int, int, int], block: str, data: dict[str, Any]) -> bool:
    changed = source.world.block(*cell, source.dimension) != block
    if changed:
        source.world.set_block(*cell, block, source.dimension)
    if data:
        source.world._block_data[source.dimension, *cell] = dict(data)
    return changed or bool(data)


def setblock(reader: Reader) -> Action:
    where, (block, data) = reader.position(whole=True), _block(reader)
    mode = reader.option("replace", "keep", "destroy", "strict")

    def run(source: Source) -> None:
        cell = source.loaded(where(source))
        taken = mode == "keep" and source.world.block(*cell, source.dimension) != AIR
        if taken or not (_place(source, cell, block, data) or mode == "destroy"):
            raise CommandError("Could not set the block")
        source.report("Changed the block at {}, {}, {}".format(*cell))

    return run


def fill(reader: Reader) -> Action:
    corners = reader.position(whole=True), reader.position(whole=True)
    block, data = _block(reader)
    mode = reader.option("replace", "keep", "outline", "hollow", "destroy", "strict")
    only = block_test(reader) if mode == "replace" and reader.more else AIR.__eq__ if mode == "keep" else None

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
                filled += mode == "hollow" and _place(source, (x, y, z), AIR, {})
            elif only is None or only(source.world.block(x, y, z, source.dimension)):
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
