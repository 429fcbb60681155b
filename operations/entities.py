"""The entities round a player."""

import math
import statistics
from collections import Counter, defaultdict
from typing import Annotated

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from toolkit import Call, Effect, Game, Param, Scope, operation
from toolkit._base.values import Json, Record, to_json
from toolkit._minecraft.players import Player, listed_players
from toolkit.worlds import SavedWorld

from .players import find_online
from .sight.viewpoint import Vector, online_positions

Near = Annotated[str | None, Param(max_length=256, description="A player; else the first online")]
Radius = Annotated[float, Param(description="Blocks; 0 is the whole dimension")]

CROWD = 10  # fewer in a chunk are not worth a mention
MAX_CROWDED = 5
SHOWN = 40


class Entity(Player, frozen=True):
    type: str | None = None
    health: float | UnsetType | None = UNSET
    distance: float | None = None


class Group(Record, frozen=True):
    """The entities of one type. Where `places` are a sample, each stands for `weight` of them."""

    type: str
    count: int
    places: list[tuple[float, float, float]]
    weight: float | None = None


class Crowd(Record, frozen=True):
    chunk: list[int]
    at: list[int]
    count: int
    mostly: str
    estimated: bool = False


class Summary(Record, frozen=True, kw_only=True):
    radius: float
    origin: Json | None  # as `entities` gives it
    found: bool | None = None
    readable: bool | None = None
    note: str | None = None
    unavailable: list[str] | None = None
    total: int
    counts: dict[str, int]
    crowded: list[Crowd] | None = None
    shown: list[Entity]
    truncated: bool


@operation(effect=Effect.READ, requires=["entities"], tool=False, timeout=60)
async def entities(call: Call, radius: Radius = 0, near: Near = None) -> Json:
    """Every entity within a radius, in tick order. `origin` says where the radius was measured from."""
    return await _entities(call, max(radius, 0), near)


@operation(effect=Effect.READ, requires=["entities"], stands_for="entities", timeout=60)
async def entity_summary(
    call: Call,
    radius: Radius = 64,
    limit: Annotated[int | None, Param(ge=0, le=1000)] = None,
    types: Annotated[str, Param(description="Only these, such as cow,sheep")] = "",
    near: Near = None,
) -> Summary:
    """Counts of the entities round a player, and the nearest. For lag, use radius 0."""
    reply = await _entities(call, max(radius, 0), near, census=True)
    wanted = {_type_id(name) for name in types.split(",") if name.strip()}
    if limit is None:  # for lag, the counts say it all
        limit = SHOWN if radius > 0 or wanted else 0
    found = [entity for entity in _listed(reply) if not wanted or entity.type in wanted]
    centre, note = msgspec.convert(reply["origin"] or {}, Player), reply.get("note")
    found.sort(key=lambda entity: centre.distance_to(entity.position))
    groups = _by_type(found)
    if "census" in reply:  # the link could not read them all, so it counted them
        groups = [
            each
            for each in msgspec.convert(reply["census"], list[Group])
            if not wanted or each.type in wanted
        ]
        note = (
            f"All are counted, but only the nearest {len(reply['entities'])} could be shown."
            if limit
            else None
        )
    counts = Counter({group.type: group.count for group in groups})
    return Summary(
        radius=radius if call.scope.is_whole else reply["radius"],
        origin=reply["origin"],
        found=reply.get("found"),
        readable=reply.get("readable"),
        note=note,
        unavailable=reply.get("unavailable") if limit else None,
        total=counts.total(),
        counts=dict(counts.most_common()),
        crowded=_crowded_chunks(groups) or None,
        shown=[_brief(entity, centre) for entity in found[:limit]],
        truncated=counts.total() > min(len(found), limit),
    )


def _by_type(found: list[Entity]) -> list[Group]:
    counts, places = Counter(str(entity.type) for entity in found), defaultdict(list)
    for each in found:
        if each.position:
            places[str(each.type)].append(each.position)
    return [Group(kind, count, places[kind]) for kind, count in counts.items()]


def _crowded_chunks(groups: list[Group]) -> list[Crowd]:
    chunks = defaultdict(list)
    for group in groups:
        for x, y, z in group.places:
            chunks[math.floor(x) >> 4, math.floor(z) >> 4].append((group, (x, y, z)))
    crowded = []
    for chunk, members in chunks.items():
        counts: defaultdict[str, float] = defaultdict(float)
        for group, _ in members:
            counts[group.type] += group.weight or 1
        if (count := round(sum(counts.values()))) >= CROWD:
            axes = zip(*(at for _, at in members), strict=True)
            middle = [math.floor(statistics.median(axis)) for axis in axes]
            is_sampled = any(group.weight for group, _ in members)
            crowded.append(Crowd(list(chunk), middle, count, max(counts, key=counts.__getitem__), is_sampled))
    return sorted(crowded, key=lambda crowd: crowd.count, reverse=True)[:MAX_CROWDED]


