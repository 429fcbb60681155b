"""Building. Each build is first a difference of blocks, which the core checks, stores and makes."""

import contextlib
import math
import weakref
from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

import trio

from toolkit import Assessment, Call, Effect, Param, Plugin, ToolkitError, operation
from toolkit.gamedata import Box
from toolkit.worlds import SavedWorld

from ..notes.places import PlaceName
from ..sight.hidden import check_unburied
from ..sight.results import stamped
from ..sight.viewpoint import ContextId, DimensionName, check_position, seen_dimension
from . import keys
from .execution import carry_out, checked
from .library import names_in, new_name, open_library, write_file
from .order import (
    CELLAR,
    Looked,
    Order,
    Prepared,
    Replace,
    Request,
    View,
    materials_alone,
    sight_of,
    take_order,
)
from .results import Build, Export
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
    sight = await sight_of(call, preview=order.request.preview)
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
        return await checked(call, reading, order.version, asks=sight.asks)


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
    return await carry_out(call, preview=preview)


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
