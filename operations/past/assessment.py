"""Plans a rollback, and says what it would do. It blocks."""

import math

from attrs import frozen
from msgspec.structs import replace

from toolkit import Assessment, Blueprint, Effect, ToolkitError
from toolkit.gamedata import Box
from toolkit.worlds import SavedWorld

from ..building import keys, summary
from ..building.order import Prepared, Sight
from ..building.planner import Site
from ..sight.then import written
from .reversal import reverse
from .story import visible

_COVERED_BY_COPIES = (keys.TREASURE.name, "command:item")


@frozen
class Wish:
    dimension: str
    box: Box
    to: float
    everything: bool
    items: bool
    preview: bool


def assess(world: SavedWorld, wish: Wish, sight: Sight, version: int) -> Assessment:
    land, standpoints = world.dimension(wish.dimension), sight.standpoints if sight.is_woken else None
    passages, since, stale = land.history(wish.box, wish.to)
    if since is None or since > wish.to:
        begins = f" It begins at {written(math.ceil(since))}." if since else ""
        raise ToolkitError("bad_request", f"There is no record of all that box from that time.{begins}")
    # What needs no yes must not tell where other players have logged out.
    absent = () if wish.preview and sight.is_scoped else world.absent(land.name, sight.online)
    sites = Site(land, version, absent), Site(land.as_of(wish.to), version)
    passages = visible(land, passages, standpoints)
    reversal = reverse(*sites, wish.box, passages, everything=wish.everything, items=wish.items)
    plan, difference = reversal.plan, reversal.plan.difference
    result = replace(
        summary.figures(
            plan,
            wish.box[:3],
            [*reversal.notes(), *filter(None, [stale])],
            shows_ore=sight.shows_ore,
        ),
        at=None,
    )
    if not difference.swaps:
        is_free = not plan.spared  # which may be for a player who has logged out there
        return Assessment(
            Effect.READ if wish.preview else Effect.WRITE, is_free=is_free, plan=Prepared(result, difference)
        )
    image, pictures = summary.pictures(
        land, difference, 0, asks=sight.asks, shows_ore=sight.shows_ore, standpoints=standpoints
    )
    result = replace(result, image=image)
    if wish.preview:
        return Assessment(Effect.READ, plan=Prepared(result, difference))
    needed = {
        key: effect
        for key, effect in keys.needed(difference, spills=bool(plan.spills)).items()
        if key not in _COVERED_BY_COPIES
    }
    time = written(int(wish.to))
    head = f"It puts a place back as it was at {time}. {reversal.warning()}"
    blueprint = Blueprint(source=None, picture=image and summary.thumbnail(image))
    return Assessment(
        Effect.DESTRUCTIVE if plan.is_destructive or plan.harmed else Effect.WRITE,
        keys=needed | ({keys.COPIES.name: keys.COPIES.effect} if reversal.copies else {}),
        commands=keys.gifts([keys.TREASURE.name] if reversal.copies else []),
        amount=len(difference.swaps),
        binding=difference.digest,
        summary=head + summary.in_words(plan, shows_ore=True),
        open_summary=head + summary.in_words(plan, shows_ore=False),
        pictures=pictures,
        plan=Prepared(result, difference, f"rollback to {time}", blueprint, sorted(difference.swaps)),
    )
