"""Holding the world still, and always letting go.

What must be undone is stored as a debt before it is done. The call pays it when it ends, however it ends;
failing that, the lifespan hook does, as soon as the game can be reached.
"""

import contextlib
import logging
import math
from collections.abc import AsyncIterator, Iterable, Sequence

import msgspec
import trio
from attrs import Factory, define
from msgspec.structs import replace

from toolkit import Call, Effect, Plugin, ToolkitError, operation
from toolkit._base.values import Record
from toolkit._minecraft.places import OVERWORLD
from toolkit._minecraft.replies import tick_status
from toolkit.formats import is_failure
from toolkit.helpers import Signal, backoff, open_background

log = logging.getLogger("toolkit.snapshots")

MAX_CHUNKS = 10_000
MAY_BE_PAUSED = "A server with nobody on may have paused: join it, or set pause-when-empty-seconds=0."
_FORMAT = 1
_DEBT = "debt"
_CLEAN_UP_SECONDS = 0.8
_LAST_CHANCE_SECONDS = 15.0
_BY_HAND = "The next start puts it right; or run `tick unfreeze` and `save-on` yourself."
_LOAD_SECONDS = 60.0
_BLIND_LOAD_SECONDS = 2.0
_TICK = {True: "tick freeze", False: "tick unfreeze"}

Chunk = tuple[int, int]


class Debt(Record, frozen=True):
    version: int
    frozen: bool | None = None  # as the world was found
    saving: bool | None = None
    dimension: str = ""
    chunks: list[Chunk] | None = None


class Settlement(Record, frozen=True, tag="settle_world"):
    commands: int


@define
class Turns:
    plugin: Plugin
    retry: Signal = Factory(Signal)  # a debt is left, or the link has changed
    world: trio.Lock = Factory(trio.Lock)  # or one fork would unfreeze another
    scratch: trio.Lock = Factory(trio.Lock)
    is_held: bool = False
    paid: Debt | None = None  # a debt that was paid when the journal could not forget it


class Hold:
    was_frozen: bool | None = None

    def __init__(self, call: Call) -> None:
        self._call = call
        self.forced: list[Chunk] = []

    async def read_tick_state(self) -> None:
        said = "".join(await self._call.game.command("tick query"))
        if not (status := tick_status(said)):
            raise ToolkitError(
                "game_error",
                f"The game answered `tick query` with {said[:200]!r}, so the world cannot be frozen safely. "
                "Pass freeze=false.",
            )
        self.was_frozen = status == "frozen"

    async def set_frozen(self, frozen: bool) -> None:
        assert self.was_frozen is not None
        if frozen != self.was_frozen:
            self._owe(frozen=self.was_frozen)
        elif _debt(self._call).frozen is None:
            return
        if is_failure(output := await self._call.game.command(_TICK[frozen])):
            raise ToolkitError("game_error", f"The game refused `{_TICK[frozen]}`: {' '.join(output)}")
        if frozen == self.was_frozen:
            self._owe(frozen=None)

    async def stop_saving(self) -> None:
        """So that no autosave rewrites a file while it is copied."""
        self._owe(saving=True)
        if is_failure(await self._call.game.command("save-off")):  # it was off already
            self._owe(saving=None)

    async def load(self, dimension: str, chunks: Iterable[Chunk]) -> None:
        """A summon into a chunk that is not loaded reports success, and is lost."""
        call, wanted = self._call, sorted(chunks)
        if len(wanted) > MAX_CHUNKS:
            raise ToolkitError(
                "too_large", f"At most {MAX_CHUNKS:,} chunks are loaded. Use a smaller radius."
            )
        marks = await outputs_of(call, _forceload("query", dimension, wanted), "Looking at chunks")
        said = dict(zip(wanted, marks, strict=True))
        lacking = [chunk for chunk in wanted if " is marked " not in said[chunk]]
        # A chunk that may be the owner's is ours to release only once the game has newly marked it.
        self._owe(dimension=dimension, chunks=[chunk for chunk in wanted if " is not marked " in said[chunk]])
        added = await outputs_of(call, _forceload("add", dimension, lacking), "Loading chunks")
        self.forced = [chunk for chunk, ack in zip(lacking, added, strict=True) if not is_failure([ack])]
        self._owe(chunks=self.forced)
        await self._until_loaded(dimension, wanted)

    async def _until_loaded(self, dimension: str, chunks: list[Chunk]) -> None:
        tests = [f"execute in {dimension} if loaded {x * 16} 0 {z * 16}" for x, z in chunks]
        with trio.move_on_after(_LOAD_SECONDS):
            while tests:
                answers = await outputs_of(self._call, tests, "Waiting for chunks")
                tests = [test for test, said in zip(tests, answers, strict=True) if "Test failed" in said]
                if not all(said.startswith("Test ") for said in answers):  # this server cannot tell
                    await trio.sleep(_BLIND_LOAD_SECONDS)
                elif tests:
                    await trio.sleep(0.1)
        if tests:
            raise ToolkitError(
                "game_error", f"{len(tests)} chunks did not load in {_LOAD_SECONDS:g} s. {MAY_BE_PAUSED}"
            )

    def keep_chunks(self) -> None:
        self._owe(chunks=None)

    async def let_go(self) -> str | None:
        """Returns why the world is not yet as it was found, if so."""
        self._call.state.is_held = False
        return await _pay(self._call.state.plugin)

    def _owe(self, **changes: object) -> None:
        call = self._call
        call.store.set(_DEBT, replace(Debt(_FORMAT) if call.state.paid else _debt(call), **changes))
        call.state.paid = None


