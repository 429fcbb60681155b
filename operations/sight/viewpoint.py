"""From `context_id`, `player` or `at` to a place in the world, and a direction of view."""

import contextlib
import math
from collections.abc import Sequence
from typing import Annotated, Any
from uuid import UUID

from attrs import frozen

from toolkit import Call, Param, ToolkitError
from toolkit._base.errors import clipped
from toolkit._minecraft import snbt
from toolkit._minecraft.places import OVERWORLD
from toolkit._minecraft.players import listed_players
from toolkit.gamedata import Position
from toolkit.helpers import Json
from toolkit.worlds import SavedWorld

from ..notes.places import find_place

EYE_HEIGHT = 1.62
BORDER = 30_000_000

Vector = tuple[float, float, float]
Players = list[tuple[str, Vector]]  # the dimension and the position of each

# For the signatures of operations that take a place.
ContextId = Annotated[str | None, Param(max_length=256)]
PlayerName = Annotated[str | None, Param(max_length=256)]
At = Annotated[list[float] | None, Param(description="[x,y,z]")]
DimensionName = Annotated[str | None, Param(max_length=256)]
Time = Annotated[str | None, Param(max_length=64)]


class NobodyError(ToolkitError):
    """The context or the player is not known."""

    def __init__(self, message: str) -> None:
        super().__init__("bad_request", message)


@frozen
class Viewpoint:
    dimension: str
    position: Vector  # of the feet
    yaw: float = 0.0  # as in the game: 0 is south, and 90 west
    pitch: float = 0.0  # 90 is straight down
    eye_height: float = EYE_HEIGHT
    player: str | None = None  # None for a bare position
    is_offline: bool = False  # the player is where their file has them
    target: Json | None = None  # what the mod says is within the player's reach
    uuid: str | None = None  # the player's

    @property
    def block(self) -> Position:
        x, y, z = map(math.floor, self.position)
        return x, y, z

    @property
    def eye(self) -> Vector:
        x, y, z = self.position
        return x, y + self.eye_height, z

    @property
    def direction(self) -> Vector:
        return _direction(self.yaw, self.pitch)

    def ahead(self, distance: float) -> Vector:
        """The point so far along the gaze."""
        x, y, z = (start + part * distance for start, part in zip(self.eye, self.direction, strict=True))
        return x, y, z


async def find_viewpoint(
    call: Call,
    context_id: str | None = None,
    player: str | None = None,
    at: list[float] | None = None,
    dimension: str | None = None,
    place: str | None = None,
) -> Viewpoint:
    """`at` wins, and then a context or a player only gives the dimension. A saved `place` is an `at`.

    With none of them it is the caller's user. On a saved world it is the one player, or the spawn.
    """
    if place is not None:
        if at is not None or dimension:
            raise ToolkitError("bad_request", "A place has its own at and dimension. Leave those out.")
        dimension, at = await find_place(call, place, context_id, player)
    if at is not None:
        check_position(at, "at")
        if not dimension and (context_id or player):
            dimension = (await find_viewpoint(call, context_id, player)).dimension
        elif context_id:
            await call.game.context(context_id)  # which may be all that the call sees from
        x, y, z = at
        return Viewpoint(await seen_dimension(call, dimension, at), (_centred(x), y, _centred(z)))
    if context_id:
        found = await _of_context(call, context_id)
    elif who := player or call.caller.user:
        found = await _of_player(call, who)
    elif "command" not in call.game.capabilities:
        found = (await call.game.read_world(_of_save, max_age=math.inf)).value
    else:
        raise ToolkitError("bad_request", "Say whose view or which place, as with context_id or player.")
    if dimension and dimension.strip().lower() not in found.dimension:
        raise ToolkitError(
            "bad_request", f"That place is in {found.dimension}. For another dimension, give at."
        )
    return found


async def usual_dimension(call: Call) -> str:
    """That of the caller's user, or the overworld."""
    if call.caller.user and call.link.connected and (record := await call.game.online(call.caller.user)):
        return str(record.get("dimension", OVERWORLD))
    return OVERWORLD


async def seen_dimension(call: Call, dimension: str | None, place: Sequence[float]) -> str:
    """The dimension that is meant. Raises if the call may not see that position or box in it."""
    dimension = dimension or await usual_dimension(call)
    await call.scope.check_place(dimension, place)
    return dimension


async def online_positions(call: Call) -> Players:
    """Of the players whose surroundings are open to the call."""
    if (standpoints := await call.scope.standpoints()) is not None:
        return standpoints
    listed = listed_players(await call.game.state()) if call.link.connected else ()
    return [(each.dimension or "", each.position) for each in listed if each.position]


