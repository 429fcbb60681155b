"""Chunks that we keep loaded for an edit. The game saves such marks, so ours are stored first."""

import contextlib
from collections import Counter
from collections.abc import AsyncIterator

import trio

from toolkit._base.errors import ToolkitError
from toolkit._core.edits.records import Part
from toolkit._core.game.connection import GameConnection
from toolkit._interfaces.game import Game
from toolkit._interfaces.request import Op, Request
from toolkit._interfaces.store import Store

LOAD_SECONDS = 30
RELEASE_SECONDS = 3
RETRY_SECONDS = 10


class Loans:
    """A chunk is named as in a command, such as `minecraft:overworld 16 -32`."""

    def __init__(self, link: GameConnection, store: Store) -> None:
        self._link = link
        self._store = store
        self._in_use: Counter[str] = Counter()
        self._turn = trio.Lock()

    @contextlib.asynccontextmanager
    async def loaded(self, game: Game, part: Part) -> AsyncIterator[None]:
        samples = {(x >> 4, z >> 4): (x, y, z) for (x, y, z), _ in part.swaps}
        chunks = Counter(f"{part.dimension} {x * 16} {z * 16}" for x, z in samples)
        self._in_use += chunks
        try:
            async with self._turn:
                await self._borrow(game, list(chunks))
            tests = [
                "execute in {} if block {} {} {} air".format(part.dimension, *at) for at in samples.values()
            ]
            await _until_loaded(game, tests)
            yield
        finally:
            self._in_use -= chunks
            with trio.move_on_after(RELEASE_SECONDS, shield=True):
                await self._give_back()

    async def run(self) -> None:
        """Releases what a crash or a lost connection left loaded."""
        while True:
            with trio.move_on_after(RETRY_SECONDS):
                await self._give_back()
                await self._link.changed()

    async def _borrow(self, game: Game, chunks: list[str]) -> None:
        marks = await game.batch([_forceload("query", chunk) for chunk in chunks]).run()
        lacking = [
            chunk for chunk, mark in zip(chunks, marks, strict=True) if "not marked" in str(mark.output)
        ]
        with self._store.transaction():
            for chunk in lacking:
                self._store.set(chunk, True)
        await game.batch([_forceload("add", chunk) for chunk in lacking]).run()

    async def _give_back(self) -> None:
        """In the Toolkit's own name, since the caller may have been revoked."""
        with contextlib.suppress(ToolkitError):
            async with self._turn:
                for chunk, _ in self._store.items():
                    if chunk not in self._in_use:
                        command = {"command": _forceload("remove", chunk)}
                        request = Request(Op.COMMAND, command, before_send=self._link.echoes.sending)
                        await self._link.submit(request, is_owners=True).result()
                        self._store.delete(chunk)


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
