"""Single blocks: read from the files, and then confirmed by the game."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import trio
from attrs import Factory, define, evolve
from msgspec.structs import asdict, replace

from toolkit import Call, Game, ToolkitError
from toolkit._base.values import to_json
from toolkit._minecraft.blocks import block_tests, is_plain
from toolkit._minecraft.players import listed_players
from toolkit.gamedata import AIR, SIDES, BlockState, Box, Position, cells_along, ray_enters, shape_of
from toolkit.helpers import Json
from toolkit.worlds import SavedWorld

from .contents import Sight, describe, marked
from .creatures import Gaze
from .results import BlockInfo, BoxInfo, Contents, Look, OtherHalf, SeenBlock, stamped
from .viewpoint import Vector, Viewpoint, of_record

if TYPE_CHECKING:
    from toolkit.worlds import Chunk, Dimension

MAX_RANGE = 128
CONTENTS_SECONDS = 5  # no test tells whether a chest's items have changed, so its file must be this fresh
_CONFIRM_SECONDS = 2
_LATE_WRITE_SECONDS = 0.5
_COMMAND_BYTES = 1400
_MOST_CONFIRMED = 512  # blocks of a box, which take 10 to 40 commands
_NEAR_CELLS = 64  # as far as these, a player keeps the chunks loaded
_SEEN_THROUGH = re.compile(r"glass|_bars\b|vine\b")
_FACES = (("east", "west"), ("up", "down"), ("south", "north"))  # by axis, then by whether the ray ascends it
_VIEW_SECONDS = 2
_AT_REST, _A_STEP = 0.05, 2  # how far an entity may be from its saved place: at all, and while the game saves


class _Hit(NamedTuple):
    position: Position
    distance: float
    face: str


@define
class _Seen:
    """What an answer rests on."""

    dimension: str
    block: tuple[Position, str] | None = None
    path: list[tuple[Position, str]] = Factory(list)  # what the ray crossed on its way there
    is_exact: bool = False  # whether the properties of those count too
    is_unknown: bool = False
    has_contents: bool = False
    clear_for: float = 0  # how far the ray went to a block that hides what is behind it
    gaze: Gaze | None = None  # if entities count


class _Reader:
    def __init__(self, land: Dimension) -> None:
        self.seen = _Seen(land.name)
        self._chunk = functools.cache(land.chunk)

    def block(self, at: Position) -> tuple[BlockInfo, _Seen]:
        if (chunk := self._chunk_at(at)).min_y <= at[1] <= chunk.max_y:
            self.seen.block = at, chunk.state(*at)
        if why := self._why_unknown(at):
            return BlockInfo(False, why), self.seen
        held = asdict(self._held(at))
        return BlockInfo(True, None, chunk.state(*at), chunk.biome(*at), self._other(at), **held), self.seen

    def look(self, viewpoint: Viewpoint, reach: float) -> tuple[Look, _Seen]:
        eye, direction, seen = viewpoint.eye, viewpoint.direction, self.seen
        look = Look(False, reason=f"There is no block within {reach:g}.")
        seen.clear_for = reach
        for cell in cells_along(eye, direction, reach):
            state = (chunk := self._chunk_at(cell)).state(*cell)
            hit = None if state == AIR else _strike(eye, direction, cell, state)
            if not hit or hit.distance > reach:
                if not seen.block and chunk.min_y <= cell[1] <= chunk.max_y:
                    seen.path.append((cell, state))
                continue
            is_clear = _SEEN_THROUGH.search(state)
            if not seen.block:
                look = self._first_hit(hit, state)
            elif not (is_clear or chunk.why_unknown_at(cell[1])):
                look = replace(look, behind=self._placed(cell))
            if not is_clear:
                seen.clear_for = hit.distance
                break
        is_wet = any(state.startswith("minecraft:water[") for _, state in seen.path)
        return replace(look, through_water=is_wet), seen

    def _first_hit(self, hit: _Hit, state: str) -> Look:
        distance = round(hit.distance, 2)
        if why := self._why_unknown(hit.position):
            return Look(False, distance=distance, known=False, reason=why)
        self.seen.block = hit.position, state
        return Look(True, self._placed(hit.position), distance, hit.face)

    def _why_unknown(self, at: Position) -> str | None:
        if why := (chunk := self._chunk_at(at)).why_unknown_at(at[1]):
            self.seen.is_unknown = True
        return why and f"Chunk {chunk.x}, {chunk.z} is not known. {why}"

    def _placed(self, at: Position) -> SeenBlock:
        chunk, held = self._chunk_at(at), asdict(self._held(at))
        return SeenBlock(*at, True, chunk.state(*at), chunk.biome(*at), self._other(at), **held)

    def _other(self, at: Position) -> OtherHalf | None:
        other = _other_half(at, self._chunk_at(at).state(*at))
        if other and (held := self._held(other)) != Contents():
            return OtherHalf(*other, **asdict(held))
        return None

    def _held(self, at: Position) -> Contents:
        chunk = self._chunk_at(at)
        self.seen.has_contents |= at in chunk.block_entities
        return describe(chunk.block_entities.get(at, {}), chunk.data_version or 0)

    def _chunk_at(self, at: Position) -> Chunk:
        return self._chunk(at[0] >> 4, at[2] >> 4)


def saved_block(land: Dimension, position: Position) -> BlockInfo:
    return marked(_Reader(land).block(position)[0])


async def see_block(call: Call, dimension: str, position: Position) -> BlockInfo:
    return await _see(call, call.game, lambda world: _Reader(world.dimension(dimension)).block(position))


async def see_box(call: Call, dimension: str, box: Box, describe: Callable[[SavedWorld], BoxInfo]) -> BoxInfo:
    """Where a recent save has served, the game is asked whether a small box is still the same."""

    def read(world: SavedWorld) -> tuple[list[_Seen], BoxInfo]:
        chunks: dict[tuple[int, int], _Seen] = {}  # each is loaded or not as a whole
        if box.volume <= _MOST_CONFIRMED:
            chunk_at = functools.cache((found := world.dimension(dimension)).chunk)
            for x, y, z in box.positions():
                if (chunk := chunk_at(x >> 4, z >> 4)).min_y <= y <= chunk.max_y:
                    seen = chunks.setdefault((chunk.x, chunk.z), _Seen(found.name, is_exact=True))
                    seen.path.append(((x, y, z), chunk.state(x, y, z)))
        return list(chunks.values()), describe(world)

    reading = await call.game.read_world(read)
    chunks, result = reading.value
    if reading.age and chunks and result.known:
        answers = {await _confirm(call, seen) for seen in chunks}
        if answers == {True}:
            return stamped(replace(result, confirmed=True), evolve(reading, age=0))
        if False in answers:
            reading = await call.game.read_world(read, max_age=0)
    return stamped(reading.value[1], reading)


async def see_from(
    call: Call, viewpoint: Viewpoint, reach: float, *, contents: bool = True, entities: bool = False
) -> Look:
    """Whoever may have a player's viewpoint may see what that player looks at."""

    def read(world: SavedWorld) -> tuple[Look, _Seen]:
        look, seen = _Reader(land := world.dimension(viewpoint.dimension)).look(viewpoint, reach)
        if entities:
            seen.gaze = Gaze.of(land, viewpoint, seen.clear_for, others)
            if entity := seen.gaze.entity(world.name_of):
                look = replace(look, found=True, entity=entity, reason=None if look.known else look.reason)
        return look, seen

    others = listed_players(await call.game.state()) if entities and contents and call.link.connected else []
    return replace(await _see(call, call.unscoped_game, read, contents), offline=viewpoint.is_offline)


