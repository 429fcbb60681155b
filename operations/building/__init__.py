"""Building. Each build is first a difference of blocks, which the core checks, stores and makes."""

import contextlib
import math
import weakref
from collections.abc import AsyncIterator, Sequence
from typing import Annotated, Any, Literal, cast

import trio
from attrs import evolve
from msgspec.structs import replace as with_fields

from toolkit import Assessment, Call, Effect, Param, Plugin, ToolkitError, operation
from toolkit._base.errors import clipped
from toolkit._minecraft.players import listed_players
from toolkit.gamedata import Box, Position
from toolkit.worlds import SavedWorld

from ..notes.places import PlaceName
from ..sight.hidden import check_unburied, shows_hidden
from ..sight.results import stamped
from ..sight.viewpoint import ContextId, DimensionName, check_position, online_positions, seen_dimension
from . import keys
from .library import names_in, new_name, open_library, write_file
from .order import CELLAR, Looked, Order, Prepared, Replace, Request, Sight, View, materials_alone, take_order
from .results import Build, Export
from .states import try_states
from .steps import MAX_CELLS, MAX_STEPS, Name, Step

SECONDS = 900


@contextlib.asynccontextmanager
async def lifespan(plugin: Plugin) -> AsyncIterator[weakref.WeakValueDictionary[str, trio.Lock]]:
    """A plan can take much memory, so each caller makes one at a time."""
    yield weakref.WeakValueDictionary()


async def _assess(call: Call, **params: Any) -> Assessment:
    request = Request(**params)
    if call.caller.role == "observer" and not request.preview:
        return Assessment(Effect.WRITE)
    if request.preview and not (request.steps or request.revise):
        names = await trio.to_thread.run_sync(names_in, call.config.schematics)
        return Assessment(Effect.READ, plan=Prepared(Build(changed=0, skipped=0, schematics=names)))
    version = (await call.game.read_world(SavedWorld.data_version, max_age=math.inf)).value
    async with call.state.setdefault(call.caller.name, trio.Lock()):
        if request.view == "materials":
            return Assessment(Effect.READ, plan=Prepared(await materials_alone(call, request, version)))
        return await _assess_at_site(call, await take_order(call, request, version))


async def _assess_at_site(call: Call, order: Order) -> Assessment:
    library, dimension = await open_library(call, order.source.steps, order.version), order.source.dimension
    sight = Sight(
        shows_ore=shows_hidden(call),
        is_scoped=not call.scope.is_whole,
        is_woken=call.scope.is_woken,
        asks=call.caller.role == "assistant" and not order.request.preview,
        standpoints=await online_positions(call),
        online=[str(each.uuid) for each in listed_players(await call.unscoped_game.state())],
    )
    looked = Looked(Box.around([order.source.origin]))

    def prepare(world: SavedWorld) -> Assessment:
        from .assessment import assess  # which imports numpy and Pillow

        return assess(world, order, library, sight, looked)

    with library.advising():
        try:  # what is lost must be known, and shown to the owner, even where the caller sees less
            reading = await call.unscoped_game.read_world(prepare, max_age=5 if order.request.preview else 0)
        finally:
            await call.scope.check_place(dimension, looked.box.union(library.extent or looked.box))
            if looked.cells:
                await check_unburied(call, dimension, looked.cells, CELLAR)
        prepared = cast(Prepared, reading.value.plan)
        assert prepared.difference
        where = prepared.difference.dimension
        await try_states(call, prepared.difference, order.version)
        is_free = await call.game.check_edit(prepared.difference)
    prepared = evolve(prepared, result=with_fields(prepared.result, stale=reading.stale or None))
    whose = await _whose(call, where, prepared.destroyed) if sight.asks and prepared.destroyed else ""
    return evolve(
        reading.value,
        plan=prepared,
        summary=reading.value.summary + whose,
        is_free=is_free or reading.value.is_free,
    )


async def _whose(call: Call, dimension: str, cells: Sequence[Position]) -> str:
    """For the owner alone. It goes by the claims and beds at both ends of these cells, and in the middle."""
    residents = set[str]()
    for at in {cells[0], cells[len(cells) // 2], cells[-1]}:
        with contextlib.suppress(ToolkitError):  # the ask is worth more than this sentence
            residents.update(
                (await call.invoke("home", uuid="nobody", dimension=dimension, at=at))["residents"]
            )
    if not residents:
        return " It is not known whose place this is."
    names = await call.unscoped_game.read_world(
        lambda world: sorted({world.name_of(each) or each for each in residents}), max_age=math.inf
    )
    return f" It is at the place of {clipped(' and '.join(names.value), 200)}."


@operation(
    effect=Effect.WRITE, requires=["command", "world_files"], assess=_assess, keys=keys.KEYS, timeout=SECONDS
)
async def build(
    call: Call,
    steps: Annotated[list[Step] | None, Param(min_length=1, max_length=MAX_STEPS)] = None,
    at: Annotated[list[float] | None, Param(description="[x,y,z] of the steps' origin")] = None,
    context_id: ContextId = None,
    facing: Annotated[
        Literal["north", "east", "south", "west", "ahead"] | None,
        Param(description="Where the steps' +z points"),
    ] = None,
    replace: Replace = "natural",
    preview: bool = False,
    dimension: DimensionName = None,
    title: Annotated[str | None, Param(max_length=80)] = None,
    revise: Annotated[int | None, Param(description="A build's edit, to start from")] = None,
    move: Annotated[list[int] | None, Param(description="[dx,dy,dz]")] = None,
    swap: Annotated[dict[str, Name] | None, Param(description="Old material: new")] = None,
    view: View | None = None,
    place: PlaceName = None,
) -> Build:
    """Build, undoably, at `at` or on the block the speaker looks at. Later steps win."""
    if call.caller.role == "observer" and not preview:  # through a plugin, which was let in to read
        raise ToolkitError("forbidden", "An observer may only preview a build.")
    prepared = await call.plan(Prepared)
    if preview or not prepared.difference:
        return with_fields(prepared.result, preview=True)
    made = await call.game.edit(prepared.difference, prepared.label, prepared.blueprint)
    return with_fields(
        prepared.result,
        edit=made.get("edit"),
        changed=made["changed"],
        skipped=prepared.result.skipped + made.get("missed", 0),
        changed_meanwhile=made.get("missed", 0),
        error=made.get("error"),
        flush_millis=made.get("flushMillis"),
    )


@operation(effect=Effect.WRITE, requires=["world_files"], offline=True, timeout=120)
async def export(
    call: Call,
    name: Annotated[str, Param(max_length=256)],
    box: Annotated[list[int], Param(description="[x1,y1,z1,x2,y2,z2]")],
    dimension: DimensionName = None,
) -> Export:
    """Save a box as a schematic, for `build`."""
    check_position(box, "box", "[x1, y1, z1, x2, y2, z2]")
    copied = Box.of(box)
    if copied.volume > MAX_CELLS or max(copied.size) > 1024:
        raise ToolkitError("too_large", f"A schematic has at most {MAX_CELLS:,} blocks, and 1,024 on a side.")
    where, directory = await seen_dimension(call, dimension, box), call.config.schematics
    name = await trio.to_thread.run_sync(new_name, directory, name)
    await check_unburied(call, where, copied.positions(), CELLAR)  # a preview would show them

    def read(world: SavedWorld) -> bytes:
        from .clipboard import exported

        return exported(world.dimension(where), copied)

    reading = await call.game.read_world(read, max_age=0)
    call.record(f"export {name}")
    await trio.to_thread.run_sync(write_file, directory, name, reading.value)
    return stamped(Export(name, list(copied.size)), reading)