def check_position(numbers: list[float] | list[int], name: str, form: str = "[x, y, z]") -> None:
    if len(numbers) != form.count(",") + 1 or not all(abs(number) <= BORDER for number in numbers):
        raise ToolkitError("bad_request", f"{name} must be {form}, with no number beyond {BORDER:,}.")


async def _of_context(call: Call, context_id: str) -> Viewpoint:
    known = await call.game.context(context_id)
    if known["status"] != "ok":
        why = "has expired" if known["status"] == "expired" else "is not known"
        raise NobodyError(f"That context {why}. Give player, to see from where they are now.")
    return of_record(known["context"], known["context"].get("view"))


async def _of_player(call: Call, who: str) -> Viewpoint:
    call.scope.check_player(who)
    if call.link.connected and "player" in call.game.capabilities:
        if (reply := await call.game.player(who)).get("found"):
            return of_record(reply["player"], reply.get("view", {}).get("target"))
    elif call.link.connected and "command" in call.game.capabilities:
        raise ToolkitError("unsupported", "This link cannot tell which way a player faces. Give at.")
    saved = (await call.game.read_world(lambda world: world.player(who), max_age=math.inf)).value
    if not saved:
        raise NobodyError(f"No player {clipped(who, 60)!r} is online or has a file in this world.")
    return _of_file(saved.nbt, who)


def of_record(record: Json, target: Json | None = None) -> Viewpoint:
    """Of a context's bundle or a player's record."""
    if missing := [name for name in ("x", "y", "z", "yaw", "pitch") if name not in record]:
        raise ToolkitError("game_error", f"The game did not give this player's {missing[0]}.")
    height = EYE_HEIGHT
    if target and "hit" in target:  # which shows where the eye was, also for one who sneaks or swims
        rise = _direction(record["yaw"], record["pitch"])[1] * target["distance"]
        height = min(max(target["hit"][1] - rise - record["y"], 0), 30)
    position = record["x"], record["y"], record["z"]
    dimension = record.get("dimension", OVERWORLD)
    name, uuid = record.get("name"), _uuid(record.get("uuid"))
    return Viewpoint(
        dimension, position, record["yaw"], record["pitch"], height, name, target=target, uuid=uuid
    )


def _of_save(world: SavedWorld) -> Viewpoint:
    saved, players = world.level(), world.players()
    level = saved.nbt if saved else {}
    if "Player" in level:
        return _of_file(level["Player"], "the player")
    if len(players) == 1 and (only := world.player(next(iter(players)))):
        return _of_file(only.nbt, "the player")
    if "SpawnX" in level:
        return _of_file({"Pos": [level[f"Spawn{axis}"] for axis in "XYZ"]}, None)
    if isinstance(spawn := level.get("spawn"), dict):
        return _of_file({"Pos": spawn.get("pos"), "Dimension": spawn.get("dimension", OVERWORLD)}, None)
    raise ToolkitError("bad_request", "This world has no player and no spawn. Say which place, with at.")


def _of_file(nbt: Json, who: str | None) -> Viewpoint:
    try:
        x, y, z, yaw, pitch = numbers = [*map(float, (*nbt["Pos"], *nbt.get("Rotation", (0, 0))))]
        check_position(numbers[:3], "Pos")
        _direction(round(yaw), round(pitch))
    except (LookupError, TypeError, ValueError, OverflowError, ToolkitError):
        raise ToolkitError("game_error", "The world's files hold no usable position for that.") from None
    dimension = str(nbt.get("Dimension", OVERWORLD))
    return Viewpoint(
        dimension, (x, y, z), yaw, pitch, player=who, is_offline=who is not None, uuid=_uuid(nbt.get("UUID"))
    )


def _uuid(told: Any) -> str | None:
    with contextlib.suppress(ValueError):
        return str(UUID(told)) if isinstance(told, str) else snbt.uuid_from_ints(told)
    return None


def _direction(yaw: float, pitch: float) -> Vector:
    yaw, pitch = math.radians(yaw), math.radians(pitch)
    x, y, z = -math.sin(yaw) * math.cos(pitch), -math.sin(pitch), math.cos(yaw) * math.cos(pitch)
    return round(x, 12), round(y, 12), round(z, 12)


def _centred(number: float) -> float:
    """As in a command, a whole number means the middle of that block."""
    return number + 0.5 if number == int(number) else number
