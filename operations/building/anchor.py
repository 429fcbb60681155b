"""Where a build stands, and which way it is turned."""

from collections.abc import Sequence

from attrs import frozen

from toolkit import Call, ToolkitError
from toolkit.gamedata import FACES, SIDES, BlockState, Kind, Position, kind_of

from ..sight.block_lookup import see_from
from ..sight.viewpoint import Viewpoint, find_viewpoint

REACH = 48  # a gaze that ends further away does not mean "here"
STEPS_AHEAD = 3

_BY_YAW = ("south", "west", "north", "east")


@frozen
class Anchor:
    dimension: str
    origin: Position
    turns: int
    for_whom: str = ""
    ahead: int | None = None  # the turns to where the speaker looks


def turned(offset: Sequence[int], turns: int) -> Position:
    x, y, z = offset
    for _ in range(turns):
        x, z = -z, x
    return x, y, z


async def find_anchor(
    call: Call,
    at: list[float] | None,
    context_id: str | None,
    dimension: str | None,
    facing: str | None,
    before: Anchor | None,
) -> Anchor:
    """A revision stays as it was `before`, unless `at` or `facing` says otherwise."""
    if at is None and not (before or context_id or call.caller.user):
        raise ToolkitError("bad_request", "Say where to build, with at or context_id.")
    if facing == "ahead" and not (context_id or call.caller.user):
        raise ToolkitError(
            "bad_request", "facing=ahead needs a context_id, to tell which way the speaker looks."
        )
    place = (
        await find_viewpoint(call, context_id, None, at, before.dimension if before else dimension)
        if at is not None or not before
        else None
    )
    is_asked = context_id or facing == "ahead"
    speaker = place if place and at is None else await find_viewpoint(call, context_id) if is_asked else None
    ahead = round(speaker.yaw / 90) % 4 if speaker else 0
    turns = ahead if facing == "ahead" else _BY_YAW.index(facing or "south")
    for_whom = f" for {speaker.player}" if speaker and speaker.player else ""
    if before:
        if dimension and dimension.strip().lower() not in before.dimension:
            raise ToolkitError("bad_request", f"That build is in {before.dimension}, and stays there.")
        # A model gives `ahead` by habit, and a new roof must not turn the whole house.
        is_turned = facing and (facing != "ahead" or place)
        origin, turns = place.block if place else before.origin, turns if is_turned else before.turns
        return Anchor(before.dimension, origin, turns, for_whom, ahead if speaker else None)
    assert place
    origin = place.block if at is not None else await _looked_at(call, place, ahead)
    return Anchor(place.dimension, origin, turns, for_whom)


async def _looked_at(call: Call, speaker: Viewpoint, ahead: int) -> Position:
    """Where they would place a block. If they look at nothing near, a little ahead of their feet."""
    seen = await see_from(call, speaker, REACH, contents=False)
    if not ((block := seen.block) and seen.face):
        (x, y, z), (dx, _, dz) = speaker.block, SIDES[_BY_YAW[ahead]]
        return x + STEPS_AHEAD * dx, y, z + STEPS_AHEAD * dz
    state = BlockState.parse(block.state)
    is_soft = kind_of(block.state) is Kind.PLANT or state.name == "snow"
    is_top = state.properties.get("half") == "upper"
    dx, dy, dz = (0, -is_top, 0) if is_soft else FACES[seen.face]
    return block.x + dx, block.y + dy, block.z + dz
