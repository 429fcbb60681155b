"""`forceload`."""

from __future__ import annotations

from collections.abc import Callable

from .._blocks import Chunk, chunk_at
from .reader import Action, CommandError, Reader, Source

_MOST_CHUNKS = 256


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
        where = f"Chunk at {_label(start(source))} in {source.dimension}"
        if start(source) not in source.world._forced:
            raise CommandError(f"{where} is not marked for force loading")
        source.say(f"{where} is marked for force loading")

    def change(source: Source) -> None:
        adding, forced, here = verb == "add", source.world._forced, source.dimension
        xs, zs = (range(min(p), max(p) + 1) for p in zip(start(source)[1:], end(source)[1:], strict=True))
        if (area := len(xs) * len(zs)) > _MOST_CHUNKS:
            raise source.too_many("chunks", _MOST_CHUNKS, area)
        chunks = [(here, x, z) for x in xs for z in zs]
        changed = [chunk for chunk in chunks if (chunk in forced) != adding]
        if not changed:
            raise CommandError(f"No chunks were {'marked for' if adding else 'removed from'} force loading")
        if adding:
            source.world._start_loading(changed)
        forced.symmetric_difference_update(changed)
        what = f"chunk {_label(changed[0])} in {here}"
        if len(changed) > 1:
            what = f"{len(changed)} chunks in {here} from {_label(chunks[0])} to {_label(chunks[-1])}"
        source.report(f"Marked {what} to be force loaded" if adding else f"Unmarked {what} for force loading")

    return query if verb == "query" else change


COMMANDS = {"forceload": forceload}
