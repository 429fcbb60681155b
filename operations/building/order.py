"""From a call's arguments, and the build that it revises, to the steps and the place of what is to stand."""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import Literal

import trio
from attrs import Factory, define, frozen

from toolkit import Blueprint, Call, ToolkitError
from toolkit._minecraft.players import listed_players
from toolkit.gamedata import Box, Position
from toolkit.worlds import Difference

from ..notes.places import find_place
from ..sight.hidden import shows_hidden
from ..sight.viewpoint import Players, online_positions
from . import items, materials
from .anchor import Anchor, find_anchor, turned
from .library import open_library
from .results import Build
from .revision import Source, merged, stored, with_swap
from .steps import MAX_OFFSET, Step, StoredStep, check_steps, is_offset

CELLAR = 8  # so deep, anyone may preview

Replace = Literal["air", "natural", "all"]
View = Literal["front", "left", "back", "right", "inside", "materials"]


@frozen(kw_only=True)
class Request:
    steps: list[Step] | None
    at: list[float] | None
    context_id: str | None
    facing: str | None
    replace: Replace
    preview: bool
    dimension: str | None
    title: str | None
    revise: int | None
    move: list[int] | None
    swap: dict[str, str] | None
    view: View | None
    place: str | None


@frozen
class Order:
    request: Request
    version: int
    source: Source
    label: str
    earlier: Source | None
    standing: Difference | None  # what the earlier versions did


@frozen(kw_only=True)
class Sight:
    """What the caller may know."""

    shows_ore: bool
    is_scoped: bool
    is_woken: bool
    asks: bool  # so the owner may be shown more
    standpoints: Players
    online: list[str]


@define
class Looked:
    """What a plan has read, which the caller must be allowed to see. It outlasts an error."""

    box: Box
    cells: set[Position] = Factory(set)


@frozen
class Prepared:
    result: Build
    difference: Difference | None = None
    label: str = ""
    blueprint: Blueprint | None = None
    at_stake: Sequence[Position] = ()  # the cells that may be somebody's
    copied: Sequence[Position] = ()


async def sight_of(call: Call, *, preview: bool) -> Sight:
    return Sight(
        shows_ore=shows_hidden(call),
        is_scoped=not call.scope.is_whole,
        is_woken=call.scope.is_woken,
        asks=call.caller.role == "assistant" and not preview,
        standpoints=await online_positions(call),
        online=[str(each.uuid) for each in listed_players(await call.unscoped_game.state())],
    )


async def take_order(call: Call, request: Request, version: int) -> Order:
    if not (request.steps or request.revise):
        raise ToolkitError("bad_request", "Give steps, or revise. A preview of neither lists the schematics.")
    if request.move and not is_offset(request.move, 3):
        raise ToolkitError("bad_request", f"move must be [dx, dy, dz], within {MAX_OFFSET:,}.")
    if request.revise is not None and not 0 < request.revise < 2**62:
        raise ToolkitError("bad_request", "revise must be the id of an edit.")
    found = await call.game.revisable(request.revise) if request.revise else None
    earlier = Source.of(found.source) if found else None
    if not earlier:
        check_steps(stored(request.steps or (), (0, 0, 0), 0), version)  # before the game is asked anything
    at, dimension = request.at, request.dimension
    if request.place and at is None:
        dimension, at = await find_place(call, request.place, request.context_id)
    before = Anchor(earlier.dimension, earlier.origin, earlier.turns) if earlier else None
    anchor = await find_anchor(call, at, request.context_id, dimension, request.facing, before)
    steps = _steps(request, earlier.steps if earlier else [], anchor, version)

    # Left is the speaker's left, wherever they have walked since.
    ways = anchor.ahead if earlier and anchor.ahead is not None else anchor.turns
    (x, y, z), (dx, dy, dz) = anchor.origin, turned(request.move or (0, 0, 0), ways)
    title = " ".join((request.title or "").split()) or (earlier.title if earlier else None)
    source = Source(1, title, anchor.dimension, (x + dx, y + dy, z + dz), anchor.turns, steps)
    what = title or ", ".join(dict.fromkeys(step.name or step.shape for step in steps))
    for_whom = "" if title and call.caller.serves else anchor.for_whom
    label = what + for_whom + f" (revises {request.revise})" * bool(earlier)
    return Order(request, version, source, label, earlier, found.difference if found else None)


def _steps(request: Request, old: list[StoredStep], anchor: Anchor, version: int) -> list[StoredStep]:
    """A revision's new steps say what they mean, so its swap is for the old ones."""
    new = stored(request.steps or (), anchor.origin, anchor.turns)
    if request.swap and old:
        old = with_swap(old, request.swap, version)
    elif request.swap:
        new = with_swap(new, request.swap, version)
    check_steps(steps := merged(old, new), version)
    return steps


async def materials_alone(call: Call, request: Request, version: int) -> Build:
    """Of whole schematics, which need no site and may be larger than one build."""
    given = request.steps or ()
    if not request.preview or request.revise or any(step.shape != "schematic" or step.part for step in given):
        raise ToolkitError(
            "bad_request", "The view materials is for a preview of whole schematics. Any preview lists them."
        )
    steps = _steps(request, [], Anchor("", (0, 0, 0), 0), version)
    library, states = await open_library(call, steps, version), Counter[str]()

    def add_up() -> None:
        counts = {name: schematic.counts() for name, schematic in library.files.items()}
        for step in steps:
            schematic = library.files[name := step.name or ""]
            for number, (state, count) in enumerate(zip(schematic.palette, counts[name], strict=True)):
                if schematic.is_placed[number]:
                    states[functools.reduce(materials.swapped, step.swaps, state)] += count * step.copies

    await trio.to_thread.run_sync(add_up)
    return Build(changed=0, skipped=0, materials=items.items_for(states), notes=library.notes or None)
