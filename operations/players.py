"""A player now, at the moment they spoke, and as their file has them once they have left."""

import contextlib
import math
from collections.abc import Callable
from typing import Annotated, Any, Generic, Self, TypeVar

import msgspec
from msgspec.structs import replace

from toolkit import Call, Effect, Game, Param, ToolkitError, operation
from toolkit._base.values import Json, Record, to_json
from toolkit._minecraft.players import GAME_MODES, Player
from toolkit.formats import parse_data, snbt
from toolkit.worlds import SavedWorld

from .notes.places import notebook_of
from .sight.block_lookup import with_view
from .world import is_wanted

S = TypeVar("S")
Describe = Callable[[str | None, str | None, Json], S]  # from a name, a UUID and the NBT
Who = Annotated[str, Param(max_length=256)]
ContextId = Annotated[str, Param(max_length=256)]

_CONVERSATION_LINES = 6
_IN_SIGHT = "This player is in plain sight. Nothing more of them is shown."
_OFFLINE = "This player is offline. `saved` is how they were when they left."
_ALIASES = dict.fromkeys(("uuid", "name", "id"), "player")


async def find_online(game: Game, who: str) -> Player | None:
    return msgspec.convert(found, Player) if (found := await game.online(who)) else None


class DeathPlace(Record, frozen=True):
    dimension: str
    x: int
    y: int
    z: int


class SavedPlayer(Record, frozen=True):
    name: str | None
    uuid: str | None
    dimension: str | None
    x: float | None
    y: float | None
    z: float | None
    yaw: float | None
    pitch: float | None
    health: float | None
    game_mode: str | None
    last_death: DeathPlace | None


class Lookup(Record, Generic[S], frozen=True, kw_only=True):
    """What a result says of a player who is not online."""

    error: str | None = None
    note: str | None = None
    offline: bool = False
    as_of: int | None = None
    saved: S | None = None

    async def with_file(self, call: Call, who: str, describe: Describe[S]) -> Self:
        """Adds how they were saved, if they have a file."""
        if "world_files" not in call.game.capabilities:
            return self
        try:  # the game writes the file as the player leaves, so no save is needed
            reading = await call.game.read_world(
                lambda world: self._read(world, who, describe), max_age=math.inf
            )
        except ToolkitError as error:
            return replace(self, note=f"The files of offline players could not be read. {error.message}")
        return reading.value

    def _read(self, world: SavedWorld, who: str, describe: Describe[S]) -> Self:
        if not (file := world.player(who)):
            return self
        name = uuid = None
        with contextlib.suppress(snbt.SnbtError):
            name = world.name_of(uuid := snbt.uuid_from_ints(file.nbt.get("UUID", ())))
        try:
            saved = describe(name, uuid, file.nbt)
        except (LookupError, TypeError, ValueError, AttributeError):
            return replace(self, note="This player's file is not laid out as one should be.")
        return replace(self, offline=True, note=_OFFLINE, as_of=int(file.saved_at * 1000), saved=saved)


class PlayerContext(Lookup[SavedPlayer], frozen=True, tag="player_context"):
    found: bool
    uuid: str | None
    name: str | None
    player: Json | None  # the link's own record, with `view` and `lastDeath`
    tick: int | None = None
    unavailable: list[str] | None = None


class ContextBundle(Record, frozen=True, tag="context_bundle"):
    id: str
    found: bool
    status: str
    source: str
    age_millis: int | None
    context: Json | None
    conversation: list[str] | None = None
    notes: list[str] | None = None  # the names of the speaker's own


def _is_the_mod(call: Call) -> bool:
    return not {"mod", "modVersion"}.isdisjoint(call.link.hello or ())


async def _player_listing(call: Call) -> bool | str:
    return _is_the_mod(call) or "A player's place and last death. For the moment they spoke, use context."


async def _context_listing(call: Call) -> bool | str:
    blind = "Who spoke and where they stood at the moment of a chat message, and their last lines."
    return _is_the_mod(call) or "world_files" in call.link.capabilities or blind


@operation(
    effect=Effect.READ,
    requires=["player"],
    aliases=_ALIASES,
    tool_arguments={"last_death": True},
    listing=_player_listing,
)
async def player(call: Call, player: Who, last_death: bool | None = None) -> PlayerContext:
    """A player's place, view and last death. For the moment they spoke, use context."""
    if not call.scope.is_own(player) and "x" in (seen := await call.game.online(player) or {}):
        return PlayerContext(True, seen.get("uuid"), seen.get("name"), seen, note=_IN_SIGHT)
    call.scope.check_player(player)
    reply = await call.game.player(player)
    if not reply.get("found"):
        return await PlayerContext(False, None, None, None, error=reply.get("error")).with_file(
            call, player, _saved
        )
    record = reply["player"] | ({"view": reply["view"]} if "view" in reply else {})
    found, unavailable = msgspec.convert(record, Player), reply.get("unavailable")
    try:
        if is_wanted(call, last_death):
            record["lastDeath"] = to_json(await last_death_of(call.game, found))
    except (ToolkitError, ValueError):
        unavailable = [*(unavailable or ()), "lastDeath"]
    return PlayerContext(True, found.uuid, found.name, record, reply.get("tick"), unavailable)


async def last_death_of(game: Game, player: Player) -> DeathPlace | None:
    output = "".join(await game.command(f"data get entity {player.target} LastDeathLocation"))
    if output.startswith("Found no elements matching"):
        return None
    (reply,) = parse_data(output)
    return _death_place(reply.value)


def _death_place(stored: Any) -> DeathPlace | None:
    match stored:
        case {"dimension": str(dimension), "pos": [int(x), int(y), int(z)]}:
            return DeathPlace(dimension, int(x), int(y), int(z))
    return None


def _saved(name: str | None, uuid: str | None, data: Json) -> SavedPlayer:
    plain = snbt.plain([data.get("Dimension"), *data["Pos"], *data["Rotation"], data.get("Health")])
    dimension, x, y, z, yaw, pitch, health = plain
    mode, death = GAME_MODES.get(data.get("playerGameType", -1)), _death_place(data.get("LastDeathLocation"))
    return SavedPlayer(name, uuid, dimension, x, y, z, yaw, pitch, health, mode, death)


@operation(
    effect=Effect.READ,
    requires=["context"],
    offline=True,
    listing=_context_listing,
    aliases=dict.fromkeys(("id", "contextId"), "context_id"),
)
async def context(call: Call, context_id: ContextId) -> ContextBundle:
    """Who spoke, where they stood and what they looked at then, and their last lines."""
    known = await call.game.context(context_id)
    status, bundle, lines, notes = known["status"], known["context"], None, None
    if status == "ok":
        bundle = await with_view(call, bundle)
        with contextlib.suppress(ToolkitError):  # as far as this caller may read them
            if name := bundle.get("name"):
                lines = (await call.invoke("history", player=name, since="30m", limit=_CONVERSATION_LINES))[
                    "lines"
                ]
        with contextlib.suppress(ToolkitError):  # likewise
            if uuid := bundle.get("uuid"):
                notes = [note.name for note in (await notebook_of(call, player=uuid)).notes] or None
    return ContextBundle(
        context_id, status == "ok", status, known["source"], known["ageMillis"], bundle, lines, notes
    )
