"""`execute`."""

from __future__ import annotations

from collections.abc import Callable

from attrs import evolve

from .blocks import block_test
from .reader import Action, CommandError, Reader, Source
from .selectors import target

Step = Callable[[Source], list[Source]]


def execute(reader: Reader) -> Action:
    steps: list[tuple[Step, bool]] = []
    while True:
        word = reader.choice("as", "at", "in", "positioned", "if", "unless", "run")
        if word == "run":
            last = reader.command()
            break
        if word in ("if", "unless"):
            step, last = _condition(reader, wanted=word == "if")
            if not reader.more:
                break
        else:
            step = _modifier(reader, word)
        steps.append((step, word not in ("in", "positioned")))

    def run(source: Source) -> None:
        sources, forked = [source], False
        for step, forks in [*steps, (lambda each: last(each) or [], False)]:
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
    kind = reader.choice("block", "entity", "loaded", "dimension", "predicate")
    count: Callable[[Source], int]
    if kind == "entity":
        selector = target(reader)
        count = lambda source: len(selector.find(source))  # noqa: E731
    elif kind == "dimension":
        dimension = reader.dimension()
        count = lambda source: source.dimension == dimension  # noqa: E731
    elif kind == "predicate":
        count = _weather_check(reader)
    else:
        where = reader.position(whole=True)
        fits = block_test(reader) if kind == "block" else None

        def count(source: Source) -> int:
            if fits is None:
                return bool(source.world._heights(source.dimension, *where(source)[::2]))
            return fits(source, source.loaded(where(source)))

    def conclude(source: Source) -> None:
        found = count(source)
        tally = f". Count: {found}" if found and kind == "entity" else ""
        if bool(found) != wanted:
            raise CommandError(f"Test failed{tally}")
        source.say(f"Test passed{tally}")

    return (lambda source: [source] if bool(count(source)) == wanted else []), conclude


def _weather_check(reader: Reader) -> Callable[[Source], bool]:
    """The only predicate that the simulator has."""
    start, wanted = reader.at, reader.compound()
    if wanted.get("condition") not in ("weather_check", "minecraft:weather_check"):
        raise reader.error("Failed to parse structure: Unknown registry key", start)
    reader.gap()

    def holds(source: Source) -> bool:
        now = {"raining": source.world.weather != "clear", "thundering": source.world.weather == "thunder"}
        return all(wanted.get(key, value) == value for key, value in now.items())

    return holds


COMMANDS = {"execute": execute}
