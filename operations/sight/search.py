"""Finds the nearest of something, chunk by chunk outwards."""

import difflib
import fnmatch
import functools
import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from toolkit._minecraft.blocks import count_of, hides_items
from toolkit.gamedata import BlockState, Box, Position
from toolkit.worlds import Chunk, Dimension

from . import contents
from .fairness import NEAR, in_sight, is_near
from .results import Find, Finds
from .viewpoint import Players

MAX_SECONDS = 5.0  # a thread cannot be cancelled, so the search ends itself
_APART = {"block": 4, "biome": 64}  # nearer finds of one id than this are one: a vein, or one forest
_WHAT_WAS_LEFT = {
    "block": f"Buried blocks were not searched, nor containers more than {NEAR} blocks from a player.",
    "item": f"Only containers within {NEAR} blocks of a player were searched.",
}


class Search:
    """With `players`, it finds only what they could find for themselves."""

    def __init__(
        self, dimension: Dimension, kind: str, name: str, origin: Position, players: Players | None
    ) -> None:
        self._dimension = dimension
        self._kind = kind
        self._name = "_".join(name.lower().split())
        self._origin = origin
        self._players = players
        self._met: set[str] = set()
        self._unread = 0  # containers whose items could not be read
        self._matches = functools.cache(self._is_match)

    def run(self, radius: int, limit: int) -> Finds:
        x, _, z = self._origin
        box = Box(*self._origin, *self._origin).grown(radius)
        saved = set(self._dimension.saved_chunks(box=box))
        places = sorted((_gap(x, z, cx, cz), cx, cz) for cx, cz in box.chunks())
        finder = {"block": self._blocks, "item": self._items, "biome": self._biomes}.get(self._kind)
        deadline, searched, unknown = time.monotonic() + MAX_SECONDS, radius, 0
        finds: list[Find] = []
        for gap, chunk_x, chunk_z in places:
            if gap > radius:
                break
            if (len(finds) == limit and gap > self._distance(finds[-1].at)) or time.monotonic() > deadline:
                searched = int(gap)
                break
            chunk = self._dimension.chunk(chunk_x, chunk_z) if (chunk_x, chunk_z) in saved else None
            unknown += not (chunk and chunk.known)
            more = finder(chunk, limit) if chunk and finder else self._structures(chunk) if chunk else ()
            within = [each for each in more if math.hypot(each.at[0] - x, each.at[2] - z) <= radius]
            finds = self._nearest(finds + within, limit) if within else finds
        note = self._note(is_found=bool(finds))
        return Finds(bool(finds), list(self._origin), finds, searched, unknown, note or None)

    def _note(self, *, is_found: bool) -> str:
        note = ""
        if not is_found and not any(map(self._matches, list(self._met))):
            known = {name.removeprefix("minecraft:") for name in self._met}
            for nearest in difflib.get_close_matches(self._name.removeprefix("minecraft:"), known, 1, 0.85):
                note = f"Did you mean {nearest!r}?"
        if self._unread:
            note += f" What {self._unread} blocks of mods hold could not be read."
        if self._players is not None:
            note += f" {_WHAT_WAS_LEFT[self._kind]}"
        elif not is_found and self._kind in ("biome", "structure"):
            note += " `radius` goes up to 512. The command `locate` searches farther, and unexplored land."
        return note.strip()

    def _is_match(self, found: str) -> bool:
        self._met.add(found := found.partition("[")[0])
        name, bare = self._name, found.partition(":")[2]
        if ":" in name:
            return fnmatch.fnmatchcase(found, name)
        is_variant = self._kind == "structure" and bare.startswith(f"{name}_")  # village_plains
        return is_variant or fnmatch.fnmatchcase(bare, name) or bare.endswith(f"_{name}")

    def _distance(self, position: Sequence[int]) -> float:
        return math.dist(position, self._origin)

    def _find(self, name: str, at: Position, count: int | None = None, container: str | None = None) -> Find:
        return Find(name, list(at), round(self._distance(at)), count, container)

    def _nearest(self, finds: list[Find], limit: int) -> list[Find]:
        kept: list[Find] = []
        apart = _APART.get(self._kind, 0)
        for find in sorted(finds, key=lambda find: self._distance(find.at)):
            if not any(find.id == other.id and math.dist(find.at, other.at) < apart for other in kept):
                kept.append(find)
                if len(kept) == limit:
                    break
        return kept

    def _blocks(self, chunk: Chunk, limit: int) -> Iterator[Find]:
        if not (wanted := np.array(list(map(self._matches, chunk.palette)))).any():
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
                yield self._find(BlockState.parse(chunk.state(*at)).id, at)

    def _biomes(self, chunk: Chunk, limit: int) -> Iterator[Find]:
        corner = np.array([chunk.x * 16, chunk.min_y, chunk.z * 16])
        for index, biome in enumerate(chunk.biomes):
            if self._matches(biome):
                for at in self._spread(
                    np.argwhere(chunk.biome_ids == index)[:, [2, 0, 1]] * 4 + 2 + corner, 1
                ):
                    yield self._find(biome, at)

    def _spread(self, points: np.ndarray, limit: int) -> Iterator[Position]:
        """The nearest points, but none right beside a nearer one."""
        for _ in range(limit):
            if not len(points):
                return
            nearest = points[((points - self._origin) ** 2).sum(axis=1).argmin()]
            x, y, z = nearest.tolist()
            yield x, y, z
            points = points[((points - nearest) ** 2).sum(axis=1) >= _APART["block"] ** 2]

    def _items(self, chunk: Chunk, limit: int) -> Iterator[Find]:
        for at, entity in chunk.block_entities.items():
            counts: Counter[str] = Counter()
            self._unread += self._may_open(at) and hides_items(entity)
            for _, stack in contents.stacks(entity) if self._may_open(at) else ():
                for item in (stack, *contents.inside(stack)):
                    if self._matches(item["id"]):
                        counts[item["id"]] += count_of(item)
            for item_id, count in counts.items():
                yield self._find(item_id, at, count, BlockState.parse(chunk.state(*at)).id)

    def _structures(self, chunk: Chunk) -> Iterator[Find]:
        for name, box in chunk.structures.items():
            if self._matches(name if ":" in name else f"minecraft:{name.lower()}"):  # as before 1.18.2
                yield self._find(name, (chunk.x * 16 + 8, (box.y1 + box.y2) // 2, chunk.z * 16 + 8))

    def _may_open(self, at: Position) -> bool:
        return self._players is None or bool(is_near(self._players, self._dimension.name, *at))


def _gap(x: int, z: int, chunk_x: int, chunk_z: int) -> float:
    """From a column to the nearest one of a chunk."""
    return math.hypot(
        *(max(start * 16 - here, here - start * 16 - 15, 0) for here, start in ((x, chunk_x), (z, chunk_z)))
    )
