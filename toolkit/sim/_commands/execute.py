"""`execute`."""

from collections.abc import Callable
from functools import partial

from attrs import evolve

from .blocks import block_test, blocks_test
from .data import data_store, data_test
from .reader import Action, CommandError, Reader, Source
from .selectors import target

Step = Callable[[Source], list[Source]]


def execute(reader: Reader) -> Action:
    steps: list[tuple[Step, bool]] = []
    while True:
        word = reader.choice("as", "at", "in", "positioned", "if", "unless", "store", "run")
        if word == "run" and reader.option("execute"):
            continue
        if word == "run":
            last = reader.command()
            break
        if word in ("if", "unless"):
            step, last = _condition(reader, wanted=word == "if")
            if not reader.more:
                break
        else:
            step = _store(reader) if word == "store" else _modifier(reader, word)
        steps.append((step, word not in ("in", "positioned", "store")))

    steps.append((partial(_finish, last), False))

    def run(source: Source) -> None:
        sources, forked = [source], False
        for step, forks in steps:
            forked |= forks
            following: list[Source] = []
            for each in sources:
                try:
                    following += step(each)
                except CommandError:
                    if not forked:  # once a command has forked, the game keeps its failures quiet
                        raise
            sources = following

    return run


def _finish(action: Action, source: Source) -> list[Source]:
    """A failure is stored too, as 0. A test that fails on the way stores nothing, as this is not reached."""
    success = result = 0
    try:
        returned = action(source)
        success, result = 1, 1 if returned is None else returned
    finally:
        for what, store in source.stores:
            store(success if what == "success" else result)
    return []


def _store(reader: Reader) -> Step:
    what, bind = reader.choice("result", "success"), data_store(reader)
    return lambda source: [evolve(source, stores=(*source.stores, (what, bind(source))))]


def _modifier(reader: Reader, word: str) -> Step:
    if word == "in":
        dimension = reader.dimension()
        return lambda source: [evolve(source, dimension=dimension)]
    if word == "positioned" and not reader.option("as"):
        where = reader.position()
        return lambda source: [evolve(source, position=where(source))]
    found = target(reader).find
    if word == "as":
        return lambda source: [evolve(source, entity=e, name=e._display) for e in found(source)]
    return lambda source: [
        evolve(source, position=e.position, dimension=e.dimension if word == "at" else source.dimension)
        for e in found(source)
    ]


def _condition(reader: Reader, wanted: bool) -> tuple[Step, Action]:
    """A test, as a step on the way and as the command's end."""
    kind = reader.choice("block", "blocks", "data", "entity", "loaded", "dimension", "predicate")
    count: Callable[[Source], int | None]
    if kind == "entity":
        selector = target(reader)
        count = lambda source: len(selector.find(source))  # noqa: E731
    elif kind == "dimension":
        dimension = reader.dimension()
        count = lambda source: source.dimension == dimension  # noqa: E731
    elif kind in ("predicate", "blocks", "data"):
        count = {"predicate": _weather_check, "blocks": blocks_test, "data": data_test}[kind](reader)
    else:
        where = reader.position(whole=True)
        fits = block_test(reader) if kind == "block" else None

        def count(source: Source) -> int:
            if fits is None:
                return bool(source.world._heights(source.dimension, *where(source)[::2]))
            return fits(source.physics, source.loaded(where(source)))

    def holds(found: int | None) -> bool:
        return found is not None if kind == "blocks" else bool(found)

    def conclude(source: Source) -> int:
        found, tally = count(source), ""
        if holds(found) and kind in ("entity", "blocks", "data"):
            tally = f". Count: {found}" if source.world._since("1.21.9") else f", count: {found}"
        if holds(found) != wanted:
            raise CommandError(f"Test failed{tally}")
        source.say(f"Test passed{tally}")
        return int(found or 0) if wanted else 1

    return (lambda source: [source] if holds(count(source)) == wanted else []), conclude


def _weather_check(reader: Reader) -> Callable[[Source], bool]:
    """The only predicate that the simulator has."""
    if not reader.world._since("1.20.5"):
        raise reader.error("Expected whitespace to end one argument, but found trailing data")
    start, wanted = reader.at, reader.compound()
    if wanted.get("condition") not in ("weather_check", "minecraft:weather_check"):
        raise reader.error("Failed to parse structure: Unknown registry key", start)
    reader.gap()

    def holds(source: Source) -> bool:
        now = {"raining": source.world.weather != "clear", "thundering": source.world.weather == "thunder"}
        return all(wanted.get(key, value) == value for key, value in now.items())

    return holds


COMMANDS = {"execute": execute}