async def _see(
    call: Call, game: Game, reader: Callable[[SavedWorld], tuple[Sight, _Seen]], contents: bool = True
) -> Sight:
    """What the game confirms needs no save, and most looks are of that kind."""
    reading = await game.read_world(reader, max_age=math.inf)
    _, seen = reading.value
    confirmed = await _confirm(call, seen)
    places = await seen.gaze.ask_game(call) if seen.gaze else None
    is_outdated = confirmed is False or _have_moved(seen, places, _AT_REST)
    has_data = (contents and seen.has_contents) or (seen.gaze and seen.gaze.met())
    if "command" in call.game.capabilities and (is_outdated or seen.is_unknown or has_data):
        reading = await game.read_world(reader, max_age=0 if is_outdated else CONTENTS_SECONDS)
        _, now = reading.value
        if (now.block, now.path) != (seen.block, seen.path) or confirmed is False:
            confirmed = await _confirm(call, now)
        if confirmed is False and not reading.stale:  # a busy game ends its writes long after it answers
            await trio.sleep(_LATE_WRITE_SECONDS)
            reading = await game.read_world(reader, max_age=math.inf)
            confirmed = await _confirm(call, reading.value[1])
    stale = reading.stamp.get("stale")
    if confirmed is not False and _have_moved(reading.value[1], places, _AT_REST if stale else _A_STEP):
        confirmed = False if stale else None  # a fresh save may lack one too, such as a horse that is ridden
    return replace(marked(reading.value[0]), confirmed=confirmed, as_of=reading.as_of, stale=stale)


