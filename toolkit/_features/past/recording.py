"""The tasks that keep the record. Their work is done in a thread, in short turns with rests between."""

import logging
import math
import time
from collections.abc import Awaitable, Callable, Iterator

import trio

from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json
from toolkit._core.game.connection import GameConnection
from toolkit._features.past.keeper import Keeper
from toolkit._features.past.own_edits import OwnEdits
from toolkit._features.past.recorder import Recorder
from toolkit._interfaces.link import Op, Request
from toolkit._minecraft.players import listed_players
from toolkit.worlds import SavedWorld
from toolkit.worlds._past.past import Past
from toolkit.worlds._past.trails import SAMPLE_SECONDS

log = logging.getLogger("toolkit.past")

FILE = "past.sqlite3"
LOOK_SECONDS = 10  # vanilla rewrites a chunk no more often
AGE_SECONDS = 3600
_TURN_SECONDS = 0.05


class Recording:
    def __init__(self, link: GameConnection, own_edits: OwnEdits) -> None:
        self.settings = settings = link.config.past
        self.past = Past(link.config.state / FILE, link.now, own_edits, of_players=settings.players)
        self.recorder = Recorder(self.past, settings.megabytes * 1e6)
        self.keeper = Keeper(self.past, self.recorder, settings.megabytes * 1e6)
        self.problems: dict[str, str] = {}  # by task
        self._link = link
        self._own_edits = own_edits
        self._is_watching = False  # we see where players go
        self._needs_survey = True

    async def run(self) -> None:
        try:
            async with trio.open_nursery() as nursery:
                if self.settings.enabled and not self._link.is_sandbox:
                    nursery.start_soon(self._repeat, self.sample, SAMPLE_SECONDS, SAMPLE_SECONDS)
                    nursery.start_soon(self._repeat, self.look, LOOK_SECONDS)
                    nursery.start_soon(self._repeat, self.survey, LOOK_SECONDS)
                nursery.start_soon(self._repeat, self.age, AGE_SECONDS)
        finally:
            database = self.past.database
            with trio.move_on_after(5, shield=True):
                if not database.close(waits=False):  # its user may in turn be waiting for the event loop
                    await trio.to_thread.run_sync(database.close, abandon_on_cancel=True)

    async def sample(self, world: SavedWorld) -> None:
        """Notes where the players are, and follows the chunks round them."""
        link, state, spectators = self._link, {}, None
        if link.connected and {"state", "command"} <= link.capabilities:
            with trio.move_on_after(2 * SAMPLE_SECONDS):
                try:
                    state = await link.submit(Request(Op.STATE, {"modes": True})).result()
                    spectators = await self._spectators(state)
                except ToolkitError as error:
                    log.debug("The players' places are not known. %s", error)
        players = [
            (each.uuid, each.dimension, (math.floor(at[0]), math.floor(at[1]), math.floor(at[2])))
            for each in listed_players(state)
            if each.uuid and each.dimension and (at := each.position)
        ]
        is_whole = "playerList" in state and len(players) == len(state["playerList"])
        self._is_watching = is_whole and spectators is not None
        present = [each for each in players if each[0] not in (spectators or ())]

        def note() -> Iterator[None]:
            if self._is_watching:
                self.past.trails.note(present, link.now())
            yield from self.recorder.follow_players(world, [place[1:] for place in players])

        await work(note())

    async def _spectators(self, state: Json) -> set[str]:
        """They leave no trail: they can break nothing, and naming one would give away the staff."""
        found = set()
        for each in state.get("playerList") or ():
            record = each
            if "gameMode" not in each and "uuid" in each and "player" in self._link.capabilities:
                reply = await self._link.submit(Request(Op.PLAYER, {"player": each["uuid"]})).result()
                record = reply.get("player") or {}
            if record.get("gameMode") == "spectator":
                found.add(each["uuid"])
        return found

    async def look(self, world: SavedWorld) -> None:
        def jobs() -> Iterator[None]:
            yield from self.recorder.follow_changes(world)
            yield from self.past.trails.count(world.statistics_files(), self.past.now())
            yield from self.keeper.fit()

        await work(jobs())
        self._own_edits.by_chunk.cache_clear()

    async def survey(self, world: SavedWorld) -> None:
        """It reads every chunk that has been saved since the last, so it is left out while we watch."""
        is_due, self._needs_survey = self._needs_survey or not self._is_watching, not self._is_watching
        if is_due:
            await work(self.recorder.survey(world), rest=4)

    async def age(self, _: SavedWorld) -> None:
        """Also with recording switched off, what was recorded goes in its time."""
        if not self.past.database.path.exists():
            return
        if not self.settings.players:
            await trio.to_thread.run_sync(self.past.trails.forget, None, abandon_on_cancel=True)
        await work(self.keeper.age(self.settings.days), rest=4)

    async def _repeat(
        self, task: Callable[[SavedWorld], Awaitable[None]], seconds: float, delay: float = 0
    ) -> None:
        await self._link.wait_started()
        await trio.sleep(delay)
        while True:
            while not (world := self._link.files.world):
                await self._link.changed()
            try:
                await task(world)
                self.problems.pop(task.__name__, None)
            except Exception as error:  # nothing in a world's files may end the daemon
                is_foreseen = isinstance(error, ToolkitError | OSError)
                if (problem := str(error) if is_foreseen else repr(error)) not in self.problems.values():
                    log.error("Recording the past failed. %s", problem, exc_info=not is_foreseen)
                self.problems[task.__name__] = problem
            await trio.sleep(seconds)


async def work(job: Iterator[None], rest: float = 1, on_steps: Callable[[int], None] | None = None) -> None:
    """It rests so many times as long as it has worked, since a busy thread slows the event loop too."""
    steps = 0

    def turn() -> bool:
        nonlocal steps
        deadline = time.monotonic() + _TURN_SECONDS
        for _ in job:
            steps += 1
            if time.monotonic() > deadline:
                return True
        return False

    while await trio.to_thread.run_sync(turn, abandon_on_cancel=True):
        if on_steps:
            on_steps(steps)
        await trio.sleep(rest * _TURN_SECONDS)
