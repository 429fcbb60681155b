"""Seeing the world through its saved files. The modules that need numpy are imported at first use."""

import math
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec.structs import replace

from toolkit import Call, Effect, Param, Scope, operation
from toolkit.gamedata import Box
from toolkit.worlds import SavedWorld

from ..notes.places import PlaceName
from .block_lookup import MAX_RANGE, saved_block, see_block, see_box, see_from
from .contents import marked
from .creatures import on_show
from .far import sellers, withheld_pets
from .hidden import Hidden, assess_hidden, check_unburied, shows_hidden
from .names import Name
from .results import BlockInfo, BoxInfo, EntityDetails, Find, Finds, Look, Terrain, stamped
from .then import see_then
from .viewpoint import (
    At,
    ContextId,
    DimensionName,
    NobodyError,
    PlayerName,
    Time,
    check_position,
    find_viewpoint,
    online_positions,
    seen_dimension,
)

if TYPE_CHECKING:
    from toolkit.worlds import Dimension

MAX_RADIUS = 512  # of a search

_reads = operation(effect=Effect.READ, requires=["world_files"], offline=True)


@_reads
async def look(
    call: Call,
    context_id: ContextId = None,
    player: PlayerName = None,
    range: Annotated[float, Param(ge=1, le=MAX_RANGE)] = MAX_RANGE,  # noqa: A002
) -> Look:
    """The block or mob a player looks at, with its items, text or trades."""
    try:
        viewpoint = await find_viewpoint(call, context_id, player)
    except NobodyError as error:
        return Look(False, error=error.message)
    return await see_from(call, viewpoint, range, entities=True)


@_reads
async def block(
    call: Call, x: int, y: int, z: int, dimension: DimensionName = None, as_of: Time = None
) -> BlockInfo:
    """One block's state, biome, items or sign."""
    check_position([x, y, z], "The position")
    name = await seen_dimension(call, dimension, (x, y, z))
    await check_unburied(call, name, [(x, y, z)])
    if as_of:
        return await see_then(call, name, as_of, lambda then: saved_block(then, (x, y, z)))
    return await see_block(call, name, (x, y, z))


@_reads
async def blocks(
    call: Call,
    box: Annotated[list[int], Param(description="[x1,y1,z1,x2,y2,z2]")],
    layers: bool = True,
    dimension: DimensionName = None,
    as_of: Time = None,
) -> BoxInfo:
    """Counts of the blocks in a box, and a small box's layers as text."""
    check_position(box, "box", "[x1, y1, z1, x2, y2, z2]")
    name = await seen_dimension(call, dimension, box)
    players = None if shows_hidden(call) else await online_positions(call)

    def describe(land: "Dimension") -> BoxInfo:
        from .boxes import describe_box

        return describe_box(land, Box.of(box), players, layers=layers)

    if as_of:
        return await see_then(call, name, as_of, describe)
    return await see_box(call, name, Box.of(box), lambda world: describe(world.dimension(name)))


@_reads
async def terrain(
    call: Call,
    context_id: ContextId = None,
    player: PlayerName = None,
    at: At = None,
    place: PlaceName = None,
    radius: Annotated[int, Param(ge=1, le=96)] = 32,
    site: Annotated[int, Param(ge=1, le=64, description="Side of the sites to find")] = 7,
    dimension: DimensionName = None,
) -> Terrain:
    """Heights, ground, biomes, builds and flat free sites round a place."""
    viewpoint = await find_viewpoint(call, context_id, player, at, dimension, place)
    name = viewpoint.dimension
    # Only a mob's data tells a pet, and that is closed to a call whose player is not near it.
    whole = await call.unscoped_game.read_world(lambda world: world.dimension(name), max_age=math.inf)

    def read(world: SavedWorld) -> Terrain:
        from .land import describe_land

        return describe_land(world.dimension(name), whole.value, viewpoint.block, radius, site)

    reading = await call.game.read_world(read)
    return stamped(reading.value, reading)


@operation(
    effect=Effect.READ, requires=["world_files"], offline=True, assess=assess_hidden, worst=Effect.WRITE
)
async def find(
    call: Call,
    name: Annotated[
        str, Param(max_length=256, description="Ids, *parts*, names or enchantments, by commas")
    ] = "",
    kind: Literal["block", "item", "entity", "biome", "structure", "dark"] = "block",
    context_id: ContextId = None,
    player: PlayerName = None,
    at: At = None,
    place: PlaceName = None,
    radius: Annotated[int, Param(ge=1)] = 128,
    limit: Annotated[int, Param(ge=1, le=50)] = 5,
    hidden: Hidden = None,
    dimension: DimensionName = None,
) -> Finds:
    """The nearest of a kind. dark: where monsters spawn, and places for torches."""
    names = [] if kind == "dark" else Name.listed(name)
    viewpoint = await find_viewpoint(call, context_id, player, at, dimension, place)
    players, game, radius = None, call.game, min(radius, MAX_RADIUS)
    if kind in ("biome", "structure"):  # they are nobody's, and are found from a place that the call sees
        game = call.unscoped_game
    elif not call.scope.is_whole:
        radius = min(radius, Scope.REACH)
    if kind not in ("biome", "structure") and not shows_hidden(call, hidden):
        players = await online_positions(call)
        if viewpoint.player and not viewpoint.is_offline and call.scope.is_whole:  # they may have walked on
            players.append((viewpoint.dimension, viewpoint.position))

    groups, note, now = list[list[Find]](), "", call.now()
    if kind in ("item", "entity") and viewpoint.player and call.scope.is_own(viewpoint.player):

        def read_own(world: SavedWorld) -> tuple[list[list[Find]], str]:
            from .belongings import own_finds

            return own_finds(world, viewpoint, kind, names, now)

        groups, note = (await call.unscoped_game.read_world(read_own)).value

    withheld, shows = list[Find](), on_show
    if kind == "entity" and not call.scope.is_whole:
        withheld = await withheld_pets(call, viewpoint, [each for group in groups for each in group])
        far = await sellers(call, viewpoint, names, radius)
        shows = lambda creature: far.get(creature.uuid, EntityDetails())  # noqa: E731
    if withheld:
        kinds = ", ".join(sorted({each.id for each in withheld}))
        note += f" A pet of theirs ({kinds}) is alive, but may be at another's home, so no place is told."
    own = [each for group in groups for each in [pet for pet in group if pet not in withheld][:limit]]

    def read(world: SavedWorld) -> Finds:
        from .darkness import find_dark
        from .search import Search

        if kind == "dark":
            return find_dark(world.dimension(viewpoint.dimension), viewpoint.block, radius, limit, players)
        found = Search(world, viewpoint, kind, players, now, shows).run(names, radius, limit, own)
        return replace(
            found,
            found=found.found or bool(withheld),
            note=f"{found.note or ''} {note.strip()}".strip() or None,
        )

    reading = await game.read_world(read)
    return stamped(marked(reading.value), reading)