def _have_moved(seen: _Seen, places: list[list[float]] | None, slack: float) -> bool:
    return bool(seen.gaze and places is not None and not seen.gaze.agrees_with(places, slack))


async def _confirm(call: Call, seen: _Seen) -> bool | None:
    """Whether the game has these blocks now. None if it cannot say, as for a chunk that is not loaded."""
    if "command" not in call.game.capabilities or not call.link.connected:
        return None
    crossed = [(cell, state if seen.is_exact else BlockState.parse(state).id) for cell, state in seen.path]
    cells = [*crossed, seen.block] if seen.block else crossed
    with trio.move_on_after(_CONFIRM_SECONDS):
        try:
            is_same = await _has_all(call, seen.dimension, cells)
            if is_same is None and len(cells) > _NEAR_CELLS:  # something new may still be in the way
                return False if await _has_all(call, seen.dimension, cells[:_NEAR_CELLS]) is False else None
        except ToolkitError as error:
            if not error.retryable and error.code != "game_error":
                raise
            return None
        return is_same
    return None


async def _has_all(call: Call, dimension: str, cells: list[tuple[Position, str]]) -> bool | None:
    """A chain of tests fails in silence where a chunk is not loaded, so the furthest goes first, alone."""
    if not (cells and is_plain(cells[-1][1])):
        return None
    groups = cells[-1:], [each for each in cells[:-1] if is_plain(each[1])]
    for command in (test for each in groups for test in block_tests(dimension, each, _COMMAND_BYTES)):
        if "not loaded" in (said := "".join(await call.unscoped_game.command(command))):
            return None  # the game saved it as it let it go
        if not said.startswith("Test passed"):
            return False
    return True


def _other_half(at: Position, state: str) -> Position | None:
    chest = BlockState.parse(state)
    turn = {"left": 1, "right": -1}.get(chest.properties.get("type", ""))
    if not (chest.name.endswith("chest") and turn and (way := SIDES.get(chest.properties.get("facing", "")))):
        return None
    return at[0] - turn * way[2], at[1], at[2] + turn * way[0]


def _strike(eye: Vector, direction: Vector, cell: Position, state: str) -> _Hit | None:
    """Where the ray meets the block in this cell. It may pass over a slab, or beside a fence's post."""
    start = [part - corner for part, corner in zip(eye, cell, strict=True)]
    boxes = ([part / 8 for part in box] for box in shape_of(state))
    if entry := min(
        filter(None, (ray_enters(start, direction, box[:3], box[3:]) for box in boxes)), default=None
    ):
        distance, axis = entry
        return _Hit(cell, distance, _FACES[axis][direction[axis] > 0])
    return None


async def with_view(call: Call, bundle: Json) -> Json:
    """A chat's context with a `view` in the mod's shape. The files add what its link does not tell."""
    told = bundle.get("view")
    if (told and told.get("type") == "block") or "world_files" not in call.game.capabilities:
        return bundle
    with trio.move_on_after(_VIEW_SECONDS):  # the rest of the context must not wait for a slow save
        try:
            viewpoint = of_record(bundle, told)
            seen = await see_from(call, viewpoint, MAX_RANGE, contents=False, entities=True)
        except ToolkitError:
            return bundle
        if seen.confirmed is False or not (seen.entity or (seen.known and not told)):
            return bundle
        view: Json = {"type": "miss", "distance": 0.0}
        if seen.entity:
            entity = to_json(seen.entity)
            view = {"type": "entity", "distance": entity.pop("distance"), "entity": entity}
            view |= {"untrusted": seen.untrusted} if seen.untrusted else {}
        elif (block := seen.block) and seen.distance is not None:
            view = {"type": "block", "distance": seen.distance, "block": BlockState.parse(block.state).id}
            view |= {"pos": [block.x, block.y, block.z], "face": seen.face}
        if seen.found:
            view["hit"] = [round(part, 2) for part in viewpoint.ahead(view["distance"])]
        missing = [name for name in bundle.get("unavailable", ()) if name != "view"]
        return bundle | {"view": view | {"asOf": seen.as_of}, "unavailable": missing}
    return bundle
