"""What we switch in the game while blocks are set: chunks stay loaded, and operators get no feedback.

The game saves both, so each loan is stored before it is taken, and kept until no save can bring it back.
Turning `broadcast-rcon-to-ops` off would quiet them too, but would keep a backup's `save-off` out of the log.
"""

import contextlib
import math
from collections import Counter
from collections.abc import AsyncIterator, Iterable

import trio

from toolkit import Game, ToolkitError
from toolkit._core.game.connection import GameConnection
from toolkit._core.storage.journal import Journal
from toolkit._core.storage.store import JournalStore
from toolkit._features.edits.records import Part
from toolkit._minecraft.places import OVERWORLD
from toolkit.gamedata import versions
from toolkit.worlds import SavedWorld

LOAD_SECONDS = 30
RELEASE_SECONDS = 3
RETRY_SECONDS = 10


class Loans:
    """A loan is a dimension and then a chunk or a game rule, such as `minecraft:overworld 16 -32`.

    Stored with it is when the game had last saved without it.
    """

    def __init__(self, link: GameConnection, journal: Journal) -> None:
        self._link = link
        self._store = JournalStore(journal, "loaded_chunks")
        self._in_use: Counter[str] = Counter()
        self._turn = trio.Lock()
        self._returned: dict[str, float] = {}  # since the game started, each with the last save before that
        self._game_start = link.game_start

    @contextlib.asynccontextmanager
    async def loaded(self, game: Game, part: Part) -> AsyncIterator[None]:
        samples = {(x >> 4, z >> 4): (x, y, z) for (x, y, z), _ in part.swaps}
        chunks = [f"{part.dimension} {x * 16} {z * 16}" for x, z in samples]
        async with self.quiet(game, [part.dimension]), self._holding(chunks):
            async with self._turn:
                marks = await game.batch([_forceload("query", chunk) for chunk in chunks]).run()
                lacking = [
                    each for each, mark in zip(chunks, marks, strict=True) if "not marked" in str(mark.output)
                ]
                await self._note(lacking)
                await game.batch([_forceload("add", chunk) for chunk in lacking]).run()
            tests = [
                "execute in {} if block {} {} {} air".format(part.dimension, *at) for at in samples.values()
            ]
            await _until_loaded(game, tests)
            yield

    @contextlib.asynccontextmanager
    async def quiet(self, game: Game, dimensions: Iterable[str]) -> AsyncIterator[None]:
        """The game shows operators each command that succeeds. This costs them one line for each rule.

        Paper has a rule for each dimension. Elsewhere the overworld's holds for all, so it comes first.
        """
        link, rules = self._link, []
        # Only the files tell whether a save has kept the switch. A player's own game needs its feedback.
        if link.files.world and link.config.vantage == "server" and not link.is_sandbox:
            version = (await game.read_world(SavedWorld.data_version, max_age=math.inf)).value
            name = "send_command_feedback" if version >= versions.V1_21_11 else "sendCommandFeedback"
            rules = [f"{dimension} {name}" for dimension in dict.fromkeys([OVERWORLD, *dimensions])]
        async with self._holding(rules):
            async with self._turn:
                for rule in rules:
                    if (await self._link.own_command(_gamerule(rule))).strip().endswith("true"):
                        await self._note([rule])
                        await self._link.own_command(f"{_gamerule(rule)} false")
            yield

    async def run(self) -> None:
        """Gives back what a crash or a lost connection left switched."""
        while True:
            with trio.move_on_after(RETRY_SECONDS):
                await self._give_back()
                await self._link.changed()

    @contextlib.asynccontextmanager
    async def _holding(self, loans: list[str]) -> AsyncIterator[None]:
        self._in_use += Counter(loans)
        try:
            yield
        finally:
            self._in_use -= Counter(loans)
            with trio.move_on_after(RELEASE_SECONDS, shield=True):
                await self._give_back()

    async def _note(self, loans: list[str]) -> None:
        saved_at = await self._last_save()
        with self._store.transaction():
            for loan in loans:
                self._returned.pop(loan, None)
                self._store.set(loan, self._store.get(loan, saved_at))

    async def _give_back(self) -> None:
        with contextlib.suppress(ToolkitError):
            async with self._turn:
                idle = {loan: since for loan, since in self._store.items() if loan not in self._in_use}
                if not (idle and self._link.connected):
                    return
                if self._game_start != self._link.game_start:  # it has come back from its last save
                    self._game_start, self._returned = self._link.game_start, {}
                for loan in sorted(idle.keys() - self._returned.keys(), key=_is_rule):  # chunks go in silence
                    await self._link.own_command(
                        f"{_gamerule(loan)} true" if _is_rule(loan) else _forceload("remove", loan)
                    )
                    self._returned[loan] = await self._last_save()
                saved_at = await self._last_save()
                if self._game_start != self._link.game_start:
                    return
                for loan, since in idle.items():
                    if saved_at == since or saved_at != self._returned[loan]:  # no save in it, or one since
                        self._store.delete(loan)
                        del self._returned[loan]

    async def _last_save(self) -> float:
        world = self._link.files.world
        return await trio.to_thread.run_sync(world.saved_at) if world else 0


def _is_rule(loan: str) -> bool:
    return loan.count(" ") == 1


def _gamerule(rule: str) -> str:
    return "execute in {} run gamerule {}".format(*rule.split(" "))


def _forceload(verb: str, chunk: str) -> str:
    dimension, column = chunk.split(" ", 1)
    return f"execute in {dimension} run forceload {verb} {column}"


async def _until_loaded(game: Game, tests: list[str]) -> None:
    with trio.move_on_after(LOAD_SECONDS):
        while True:
            tests = [
                each.command for each in await game.batch(tests).run() if "not loaded" in str(each.output)
            ]
            if not tests:
                return
            await trio.sleep(0.1)
    raise ToolkitError(
        "game_error", f"The game did not load the site within {LOAD_SECONDS} s. No block was set."
    )
