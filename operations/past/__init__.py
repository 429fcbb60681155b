"""What changed in a place, and putting it back. The modules that need numpy are imported at first use."""

import math
from typing import TYPE_CHECKING, Annotated, Literal

from attrs import evolve

from toolkit import Assessment, Call, Effect, Param, ToolkitError, operation
from toolkit.gamedata import Box, Position
from toolkit.worlds import SavedWorld

from ..building import keys
from ..building.execution import carry_out, checked
from ..building.order import sight_of
from ..building.results import Build
from ..notes.places import PlaceName
from ..sight.hidden import shows_hidden
from ..sight.results import stamped
from ..sight.then import past_moment
from ..sight.viewpoint import (
    At,
    ContextId,
    DimensionName,
    PlayerName,
    Time,
    check_position,
    find_viewpoint,
    online_positions,
    seen_dimension,
)
from .results import Changes

if TYPE_CHECKING:
    from .story import Story

LOWEST, HIGHEST = -2032, 2031
_HOMESTEAD = 24  # so far from a bed, what was done is likely its sleeper's work
_BOX = "[x1, y1, z1, x2, y2, z2]"


async def _is_recorded(call: Call) -> bool:
    return call.config.past.enabled


@operation(effect=Effect.READ, requires=["world_files"], offline=True, listing=_is_recorded)
async def changes(
    call: Call,
    context_id: ContextId = None,
    player: PlayerName = None,
    at: At = None,
    place: PlaceName = None,
    radius: Annotated[int, Param(ge=1, le=256)] = 32,
    box: list[int] | None = None,
    since: Time = None,
    until: Time = None,
    picture: bool = False,
    dimension: DimensionName = None,
    limit: Annotated[int | None, Param(ge=1, le=200, owner_only=True)] = None,
) -> Changes:
    """What was broken, built or taken round a place, when, and who was near."""
    if box is None:
        middle = await find_viewpoint(call, context_id, player, at, dimension, place)
        (x, _, z), dimension = middle.block, middle.dimension
        box = [x - radius, LOWEST, z - radius, x + radius, HIGHEST, z + radius]
    elif context_id and not dimension:
        dimension = (await find_viewpoint(call, context_id)).dimension
    check_position(box, "box", _BOX)
    name = await seen_dimension(call, dimension, box)
    start = past_moment(call, "since", since) if since else 0
    end = past_moment(call, "until", until) if until else math.inf
    if start >= end:
        raise ToolkitError("bad_request", "since must lie before until.")
    players = None if shows_hidden(call) else await online_positions(call)
    uuid = call.caller.serves.uuid if call.caller.serves else None

    def read(world: SavedWorld) -> "Story":
        from .story import Story

        return Story(land := world.dimension(name), land.history(box, start, end), players, limit)

    reading = await call.unscoped_game.read_world(read, max_age=5)
    story = reading.value

    async def whose(middle: Position) -> str:
        home = uuid and await call.invoke("home", uuid=uuid, dimension=story.land.name, at=middle)
        return str(home["whose"]) if home else "other"

    homes = None if call.scope.is_whole else {each: await whose(each.middle) for each in story.foremost}

    def tell(world: SavedWorld) -> Changes:
        from .witnesses import Witnesses

        return story.told(Witnesses(world, story.land, uuid, homes), start, end, call.now(), draws=picture)

    told = (await call.unscoped_game.read_world(tell, max_age=math.inf)).value
    return stamped(told, evolve(reading, stale=told.stale or reading.stale))


async def _assess(
    call: Call, box: list[int], to: str, items: bool, replace: str, preview: bool, dimension: str | None
) -> Assessment:
    if call.caller.role == "observer" and not preview:
        return Assessment(Effect.WRITE)
    check_position(box, "box", _BOX)
    name, moment = await seen_dimension(call, dimension, box), past_moment(call, "to", to)
    sight = await sight_of(call, preview=preview)
    version = (await call.game.read_world(SavedWorld.data_version, max_age=math.inf)).value

    def prepare(world: SavedWorld) -> Assessment:
        from .assessment import Wish, assess

        wish = Wish(name, Box.of(box), moment, everything=replace == "all", items=items, preview=preview)
        return assess(world, wish, sight, version)

    reading = await call.unscoped_game.read_world(prepare, max_age=5 if preview else 0)
    return await checked(call, reading, version, asks=sight.asks, reach=_HOMESTEAD)


@operation(
    effect=Effect.WRITE,
    requires=["command", "world_files"],
    assess=_assess,
    keys=[keys.COPIES],
    timeout=900,
    listing=_is_recorded,
)
async def rollback(
    call: Call,
    box: list[int],
    to: Annotated[str, Param(max_length=64)],
    items: bool = False,
    replace: Literal["damage", "all"] = "damage",
    preview: bool = False,
    dimension: DimensionName = None,
) -> Build:
    """Put a box back as it was at a time, undoably."""
    return await carry_out(call, preview=preview)
