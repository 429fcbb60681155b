"""The world as it is where something is to be built, and what in it looks like a player's work."""

import functools
import itertools
from collections.abc import Iterable

from toolkit import ToolkitError
from toolkit.gamedata import (
    BlockState,
    Box,
    Kind,
    Position,
    kind_of,
    neighbours,
)
from toolkit.worlds import Block, Chunk, Creature, Dimension, Places

MAX_CHUNKS = 256
FOUNDATION = 8  # so much ground under a build is part of it
_MAX_TREE = 2000
_RELATIVE = "A step's box is relative to the origin."


class Site:
    def __init__(self, dimension: Dimension, version: int, absent: Iterable[Creature] = ()) -> None:
        self._version = version
        self.dimension = dimension
        self.places = Places(dimension, absent)
        self._chunk = functools.cache(dimension.chunk)
        self._is_wild: dict[Position, bool] = {}

    def check_reach(self, positions: list[Position]) -> None:
        chunks = {(x >> 4, z >> 4) for x, _, z in positions}
        if len(chunks) > MAX_CHUNKS:
            raise ToolkitError(
                "too_large", f"This lies in {len(chunks):,} chunks. One build has at most {MAX_CHUNKS}."
            )
        heights = [y for _, y, _ in positions]
        low, high = min(heights, default=0), max(heights, default=0)
        for chunk in itertools.starmap(self._chunk, sorted(chunks)):
            if why := chunk.why_unknown_at(low):
                unknown = f"The chunk at x {chunk.x * 16}, z {chunk.z * 16} is not known. {why}"
                raise ToolkitError("bad_request", f"{unknown} {_RELATIVE}")
            if not chunk.min_y <= low <= high <= chunk.max_y:
                reach = (
                    f"This reaches from y {low} to {high}, and the world from {chunk.min_y} to {chunk.max_y}."
                )
                raise ToolkitError("bad_request", f"{reach} {_RELATIVE}")

    def state(self, at: Position) -> str:
        return self._chunk_at(at).state(*at)

    def block(self, at: Position) -> Block:
        chunk = self._chunk_at(at)
        return chunk.block(*at).for_version(chunk.data_version or self._version, self._version)

    def has(self, at: Position) -> bool:
        return (chunk := self._chunk_at(at)).min_y <= at[1] <= chunk.max_y

    def looks_made(self, at: Position, *, is_removed: bool) -> bool:
        """Ground counts if it would be taken from under or beside a build. Bedrock always does."""
        kind = kind_of(state := self.state(at))
        if kind is Kind.TREE and BlockState.parse(state).name.endswith("_log"):
            return not self._is_of_a_tree(at)
        if kind is Kind.NATURAL:
            return state == "minecraft:bedrock" or (is_removed and self._holds_a_build(at))
        return kind is Kind.BUILT

    def is_in_a_build(self, at: Position) -> bool:
        """Whether it is part of one, or has one close above it."""
        x, y, z = at
        return any(kind_of(self.state((x, y + up, z))) is Kind.BUILT for up in range(FOUNDATION + 1))

    def _chunk_at(self, at: Position) -> Chunk:
        return self._chunk(at[0] >> 4, at[2] >> 4)

    def _touches_a_build(self, at: Position) -> bool:
        return any(kind_of(self.state(other)) is Kind.BUILT for other in neighbours(at))

    def _holds_a_build(self, at: Position) -> bool:
        x, y, z = at
        above = (kind_of(self.state((x, y + height, z))) for height in range(1, FOUNDATION + 1))
        return next(
            (kind for kind in above if kind is not Kind.NATURAL), None
        ) is Kind.BUILT or self._touches_a_build(at)

    def _is_of_a_tree(self, start: Position) -> bool:
        """Logs that hang together are a tree if they bear wild leaves and touch nothing built."""
        if start not in self._is_wild:
            logs, ahead, leaves = {start}, [start], 0
            while ahead and len(logs) < _MAX_TREE:
                here = ahead.pop()
                for at in Box(*here, *here).grown(1).positions():
                    name = BlockState.parse(state := self.state(at)).name
                    leaves += name.endswith("_leaves") and kind_of(state) is Kind.TREE
                    if name.endswith("_log") and at not in logs:
                        logs.add(at)
                        ahead.append(at)
            is_wild = leaves >= len(logs) / 2 and not any(map(self._touches_a_build, logs))
            self._is_wild |= dict.fromkeys(logs, is_wild)
        return self._is_wild[start]
