"""Building. Each build is first a difference of blocks, which the core checks, stores and makes."""

import contextlib
import functools
import math
import weakref
from collections.abc import AsyncIterator
from typing import Annotated, Literal, cast

import trio
from attrs import evolve, frozen
from msgspec.structs import replace as with_fields

from toolkit import Assessment, Call, Effect, Param, Plugin, ToolkitError, operation
from toolkit._minecraft.players import listed_players
from toolkit.gamedata import Box, Position
from toolkit.worlds import Difference, SavedWorld

from ..sight.hidden import check_unburied, shows_hidden
from ..sight.results import stamped
from ..sight.viewpoint import ContextId, DimensionName, check_position, seen_dimension
from . import keys
from .anchor import find_anchor
from .library import new_name, open_library, write_file
from .results import Build, Export
from .states import try_states
from .steps import MAX_CELLS, Step, check_steps, design

SECONDS = 900
CELLAR = 8  # so deep, anyone may preview

Replace = Literal["air", "natural", "all"]


@frozen
class _Prepared:
    difference: Difference
    label: str
    result: Build


@contextlib.asynccontextmanager
async def lifespan(plugin: Plugin) -> AsyncIterator[weakref.WeakValueDictionary[str, trio.Lock]]:
    """A plan can take much memory, so each caller makes one at a time."""
    yield weakref.WeakValueDictionary()


async def _assess(
    call: Call,
    steps: list[Step],
    at: list[float] | None,
    context_id: str | None,
    facing: str | None,
    replace: Replace,
    preview: bool,
    dimension: str | None,
) -> Assessment:
    if call.caller.role == "observer" and not preview:
        return Assessment(Effect.WRITE)
    version = (await call.game.read_world(SavedWorld.data_version, max_age=math.inf)).value
    check_steps(steps, version)
    anchor = await find_anchor(call, at, context_id, dimension, facing)
    may_ask, shows_ore = call.caller.role == "assistant" and not preview, shows_hidden(call)
    is_scoped = not call.scope.is_whole
    online = [str(each.uuid) for each in listed_players(await call.unscoped_game.state())]

    extent: Box | None = None
    cells: list[Position] = []

    def prepare(world: SavedWorld) -> Assessment:
        from . import clipboard, summary  # which import numpy and Pillow
        from .planner import Site, plan

        nonlocal extent
        where, notes = world.dimension(anchor.dimension), library.notes
        # What needs no yes must not tell where other players have logged out.
        site = Site(where, version, () if preview and is_scoped else world.absent(where.name, online))
        paste = functools.partial(clipboard.paste, library, site.dimension)
        wanted = design(steps, anchor.origin, anchor.turns, version, paste)
        extent = Box.around(wanted.blocks) if wanted.blocks else None
        planned = plan(site, wanted, replace)
        difference = planned.difference
        if preview or not difference.swaps:  # these need no yes, and their counts tell what is there
            cells.extend(wanted.blocks)
        result = summary.figures(planned, anchor.origin, notes, shows_ore=shows_ore)
        label = ", ".join(dict.fromkeys(step.name or step.shape for step in steps)) + anchor.for_whom
        if not difference.swaps:
            there = site.places.creatures_at(wanted.blocks) if is_scoped else ()
            return Assessment(
                Effect.READ if preview else Effect.WRITE,
                is_free=all(each.type != "player" for each in there),
                plan=_Prepared(difference, label, result),
            )
        image, pictures = summary.pictures(
            site.dimension, difference, anchor.turns, asks=may_ask, shows_ore=shows_ore
        )
        prepared = _Prepared(difference, label, with_fields(result, image=image))
        if preview:
            return Assessment(Effect.READ, plan=prepared)
        return Assessment(
            Effect.DESTRUCTIVE if planned.is_destructive else Effect.WRITE,
            keys=(needed := keys.needed(difference, spills=bool(planned.spills))),
            commands=keys.gifts(needed),
            amount=len(difference.swaps),
            binding=difference.digest,
            summary=summary.in_words(planned, shows_ore=True),
            open_summary=summary.in_words(planned, shows_ore=False),
            pictures=pictures,
            plan=prepared,
        )

    async with call.state.setdefault(call.caller.name, trio.Lock()):
        library = await open_library(call, steps, version)
        with library.advising():
            try:  # what is lost must be known, and shown to the owner, even where the caller sees less
                reading = await call.unscoped_game.read_world(prepare, max_age=5 if preview else 0)
            finally:
                await call.scope.check_place(anchor.dimension, library.extent or extent or anchor.origin)
            if cells:
                await check_unburied(call, anchor.dimension, cells, CELLAR)
            prepared = cast(_Prepared, reading.value.plan)
            await try_states(call, prepared.difference, version)
            is_free = await call.game.check_edit(prepared.difference)
    prepared = evolve(prepared, result=with_fields(prepared.result, stale=reading.stale or None))
    return evolve(reading.value, plan=prepared, is_free=is_free or reading.value.is_free)


@operation(
    effect=Effect.WRITE, requires=["command", "world_files"], assess=_assess, keys=keys.KEYS, timeout=SECONDS
)
async def build(
    call: Call,
    steps: Annotated[list[Step], Param(min_length=1, max_length=500)],
    at: Annotated[list[float] | None, Param(description="[x,y,z] of the steps' origin")] = None,
    context_id: ContextId = None,
    facing: Annotated[
        Literal["north", "east", "south", "west", "ahead"] | None,
        Param(description="Where the steps' +z points"),
    ] = None,
    replace: Replace = "natural",
    preview: bool = False,
    dimension: DimensionName = None,
) -> Build:
    """Build, undoably, at `at` or on the block the speaker looks at. Later steps win."""
    if call.caller.role == "observer" and not preview:  # through a plugin, which was let in to read
        raise ToolkitError("forbidden", "An observer may only preview a build.")
    prepared = await call.plan(_Prepared)
    if preview:
        return with_fields(prepared.result, preview=True)
    made = await call.game.edit(prepared.difference, prepared.label)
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
