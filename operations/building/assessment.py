"""Plans an order at its site, and says what that would do. It blocks."""

import functools
from collections import Counter
from collections.abc import Callable, Mapping

from msgspec.structs import replace as with_fields

from toolkit import Assessment, Blueprint, Effect, Image
from toolkit._minecraft.blocks import contents, is_still
from toolkit.gamedata import AIR, UNKNOWN, BlockState, Box, Position, traits
from toolkit.worlds import Block, Difference, Dimension, SavedWorld

from ..sight.fairness import in_sight
from ..sight.hidden import disguised
from . import clipboard, items, keys, states, summary
from .design import Design, Designer
from .faults import faults
from .land import Land, overlaid
from .library import Library
from .order import Looked, Order, Prepared, Sight
from .planner import Own, Site, plan
from .revision import Source, as_json
from .steps import check_size

_STONE = "minecraft:stone"
_TELLS_NOTHING = frozenset({"dirt", "sand", "sandstone", "deepslate", "netherrack", "end_stone", UNKNOWN})


def assess(world: SavedWorld, order: Order, library: Library, sight: Sight, looked: Looked) -> Assessment:
    request, version, where = order.request, order.version, world.dimension(order.source.dimension)
    own = _still_standing(Land(where, order.source.origin, version), order.standing) if order.standing else {}
    looked.box = looked.box.union(Box.around(own)) if own else looked.box
    # A revision is drawn on the land as it was, and minds all that is there except itself.
    was = overlaid(where, {at: each.was for at, each in own.items()})
    others = overlaid(where, {at: each.was for at, each in own.items() if each.block.state != AIR})
    source, wanted = _designed(was, order, library, sight, looked)
    # What needs no yes must not tell where other players have logged out.
    absent = () if request.preview and sight.is_scoped else world.absent(where.name, sight.online)
    site = Site(others, version, absent, own)
    left = _leave_players_changes(wanted, order, own)
    planned = plan(site, wanted, request.replace)
    difference, swaps = planned.difference, planned.difference.swaps
    if request.preview or not swaps:  # these need no yes, and their counts tell what is there
        looked.cells.update(wanted.blocks, swaps.keys() - own.keys())

    notes = library.notes
    notes += [f"{left:,} blocks that a player has changed since are left as they are."] * bool(left)
    if planned.skipped and request.replace != "all" and any(step.only for step in source.steps):
        notes.append("What a player made changes only with replace all.")
    result = summary.figures(planned, source.origin, notes, shows_ore=sight.shows_ore)
    found = faults(source.steps, wanted, lambda at: swaps[at].new.state if at in swaps else site.state(at))
    result = with_fields(result, faults=found or None)
    if request.preview:
        needed = Counter(new.state for at, (_, new) in swaps.items() if at in wanted.blocks)
        result = with_fields(result, materials=items.items_for(needed) or None)
        if not (request.steps or request.swap or request.move or request.view):
            steps = {
                str(number): as_json(step, without=["source"]) for number, step in enumerate(source.steps, 1)
            }
            result = with_fields(result, steps=steps)
    whole = [at for at in wanted.blocks if at in own and own[at].block.state != AIR]
    image, pictures = None, dict[str, Image]()
    if swaps or (whole and request.preview):
        image, pictures = summary.pictures(
            where,
            difference,
            source.turns,
            asks=sight.asks,
            shows_ore=sight.shows_ore,
            view=request.view,
            built=whole,
            standpoints=sight.standpoints if sight.is_woken else None,
        )
    result = with_fields(result, image=image)
    if request.preview or not swaps:
        there = site.places.creatures_at(wanted.blocks) if sight.is_scoped and not swaps else ()
        return Assessment(
            Effect.READ if request.preview else Effect.WRITE,
            is_free=not swaps and all(each.type != "player" for each in there),
            plan=Prepared(result, difference),
        )
    blueprint = Blueprint(
        source=with_fields(source, dimension=where.name).to_json(),
        picture=image and summary.thumbnail(image),
        revises=request.revise,
    )
    copied = [at for box in wanted.copied for at in box.positions()]
    head = (
        "It is a COPY of what lies between {} {} {} and {} {} {}. ".format(*Box.around(copied))
        if copied
        else ""
    )
    return Assessment(
        Effect.DESTRUCTIVE if planned.is_destructive else Effect.WRITE,
        keys=(asked := keys.needed(difference, spills=bool(planned.spills))),
        commands=keys.gifts(asked),
        amount=len(swaps),
        binding=difference.digest,
        summary=head + summary.in_words(planned, shows_ore=True),
        open_summary=head + summary.in_words(planned, shows_ore=False),
        pictures=pictures,
        plan=Prepared(result, difference, order.label, blueprint, planned.destroyed, copied),
    )


