"""`data`, its paths into NBT, and the parts of `execute` that test and store data."""

import contextlib
import copy
import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import attrs

from toolkit._minecraft import snbt

from .._block_entities import Nbt, matches, merge, same
from .._entities import Player, namespaced
from .reader import NUMBER, Action, CommandError, Pieces, Reader, Source
from .selectors import target

Step = str | int | Nbt | list[Nbt]  # as written: `key`, `[0]`, `{pattern}`, and `[]` or `[{pattern}]`
Place = tuple[Any, Any]  # a compound and a key, or a list and an index
Make = Callable[[], Any] | None  # gives what to put where a step finds nothing

_INVALID = "Invalid NBT path element"
_PIECE = re.compile(r"""["'](?:[^"'\\]|\\.)*["']|-?[0-9.]+(?:E-?[0-9]+)?|[\w.+-]+|.""", re.DOTALL)

_UNCHANGED = "Nothing changed. The specified properties already have these values"
_INTEGERS = {"byte": (snbt.Byte, 8), "short": (snbt.Short, 16), "int": (int, 32), "long": (snbt.Long, 64)}

Change = Callable[[Source, Nbt], int]  # alters the data, and counts what it changed


def _step(reader: Reader) -> Step:
    if reader.sees(r"\{"):
        return reader.compound()
    if index := reader.take(r"\[-?[0-9]{1,9}]"):
        return int(index[1:-1])
    if reader.take(r"\["):
        patterns = [reader.compound()] if reader.sees(r"\{") else []
        reader.need("]", _INVALID)
        return patterns
    return reader.string() if reader.sees("[\"']") else reader.need(r"""[^ "'\[\].{}]+""", _INVALID)


def _follow(step: Step, within: Any, at: Any, make: Make) -> list[Place]:
    match step, within[at]:
        case dict(pattern), value if matches(value, pattern):
            return [(within, at)]
        case str(key), dict(compound):
            if make and key not in compound:
                compound[key] = make()
            return [(compound, key)] if key in compound else []
        case int(index), list(items) if -len(items) <= index < len(items):
            return [(items, index % len(items))]
        case list(patterns), list(items):
            found = [(items, n) for n, item in enumerate(items) if not patterns or matches(item, patterns[0])]
            if found or not make:
                return found
            items.append(copy.deepcopy(patterns[0]) if patterns else make())
            return [(items, len(items) - 1)]
    return []


def _parent(step: Step) -> Any:
    """What the step before has to make for this one."""
    return copy.deepcopy(step) if isinstance(step, dict) else {} if isinstance(step, str) else []


@attrs.frozen
class Path:
    steps: list[tuple[str, Step]]  # each with the path's text up to it

    @classmethod
    def read(cls, reader: Reader, *, optional: bool = False) -> "Path":
        start, steps = reader.at, list[tuple[str, Step]]()
        while reader.sees("[^ ]") or not (steps or optional):
            step = _step(reader)
            steps.append((reader.text[start : reader.at], step))
            reader.take(r"\.")
        reader.gap()
        return cls(steps)

    @property
    def text(self) -> str:
        return self.steps[-1][0]

    def places(self, root: Nbt, make: Make = None) -> list[Place]:
        """Where the path leads. With `make`, what is missing on the way is added."""
        places: list[Place] = [([root], 0)]
        makers = [*(make and partial(_parent, step) for _, step in self.steps[1:]), make]
        for (text, step), maker in zip(self.steps, makers, strict=False):
            if not (places := [found for place in places for found in _follow(step, *place, maker)]):
                raise CommandError(f"Found no elements matching {text}")
        return places

    def values(self, root: Nbt, make: Make = None) -> list[Any]:
        return [within[at] for within, at in self.places(root, make)]

    def existing(self, root: Nbt) -> list[Place]:
        try:
            return self.places(root)
        except CommandError:
            return []


@attrs.frozen
class _Holder:
    data: Nbt
    store: Callable[[Nbt], object]
    shown: list[str]  # what `data get` says before the data
    place: str
    modified: str


Find = Callable[[Source], _Holder]


def _of_entity(reader: Reader) -> Find:
    selected = target(reader, one=True)

    def find(source: Source) -> _Holder:
        (entity,) = selected.entities(source)

        def store(data: Nbt) -> None:
            if isinstance(entity, Player):
                raise CommandError("Unable to modify player data")
            entity.nbt.clear()
            entity._load(data)

        name = entity._display
        shown = [name, " has the following entity data: "]
        return _Holder(entity._save(), store, shown, f"on {name}", f"Modified entity data of {name}")

    return find


def _of_block(reader: Reader) -> Find:
    where = reader.position(whole=True)

    def find(source: Source) -> _Holder:
        cell, blocks, here = source.loaded(where(source)), source.world._blocks, source.dimension
        if (data := copy.deepcopy(blocks.data(here, *cell))) is None:
            raise CommandError("The target block is not a block entity")
        store = partial(blocks.place, here, cell, blocks.as_placed(here, *cell))
        name = "{}, {}, {}".format(*cell)
        shown = [name, " has the following block data: "]
        return _Holder(data, store, shown, f"on block {name}", f"Modified block data of {name}")

    return find


def _of_storage(reader: Reader) -> Find:
    name = namespaced(reader.word("[a-z0-9_.:/-]+", "Invalid ID"))

    def find(source: Source) -> _Holder:
        storage, shown = source.world._storage, ["Storage ", name, " has the following contents: "]
        store = partial(storage.__setitem__, name)
        return _Holder(storage.get(name, {}), store, shown, f"in storage {name}", f"Modified storage {name}")

    return find


