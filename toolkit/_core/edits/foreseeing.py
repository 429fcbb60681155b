"""What a raw `setblock`, `fill` or `clone` will put where, so that its edit is whole before it is sent."""

import contextlib
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from toolkit._core.edits.boxes import positions_in
from toolkit._core.edits.work import Place
from toolkit._minecraft import snbt
from toolkit._minecraft.block_states import split_state, whole_state
from toolkit._minecraft.grammar import GrammarError, split_arguments
from toolkit._minecraft.places import Area
from toolkit.worlds import AIR, Block, Swap

_AIR = Block(AIR)
_SPILLED = frozenset({"Items", "LootTable", "LootTableSeed", "Book", "RecordItem", "item"})

Test = Callable[[Block], bool | None]  # None where only the game can tell


class Write(NamedTuple):
    place: Place
    swap: Swap
    is_sure: bool


def is_foreseeable(area: Area) -> bool:
    is_placed = all(each.box and each.dimension for each in (area, area.source or area))
    return is_placed and area.verb in ("setblock", "fill", "clone")


def places_of(area: Area) -> list[Place]:
    """All that it reads or writes."""
    return [
        (each.dimension or "", at)
        for each in filter(None, (area, area.source))
        for at in positions_in(each.box or ())
    ]


def foresee(areas: list[Area], before: Mapping[Place, Block]) -> list[list[Write]]:
    """For each area, in order. Every swap's `old` is from `before`, whatever was written meanwhile."""
    written: dict[Place, Block] = {}
    now = ChainMap(written, before)  # type: ignore[arg-type]
    foreseen: list[list[Write]] = []
    for area in areas:
        foreseen.append([])
        with contextlib.suppress(GrammarError, snbt.SnbtError, IndexError):  # the game will refuse it
            words = split_arguments(area.rest)
            for place, new, is_sure in list((_cloned if area.source else _filled)(area, words, now)):
                old = before[place]
                if "destroy" in words and old.data:  # its items drop, so they must not come back too
                    old = Block(
                        old.state, {key: part for key, part in old.data.items() if key not in _SPILLED}
                    )
                foreseen[-1].append(Write(place, Swap(old, new), is_sure))
                written[place] = new
    return foreseen


def _filled(area: Area, words: list[str], now: Mapping[Place, Block]) -> Iterator[tuple[Place, Block, bool]]:
    assert area.box
    block, box = _block(words[0]), area.box
    test = _test(words[2]) if words[1:2] == ["replace"] and len(words) > 2 else None
    test = _is_air if "keep" in words[1:] else test
    is_shell = "hollow" in words[1:] or "outline" in words[1:]
    for place in places_of(area):
        is_inside = is_shell and all(box[axis] < place[1][axis] < box[axis + 3] for axis in range(3))
        if place in now and not (is_inside and "outline" in words):
            fits = test(now[place]) if test else True
            if fits is not False:
                yield place, _AIR if is_inside else block, bool(fits)


def _cloned(area: Area, words: list[str], now: Mapping[Place, Block]) -> Iterator[tuple[Place, Block, bool]]:
    test = _test(words[words.index("filtered") + 1]) if "filtered" in words else None
    places = places_of(area)
    copies = []
    for target, source in zip(places[: area.volume], places[area.volume :], strict=True):
        if target in now and source in now and not ("masked" in words and _is_air(now[source])):
            fits = test(now[source]) if test else True
            if fits is not False:
                copies.append((target, now[source], bool(fits)))
                if "move" in words:
                    yield source, _AIR, bool(fits)
    yield from copies


def _block(text: str) -> Block:
    state, brace, data = text.partition("{")
    state = state.replace('"', "").replace("'", "")
    state = state if ":" in state.partition("[")[0] else f"minecraft:{state}"
    return Block(whole_state(state), snbt.loads(brace + data) if brace else None)


def _is_air(block: Block) -> bool:
    return block.state in (AIR, "minecraft:cave_air", "minecraft:void_air")


def _test(text: str) -> Test:
    if text.startswith("#") or "{" in text:
        return lambda _: None
    name, given = split_state(_block(text).state)[0], split_state(text.replace('"', "").replace("'", ""))[1]

    def test(block: Block) -> bool:
        found, has = split_state(block.state)
        return found == name and given.items() <= has.items()

    return test
