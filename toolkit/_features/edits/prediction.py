"""What raw commands will replace, and with what, so that their edit is whole before they are sent."""

import itertools
import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import trio

from toolkit import ToolkitError
from toolkit._base.values import Json
from toolkit._core.calls.call import RunningCall
from toolkit._core.game.connection import GameConnection
from toolkit._features.edits.records import Place
from toolkit._features.edits.recovery import Recovery
from toolkit._features.edits.saved_blocks import read_blocks
from toolkit._interfaces.plugin import Role
from toolkit._minecraft import snbt
from toolkit._minecraft.blocks import block_tests, stacks_in, without_stacks
from toolkit._minecraft.grammar import GrammarError, split_arguments
from toolkit._minecraft.places import Area, namespaced
from toolkit.gamedata import AIR, BlockState, Kind, kind_of
from toolkit.worlds import Block, Swap

_AIR = Block(AIR)
_REMOVES = re.compile(r"Items(?:\[(\d{1,3})\]|\[\{Slot: ?(\d{1,3})b\}\]| set value \[\])?|\{Items: ?\[\]\}")
_REPLACES = re.compile(r"container\.(\d{1,3}) with ([\w:./-]+)(?: (\d{1,3}))?")

Blocks = ChainMap[Place, Block]
Test = Callable[[Block], bool | None]  # None where only the game can tell
MAX_REMEMBERED = 4096
_COMMAND_BYTES = 1300


class Write(NamedTuple):
    place: Place
    swap: Swap
    is_sure: bool
    # Before 1.21.5 a container that is set again loses its items, even if that "fails".
    empties_anyway: bool = False
    removed: Block | None = None  # the container that goes with its items


class UnforeseeableError(Exception):
    """Its text says why, to the owner."""


def is_foreseeable(area: Area) -> bool:
    return area.is_placed and (area.alters or area.verb in ("setblock", "fill", "clone"))


def places_of(area: Area) -> list[Place]:
    """All that it reads or writes."""
    return [
        (each.dimension or "", at)
        for each in filter(None, (area, area.source))
        if each.box
        for at in each.box.positions()
    ]


def foresee(areas: list[Area], before: dict[Place, Block], keeps_data: bool) -> list[list[Write] | None]:
    """For each area, in order, and None for one whose block is malformed.

    Every swap's `old` is from `before`, whatever was written meanwhile.
    From 1.21.5 the game `keeps_data`: a block that is set again holds what it held, unless it is given more.
    """
    now: Blocks = ChainMap({}, before)
    foreseen: list[list[Write] | None] = []
    for area in areas:
        try:
            foreseen.append(list(_writes(area, now, keeps_data)))
        except (GrammarError, snbt.SnbtError, IndexError):
            foreseen.append(None)
    return foreseen


def _writes(area: Area, now: Blocks, keeps_data: bool) -> Iterator[Write]:
    written, before = now.maps
    if area.alters:  # only the game can tell what the block holds afterwards, so that is read back
        for place in places_of(area):
            if place in written or (place in before and before[place].data is not None):
                now[place] = Block(now[place].state, _altered(now[place].data or {}, area.rest))
                yield Write(place, Swap(before[place], now[place]), is_sure=False)
        return
    words = split_arguments(area.rest)
    for place, new, is_sure in list((_cloned if area.source else _filled)(area, words, now)):
        old, there = before[place], now[place]
        is_again = bool(there.data) and BlockState.parse(there.state).id == BlockState.parse(new.state).id
        if "destroy" in words:  # its items drop, so they must not come back too
            if place in written and (there.data is not None or old.stacks):
                raise UnforeseeableError("It would spill a container that the same call has changed.")
            old = Block(old.state, old.data and without_stacks(old.data))
        elif is_again and keeps_data and new.data is None:
            new = Block(new.state, there.data)
        now[place] = new
        removed = before[place] if before[place].may_hold_items and new.data != before[place].data else None
        yield Write(place, Swap(old, new), is_sure, is_again and not keeps_data, removed)


def _altered(data: Json, words: str) -> Json:
    """As far as a command plainly says it. An undo goes by this if the container is never read back."""
    stacks = list(enumerate(stacks_in(data.get("Items"))))
    if found := _REMOVES.fullmatch(words):
        index, slot = (each and int(each) for each in found.groups())
        left = [each for n, each in stacks if found.lastindex and n != index and each.get("Slot", n) != slot]
    elif found := _REPLACES.fullmatch(words):
        put = {"Slot": snbt.Byte(found[1]), "id": namespaced(found[2]), "count": int(found[3] or 1)}
        left = [each for _, each in stacks if each.get("Slot") != put["Slot"]] + [put] * (put["id"] != AIR)
    else:
        return data
    return data | {"Items": left}


def _passes(test: Test | None, place: Place, now: Blocks) -> bool | None:
    """An earlier command of the batch may fail, so the block may be what it wrote or what it found."""
    answers = {test(each[place]) for each in now.maps if place in each} if test else {True}
    return answers.pop() if len(answers) == 1 else None


