"""Whose home a place is, as far as claims, protected zones and beds can tell."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

import trio

from toolkit import Claim, Effect, Param, ToolkitError, operation
from toolkit._base.values import Record
from toolkit._core.calls.call import RunningCall
from toolkit._core.policy.keys import SEE_OTHERS
from toolkit._features.edits.feature import Edits
from toolkit._minecraft.respawn import BED
from toolkit.gamedata import Box, Position
from toolkit.worlds import SavedWorld
from toolkit.worlds._respawn import respawn_points

RADIUS = 24  # round a bed
NEIGHBOURHOOD = 64
_DISPUTED = {"several"}  # no UUID, so it is another's to everyone
_SHARED = 4  # a bed that is no more than this further away than the nearest one is in the same home

Name = Annotated[str, Param(max_length=256)]


class Home(Record, frozen=True):
    whose: Literal["own", "other", "nobody"]
    residents: list[str]  # the UUIDs or names of those with a bed or a claim in its neighbourhood


@operation(effect=Effect.READ, requires=["world_files"], tool=False)
async def home(call: RunningCall, uuid: Name, dimension: Name, at: Position) -> Home:
    """Whether a place is this player's home, another's or nobody's, by claims, protected zones and beds."""
    if call.operation is call.permit.operation:  # one that invokes it has chosen the place itself
        call.scope.require(SEE_OTHERS, "It would tell whose home a place is.")
    zones, uuid = Edits.of(call).editor.zones, uuid.lower()
    register = await zones.claims.current()
    if register.faults:
        raise ToolkitError("busy", f"The claims of {' and '.join(register.faults)} cannot be read.")
    names = await trio.to_thread.run_sync(zones.claims.aliases, uuid, abandon_on_cancel=True)
    sleepers, owners = (
        await call.unscoped_game.read_world(lambda world: _by_beds(world, dimension, at))
    ).value

    def claims_within(reach: int) -> list[list[Claim]]:
        return [
            [each for each in claims if each.world == dimension and Box.of(each.box).grown(reach).holds(at)]
            for claims in register.claims.values()
        ]

    members = (claim.members for claims in claims_within(NEIGHBOURHOOD) for claim in claims)
    residents, systems = sorted(sleepers.union(*members)), claims_within(0)
    if any(systems):
        return Home("own" if all(_admit(claims, names) for claims in systems) else "other", residents)
    if uuid in owners:
        return Home("own", residents)
    is_protected = any(
        zone.kind == "protect" and zone.dimension == dimension and zone.touches(at * 2)
        for zone in zones.describe()
    )
    return Home("other" if owners or is_protected else "nobody", residents)


def _admit(claims: Sequence[Claim], names: set[str]) -> bool:
    """A plot's members pass over the town round it."""
    own = [claim.priority for claim in claims if names & claim.members and not claim.is_rough]
    return all(names & claim.members or claim.priority < max(own, default=-math.inf) for claim in claims)


def _by_beds(world: SavedWorld, dimension: str, at: Position) -> tuple[set[str], set[str]]:
    """The UUIDs of those who sleep in the neighbourhood, and of those whose place this is."""
    from toolkit.worlds._rooms import building_at  # which imports numpy

    land = world.dimension(dimension)
    beds = {
        uuid: (x, y, z)
        for uuid, (where, (x, y, z)) in respawn_points(world).items()
        if where == dimension and math.dist(at, (x, y, z)) <= NEIGHBOURHOOD
        if BED.search(land.chunk(x >> 4, z >> 4).state(x, y, z))
    }
    near = {uuid: distance for uuid, bed in beds.items() if (distance := math.dist(at, bed)) <= RADIUS}
    if len(beds) == len(near) <= 1:  # walls would change nothing
        return set(beds), set(near)
    building = building_at(land, at, set(beds.values()))
    inside = {uuid for uuid, bed in beds.items() if bed in building.beds}
    if building.is_closed or (inside and near and not inside & near.keys()):
        return set(beds), inside
    if inside & near.keys():
        near = {uuid: near[uuid] for uuid in inside & near.keys()}
    elif building.is_locked and len(near) > 1:  # anyone can put a bed against the wall of a storehouse
        return set(beds), _DISPUTED
    return set(beds), {uuid for uuid in near if near[uuid] <= min(near.values()) + _SHARED}