def _holder(reader: Reader) -> Find:
    kinds = {"entity": _of_entity, "block": _of_block, "storage": _of_storage}
    return kinds[reader.choice(*kinds)](reader)


def _pieces(printed: str) -> list[str]:
    """Split printed SNBT where the game changes colour; a string's quotes are pieces of their own."""
    return [
        part
        for piece in _PIECE.findall(printed)
        for part in ((piece[0], piece[1:-1], piece[-1]) if len(piece) > 1 and piece[0] in "\"'" else (piece,))
    ]


def _get(reader: Reader) -> Action:
    find, path = _holder(reader), Path.read(reader, optional=True)
    scale = float(reader.word(NUMBER, "Expected double")) if reader.more else None

    def run(source: Source) -> int:
        holder = find(source)
        value, *others = path.values(holder.data)
        if others:
            raise CommandError("This argument accepts a single NBT value")
        if scale is None:
            source.say(Pieces.of([*holder.shown, *_pieces(snbt.dumps(value, style="printed"))]))
            return (
                1 if not path.steps else math.floor(value) if isinstance(value, int | float) else len(value)
            )
        if not isinstance(value, int | float):
            raise CommandError(f"Can't get {path.text}; only numeric tags are allowed")
        scaled: int = math.floor(value * scale)
        source.say(f"{path.text} {holder.place} after scale factor of {scale:.2f} is {scaled}")
        return scaled

    return run


def _merge(reader: Reader) -> Change:
    changes = reader.compound()
    return lambda source, root: merge(root, changes)


def _remove(reader: Reader) -> Change:
    path = Path.read(reader)

    def change(source: Source, root: Nbt) -> int:
        places = [(within, at) for within, at in path.existing(root) if within[at] is not root]
        for within, at in reversed(places):
            del within[at]
        return len(places)

    return change


def _expect(source: Source, value: Any, kind: type) -> None:
    if not isinstance(value, kind):
        old, new = ("object", "an object") if kind is dict else ("list", "a list")
        expected = f"{new}: got" if source.world._since("1.21.9") else f"{old}, got:"
        raise CommandError(f"Expected {expected} {snbt.dumps(value)}")


def _set(path: Path, root: Nbt, value: Any) -> int:
    places = [(within, at) for within, at in path.places(root, object) if within[at] is not root]
    places = [(within, at) for within, at in places if not same(within[at], value)]
    for within, at in places:
        within[at] = copy.deepcopy(value)
    return len(places)


def _values(reader: Reader) -> Callable[[Source], list[Any]]:
    if reader.choice("value", "from") == "value":
        value = reader.nbt()
        return lambda source: [value]
    find, path = _holder(reader), Path.read(reader, optional=True)
    return lambda source: copy.deepcopy(path.values(find(source).data))


def _modify(reader: Reader) -> Change:
    path, verb = Path.read(reader), reader.choice("set", "merge", "append", "prepend", "insert")
    index = reader.integer() if verb == "insert" else -1 if verb == "append" else 0
    given = _values(reader)

    def insert(source: Source, items: Any, values: list[Any]) -> int:
        _expect(source, items, list)
        if not 0 <= (at := index + len(items) + 1 if index < 0 else index) <= len(items):
            raise CommandError(f"Invalid list index: {at}")
        if items and not source.world._since("1.21.5"):  # a list held one type only
            values = [value for value in values if type(value) is type(items[0])]
        items[at:at] = copy.deepcopy(values)
        return bool(values)

    def change(source: Source, root: Nbt) -> int:
        values = given(source)
        if verb == "set":
            return _set(path, root, values[-1])
        if verb != "merge":
            return sum(insert(source, items, values) for items in path.values(root, list))
        for value in (*values, *(compounds := path.values(root, dict))):
            _expect(source, value, dict)
        return sum(any([merge(compound, value) for value in values]) for compound in compounds)  # noqa: C419

    return change


def data(reader: Reader) -> Action:
    verbs = {"merge": _merge, "modify": _modify, "remove": _remove}
    if (verb := reader.choice("get", *verbs)) == "get":
        return _get(reader)
    find, change = _holder(reader), verbs[verb](reader)

    def run(source: Source) -> int:
        holder = find(source)
        if not (count := change(source, holder.data)):
            raise CommandError(_UNCHANGED)
        holder.store(holder.data)
        source.report(holder.modified)
        return int(count)

    return run


def data_test(reader: Reader) -> Callable[[Source], int]:
    find, path = _holder(reader), Path.read(reader)
    return lambda source: len(path.existing(find(source).data))


def data_store(reader: Reader) -> Callable[[Source], Callable[[int], None]]:
    """Where `execute store` puts a number. The holder has to exist before the command runs."""
    find, path = _holder(reader), Path.read(reader)
    kind, scale = reader.choice(*_INTEGERS, "float", "double"), float(reader.word(NUMBER, "Expected double"))

    def typed(number: float) -> float:
        if kind not in _INTEGERS:
            return snbt.Float(number) if kind == "float" else number
        make, bits = _INTEGERS[kind]
        half = 1 << bits - 1
        wrapped: int = make((int(number) + half) % (2 * half) - half)
        return wrapped

    def store(source: Source, number: int) -> None:
        with contextlib.suppress(CommandError):
            holder = find(source)
            _set(path, holder.data, typed(number * scale))
            holder.store(holder.data)

    def bind(source: Source) -> Callable[[int], None]:
        find(source)
        return partial(store, source)

    return bind


COMMANDS = {"data": data}