def _filled(area: Area, words: list[str], now: Blocks) -> Iterator[tuple[Place, Block, bool]]:
    assert area.box
    block, inside = _block(words[0]), area.box.grown(-1)
    test = _test(words[2]) if words[1:2] == ["replace"] and len(words) > 2 else None
    test = _is_air if "keep" in words[1:] else test
    is_shell = "hollow" in words[1:] or "outline" in words[1:]
    for place in places_of(area):
        is_inside = is_shell and inside.holds(place[1])
        if place in now and not (is_inside and "outline" in words):
            fits = _passes(test, place, now)
            if fits is not False:
                yield place, _AIR if is_inside else block, bool(fits)


def _cloned(area: Area, words: list[str], now: Blocks) -> Iterator[tuple[Place, Block, bool]]:
    test = _test(words[words.index("filtered") + 1]) if "filtered" in words else None
    places = places_of(area)
    copies = []
    for target, source in zip(places[: area.volume], places[area.volume :], strict=True):
        if target in now and source in now and not ("masked" in words and _is_air(now[source])):
            fits = _passes(test, source, now)
            if fits is not False:
                copies.append((target, now[source], bool(fits)))
                if "move" in words:
                    yield source, _AIR, bool(fits)
    yield from copies


def _block(text: str) -> Block:
    state, brace, data = text.partition("{")
    state = state.replace('"', "").replace("'", "")
    return Block(BlockState.parse(namespaced(state)).whole.text, snbt.loads(brace + data) if brace else None)


def _is_air(block: Block) -> bool:
    return kind_of(block.state) is Kind.AIR


def _test(text: str) -> Test:
    if text.startswith("#") or "{" in text:
        return lambda _: None
    wanted = BlockState.parse(namespaced(text.replace('"', "").replace("'", "")))

    def test(block: Block) -> bool:
        found = BlockState.parse(block.state)
        return found.id == wanted.id and wanted.properties.items() <= found.properties.items()

    return test


class Capture:
    """Reads the blocks that are about to be replaced, at the least cost to the game."""

    def __init__(self, recovery: Recovery) -> None:
        self._recovery = recovery
        self._written: dict[Place, Block] = {}  # lately and by us, so perhaps not in the files yet

    async def blocks(self, call: RunningCall, areas: list[Area]) -> dict[Place, Block]:
        """All that these read or write, and that the world has."""
        if why := why_unrecorded(call.link):
            raise UnforeseeableError(why)
        places = await trio.to_thread.run_sync(lambda: {place for area in areas for place in places_of(area)})
        try:
            if len(places) <= call.link.saves.flush_cost and (
                confirmed := await self._confirmed(call, places)
            ):
                return confirmed
            exact = await self._recovery.read_exactly(call, places)
        except ToolkitError as error:
            # A script is the owner's own, and may well have turned saving off itself.
            if call.link.saves.is_refused or call.caller.role == Role.SCRIPT:
                raise UnforeseeableError(error.message) from None
            raise
        if len(exact) < len(places):
            await _check_absent(call, places - exact.keys())
        self._written.clear()
        return exact

    def remember(self, blocks: Mapping[Place, Block]) -> None:
        if len(self._written) > MAX_REMEMBERED:
            self._written.clear()
        self._written |= blocks

    async def _confirmed(self, call: RunningCall, places: set[Place]) -> dict[Place, Block] | None:
        """Our guess of these blocks, if the game says that it is right and none has a block entity."""
        ours = {place: self._written[place] for place in places if place in self._written}
        guess = await read_blocks(call, places) | ours
        if len(guess) < len(places) or any(block.data is not None for block in guess.values()):
            return None
        one_of_each = {block.state: place for place, block in ours.items()}.values()
        probes = ["execute in {} run data get block {} {} {}".format(where, *at) for where, at in one_of_each]
        expected = dict.fromkeys(_block_tests(guess), "Test passed") | dict.fromkeys(
            probes, "not a block entity"
        )
        outcomes = await call.unguarded_game.batch(expected).run()
        return guess if all(expected[each.command] in "".join(each.output) for each in outcomes) else None


def why_unrecorded(link: GameConnection) -> str:
    """Empty on a server whose blocks can be recorded."""
    if not link.files.world:
        return "The world's files are out of reach, so the old blocks cannot be recorded."
    return (
        "This link may not make the game save, so the old blocks cannot be recorded." * link.saves.is_refused
    )


async def _check_absent(call: RunningCall, places: set[Place]) -> None:
    """The game refuses a place that is not loaded, or is out of the world. Any other must be recorded."""
    one_in_each_chunk = {(where, x >> 4, z >> 4): (where, x, y, z) for where, (x, y, z) in places}
    tests = ["execute in {} if block {} {} {} air".format(*each) for each in one_in_each_chunk.values()]
    if any("".join(each.output).startswith("Test") for each in await call.unguarded_game.batch(tests).run()):
        raise UnforeseeableError("The world's files lack that place, so the old blocks cannot be recorded.")


def _block_tests(blocks: Mapping[Place, Block]) -> Iterator[str]:
    for dimension, places in itertools.groupby(sorted(blocks), lambda place: place[0]):
        states = ((place[1], blocks[place].state) for place in places)
        yield from block_tests(dimension, states, _COMMAND_BYTES)