async def _entities(call: Call, radius: float, near: str | None, *, census: bool = False) -> Json:
    game, is_client = call.game, call.config.vantage == "client"
    if call.scope.is_woken and not is_client:
        near = near or call.caller.user
    if not near:
        call.scope.require("see:others", "It would list entities that are not round its player.")
    if near and not call.scope.is_own(near) and "x" not in (await game.online(near) or {}):
        call.scope.check_player(near)
    if not call.scope.is_whole:
        radius = min(radius or Scope.REACH, Scope.REACH)
    if not near:
        player = await _first_player(game)
    else:
        player = await (_find_in_sight if is_client else find_online)(game, near)
    nothing = {"type": "entities", "radius": radius, "entities": []}
    if near and not player:
        who = "player in this client's sight" if is_client else "online player"
        return nothing | {"found": False, "origin": None, "note": f"No {who} matches {near}."}
    if not player:
        note = "Nobody is online, so there is no origin: this is the whole overworld."
        return await game.request("entities", census=census) | {
            "origin": None,
            "note": "No world is open." if is_client else note,
        }
    origin = {
        "player": player.name,
        "dimension": player.dimension,
        "x": player.x,
        "y": player.y,
        "z": player.z,
    }
    # Left to itself the mod measures from its first player, which spares it sending the whole dimension.
    reply = await game.request(
        "entities", radius=radius or None, around=origin, is_first=not near, census=census
    )
    seen = reply.get("dimension")
    if near and seen not in (None, player.dimension):
        note = (
            f"{player.name} is in {player.dimension}, which cannot be read: "
            f"this mod lists only the dimension of its first player, {seen}."
        )
        return nothing | {"found": True, "readable": False, "origin": origin, "note": note}
    if radius and reply.get("radius") != radius:
        pairs = zip(reply["entities"], _listed(reply), strict=True)
        reply["entities"] = [told for told, entity in pairs if player.distance_to(entity.position) <= radius]
    if not call.scope.is_whole and "world_files" in game.capabilities:
        reply |= await _unburied(call, str(player.dimension), reply)
    return reply | {"radius": radius, "origin": origin}


async def _unburied(call: Call, dimension: str, reply: Json) -> Json:
    """Its entities and its census, without those that would give away a base under ground."""
    listed, groups = _listed(reply), msgspec.convert(reply.get("census", []), list[Group])
    places = {each.position for each in listed if each.position and each.type != "minecraft:player"}
    places |= {at for group in groups for at in group.places}
    players = await online_positions(call)

    def read(world: SavedWorld) -> set[Vector]:
        from .sight.fairness import buried  # which imports numpy

        cells = {at: (math.floor(at[0]), math.floor(at[1] + 0.2), math.floor(at[2])) for at in places}
        unseen = set(buried(world.dimension(dimension), set(cells.values()), players))
        return {at for at in places if cells[at] in unseen}

    hidden = (await call.unscoped_game.read_world(read, max_age=math.inf)).value if places else set()
    census = []
    for group in groups:
        if shown := [at for at in group.places if at not in hidden]:
            census.append(
                replace(group, count=round(group.count * len(shown) / len(group.places)), places=shown)
            )
    pairs = zip(reply["entities"], listed, strict=True)
    left = {"entities": [told for told, each in pairs if each.position not in hidden]}
    return left | ({"census": to_json(census)} if "census" in reply else {})


def _listed(reply: Json) -> list[Entity]:
    return msgspec.convert(reply["entities"], list[Entity])


async def _first_player(game: Game) -> Player | None:
    if "x" in (state := await game.state()):  # the client vantage: its own player
        key = str(state.get("dimension"))  # ResourceKey[minecraft:dimension / minecraft:overworld]
        return msgspec.convert(state | {"dimension": key.rpartition(" ")[2].removesuffix("]")}, Player)
    return next(iter(listed_players(state)), None)


async def _find_in_sight(game: Game, who: str) -> Player | None:
    """A client knows other players only as entities."""
    me, wanted = await _first_player(game), who.strip().lower().replace("-", "")
    for entity in _listed(await game.request("entities")):
        if me and entity.name and wanted in (entity.name.lower(), str(entity.uuid).replace("-", "")):
            return replace(entity, dimension=me.dimension)
    return None


def _type_id(name: str) -> str:
    name = name.strip().lower()
    return name if ":" in name else f"minecraft:{name}"


def _brief(entity: Entity, centre: Player) -> Entity:
    distance = centre.distance_to(entity.position)
    x, y, z = (None if part is None else round(part, 1) for part in (entity.x, entity.y, entity.z))
    shown = round(distance, 1) if math.isfinite(distance) else None
    return replace(entity, dimension=None, x=x, y=y, z=z, distance=shown)