@contextlib.asynccontextmanager
async def hold_world(call: Call) -> AsyncIterator[Hold]:
    turns: Turns = call.state
    async with turns.world:
        if unpaid := await _pay(turns.plugin):  # else a freeze of ours would be taken for the owner's
            raise ToolkitError("busy", f"An earlier fork or restore is not undone yet. {unpaid}")
        hold, turns.is_held = Hold(call), True
        try:
            yield hold
        finally:
            with trio.move_on_after(_CLEAN_UP_SECONDS, shield=True):
                await hold.let_go()
            if _owed(call):
                turns.retry.fire()


@operation(
    effect=Effect.WRITE, requires=["command"], vantage="server", owner_only=True, cleanup=True, timeout=300
)
async def settle_world(call: Call) -> Settlement:
    """Undo the freeze, forced chunks and paused saving of a fork or restore. The Toolkit calls it itself."""
    if call.state.is_held:
        raise ToolkitError("busy", "A fork or restore is running, and will settle the world when it ends.")
    if not _owed(call):
        return Settlement(0)
    debt = _debt(call)
    ticks = [] if debt.frozen is None else [_TICK[debt.frozen]]
    commands = (
        ticks + ["save-on"] * bool(debt.saving) + _forceload("remove", debt.dimension, debt.chunks or ())
    )
    outputs = await outputs_of(call, commands, "Settling the world")
    if _debt(call) == debt:
        call.state.paid = debt
        _forget_paid(call)
    if ticks and is_failure(outputs[:1]):  # asking again would not change the answer
        raise ToolkitError("game_error", f"The game refused `{ticks[0]}`: {outputs[0]}")
    return Settlement(len(commands))


@contextlib.asynccontextmanager
async def lifespan(plugin: Plugin) -> AsyncIterator[Turns]:
    turns = Turns(plugin)
    async with open_background() as nursery:
        nursery.start_soon(_pay_when_able, plugin, turns)
        nursery.start_soon(_watch_link, plugin, turns)
        yield turns
    if _owed(plugin):
        log.warning("Putting back what a fork or restore changed, before the daemon ends.")
        unpaid: str | None = "The game did not answer in time."
        with trio.move_on_after(_LAST_CHANCE_SECONDS, shield=True):
            unpaid = await _pay(plugin)
        if unpaid:
            log.error("The world may be left frozen, or with saving off. %s %s", unpaid, _BY_HAND)


async def _watch_link(plugin: Plugin, turns: Turns) -> None:
    while True:
        await plugin.link.changed()
        turns.retry.fire()


async def _pay_when_able(plugin: Plugin, turns: Turns) -> None:
    failures = 0
    while True:
        try:
            unpaid = None
            if plugin.link.connected and _owed(plugin):
                async with turns.world:
                    unpaid = await _pay(plugin)
        except ToolkitError as error:  # the journal cannot be read just now
            unpaid = error.message
        failures = failures + 1 if unpaid else 0
        if failures == 1:
            log.warning("A fork or restore may have left the world frozen. %s", unpaid)
        with trio.move_on_after(backoff(failures, 1, 300) if failures else math.inf):
            await turns.retry.wait()


async def _pay(plugin: Plugin) -> str | None:
    """As the Toolkit itself, since the caller may have been revoked."""
    if not _owed(plugin):
        return None
    if not plugin.link.connected:
        return "The game is not connected; the world is put right when it is."
    try:
        await plugin.invoke("settle_world")
    except ToolkitError as error:
        return error.message
    return None


def _debt(plugin: Plugin) -> Debt:
    return msgspec.convert(plugin.store.get(_DEBT, {"version": _FORMAT}), Debt)


def _owed(plugin: Plugin) -> bool:
    _forget_paid(plugin)
    return bool(plugin.store.get(_DEBT)) and not plugin.state.paid


def _forget_paid(plugin: Plugin) -> None:
    if plugin.state.paid:
        with contextlib.suppress(ToolkitError):  # the disk is still full
            plugin.store.delete(_DEBT)
            plugin.state.paid = None


def _forceload(verb: str, dimension: str, chunks: Iterable[Chunk]) -> list[str]:
    return [within(dimension, f"forceload {verb} {x * 16} {z * 16}") for x, z in chunks]


def within(dimension: str, command: str) -> str:
    return command if dimension == OVERWORLD else f"execute in {dimension} run {command}"


async def outputs_of(call: Call, commands: Sequence[str], doing: str) -> list[str]:
    """What each command printed."""
    outcomes = await call.game.batch(commands).run(doing=doing)
    for outcome in outcomes:
        if outcome.error:
            raise outcome.error
    return [" ".join(outcome.output) for outcome in outcomes]
