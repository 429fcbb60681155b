"""Finds the nearest of something, chunk by chunk outwards."""

import math
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from toolkit._minecraft.blocks import hides_items
from toolkit.gamedata import BlockState, Box, Position, block_types
from toolkit.worlds import Chunk, Creature, SavedWorld, WorldError

from . import contents, creatures
from .belongings import creature_find, item_finds
from .fairness import NEAR, buried, in_sight, is_near
from .names import Name
from .results import EntityDetails, Find, Finds
from .viewpoint import Players, Viewpoint

MAX_SECONDS = 5.0  # a thread cannot be cancelled, so the search ends itself
_APART = {"block": 4, "biome": 64}  # nearer finds of one id than this are one: a vein, or one forest
_WHAT_WAS_LEFT = {
    "block": f"Buried blocks were not searched, nor containers more than {NEAR} blocks from a player.",
    "item": f"Only containers within {NEAR} blocks of a player were searched.",
    "entity": f"Buried ones were not searched. Names are read within {NEAR} blocks of a player. Trades at"
    " another's home may be left out.",
}


class Search:
    """With `players`, it finds only what they could find for themselves. A far mob tells `on_show`."""

    def __init__(
        self,
        world: SavedWorld,
        viewpoint: Viewpoint,
        kind: str,
        players: Players | None,
        now: float,
        on_show: Callable[[Creature], EntityDetails],
    ) -> None:
        self._dimension = world.dimension(viewpoint.dimension)
        self._name_of = world.name_of
        self._kind = kind
        self._origin = viewpoint.block
        self._players = players
        self._now = now
        self._on_show = on_show
        self._unknown: set[tuple[int, int]] = set()
        self._unread: set[Position] = set()  # containers whose items could not be read

    def run(self, names: list[Name], radius: int, limit: int, own: Sequence[Find] = ()) -> Finds:
        """Up to `limit` for each name, after the player's `own`."""
        box = Box(*self._origin, *self._origin).grown(radius)
        finds, searched = [each for n, each in enumerate(own) if each not in own[:n]], radius
        pets = [(each.id, each.at) for each in own if each.owner and not each.dimension]
        for name in names:
            more, reached = self._outwards(name, box, radius, limit, MAX_SECONDS / len(names))
            finds += [each for each in more if each not in finds and (each.id, each.at) not in pets]
            searched = min(searched, reached)
        note = self._note(names, is_found=bool(finds))
        return Finds(bool(finds), list(self._origin), finds, searched, len(self._unknown), note or None)

    def _outwards(
        self, name: Name, box: Box, radius: int, limit: int, seconds: float
    ) -> tuple[list[Find], int]:
        """The finds, and how far it came."""
        x, _, z = self._origin
        saved = set(self._dimension.saved_chunks(box=box))
        finders = {
            "block": self._blocks,
            "item": self._items,
            "biome": self._biomes,
            "entity": self._entities,
        }
        finder, deadline = finders.get(self._kind, self._structures), time.monotonic() + seconds
        finds: list[Find] = []
        for gap, at in sorted((_gap(x, z, *at), at) for at in box.chunks()):
            if gap > radius:
                break
            if (len(finds) == limit and gap > self._distance(finds[-1].at)) or time.monotonic() > deadline:
                return finds, int(gap)
            if not (chunk := self._dimension.chunk(*at) if at in saved else Chunk(*at, "unsaved")).known:
                self._unknown.add(at)
            within = [
                each
                for each in finder(name, chunk, limit)
                if math.hypot(each.at[0] - x, each.at[2] - z) <= radius
            ]
            finds = self._nearest(finds + within, limit) if within else finds
        return finds, radius

    def _note(self, names: list[Name], *, is_found: bool) -> str:
        # The blocks that were met include buried ones, which a hint must not give away.
        ids = block_types() if self._kind == "block" and self._players is not None else None
        meant = [] if is_found and len(names) == 1 else [name.suggestion(ids) for name in names]
        note = " ".join(f"Did you mean {each!r}?" for each in meant if each)
        if self._unread:
            note += f" What {len(self._unread)} blocks of mods hold could not be read."
        if self._players is not None:
            note += f" {_WHAT_WAS_LEFT[self._kind]}"
        elif not is_found and self._kind in ("biome", "structure"):
            note += " `radius` goes up to 512. The command `locate` searches farther, and unexplored land."
        return note.strip()

    def _distance(self, position: Sequence[int]) -> float:
        return math.dist(position, self._origin)

    def _nearest(self, finds: list[Find], limit: int) -> list[Find]:
        kept: list[Find] = []
        apart = _APART.get(self._kind, 0)
        for find in sorted(finds, key=lambda find: self._distance(find.at)):
            if not any(find.id == other.id and math.dist(find.at, other.at) < apart for other in kept):
                kept.append(replace(find, distance=round(self._distance(find.at))))
                if len(kept) == limit:
                    break
        return kept

    def _blocks(self, name: Name, chunk: Chunk, limit: int) -> Iterator[Find]:
        if not (wanted := np.array(list(map(name.is_id, chunk.palette)))).any():
            return
        mask = wanted[chunk.ids]
        if not len(layers := np.flatnonzero(mask.any(axis=(1, 2)))):
            return
        low, high = int(layers[0]), int(layers[-1])
        mask, (x, y, z) = mask[low : high + 1], (chunk.x * 16, chunk.min_y + low, chunk.z * 16)
        if self._players is not None:
            blocks = self._dimension.blocks((x, y, z, x + 15, chunk.min_y + high, z + 15))
            mask &= in_sight(self._dimension, blocks, self._players)
        for at in self._spread(np.argwhere(mask)[:, [2, 0, 1]] + np.array([x, y, z]), limit):
            if self._may_open(at) or not contents.is_container(chunk.block_entities.get(at, {})):
                yield Find(BlockState.parse(chunk.state(*at)).id, list(at))

    def _biomes(self, name: Name, chunk: Chunk, limit: int) -> Iterator[Find]:
        corner = np.array([chunk.x * 16, chunk.min_y, chunk.z * 16])
        for index, biome in enumerate(chunk.biomes):
            if name.is_id(biome):
                for at in self._spread(
                    np.argwhere(chunk.biome_ids == index)[:, [2, 0, 1]] * 4 + 2 + corner, 1
                ):
                    yield Find(biome, list(at))

    def _spread(self, points: np.ndarray, limit: int) -> Iterator[Position]:
        """The nearest points, but none right beside a nearer one."""
        for _ in range(limit):
            if not len(points):
                return
            nearest = points[((points - self._origin) ** 2).sum(axis=1).argmin()]
            x, y, z = nearest.tolist()
            yield x, y, z
            points = points[((points - nearest) ** 2).sum(axis=1) >= _APART["block"] ** 2]

    def _items(self, name: Name, chunk: Chunk, limit: int) -> Iterator[Find]:
        for at, entity in chunk.block_entities.items():
            if self._may_open(at):
                self._unread |= {at} if hides_items(entity) else set()
                stacks = (stack for _, stack in contents.stacks(entity))
                yield from item_finds(name, stacks, at, BlockState.parse(chunk.state(*at)).id)
        for each in self._creatures(chunk.x, chunk.z):
            if self._may_open(each.at):
                yield from item_finds(name, creatures.stacks(each), each.cell, each.id)

    def _entities(self, name: Name, chunk: Chunk, limit: int) -> Iterator[Find]:
        there = self._creatures(chunk.x, chunk.z)
        cells = (each.cell for each in there)
        unseen = set() if self._players is None else set(buried(self._dimension, cells, self._players))
        for each in there:
            if (is_open := self._may_open(each.at)) or (each.body and each.cell not in unseen):
                details = creatures.describe(each, self._name_of) if is_open else self._on_show(each)
                if find := creature_find(name, each, details, self._now):
                    yield find

    def _creatures(self, x: int, z: int) -> list[Creature]:
        try:
            return self._dimension.creatures(x, z)
        except WorldError:
            self._unknown.add((x, z))
            return []

    def _structures(self, name: Name, chunk: Chunk, limit: int) -> Iterator[Find]:
        for found, box in chunk.structures.items():
            if name.is_structure(found):
                yield Find(found, [chunk.x * 16 + 8, (box.y1 + box.y2) // 2, chunk.z * 16 + 8])

    def _may_open(self, at: Sequence[float]) -> bool:
        return self._players is None or bool(
            is_near(self._players, self._dimension.name, *map(math.floor, at))
        )


def _gap(x: int, z: int, chunk_x: int, chunk_z: int) -> float:
    """From a column to the nearest one of a chunk."""
    return math.hypot(
        *(max(start * 16 - here, here - start * 16 - 15, 0) for here, start in ((x, chunk_x), (z, chunk_z)))
    )
