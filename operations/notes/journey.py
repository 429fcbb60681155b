"""`travel`: a teleport so narrow that an owner can say yes to it for everyone."""

import itertools
from typing import Annotated

from attrs import frozen

from toolkit import Assessment, Call, Effect, Param, ToolkitError, operation
from toolkit._base.values import Json, Record
from toolkit._minecraft.places import OVERWORLD
from toolkit._minecraft.replies import is_failure
from toolkit._minecraft.respawn import BED, Spot, spot_in
from toolkit._minecraft.text import resource_id
from toolkit.gamedata import Position
from toolkit.worlds import SavedWorld

from .landing import Ground
from .notebook import ALIASES, Short, way_to
from .places import notebook_of

_NO_BED = "This player has no bed or respawn anchor, or it is gone."
_GAMES_OWN = {  # the key in the files, and what to say without it
    "bed": ("respawn", _NO_BED),
    "death": ("LastDeathLocation", "The game knows of no death of this player."),
    "spawn": ("spawn", "The world's files do not say where its spawn is."),
}
_SAVED = "saved"
_ROUND = sorted(itertools.product((0, 1, -1), repeat=2), key=lambda step: abs(step[0]) + abs(step[1]))


@frozen
class Trip:
    player: Json
    to: Spot | str  # a saved place, or one of the game's own


class Travelled(Record, frozen=True):
    player: str
    dimension: str
    at: Position


async def _assess(call: Call, to: str, context_id: str | None, player: str | None) -> Assessment:
    """So that the owner is not asked about a place that does not exist."""
    book, word = await notebook_of(call, context_id, player), to.strip().lower()
    is_saved = (saved := book.get(to)) and saved.at
    goal = word if word in _GAMES_OWN and not is_saved else book.place(to)
    if not (online := await call.game.online(book.uuid)):
        raise ToolkitError("bad_request", "That player is not online.")
    summary = f"It takes {online['name']} to {to!r}, unless that is unsafe or another's home."
    subject = goal if isinstance(goal, str) else _SAVED
    return Assessment(Effect.WRITE, subject=subject, summary=summary, plan=Trip(online, goal))


@operation(
    effect=Effect.WRITE,
    worst=Effect.WRITE,
    assess=_assess,
    subjects=[*_GAMES_OWN, _SAVED],
    requires=["command", "world_files"],
    vantage="server",
    aliases=ALIASES | {"place": "to"},
)
async def travel(
    call: Call, to: Annotated[str, Param(max_length=64)], context_id: Short = None, player: Short = None
) -> Travelled:
    """Teleport a player to their own saved place, `bed`, `spawn` or `death`, if it is safe."""
    trip = await call.plan(Trip)
    uuid = trip.player["uuid"].lower()
    # The land there is out of the call's sight. All that it learns is whether the trip is made.
    reading = await call.unscoped_game.read_world(lambda world: _survey(world, uuid, trip.to), max_age=0)
    if reading.stale:
        raise ToolkitError("busy", f"It cannot be told whether that place is safe. {reading.stale}")
    (dimension, at), landing = reading.value
    on_foot = f"It is at {list(at)} in {dimension}: {way_to(dimension, at, trip.player)}."
    if trip.to != "spawn":
        home = await call.invoke("home", uuid=uuid, dimension=dimension, at=landing or at)
        if home["whose"] == "other":
            raise ToolkitError("forbidden", f"That place is protected, or is another's home. {on_foot}")
    if not landing:
        raise ToolkitError(
            "game_error", f"Nobody was moved: that spot is blocked or dangerous just now. {on_foot}"
        )
    x, y, z = landing
    command = f"execute in {resource_id(dimension)} run tp {uuid} {x + 0.5} {y} {z + 0.5}"
    if is_failure(output := await call.game.command(command), command):
        raise ToolkitError("game_error", f"The game did not move the player: {' '.join(output)}")
    return Travelled(trip.player["name"], dimension, landing)


def _survey(world: SavedWorld, uuid: str, to: Spot | str) -> tuple[Spot, Position | None]:
    """The place, and where to land there."""
    spot = _games_own(world, uuid, to) if isinstance(to, str) else to
    dimension, (x, y, z) = spot
    ground, starts = Ground(world.dimension(dimension)), [spot[1]]
    if to == "bed":  # beside it or on it, as the game would
        if not BED.search(ground.state(x, y, z)):
            raise ToolkitError("game_error", _NO_BED)
        starts = [(x + east, y + 1, z + south) for east, south in _ROUND]
    elif to == "spawn" and dimension == OVERWORLD:  # whose height the game does not keep true
        starts += [ground.top(x + 3 * east, z + 3 * south) for east, south in _ROUND]
    return spot, next(filter(None, map(ground.landing, starts)), None)


def _games_own(world: SavedWorld, uuid: str, word: str) -> Spot:
    key, absence = _GAMES_OWN[word]
    saved = world.level() if word == "spawn" else world.player(uuid)
    if not (spot := saved and spot_in(saved.nbt, key)):
        raise ToolkitError("game_error", absence)
    return spot
