"""`item replace block`."""

from __future__ import annotations

from collections.abc import Callable

from .._block_entities import slots_of
from .._blocks import Cell
from .._entities import title
from .._tags import Nbt
from .creatures import item_input
from .reader import Action, CommandError, Reader, Source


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


COMMANDS = {"item": item}
