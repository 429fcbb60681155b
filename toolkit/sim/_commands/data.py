"""`data get` and `data merge`."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import attrs

from toolkit._minecraft import snbt

from .._entities import Player
from .reader import NUMBER, Action, CommandError, Pieces, Reader, Source
from .selectors import target

_PIECE = re.compile(r"""["'](?:[^"'\\]|\\.)*["']|-?[0-9.]+(?:E-?[0-9]+)?|[\w.+-]+|.""", re.DOTALL)

Node = Callable[[Any], list[Any]]


@attrs.frozen
class _Holder:
    kind: str
    label: str
    data: dict[str, Any]
    store: Callable[[dict[str, Any]], object] | None


def _holder(reader: Reader) -> Callable[[Source], _Holder]:
    if reader.choice("entity", "block") == "entity":
        selected = target(reader, one=True)

        def of_entity(source: Source) -> _Holder:
            (entity,) = selected.entities(source)
            store = None if isinstance(entity, Player) else entity._load
            return _Holder("entity", entity._display, entity._save(), store)

        return of_entity
    where = reader.position(whole=True)

    def of_block(source: Source) -> _Holder:
        cell, blocks, here = source.loaded(where(source)), source.world._blocks, source.dimension
        if (data := blocks.data(here, *cell)) is None:
            raise CommandError("The target block is not a block entity")
        store = partial(blocks.place, here, cell, blocks.as_placed(here, *cell))
        return _Holder("block", "{}, {}, {}".format(*cell), data, store)

    return of_block


def matches(value: Any, pattern: Any) -> bool:
    if isinstance(pattern, dict):
        return isinstance(value, dict) and all(matches(value.get(key), pattern[key]) for key in pattern)
    if type(pattern) is list and type(value) is list:
        return all(any(matches(item, wanted) for item in value) for wanted in pattern)
    return type(value) is type(pattern) and bool(value == pattern)


def _node(reader: Reader) -> Node:
    if reader.sees(r"\{"):
        pattern = reader.compound()
        return lambda value: [value] if matches(value, pattern) else []
    if index := reader.take(r"\[-?[0-9]{1,9}]"):
        at = int(index[1:-1])
        return lambda value: [value[at]] if isinstance(value, list) and -len(value) <= at < len(value) else []
    if reader.take(r"\["):
        fits = _node(reader) if reader.sees(r"\{") else lambda item: [item]
        reader.need("]", "Invalid NBT path element")
        return lambda value: [item for item in value if fits(item)] if isinstance(value, list) else []
    key = (
        reader.string()
        if reader.sees("[\"']")
        else reader.need(r"""[^ "'\[\].{}]+""", "Invalid NBT path element")
    )
    return lambda value: [value[key]] if isinstance(value, dict) and key in value else []


def _path(reader: Reader) -> list[tuple[str, Node]]:
    """Each step of an NBT path, with the path's text up to it."""
    start, steps = reader.at, []
    while reader.sees("[^ ]"):
        node = _node(reader)
        steps.append((reader.text[start : reader.at], node))
        reader.take(r"\.")
    reader.gap()
    return steps


def _pieces(printed: str) -> list[str]:
    """Split printed SNBT where the game changes colour; a string's quotes are pieces of their own."""
    return [
        part
        for piece in _PIECE.findall(printed)
        for part in ((piece[0], piece[1:-1], piece[-1]) if len(piece) > 1 and piece[0] in "\"'" else (piece,))
    ]


def _get(reader: Reader) -> Action:
    find, path = _holder(reader), _path(reader)
    scale = float(reader.word(NUMBER, "Expected double")) if reader.more else None

    def run(source: Source) -> None:
        holder = find(source)
        values: list[Any] = [holder.data]
        for text, node in path:
            if not (values := [found for value in values for found in node(value)]):
                raise CommandError(f"Found no elements matching {text}")
        if len(values) > 1:
            raise CommandError("This argument accepts a single NBT value")
        if scale is None:
            printed = _pieces(snbt.dumps(values[0], style="printed"))
            source.say(Pieces.of([holder.label, f" has the following {holder.kind} data: ", *printed]))
        elif isinstance(values[0], int | float):
            scaled = math.floor(values[0] * scale)
            source.say(f"{path[-1][0]} on {holder.label} after scale factor of {scale:.2f} is {scaled}")
        else:
            raise CommandError(f"Can't get {path[-1][0]}; only numeric tags are allowed")

    return run


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


def _merge(reader: Reader) -> Action:
    find, changes = _holder(reader), reader.compound()

    def run(source: Source) -> None:
        holder = find(source)
        if (merged := _merged(holder.data, changes)) == holder.data:
            raise CommandError("Nothing changed. The specified properties already have these values")
        if holder.store is None:
            raise CommandError("Unable to modify player data")
        holder.store(merged)
        source.report(f"Modified {holder.kind} data of {holder.label}")

    return run


def data(reader: Reader) -> Action:
    return _get(reader) if reader.choice("get", "merge") == "get" else _merge(reader)


COMMANDS = {"data": data}
