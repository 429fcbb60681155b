"""Keeping, listing and deleting a player's notes."""

import contextlib
import math
from typing import Annotated
from uuid import UUID

import msgspec
from msgspec.structs import asdict, replace

from toolkit import Call, Effect, Param, ToolkitError, operation
from toolkit._base.values import Json, Record
from toolkit._minecraft.players import Player
from toolkit.gamedata import Position

from .places import Note, Notebook, PlaceName, missing

MAX_NOTES = 50
ALIASES = {"contextId": "context_id"}
Short = Annotated[str | None, Param(max_length=256)]

_POINTS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
_UNSURE = (
    "Notes and travel are only for a speaker who is surely that player, and this one may not be. Where names "
    "can be faked, as in offline mode, the owner must set trust_names_that_can_be_faked under [policy]."
)


class Shown(Note, frozen=True):
    way: str | None = None  # from where the player is now


class Noted(Record, frozen=True):
    notes: list[Shown]
    removed: Note | None = None  # what was deleted or overwritten, so that a slip can be put right


@operation(effect=Effect.READ, tool=False, aliases=ALIASES)
async def notes(
    call: Call, context_id: Short = None, player: Short = None, place: PlaceName = None
) -> Notebook:
    """A player's notes as they are stored, or only that place. It changes nothing."""
    book = _stored(call, await _whose(call, context_id, player))
    return Notebook(book.uuid, [Note(place, None, *book.place(place))]) if place else book


@operation(effect=Effect.STORE, requires=["player"], vantage="server", aliases=ALIASES)
async def note(
    call: Call,
    name: Annotated[str | None, Param(max_length=64)] = None,
    text: Annotated[str | None, Param(max_length=300)] = None,
    here: bool = False,
    forget: bool = False,
    context_id: Short = None,
    player: Short = None,
) -> Noted:
    """Keep a player's fact or place (`here`) by name. With no name, list them and the way to each."""
    name, is_change = " ".join((name or "").split()), bool(text or here or forget)
    if is_change and not (name and name.isprintable()):
        raise ToolkitError("bad_request", "note: give a short name in plain letters, such as base.")
    if forget and (text or here):
        raise ToolkitError("bad_request", "note: forget takes only a name.")
    uuid = await _whose(call, context_id, player)
    now = (await call.game.player(uuid)).get("player")
    spot = await _standing(call, uuid, now, context_id) if here else {}

    book = _stored(call, uuid)  # nothing waits from here on, so no other call's note is lost
    old = book.get(name)
    if name and not (old or text or here):
        raise missing("note", name, book.notes)
    if not is_change:
        return Noted([_shown(each, now) for each in ([old] if old else book.notes)])
    new = [] if forget else [replace(old or Note(name), **spot, **({"text": text} if text else {}))]
    kept = [each for each in book.notes if each is not old] + new
    if len(kept) > MAX_NOTES:
        raise ToolkitError("too_large", f"A player keeps at most {MAX_NOTES} notes. Forget one first.")
    call.record(f"{'forget' if forget else 'note'} {name} for {uuid}")
    call.store.set(_key(uuid), kept)
    return Noted([_shown(each, now) for each in new], old)


def way_to(dimension: str, at: Position, record: Json | None) -> str | None:
    """Such as "340 blocks north-east, 12 down", from where that player is."""
    player = msgspec.convert(record or {}, Player)
    if not player.position:
        return None
    if player.dimension != dimension:
        return "in another dimension"
    east, up, south = (there - here for there, here in zip(at, _feet(player.position), strict=True))
    point = _POINTS[round(math.atan2(east, -south) / (math.pi / 4))]
    parts = [f"{far} blocks {point}"] if (far := round(math.hypot(east, south))) > 1 else []
    parts += [f"{abs(up)} {'up' if up > 0 else 'down'}"] if abs(up) > 2 else []
    return ", ".join(parts) or "here"


async def _whose(call: Call, context_id: str | None, player: str | None) -> str:
    """A UUID. No yes opens one player's notes to a run that serves another."""
    if call.scope.is_woken:
        serves = call.caller.serves
        call.scope.check_speaker(player or call.caller.user or "")
        if not (call.caller.is_sure and serves and serves.uuid):
            raise ToolkitError("forbidden", _UNSURE)
        return serves.uuid.lower()
    if context_id:
        player = (await _frozen(call, context_id)).uuid
    if not (who := (player or call.caller.user or "").strip()):
        raise ToolkitError("bad_request", "Say whose notes, with context_id or player.")
    with contextlib.suppress(ValueError):
        return str(UUID(who))
    if call.link.connected and (online := await call.game.online(who)):
        return str(online["uuid"]).lower()
    if "world_files" in call.game.capabilities:
        known = (await call.game.read_world(lambda world: world.players(), max_age=math.inf)).value
        if uuids := [uuid for uuid, name in known.items() if name and name.lower() == who.lower()]:
            return uuids[0]
    raise ToolkitError("bad_request", f"No player {who[:40]!r} is online or has a file in this world.")


async def _frozen(call: Call, context_id: str) -> Player:
    known = await call.game.context(context_id)
    if not (known["context"] or {}).get("uuid"):
        raise ToolkitError("bad_request", f"That context is {known['status']}. Leave it out, or give player.")
    return msgspec.convert(known["context"], Player)


async def _standing(call: Call, uuid: str, now: Json | None, context_id: str | None) -> Json:
    """Only where they have stood themselves, since `travel` takes them there."""
    player = await _frozen(call, context_id) if context_id else msgspec.convert(now or {}, Player)
    if not (now and player.position and player.dimension and str(player.uuid).lower() == uuid):
        raise ToolkitError(
            "bad_request", "A place is saved where its own player stands, while they are online."
        )
    if now.get("gameMode") == "spectator":
        raise ToolkitError("forbidden", "A spectator passes through walls, and so cannot save a place.")
    return {"dimension": player.dimension, "at": _feet(player.position)}


def _feet(position: tuple[float, float, float]) -> Position:
    x, y, z = position
    return math.floor(x), math.floor(y + 0.6), math.floor(z)  # on a slab, the block above it


def _shown(note: Note, now: Json | None) -> Shown:
    way = way_to(note.dimension, note.at, now) if note.dimension and note.at else None
    return Shown(**asdict(note), way=way)


def _stored(call: Call, uuid: str) -> Notebook:
    return Notebook(uuid, msgspec.convert(call.store.get(_key(uuid), []), list[Note]))


def _key(uuid: str) -> str:
    return f"v1:{uuid}"
