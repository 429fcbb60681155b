"""What changed in a place, and putting it back. The modules that need numpy are imported at first use."""

import math
from typing import TYPE_CHECKING, Annotated, Literal, cast

from attrs import evolve, frozen
from msgspec.structs import replace as with_fields

from toolkit import Assessment, Call, Effect, Key, Param, ToolkitError, operation
from toolkit._minecraft.players import listed_players
from toolkit.gamedata import Box, Position
from toolkit.worlds import Difference, SavedWorld

from ..building import keys
from ..building.results import Build
from ..building.states import try_states
from ..notes.places import PlaceName
from ..sight.hidden import shows_hidden
from ..sight.results import stamped
from ..sight.then import past_moment, written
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

COPIES = Key(
    "rollback:items", Effect.WRITE, "bring back items and treasure that someone may still hold, as copies"
)
LOWEST, HIGHEST = -2032, 2031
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

    return stamped((await call.unscoped_game.read_world(tell, max_age=math.inf)).value, reading)


@frozen
class _Prepared:
    difference: Difference
    label: str
    result: Build


async def _assess(
    call: Call, box: list[int], to: str, items: bool, replace: str, preview: bool, dimension: str | None
) -> Assessment:
    if call.caller.role == "observer" and not preview:
        return Assessment(Effect.WRITE)
    check_position(box, "box", _BOX)
    name, moment = await seen_dimension(call, dimension, box), past_moment(call, "to", to)
    may_ask, shows_ore = call.caller.role == "assistant" and not preview, shows_hidden(call)
    players = await online_positions(call) if call.scope.is_woken else None
    online = [str(each.uuid) for each in listed_players(await call.unscoped_game.state())]

    def prepare(world: SavedWorld) -> Assessment:
        from ..building import summary
        from ..building.planner import Site
        from .reversal import reverse
        from .story import visible

        land, version = world.dimension(name), world.data_version()
        passages, since = land.history(box, moment)
        if since is None or since > moment:
            begins = f" It begins at {written(math.ceil(since))}." if since else ""
            raise ToolkitError("bad_request", f"There is no record of all that box from that time.{begins}")
        now = Site(land, version, () if preview and players is not None else world.absent(land.name, online))
        passages = visible(land, passages, players)
        then = Site(land.as_of(moment), version)
        reversal = reverse(now, then, Box.of(box), passages, everything=replace == "all", items=items)
        plan, label = reversal.plan, f"rollback to {written(int(moment))}"
        result = summary.figures(plan, Box.of(box)[:3], reversal.notes(), shows_ore=shows_ore)
        if not (difference := plan.difference).swaps:
            effect = Effect.READ if preview else Effect.WRITE
            return Assessment(effect, is_free=True, plan=_Prepared(difference, label, result))
        image, pictures = summary.pictures(land, difference, 0, asks=may_ask, shows_ore=shows_ore)
        prepared = _Prepared(difference, label, with_fields(result, image=image))
        if preview:
            return Assessment(Effect.READ, plan=prepared)
        needed = keys.needed(difference, spills=False)
        gifts = keys.gifts([keys.TREASURE.name] if reversal.copies else [])
        needed = {
            key: effect for key, effect in needed.items() if key not in (keys.TREASURE.name, "command:item")
        }
        head = f"It puts a place back as it was at {written(int(moment))}. {reversal.warning()}"
        return Assessment(
            Effect.DESTRUCTIVE if plan.is_destructive or plan.harmed else Effect.WRITE,
            keys=needed | ({COPIES.name: COPIES.effect} if reversal.copies else {}),
            commands=gifts,
            amount=len(difference.swaps),
            binding=difference.digest,
            summary=head + summary.in_words(plan, shows_ore=True),
            open_summary=head + summary.in_words(plan, shows_ore=False),
            pictures=pictures,
            plan=prepared,
        )

    reading = await call.unscoped_game.read_world(prepare, max_age=5 if preview else 0)
    prepared = cast(_Prepared, reading.value.plan)
    version = (await call.game.read_world(SavedWorld.data_version, max_age=math.inf)).value
    await try_states(call, prepared.difference, version)
    is_free = await call.game.check_edit(prepared.difference)
    prepared = evolve(prepared, result=with_fields(prepared.result, stale=reading.stale or None))
    return evolve(reading.value, plan=prepared, is_free=is_free or reading.value.is_free)


@operation(
    effect=Effect.WRITE,
    requires=["command", "world_files"],
    assess=_assess,
    keys=[COPIES],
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
    if call.caller.role == "observer" and not preview:  # through a plugin, which was let in to read
        raise ToolkitError("forbidden", "An observer may only preview a rollback.")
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
