"""The blocks that raw commands are about to replace, read at the least cost to the game."""

import itertools
from collections.abc import Iterator, Mapping

import trio

from toolkit._base.errors import ToolkitError
from toolkit._core.calls.call import RunningCall
from toolkit._core.game.connection import GameConnection
from toolkit._features.edits.prediction import UnforeseeableError, places_of
from toolkit._features.edits.records import Place
from toolkit._features.edits.recovery import Recovery
from toolkit._features.edits.saved_blocks import read_blocks
from toolkit._interfaces.plugin import Role
from toolkit._minecraft.block_commands import block_tests
from toolkit._minecraft.places import Area
from toolkit.worlds import Block

MAX_REMEMBERED = 4096
_COMMAND_BYTES = 1300


class Capture:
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
        expected = dict.fromkeys(_tests(guess), "Test passed") | dict.fromkeys(probes, "not a block entity")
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


def _tests(blocks: Mapping[Place, Block]) -> Iterator[str]:
    for dimension, places in itertools.groupby(sorted(blocks), lambda place: place[0]):
        states = ((place[1], blocks[place].state) for place in places)
        yield from block_tests(dimension, states, _COMMAND_BYTES)