def _designed(
    dimension: Dimension, order: Order, library: Library, sight: Sight, looked: Looked
) -> tuple[Source, Design]:
    source, move = order.source, order.request.move
    feet = [at for where, at in sight.standpoints if where == dimension.name]
    land = Land(dimension, source.origin, order.version, feet)
    designer = Designer(
        land,
        order.version,
        functools.partial(clipboard.paste, library, dimension),
        functools.partial(_shown, land, sight),
    )
    try:
        if order.earlier and move and not move[1]:  # what stood on the ground does so again
            (x, y, z), (east, up, south) = order.earlier.origin, source.origin
            if y == up == land.surface(x, z) + 1:
                source = with_fields(source, origin=(east, land.surface(east, south) + 1, south))
        wanted = designer.design(source.steps, source.origin, source.turns)
    finally:
        looked.box = looked.box.union(land.seen)
        looked.cells |= designer.tested | ({order.source.origin} if land.is_measured else set())
    if wanted.blocks:
        looked.box = looked.box.union(Box.around(wanted.blocks))
    return source, wanted


def _shown(land: Land, sight: Sight, box: Box) -> Callable[[Position], str]:
    """For `only` and `copy`, ore is rock, and so is all that a woken run's player could not see."""
    land.look_at(box)
    check_size(box.volume)
    seen = in_sight(land.dimension, land.dimension.blocks(box), sight.standpoints) if sight.is_woken else None

    def state(at: Position) -> str:
        there = land.block(at).state if sight.shows_ore else disguised(land.block(at).state)
        is_seen = seen is None or seen[at[1] - box.y1, at[2] - box.z1, at[0] - box.x1]
        return there if is_seen or BlockState.parse(there).name in _TELLS_NOTHING else _STONE

    return state


def _still_standing(land: Land, standing: Difference) -> dict[Position, Own]:
    own = {}
    for at, (old, new) in standing.swaps.items() if standing.dimension == land.dimension.name else ():
        there = land.block(at)
        if (
            is_still(there.state, new.state)
            and not there.may_hold_items
            and contents(there.data) == contents(new.data)
        ):
            was = _as_put_back(old, standing.dimension)
            if states.brief(there.state) != states.brief(was):  # unless an earlier revision has left
                own[at] = Own(there, was)
    return own


def _as_put_back(old: Block, dimension: str) -> str:
    """Only an undo gives back ore, treasure and items, or they could be taken once for each revision."""
    state = disguised(old.state)
    if old.data or keys.keys_of(state, dimension):
        return _STONE if traits.is_cube(state) else AIR
    return state


def _leave_players_changes(wanted: Design, order: Order, own: Mapping[Position, Own]) -> int:
    """A doorway that they have cut stays open, unless the build moves or a new step covers it."""
    earlier, source = order.earlier, order.source
    if not (earlier and order.standing) or (earlier.origin, earlier.turns) != (source.origin, source.turns):
        return 0
    steps = zip(source.steps, wanted.by_step, strict=True)
    fresh = {at for step, blocks in steps if step.is_new for at in blocks}
    changed = [
        at
        for at, (old, new) in order.standing.swaps.items()
        if at in wanted.blocks
        and at not in own
        and at not in fresh
        and not is_still(new.state, _as_put_back(old, source.dimension))
    ]
    for at in changed:
        del wanted.blocks[at]
    return len(changed)
